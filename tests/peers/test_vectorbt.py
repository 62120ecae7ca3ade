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
