"""Means and cross products of features with missing values, summed block by block.

Folds overlap by most of their rows, so each block is summed once and every fold adds up the blocks
that it covers. A missing value counts as the mean of the fold's own rows, which is not known when
the block is summed; so a block also keeps what is needed to move to any other mean.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from netedge.core.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class BlockMoments:
    """Z is the values less the block's own means, 0 where missing; P is 1 where present."""

    rows: int
    present: Floats
    mean: Floats
    cross: Floats
    """Z Z'"""
    gaps: tuple[Floats, Floats] | None
    """Z P' and P P', unless nothing is missing."""

    @classmethod
    def of(cls, values: Floats) -> BlockMoments:
        """Sum (columns, rows) values, which are overwritten."""
        rows, missing = values.shape[1], np.isnan(values)
        if not missing.any():
            mean = values.sum(axis=1) / max(rows, 1)
            values -= mean[:, None]
            return cls(rows, np.full(len(values), float(rows)), mean, values @ values.T, None)
        present = (~missing).astype(float)
        counts = present.sum(axis=1)
        np.copyto(values, 0, where=missing)
        mean = values.sum(axis=1) / np.maximum(counts, 1)
        values -= mean[:, None]
        values *= present
        return cls(rows, counts, mean, values @ values.T, (values @ present.T, present @ present.T))


@dataclass(frozen=True, eq=False)
class FoldMoments:
    """Of a fold's imputed features, and of its label as the last column."""

    rows: int
    means: Floats
    cross: Floats

    @classmethod
    def of(cls, blocks: Sequence[BlockMoments]) -> FoldMoments:
        present = np.array([block.present for block in blocks])
        shifts = np.array([block.mean for block in blocks])
        means = (present * shifts).sum(axis=0) / np.maximum(present.sum(axis=0), 1)
        shifts -= means
        complete = np.array([block.rows * (block.gaps is None) for block in blocks])
        cross = (shifts.T * complete) @ shifts
        for block, shift in zip(blocks, shifts, strict=True):
            cross += block.cross
            if block.gaps:
                mixed = block.gaps[0] * shift
                cross += mixed + mixed.T + np.outer(shift, shift) * block.gaps[1]
        return cls(sum(block.rows for block in blocks), means, cross)

    def of_features(self, features: Ints) -> FoldMoments:
        columns = np.append(features, -1)
        return FoldMoments(self.rows, self.means[columns], self.cross[np.ix_(columns, columns)])

    @property
    def mean(self) -> Floats:
        """(features,) also what stands in for a missing value."""
        return self.means[:-1]

    @cached_property
    def scale(self) -> Floats:
        """(features,) the deviation (ddof 0), or 1 for a constant feature."""
        deviation = np.sqrt(np.maximum(self.cross.diagonal()[:-1], 0) / self.rows)
        return np.where(deviation > 1e-12 * np.abs(self.mean), deviation, 1.0)

    @property
    def gram(self) -> Floats:
        """X'X of the standardised features."""
        return self.cross[:-1, :-1] / np.outer(self.scale, self.scale)

    @property
    def with_label(self) -> Floats:
        """X'y of the standardised features and the centred label."""
        return self.cross[:-1, -1] / self.scale
