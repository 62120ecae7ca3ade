"""What a rule is asked, and what it answers. The ledger does the asking."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np

from netedge.core.arrays import ArrayT, Bools, Floats, Ints
from netedge.costs.terms import Pricing
from netedge.data.inputs import Inputs

Keys = TypeVar("Keys", covariant=True)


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

    def by_variant(self, by_signal: ArrayT) -> ArrayT:
        """From (signals, ...) to (variants, ...)."""
        if len(by_signal) == len(self.signal) and (np.diff(self.signal) == 1).all():
            return by_signal
        return by_signal[self.signal]  # type: ignore[return-value]

    def only(self, part: slice) -> "Decisions":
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
    def at_every_decision(cls, targets: Floats) -> "Orders":
        """From (variants, decisions, symbols)."""
        variant, decision = np.divmod(np.arange(np.prod(targets.shape[:2])), targets.shape[1])
        return cls(variant, decision, targets.reshape(-1, targets.shape[2]))


@dataclass(frozen=True, eq=False)
class Context:
    """What a rule may read besides scores. It must read no bar after the decision's."""

    inputs: Inputs
    visible_from: int
    """Nor any bar before this."""
    pricing: Pricing


class Rule(ABC, Generic[Keys]):
    """Turns scores into orders for a batch of variants, and keeps its own state between calls."""

    description: ClassVar[str]
    keys: ClassVar[tuple[str, ...]] = ()
    """The keys of `portfolio` that it reads, besides `rule` and `rebalance`."""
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

    @property
    def reads_book(self) -> bool:
        """If so, it is asked one decision at a time, with the holdings. If not, all at once."""
        return False

    @abstractmethod
    def decide(self, decisions: Decisions, held: Floats | None) -> Orders:
        """`held` is (variants, symbols), the drifted weights at the deciding close."""

    def warm_up(self, history: Callable[[int], Floats]) -> None:
        """`history(n)` is (variants, up to n bars, symbols): the scores just before it starts."""

    def take_over(self, previous: "Rule[Any]") -> None:
        """Carry on from the rule that traded the fold before, in the same portfolio."""

    def each(self, key: str) -> Floats:
        """(variants, 1, 1) one numeric key, to broadcast against scores."""
        return np.array([getattr(variant, key) for variant in self.variants], float)[:, None, None]
