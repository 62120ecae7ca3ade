"""The loops behind rolling windows. Compiled: the C types are in `rolling.pxd`.

Arrays are (rows, bars). Each function fills `out`, from bar `n - 1` on.

A running sum that adds the new value and takes away the old one never recovers from a value much
larger than the rest. So nothing is taken away here. The bars are cut into blocks of `n`, and each
window is the tail of one block and the head of the next (van Herk, 1992). Tails are summed
backwards and heads forwards, so a window's sums hold its own values and no others, at a cost that
does not depend on `n`. A missing value spreads to the windows that hold it, and no further.

Values are measured from the head's first, which is in the window. So their squares do not cancel,
and a window that holds one value throughout has exactly that mean, and no variance.
"""

import cython
import numpy as np

from netedge.core.arrays import Floats

if cython.compiled:
    from cython.cimports.libc.math import isnan, sqrt
else:
    from math import isnan, sqrt

NAN = float("nan")
INFINITY = float("inf")
STATISTICS = ("cov", "corr", "beta", "residual", "zscore", "skew", "kurt")
COV, BETA, RESIDUAL, ZSCORE, SKEW = 0, 2, 3, 4, 5


def sums(x: Floats, n: int, averaged: bool, out: Floats) -> None:
    tails = np.zeros(n)
    with cython.nogil:
        for row in range(x.shape[0]):
            for block in range(x.shape[1] // n):
                start = block * n + n - 1
                origin = x[row, start]
                tail = head = 0.0
                for back in range(1, n):
                    tail += x[row, start - back] - origin
                    tails[back] = tail
                for ahead in range(min(n, x.shape[1] - start)):
                    head += x[row, start + ahead] - origin
                    excess = head + tails[n - 1 - ahead]
                    total = n * origin + excess  # so that whole numbers give an exact sum
                    if averaged:
                        total = origin if excess == 0 else total / n
                    out[row, start + ahead] = total


def comoments(x: Floats, y: Floats, n: int, statistic: str, out: Floats) -> None:
    """One of `STATISTICS`. The last three are of `x` alone."""
    kind = STATISTICS.index(statistic)
    tails = np.zeros((n, 5))
    with cython.nogil:
        for row in range(x.shape[0]):
            for block in range(x.shape[1] // n):
                start = block * n + n - 1
                x_origin, y_origin = x[row, start], y[row, start]
                a = b = aa = ab = bb = 0.0
                for back in range(1, n):
                    u = x[row, start - back] - x_origin
                    v = y[row, start - back] - y_origin if kind < SKEW else u * u
                    a, b, aa, ab, bb = a + u, b + v, aa + u * u, ab + u * v, bb + v * v
                    tails[back, 0], tails[back, 1], tails[back, 2] = a, b, aa
                    tails[back, 3], tails[back, 4] = ab, bb
                a = b = aa = ab = bb = 0.0
                for ahead in range(min(n, x.shape[1] - start)):
                    u = x[row, start + ahead] - x_origin
                    v = y[row, start + ahead] - y_origin if kind < SKEW else u * u
                    a, b, aa, ab, bb = a + u, b + v, aa + u * u, ab + u * v, bb + v * v
                    back = n - 1 - ahead
                    out[row, start + ahead] = _statistic(
                        kind,
                        n,
                        u,
                        v,
                        a + tails[back, 0],
                        b + tails[back, 1],
                        aa + tails[back, 2],
                        ab + tails[back, 3],
                        bb + tails[back, 4],
                    )


def _statistic(
    kind: int, n: float, u: float, v: float, a: float, b: float, aa: float, ab: float, bb: float
) -> float:
    """From the latest `u` and `v`, and the sums of each and of their products.

    For skew and kurt, `v` is `u` squared.
    """
    if kind >= SKEW:
        mean = a / n
        second = aa - a * mean
        if not second * second > 0:
            return NAN
        if kind == SKEW:
            third = ab - mean * (3 * aa - 2 * a * mean)
            skew: float = n * sqrt(n - 1) / (n - 2) * third / (second * sqrt(second))
            return skew
        fourth = bb - mean * (4 * ab - mean * (6 * aa - 3 * a * mean))
        excess = n * (n + 1) * fourth / (second * second) - 3 * (n - 1)
        return excess * (n - 1) / ((n - 2) * (n - 3))
    xx, xy, yy = n * aa - a * a, n * ab - a * b, n * bb - b * b
    if kind == COV:
        return xy / (n * (n - 1))
    if kind == BETA:
        return xy / yy if yy > 0 else NAN
    if kind == RESIDUAL:
        return (n * u - a - xy / yy * (n * v - b)) / n if yy > 0 else NAN
    if kind == ZSCORE:
        return (n * u - a) / sqrt(xx * n / (n - 1)) if xx > 0 else NAN
    return max(min(xy / sqrt(xx * yy), 1.0), -1.0) if 0 < xx * yy < INFINITY else NAN


def peaks(x: Floats, n: int, as_age: bool, out: Floats) -> None:
    """The greatest value, or the bars since it was last seen."""
    tails, tail_bars = np.full(n, -INFINITY), np.zeros(n, np.intp)
    with cython.nogil:
        for row in range(x.shape[0]):
            for block in range(x.shape[1] // n):
                start = at = block * n + n - 1
                best, missing = -INFINITY, -1
                for back in range(1, n):
                    value = x[row, start - back]
                    at = start - back if value > best else at
                    best = max(value, best)
                    tails[back], tail_bars[back] = best, at
                    if isnan(value):
                        missing = max(missing, start - back)
                best = -INFINITY
                for bar in range(start, min(start + n, x.shape[1])):
                    value, back = x[row, bar], start + n - 1 - bar
                    at = bar if value >= best else at
                    best = max(value, best)
                    missing = bar if isnan(value) else missing
                    if bar - missing < n:
                        out[row, bar] = NAN
                    elif as_age:
                        out[row, bar] = bar - at + (tails[back] > best) * (at - tail_bars[back])
                    else:
                        out[row, bar] = max(tails[back], best)


def smooth(x: Floats, n: int, weight: float, out: Floats) -> None:
    """The exponential mean, once it has seen `n` values. It ages through missing ones."""
    with cython.nogil:
        for row in range(x.shape[0]):
            seen, mean, kept = 0, 0.0, 1.0
            for bar in range(x.shape[1]):
                value = x[row, bar]
                if isnan(value):
                    kept *= 1 - weight
                    out[row, bar] = NAN
                    continue
                if seen == 0 or value == mean:
                    mean = value
                elif kept == 1:
                    mean = (1 - weight) * mean + weight * value
                else:
                    kept *= 1 - weight
                    mean = (kept * mean + weight * value) / (kept + weight)
                seen, kept = seen + 1, 1.0
                out[row, bar] = mean if seen >= n else NAN
