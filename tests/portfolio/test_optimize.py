import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize

from netedge.core.errors import InputError
from netedge.portfolio.risk import Risk
from tests.portfolio.test_weighting import shrunk
from tests.portfolio.trading import market, sectors, traded
from tests.support import backtest, long_table

cp = pytest.importorskip("cvxpy")

OPTIMIZE = {"rule": "optimize", "rebalance": 30, "risk_window": 30}
GRIDS = market(6, 93, 6)


def test_no_portfolio_beats_it_at_the_costs_that_the_account_charges():
    costs = {"bps": 5, "half_spread_bps": 4, "per_share": 0.005, "impact": 1.0}
    run = traded(long_table(**GRIDS), OPTIMIZE | {"horizon": 10}, costs=costs, capital=1e6)
    close, held, chosen = GRIDS["close"], run.before[2], run.after[2]
    returns = close[31:61] / close[30:60] - 1
    dollars = (close * GRIDS["volume"])[40:61].mean(axis=0)
    earned = run.result.performance.net[0, :60], run.simulation.gross[0, 60]
    equity = 1e6 * np.prod(1 + np.append(*earned))

    def cost(weights):
        size = np.abs(weights - held)
        impact = returns[-21:].std(axis=0, ddof=1) * np.sqrt(size * equity / dollars)
        return size @ (0.0009 + 0.005 / close[60] + impact)

    def loss(weights):
        risk = 5 / 2 * 10 * weights @ shrunk(returns) @ weights
        return 100 * (risk + cost(weights) - GRIDS["x"][60] @ weights)

    room = {"type": "ineq", "fun": lambda weights: 1 - weights.sum()}
    best = minimize(loss, np.full(6, 0.1), bounds=[(0, 1)] * 6, constraints=room, tol=1e-12)
    assert held.any()
    # The account sizes its orders on what is left after these costs.
    assert run.result.performance.cost[0, 60] == pytest.approx(cost(chosen), rel=5e-3)
    assert loss(chosen) <= best.fun + 1e-6
    assert_allclose(chosen, best.x, atol=2e-3)


def test_it_trades_less_as_costs_rise_and_at_last_not_at_all():
    prices = long_table(**market(7, 200, 6))
    runs = [traded(prices, OPTIMIZE, costs={"bps": bps}) for bps in (0, 100, 5000)]
    free, dear, never = (run.simulation.traded.sum() for run in runs)
    assert free > dear > never == 0


def test_hedged_books_balance_in_each_group_and_shun_dear_shorts():
    hedged = OPTIMIZE | {"long_only": False, "neutral": "sector", "ic": 0.3}
    prices, data = long_table(**GRIDS), sectors(*"aaabbb")
    weights = traded(prices, hedged, data=data).after[1]
    assert_allclose(weights.reshape(2, 3).sum(axis=1), 0, atol=1e-4)
    assert np.abs(weights).sum() == pytest.approx(1, abs=1e-4)
    borrow = {f"S{i:02}": 1e5 * (i == weights.argmin()) for i in range(6)}
    dear = traded(prices, hedged, data=data, costs={"borrow_bps": borrow}).after[1]
    assert dear[weights.argmin()] >= 0


def test_hundreds_of_symbols_with_market_impact_are_solved():
    """Their trades are so small that the solver stalls unless the problem is scaled."""
    portfolio = OPTIMIZE | {"long_only": False, "ic": 0.05, "horizon": 21}
    prices, start = long_table(**market(1, 45, 400)), {"start": "2020-02-12"}
    run = traded(prices, portfolio, costs={"impact": 1.0}, capital=1e9, evaluation=start)
    assert not run.events()
    assert np.count_nonzero(run.after[0]) > 100


def test_the_factor_model_keeps_each_variance_and_the_largest_components():
    panel = traded(long_table(**GRIDS)).simulation.study.panel
    model = Risk(panel, 0, 30).factor_model(60, np.arange(6), 2)
    returns = GRIDS["close"][31:61] / GRIDS["close"][30:60] - 1
    spread, correlation = returns.std(axis=0, ddof=1), np.corrcoef(returns.T)
    kept = shrunk(returns)[0, 1] / np.cov(returns.T)[0, 1]
    values, vectors = np.linalg.eigh(correlation)
    expected = kept * (vectors[:, -2:] * values[-2:]) @ vectors[:, -2:].T
    np.fill_diagonal(expected, 1)
    assert kept > 0
    assert_allclose(model.matrix(), expected * np.outer(spread, spread), atol=1e-12)


def test_a_failed_solve_keeps_the_holdings_and_is_reported(monkeypatch):
    solve, calls = cp.Problem.solve, []

    def second_fails(problem, **settings):
        calls.append(problem)
        if len(calls) == 2:
            raise cp.SolverError
        return solve(problem, **settings)

    monkeypatch.setattr(cp.Problem, "solve", second_fails)
    run = backtest(
        long_table(**market(6, 93, 4)),
        {"s": {"score": "abs(x)"}},
        portfolio=OPTIMIZE,
        evaluation={"start": "2020-01-01"},
    )
    assert run.table("events").cast(str)["timestamp", "event"].rows() == [
        ("2020-01-01", "lacked_data"),
        ("2020-03-25", "failed_solve"),
    ]
    assert run.table("trades")["timestamp"].n_unique() == 3  # two of three fills, and the exit
    assert "The solver failed on 1 decision of s" in (run.path / "summary.md").read_text()


def test_probabilities_need_an_ic():
    with pytest.raises(InputError, match=r"not returns.*Give ic"):
        traded(
            long_table(**GRIDS),
            OPTIMIZE,
            strategy={"model": "logistic"},
            evaluation={"val_size": 20},
        )
