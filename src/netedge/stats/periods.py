"""Returns summed over calendar periods: the form in which every try is kept and tested.

Sums of about a month are nearly independent where bars are not, and are few. Periods are numbered
from 1970, so tries on other dates, or on other bars, still line up.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from netedge.core.arrays import Floats, Ints, Times

ENOUGH_PERIODS = 24
MISSING = -128
"""In a packed series, a period without bars."""

_UNITS: dict[str, Any] = {"month": "M", "week": "W", "day": "D", "hour": "h"}


@dataclass(frozen=True, eq=False)
class Periods:
    unit: str
    numbers: Ints
    """(periods,) of those that have bars."""
    starts: Ints
    """(periods,) each one's first bar."""

    @classmethod
    def of(cls, times: Times) -> Periods:
        """Months; or, where those are too few to test, the longest unit that gives enough."""
        found = []
        for unit, code in _UNITS.items():
            first, last = times[[0, -1]].astype(f"datetime64[{code}]")
            every = np.arange(first, last + np.timedelta64(1, code))
            starts = np.searchsorted(times, every.astype(times.dtype))
            has_bars = np.diff(starts, append=len(times)) > 0
            found.append(cls(unit, every[has_bars].astype(np.int64), starts[has_bars]))
            if has_bars.sum() >= ENOUGH_PERIODS:
                break
        return max(found, key=lambda periods: len(periods.starts))

    def sums(self, values: Floats, first: int = 0) -> Floats:
        """(..., periods) from (..., bars) that start at bar `first`. Parts of a span add up."""
        edges = np.append(self.starts - first, values.shape[-1]).clip(0, values.shape[-1])
        filled = np.diff(edges) > 0
        sums = np.zeros((*values.shape[:-1], len(self.starts)))
        sums[..., filled] = np.add.reduceat(values, edges[:-1][filled], axis=-1)
        return sums

    def packed(self, sums: Floats) -> list[bytes]:
        """A byte for each period from the first to the last: its sum's distance from the mean.

        The scale is lost, which a t-statistic does not need.
        """
        deviations = sums - sums.mean(axis=1, keepdims=True)
        largest = np.abs(deviations).max(axis=1, keepdims=True)
        cells = np.full((len(sums), self.numbers[-1] - self.numbers[0] + 1), MISSING, np.int8)
        deviations *= 127 / np.where(largest > 0, largest, 1)
        cells[:, self.numbers - self.numbers[0]] = np.rint(np.nan_to_num(deviations))
        return [row.tobytes() for row in cells]


def unpacked(series: list[bytes]) -> np.typing.NDArray[np.int8]:
    """(tries, periods) from packed series of one length."""
    return np.frombuffer(b"".join(series), np.int8).reshape(len(series), -1)
