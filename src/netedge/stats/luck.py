"""How high luck alone lifts the best t-statistic of many tries.

This is the studentised bootstrap of the greatest t, the first step of Romano and Wolf's test. Each
try's series is moved to a mean of zero. A draw resamples the calendar in blocks, once for all
tries, and keeps their greatest t. So near copies count as little more than one try, and unrelated
ones in full.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray

from netedge.core.arrays import Floats, Singles, slices
from netedge.stats.bootstrap import stationary_counts
from netedge.stats.periods import MISSING
from netedge.stats.significance import student_p_value

LEVEL = 0.05
"""The adjusted p that a pass needs."""

_MOST_DRAWS, _FEWEST_DRAWS = 1999, 499
_RESAMPLED_TRIES = 4_000_000  # draws times tries, beyond which there are fewer draws
_CHUNK_CELLS = 100_000
_MEAN_BLOCK = 3
# A try that seldom trades has resamples that hardly vary, whose t would swamp all the others'.
_LEAST_VARIANCE = 0.4
_T_GRID = np.sinh(np.linspace(-2.5, 4.5, 141))


@dataclass(frozen=True, eq=False)
class Tries:
    """Tries on the same dates."""

    unit: str
    first: int
    """The number of the first period."""
    series: NDArray[np.int8]
    """(tries, periods) as `Periods.packed` gives them."""

    @classmethod
    def grouped(cls, unit: str, first: int, series: NDArray[np.int8]) -> Iterator[Tries]:
        """From series of one length, which may lack different periods."""
        while len(series):
            alike = ((series == MISSING) == (series[0] == MISSING)).all(axis=1)
            if (series[0] != MISSING).any():
                yield cls(unit, first, series[alike])
            series = series[~alike]


@dataclass(frozen=True, eq=False)
class Luck:
    """The distribution of the greatest t, where no try has an edge."""

    greatest: Floats
    """(draws,) in order, of the tries that have a series."""
    resampled: int
    independent: int
    """The tries that have none."""

    @classmethod
    def of(cls, groups: Sequence[Tries], independent: int = 0) -> Luck:
        """The draws have a seed of their own, so that no setting can be shopped for a pass."""
        count = sum(len(group.series) for group in groups)
        draws = min(max(_RESAMPLED_TRIES // max(count, 1), _FEWEST_DRAWS), _MOST_DRAWS)
        greatest = np.full(draws, -np.inf)
        for seed, unit in enumerate(sorted({group.unit for group in groups})):
            alike = [group for group in groups if group.unit == unit]
            priced = [group.first + np.flatnonzero(group.series[0] != MISSING) for group in alike]
            calendar = np.unique(np.concatenate(priced))
            counts = _draws(len(calendar), draws, seed)
            for group, periods in zip(alike, priced, strict=True):
                own = counts[:, np.searchsorted(calendar, periods)]
                series = group.series[:, periods - group.first]
                np.maximum(greatest, _greatest_t(series, own), out=greatest)
        return cls(np.sort(greatest), count, independent)

    def p_value(self, t: Floats, periods: int) -> Floats:
        """The chance that the best try's t is this high. Never below one try's, by Student."""
        beaten = len(self.greatest) - np.searchsorted(self.greatest, t)
        alone = np.exp(np.interp(t, _T_GRID, _log_tails(periods - 1)))
        shared = np.maximum((beaten + 1) / (len(self.greatest) + 1), alone)
        p: Floats = 1 - (1 - shared) * (1 - alone) ** self.independent
        return p

    def t_at(self, p: float, periods: int) -> float:
        """The t whose adjusted p is `p`: at 0.5, the median luck."""
        steps = np.append(np.arange(0, 10, 0.002), _T_GRID[_T_GRID > 10])
        enough = self.p_value(steps, periods) <= p
        return float(steps[enough.argmax() if enough.any() else -1])

    @property
    def is_one_try(self) -> bool:
        return self.resampled + self.independent <= 1


@lru_cache(maxsize=2)
def _draws(periods: int, draws: int, seed: int) -> Singles:
    return stationary_counts(periods, draws, _MEAN_BLOCK, np.random.default_rng(seed))


@cache
def _log_tails(degrees: int) -> Floats:
    """The log of Student's upper tail along `_T_GRID`."""
    half = np.array([student_p_value(t, degrees) / 2 for t in _T_GRID])
    tails: Floats = np.log(np.where(_T_GRID > 0, half, 1 - half).clip(1e-300))
    return tails


def _greatest_t(series: NDArray[np.int8], counts: Singles) -> Singles:
    """(draws,) from (tries, periods), and how often each draw has each period."""
    size = np.maximum(counts.sum(axis=1), 1)
    shares = (counts / size[:, None]).T
    greatest = np.full(len(counts), -np.inf, np.float32)
    for part in slices(len(series), _CHUNK_CELLS // len(counts)):
        values = series[part].astype(np.float32)
        values -= values.mean(axis=1, keepdims=True)
        values /= np.maximum(values.std(axis=1, keepdims=True), 1e-6)
        mean, variance = values @ shares, (values * values) @ shares
        variance -= mean * mean
        mean /= np.sqrt(np.maximum(variance, _LEAST_VARIANCE, out=variance), out=variance)
        np.maximum(greatest, mean.max(axis=0), out=greatest)
    greatest *= np.sqrt(size - 1)
    return greatest
