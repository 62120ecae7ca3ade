"""What a rule is asked, and what it answers. The ledger does the asking."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from netedge.core.arrays import Bools, Floats, Ints
from netedge.costs.pricing import CostModel
from netedge.data.inputs import Inputs

FAILED_SOLVE = "failed_solve"
LACKED_DATA = "lacked_data"


@dataclass(frozen=True, eq=False)
class Decisions:
    """Consecutive decisions of a batch of variants. Each holds only what was known at its close."""

    bars: Ints
    """(decisions,)"""
    scores: Floats
    """(signals, decisions, symbols), NaN where a symbol has none or is not eligible."""
    signal: Ints
    """(variants,) which signal each variant reads. Variants that share one share its sorting."""
    eligible: Bools
    """(decisions, symbols)"""
    priced: Bools
    """(decisions, symbols)"""
    missed: Bools
    """(decisions, symbols) where an order of the decision before could not have been filled."""

    def by_variant[T: np.generic](self, by_signal: NDArray[T]) -> NDArray[T]:
        """From (signals, ...) to (variants, ...)."""
        if len(by_signal) == len(self.signal) and (np.diff(self.signal) == 1).all():
            return by_signal
        rows: NDArray[T] = np.take(by_signal, self.signal, axis=0)
        return rows

    def only(self, part: slice) -> Decisions:
        return replace(
            self,
            bars=self.bars[part],
            scores=self.scores[:, part],
            eligible=self.eligible[part],
            priced=self.priced[part],
            missed=self.missed[part],
        )


@dataclass(frozen=True, eq=False)
class Orders:
    """Target weights, in order of variant and then decision. A variant may skip a decision."""

    variant: Ints
    """(orders,)"""
    decision: Ints
    """(orders,) an index into the decisions that were asked."""
    target: Floats
    """(orders, symbols) shares of equity at the fill. NaN leaves a symbol alone."""
    keep_gross: bool = True
    """Whether to scale targets down to make room for holdings that cannot be traded."""

    @classmethod
    def at_every_decision(cls, targets: Floats) -> Orders:
        """From (variants, decisions, symbols)."""
        variant, decision = np.divmod(np.arange(np.prod(targets.shape[:2])), targets.shape[1])
        return cls(variant, decision, targets.reshape(-1, targets.shape[2]))


@dataclass(frozen=True, eq=False)
class Events:
    """Things of one kind that a reader of the results should know of, such as stops."""

    kind: str
    variant: Ints
    """(events,)"""
    bar: Ints
    column: Ints | None = None
    """The symbols, unless the events concern the whole portfolio."""


@dataclass(frozen=True, eq=False)
class Context:
    """What a rule may read besides scores. It must read no bar after the decision's."""

    inputs: Inputs
    visible_from: int
    """Nor any bar before this."""
    cost_model: CostModel
    series: Callable[[str, Ints], Floats] | None = None
    """An expression's (bars, symbols) values on some bars. `Study.context` provides it."""


class Rule[Keys](ABC):
    """Turns scores into orders for a batch of variants, and keeps its own state between calls."""

    description: ClassVar[str]
    keys: ClassVar[tuple[str, ...]] = ()
    """The keys of `portfolio` that it reads, besides `rule`, `rebalance` and `offset`."""
    default_rebalance: ClassVar[str] = "monthly"
    needs_scores: ClassVar[bool] = True
    reads_costs: ClassVar[bool] = False
    """If so, it is simulated once for each cost level."""
    reads_history: ClassVar[bool] = False
    """If so, its batches leave room for what `warm_up` reads."""
    centres_probability: ClassVar[bool] = False
    """If so, a probability reaches it less 0.5."""

    def __init__(self, variants: Sequence[Keys], context: Context) -> None:
        """Variants of one batch differ only in keys that are numbers."""
        self.variants = variants
        self.context = context
        self.events: list[Events] = []
        self._numbers: dict[str, Floats] = {}
        self._last_scores = np.full((len(variants), len(context.inputs.panel.symbols)), np.nan)

    @property
    def reads_book(self) -> bool:
        """If so, it is asked one decision at a time, with the holdings. If not, all at once."""
        return False

    @abstractmethod
    def decide(self, decisions: Decisions, held: Floats | None) -> Orders:
        """`held` is (variants, symbols), the drifted weights at the deciding close."""

    def warm_up(self, history: Callable[[int], Floats]) -> None:  # noqa: B027
        """`history(n)` is (variants, up to n bars, symbols): the scores just before it starts."""

    def take_over(self, previous: Rule[Any]) -> None:
        """Carry on from the rule that traded the fold before, in the same portfolio."""
        self._last_scores = previous._last_scores

    def release(self, stopped: Bools) -> None:  # noqa: B027
        """A stop has closed these (variants, symbols) positions, or keeps them closed."""

    def each(self, key: str) -> Floats:
        """(variants, 1, 1) one numeric key, to broadcast against scores."""
        if key not in self._numbers:
            values = [getattr(variant, key) for variant in self.variants]
            self._numbers[key] = np.array(values, float)[:, None, None]
        return self._numbers[key]

    def uses(self, key: str) -> bool:
        """Whether it reads this key, and the key is neither left out nor zero."""
        return key in self.keys and bool(getattr(self.variants[0], key))

    def optional(self, key: str) -> Floats | None:
        """`each`, or None if it does not read the key or the key is left out."""
        given = key in self.keys and getattr(self.variants[0], key) is not None
        return self.each(key) if given else None

    def smoothed(self, decisions: Decisions) -> Decisions:
        """With each score averaged with its own past. A missing score starts the average anew."""
        if self.uses("smoothing"):
            keep, last = self.each("smoothing")[:, 0], self._last_scores
            scores = decisions.scores[decisions.signal]
            for now in scores.swapaxes(0, 1):
                np.copyto(now, now + keep * (last - now), where=~np.isnan(last))
                last = now
            decisions = replace(decisions, scores=scores, signal=np.arange(len(scores)))
        self._last_scores = decisions.scores[decisions.signal, -1]
        return decisions
