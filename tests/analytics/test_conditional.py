"""ICs within groups and Fama-MacBeth regressions, against pandas and statsmodels."""

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

from netedge.core.errors import InputError
from netedge.report.factors import leaders
from netedge.workflows.factors import screen
from netedge.workflows.options import Options
from tests.support import long_table, random_closes, saved, weekdays


def make_panel():
    rng = np.random.default_rng(0)
    day = np.repeat(np.arange(12), rng.integers(40, 60, 12))
    size, value, luck, other = rng.normal(size=(4, len(day)))
    sector = rng.integers(0, 3, len(day))
    return pl.DataFrame(
        {
            "timestamp": weekdays(12)[day],
            "ret": np.where(rng.random(len(day)) < 0.05, np.nan, 0.1 * size + 0.2 * sector + luck),
            "size": 1e9 + 1e7 * size,
            "value": np.where(rng.random(len(day)) < 0.2, np.nan, value + size),
            "of_sector": 1.0 * sector,
            "other": other,
            "macro": np.sin(day),
            "sector": pl.Series(["a", "b", "c", None]).gather(np.where(other > 2, 3, sector)),
        }
    ).sample(fraction=1, shuffle=True, seed=0)


PANEL = make_panel()
PERIODS = [rows for _, rows in PANEL.to_pandas().groupby("timestamp")]


def screened(**settings):
    return screen(PANEL, Options(use_cache=False), **{"target": "ret", "lags": 2, **settings})


def newey_west_t(series):
    fit = sm.OLS(series, np.ones(len(series))).fit(cov_type="HAC", cov_kwds={"maxlags": 2})
    return fit.tvalues[0]


@pytest.mark.parametrize(
    ("controls", "feature", "formula"),
    [
        ([], "value", "value"),
        (["size", "sector"], "value", "value + I(size / 1e7 - 100) + sector"),
        (["value", "other"], "other", "value + other"),
    ],
)
def test_fama_macbeth_matches_statsmodels(controls, feature, formula):
    slopes = [smf.ols(f"ret ~ {formula}", rows).fit().params[feature] for rows in PERIODS]
    row = screened(controls=controls).table("fama_macbeth").filter(feature=feature)
    plain = sm.OLS(slopes, np.ones(12)).fit()
    expected = [plain.params[0], plain.tvalues[0], newey_west_t(slopes), feature in controls]
    assert_allclose(row["coefficient", "t_iid", "t_nw", "is_control"].row(0), expected, rtol=1e-8)


def test_what_the_controls_explain_has_no_coefficient():
    table = screened(controls=["sector"]).table("fama_macbeth")
    assert set(table.filter(n_periods=0)["feature"]) == {"of_sector", "macro"}


def test_ics_within_groups_match_pandas():
    result = screened(by="sector")
    ics, sizes = np.empty((2, 3, 12))
    for period, rows in enumerate(PERIODS):
        groups = rows[["sector", "value", "ret"]].dropna().groupby("sector")[["value", "ret"]]
        ics[:, period] = groups.apply(lambda own: own.corr("spearman").iloc[0, 1])
        sizes[:, period] = groups.size()
    sizes[sizes < 5] = 0  # too few for an IC
    by_group = result.table("factor_groups").filter(feature="value")
    assert by_group["group"].to_list() == ["a", "b", "c"]
    assert_allclose(by_group["ic_mean"], ics.mean(axis=1, where=sizes > 0))
    within, expected = result.table("factor_within"), np.average(ics, 0, sizes)
    assert within.filter(feature="value")["t_nw"].item() == pytest.approx(newey_west_t(expected))
    assert within.filter(feature="of_sector")["ic_mean"].item() is None
    assert not result.manifest["warnings"]


def test_with_prices_controls_are_expressions_and_groups_come_from_their_file():
    close, sectors = random_closes(0, 14, 12), list("aaaaaabbbbbb")
    groups = pl.DataFrame({"symbol": [f"S{i:02}" for i in range(12)], "sector": sectors})
    config = {
        "data": {"prices": saved(long_table(close=close)), "groups": saved(groups)},
        "label": {"horizon": 1},
        "factors": {"features": ["close"], "controls": ["ret(close, 1)", "sector"], "by": "sector"},
    }
    result = screen(config, Options(use_cache=False), split="all")
    returns, dummy = close[1:] / close[:-1] - 1, np.arange(12) >= 6
    designs = (sm.add_constant(np.c_[close[t], returns[t - 1], dummy]) for t in range(1, 13))
    slopes = [sm.OLS(y, x).fit().params[1] for y, x in zip(returns[1:], designs, strict=True)]
    coefficient = result.table("fama_macbeth").filter(feature="close")["coefficient"].item()
    assert coefficient == pytest.approx(np.mean(slopes), rel=1e-4)
    assert result.table("factor_groups")["n_periods"].to_list() == [13, 13]
    (shown,) = leaders(result)
    assert [column.key for column in shown.columns][-2:] == ["within", "controlled"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"by": "sectr"}, "Did you mean 'sector'"),
        ({"by": "other"}, "too many for groups"),
        ({"controls": ["sizes"]}, "Did you mean 'size'"),
        ({"controls": ["ret"]}, "is the target"),
    ],
)
def test_bad_groups_and_controls_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        screened(**settings)
