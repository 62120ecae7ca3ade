"""Whether the prices of what a strategy holds lag behind their value.

Marks that are smoothed, carried forward, or bounce between bid and ask make the next returns easy
to predict. Nobody can trade at them.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import takewhile

import numpy as np

from netedge.backtest.simulation import Simulation
from netedge.core.arrays import Floats, divide
from netedge.core.formats import number, percent

_STRONG_ECHO, _SOME_ECHO, _FADED_ECHO = 0.2, 0.05, 0.02
_OFTEN_STILL, _SOMETIMES_STILL, _SELDOM_STILL = 0.25, 0.1, 0.03
_CLEAR_T, _FADED_T = 4.5, 3.0
_CLIPPED_AT = 3  # deviations, so that a few days of a crash make no autocorrelation
_LONGEST = 126


@dataclass(frozen=True)
class Staleness:
    text: str
    is_strong: bool
    lasts: int
    """For so many bars, a return is in part old news."""


def staleness(simulation: Simulation) -> Staleness | None:
    """The longest-lasting sign, over the holdings in proportion to the risk that each brought."""
    panel, sizes = simulation.study.panel, np.abs(simulation.holdings).mean(axis=0)
    close = panel.close[simulation.bars]
    returns = np.ma.masked_invalid(close[1:] / close[:-1] - 1)
    risks = sizes * returns.std(axis=0).filled(0)
    if not (held := np.flatnonzero(risks)).size:
        return None
    weights, own = risks[held] / risks.sum(), _standardised(returns[:, held])
    market = _standardised(returns.mean(axis=1, keepdims=True))
    signs = [
        _echo(own, own, weights, "their own return a bar before"),
        _echo(own, market, weights, "the market's return a bar before"),
        _stillness(close[:, held], weights),
    ]
    # From one week or month to the next, real returns have a little momentum.
    is_fast = panel.intraday or panel.is_daily
    found = [sign for sign in signs if sign and (sign.is_strong or is_fast)]
    return max(found, key=lambda sign: (sign.is_strong, sign.lasts), default=None)


def _standardised(returns: np.ma.MaskedArray) -> Floats:
    """Each column has a mean square of 1 over all bars, with 0 where it has no return."""
    centred = (returns - returns.mean(axis=0)) / returns.std(axis=0)
    clipped = centred.clip(-_CLIPPED_AT, _CLIPPED_AT)
    values = (clipped - clipped.mean(axis=0)).filled(0)
    return np.nan_to_num(divide(values, values.std(axis=0)))


def _echo(own: Floats, earlier: Floats, weights: Floats, of: str) -> Staleness | None:
    def correlation(lag: int, least: float, least_t: float) -> float:
        """0 unless it is both large and clear enough."""
        if len(products := (own[lag:] * earlier[:-lag]) @ weights) < 2:
            return 0.0
        mean = float(products.mean())
        is_clear = abs(mean) * len(products) ** 0.5 > least_t * products.std()
        return mean if is_clear and abs(mean) > least else 0.0

    if not (first := correlation(1, _SOME_ECHO, _CLEAR_T)):
        return None
    seen = _lags_while(lambda lag: bool(correlation(lag, _FADED_ECHO, _FADED_T)))
    text = f"The returns of what it holds have a correlation of {number(first)} with {of}"
    # An echo goes on for a while after it is too faint to measure.
    return Staleness(text, abs(first) > _STRONG_ECHO, seen + seen // 2)


def _stillness(close: Floats, weights: Floats) -> Staleness | None:
    priced = np.maximum(np.count_nonzero(~np.isnan(close), axis=0), 1)

    def share(lag: int) -> float:
        return float(np.count_nonzero(close[lag:] == close[:-lag], axis=0) / priced @ weights)

    if (first := share(1)) < _SOMETIMES_STILL:
        return None
    # A price in coarse ticks is often back where it was, however long one waits.
    seldom = _SELDOM_STILL + share(_LONGEST) / 2
    text = f"The prices of what it holds stand still on {percent(first, 0)} of bars"
    return Staleness(text, first > _OFTEN_STILL, max(_lags_while(lambda n: share(n) > seldom), 1))


def _lags_while(holds: Callable[[int], bool]) -> int:
    return len(list(takewhile(holds, range(1, _LONGEST))))
