"""The same trades in vectorbt, where its conventions are ours."""

import numpy as np
import pytest
import vectorbt
from numpy.testing import assert_allclose

from tests.support import backtest, long_table, random_closes


def rebalanced(close, weights, **settings):
    return vectorbt.Portfolio.from_orders(
        close, weights, "targetpercent", cash_sharing=True, call_seq="auto", **settings
    )


@pytest.mark.parametrize("rule", ["top_n", "long_short"])
def test_gross_returns(rule):
    close = random_closes(3, 250, 10)
    score = np.random.default_rng(3).normal(size=close.shape)
    rank = score.argsort().argsort()[:-2:7]
    weights = np.full(close.shape, np.nan)
    weights[1:-1:7] = (rank >= 7) / 3 if rule == "top_n" else (1 * (rank >= 7) - (rank < 3)) / 6
    ours = backtest(
        long_table(close=close, x=score),
        {"s": {"score": "x"}},
        portfolio={"rule": rule, "n": 3, "rebalance": 7},
    )
    theirs = rebalanced(close, weights).returns()
    assert_allclose(ours.table("returns")["gross"], theirs, rtol=0, atol=1e-10)


def test_round_trips():
    close = random_closes(4, 60, 6)
    score = np.random.default_rng(4).normal(size=close.shape)
    result = backtest(
        long_table(close=close, x=score),
        {"top": {"score": "x", "portfolio": {"n": 3, "rebalance": 1}}},
        execution={"fill": "same_close", "liquidate_at_end": False},
        costs={"bps": 0},
    )
    weights = (score >= np.sort(score)[:, [3]]) / 3
    weights[-1] = np.nan
    theirs = rebalanced(close, weights, init_cash=1e6).positions.values
    ours = result.table("round_trips").sort("symbol", "entry")
    assert_allclose(ours["pnl"], theirs["pnl"], atol=1e-4)
    assert_allclose(ours["return"], theirs["return"], atol=1e-8)
    assert_allclose(ours["bars"], theirs["exit_idx"] - theirs["entry_idx"])


@pytest.mark.parametrize("side", ["entry", "short_entry"])
@pytest.mark.parametrize(
    "stops",
    [{"stop_loss": 0.03}, {"trailing_stop": 0.04}, {"stop_loss": 0.03, "take_profit": 0.05}],
)
def test_stops_within_the_bar(stops, side):
    """Entries are at the close and far apart, since vectorbt takes one order a bar."""
    rng, close = np.random.default_rng(5), random_closes(5, 800, 1)[:, 0]
    opens = np.r_[close[0], close[:-1]] * np.exp(rng.normal(0, 0.01, 800))
    high = np.maximum(opens, close) * (1 + rng.exponential(0.004, 800))
    low = np.minimum(opens, close) * (1 - rng.exponential(0.004, 800))
    phase = np.arange(800) % 20
    ours = backtest(
        long_table(close=close, open=opens, high=high, low=low, phase=phase),
        {
            "s": {
                side: "phase == 0",
                side.replace("entry", "exit"): "phase == 15",
                "portfolio": stops,
            }
        },
        execution={"fill": "same_close"},
        costs={"bps": 10},
    ).table("round_trips")
    theirs = vectorbt.Portfolio.from_signals(
        close,
        phase == 0,
        phase == 15,
        direction="longonly" if side == "entry" else "shortonly",
        open=opens,
        high=high,
        low=low,
        sl_stop=stops.get("stop_loss") or stops["trailing_stop"],
        sl_trail="trailing_stop" in stops,
        tp_stop=stops.get("take_profit", np.nan),
        fees=0.001,
        init_cash=1e6,
    ).trades.values
    assert set(ours["exit_reason"]) >= set(stops)
    assert_allclose(ours["bars"], theirs["exit_idx"] - theirs["entry_idx"])
    assert_allclose(ours["exit_price"], theirs["exit_price"], rtol=1e-12)
    assert_allclose(ours["return"], theirs["return"], atol=1e-10)
    if side == "entry":  # its shorts are sized by the cash that covering them would take
        assert_allclose(ours["pnl"], theirs["pnl"], atol=1e-4)
