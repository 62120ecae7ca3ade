import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import linprog, minimize

from netedge.core.errors import InputError
from netedge.portfolio.hedging import hedged
from tests.portfolio.trading import market, sectors, steady, traded
from tests.support import long_table, saved

GRIDS = market(3, 70, 24)
BOOK = {"rule": "long_short", "n": 4, "rebalance": 30, "risk_window": 30}
FROM_BAR_30 = {"start": "2020-02-12"}


def betas(bar, benchmark=slice(None)):
    returns = GRIDS["close"][bar - 29 : bar + 1] / GRIDS["close"][bar - 30 : bar] - 1
    return np.polyfit(returns[:, benchmark].mean(axis=1), returns, 1)[0]


@pytest.mark.parametrize(
    "portfolio",
    [
        {},
        {"max_weight": 0.07},
        {"weighting": "rank"},
        {"rule": "optimize", "long_only": False, "ic": 0.5},
    ],
)
def test_it_is_neutral_in_each_sector_and_in_beta(portfolio):
    if "ic" in portfolio:
        pytest.importorskip("cvxpy")
    book = BOOK | {"neutral": ["sector", "beta"]} | portfolio
    data = sectors(*"a" * 12, *"b" * 12)
    run = traded(long_table(**GRIDS), book, data=data, evaluation=FROM_BAR_30)
    assert not run.events()
    for bar, weights in zip((30, 60), run.after, strict=True):
        assert weights @ betas(bar) == pytest.approx(0, abs=1e-5)
        assert_allclose(weights.reshape(2, 12).sum(axis=1), 0, atol=1e-5)
        assert np.abs(weights).sum() == pytest.approx(1, abs=1e-4)
        assert np.abs(weights).max() <= portfolio.get("max_weight", 1) + 1e-9


def test_beta_is_to_the_benchmark_of_the_run():
    book = BOOK | {"neutral": "beta"}
    run = traded(long_table(**GRIDS), book, data={"benchmark": "S23"}, evaluation=FROM_BAR_30)
    assert run.after[0] @ betas(30, [23]) == pytest.approx(0, abs=1e-9)


def test_two_columns_of_groups_whatever_their_names():
    symbols = [f"S{index:02}" for index in range(24)]
    groups = {"symbol": symbols, "GICS Sector": [*"a" * 12, *"b" * 12], "country": [*"xyz" * 8]}
    book = BOOK | {"neutral": ["GICS Sector", "country"]}
    data = {"groups": saved(pl.DataFrame(groups))}
    weights = traded(long_table(**GRIDS), book, data=data).after
    assert_allclose(weights.reshape(-1, 2, 12).sum(axis=2), 0, atol=1e-9)
    assert_allclose(weights.reshape(-1, 8, 3).sum(axis=1), 0, atol=1e-9)


def test_it_selects_on_what_the_exposure_does_not_explain():
    """The scores are 10 x size, plus 1, -1, -1, 1. Unadjusted, the two largest would be long."""
    prices = steady([[11, 19, 29, 41]], size=[1, 2, 3, 4])
    run = traded(prices, {"rule": "long_short", "n": 2, "neutral": "size"})
    assert_allclose(run.after[0], [0.25, -0.25, -0.25, 0.25])


def test_too_few_holdings_keep_their_weights_and_it_is_reported():
    prices = steady([[3, 1, 0]], size=[2, 1, 4])
    run = traded(prices, {"rule": "long_short", "n": 1, "neutral": "size"})
    assert_allclose(run.after[0], [0.5, -0.5, 0])
    assert run.events()[0] == (0, "not_neutral", None)


def test_without_shorts_it_is_refused():
    with pytest.raises(InputError, match=r"cannot be neutral in 'beta'\. Use rule long_short"):
        traded(long_table(**GRIDS), {"rule": "top_n", "neutral": ["beta"]})


@pytest.mark.parametrize("seed", range(30))
def test_the_hedge_is_the_nearest_and_is_found_whenever_there_is_one(seed):
    rng = np.random.default_rng(seed)
    side, sizes = np.repeat([1.0, -1.0], 5), rng.dirichlet(np.full(5, 9), 2).ravel() / 2
    loadings = rng.normal(size=(2, 10)) + side * rng.uniform(0, 0.6)
    most, ones = sizes.max() * rng.uniform(1, 2), np.ones((1, 10))
    found = hedged(side * sizes, loadings, ones, ones, most)
    rows, totals = np.vstack([side > 0, side < 0, loadings * side]), [0.5, 0.5, 0, 0]
    assert (found is not None) == linprog(sizes, A_eq=rows, b_eq=totals, bounds=(0, most)).success
    if found is not None:
        best = minimize(
            lambda x: ((x - sizes) ** 2 / sizes).sum(),
            sizes,
            bounds=[(0, most)] * 10,
            constraints={"type": "eq", "fun": lambda x: rows @ x - totals},
            tol=1e-13,
        )
        assert_allclose(found, side * best.x, atol=1e-5)
