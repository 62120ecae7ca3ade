"""Operators over each symbol's own past.

Arrays are (symbols, own priced bars). A window gives a value only once it is full, and no
missing value is in it.
"""

from collections.abc import Callable

import numpy as np
import polars as pl

from netedge.core.arrays import Bools, Floats, divide, finite, last_true
from netedge.features import rolling

_COUNTED_BARS = 127  # twice this fits a byte


def lag(x: Floats, n: int) -> Floats:
    out = np.empty_like(x)
    out[:, :n] = np.nan
    out[:, n:] = x[:, : x.shape[1] - n]
    return out


def ret(x: Floats, n: int) -> Floats:
    ratio = divide(x, lag(x, n))
    ratio -= 1
    return ratio


def sma(x: Floats, n: int) -> Floats:
    rolling.sums(x, n, True, out := _windows(x, n))
    return out


def total(x: Floats, n: int) -> Floats:
    rolling.sums(x, n, False, out := _windows(x, n))
    return out


def product(x: Floats, n: int) -> Floats:
    """By doubling: a window of 13 is the product of windows of 1, 4 and 8."""
    out, covered = np.ones_like(x), 0
    for size in (1 << bit for bit in range(n.bit_length())):
        if n & size:
            out *= lag(x, covered)
            covered += size
        x = x * lag(x, size)
    return finite(out)


def ema(x: Floats, n: int) -> Floats:
    rolling.smooth(x, n, 2 / (n + 1), out := np.empty_like(x))
    return out


def wilder(x: Floats, n: int) -> Floats:
    rolling.smooth(x, n, 1 / n, out := np.empty_like(x))
    return out


def greatest(x: Floats, n: int) -> Floats:
    rolling.peaks(x, n, False, out := _windows(x, n))
    return out


def least(x: Floats, n: int) -> Floats:
    return -greatest(-x, n)


def argmax(x: Floats, n: int) -> Floats:
    rolling.peaks(x, n, True, out := _windows(x, n))
    return out


def argmin(x: Floats, n: int) -> Floats:
    return argmax(-x, n)


def comoment(x: Floats, y: Floats, n: int, *, statistic: str) -> Floats:
    rolling.comoments(x, y, n, statistic, out := _windows(x, n))
    return out


def var(x: Floats, n: int) -> Floats:
    return comoment(x, x, n, statistic="cov")


def std(x: Floats, n: int) -> Floats:
    return np.sqrt(var(x, n))


def zscore(x: Floats, n: int) -> Floats:
    return comoment(x, x, n, statistic="zscore")


def skew(x: Floats, n: int) -> Floats:
    return comoment(x, x, n, statistic="skew")


def kurt(x: Floats, n: int) -> Floats:
    return comoment(x, x, n, statistic="kurt")


def slope(x: Floats, n: int) -> Floats:
    return comoment(x, _time(x), n, statistic="beta")


def decay_linear(x: Floats, n: int) -> Floats:
    """Weights that rise in a straight line are equal weights, and a multiple of the slope's."""
    return sma(x, n) + slope(x, n) * ((n - 1) / 6) if n > 1 else x


def residual(x: Floats, n: int) -> Floats:
    return comoment(x, _time(x), n, statistic="residual")


def r_squared(x: Floats, n: int) -> Floats:
    return np.square(comoment(x, _time(x), n, statistic="corr"))


def mad(x: Floats, n: int) -> Floats:
    """Each window has its own mean, so no window can share another's work."""
    latest, out = x[:, n - 1 :], _windows(x, n)
    places = [x[:, start : start + latest.shape[1]] for start in range(n)]
    mean = sum(values - latest for values in places) / n
    out[:, n - 1 :] = sum(np.abs(values - latest - mean) for values in places) / n
    return out


def quantile(x: Floats, n: int, q: float) -> Floats:
    return _by_polars(x, lambda c: c.rolling_quantile(q, "linear", n))


def ts_rank(x: Floats, n: int) -> Floats:
    if n > _COUNTED_BARS:  # Polars keeps a window in order, which pays only where it is long
        return _by_polars(x, lambda c: c.rolling_rank(n, "average") / n)
    latest = x[:, n - 1 :]
    halves = np.full(latest.shape, 2, np.uint8)  # two for each smaller value, one for each tie
    for start in range(n - 1):
        earlier = x[:, start : start + latest.shape[1]]
        halves += (earlier < latest).view(np.uint8)
        halves += (earlier <= latest).view(np.uint8)
    out = total(x - x, n)  # 0, or missing
    out[:, n - 1 :] += halves / (2 * n)
    return out


def bars_since(condition: Floats) -> Floats:
    latest = last_true(_holds(condition), axis=1)
    return np.where(latest >= 0, np.arange(latest.shape[1]) - latest, np.nan)


def value_when(condition: Floats, x: Floats) -> Floats:
    latest = last_true(_holds(condition), axis=1)
    return np.where(latest >= 0, np.take_along_axis(x, latest, axis=1), np.nan)


def ffill(x: Floats, limit: int) -> Floats:
    known = 1.0 - np.isnan(x)
    return np.where(bars_since(known) <= limit, value_when(known, x), np.nan)


def latch(on: Floats, off: Floats) -> Floats:
    is_on = last_true(_holds(on), axis=1) > last_true(_holds(off), axis=1)
    begun = np.logical_or.accumulate(~np.isnan(on + off), axis=1)
    return np.where(begun, is_on, np.nan)


def _holds(condition: Floats) -> Bools:
    return np.abs(condition) > 0


def _windows(x: Floats, n: int) -> Floats:
    """An array to fill from the first full window on."""
    out = np.empty_like(x)
    out[:, : n - 1] = np.nan
    return out


def _time(x: Floats) -> Floats:
    return np.zeros_like(x) + np.arange(x.shape[1])


def _by_polars(x: Floats, window: Callable[[pl.Expr], pl.Expr]) -> Floats:
    frame = pl.DataFrame({str(i): row for i, row in enumerate(x)}, nan_to_null=True)
    return frame.select(window(pl.all())).to_numpy(order="fortran", writable=True).T
