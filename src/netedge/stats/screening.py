"""Statistics of many features at once. Rows are in order of period, and periods differ in size."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from netedge.core.arrays import Bools, Floats, Ints, divide, finite
from netedge.stats.ranking import BATCH_CELLS, IC_MIN_SYMBOLS, average_ranks

Column = NDArray[np.floating[Any]]
"""(rows,) NaN where missing."""

_RANK_RANGES = ((-0.5, 0.5), (0.0, 1.0), (-1.0, 1.0))
_PERIODS_INSPECTED = 12


@dataclass(frozen=True, eq=False)
class Batch:
    """Consecutive periods, which are worked on as one (periods, widest) grid."""

    periods: slice
    rows: slice
    cells: Bools
    """Which cells of the grid have a row."""

    @classmethod
    def of(cls, first_row: Ints, start: int, stop: int) -> Batch:
        sizes = np.diff(first_row[start : stop + 1])
        cells = np.arange(sizes.max()) < sizes[:, None]
        return cls(slice(start, stop), slice(first_row[start], first_row[stop]), cells)

    def grid(self, values: Floats) -> Floats:
        """From (..., the batch's rows) to (..., periods, widest)."""
        shape = (*values.shape[:-1], *self.cells.shape)
        if values.shape[-1] == self.cells.size:
            return values.reshape(shape)
        grid = np.full(shape, np.nan)
        grid[..., self.cells] = values
        return grid

    def stacked(self, columns: Sequence[Column]) -> Floats:
        """(columns, the batch's rows)"""
        return np.array([column[self.rows] for column in columns], np.float64)


def batches(first_row: Ints, n_columns: int, chosen: Bools) -> Iterator[Batch]:
    """All the periods. No batch has some that are `chosen` and some that are not."""
    start, widest = 0, 0
    breaks = np.diff(chosen, prepend=chosen[0]).tolist()
    for period, size in enumerate(np.diff(first_row).tolist()):
        too_large = (period + 1 - start) * max(widest, size) * n_columns > BATCH_CELLS
        if period > start and (too_large or breaks[period]):
            yield Batch.of(first_row, start, period)
            start, widest = period, 0
        widest = max(widest, size)
    yield Batch.of(first_row, start, len(chosen))


@dataclass(frozen=True)
class Profile:
    """What one feature's values are like."""

    kind: str
    """`cross_sectional`; `macro` if it varies only through time; `constant`; or `empty`."""
    missing: float
    min: float
    max: float
    rank_normalized: bool

    @classmethod
    def of(cls, column: Column, first_row: Ints) -> Profile:
        lows, highs = (pick.reduceat(column, first_row[:-1]) for pick in (np.fmin, np.fmax))
        low, high = float(np.fmin.reduce(lows)), float(np.fmax.reduce(highs))
        missing = np.count_nonzero(np.isnan(column)) / len(column)
        if not (varied := np.flatnonzero(lows < highs)).size:
            kind = "macro" if low < high else "constant" if low == high else "empty"
            return cls(kind, float(missing), low, high, False)
        inspected = varied[:: -(-len(varied) // _PERIODS_INSPECTED)]
        periods = [column[first_row[period] : first_row[period + 1]] for period in inspected]
        ranked = _are_ranks([v[~np.isnan(v)].astype(float) for v in periods], low, high)
        return cls("cross_sectional", float(missing), low, high, ranked)


def _are_ranks(periods: list[Floats], low: float, high: float) -> bool:
    """Whether the typical period is spread evenly over one of the usual ranges for ranks."""
    periods = [values for values in periods if len(values) >= IC_MIN_SYMBOLS]
    for bottom, top in _RANK_RANGES:
        if periods and bottom - 1e-6 <= low and high <= top + 1e-6:
            misfits = [
                np.abs((v - bottom) / (top - bottom) - (average_ranks(v) - 0.5) / len(v)).max()
                - 0.5 / len(v)  # the conventions k / n and (k - 1) / (n - 1) differ by this
                for v in periods
            ]
            if np.median(misfits) < 0.02:
                return True
    return False


@np.errstate(over="ignore", invalid="ignore")
def pair_sums(values: Floats) -> Floats:
    """Of (features, rows), over the rows that each pair shares: count, sum x, sum x², sum xy.

    They add up across rows. The values should lie near zero, or rounding eats their variance.
    """
    sums, missing = np.empty((4, len(values), len(values))), np.isnan(values)
    if not missing.any():
        sums[3] = values @ values.T
        sums[0], sums[1] = values.shape[1], values.sum(axis=1)[:, None]
        sums[2] = sums[3].diagonal()[:, None]
        return sums
    present, values = (~missing).astype(float), np.where(missing, 0, values)
    sums[0], sums[3] = present @ present.T, values @ values.T
    sums[1], sums[2] = values @ present.T, (values * values) @ present.T
    return sums


@np.errstate(over="ignore", invalid="ignore")
def correlations(sums: Floats) -> Floats:
    """(features, features) Pearson correlations from `pair_sums`."""
    count, total, squares, products = sums
    variance = finite(squares - divide(total * total, count))
    variance[(variance <= 1e-12 * squares) | (count < IC_MIN_SYMBOLS)] = np.nan
    covariance = products - divide(total * total.T, count)
    return divide(covariance, np.sqrt(variance * variance.T)).clip(-1, 1)


def r_squared(predicted: Floats, actual: Floats) -> tuple[float, float]:
    """The share of squared error removed: against the actual mean, and against predicting 0."""
    known = ~(np.isnan(predicted) | np.isnan(actual))
    actual = actual[known]
    error = np.square(actual - predicted[known]).sum()
    about_mean = np.square(actual - actual.sum() / max(len(actual), 1)).sum()
    return float(1 - divide(error, about_mean)), float(1 - divide(error, actual @ actual))
