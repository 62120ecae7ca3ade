"""What must hold for any prices."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from netedge.config.load import load_config
from netedge.workflows.options import Options
from netedge.workflows.run import run
from tests.support import backtest, long_table, random_closes, weekdays

FEATURES = ["ret_5d", "vol_21d", "trend_63d", "ret_126d_rank"]
STRATEGIES = {
    "equal": {"portfolio": {"rule": "all"}},
    "momentum": {"score": "rank(ret_21d)"},
    "ridge": {"model": "ridge"},
    "logistic": {"model": "logistic", "features": FEATURES},
    "forest": {"model": "random_forest", "features": FEATURES, "params": {"n_estimators": 2}},
    "tuned": {"model": "ridge", "features": FEATURES, "tune": {"grid": {"params.alpha": [1, 1e4]}}},
    "blend": {"blend": ["momentum", "tuned"]},
    "cross": {
        "score": "close - sma(close, k)",
        "portfolio": {"rule": "crossover"},
        "tune": {"grid": {"params.k": [5, 20]}, "metric": "ic_mean"},
    },
}
SECTIONS = {
    "label": {"horizon": 5},
    "evaluation": {"n_splits": 3, "val_size": 60},
    "portfolio": {"n": 3, "rebalance": "weekly"},
}
TABLES = ["scores", "trades", "returns", "holdings", "tuning", "ic", "folds"]


def prices_of(close):
    return long_table(
        close=close, open=close * np.random.default_rng(0).uniform(0.99, 1.01, close.shape)
    )


def changed_after(close, bar):
    noise = np.exp(np.random.default_rng(bar).normal(0, 0.1, close.shape))
    return np.where(np.arange(len(close))[:, None] > bar, close * noise, close)


@pytest.mark.parametrize(
    ("bar", "fill", "isolated"),
    [(279, "same_close", False), (282, "next_open", False), (343, "next_close", True)],
)
def test_later_prices_change_nothing_earlier(bar, fill, isolated):
    close = random_closes(bar, 400, 8, ragged=True)
    sections = SECTIONS | {"execution": {"fill": fill}}
    sections["evaluation"] = SECTIONS["evaluation"] | {"isolate_windows": isolated}
    first, second = (
        backtest(prices_of(c), STRATEGIES, **sections) for c in (close, changed_after(close, bar))
    )
    for name in ("scores", "trades", "returns"):
        tables = [result.table(name).drop("label", strict=False) for result in (first, second)]
        assert not tables[0].equals(tables[1])
        past = [table.filter(pl.col("timestamp") <= weekdays(400)[bar].item()) for table in tables]
        assert_frame_equal(*past, check_exact=True)


def test_nothing_in_the_holdout_reaches_a_result():
    close = random_closes(1, 460, 8, ragged=True)
    other = changed_after(close, 399)
    other[400:, 4] = np.nan  # nor does who survives it
    sections = SECTIONS | {
        "evaluation": SECTIONS["evaluation"] | {"holdout_start": str(weekdays(460)[400])}
    }
    first, second = (backtest(prices_of(c), STRATEGIES, **sections) for c in (close, other))
    for name in TABLES:
        assert_frame_equal(first.table(name), second.table(name), check_exact=True)


def test_row_order_changes_nothing():
    prices = prices_of(random_closes(2, 400, 8, ragged=True))
    tables = (prices, prices.sample(fraction=1, shuffle=True, seed=0))
    first, second = (backtest(table, STRATEGIES, **SECTIONS) for table in tables)
    for name in TABLES:
        assert_frame_equal(first.table(name), second.table(name), check_exact=True)


def test_the_saved_config_gives_the_same_results():
    first = backtest(prices_of(random_closes(3, 400, 8)), STRATEGIES, **SECTIONS)
    second = run(load_config(first.path / "config.yaml"), Options())
    assert second.config == first.config
    for name in [*TABLES, "summary"]:
        assert_frame_equal(first.table(name), second.table(name), check_exact=True)


@pytest.mark.parametrize("seed", range(3))
def test_higher_costs_never_leave_more_equity(seed):
    prices = prices_of(random_closes(seed, 400, 8, ragged=True))
    fixed = {name: STRATEGIES[name] for name in ("equal", "momentum", "ridge")}
    nets = [
        backtest(prices, fixed, costs={"bps": bps}, **SECTIONS).table("returns")["equity"]
        for bps in (0, 7, 300)
    ]
    rises = np.diff(nets, axis=0)
    assert rises.max() <= 0 < -rises.min()
