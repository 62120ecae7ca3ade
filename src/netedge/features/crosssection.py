"""Operators across the symbols of one bar. Arrays are (bars, symbols), NaN where not eligible.

One that gives all of a bar's symbols the same value returns a single column.
"""

from collections.abc import Callable, Sequence

import numpy as np

from netedge.core.arrays import Floats, Ints, divide
from netedge.stats.ranking import average_ranks, ordinal_ranks

_ROUNDING = 1e-10
"""What a regression leaves of a series is rounding, if it is under this share of the series."""


def count(x: Floats) -> Floats:
    missing = np.isnan(x).sum(axis=-1, keepdims=True, dtype=np.int32)
    return np.asarray(x.shape[-1] - missing, float)


def rank(x: Floats) -> Floats:
    ranks, n = average_ranks(x), count(x)
    ranks -= (n + 1) / 2
    ranks /= np.maximum(n - 1, 1)
    return ranks


def pct_rank(x: Floats) -> Floats:
    return average_ranks(x) / count(x)


def bucket(x: Floats, n: int) -> Floats:
    return divide((average_ranks(x) - 0.5) * n, count(x)) // 1 + 1


def top(x: Floats, n: int) -> Floats:
    return np.where(np.isnan(x), np.nan, ordinal_ranks(x) < n)


def total(x: Floats) -> Floats:
    return np.where(count(x) > 0, _sum(x), np.nan)


def greatest(x: Floats) -> Floats:
    largest: Floats = np.fmax.reduce(x, axis=1, keepdims=True)
    return largest


def least(x: Floats) -> Floats:
    return -greatest(-x)


def mean(x: Floats) -> Floats:
    # Measured from the largest, so that equal values have exactly their own mean.
    largest = greatest(x)
    return largest + divide(_sum(x - largest), count(x))


def weighted_mean(x: Floats, weight: Floats) -> Floats:
    return divide(total(x * weight), total(weight + 0 * x))


def demean(x: Floats) -> Floats:
    return x - mean(x)


def std(x: Floats) -> Floats:
    return np.sqrt(divide(total(np.square(demean(x))), count(x) - 1))


def zscore(x: Floats) -> Floats:
    return divide(demean(x), std(x))


def scale(x: Floats, gross: float) -> Floats:
    return divide(x * gross, total(np.abs(x)))


def quantile(x: Floats, *shares: float) -> Floats:
    """A column for each share. `np.nanquantile` would loop over the bars in Python."""
    ordered = np.sort(x, axis=1)
    place = np.maximum(count(x) - 1, 0) * np.array(shares)
    below = np.take_along_axis(ordered, np.floor(place).astype(int), axis=1)
    above = np.take_along_axis(ordered, np.ceil(place).astype(int), axis=1)
    between: Floats = below + (above - below) * (place % 1)
    return between


def median(x: Floats) -> Floats:
    return quantile(x, 0.5)


def winsorize(x: Floats, share: float) -> Floats:
    bounds = quantile(x, share, 1 - share)
    return np.clip(x, bounds[:, :1], bounds[:, 1:])


def neutralize(x: Floats, *exposures: Floats, groups: BarGroups | None = None) -> Floats:
    """The residual of least squares on the exposures, with a constant for each group.

    Taking out each group's mean stands for the constants (Frisch and Waugh). The exposures are then
    taken out one by one, so one that repeats the others drops out and does no harm.
    """
    missing = np.isnan(sum(exposures, start=x))
    series = [np.where(missing, np.nan, values) for values in (*exposures, x)]
    series = [groups.each(demean, [values]) if groups else demean(values) for values in series]
    missing = np.isnan(series[-1])
    directions: list[Floats] = []
    for values in series:
        left = np.where(missing, 0, values)
        size = np.sqrt(_sum(left * left))
        for direction in directions:
            left -= direction * _sum(direction * left)
        length = np.sqrt(_sum(left * left))
        left *= length > _ROUNDING * size
        directions.append(np.nan_to_num(divide(left, length)))
    return np.where(missing, np.nan, left)


def _sum(x: Floats) -> Floats:
    """From left to right, so that the column of a later listing changes not even a last bit."""
    return np.where(np.isnan(x), 0, x).cumsum(axis=1)[:, -1:]


class BarGroups:
    """The symbols of each bar that agree in all of `keys`. One with a missing key is in none."""

    def __init__(self, keys: Sequence[Floats]) -> None:
        width = keys[0].shape[1]
        codes = average_ranks(keys[0])
        for key in keys[1:]:
            codes = average_ranks(codes * 2 * width + average_ranks(key))
        # Small whole numbers, which NumPy sorts in linear time. 0 is for no group.
        small = np.fmax(2 * codes, 0).astype(np.min_scalar_type(2 * width))
        order = small.argsort(axis=1, kind="stable")
        cells = (order + width * np.arange(len(order))[:, None]).ravel()
        ordered = small.take(cells)
        begins = np.append(True, ordered[1:] != ordered[:-1])
        begins[::width] = True
        starts = np.flatnonzero(begins)
        sizes = np.diff(starts, append=len(cells)) * (ordered[starts] > 0)
        # A group becomes a row. Those of like size share a table, so that little is padding.
        self._tables: list[Ints] = []
        for power in np.unique((powers := np.frexp(sizes)[1])[sizes > 0]):
            chosen = powers == power
            columns = np.arange(sizes[chosen].max())
            members = cells.take(starts[chosen, None] + columns, mode="clip")
            self._tables.append(np.where(columns < sizes[chosen, None], members, -1))

    def each(
        self, function: Callable[..., Floats], inputs: Sequence[Floats], *numbers: object
    ) -> Floats:
        """`function`, as if each group were a bar of its own."""
        padded = [np.append(values, np.nan) for values in inputs]  # the padding reads the last
        out = np.full(len(padded[0]), np.nan)
        for table in self._tables:
            out[table] = function(*(values[table] for values in padded), *numbers)
        return out[:-1].reshape(inputs[0].shape)
