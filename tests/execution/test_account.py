"""The account in money, by hand; and what is refused."""

import numpy as np
import pytest

from netedge.core.errors import InputError
from tests.support import backtest, bt, config_of, long_table, write_config

HOLD = {"hold": {"portfolio": {"rule": "all"}}}
ENTERS = {"entry": "close > 0", "exit": "close < 0"}


def test_a_minimum_commission_is_money_however_equity_grows():
    prices, costs = long_table(close=[10, 10, 20, 40, 40]), {"bps": 0, "min_commission": 1}
    result = backtest(prices, HOLD, capital=1000, costs=costs)
    assert result.table("trades")["fees"].to_list() == [1, 1]
    assert result.table("returns")["equity"][-1] == pytest.approx(999 * 4 - 1)


def test_nothing_is_sold_while_there_is_no_volume():
    close = np.c_[[100] * 6 + [80] * 6, [50] * 12]
    volume = np.c_[[500] * 3 + [0] * 3 + [500] * 6, [500] * 12]
    result = backtest(
        long_table(close=close, open=close, volume=volume),
        {"top": {"score": "close", "portfolio": {"n": 1, "rebalance": "daily"}}},
        costs={"bps": 0},
        universe={"where": "volume > 0"},
    )
    assert result.table("returns")["equity"][-1] == pytest.approx(800_000)


def test_max_hold_runs_out_during_a_halt_and_is_filled_when_it_ends():
    close = np.c_[[10, 10, np.nan, np.nan, 11, 12, 13], [5] * 7]
    result = backtest(
        long_table(close=close, open=close),
        {"s": {"entry": "close == 10", "portfolio": {"max_hold": 2}}},
    )
    assert result.table("round_trips")["exit_price", "exit_reason"].rows() == [(11, "max_hold")]


def test_an_order_for_a_symbol_that_has_ended_gives_up_its_slot():
    close = np.c_[[10] * 2 + [np.nan] * 10, [10] * 6 + [8] * 6]
    result = backtest(
        long_table(close=close, open=close, high=close, low=close),
        {"s": ENTERS | {"portfolio": {"n": 1, "limit": "close * 0.9", "good_for": 100}}},
    )
    assert result.table("trades")["symbol", "price"].row(0) == ("S01", 8)


def test_a_fraction_is_refused_as_the_price_of_an_entry():
    close = [10, 11, 12, 13]
    prices = long_table(close=close, open=close, high=close, low=close)
    with pytest.raises(InputError, match="It is a price"):
        backtest(prices, {"s": ENTERS | {"portfolio": {"stop_entry": 0.01}}})


@pytest.mark.parametrize(
    ("portfolio", "sections", "message"),
    [
        ({"limit": "close * 0.99"}, {}, "high and low"),
        ({"stop_entry": "close * 1.01"}, {}, "high and low"),
        ({"size": float("inf")}, {}, "expected a finite number"),
        ({"size": float("nan")}, {}, "expected a finite number"),
        ({"size": "1 / (close - close)"}, {}, "size"),
        ({"size": "-0.5 * close"}, {}, "size"),
        ({"stop_loss": "0.2 * close"}, {}, "divide a distance by close"),
        ({"take_profit": "1.1 * close"}, {}, "divide a distance by close"),
        ({"limit": "0.99 * raw_close"}, {}, "close in place of raw_close"),
        ({"stop_loss": 5}, {}, "such as 0.05 for 5%"),
        ({}, {"account": {"deposit": {"amount": -2e6, "every": 2}}}, "withdraw"),
        ({}, {"account": {"deposit": {"amount": -4e5, "every": 2}}}, "withdraw"),
        ({}, {"account": {"lot": 0}}, "lot"),
    ],
)
def test_bad_input_is_refused(portfolio, sections, message):
    prices = long_table(close=np.linspace(10, 11, 12))
    config = config_of(prices, {"s": ENTERS | {"portfolio": portfolio}}, **sections)
    done = bt("run", write_config(config))
    assert done.status == 2
    assert message in done.said


def test_sampled_holdings_catch_up_with_a_fill_between_two_samples():
    bars = np.arange(4000)
    prices = long_table(close=np.full((4000, 2), 10.0), go=np.c_[bars >= 1, bars >= 3] * 1.0)
    strategy = {"entry": "go > 0", "exit": "go < 0", "portfolio": {"n": 2}}
    held = backtest(prices, {"both": strategy}, scorecard={"max_scores": 1000}).table("holdings")
    assert held.group_by("timestamp", maintain_order=True).len()["len"].to_list() == [1, 2]
