"""What must hold of every rule and control, on markets with halts, listings and endings."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from netedge.config.load import load_config
from netedge.workflows.options import Options
from netedge.workflows.sweep import sweep
from tests.portfolio.trading import FROM_THE_FIRST_BAR, market, sectors, traded
from tests.support import CONFIGS, backtest, bt, config_of, long_table

GROUPS = "aaaabbbbcccc"
BASE = {"rebalance": 12, "n": 4, "risk_window": 30}
HEDGED = {"rule": "long_short"}
PORTFOLIOS = [
    {"buffer": 3, "smoothing": 0.5, "offset": 2},
    {"max_turnover": 0.15, "band": 0.02, "weighting": "rank"},
    {"trade_fraction": 0.5, "weighting": "volume", "max_weight": 0.3, "trailing_stop": 0.05},
    {"weighting": "hrp", "max_group_weight": 0.45, "buffer": 2, "max_hold": 15, "cooldown": 12},
    HEDGED
    | {"n": 1, "neutral": "sector", "target_vol": 0.1, "max_leverage": 2, "min_score": 0.002},
    {"rule": "threshold", "enter": 0.02, "stop_loss": 0.03, "rebalance": 3},
    {"rule": "optimize", "max_weight": 0.4, "rebalance": 36},
]
COSTS = {"impact": 1, "half_spread_bps": "volume / 1e5", "borrow_bps": 100, "per_share": 0.001}
SEASONED = {"where": "lag(close, 3)"}
FREE = {"bps": 0}  # since a fee that is paid from cash raises the weights that are left alone


def run_of(grids, portfolio, **sections):
    sections = {"costs": COSTS, "universe": SEASONED, "data": sectors(*GROUPS)} | sections
    return traded(long_table(**grids), BASE | portfolio, **sections)


@pytest.mark.parametrize(
    "execution", [{"fill": "same_close"}, {}, {"fill": "next_close", "delay": 2}]
)
@pytest.mark.parametrize("portfolio", PORTFOLIOS)
def test_no_rule_or_cost_sees_the_future(portfolio, execution):
    grids, other = market(0, 120, ragged=True), market(1, 120)
    cut = 73  # the bar after a decision
    changed = {
        k: np.where(np.arange(120)[:, None] < cut, v, other[k] + 0 * v) for k, v in grids.items()
    }
    first, second = (run_of(g, portfolio, execution=execution) for g in (grids, changed))
    nets = [run.result.performance.net[0] for run in (first, second)]
    assert nets[0][:cut].any()
    assert_array_equal(nets[0][:cut], nets[1][:cut])
    assert_array_equal(first.after[first.rows < cut], second.after[second.rows < cut])
    assert not np.array_equal(*nets)


def test_an_isolated_window_reads_no_earlier_bar():
    grids = market(0, 120)
    changed = grids | {"close": np.concatenate([market(1, 60)["close"], grids["close"][60:]])}
    evaluation = {"n_splits": 1, "val_size": 60, "isolate_windows": True}
    portfolio = {"weighting": "sma(close, 5)", "target_vol": 0.05, "risk_window": 100}
    first, second = (run_of(g, portfolio, evaluation=evaluation) for g in (grids, changed))
    assert first.after.any()
    assert_array_equal(first.after, second.after)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "portfolio",
    [
        {"n": 8, "weighting": "score"},
        {"n": 8, "weighting": "volume ** 3", "band": 0.05, "trade_fraction": 0.4},
        HEDGED | {"weighting": "rank", "gross": 2, "max_turnover": 0.1},
        HEDGED | {"target_vol": 0.5, "max_leverage": 4},
        {"rule": "optimize", "long_only": False, "gross": 2, "rebalance": 40},
    ],
)
def test_weight_caps_hold(portfolio, seed):
    caps = {"max_weight": 0.2, "max_group_weight": 0.35}
    weights = run_of(market(seed), portfolio | caps, costs=FREE).after
    by_group = [np.maximum(side * weights, 0).reshape(-1, 3, 4).sum(axis=2) for side in (1, -1)]
    assert max(np.abs(weights).max() / 0.2, np.max(by_group) / 0.35) == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("portfolio", [{}, HEDGED | {"band": 0.02}, {"weighting": "inverse_vol"}])
def test_the_turnover_cap_holds(portfolio, seed):
    run = run_of(
        market(seed, ragged=True), portfolio | {"max_turnover": 0.1, "rebalance": 3}, costs=FREE
    )
    turnover = run.simulation.traded[0][run.simulation.traded[0] > 0][1:-1] / 2
    assert turnover.max() == pytest.approx(0.1, abs=1e-6)
    if "rule" not in portfolio:
        assert run.after.min() == 0
        assert run.after.sum(axis=1).max() < 1 + 1e-9


@pytest.mark.parametrize(
    ("portfolio", "grid"),
    [
        ({}, {"buffer": [0, 1, 2], "smoothing": [0.3, 0.6]}),
        ({"weighting": "rank"}, {"max_turnover": [0.1, 0.3], "band": [0.01, 0.1], "offset": [3]}),
        ({"buffer": 2}, {"stop_loss": [0.02, 0.05], "cooldown": [1, 20], "max_hold": [30]}),
        (HEDGED | {"neutral": "sector"}, {"quantile": [0.25, 0.5], "max_weight": [0.05, 0.1]}),
        ({"max_leverage": 2}, {"target_vol": [0.1, 0.4], "risk_window": [25, 50]}),
        ({"rule": "threshold", "enter": 0.02}, {"trailing_stop": [0.02, 0.06]}),
        ({"rule": "optimize", "rebalance": 50}, {"risk_aversion": [2, 50]}),
    ],
)
def test_each_row_of_a_sweep_equals_a_run(portfolio, grid):
    grids, data = market(4, ragged=True), sectors(*GROUPS)
    config = config_of(
        long_table(**grids),
        {"s": {"score": "x"}},
        portfolio=BASE | portfolio,
        data=data,
        evaluation=FROM_THE_FIRST_BAR,
    )
    keys = {f"portfolio.{key}": values for key, values in grid.items()}
    rows = sweep(load_config(config), keys, Options(use_cache=False)).table("sweep")
    assert rows["ann_return_net"].n_unique() == rows.height > 1
    for row in rows.iter_rows(named=True):
        own = BASE | portfolio | {key: row[f"portfolio.{key}"] for key in grid}
        alone = traded(long_table(**grids), own, execution={}, data=data, costs={"bps": 10})
        assert row["ann_return_net"] == pytest.approx(alone.result.performance.net.mean() * 252)


@pytest.mark.parametrize("portfolio", PORTFOLIOS[:6])
def test_state_carries_across_the_folds_of_a_tuned_strategy(portfolio):
    grids, evaluation = market(2, ragged=True), {"n_splits": 4, "val_size": 29}
    tuned = {"score": "x * k", "tune": {"grid": {"params.k": [1]}, "metric": "ann_turnover"}}
    fixed, refitted = (
        run_of(grids, portfolio, strategy=strategy, evaluation=evaluation, execution={})
        for strategy in (None, tuned)
    )
    assert len(refitted.result.schedule.segments) == 4
    assert_allclose(refitted.after, fixed.after, atol=1e-14)


def test_exposure_is_reported_by_group():
    strategies = {"s": {"score": "x", "portfolio": HEDGED | {"n": 1, "neutral": "sector"}}}
    run = backtest(long_table(**market(0, 40)), strategies, data=sectors(*GROUPS))
    table = run.table("group_exposure")
    assert table["by", "group"].unique().sort("group").rows() == [("sector", g) for g in "abc"]
    assert_allclose(table["long", "short", "net"], [[1 / 6, -1 / 6, 0]] * 6)
    assert "a 17% / -17%" in (run.path / "summary.md").read_text()


def test_the_real_stocks_are_marked_as_survivors_and_not_as_simulated():
    pytest.importorskip("skfolio")
    done = bt(
        "run", CONFIGS / "stocks.yaml", "--max-folds", 1, "--set", "portfolio.rebalance=yearly"
    )
    assert (done.status, "SURVIVORS ONLY" in done.out, "SIMULATED" in done.out) == (0, True, False)
    assert "20 symbols" in done.out
