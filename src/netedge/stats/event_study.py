"""Mean returns around events, with intervals that allow for shared dates and overlapping windows.

Events are not independent, but returns that lie far apart in time nearly are. So the errors are
clustered by blocks of consecutive bars. A return goes to the block of the bar on which it was
earned, whichever events' windows it lies in. Residuals and degrees of freedom are corrected for
uneven blocks after Bell and McCaffrey, which matters where the events fall on a few dates.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from netedge.core.arrays import Floats, Ints, divide
from netedge.stats.significance import cosine_terms


def blocks_of(n_bars: int) -> Ints:
    """(bars,) each one's block. They grow slowly with the data: 34 bars in ten years of days."""
    return np.arange(n_bars) * max(cosine_terms(n_bars, 1), min(n_bars, 10)) // n_bars


@dataclass(frozen=True, eq=False)
class EventMeans:
    """A mean for each row, such as each offset from the event, and what its error is made of."""

    mean: Floats
    """(rows,)"""
    influence: Floats
    """(rows, blocks) each block's part in the mean's error."""
    share: Floats
    """(rows, blocks) each block's share of the returns."""

    @classmethod
    def of(cls, sums: Floats, counts: Floats) -> Self:
        """From the (offsets, blocks) sums and counts of returns."""
        total = counts.sum(axis=1, keepdims=True)
        mean, share = divide(sums.sum(axis=1, keepdims=True), total), divide(counts, total)
        return cls(mean[:, 0], divide(sums - counts * mean, total * np.sqrt(1 - share)), share)

    def __sub__(self, other: Self) -> Self:
        share = (self.share + other.share) / 2
        return type(self)(self.mean - other.mean, self.influence - other.influence, share)

    def __getitem__(self, rows: slice) -> Self:
        return type(self)(self.mean[rows], self.influence[rows], self.share[rows])

    def cumulative(self) -> Self:
        share = self.share.cumsum(axis=0) / np.arange(1, len(self.mean) + 1)[:, None]
        return type(self)(self.mean.cumsum(), self.influence.cumsum(axis=0), share)

    @property
    def error(self) -> Floats:
        """Missing where all of an offset's returns lie in one block."""
        error: Floats = np.sqrt(np.square(self.influence).sum(axis=1))
        return error

    @property
    def degrees(self) -> Floats:
        """Of freedom: one less than the number of blocks, had they equal weight."""
        return np.maximum(divide(1.0, np.square(self.share).sum(axis=1)) - 1, 1)

    def interval(self, confidence: float) -> tuple[Floats, Floats]:
        from scipy.special import stdtrit

        reach = stdtrit(self.degrees, (1 + confidence) / 2) * self.error
        return self.mean - reach, self.mean + reach
