"""Small markets whose truth is known, and the verdict on them."""

import numpy as np

from tests.support import backtest, long_table

BARS = 800
STATED = {
    "data": {"risk_free": 0},
    "universe": {"delisting_return": 0, "complete": True},
    "costs": {"bps": 1, "borrow_bps": 0},
    "portfolio": {"n": 2, "rebalance": 20},
}


def noise(seed: int, symbols: int = 6, bars: int = BARS) -> np.ndarray:
    """Returns with a market in common, and no edge."""
    rng = np.random.default_rng(seed)
    return rng.normal(0.0003, 0.01, (bars, 1)) + rng.normal(0, 0.01, (bars, symbols))


def closes(returns: np.ndarray) -> np.ndarray:
    return 50 * np.cumprod(1 + returns, axis=0)


def planted(seed: int = 0, symbols: int = 6, strength: float = 0.0012) -> dict[str, np.ndarray]:
    """Prices, and a slow score `z` that predicts them."""
    z = np.random.default_rng([seed, 1]).normal(size=(BARS // 100, symbols)).repeat(100, axis=0)
    return {"close": closes(noise(seed, symbols) + strength * np.roll(z, 1, axis=0)), "z": z}


def verdict_on(grids: dict[str, np.ndarray], strategy: dict | str = "z", **sections) -> dict:
    """With all stated, but for the sections that are given."""
    strategy = {"score": strategy} if isinstance(strategy, str) else strategy
    result = backtest(long_table(**grids), {"it": strategy}, **STATED | sections)
    return result.verdict["strategies"][0]


def doubted(verdict: dict) -> list[str]:
    assert (verdict["outcome"] == "cannot judge") == bool(verdict["doubts"]), verdict["headline"]
    return [doubt["name"] for doubt in verdict["doubts"]]
