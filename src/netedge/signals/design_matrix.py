"""The rows that models see: one for each eligible cell, in order of bar and then symbol."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from netedge.core.arrays import Bools, Floats, Ints, Singles, as_slice, slices
from netedge.runtime.tasks import on_threads
from netedge.signals.moments import BlockMoments, Moments

_PIECE_CELLS = 262_144


class DesignMatrix:
    def __init__(self, values: Singles, labels: Floats, cells: Bools) -> None:
        """`values` is (features, rows); `labels` and `cells` are (bars, symbols)."""
        self.values = values
        self.labels: Floats = labels[cells]
        self.cells = cells
        self.first_row: Ints = np.concatenate([[0], cells.sum(axis=1).cumsum()])
        # Blocks lie at fixed rows, so a fold's sums do not depend on which other folds there are.
        # They grow with the features, so that their moments stay much smaller than their rows.
        self._block_rows = max(4096, 16 * len(values))
        self._blocks: dict[range, BlockMoments] = {}
        self._moments: dict[tuple[range, ...], Moments] = {}
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        labels = np.full(self.cells.shape, np.nan)
        labels[self.cells] = self.labels
        return DesignMatrix, (self.values, labels, self.cells)

    def rows(self, bars: range) -> range:
        return range(self.first_row[bars.start], self.first_row[bars.stop])

    def pieces(self, ranges: Sequence[range]) -> Iterator[range]:
        """The rows of these bars, cut at the blocks' edges."""
        size = self._block_rows
        for rows in map(self.rows, ranges):
            for start in range(rows.start // size * size, rows.stop if rows else 0, size):
                yield range(max(start, rows.start), min(start + size, rows.stop))

    def labelled(self, rows: range) -> slice | Ints:
        """Those of the rows that have a label."""
        known = ~np.isnan(self.labels[as_slice(rows)])
        return as_slice(rows) if known.all() else rows.start + np.flatnonzero(known)

    def sum_blocks(self, ranges: Sequence[range]) -> None:
        """Sum the whole blocks within these bars, on all cores, unless that has been done."""
        with self._lock:
            whole = {rows for rows in self.pieces(ranges) if len(rows) == self._block_rows}
            new = list(whole - self._blocks.keys())
            self._blocks.update(zip(new, on_threads(self._sum, new), strict=True))

    def moments(self, train: tuple[range, ...]) -> Moments:
        if (moments := self._moments.get(train)) is None:
            self.sum_blocks(train)
            blocks = [self._blocks.get(rows) or self._sum(rows) for rows in self.pieces(train)]
            moments = self._moments[train] = Moments.of(blocks)
        return moments

    def is_complete(self, rows: range) -> bool:
        """Whether these rows are known to have no missing value."""
        return rows in self._blocks and self._blocks[rows].gaps is None

    def _sum(self, rows: range) -> BlockMoments:
        chosen = self.labelled(rows)
        return BlockMoments.of(np.vstack([self.values[:, chosen], self.labels[chosen]]))


@dataclass(frozen=True, eq=False)
class Training:
    """One fold's labelled training rows. Imputing and scaling are fitted on them alone."""

    design: DesignMatrix
    bars: tuple[range, ...]

    @cached_property
    def pieces(self) -> list[tuple[slice | Ints, bool]]:
        """Rows that fit in the processor's cache, and whether they are free of missing values."""
        _ = self.moments  # which tells the design what is missing
        design = self.design
        return [
            (design.labelled(rows[part]), design.is_complete(rows))
            for rows in design.pieces(self.bars)
            for part in slices(len(rows), _PIECE_CELLS // len(design.values))
        ]

    @cached_property
    def labels(self) -> Floats:
        labels = np.concatenate(
            [self.design.labels[as_slice(self.design.rows(b))] for b in self.bars]
        )
        return np.compress(~np.isnan(labels), labels)

    @cached_property
    def moments(self) -> Moments:
        return self.design.moments(self.bars)

    def imputed(self, rows: slice | Ints, *, complete: bool = False) -> Floats:
        """(features, rows) of any rows, with training means where values are missing."""
        values = self.design.values[:, rows].astype(np.float64)
        if not complete:
            np.copyto(values, self.moments.mean[:, None], where=np.isnan(values))
        return values

    def prepared(self, rows: slice | Ints, *, standardize: bool) -> Floats:
        """(rows, features) as an estimator gets them."""
        values = self.imputed(rows).T
        return (values - self.moments.mean) / self.moments.scale if standardize else values

    def matrix(self, *, standardize: bool, dtype: DTypeLike) -> NDArray[Any]:
        """(rows, features) of all the training rows."""
        matrix = np.empty((len(self.labels), len(self.design.values)), dtype)
        start = 0
        for rows, _ in self.pieces:
            piece = self.prepared(rows, standardize=standardize)
            matrix[start : (start := start + len(piece))] = piece
        return matrix

    def rows_per_bar(self) -> Ints:
        """How many labelled rows each training bar has; bars with none are left out."""
        known = np.concatenate([[0], (~np.isnan(self.design.labels)).cumsum()])
        counts = np.diff(known[self.design.first_row])
        counts = np.concatenate([counts[as_slice(bars)] for bars in self.bars])
        return counts[counts > 0]
