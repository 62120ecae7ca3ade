from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.covariance import ledoit_wolf

from netedge.core.errors import InputError
from netedge.portfolio import allocation
from netedge.portfolio.risk import Covariance
from tests.portfolio.trading import market, sectors, steady, traded
from tests.support import backtest, bt, long_table, saved, weekdays

NAN = np.nan
HEDGED = {"rule": "long_short"}
BY_SIZE = {"rule": "all", "weighting": "size"}


@pytest.mark.parametrize(
    ("portfolio", "scores", "weights"),
    [
        ({"n": 2, "weighting": "score"}, [1, 6, 2, 0], [0, 0.75, 0.25, 0]),
        ({"n": 3, "weighting": "score"}, [3, 1, -1, -2], [0.5, 1 / 6, 0, 0]),
        ({"n": 3, "weighting": "rank"}, [9, 6, 2, 7], [3 / 6, 1 / 6, 0, 2 / 6]),
        ({"rule": "all", "weighting": "rank"}, [1, 2, NAN, 3], [1 / 6, 2 / 6, 0, 3 / 6]),
        (HEDGED | {"n": 2, "weighting": "rank"}, [1, 2, 3, 4], [-1 / 3, -1 / 6, 1 / 6, 1 / 3]),
        (HEDGED | {"n": 2, "weighting": "score"}, [6, 9, 11, 19], [-0.4, -0.1, 0.05, 0.45]),
        (HEDGED | {"n": 1, "weighting": "score"}, [1, 0, 0, 0], [0.5, 0, 0, -0.5]),
        ({"n": 2, "weighting": "size"}, [1, 2, 3, 4], [0, 0.75, 0.25, 0]),
        ({"n": 2, "weighting": "1 / size"}, [1, 2, 3, 4], [0, 0.25, 0.75, 0]),
        (BY_SIZE, [0, 0, 0, 0], [0.6, 0.3, 0.1, 0]),
        (BY_SIZE | {"max_weight": 0.5}, [0, 0, 0, 0], [0.5, 0.375, 0.125, 0]),
        (BY_SIZE | {"max_weight": 0.4}, [0, 0, 0, 0], [0.4, 0.4, 0.2, 0]),
        (BY_SIZE | {"max_weight": 0.2}, [0, 0, 0, 0], [0.2, 0.2, 0.2, 0]),
        (BY_SIZE | {"max_group_weight": 0.6}, [0, 0, 0, 0], [0.4, 0.2, 0.4, 0]),
        # Both longs are in one group, so the shorts shrink with them.
        (HEDGED | {"n": 2, "max_group_weight": 0.3}, [4, 3, 2, 1], [0.15, 0.15, -0.15, -0.15]),
    ],
)
def test_weights_and_caps_by_hand(portfolio, scores, weights):
    prices = steady([scores], size=[6, 3, 1, NAN])
    assert_allclose(traded(prices, portfolio, data=sectors(*"aabc")).after[0], weights)


def test_a_misspelt_weighting_lists_the_choices():
    with pytest.raises(InputError, match=r"inverse_vol.*unknown name 'inverse_volatility'"):
        traded(steady([[1, 2]]), {"weighting": "inverse_volatility"})


def at_bar_100(**portfolio):
    """The weights chosen there, and the 60 returns up to it."""
    grids = market(3, 103, 6)
    grids["close"] *= np.exp(np.random.default_rng(0).normal(0, 0.02, (103, 1)).cumsum(axis=0))
    portfolio = {"rule": "all", "rebalance": 100, "risk_window": 60} | portfolio
    run = traded(long_table(**grids), portfolio)
    assert not run.after[0].any()  # no history yet
    return run.after[1], grids["close"][41:101] / grids["close"][40:100] - 1


def shrunk(returns):
    correlation = ledoit_wolf((returns - returns.mean(axis=0)) / returns.std(axis=0))[0]
    return correlation * np.outer(*[returns.std(axis=0, ddof=1)] * 2)


def test_inverse_volatility():
    weights, returns = at_bar_100(weighting="inverse_vol")
    inverse = 1 / returns.std(axis=0)
    assert_allclose(weights, inverse / inverse.sum())


@pytest.mark.parametrize(
    ("target", "limits", "volatility", "gross"),
    [
        (0.1, {}, 0.1, None),
        (0.9, {}, None, 1),
        (0.9, {"max_leverage": 10}, 0.9, None),
        (0.9, {"max_leverage": 1.5}, None, 1.5),
        (0.9, {"max_leverage": 10, "max_weight": 0.2}, None, 1.2),
    ],
)
def test_a_volatility_target_within_its_limits(target, limits, volatility, gross):
    weights, returns = at_bar_100(target_vol=target, **limits)
    found = weights.sum() if gross else (returns @ weights).std(ddof=1) * 252**0.5
    assert found == pytest.approx(gross or volatility)


def test_risk_parity_equalises_shares_of_the_shrunk_variance():
    pytest.importorskip("cvxpy")
    weights, returns = at_bar_100(weighting="risk_parity")
    shares = weights * (shrunk(returns) @ weights)
    assert_allclose(shares / shares.sum(), 1 / 6, atol=1e-4)


@pytest.mark.parametrize("name", allocation.ALLOCATIONS)
def test_allocations_match_skfolio(name):
    optimization = pytest.importorskip("skfolio.optimization")
    model = {
        "risk_parity": optimization.RiskBudgeting,
        "min_variance": optimization.MeanRisk,
        "hrp": optimization.HierarchicalRiskParity,
    }[name]()
    if name == "hrp":
        from skfolio.cluster import HierarchicalClustering, LinkageMethod
        from skfolio.seriation import HierarchicalSeriation

        single = HierarchicalClustering(linkage_method=LinkageMethod.SINGLE)
        seriation = HierarchicalSeriation(hierarchical_clustering_estimator=single)
        model.set_params(seriation_estimator=seriation)
    rng = np.random.default_rng(4)
    returns = rng.normal(0, 0.01, (300, 8)) @ (np.eye(8) + rng.uniform(0, 0.5, (8, 8)))
    sample = Covariance((returns - returns.mean(axis=0)) / np.sqrt(299), np.zeros(8))
    ours = allocation.ALLOCATIONS[name](sample)
    assert_allclose(ours / ours.sum(), model.fit(returns).weights_, atol=2e-4)


def test_a_failed_weighting_keeps_the_holdings(monkeypatch):
    answers = iter([np.ones(3), None, np.ones(3)])
    monkeypatch.setitem(allocation.ALLOCATIONS, "hrp", lambda covariance: next(answers))
    portfolio = {"n": 3, "weighting": "hrp", "rebalance": 25, "max_weight": 0.5}
    run = traded(long_table(**market(0, 80)), portfolio)
    assert run.events() == [(0, "lacked_data", None), (50, "failed_solve", None)]
    assert run.simulation.failed_solves.tolist() == [1]
    assert_allclose(run.after[2], run.before[2])
    assert run.after[2].sum() == pytest.approx(1)


def weights_file(*rows):
    days = weekdays(10)
    table = pl.DataFrame(rows, ["bar", "symbol", "weight"], orient="row")
    return {"weights": saved(table.with_columns(timestamp=days[table["bar"]]).drop("bar"))}


def test_a_file_of_weights_is_traded_on_its_own_dates():
    file = weights_file((1, "S00", 0.6), (1, "S01", -0.3), (6, "S02", 1.0))
    run = traded(long_table(**market(0, 10, 3)), strategy=file, execution={})
    assert (run.rows + run.simulation.bars[0]).tolist() == [2, 7]
    assert_allclose(run.after, [[0.6, -0.3, 0], [0, 0, 1]])


def test_a_run_of_weights_can_be_repeated_from_a_wide_file_in_another_case():
    Path("w.csv").write_text("Date,s00,s01\n2020-01-02,60%,40%\n2020-01-09,,100%\n")
    run = backtest(long_table(**market(0, 10, 3)), {"w": {"weights": "w.csv"}})
    assert run.table("holdings")["weight"].to_list() == pytest.approx([0.6, 0.4, 1])
    assert bt("run", run.path / "config.yaml", "--out", "again").status == 0
    assert pl.read_parquet("again/returns.parquet").equals(run.table("returns"))


def test_a_backtests_own_holdings_give_its_returns_again():
    prices = long_table(**market(5))
    first = traded(prices, HEDGED | {"n": 3, "weighting": "rank", "rebalance": 9})
    table = long_table(weekdays(160)[first.rows], weight=np.where(first.after, first.after, NAN))
    again = traded(prices, strategy={"weights": saved(table)})
    assert_allclose(again.result.performance.net, first.result.performance.net, atol=1e-15)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([(1, "S00", 60.0), (1, "S01", 40.0)], "not percent"),
        ([(1, "S00", 0.5), (1, "TYPO", 0.5)], "no prices: TYPO"),
        ([(1, "S00", 0.5), (1, "S00", 0.4)], "disagree for S00"),
        ([(1, "S00", 0.5), (1, "S01", NAN)], "infinite weight.*S01"),
    ],
)
def test_bad_weights_are_refused(rows, message):
    with pytest.raises(InputError, match=message):
        traded(long_table(**market(0, 10, 3)), strategy=weights_file(*rows))


def test_weights_that_are_not_traded_or_are_long_out_of_date_draw_warnings():
    file = weights_file((0, "S00", 0.5), (1, "S01", 0.5))
    run = traded(long_table(**market(0, 10, 3)), strategy=file, universe={"exclude": "S01"})
    assert ["is held until" in run.warnings[0], "S01 on 2020-01-02" in run.warnings[1]] == [1, 1]
