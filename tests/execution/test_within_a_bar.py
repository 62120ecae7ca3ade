"""What one bar's open, high, low and close do to a position or an order, long and short."""

import numpy as np
import pytest

from tests.support import backtest, long_table

FLAT = (100, 100, 100, 100)
STOP, BRACKET = {"stop_loss": 0.05}, {"stop_loss": 0.05, "take_profit": 0.1}

# The settings, the bars after the signal, and the fills as (bar, price, reason).
BOUGHT = (0, 100, "entry")
CASES = {
    "stopped_on_its_first_bar": (STOP, [(100, 101, 90, 99)], [BOUGHT, (0, 95, "stop_loss")]),
    "gap": (STOP, [FLAT, (80, 84, 78, 82)], [BOUGHT, (1, 80, "stop_loss")]),
    "stop_touched": (STOP, [FLAT, (100, 101, 95, 99)], [BOUGHT, (1, 95, "stop_loss")]),
    "both": (BRACKET, [FLAT, (100, 112, 94, 105)], [BOUGHT, (1, 95, "stop_loss")]),
    "opens_past_stop": (BRACKET, [FLAT, (92, 112, 91, 108)], [BOUGHT, (1, 92, "stop_loss")]),
    "opens_past_target": (BRACKET, [FLAT, (113, 114, 90, 108)], [BOUGHT, (1, 113, "take_profit")]),
    "target_touched": (BRACKET, [FLAT, (100, 110, 99, 105)], [BOUGHT]),
    "trailing": ({"trailing_stop": 0.1}, [FLAT, (100, 120, 99, 115)], [BOUGHT]),
    "limit": ({"limit": 98}, [(100, 101, 96, 97)], [(0, 98, "limit")]),
    "limit_gap": ({"limit": 98}, [(95, 99, 94, 97)], [(0, 95, "limit")]),
    "limit_touched": ({"limit": 98}, [(100, 101, 98, 100)], []),
    "limit_expired": ({"limit": 98}, [FLAT, (100, 101, 96, 97)], []),
    "limit_waits": ({"limit": 98, "good_for": 2}, [FLAT, (100, 101, 96, 97)], [(1, 98, "limit")]),
    "high_first": ({"limit": 98, "take_profit": 0.02}, [(100, 104, 97, 99)], [(0, 98, "limit")]),
    "stop_entry": ({"stop_entry": 105}, [(100, 105, 99, 101)], [(0, 105, "stop_entry")]),
    "stop_entry_gap": ({"stop_entry": 105}, [(110, 112, 108, 111)], [(0, 110, "stop_entry")]),
}


def mirrored(price, side):
    return 100 + side * (np.asarray(price, float) - 100)


def traded(cases, side, **execution):
    """A symbol and a strategy for each case, in one run. A case's last close stands after it."""
    grids, strategies = [], {}
    for number, (name, (keys, bars, _)) in enumerate(cases.items()):
        bars = mirrored([FLAT, *bars, *[[bars[-1][-1]] * 4] * (6 - len(bars))], side)
        grids.append(bars if side > 0 else bars[:, [0, 2, 1, 3]])
        levels = {
            key: float(mirrored(keys[key], side)) for key in keys.keys() & {"limit", "stop_entry"}
        }
        entry = "entry" if side > 0 else "short_entry"
        strategies[name] = {entry: f"signal == {number + 1}", "portfolio": {"n": 1} | keys | levels}
        strategies[name].setdefault(entry.replace("entry", "exit"), "signal < 0")
    signal = np.zeros((7, len(cases)))
    signal[0] = np.arange(len(cases)) + 1
    fields = dict(zip(("open", "high", "low", "close"), np.transpose(grids), strict=True))
    return backtest(
        long_table(**fields, signal=signal),
        strategies,
        capital=9800,
        costs={"bps": 0},
        execution={"liquidate_at_end": False, **execution},
    )


def fills(result, name):
    days = result.table("returns")["timestamp"].unique().sort().to_list()
    trades = result.table("trades").filter(strategy=name)["timestamp", "price", "reason"]
    return [(days.index(day) - 1, round(price, 9), why) for day, price, why in trades.iter_rows()]


@pytest.mark.parametrize("side", [1, -1])
def test_each_bar_gives_its_fills(side):
    result = traded(CASES, side)
    assert {name: fills(result, name) for name in CASES} == {
        name: [(bar, mirrored(price, side), why) for bar, price, why in expected]
        for name, (_, _, expected) in CASES.items()
    }
    shares = result.table("trades").filter(strategy="limit")["shares"]
    assert shares.to_list() == pytest.approx([side * 9800 / mirrored(98, side)])
    unknown = result.table("events").filter(event="ambiguous_bar")["strategy"]
    assert sorted(unknown) == ["both", "high_first"]


@pytest.mark.parametrize(("side", "level"), [(1, 108), (-1, 88)])
def test_a_trailing_stop_moves_for_the_next_bar(side, level):
    bars = [FLAT, (100, 120, 99, 115), (115, 116, 100, 101)]
    result = traded({"s": ({"trailing_stop": 0.1}, bars, None)}, side)
    assert fills(result, "s") == [BOUGHT, (2, level, "trailing_stop")]


def test_stops_by_closes_pass_over_the_low_and_fill_at_the_next_open():
    bars = [(100, 101, 90, 99), (99, 99, 93, 94), (91, 92, 90, 92)]
    result = traded({"s": (STOP, bars, None)}, 1, stops="close")
    assert fills(result, "s") == [BOUGHT, (2, 91, "stop_loss")]


def test_an_order_from_before_a_stop_does_not_buy_the_position_back():
    close = [100.0] * 8
    low = [100, 100, 100, 90, 100, 100, 100, 100]
    result = backtest(
        long_table(close=close, open=close, high=close, low=low),
        {"s": {"portfolio": {"rule": "all", "rebalance": 1, "cooldown": 2, **STOP}}},
        execution={"fill": "next_close", "liquidate_at_end": False},
    )
    assert fills(result, "s") == [
        (0, 100, "rebalance"),
        (2, 95, "stop_loss"),
        (5, 100, "rebalance"),
    ]
