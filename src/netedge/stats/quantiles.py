"""Stratified analysis: what equal-count groups of scores went on to earn."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from netedge.core.arrays import Floats, Ints, divide, slices
from netedge.runtime.tasks import on_threads
from netedge.stats.ranking import BATCH_CELLS, average_ranks, cosine


@dataclass(frozen=True, eq=False)
class QuantilePortfolios:
    """Periods must not overlap, since their returns are compounded. Group 0 scores lowest."""

    counts: Ints
    """(periods, groups)"""
    returns: Floats
    """(periods, groups) the members' mean; missing where there are none."""

    @classmethod
    def of(cls, scores: Floats, returns: Floats, n_groups: int) -> QuantilePortfolios:
        """From (periods, symbols). A period with fewer symbols than groups has no members.

        A symbol's group follows from its average rank, so equal scores share one.
        """
        periods = slices(len(scores), BATCH_CELLS // scores.shape[1])
        parts = list(on_threads(lambda at: cls._of(scores[at], returns[at], n_groups), periods))
        return cls(np.vstack([p.counts for p in parts]), np.vstack([p.returns for p in parts]))

    @classmethod
    def _of(cls, scores: Floats, returns: Floats, n_groups: int) -> QuantilePortfolios:
        known = ~(np.isnan(scores) | np.isnan(returns))
        count = known.sum(axis=1)
        known[count < n_groups] = False
        period = np.nonzero(known)[0]
        ranks = average_ranks(np.where(known, scores, np.nan))[known]
        cell = period * n_groups + ((ranks - 0.5) * n_groups / count[period]).astype(int)
        shape = len(scores), n_groups
        counts = np.bincount(cell, minlength=math.prod(shape)).reshape(shape)
        totals = np.bincount(cell, returns[known], counts.size).reshape(shape)
        return cls(counts, divide(totals.astype(float), counts.astype(float)))

    @classmethod
    def none(cls, n_periods: int) -> QuantilePortfolios:
        """For scores that cannot be ranked."""
        return cls(np.zeros((n_periods, 0), np.int64), np.zeros((n_periods, 0)))

    def during(self, periods: slice) -> QuantilePortfolios:
        return QuantilePortfolios(self.counts[periods], self.returns[periods])

    @cached_property
    def top_minus_bottom(self) -> Floats:
        """(periods,) the highest group with members less the lowest; missing if they are one."""
        if not self.counts.any():
            return np.broadcast_to(np.nan, len(self.counts))
        filled, period = self.counts > 0, np.arange(len(self.counts))
        bottom, top = filled.argmax(axis=1), filled.shape[1] - 1 - filled[:, ::-1].argmax(axis=1)
        spread = self.returns[period, top] - self.returns[period, bottom]
        return np.where(top > bottom, spread, np.nan)

    @cached_property
    def means(self) -> Floats:
        """The mean return a period of each group that ever has members, lowest scores first."""
        periods = np.count_nonzero(self.counts, axis=0)
        means: Floats = np.nansum(self.returns, axis=0)[periods > 0] / periods[periods > 0]
        return means

    @property
    def order(self) -> float:
        """The Spearman correlation of the groups' numbers and their mean returns."""
        middle = (len(self.means) + 1) / 2
        ranks = average_ranks(self.means) - middle
        return float(cosine(np.arange(1, len(ranks) + 1, dtype=np.float64) - middle, ranks))

    @property
    def in_order(self) -> bool | None:
        """Whether every group's mean return is above that of the group below."""
        return bool((np.diff(self.means) > 0).all()) if len(self.means) > 1 else None


def cumulative(returns: Floats) -> Floats:
    """Returns compounded down the first axis. A period without one earns nothing."""
    with np.errstate(over="ignore", invalid="ignore"):
        growth = np.cumprod(np.maximum(1 + np.nan_to_num(returns), 0), axis=0)
    return np.where(np.isfinite(growth), growth - 1, np.nan)
