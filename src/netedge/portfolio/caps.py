"""Limits on the weight of a symbol and of a group. Weights are (variants, decisions, symbols)."""

from dataclasses import dataclass

import numpy as np
from pydantic import Field

from netedge.core.arrays import Floats
from netedge.core.settings import Settings
from netedge.portfolio.grouping import Grouping, share

_ROUNDING = 1e-13


class CapKeys(Settings):
    max_weight: float | None = Field(
        None, gt=0, description="The most of equity in one symbol, long or short, at a rebalance."
    )
    max_group_weight: float | None = Field(
        None, gt=0, description="The most of equity in one group's longs, and in its shorts."
    )
    group: str | None = Field(
        None,
        description="The column of `data.groups` that `max_group_weight` limits. Default: that of "
        "`neutral`, else the only one.",
    )


@dataclass(frozen=True, eq=False)
class Caps:
    symbol: Floats | None
    """(variants, 1, 1)"""
    group: Floats | None
    groups: Grouping

    def __bool__(self) -> bool:
        return self.symbol is not None or self.group is not None

    def trimmed(self, weights: Floats) -> Floats:
        """With what is over a cap turned to cash."""
        if self.symbol is not None:
            weights = np.clip(weights, -self.symbol, self.symbol)
        if self.group is not None:
            weights = weights * (self.group / np.maximum(self._in_group(weights), self.group))
        return weights

    def respread(self, weights: Floats, within: Grouping) -> Floats:
        """With what is over a cap passed to the others of its side and bucket, as far as it fits.

        If one side cannot place it all, the other shrinks in proportion, so a hedge stays a hedge.
        """
        sides = [np.maximum(weights, 0), np.maximum(-weights, 0)]
        placed = [self._poured(side, within) for side in sides]
        kept = [
            1 - share(within.total(asked - side), within.total(asked))
            for asked, side in zip(sides, placed, strict=True)
        ]
        least = np.minimum(*kept)
        return placed[0] * share(least, kept[0]) - placed[1] * share(least, kept[1])

    def headroom(self, weights: Floats) -> Floats:
        """(variants, decisions, 1) the multiple of these weights at which a cap is reached."""
        used = np.zeros_like(weights)
        if self.symbol is not None:
            used = np.abs(weights) / self.symbol
        if self.group is not None:
            used = np.maximum(used, self._in_group(weights) / self.group)
        most: Floats = np.maximum(used.max(axis=-1, keepdims=True), _ROUNDING)
        return 1 / most

    def _in_group(self, weights: Floats) -> Floats:
        """The size of each symbol's own side of its group."""
        longs, shorts = (self.groups.total(np.maximum(side * weights, 0)) for side in (1, -1))
        return np.where(weights > 0, longs, shorts)

    def _poured(self, sizes: Floats, within: Grouping) -> Floats:
        full = np.zeros(sizes.shape, bool)
        while True:
            trimmed = self.trimmed(sizes)
            if not (over := (trimmed < sizes - _ROUNDING) & ~full).any():
                return trimmed
            full |= over
            free = np.where(full, 0, trimmed)
            sizes = trimmed + free * share(within.total(sizes - trimmed), within.total(free))
