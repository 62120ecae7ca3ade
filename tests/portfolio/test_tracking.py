import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize

from netedge.core.errors import InputError
from netedge.report.blocks import Remark
from netedge.report.contents import contents
from tests.portfolio.test_weighting import shrunk
from tests.portfolio.trading import market, sectors, traded
from tests.support import backtest, long_table

pytest.importorskip("cvxpy")

FROM_BAR_30 = {"start": "2020-02-12", "periods_per_year": 252}
OPTIMIZE = {"rule": "optimize", "rebalance": 30, "risk_window": 30}
GRIDS = market(6, 45, 6)
RANKED = np.tile([0.06, 0.05, 0.04, 0.03, 0.02, 0.01], (45, 1))


def first(portfolio, x=RANKED, grids=None, **sections):
    """The run, which decides once, on bar 30."""
    prices = long_table(**GRIDS | {"x": x} | (grids or {}))
    sections = {"costs": {"bps": 0}, "evaluation": FROM_BAR_30} | sections
    return traded(prices, OPTIMIZE | portfolio, **sections)


def test_no_portfolio_within_the_limits_beats_it():
    limits = {"tracking_error": 0.08, "active": {"sector": 0.05, "beta": 0.01}, "horizon": 5}
    chosen = first(limits, GRIDS["x"], data=sectors(*"aabbcc")).after[0]
    returns = GRIDS["close"][1:31] / GRIDS["close"][:30] - 1
    covariance, betas = shrunk(returns), np.polyfit(returns.mean(axis=1), returns, 1)[0]

    def loss(active):
        return 100 * (5 / 2 * 5 * active @ covariance @ active - GRIDS["x"][30] @ active)

    def room(active):
        signed = np.array([*active.reshape(3, 2).sum(axis=1) / 0.05, betas @ active / 0.01])
        return [1 - 252 * active @ covariance @ active / 0.08**2, *(1 - signed), *(1 + signed)]

    rules = [{"type": "ineq", "fun": room}, {"type": "eq", "fun": np.sum}]
    best = minimize(loss, np.zeros(6), bounds=[(-1 / 6, 1)] * 6, constraints=rules, tol=1e-12)
    assert_allclose(chosen, 1 / 6 + best.x, atol=1e-4)
    assert room(chosen - 1 / 6)[0] == pytest.approx(0, abs=1e-4)
    assert chosen.sum() == pytest.approx(1, abs=1e-12)


@pytest.mark.parametrize(
    ("portfolio", "active"),
    [
        ({"active": {"symbol": 0.1}}, [0.1, 0.1, 0.1, -0.1, -0.1, -0.1]),
        ({"active": {"symbol": 0.1, "sector": 0.05}}, [0.1, 0.05, -0.1, 0.1, -0.05, -0.1]),
        ({"active": {"symbol": 0.1}, "neutral": "sector"}, [0.1, 0, -0.1, 0.1, 0, -0.1]),
        ({"active": {"symbol": 0.1, "50 * (x > 0.055)": 1}}, [0.02, 0.1, 0.1, -0.02, -0.1, -0.1]),
        ({"active": {"symbol": 0.2}, "long_only": False, "gross": 2}, [0.2] * 3 + [-0.2] * 3),
    ],
)
def test_active_weights_by_hand(portfolio, active):
    run = first(portfolio | {"risk_aversion": 0}, data=sectors(*"aaabbb"))
    assert_allclose(run.after[0] - 1 / 6, active, atol=1e-5)


def test_a_column_called_beta_takes_the_place_of_the_estimate():
    beta = np.tile([2.0, 1, 1, 1, 1, 1], (45, 1))
    run = first({"active": {"symbol": 0.1, "beta": 0.03}, "risk_aversion": 0}, grids={"beta": beta})
    assert run.after[0][0] == pytest.approx(1 / 6 + 0.03, abs=1e-5)


def test_what_has_no_score_or_no_history_is_held_as_the_benchmark_holds_it():
    close, x = GRIDS["close"].copy(), RANKED.copy()
    close[:25, 0] = x[:, 5] = np.nan
    run = first({"active": {"symbol": 0.1}, "risk_aversion": 0}, x, {"close": close})
    assert_allclose(run.after[0] - 1 / 6, [0, 0.1, 0.1, -0.1, -0.1, 0], atol=1e-5)
    x[:40] = np.nan
    assert_allclose(first({"tracking_error": 0.03}, x).after[0], 1 / 6)


def test_limits_give_way_to_caps_by_as_little_as_they_can():
    limits = {"active": {"symbol": 0.01}, "max_group_weight": 0.6}
    run = first(limits, data=sectors(*"aaaabb"))
    assert run.after[0][:4].sum() == pytest.approx(0.6, abs=1e-4)
    assert run.after[0].sum() == pytest.approx(1)
    assert run.events() == [(30, "relaxed_limits", None)]


@pytest.mark.parametrize(
    ("portfolio", "data", "message"),
    [
        ({"max_weight": 0.1}, {}, "its 6 symbols can hold only 60% of equity under max_weight"),
        ({}, {"benchmark": "S01"}, "the single symbol S01.*Leave data.benchmark out"),
        ({"active": {"sector": 0.1}}, {}, "'sector' needs data.groups"),
        ({"active": {"betta": 0.1}}, {}, "Nor is it beta, a column or an expression"),
    ],
)
def test_what_cannot_be_tracked_is_refused(portfolio, data, message):
    with pytest.raises(InputError, match=message):
        first({"tracking_error": 0.03} | portfolio, data=data)


def test_the_budget_is_met_though_the_risk_model_is_poor_and_the_run_reports_it():
    """One component cannot see the second factor, on which the scores bet."""
    rng = np.random.default_rng(0)
    style = np.tile([1.0, -1.0], 10)
    returns = rng.normal(0, 0.02, (700, 1)) + rng.normal(0, 0.005, (700, 20))
    returns += rng.normal(0, 0.005, (700, 1)) * style
    prices = long_table(close=np.cumprod(1 + returns, axis=0), x=np.tile(style, (700, 1)))
    portfolio = OPTIMIZE | {"rebalance": 60, "tracking_error": 0.02, "risk_factors": 1}
    run = backtest(prices, {"s": {"score": "x", "portfolio": portfolio}})
    table = run.table("tracking")
    assert_allclose(table["predicted"], 0.02, rtol=1e-3)
    assert table["realised"][0] > 0.03
    assert table["realised"][3:].mean() == pytest.approx(0.02, rel=0.15)

    # The first decision is filled at the next close, and earns from the bar after that.
    active = (run.table("returns")["gross"] - run.table("benchmark")["benchmark"]).to_numpy()
    year = run.config["evaluation"]["periods_per_year"]
    earned = active[2 : 2 + table["bars"][0]]
    assert table["realised"][0] == pytest.approx(np.sqrt(year * np.mean(earned**2)))
    assert table["bars"].sum() == len(active) - 2
    assert "Tracking error" in (run.path / "summary.md").read_text()


def test_the_terminal_says_who_is_mostly_in_cash():
    strategies = {n: {"portfolio": {"rule": "all", "gross": g}} for n, g in [("a", 1), ("b", 0.3)]}
    run = backtest(long_table(**GRIDS), strategies, execution={"fill": "same_close"})
    (text,) = (b.text for b in contents(run) if isinstance(b, Remark) and "in cash" in b.text)
    assert text.endswith(
        f"on average: b {run.table('returns').filter(strategy='b')['exposure'].mean():.0%}."
    )
