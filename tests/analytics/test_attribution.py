"""Factor loadings, against statsmodels."""

from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

from netedge.core.errors import InputError
from tests.support import (
    backtest,
    bt,
    config_of,
    long_table,
    random_closes,
    saved,
    study_of,
    write_config,
)

HOLD = {"hold": {"portfolio": {"rule": "all"}}}
CLOSE = random_closes(3, 700, 2)
DAYS = pd.bdate_range("2020-01-01", periods=700)


def factors_on(dates, names=("Mkt-RF", "SMB", "RF")):
    values = np.random.default_rng(0).normal(0, 1, (len(dates), len(names))).round(2)
    return pd.DataFrame(values, dates, list(names))


def french_file(factors, dates="%Y%m%d"):
    table = factors.to_csv(date_format=dates, float_format="%8.2f")
    Path("ff.csv").write_text(f"Made up, in the published layout.\n\n{table}\nCopyright\n")
    return "ff.csv"


def loadings(file, prices=None, **sections):
    prices = long_table(close=CLOSE) if prices is None else prices
    result = backtest(prices, HOLD, scorecard={"factor_file": file}, **sections)
    net = result.table("returns").to_pandas().set_index("timestamp")["net"]
    return result.table("factor_loadings"), net


def assert_matches(table, excess, factors):
    lags = {"maxlags": int(4 * (len(excess) / 100) ** (2 / 9))}
    design = sm.add_constant(np.asarray(factors))
    fit = sm.OLS(np.asarray(excess), design).fit(cov_type="HAC", cov_kwds=lags)
    assert table["n_periods"][0] == len(excess)
    expected = [fit.params, fit.bse, fit.tvalues]
    assert_allclose(table["estimate", "error", "t"].to_numpy().T, expected, rtol=1e-8)
    assert table["r_squared"][0] == pytest.approx(fit.rsquared, rel=1e-8)
    return fit


def test_ken_frenchs_daily_layout():
    factors = factors_on(pd.bdate_range("2019-06-03", "2021-12-31"))
    table, net = loadings(french_file(factors))
    shared = factors["2020-01-02":] / 100
    fit = assert_matches(table, net[shared.index] - shared["RF"], shared[["Mkt-RF", "SMB"]])
    assert table["term"].to_list() == ["alpha", "Mkt-RF", "SMB"]
    assert table["ann_alpha"][0] == pytest.approx((1 + fit.params[0]) ** 252 - 1)
    assert (str(table["start"][0]), str(table["end"][0])) == ("2020-01-02", "2021-12-31")


def test_daily_bars_are_compounded_into_whole_months():
    factors = factors_on(pd.date_range("2019-01-31", "2023-12-31", freq="ME"))
    table, net = loadings(french_file(factors, "%Y%m"))
    monthly = ((1 + net).resample("ME").prod() - 1)["2020-02":"2022-08"]
    shared = factors.loc[monthly.index] / 100
    assert_matches(table, monthly - shared["RF"], shared[["Mkt-RF", "SMB"]])


def test_no_factor_return_is_lost_on_a_day_without_a_bar():
    factors = factors_on(pd.date_range("2019-12-01", "2023-01-01"), ["coin"]) / 100
    file = {"path": saved(pl.from_pandas(factors.reset_index(names="date"))), "values": "returns"}
    table, net = loadings(file, data={"risk_free": 0.05})
    assert_matches(table, net[1:] - 0.05 / 252, (1 + factors).cumprod().loc[DAYS].pct_change()[1:])


def test_a_row_of_forward_returns_meets_the_next_bars_factors():
    factors = factors_on(DAYS, ["Mkt-RF"])
    ahead = 2 * factors["Mkt-RF"].shift(-1, fill_value=0).to_numpy() / 100
    table, _ = loadings(french_file(factors), long_table(fwd_ret=ahead), costs={"bps": 0})
    assert_allclose(table["estimate"], [0, 2], atol=1e-12)


@pytest.mark.parametrize(
    ("factors", "message"),
    [
        (factors_on(DAYS, ["mine"]), "fractions or percent"),
        (factors_on(DAYS, ["RF"]), "a column for each factor"),
        (factors_on(pd.bdate_range("1990", periods=50)), "share no whole period"),
        (factors_on(DAYS[-3:]), "whole period.s. with the validation bars, and"),
        (factors_on(DAYS).assign(HML=lambda f: f["SMB"]), "cannot tell"),
    ],
)
def test_a_file_that_cannot_be_used_says_why(factors, message):
    with pytest.raises(InputError, match=message):
        loadings(french_file(factors))


def test_the_file_is_an_input_that_is_read_before_any_fitting():
    prices = long_table(close=np.arange(1.0, 9))
    path = french_file(factors_on(DAYS))
    assert str(Path(path).absolute()) in study_of(prices, scorecard={"factor_file": path}).hashes
    with pytest.raises(InputError, match="fractions or percent"):
        study_of(prices, scorecard={"factor_file": french_file(factors_on(DAYS, ["mine"]))})


def test_the_market_loads_on_the_real_market_factor(shared):
    file = shared / "data" / "F-F_Research_Data_5_Factors_2x3_daily.csv"
    config = config_of(
        str(shared / "data" / "etfs.parquet"),
        HOLD,
        universe={"symbols": ["SPY"]},
        scorecard={"factor_file": str(file)},
    )
    said = bt("run", write_config(config), "--out", "out", "--details").said
    assert "against the factors" in said
    market = pl.read_parquet("out/factor_loadings.parquet").row(1, named=True)
    assert market["estimate"] == pytest.approx(1, abs=0.03)
    assert market["r_squared"] > 0.97
