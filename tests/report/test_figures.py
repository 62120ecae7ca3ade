"""What the report works out for itself, against plainer ways of working it out."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from netedge.report import all_strategies, performance
from netedge.report.charts import thinned
from netedge.report.strategies import benchmark_figures, ranked, standings
from netedge.report.trading import portfolios_held
from tests.support import backtest, long_table, random_closes


@pytest.mark.parametrize("length", [5, 1201, 100_003])
def test_thinning_keeps_the_ends_and_the_extremes(length):
    values = np.random.default_rng(length).normal(size=length)
    values[2] = np.nan
    kept = thinned(values, 1200)
    assert len(kept) <= 1202
    assert {0, length - 1, np.nanargmin(values), np.nanargmax(values)} <= set(kept)


def test_the_portfolios_rebuilt_from_trades_are_those_that_were_held(four):
    holdings = four.holdings.filter(strategy="fast")
    dates = holdings["timestamp"].unique().sort().gather_every(3)
    symbols, weights = portfolios_held(four.trades.filter(strategy="fast"), dates)
    for date, row in zip(dates, weights, strict=True):
        rebuilt = {symbol: weight for symbol, weight in zip(symbols, row, strict=True) if weight}
        expected = dict(holdings.filter(timestamp=date)["symbol", "weight"].iter_rows())
        assert rebuilt == pytest.approx(expected)


def test_rolling_figures_are_those_of_each_window(four):
    best = ranked(four)[0]
    sharpe, volatility = (chart.marks[0] for chart in performance.rolling(four, best))
    rows = four.returns.filter(strategy=best.name)
    bars = rows["timestamp"].dt.epoch("ms").to_numpy().searchsorted(sharpe["x"])
    mean, deviation = rows["net"].rolling_mean(200)[bars], rows["net"].rolling_std(200)[bars]
    assert_allclose(volatility["y"], deviation * 252**0.5, rtol=1e-5)
    assert_allclose(sharpe["y"], mean / deviation * 252**0.5, rtol=1e-5)


def test_the_cost_curve_passes_through_the_figures_of_the_table():
    close = random_closes(0, 500, 8) * np.array([1, *[1.002] * 7]) ** np.arange(500)[:, None]
    sections = {"portfolio": {"n": 3, "rebalance": "daily"}, "data": {"benchmark": "S00"}}
    run = backtest(long_table(close=close), {"m": {"score": "ret_5d"}}, **sections)
    (chart,), row = all_strategies.cost_curves(run), standings(run).row(0, named=True)
    costs = [0, 10, row["lead_ends"], row["breakeven_bps"]]
    expected = [row["sharpe_gross"], row["sharpe_net"], benchmark_figures(run)["sharpe_net"], 0]
    drawn = np.interp(costs, chart.marks[0]["x"], chart.marks[0]["y"])
    assert_allclose(drawn[:2], expected[:2], rtol=1e-4)
    assert_allclose(drawn[2:], expected[2:], atol=0.01 * row["sharpe_gross"])  # which are estimates
