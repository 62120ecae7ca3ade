"""When strategies can first decide. The bars before that are warm-up, and are not judged.

A strategy can decide once the windows and the columns that it reads have values. Its score may
still be missing then: `where(trend > 0, momentum, nan)` is a decision to hold nothing.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from netedge.backtest.dataset import Dataset
from netedge.config.experiment import Experiment
from netedge.config.strategy import Strategy
from netedge.config.variation import tuning_variants
from netedge.core.arrays import Bools, slices
from netedge.core.errors import ConfigError, Problem
from netedge.core.progress import Warn
from netedge.features.engine import Engine
from netedge.features.expression import ExpressionError
from netedge.features.node import CONSTANT, OF, PYTHON, Node, in_order
from netedge.features.operators import OPERATORS
from netedge.folds.fold import Fold

Strategies = Mapping[str, Iterable[Strategy]]
"""Each strategy's variants, by its name."""

_FIRST_LOOK = 300  # bars, which fill most windows
_SMALL_PANEL = 20_000  # cells
_CELLS_AT_ONCE = 5_000_000


@dataclass(frozen=True)
class WarmUp:
    until: np.datetime64
    """The first bar on which everything can decide."""
    cause: str
    """What was ready last."""


@dataclass(frozen=True)
class _Need:
    """An expression that must be ready before a decision."""

    cause: str
    node: Node
    more_bars: int = 0


def warm_up(experiment: Experiment, dataset: Dataset, strategies: Strategies) -> WarmUp | None:
    """None if all can decide on the first bar. What is never ready holds nobody up."""
    panel = dataset.panel
    needs = list(_needs(experiment, dataset, strategies))
    # Where universe.where passes nobody, that may be its decision, and windows still fill.
    cells = dataset.eligible | (dataset.inputs.members & ~dataset.eligible.any(axis=1)[:, None])
    ready = _Readiness(dataset, cells, [need.node for need in needs])
    waits = [(int((cells.any(axis=1) & ~panel.thin).argmax()), "the universe")]
    waits += [(ready.bar(need.node) + need.more_bars, need.cause) for need in needs]
    in_time = (wait for wait in waits if wait[0] < panel.n_bars - 1)
    bar, cause = max(in_time, key=lambda wait: wait[0], default=(0, ""))
    return WarmUp(panel.timestamps[bar], cause) if bar else None


def after_warm_up(
    experiment: Experiment,
    dataset: Dataset,
    folds: tuple[Fold, ...],
    strategies: Strategies,
    warn: Warn,
    not_before: WarmUp | None = None,
) -> tuple[tuple[Fold, ...], WarmUp | None]:
    """The folds without the bars that are not judged, and the reason if there are any."""
    evaluation, panel = experiment.evaluation, dataset.panel
    waits = [not_before] if not_before else []
    if not evaluation.isolate_windows:  # which makes each window warm up by itself
        grids = {name: _with_grids(name, variants) for name, variants in strategies.items()}
        waits += filter(None, [warm_up(experiment, dataset, grids)])
        waits += _waits_to_tune(experiment, dataset, folds)
    latest = max(waits, key=lambda wait: wait.until, default=None)
    if evaluation.start:
        given = WarmUp(np.datetime64(evaluation.start, "us"), "evaluation.start")
        if latest and (bar := panel.bar_at(latest.until)) > max(
            panel.bar_at(given.until), folds[0].test.start
        ):
            warn(
                f"evaluation.start is before {latest.cause} is ready, on {panel.when(bar)}. The "
                "bars between count as time in cash, while the benchmark is invested."
            )
        latest = given
    if not latest or (first := panel.bar_at(latest.until)) <= folds[0].test.start:
        return folds, None
    if first >= folds[-1].test.stop - 1:
        message = (
            f"{latest.cause} leaves no bars to judge: they end on "
            f"{panel.when(folds[-1].test.stop - 1)}."
        )
        raise ConfigError(Problem(("evaluation", "start")[: 1 + bool(evaluation.start)], message))
    cut = (replace(fold, test=range(max(fold.test.start, first), fold.test.stop)) for fold in folds)
    return tuple(fold for fold in cut if fold.test), replace(latest, until=panel.timestamps[first])


def first_compared_bar(experiment: Experiment, dataset: Dataset, name: str, one: Strategy) -> int:
    """Where a tuned strategy's variants start to be compared: once all of them can decide."""
    if experiment.evaluation.isolate_windows:
        return 0
    wait = warm_up(experiment, dataset, {name: _with_grids(name, [one])})
    return dataset.panel.bar_at(wait.until) if wait else 0


def _waits_to_tune(
    experiment: Experiment, dataset: Dataset, folds: tuple[Fold, ...]
) -> Iterator[WarmUp]:
    """A fold cannot choose a variant if warm-up takes over three quarters of its training."""
    for name, strategy in experiment.strategies.items():
        if strategy.tune and (first := first_compared_bar(experiment, dataset, name, strategy)):
            able = [f for f in folds if 4 * (f.in_sample.stop - first) >= len(f.in_sample)]
            if not able:
                message = (
                    f"too little history: its variants are not all ready until "
                    f"{dataset.panel.when(first)}, which leaves too little of any training window "
                    "to compare them on. Shorten their windows, or use longer data."
                )
                raise ConfigError(Problem(("strategies", name, "tune"), message))
            yield WarmUp(dataset.panel.timestamps[able[0].test.start], f"the tuning of {name}")


def _with_grids(name: str, strategies: Iterable[Strategy]) -> Iterator[Strategy]:
    for strategy in strategies:
        if strategy.tune:
            yield from (variant for _, variant in tuning_variants(name, strategy))
        else:
            yield strategy


def _needs(experiment: Experiment, dataset: Dataset, strategies: Strategies) -> Iterator[_Need]:
    if where := experiment.universe.where:
        yield _Need("universe.where", dataset.catalog.parse(where))
    for name, variants in strategies.items():
        seen = set()
        members: dict[str, None] = {}
        for strategy in variants:
            members |= dict.fromkeys(strategy.combine or ())
            for symbol, text in strategy.allocation.items():
                if symbol in dataset.panel.symbols:  # or else it is reported later, as is a fault
                    with suppress(ExpressionError):
                        weight = _of(symbol, dataset.catalog.parse(text, strategy.numbers))
                        price = _of(symbol, dataset.catalog.parse("close"))
                        yield _Need(f"the price of {symbol} in {name}", price)
                        yield _Need(f"the weight of {symbol} in {name}", weight)
            for what, text, more_bars in _expressions(experiment, strategy):
                if (key := (text, more_bars, repr(strategy.params))) not in seen:
                    seen.add(key)
                    with suppress(ExpressionError):  # it is reported when the variant is resolved
                        node = dataset.catalog.parse(text, strategy.numbers)
                        yield _Need(f"the {what} of {name}", node, more_bars)
        grids = {one: _with_grids(one, [experiment.strategies[one]]) for one in members}
        yield from _needs(experiment, dataset, grids) if grids else ()


def _expressions(experiment: Experiment, strategy: Strategy) -> Iterator[tuple[str, str, int]]:
    """All that a variant reads to decide: its name, its text, and the further bars it takes."""
    portfolio = experiment.portfolio_of(strategy)
    if strategy.score:
        yield "score", strategy.score, int(portfolio.rule == "crossover")  # which takes two scores
    for key, text in [*strategy.conditions(), *portfolio.expressions()]:
        yield key, text, 0
    if portfolio.risk_bars:
        yield "risk window", f"lag(close, {portfolio.risk_bars})", 0


class _Readiness:
    """The first bar on which each expression has all that it reads, in any of some cells."""

    def __init__(self, dataset: Dataset, cells: Bools, roots: Iterable[Node]) -> None:
        n_bars, n_symbols = cells.shape
        waiting = list(dict.fromkeys(part for root in roots for part in _windows(root)))
        self._first: dict[Node, int] = dict.fromkeys(waiting, len(cells))
        start, stop = 0, min(max(_FIRST_LOOK, _SMALL_PANEL // n_symbols), n_bars)
        if any(node.operator == PYTHON for node in in_order(waiting)):
            stop = n_bars  # since the user's function may fail on fewer bars than it expects
        while waiting and start < n_bars:  # few need more than the first bars to be computed
            bars, engine = np.arange(start, stop), Engine(dataset.inputs, cells, range(stop))
            if stop == n_bars and np.array_equal(cells, dataset.eligible):
                engine = dataset.scorer.engine(range(stop))  # which keeps the windows for scoring
            for part in slices(len(waiting), _CELLS_AT_ONCE // (len(bars) * n_symbols)):
                has_value = ~np.isnan(engine.grids(waiting[part], bars)).all(axis=2)
                has_value &= ~dataset.panel.thin[bars]
                for node, found in zip(waiting[part], has_value, strict=True):
                    if found.any():
                        self._first[node] = start + int(found.argmax())
            waiting = [node for node in waiting if self._first[node] == n_bars]
            start, stop = stop, min(4 * stop, n_bars)

    def bar(self, node: Node) -> int:
        if not _is_instant(node):
            return self._first[node]
        bars = [self.bar(child) for child in node.inputs] or [0]
        return min(bars) if node.operator == "fill" else max(bars)


def _windows(node: Node) -> Iterator[Node]:
    """The outermost windows and columns of an expression. A grid's variants share most of them."""
    if _is_instant(node):
        for child in node.inputs:
            yield from _windows(child)
    else:
        yield node


def _of(symbol: str, node: Node) -> Node:
    """What is ready when the expression has all that it reads for this one symbol."""
    if not _is_instant(node):
        return Node(OF, (node,), (symbol,))
    return Node(node.operator, tuple(_of(symbol, child) for child in node.inputs), node.options)


def _is_instant(node: Node) -> bool:
    """Whether it is ready as soon as its inputs are, even if it has no value then."""
    operator = OPERATORS.get(node.operator) if node.inputs else None
    if operator is None:
        return node.operator == CONSTANT
    return operator.reach in ("cell", "bar") or node.operator in ("bars_since", "value_when")
