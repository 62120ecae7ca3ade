"""The rescaling test, on strategies that trade in shares and from prices of their own."""

import numpy as np
import pytest

from netedge.verdict import rescaling
from tests.verdict.markets import closes, doubted, noise, verdict_on

DIPS = {"entry": "rsi(close, 2) < 20", "exit": "close > sma(close, 5)"}


def bars(symbols: int = 4) -> dict[str, np.ndarray]:
    close = closes(noise(3, symbols, 150))
    opens = np.vstack([close[:1], close[:-1]])
    high, low = np.maximum(opens, close) * 1.01, np.minimum(opens, close) * 0.99
    return {"open": opens, "high": high, "low": low, "close": close}


@pytest.mark.parametrize(
    ("strategy", "changes"),
    [
        ({**DIPS, "entry": "close < 50"}, True),
        ({**DIPS, "score": "-close", "portfolio": {"n": 1}}, True),
        ({**DIPS, "portfolio": {"limit": "close - 0.5"}}, True),
        ({**DIPS, "portfolio": {"stop_loss": "atr(5) / 100"}}, True),
        ({**DIPS, "entry": "delta(log(close), 2) < -0.01"}, False),
    ],
)
def test_entries_are_compared_in_fractions_of_shares(strategy, changes):
    verdict = verdict_on(bars(), strategy, portfolio={}, capital=1000, account={"lot": 1})
    assert doubted(verdict) == ["price_levels"] * changes


@pytest.mark.parametrize(
    ("strategy", "symbols"),
    [
        ({"score": "sma(close, 5) - sma(close, 20)", "portfolio": {"rule": "crossover"}}, 4),
        ({**DIPS, "portfolio": {"limit": "close - atr(5)", "stop_loss": "atr(5) / close"}}, 4),
        ({"entry": "close > value_when(ret(close, 1) < 0, high)", "exit": DIPS["entry"]}, 4),
        ({"score": "delta(close, 5)"}, 1),
    ],
)
def test_what_is_plainly_free_of_scale_is_not_traded_again(monkeypatch, strategy, symbols):
    monkeypatch.setattr(rescaling, "_rescaled", lambda study: pytest.fail("traded again"))
    assert not doubted(verdict_on(bars(symbols), strategy, portfolio={}))
