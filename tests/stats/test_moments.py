import numpy as np
import pytest
from scipy import stats

from netedge.stats.moments import Growth, Moments
from netedge.stats.returns import drawdown, net_of


@pytest.mark.parametrize("bars", [2, 3, 17, 500])
def test_moments_agree_with_numpy_and_scipy(bars):
    rng = np.random.default_rng(bars)
    values = rng.standard_t(4, (bars, 3)).T * 0.01  # not contiguous
    cash, market, betas = rng.random(bars) * 1e-4, rng.normal(0, 0.01, bars), rng.normal(size=3)
    series = values - cash - betas[:, None] * market
    moments = Moments(values, cash, market, betas)
    assert moments.mean == pytest.approx(series.mean(axis=1), rel=1e-11)
    assert moments.deviation == pytest.approx(series.std(axis=1, ddof=1), rel=1e-11)
    assert moments.skew == pytest.approx(stats.skew(series, axis=1), abs=1e-10)
    assert moments.kurtosis == pytest.approx(stats.kurtosis(series, axis=1, fisher=False))
    assert moments.market_covariance == pytest.approx(np.cov(series, market)[-1, :-1])
    losses = np.sqrt((np.minimum(series, 0) ** 2).mean(axis=1))
    sortino = series.mean(axis=1) * 2 / np.where(losses, losses, np.nan)
    assert moments.sortino(4) == pytest.approx(sortino, nan_ok=True)


def test_a_large_mean_or_a_wild_first_value_costs_no_accuracy():
    noise = np.random.default_rng(0).normal(0, 1e-3, 5_000)
    for series in (1e6 + noise, np.append(50.0, noise)):
        assert Moments(series).deviation == pytest.approx(series.std(ddof=1), rel=1e-9)


@pytest.mark.parametrize("series", [np.full(999, 0.1), np.array([0.1]), np.array([])])
def test_a_series_that_does_not_vary_has_no_sharpe_ratio(series):
    assert np.isnan(Moments(series).sharpe())


def test_growth_agrees_with_the_equity_curve():
    returns = np.random.default_rng(1).normal(0, 0.03, (4, 300))
    growth = Growth(returns)
    assert growth.total_return == pytest.approx((1 + returns).prod(axis=1) - 1)
    assert growth.cagr(100) == pytest.approx((1 + returns).prod(axis=1) ** (1 / 3) - 1)
    assert growth.max_drawdown == pytest.approx(drawdown(returns).min(axis=1))


def test_growth_outlasts_the_range_of_a_float():
    doubling = np.ones(3_000)
    doubling[2_000] = -0.5
    growth = Growth(np.stack([doubling, np.full(3_000, -0.5)]))
    assert growth.cagr(1) == pytest.approx([2 ** (2_998 / 3_000) - 1, -0.5])
    assert growth.max_drawdown == pytest.approx([-0.5, -1])
    assert growth.total_return == pytest.approx([np.nan, -1], nan_ok=True)


def test_costs_that_take_everything_end_the_series():
    net = net_of(np.array([[0.1, 0.0, 0.5]]), np.array([[0.0, 0.6, 0.0]]), multiple=2)
    assert net.tolist() == [[0.1, -1, 0]]
    assert Growth(net).total_return == Growth(net).max_drawdown == -1
