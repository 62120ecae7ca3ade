"""Operators over each symbol's own past.

Arrays are (symbols, own priced bars). A window gives a value only once it is full, and no
missing value is in it.
"""

from collections.abc import Callable

import bottleneck
import numpy as np
import polars as pl

from netedge.core.arrays import Floats, Ints, divide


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
    return _exact_where_steady(bottleneck.move_mean(x, n), x, n, times=1)


def total(x: Floats, n: int) -> Floats:
    return _exact_where_steady(bottleneck.move_sum(x, n), x, n, times=n)


def std(x: Floats, n: int) -> Floats:
    return _exact_where_steady(bottleneck.move_std(x, n, ddof=1), x, n, times=0)


def ema(x: Floats, n: int) -> Floats:
    return _by_polars(x, lambda c: c.ewm_mean(span=n, adjust=False, min_samples=n))


def wilder(x: Floats, n: int) -> Floats:
    return _by_polars(x, lambda c: c.ewm_mean(alpha=1 / n, adjust=False, min_samples=n))


def quantile(x: Floats, n: int, q: float) -> Floats:
    return _by_polars(x, lambda c: c.rolling_quantile(q, "linear", n))


def ts_rank(x: Floats, n: int) -> Floats:
    return _by_polars(x, lambda c: c.rolling_rank(n, "average") / n)


def cov(x: Floats, y: Floats, n: int) -> Floats:
    x, y = _from_first(x), _from_first(y)
    moment = (sma(x * y, n) - sma(x, n) * sma(y, n)) * (n / (n - 1))
    for series in (x, y):
        moment.flat[_steady(series, n)] *= 0
    return moment


def slope(x: Floats, n: int) -> Floats:
    time = np.zeros_like(x) + np.arange(x.shape[1])
    return cov(x, time, n) / (n * (n + 1) / 12)


def skew(x: Floats, n: int) -> Floats:
    x = _from_first(x)
    mean, variance = sma(x, n), std(x, n) ** 2 * ((n - 1) / n)
    third = sma(x * x * x, n) - mean * (3 * variance + mean * mean)
    return divide(third * (np.sqrt(n * (n - 1)) / (n - 2)), variance * np.sqrt(variance))


def _exact_where_steady(result: Floats, x: Floats, n: int, *, times: int) -> Floats:
    steady = _steady(x, n)
    result.flat[steady] = x.flat[steady] * times
    return result


def _steady(x: Floats, n: int) -> Ints:
    """Flat indices of windows that hold one value throughout.

    Running sums leave rounding dust there, which a ratio or a crossover would take for a signal.
    """
    if n == 1:
        return np.arange(x.size)
    repeats = np.zeros(x.shape, bool)
    np.equal(x[:, 1:], x[:, :-1], out=repeats[:, 1:])
    at = np.flatnonzero(repeats)
    ends = at[n - 2 :]
    return np.compress(ends - at[: ends.size] == n - 2, ends)


def _from_first(x: Floats) -> Floats:
    """Less each symbol's first value, so that products of large numbers do not cancel."""
    first = np.take_along_axis(x, np.isnan(x).argmin(axis=1, keepdims=True), axis=1)
    return x - first


def _by_polars(x: Floats, window: Callable[[pl.Expr], pl.Expr]) -> Floats:
    frame = pl.DataFrame({str(i): row for i, row in enumerate(x)}, nan_to_null=True)
    return frame.select(window(pl.all())).to_numpy(order="fortran", writable=True).T
