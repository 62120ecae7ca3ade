"""What is said of stops, deposits, ruin and sampled scores."""

import numpy as np

from netedge.report import performance, trading
from netedge.report.strategies import ranked
from tests.support import backtest, bt, long_table, random_closes

FREE = {"costs": {"bps": 0}}


def test_stops_that_were_hit_reopened_or_in_doubt_are_counted():
    # Bought at 100 three times: stopped, stopped where the target was reached too, and taken.
    flat = [100] * 7
    high, low = [100, 100, 111, 111, 100, 100, 100], [100, 94, 94, 100, 100, 100, 100]
    prices = long_table(close=flat, open=flat, high=high, low=low)
    strategy = {"entry": "day() < 4", "portfolio": {"stop_loss": 0.05, "take_profit": 0.1}}
    run = backtest(prices, {"it": strategy}, capital=1000, **FREE)
    said = bt("show", run.path, "--details").said
    assert "For it, 1 time, the order of events within a bar was unknown" in said
    assert "For it, 2 times, what a stop had closed was opened again at once" in said
    (table,) = trading.exits(run, ranked(run)[0])
    assert [[*row[:4]] for row in table.cells()] == [
        ["stop_loss", "2", "0%", "-5.00%"],
        ["take_profit", "1", "100%", "10.00%"],
    ]


def test_deposits_are_shown_as_money_and_are_no_return():
    account = {"deposit": {"amount": 100, "every": "monthly"}}
    prices, hold = long_table(close=[10] * 50), {"hold": {"portfolio": {"rule": "all"}}}
    run = backtest(prices, hold, capital=1000, account=account, **FREE)
    (chart,) = performance.account(run, ranked(run)[0])
    assert "It ends at 1,200, of which 1,200 was paid in" in chart.reading
    assert "hold, 0.0% in 50 bars" in bt("show", run.path).said


def test_ruin_is_the_answer():
    run = backtest(long_table(close=[10, 10, 10, 30, 10, 10]), {"short": {"weights": {"S00": -1}}})
    said = bt("show", run.path, "--details").said
    assert said.startswith("After costs: short, which lost everything. Fail.")
    assert "Ruined, with equity at zero: short." in said


def test_scores_that_are_only_a_sample_are_said_to_be():
    strategies = {
        "timed": {"score": "ret(close, 1)", "portfolio": {"rule": "crossover"}},
        "ranked": {"score": "ret(close, 1)"},
    }
    prices = long_table(close=random_closes(0, 300, 8))
    run = backtest(prices, strategies, scorecard={"max_scores": 1000})
    said = bt("show", run.path, "--details").said
    assert "holdings of timed are saved and ranked only every 3 bars" in said
    assert "holdings of ranked" not in said
    times = run.table("scores").filter(strategy="timed")["timestamp"].unique().sort().to_numpy()
    assert set(np.busday_count(*(t.astype("M8[D]") for t in (times[:-1], times[1:])))) == {3}
