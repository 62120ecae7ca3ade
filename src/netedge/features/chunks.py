"""A few symbols at a time, with each one's priced bars packed into a row.

That is what makes a window count a symbol's own bars, and it keeps the work in the processor's
cache. After a long gap a symbol gets a new row, so that its windows start anew.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from netedge.core.arrays import Bools, Floats, Ints, finite, slices
from netedge.features import packing
from netedge.features.bars import Bars

CHUNK_CELLS = 60_000
_LINE = 8  # fewer symbols than this would read each line of the processor's cache twice
_MOST_CELLS = 500_000


def chunk_columns(n_bars: int, n_symbols: int) -> list[slice]:
    return list(slices(n_symbols, max(CHUNK_CELLS // n_bars, min(_LINE, _MOST_CELLS // n_bars))))


class Chunk:
    def __init__(self, bars: Bars, columns: slice) -> None:
        priced, width = bars.priced[:, columns], len(bars.times)
        times = bars.times.view(np.int64)
        gap = int(bars.longest_gap / np.timedelta64(1, "us"))
        self.columns = columns
        self.places = np.empty(priced.shape, np.int32)
        """(bars, these symbols) where each priced cell is in the flat packed array, or -1."""
        rows, longest = packing.lay_out(priced, times, gap, width, self.places)
        if longest < 0.9 * width:  # worth laying out again
            packing.lay_out(priced, times, gap, width := max(longest, 1), self.places)
        self.shape = (max(rows, 1), width)
        self._priced = priced

    def pack(self, grid: Floats) -> Floats:
        """Short rows end in missing values."""
        packed = np.full(self.shape, np.nan)
        packing.pack(grid[:, self.columns], self.places, packed.ravel())
        return packed

    def unpack(self, packed: Floats, grid: Floats) -> None:
        packing.unpack(packed.ravel(), self.places, self._priced, grid[:, self.columns])

    def full(self, value: Floats) -> Floats:
        """A packed array, also where the value is a single number."""
        return np.ascontiguousarray(value) if value.ndim else np.full(self.shape, value)


Writer = Callable[[int, Floats], None]
"""Takes the number of an expression, and its packed values."""


class Output(Protocol):
    """The values of some expressions, in the form that the caller wants."""

    values: NDArray[Any]

    def writer(self, chunk: Chunk) -> Writer: ...

    @property
    def cells(self) -> Ints:
        """The flat cells of the (bars, symbols) grid that are wanted."""

    def put(self, index: int, values: Floats) -> None:
        """All of an expression's values, in the order of `cells`."""


class GridOutput:
    """(expressions, chosen bars, symbols), missing where a symbol is not eligible."""

    def __init__(self, count: int, eligible: Bools, rows: Ints) -> None:
        is_all = np.array_equal(rows, np.arange(len(eligible)))
        self._rows = rows
        self._chosen = slice(None) if is_all else rows
        self._eligible = eligible[self._chosen]
        self.values = np.empty((count, *self._eligible.shape))

    def writer(self, chunk: Chunk) -> Writer:
        places, wanted = chunk.places[self._chosen], self._eligible[:, chunk.columns]
        return lambda index, packed: packing.unpack(
            packed.ravel(), places, wanted, self.values[index, :, chunk.columns]
        )

    @property
    def cells(self) -> Ints:
        row, column = np.nonzero(self._eligible)
        cells: Ints = self._rows[row] * self._eligible.shape[1] + column
        return cells

    def put(self, index: int, values: Floats) -> None:
        self.values[index] = np.nan
        self.values[index, self._eligible] = values


class Rows:
    """(expressions, eligible cells) in single precision, in order of bar and then symbol."""

    def __init__(self, count: int, eligible: Bools, chunks: Sequence[slice]) -> None:
        self._eligible, self._chunks = eligible, chunks
        self.values = np.empty((count, np.count_nonzero(eligible)), np.float32)

    @cached_property
    def _starts(self) -> dict[int, Ints]:
        """By a chunk's first column: where its cells of each bar begin."""
        firsts = [chunk.start for chunk in self._chunks]
        counts = np.add.reduceat(self._eligible, firsts, axis=1, dtype=np.int64)
        return dict(zip(firsts, (counts.cumsum().reshape(counts.shape) - counts).T, strict=True))

    def writer(self, chunk: Chunk) -> Writer:
        wanted = self._eligible[:, chunk.columns]
        starts = self._starts[chunk.columns.start].copy()
        return lambda index, packed: packing.unpack_cells(
            packed.ravel(), chunk.places, wanted, starts, self.values[index]
        )

    @property
    def cells(self) -> Ints:
        return np.flatnonzero(self._eligible)

    def put(self, index: int, values: Floats) -> None:
        with np.errstate(over="ignore"):
            self.values[index] = values
        finite(self.values[index])
