import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.execution.by_hand import account_by_hand
from tests.portfolio.trading import market, traded
from tests.support import backtest, long_table

NAN = np.nan
PATH = [100, 104, 120, 110, 108, 95, 90, 80, 85, 85]
ONCE = {"n": 1, "rebalance": 1000}


def one(close, score=1.0):
    return long_table(close=close, open=close, x=np.broadcast_to(score, len(close)))


@pytest.mark.parametrize(
    ("stop", "fill", "hit", "sold"),
    [
        ({"stop_loss": 0.1}, "same_close", 6, 6),
        ({"stop_loss": 0.1}, "next_close", 6, 7),  # bought at 104
        ({"stop_loss": 0.08}, "next_open", 5, 6),
        ({"trailing_stop": 0.1}, "same_close", 4, 4),
        ({"max_hold": 3}, "same_close", 3, 3),
        ({"max_hold": 3}, "next_open", 3, 4),
        ({"max_hold": 3}, "next_close", 4, 5),
    ],
)
def test_a_stop_is_judged_at_a_close_between_rebalances(stop, fill, hit, sold):
    run = traded(one(PATH), ONCE | stop, execution={"fill": fill})
    assert run.events() == [(hit, *stop, 0)]
    assert (run.rows[-1], run.after[-1, 0]) == (sold, 0)
    assert run.simulation.decisions.tolist() == [0]


def test_stops_read_prices_and_not_returns_above_cash():
    run = traded(one([100] * 9), ONCE | {"stop_loss": 0.001}, data={"risk_free": 0.9})
    assert run.events() == []


def test_a_stopped_short_stays_flat_until_its_signal_changes():
    scores = [-1, -1, -1, -1, 0, -1, -1, -1, -1, -1]
    run = traded(one(PATH, scores), {"rule": "threshold", "enter": 1, "stop_loss": 0.15})
    assert_allclose(run.simulation.traded[0, :6], [1, 0, 1.5, 0, 0, 1])


def test_a_stop_does_not_block_a_reversal():
    portfolio = {"rule": "threshold", "enter": 1, "stop_loss": 0.1, "cooldown": 5}
    assert traded(one([100, 80, 80], [1, -1, -1]), portfolio).after[:, 0].tolist() == [1, -1]


@pytest.mark.parametrize(("cooldown", "held"), [(0, [1, 0, 1, 1, 1]), (2, [1, 0, 0, 0, 1])])
def test_a_later_rebalance_may_buy_again(cooldown, held):
    run = traded(one([100] + [80] * 5), {"n": 1, "stop_loss": 0.1, "cooldown": cooldown})
    assert run.after[:, 0].tolist() == held


def test_a_stop_ends_the_protection_of_a_buffer():
    prices = long_table(close=[[100, 100]] + [[80, 100]] * 4, x=[[2, 1]] + [[1, 2]] * 4)
    run = traded(prices, {"n": 1, "buffer": 1, "stop_loss": 0.1, "rebalance": 3})
    assert run.after.tolist() == [[1, 0], [0, 0], [0, 1]]


def test_a_thin_bars_close_is_not_judged():
    close = np.full((8, 3), 100.0)
    close[3] = [50, NAN, NAN]
    assert traded(long_table(close=close, x=close), ONCE | {"stop_loss": 0.1}).events() == []


@pytest.mark.parametrize("fill", ["same_close", "next_close", "next_open"])
@pytest.mark.parametrize("seed", range(2))
def test_stops_with_halts_match_a_watch_kept_bar_by_bar(fill, seed):
    grids = market(seed, 120, 8, ragged=True)
    close, lag = grids["close"], fill != "same_close"
    quote = grids["open"] if fill == "next_open" else close
    watch, orders = {}, {}
    for bar in range(120 - lag):
        for i, position in watch.items():
            if bar >= position["from"] and not np.isnan(price := close[bar, i]):
                position["best"] = max(position["best"], price)
                position["hit"] |= price <= 0.97 * position["entry"]
                position["hit"] |= price <= 0.95 * position["best"]
            position["hit"] |= bar - position["from"] + (fill == "next_open") >= 25
        target = np.full(8, NAN)
        if bar % 10 == 0:
            best = np.argsort(-(grids["x"] + 0 * close)[bar])[:4]
            target = np.isin(np.arange(8), best) / 4
        target[[i for i in watch if watch[i]["hit"]]] = 0
        orders[bar] = target
        for i in np.flatnonzero(~np.isnan(close[bar + lag] + target)):
            entry = quote[bar + lag, i]
            watch.setdefault(i, {"from": bar + lag, "entry": entry, "best": entry, "hit": False})
            if target[i] == 0:
                del watch[i]
    stops = {"stop_loss": 0.03, "trailing_stop": 0.05, "max_hold": 25}
    run = traded(long_table(**grids), {"n": 4, "rebalance": 10} | stops, execution={"fill": fill})
    expected = account_by_hand(
        close, orders.get, fill=fill, open_=grids["open"], scale=lambda bar: (bar - lag) % 10 == 0
    )
    assert {kind for _, kind, _ in run.events()} >= {"stop_loss", "trailing_stop"}
    assert_allclose([run.simulation.gross[0], run.simulation.traded[0]], expected, atol=1e-12)


def test_a_run_lists_its_stops():
    run = backtest(one(PATH), {"s": {"score": "x"}}, portfolio=ONCE | {"stop_loss": 0.1})
    assert run.table("events").drop("timestamp").rows() == [("S00", "s", "stop_loss")]
    assert "stopped: stop_loss 1" in (run.path / "summary.md").read_text()
