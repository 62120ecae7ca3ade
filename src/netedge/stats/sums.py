# distutils: extra_compile_args = -O3 -fassociative-math -fno-signed-zeros -fno-trapping-math
"""The loops over bars from which the statistics of returns follow. `sums.pxd` has their C types.

A sweep runs them on every bar of every variant, so each reads its series once and makes no
temporary array. The first line lets the compiler add several terms of a sum at a time.

Arrays are contiguous. `values` is (series, bars), and `out` is filled in place.
"""

import cython

from netedge.core.arrays import Floats

if cython.compiled:
    from cython.cimports.libc.math import log
else:
    from math import log


def charge(gross: Floats, cost: Floats, multiple: float, out: Floats) -> None:
    """(1 + gross) * (1 - multiple * cost) - 1, arranged so that no cost leaves gross as it is."""
    with cython.nogil:
        for row in range(gross.shape[0]):
            for bar in range(gross.shape[1]):
                out[row, bar] = gross[row, bar] - (1 + gross[row, bar]) * multiple * cost[row, bar]


def low_moments(values: Floats, cash: Floats, market: Floats, betas: Floats, out: Floats) -> None:
    """Of `values - cash - beta * market`, `out` gets (3, series): the mean, the sum of squared
    deviations, and the sum of the deviations' products with `market`.

    Sums are taken about the first value. So a large mean does not drown a small spread, and a
    constant series has none at all.
    """
    bars = values.shape[1]
    market_total = 0.0
    with cython.nogil:
        for bar in range(bars):
            market_total += market[bar]
        for row in range(values.shape[0]):
            beta = betas[row]
            first = values[row, 0] - cash[0] - beta * market[0]
            total = squares = products = 0.0
            for bar in range(bars):
                step = values[row, bar] - cash[bar] - beta * market[bar] - first
                total += step
                squares += step * step
                products += step * market[bar]
            out[0, row] = first + total / bars
            out[1, row] = squares - total * total / bars
            out[2, row] = products - total * market_total / bars


def high_moments(
    values: Floats, cash: Floats, market: Floats, betas: Floats, means: Floats, out: Floats
) -> None:
    """Of the same series, `out` gets (3, series): the sums of the third and of the fourth powers
    of its deviations from `means`, and the sum of its squared losses."""
    with cython.nogil:
        for row in range(values.shape[0]):
            beta, mean = betas[row], means[row]
            thirds = fourths = losses = 0.0
            for bar in range(values.shape[1]):
                value = values[row, bar] - cash[bar] - beta * market[bar]
                deviation = value - mean
                square = deviation * deviation
                loss = min(value, 0.0)
                thirds += square * deviation
                fourths += square * square
                losses += loss * loss
            out[0, row], out[1, row], out[2, row] = thirds, fourths, losses


def compound(values: Floats, out: Floats) -> None:
    """`out` gets (2, series): the log of final equity, and the least of equity over its peak.

    Equity starts at 1, which is its first peak. Once all is lost, they are -inf and 0.
    """
    with cython.nogil:
        for row in range(values.shape[0]):
            equity = peak = least = 1.0
            growth = 0.0
            for bar in range(values.shape[1]):
                equity *= 1 + values[row, bar]
                peak = max(equity, peak)
                if equity < least * peak:
                    least = equity / peak
                # A log a bar would cost more than all the rest. One is taken only before the
                # product could leave a float's range.
                if not 1e-100 < equity < 1e100:
                    if not equity > 0:
                        break
                    growth += log(equity)
                    peak /= equity
                    equity = 1.0
            if equity <= 0:
                out[0, row], out[1, row] = -1e999, 0.0
            else:
                out[0, row], out[1, row] = growth + log(equity), least
