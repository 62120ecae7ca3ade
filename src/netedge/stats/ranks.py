"""Ranks, from an order that is nearly right. Compiled: the C types are in `ranks.pxd`.

Arrays are (rows, items). An order lists each row's columns from its least value to its greatest,
but for values that agree in all but their last bits, and with the missing ones anywhere.
"""

import cython
import numpy as np

from netedge.core.arrays import Floats, Ints

if cython.compiled:
    from cython.cimports.libc.math import isnan, sqrt
else:
    from math import isnan, sqrt

NAN = float("nan")


def rank_rows(values: Floats, order: Ints, ranks: Floats) -> None:
    """Fill `ranks`: from 1, with ties averaged, and missing where the value is."""
    ordered, columns = np.empty(values.shape[1]), np.empty(values.shape[1], np.int64)
    with cython.nogil:
        for row in range(values.shape[0]):
            _rank(values[row], order[row], values[row], ordered, columns, ranks[row])


def rank_correlations(
    x: Floats, x_order: Ints, y: Floats, y_order: Ints, least: int, out: Floats
) -> None:
    """Fill `out` with each row's Spearman correlation, over `least` or more items that both have.

    `x` may have several times as many rows as `y`, whose rows are then gone through again.
    """
    width = x.shape[1]
    ordered, columns = np.empty(width), np.empty(width, np.int64)
    x_ranks, y_ranks = np.empty(width), np.empty(width)
    with cython.nogil:
        for y_row in range(y.shape[0]):
            in_y = _rank(y[y_row], y_order[y_row], y[y_row], ordered, columns, y_ranks)
            ranked = in_y
            for repeat in range(x.shape[0] // y.shape[0]):
                row = repeat * y.shape[0] + y_row
                count = _rank(x[row], x_order[row], y[y_row], ordered, columns, x_ranks)
                if count < in_y or ranked < in_y:
                    ranked = _rank(y[y_row], y_order[y_row], x[row], ordered, columns, y_ranks)
                out[row] = _correlation(x_ranks, y_ranks, count) if count >= least else NAN


def _rank(
    values: Floats, order: Ints, other: Floats, ordered: Floats, columns: Ints, ranks: Floats
) -> int:
    """Rank the items that `other` has too, and count them. `ordered` and `columns` are scratch."""
    count = 0
    for i in range(values.shape[0]):
        column = order[i]
        value = values[column]
        if isnan(value) or isnan(other[column]):
            ranks[column] = NAN
            continue
        at = count  # an insertion sort, which seldom has anything to move
        while at > 0 and ordered[at - 1] > value:
            ordered[at], columns[at] = ordered[at - 1], columns[at - 1]
            at -= 1
        ordered[at], columns[at] = value, column
        count += 1
    first = 0
    while first < count:
        stop = first + 1
        while stop < count and ordered[stop] == ordered[first]:
            stop += 1
        for i in range(first, stop):
            ranks[columns[i]] = (first + stop + 1) * 0.5
        first = stop
    return count


def _correlation(x_ranks: Floats, y_ranks: Floats, count: int) -> float:
    middle = (count + 1) * 0.5
    xx = xy = yy = 0.0
    for i in range(x_ranks.shape[0]):
        if not isnan(x_ranks[i]):
            x, y = x_ranks[i] - middle, y_ranks[i] - middle
            xx, xy, yy = xx + x * x, xy + x * y, yy + y * y
    return xy / sqrt(xx * yy) if xx * yy > 0 else NAN
