"""A result that rests on a bad open, high or low says so, and cannot pass."""

import numpy as np
import pytest

from tests.support import backtest, long_table
from tests.verdict.markets import BARS, STATED, closes, doubted, noise, verdict_on


def bars(close: np.ndarray) -> dict[str, np.ndarray]:
    opens = np.vstack([close[:1], close[:-1]])
    high, low = np.maximum(opens, close) * 1.002, np.minimum(opens, close) * 0.998
    return {"open": opens, "high": high, "low": low, "close": close}


@pytest.mark.parametrize("fall", [0.2, 0.6])
def test_limit_orders_that_fill_only_at_bad_lows(fall):
    grids = bars(closes(noise(1) / 2))
    for bar in range(30, BARS - 10, 37):
        grids["low"][bar, bar % 6] *= 1 - fall
    strategy = {"entry": "close > 0", "portfolio": {"limit": "close * 0.85", "max_hold": 1}}
    verdict = verdict_on(grids, strategy, portfolio={})
    assert doubted(verdict) == ["bad_prices"]
    assert "without those, it returns about 0.0% in all" in verdict["headline"]


def test_a_target_that_is_reached_only_at_bad_highs():
    grids = bars(closes(noise(2, 2) / 4 - 0.0001))
    grids["high"][40::40, 0] *= 3
    strategy = {"entry": "close > 0", "portfolio": {"take_profit": 0.2, "max_hold": 20}}
    assert doubted(verdict_on(grids, strategy, portfolio={})) == ["bad_prices"]


@pytest.mark.parametrize(("held", "who"), [("S01", "it"), ("S00", "the benchmark")])
def test_one_bad_open_is_the_first_thing_said(held, who):
    grids = bars(closes(noise(3, 2, 100)))
    strategy = {"entry": f"symbol == '{held}'", "portfolio": {"n": 1}}

    def result():
        return backtest(long_table(**grids), {"it": strategy}, **STATED | {"portfolio": {}})

    clean = result()
    own = clean.table("returns")["net"] if who == "it" else clean.table("benchmark")["benchmark"]
    assert "faults" not in clean.verdict["strategies"][0]["headline"]
    grids["open"][1, 1] = grids["low"][1, 1] = grids["open"][1, 1] / 100
    said = result().verdict["strategies"][0]["headline"]
    assert said.startswith("These figures rest on prices that look like faults (S01 on 2020-01-02)")
    mended = float(said.split(f"without those, {who} returns about ")[1].split("%")[0])
    assert mended == pytest.approx(100 * ((1 + own).product() - 1), abs=2)
