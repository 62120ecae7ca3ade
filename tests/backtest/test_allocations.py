"""Inline weights, tolerance, the cash symbol and tranches, against plain pandas."""

import numpy as np
import pandas as pd
import pytest

from netedge.config.load import load_config
from netedge.core.errors import InputError
from tests.backtest.in_pandas import (
    assert_same,
    closes,
    from_day,
    held,
    month_ends,
    series_of,
    table_of,
    traded,
)
from tests.support import config_of, rows_of

CLOSE = closes()
MONTHS = month_ends(CLOSE)
CLASSIC = {"SPY": 0.6, "AGG": 0.4}


def test_fixed_weights_are_restored_monthly_or_when_past_the_tolerance():
    loose = {"weights": CLASSIC, "portfolio": {"tolerance": 0.05}}
    run = traded(CLOSE, {"strict": {"weights": CLASSIC}, "loose": loose})
    targets = pd.DataFrame(CLASSIC, MONTHS.index.union(CLOSE.index[:1]))
    assert_same(series_of(run, "strict"), held(CLOSE, targets)[0])
    assert_same(series_of(run, "loose"), held(CLOSE, targets, 0.05)[0])
    assert 4 < rows_of(run, "trades", "loose").height < rows_of(run, "trades", "strict").height / 2


def test_faber_and_dual_momentum():
    timed = "monthly(close > sma(close, months)) / 3"
    faber = {
        "weights": dict.fromkeys(["SPY", "EFA", "GLD"], timed),
        "params": {"months": 10},
        "portfolio": {"cash_symbol": "BIL"},
    }
    dual = {
        "weights": {"SPY": "up and us >= world", "EFA": "up and us < world", "AGG": "not up"},
    }
    define = {
        "year": "monthly(ret(close, 9))",
        "us": 'of(year, "SPY")',
        "world": 'of(year, "EFA")',
        "up": 'us > of(year, "BIL")',
    }
    run = traded(CLOSE, {"faber": faber, "dual": dual}, features={"define": define})

    risky = MONTHS[["SPY", "EFA", "GLD"]]
    targets = (risky > risky.rolling(10).mean()).iloc[9:] / 3
    assert_same(
        series_of(run, "faber"), held(CLOSE, targets.assign(BIL=1 - targets.sum(axis=1)))[0]
    )
    year = MONTHS.pct_change(9).dropna()
    pick = year[["SPY", "EFA"]].idxmax(axis=1).where(year["SPY"] > year["BIL"], "AGG")
    assert pick.nunique() == 3
    assert_same(series_of(run, "dual"), held(CLOSE, pd.get_dummies(pick, dtype=float))[0])


def test_a_pair_with_a_rolling_hedge_ratio():
    define = {
        "y": 'of(log(close), "EFA")',
        "x": 'of(log(close), "SPY")',
        "hedge": "beta(y, x, 60)",
        "z": "zscore(y - hedge * x, 20)",
        "side": "(latch(z < -1.5, z > 0) - latch(z > 1.5, z < 0)) / (1 + abs(hedge))",
    }
    pair = {"weights": {"EFA": "side", "SPY": "-hedge * side"}, "portfolio": {"rebalance": "daily"}}
    run = traded(CLOSE, {"pair": pair}, features={"define": define})

    y, x = np.log(CLOSE["EFA"]), np.log(CLOSE["SPY"])
    hedge = y.rolling(60).cov(x) / x.rolling(60).var()
    spread = y - hedge * x
    z = ((spread - spread.rolling(20).mean()) / spread.rolling(20).std()).dropna()

    def on(start, stop):
        return (start * 1.0).where(start | stop).ffill().fillna(0)

    side = (on(z < -1.5, z > 0) - on(z > 1.5, z < 0)) / (1 + hedge.abs())
    targets = pd.DataFrame({"EFA": side, "SPY": -hedge * side}).dropna()
    assert_same(series_of(run, "pair"), held(CLOSE, targets)[0])


@pytest.mark.parametrize("more", [{}, {"cash_symbol": "BIL"}], ids=["at once", "by decision"])
def test_tranches_hold_the_mean_of_the_last_targets(more):
    slow = {"score": "ret(close, 40)", "portfolio": {"n": 2, "tranches": 6, **more}}
    run = traded(CLOSE, {"slow": slow})
    dates = MONTHS.index[MONTHS.index > CLOSE.index[40]].union(CLOSE.index[[40]])
    targets = (CLOSE.pct_change(40).loc[dates].rank(axis=1, ascending=False) <= 2) / 2
    expected = held(CLOSE, targets.rolling(6, min_periods=1).mean())[0]
    assert_same(series_of(run, "slow"), expected)
    assert run.table("trials").height == 1


def test_an_allocation_waits_for_each_symbol_and_its_own_window():
    close = CLOSE.assign(GLD=CLOSE["GLD"].iloc[100:])
    mixed = {"SPY": "0.5 * (close > sma(close, 50))", "GLD": "0.5 * (close > sma(close, 20))"}
    assert series_of(traded(close, {"a": {"weights": mixed}}), "a").index[0] == close.index[119]
    fixed = {"SPY": 0.5, "GLD": 0.5}
    assert series_of(traded(close, {"a": {"weights": fixed}}), "a").index[0] == close.index[100]


def test_the_cash_symbol_need_not_be_eligible_and_is_plain_cash_until_it_lists():
    close = CLOSE.assign(BIL=CLOSE["BIL"].iloc[100:])
    half = {"weights": {"SPY": 0.5}, "portfolio": {"cash_symbol": "BIL"}}
    run = traded(close, {"half": half}, universe={"exclude": ["BIL"]})
    targets = from_day(
        pd.DataFrame({"SPY": 0.5, "BIL": 0.5 * month_ends(close)["BIL"].notna()}), close.index[0]
    )
    targets.iloc[0] = [0.5, 0.0]
    assert_same(series_of(run, "half"), held(close, targets)[0])


def test_small_weights_are_bought_at_first_whatever_the_tolerance():
    small = {"weights": {"SPY": 0.02}, "portfolio": {"tolerance": 0.5}}
    trades = rows_of(traded(CLOSE[:60], {"small": small}), "trades", "small")
    assert trades["reason"][0] == "rebalance"
    assert (trades["reason"] == "rebalance").sum() == 1


@pytest.mark.parametrize(
    ("strategy", "said"),
    [
        ({"weights": {"SPX": 1}}, r"weights\.SPX.*has no prices.*SPY"),
        ({"weights": {"GLD": 1}}, "never in the universe"),
        ({"weights": {"SPY": 60}}, "0.6 for 60%"),
        ({"weights": {"SPY": "60%"}}, "a fraction such as 0.6"),
        ({"weights": {"SPY": "clsoe > 1"}}, r"(?s)weights\.SPY.*unknown name 'clsoe'"),
        ({"weights": {}}, "at least one entry"),
        ({"weights": CLASSIC, "portfolio": {"cash_symbol": "BILL"}}, "'BILL' has no prices"),
        ({"weights": CLASSIC, "portfolio": {"rebalance": "on_signal"}}, "needs a file"),
    ],
)
def test_bad_allocations_are_refused(strategy, said):
    with pytest.raises(InputError, match=said):
        traded(CLOSE[:30], {"a": strategy}, universe={"exclude": ["GLD"]})


def test_a_mapping_with_a_path_is_a_file_and_both_kinds_are_written_back():
    strategies = {"file": {"weights": {"path": "w.csv"}}, "inline": {"weights": {7203: 1}}}
    experiment = load_config(config_of(table_of(CLOSE[:3]), strategies)).experiment
    again = load_config(experiment.written_out()).experiment
    assert again.strategies["file"].weights_file.path.endswith("w.csv")
    assert again.strategies["inline"].weights == {"7203": 1.0}
    assert [again.portfolio_of(s).schedule for s in again.strategies.values()] == [
        "on_signal",
        "monthly",
    ]
