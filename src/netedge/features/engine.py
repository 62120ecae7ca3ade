"""Computes expressions on the panel.

The graph of the wanted nodes is cut into stages at the operators that need whole bars: those across
symbols, and the user's own functions. Within a stage every symbol stands alone, so symbols are
taken a chunk at a time, on all cores. A node is computed once, and dropped after its last reader.
Only what a later stage or the caller needs is kept whole.

What stands inside `daily`, `weekly` or `monthly` is computed in the same way, on longer bars.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from netedge.core.arrays import Bools, Floats, Ints, Singles, last_true, slices
from netedge.core.errors import InputError
from netedge.data.inputs import Inputs
from netedge.data.panel import HALT_BARS
from netedge.features import chunks
from netedge.features.bars import PERIODS, Bars, PanelBars, PeriodBars
from netedge.features.chunks import Chunk, GridOutput, Output, Rows
from netedge.features.crosssection import BarGroups
from netedge.features.functions import Call
from netedge.features.node import COLUMN, CONSTANT, OF, PYTHON, Node, in_order
from netedge.features.operators import NEUTRALIZE, OPERATORS
from netedge.runtime.tasks import on_threads

_MEMO_BYTES = 200_000_000
_MEMO_GRID_CELLS = 3_000_000  # of a larger panel too little could be kept to be worth the memory


class Engine:
    """Sees the bars of `view` and no others. Bars are numbered as in the whole panel."""

    def __init__(self, inputs: Inputs, eligible: Bools, view: range) -> None:
        self._bars = PanelBars(inputs, eligible, view)
        self._evaluator = _Evaluator(self._bars)

    def grids(self, nodes: Sequence[Node], bars: Ints, *, all_priced: bool = False) -> Floats:
        """(nodes, bars, symbols), missing where a symbol is not eligible, or else not priced."""
        cells = self._bars.priced if all_priced else self._bars.eligible
        output = GridOutput(len(nodes), cells, bars - self._bars.view.start)
        self._fill(nodes, output, remember=self._bars.priced.size <= _MEMO_GRID_CELLS)
        return output.values

    def rows(self, nodes: Sequence[Node]) -> Singles:
        """(nodes, eligible cells of the view), the cells in order of bar and then symbol."""
        output = Rows(len(nodes), self._bars.eligible, self._evaluator.columns)
        self._fill(nodes, output, remember=False)
        return output.values

    def _fill(self, nodes: Sequence[Node], output: Output, *, remember: bool) -> None:
        wanted: defaultdict[Node, list[int]] = defaultdict(list)
        for index, node in enumerate(nodes):
            wanted[node].append(index)
        # Columns that are wanted as they are go straight from their files to the output.
        if plain := {str(n.options[0]): wanted.pop(n) for n in [*wanted] if n.operator == COLUMN}:
            for name, values in self._bars.columns(list(plain), output.cells):
                for index in plain[name]:
                    output.put(index, values)
        self._evaluator.run(wanted, output, remember=remember)


class _Evaluator:
    def __init__(self, bars: Bars) -> None:
        self.bars = bars
        self._longer: dict[tuple[object, ...], PeriodBars] = {}
        # Windows and ranks are kept between calls, for a grid's variants that come in batches.
        self._memo: dict[tuple[Node, int], Floats] = {}
        self._memo_bytes = 0

    @cached_property
    def columns(self) -> list[slice]:
        return chunks.chunk_columns(*self.bars.priced.shape)

    def run(self, wanted: dict[Node, list[int]], output: Output, *, remember: bool) -> None:
        """Write each wanted node's values to its places in the output."""
        nodes = in_order(wanted, PERIODS)
        stage: dict[Node, int] = {}
        for node in nodes:
            stage[node] = _crosses(node) + max([stage[i] for i in _inputs(node)], default=0)
        unread = Counter(child for node in nodes for child in _inputs(node)) + Counter(
            wanted.keys()
        )
        whole: dict[Node, Floats] = {}

        def finish(done: list[Node]) -> None:
            """Drop the grids that nothing more will read."""
            unread.subtract(child for node in done for child in _inputs(node))
            for node in [node for node in whole if not unread[node]]:
                del whole[node]

        for now in range(max(stage.values(), default=-1) + 1):
            due = [node for node in nodes if stage[node] == now]
            for node in due:
                if _is_read(node):
                    whole[node] = self._read(node)
                elif _crosses(node):
                    whole[node] = self._across(node, whole, remember=remember)
                    finish([node])
            computed = [node for node in due if node not in whole]
            work = [node for node in due if node in wanted or node not in whole]
            read_later = {child for n in nodes if stage[n] > now for child in _inputs(n)}
            later = {n: np.empty(self.bars.priced.shape) for n in computed if n in read_later}
            task = _Stage(self, work, whole, later, wanted, output, remember)
            list(on_threads(task.run, self.columns if work else []))
            whole |= later
            later.clear()
            unread.subtract(node for node in due if node in wanted)
            finish(computed)

    def kept(self, key: tuple[Node, int], make: Callable[[], Floats], *, remember: bool) -> Floats:
        if (values := self._memo.get(key)) is None:
            values = make()
            if remember and self._memo_bytes + values.nbytes <= _MEMO_BYTES:
                self._memo_bytes += values.nbytes
                self._memo[key] = values
        return values

    def _read(self, node: Node) -> Floats:
        if node.operator not in PERIODS:
            return self.bars.read(node)
        assert isinstance(self.bars, PanelBars), "the parser lets no period stand inside another"
        key, (calendar,) = (node.operator, *node.options), node.options
        assert isinstance(calendar, str | None)
        if key not in self._longer:
            self._longer[key] = PeriodBars(self.bars, node.operator, calendar)
        bars = self._longer[key]
        if not len(bars.times):
            return np.broadcast_to(np.nan, self.bars.priced.shape)
        output = GridOutput(1, bars.priced, np.arange(len(bars.times)))
        _Evaluator(bars).run({node.inputs[0]: [0]}, output, remember=False)
        return bars.spread(output.values[0])

    def _across(self, node: Node, whole: dict[Node, Floats], *, remember: bool) -> Floats:
        inputs = [whole[child] for child in node.inputs]
        if node.operator == OF:
            return self._of(inputs[0], str(node.options[0]))
        if isinstance(call := node.options[0], Call):  # which may well be slow, so it is kept
            return self.kept((node, -1), lambda: call.checked(inputs, self.bars), remember=True)
        return self.kept((node, -1), lambda: self._by_bar(node, inputs), remember=remember)

    def _of(self, x: Floats, symbol: str) -> Floats:
        column = self.bars.symbols.index(symbol)
        last = last_true(self.bars.priced[:, column])
        current = (last >= 0) & (np.arange(len(last)) - last <= HALT_BARS)
        return np.broadcast_to(np.where(current, x[last, column], np.nan)[:, None], x.shape)

    def _by_bar(self, node: Node, inputs: list[Floats]) -> Floats:
        """The node's first option is how many of its inputs are values. The rest make groups."""
        function, (count, *numbers) = OPERATORS[node.operator].definition, node.options
        assert callable(function)
        assert isinstance(count, int)
        out = np.empty(self.bars.priced.shape)

        @np.errstate(all="ignore")
        def compute(rows: slice) -> None:
            values, eligible = [x[rows] for x in inputs[:count]], self.bars.eligible[rows]
            if not eligible.all():
                values = [np.where(eligible, x, np.nan) for x in values]
            if not (keys := [key[rows] for key in inputs[count:]]):
                out[rows] = function(*values, *numbers)
            elif any((key > np.floor(key)).any() for key in keys):
                raise InputError(
                    f"{node.operator}: by= must give whole numbers, one for each group. "
                    "To make five groups of a value, write by=bucket(value, 5)."
                )
            elif node.operator == NEUTRALIZE:  # whose slopes are shared between the groups
                out[rows] = function(*values, groups=BarGroups(keys))
            else:
                out[rows] = BarGroups(keys).each(function, values, *numbers)

        list(on_threads(compute, slices(len(out), chunks.CHUNK_CELLS // len(self.bars.symbols))))
        return out


@dataclass(frozen=True, eq=False)
class _Stage:
    """The part of one stage in which symbols stand alone."""

    evaluator: _Evaluator
    nodes: list[Node]
    whole: dict[Node, Floats]
    later: dict[Node, Floats]
    """Grids to fill, for later stages."""
    wanted: dict[Node, list[int]]
    output: Output
    remember: bool

    @cached_property
    def readers(self) -> Counter[Node]:
        return Counter(i for node in self.nodes if node not in self.whole for i in node.inputs)

    @np.errstate(all="ignore")
    def run(self, columns: slice) -> None:
        chunk = Chunk(self.evaluator.bars, columns)
        write = self.output.writer(chunk)
        readers = self.readers.copy()
        values: dict[Node, Floats] = {}

        def read(node: Node) -> Floats:
            if node not in values:
                values[node] = self._packed(node, chunk)
            readers[node] -= 1
            return values[node] if readers[node] > 0 else values.pop(node)

        for node in self.nodes:
            if node in self.whole or node.operator == CONSTANT:
                value = self._packed(node, chunk)
            else:
                value = self._compute(node, [read(child) for child in node.inputs], chunk)
            if readers[node] > 0:
                values[node] = value
            for index in self.wanted.get(node, ()):
                write(index, chunk.full(value))
            if node in self.later:
                chunk.unpack(chunk.full(value), self.later[node])

    def _packed(self, node: Node, chunk: Chunk) -> Floats:
        return np.array(node.number) if node.operator == CONSTANT else chunk.pack(self.whole[node])

    def _compute(self, node: Node, inputs: list[Floats], chunk: Chunk) -> Floats:
        operator = OPERATORS[node.operator]
        function = operator.definition
        assert callable(function)
        if operator.reach == "cell":
            return np.asarray(function(*inputs))
        if operator.window(node.options) > chunk.shape[1]:  # it is never full
            return np.full(chunk.shape, np.nan)
        return self.evaluator.kept(
            (node, chunk.columns.start),
            lambda: function(*map(chunk.full, inputs), *node.options),
            remember=self.remember,
        )


def _crosses(node: Node) -> bool:
    operator = OPERATORS.get(node.operator)
    return operator.reach == "bar" if operator else node.operator in (OF, PYTHON)


def _inputs(node: Node) -> tuple[Node, ...]:
    """Those that are computed on the same bars."""
    return () if node.operator in PERIODS else node.inputs


def _is_read(node: Node) -> bool:
    """Whether its values come whole, from outside the stages."""
    return node.operator in PERIODS or not (node.inputs or node.operator == CONSTANT)
