"""Computes expressions on the panel.

The graph of the wanted nodes is cut into stages at the cross-sectional operators, which need whole
bars. Within a stage every symbol stands alone, so symbols are taken a few at a time, on all cores,
with each one's priced bars packed together: that is what makes a window count a symbol's own bars,
and it keeps the work in the processor's cache. A node is computed once, and dropped after its last
reader. Only what a later stage or the caller needs is kept whole.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from netedge.core.arrays import Bools, Floats, Ints, Singles, as_slice, finite, last_true, slices
from netedge.data.inputs import Inputs
from netedge.data.panel import HALT_BARS
from netedge.features.expression import OF
from netedge.features.node import COLUMN, CONSTANT, FIELD, Node, in_order
from netedge.features.operators import OPERATORS
from netedge.runtime.tasks import on_threads

_CHUNK_CELLS = 80_000
_MEMO_BYTES = 200_000_000

Index = Ints | slice


@dataclass(frozen=True, eq=False)
class _Chunk:
    """Some symbols, packed as (symbols, own priced bars). Short rows repeat their last cell."""

    columns: slice
    cells: Ints
    """Where each packed value is in a flat (bars, symbols) grid."""
    packed: NDArray[np.int32]
    """(bars, these symbols) where each priced cell is in the flat packed array."""


class Engine:
    """Sees the bars of `view` and no others. Bars are numbered as in the whole panel."""

    def __init__(self, inputs: Inputs, eligible: Bools, view: range) -> None:
        self._inputs = inputs
        self._view = view
        self._eligible = eligible[as_slice(view)]
        self._priced = inputs.panel.priced[as_slice(view)]
        # Windows and ranks are kept between calls, for a grid's variants that come in batches.
        self._memo: dict[tuple[str, int], Floats] = {}
        self._memo_bytes = 0

    def grids(self, nodes: Sequence[Node], bars: Ints) -> Floats:
        """(nodes, bars, symbols), missing where a symbol is not eligible."""
        rows, n_symbols = bars - self._view.start, self._eligible.shape[1]
        slots = np.full(self._eligible.shape, -1, np.int32)
        slots[rows] = np.arange(len(rows) * n_symbols).reshape(len(rows), n_symbols)
        slots[~self._eligible] = -1
        out = np.empty((len(nodes), len(rows), n_symbols))
        out[:, ~self._eligible[rows]] = np.nan
        self._evaluate(nodes, slots, out.reshape(len(nodes), -1), remember=True)
        return out

    def rows(self, nodes: Sequence[Node]) -> Singles:
        """(nodes, eligible cells of the view), the cells in order of bar and then symbol."""
        slots = self._eligible.cumsum(dtype=np.int32).reshape(self._eligible.shape) - 1
        out = np.empty((len(nodes), slots[-1, -1] + 1), np.float32)
        slots[~self._eligible] = -1
        self._evaluate(nodes, slots, out, remember=False)
        for feature in out:
            finite(feature)
        return out

    def _evaluate(
        self, roots: Sequence[Node], slots: NDArray[np.int32], out: NDArray[Any], *, remember: bool
    ) -> None:
        """Write each root's value in a cell to its row of `out`, at that cell's slot."""
        outputs: defaultdict[str, list[NDArray[Any]]] = defaultdict(list)
        for root, row in zip(roots, out, strict=True):
            outputs[root.key].append(row)
        nodes = in_order(roots)
        stage: dict[str, int] = {}
        last_read: dict[str, int] = {}
        for node in nodes:
            stage[node.key] = _crosses(node) + max([stage[i.key] for i in node.inputs], default=0)
            for child in node.inputs:
                last_read[child.key] = max(last_read.get(child.key, 0), stage[node.key])

        whole = {n.key: self._leaf(n) for n in nodes if _is_read(n) and n.key in last_read}
        self._copy_columns([n for n in nodes if n.operator == COLUMN], outputs, slots)
        for now in range(max(stage.values(), default=-1) + 1):
            work = []
            for node in (n for n in nodes if stage[n.key] == now):
                if _crosses(node):
                    whole[node.key] = self._across(node, whole, remember=remember)
                elif node.operator == FIELD:
                    whole[node.key] = self._leaf(node)
                if node.key in outputs or not (node.key in whole or node.operator == COLUMN):
                    work.append(node)
            later = {
                node.key: np.full(slots.shape, np.nan)
                for node in work
                if last_read.get(node.key, 0) > now and node.key not in whole
            }
            task = _Stage(self, work, whole, later, outputs, slots, remember)
            list(on_threads(task.run, self._chunks if work else []))
            whole = {k: v for k, v in (whole | later).items() if last_read.get(k, 0) > now}

    def _leaf(self, node: Node) -> Floats:
        name = str(node.options[0])
        if node.operator == FIELD:
            return self._inputs.panel.fields[name][as_slice(self._view)]
        values = next(self._columns([name], np.arange(self._eligible.size)))
        return values.reshape(self._eligible.shape)

    def _columns(self, names: Sequence[str], cells: Ints) -> Iterator[Floats]:
        """File columns at flat cells of the view. `names` must be in the files' own order."""
        cells = cells + self._view.start * self._eligible.shape[1]
        for file in self._inputs.features:
            yield from file.values([name for name in names if name in file.columns], cells)

    def _copy_columns(
        self, nodes: list[Node], outputs: dict[str, list[NDArray[Any]]], slots: NDArray[np.int32]
    ) -> None:
        """Columns that are wanted as they are go straight from their files to the output."""
        wanted = {str(node.options[0]): node.key for node in nodes if node.key in outputs}
        names = [name for file in self._inputs.features for name in file.columns if name in wanted]
        if names:
            cells = np.flatnonzero(slots >= 0)
            places = _compact(slots.ravel()[cells])
            for name, values in zip(names, self._columns(names, cells), strict=True):
                for row in outputs.pop(wanted[name]):
                    with np.errstate(over="ignore"):
                        row[places] = values

    def _across(self, node: Node, whole: dict[str, Floats], *, remember: bool) -> Floats:
        if (known := self._memo.get((node.key, -1))) is not None:
            return known
        x = whole[node.inputs[0].key]
        if node.operator == OF:
            column = self._inputs.panel.symbols.index(str(node.options[0]))
            last = last_true(self._priced[:, column])
            current = (last >= 0) & (np.arange(len(last)) - last <= HALT_BARS)
            return np.broadcast_to(np.where(current, x[last, column], np.nan)[:, None], x.shape)

        *numbers, by = node.options
        function = OPERATORS[node.operator].definition
        assert callable(function)
        groups = self._inputs.groups[str(by)] if by else None
        out = np.full(x.shape, np.nan)

        def compute(bars: slice) -> None:
            values = np.where(self._eligible[bars], x[bars], np.nan)
            if groups is None:
                out[bars] = function(values, *numbers)
                return
            codes = groups.codes[as_slice(self._view)][bars]
            for code in range(len(groups.names)):
                inside = codes == code
                if (columns := np.flatnonzero(inside.any(axis=0))).size:
                    inside = inside[:, columns]
                    result = function(np.where(inside, values[:, columns], np.nan), *numbers)
                    out[bars, columns] = np.where(inside, result, out[bars, columns])

        list(on_threads(compute, slices(len(x), _CHUNK_CELLS // x.shape[1])))
        return self._remembered((node.key, -1), out) if remember else out

    def _remembered(self, key: tuple[str, int], values: Floats) -> Floats:
        if self._memo_bytes + values.nbytes <= _MEMO_BYTES:
            self._memo_bytes += values.nbytes
            self._memo[key] = values
        return values

    @cached_property
    def _chunks(self) -> list[_Chunk]:
        n_bars, n_symbols = self._priced.shape
        chunks = []
        for columns in slices(n_symbols, _CHUNK_CELLS // n_bars):
            priced = self._priced[:, columns]
            counts = priced.sum(axis=0)
            width, symbols = max(counts.max(), 1), np.arange(len(counts))
            own = np.minimum(np.arange(width), np.maximum(counts - 1, 0)[:, None])
            bars = np.take_along_axis(np.argsort(~priced.T, axis=1, kind="stable"), own, axis=1)
            cells = bars * n_symbols + (symbols + columns.start)[:, None]
            packed = (priced.cumsum(axis=0) - 1 + symbols * width).astype(np.int32)
            chunks.append(_Chunk(columns, cells, packed))
        return chunks


@dataclass(frozen=True, eq=False)
class _Stage:
    """The part of one stage in which symbols stand alone."""

    engine: Engine
    nodes: list[Node]
    whole: dict[str, Floats]
    later: dict[str, Floats]
    """Grids to fill, for later stages."""
    outputs: dict[str, list[NDArray[Any]]]
    slots: NDArray[np.int32]
    remember: bool

    @cached_property
    def readers(self) -> Counter[str]:
        return Counter(i.key for n in self.nodes if n.key not in self.whole for i in n.inputs)

    def run(self, chunk: _Chunk) -> None:
        # In the order of the packed array, so that reading it is sequential.
        slots = self.slots[:, chunk.columns].T
        source, places = _compact(chunk.packed.T[slots >= 0]), _compact(slots[slots >= 0])
        priced = self.engine._priced[:, chunk.columns]
        readers = self.readers.copy()
        values: dict[str, Floats] = {}

        def read(node: Node) -> Floats:
            if node.key not in values:
                values[node.key] = self._packed(node, chunk)
            readers[node.key] -= 1
            return values[node.key] if readers[node.key] > 0 else values.pop(node.key)

        with np.errstate(all="ignore"):
            for node in self.nodes:
                if node.key in self.whole or node.operator == CONSTANT:
                    value = self._packed(node, chunk)
                else:
                    value = self._compute(node, [read(child) for child in node.inputs], chunk)
                if readers[node.key] > 0:
                    values[node.key] = value
                if node.key in self.later or node.key in self.outputs:
                    flat = _full(value, chunk).ravel()
                    for row in self.outputs.get(node.key, ()):
                        row[places] = flat[source]
                    if (grid := self.later.get(node.key)) is not None:
                        np.copyto(grid[:, chunk.columns], flat.take(chunk.packed), where=priced)

    def _packed(self, node: Node, chunk: _Chunk) -> Floats:
        if node.operator == CONSTANT:
            return np.array(node.number)
        grid = self.whole[node.key]
        if grid.flags.c_contiguous:
            return grid.take(chunk.cells)
        packed: Floats = grid[np.divmod(chunk.cells, grid.shape[1])]
        return packed

    def _compute(self, node: Node, inputs: list[Floats], chunk: _Chunk) -> Floats:
        operator = OPERATORS[node.operator]
        assert callable(operator.definition)
        if operator.reach == "cell":
            return np.asarray(operator.definition(*inputs))
        key = (node.key, chunk.columns.start)
        if (known := self.engine._memo.get(key)) is not None:
            return known
        if node.number > chunk.cells.shape[1]:  # the window is never full
            return np.full(chunk.cells.shape, np.nan)
        value: Floats = operator.definition(*(_full(x, chunk) for x in inputs), *node.options)
        return self.engine._remembered(key, value) if self.remember else value


def _crosses(node: Node) -> bool:
    return bool(node.inputs) and (node.operator == OF or OPERATORS[node.operator].reach == "bar")


def _is_read(node: Node) -> bool:
    return node.operator in (FIELD, COLUMN)


def _full(value: Floats, chunk: _Chunk) -> Floats:
    return value if value.ndim else np.full(chunk.cells.shape, value)


def _compact(index: NDArray[Any]) -> Index:
    """A slice if the index is a plain run, since copying is much quicker than gathering."""
    if index.size and index[-1] - index[0] == index.size - 1 and (np.diff(index) == 1).all():
        return slice(int(index[0]), int(index[-1]) + 1)
    return index.astype(np.int64)
