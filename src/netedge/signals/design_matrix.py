"""The rows that models see: each eligible cell with a feature, in order of bar and then symbol."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from netedge.core.arrays import Bools, Floats, Ints, Singles, Times, as_slice, slices
from netedge.core.errors import InputError
from netedge.runtime.tasks import on_threads
from netedge.signals.moments import BlockMoments, FoldMoments
from netedge.stats.ranking import BATCH_CELLS, information_coefficient
from netedge.stats.screening import Batch

_PIECE_CELLS = 262_144


@dataclass(frozen=True, eq=False)
class RowKeys:
    """Whose each cell is."""

    timestamps: Times
    """(bars,)"""
    symbols: NDArray[np.str_] | None
    """In a shape that broadcasts to (bars, symbols). A panel may have none."""


class DesignMatrix:
    def __init__(
        self,
        values: Singles,
        labels: Floats,
        cells: Bools,
        keys: RowKeys,
        purge: int,
        sample_weights: Singles | None = None,
    ) -> None:
        """`values` is (features, rows), `labels` and `sample_weights` are (rows,), and `cells` is
        (bars, symbols). A row without a weight loses its label."""
        self.values, self.labels, self.sample_weights = values, labels, sample_weights
        if sample_weights is not None:
            labels[~(sample_weights > 0)] = np.nan
        self.cells, self.keys, self.purge = cells, keys, purge
        self.first_row: Ints = np.concatenate([[0], cells.sum(axis=1).cumsum()])
        # Blocks lie at fixed rows, so a fold's sums do not depend on which other folds there are.
        # They grow with the features, so that their moments stay much smaller than their rows.
        self._block_rows = max(4096, 16 * len(values))
        self._blocks: dict[range, BlockMoments] = {}
        self._moments: dict[tuple[range, ...], FoldMoments] = {}
        self._ics: dict[range, Floats] = {}
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        given = self.values, self.labels.copy(), self.cells, self.keys, self.purge
        return DesignMatrix, (*given, self.sample_weights)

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

    def moments(self, train: tuple[range, ...]) -> FoldMoments:
        if (moments := self._moments.get(train)) is None:
            self.sum_blocks(train)
            blocks = [self._blocks.get(rows) or self._sum(rows) for rows in self.pieces(train)]
            moments = self._moments[train] = FoldMoments.of(blocks)
        return moments

    def ics(self, ranges: Sequence[range]) -> Floats:
        """(features, these bars) rank ICs. A bar's is worked out once, for all folds."""
        size = max(BATCH_CELLS // (self.cells.shape[1] * len(self.values)), 1)
        bars = np.concatenate([np.empty(0, int), *(np.arange(r.start, r.stop) for r in ranges)])
        starts = np.unique(bars // size * size).tolist()
        blocks = [range(start, min(start + size, len(self.cells))) for start in starts]
        ics = np.empty((len(self.values), len(self.cells)))
        with self._lock:
            new = [block for block in blocks if block not in self._ics]
            self._ics.update(zip(new, on_threads(self._ics_of, new), strict=True))
        for block in blocks:
            ics[:, as_slice(block)] = self._ics[block]
        return ics[:, bars]

    def _ics_of(self, bars: range) -> Floats:
        batch = Batch.of(self.first_row, bars.start, bars.stop)
        values = batch.grid(self.values[:, batch.rows].astype(np.float64))
        return information_coefficient(values, batch.grid(self.labels[batch.rows]))

    def bars_of(self, rows: Ints) -> Ints:
        return self.first_row.searchsorted(rows, "right") - 1

    def dates(self, rows: Ints) -> Times:
        return self.keys.timestamps[self.bars_of(rows)]

    def symbols(self, rows: Ints) -> NDArray[np.str_]:
        if self.keys.symbols is None:
            raise InputError("it asks for symbols, and the panel has no symbol column.")
        return np.broadcast_to(self.keys.symbols, self.cells.shape).flat[self._cell_of_row[rows]]

    @cached_property
    def _cell_of_row(self) -> Ints:
        return np.flatnonzero(self.cells)

    def is_complete(self, rows: range) -> bool:
        """Whether these rows are known to have no missing value."""
        return rows in self._blocks and self._blocks[rows].gaps is None

    def _sum(self, rows: range) -> BlockMoments:
        chosen = self.labelled(rows)
        return BlockMoments.of(np.vstack([self.values[:, chosen], self.labels[chosen]]))


def blank_rows(values: Singles) -> Ints:
    """The rows of (features, rows) in which every value is missing."""
    rows = np.flatnonzero(np.isnan(values[0]))
    for feature in values[1:]:
        rows = rows[np.isnan(feature[rows])]
    return rows


def without_blank_rows(values: Singles) -> tuple[Singles, Ints]:
    """The other rows, moved together in place, and where the blank ones were."""
    blank = blank_rows(values)
    if blank.size:
        for feature in values:
            feature[: -blank.size] = np.delete(feature, blank)
    return values[:, : values.shape[1] - blank.size], blank


@dataclass(frozen=True, eq=False)
class Training:
    """One fold's labelled training rows. Imputing and scaling are fitted on them alone."""

    design: DesignMatrix
    bars: tuple[range, ...]
    selected: Ints | None = None
    """The features that the model gets, unless it gets them all."""

    @property
    def n_features(self) -> int:
        return len(self.design.values if self.selected is None else self.selected)

    @cached_property
    def pieces(self) -> list[tuple[slice | Ints, bool]]:
        """Rows that fit in the processor's cache, and whether they are free of missing values."""
        _ = self.moments  # which tells the design what is missing
        design = self.design
        return [
            (design.labelled(rows[part]), design.is_complete(rows))
            for rows in design.pieces(self.bars)
            for part in slices(len(rows), _PIECE_CELLS // self.n_features)
        ]

    @cached_property
    def labels(self) -> Floats:
        labels = np.concatenate(
            [self.design.labels[as_slice(self.design.rows(b))] for b in self.bars]
        )
        return np.compress(~np.isnan(labels), labels)

    @cached_property
    def moments(self) -> FoldMoments:
        moments = self.design.moments(self.bars)
        return moments if self.selected is None else moments.of_features(self.selected)

    def ics(self) -> Floats:
        """(all the features, the training bars)"""
        return self.design.ics(self.bars)

    def values(self, rows: slice | Ints) -> Singles:
        """(features, rows) of any rows, as they are."""
        values = self.design.values
        values = values[:, rows] if isinstance(rows, slice) else values.take(rows, axis=1)
        return values if self.selected is None else values[self.selected]

    def imputed(self, rows: slice | Ints) -> Floats:
        """(features, rows) of any rows, with training means where values are missing."""
        values = self.values(rows).astype(np.float64)
        np.copyto(values, self.moments.mean[:, None], where=np.isnan(values))
        return values

    def prepared(self, rows: slice | Ints, *, standardize: bool) -> Floats:
        """(rows, features) as an estimator gets them."""
        values = self.imputed(rows).T
        return (values - self.moments.mean) / self.moments.scale if standardize else values

    def matrix(self, *, standardize: bool, dtype: DTypeLike) -> NDArray[Any]:
        """(rows, features) of all the training rows."""
        matrix = np.empty((len(self.labels), self.n_features), dtype)
        start = 0
        for rows, _ in self.pieces:
            piece = self.prepared(rows, standardize=standardize)
            matrix[start : (start := start + len(piece))] = piece
        return matrix

    def rows(self) -> Ints:
        """The design's rows that `matrix` holds."""
        spans = map(self.design.rows, self.bars)
        rows = np.concatenate([np.arange(span.start, span.stop) for span in spans])
        return np.compress(~np.isnan(self.design.labels[rows]), rows)
