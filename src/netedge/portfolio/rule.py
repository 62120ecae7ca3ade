"""What a rule is asked. The loop over bars does the asking."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Protocol

import numpy as np
from numpy.typing import NDArray

from netedge.core.arrays import Bools, Floats, Ints
from netedge.data.inputs import Inputs
from netedge.features.catalog import Catalog
from netedge.features.engine import Engine
from netedge.features.node import Node
from netedge.portfolio.answers import Answer, OrderTerms
from netedge.portfolio.rule_settings import RuleSettings
from netedge.portfolio.stops import PRICE_STOPS, check_order_values

FAILED_SOLVE = "failed_solve"
LACKED_DATA = "lacked_data"
NOT_ELIGIBLE = "not_eligible"
NOT_NEUTRAL = "not_neutral"
RELAXED_LIMITS = "relaxed_limits"


@dataclass(frozen=True, eq=False, slots=True)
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
    values: Mapping[str, Floats]
    """The variants' other expressions, by key: (variants or 1, decisions, symbols)."""

    def by_variant[T: np.generic](self, by_signal: NDArray[T]) -> NDArray[T]:
        """From (signals, ...) to (variants, ...)."""
        if len(by_signal) == len(self.signal) and (np.diff(self.signal) == 1).all():
            return by_signal
        rows: NDArray[T] = np.take(by_signal, self.signal, axis=0)
        return rows

    def for_variants(self, by_signal: Floats) -> Floats:
        """`by_variant`, but one row that broadcasts if all variants read the same signal."""
        return by_signal if len(by_signal) == 1 else self.by_variant(by_signal)

    def only(self, part: slice) -> Decisions:
        return Decisions(
            self.bars[part],
            self.scores[:, part],
            self.signal,
            self.eligible[part],
            self.priced[part],
            {key: values[:, part] for key, values in self.values.items()},
        )


@dataclass(frozen=True, eq=False, slots=True)
class Book:
    """What each variant's account holds at the close at which its order is placed."""

    weights: Floats
    """(variants, symbols), without what a stop has marked to be sold."""
    equity: Sequence[float]


@dataclass(frozen=True, eq=False)
class RuleEvents:
    """Decisions of one kind that a reader of the results should know of."""

    kind: str
    variant: Ints
    """(events,)"""
    bar: Ints


@dataclass(frozen=True)
class Forecast:
    """The yearly tracking error that one variant expected of one decision."""

    variant: int
    bar: int
    budget: float | None
    predicted: float


class TradingCosts(Protocol):
    """What the account will be charged, as `execution/fees.py` works it out."""

    @property
    def financing_rate(self) -> float: ...
    def borrow_rate(self, bar: int, symbol: int) -> float: ...
    def trading_rates(self, bar: int, symbols: Ints) -> tuple[Floats, Floats]: ...
    def require_data(self) -> None: ...


@dataclass(frozen=True, eq=False)
class Context:
    """What a rule may read besides scores. It must read no bar after the decision's."""

    inputs: Inputs
    visible_from: int
    """Nor any bar before this."""
    periods_per_year: float
    costs: TradingCosts
    benchmark_weights: Callable[[Ints], Floats]
    """From bars to the (bars, symbols) weights that the run's benchmark is rebalanced to."""
    catalog: Catalog
    engine: Engine


class Rule[Keys: RuleSettings](ABC):
    """Decides for a batch of variants, and keeps its own state between calls."""

    description: ClassVar[str]
    settings: ClassVar[type[RuleSettings]]
    answers: ClassVar[type[Answer]]
    reads_history: ClassVar[bool] = False
    """If so, its batches leave room for what `warm_up` reads."""
    centres_probability: ClassVar[bool] = False
    """If so, a probability reaches it less 0.5."""

    def __init__(self, variants: Sequence[Keys], context: Context) -> None:
        """Variants of one batch differ only in keys that are numbers."""
        self.variants = variants
        self.context = context
        self.events: list[RuleEvents] = []
        self.forecasts: list[Forecast] = []
        self.expressions_read: list[Node] = []
        """Those that it asked for as it ran, which its settings do not show."""
        self._numbers: dict[str, Floats] = {}
        self._last_scores = np.full((len(variants), len(context.inputs.panel.symbols)), np.nan)

    @abstractmethod
    def decide(self, decisions: Decisions, book: Book | None) -> Answer:
        """It gets the `book`, and one decision at a time, if its settings say `reads_book`."""

    def order_terms(self, decisions: Decisions) -> OrderTerms:
        if len(decisions.bars) > 1 and decisions.eligible.any():
            check_order_values(decisions.values)
        stop_loss, trailing_stop, take_profit = (
            self.grid(key, decisions, np.inf) for key in PRICE_STOPS
        )
        return OrderTerms(
            stop_loss,
            trailing_stop,
            take_profit,
            max_hold=np.array([one.max_hold or np.inf for one in self.variants], float),
            cooldown=np.array([one.cooldown for one in self.variants], np.int64),
            gross=np.array([one.most_exposure for one in self.variants], float),
        )

    def warm_up(self, history: Callable[[int], Floats]) -> None:  # noqa: B027
        """`history(n)` is (variants, up to n bars, symbols): the scores just before it starts."""

    def take_over(self, previous: Rule[Any]) -> None:
        """Carry on from the rule that traded the fold before, in the same portfolio."""
        self._last_scores = previous._last_scores

    def each(self, key: str) -> Floats:
        """(variants, 1, 1) one numeric key, to broadcast against scores."""
        if key not in self._numbers:
            values = [getattr(variant, key) for variant in self.variants]
            self._numbers[key] = np.array(values, float)[:, None, None]
        return self._numbers[key]

    def uses(self, key: str) -> bool:
        """Whether its settings have this key, and the key is neither left out nor zero."""
        return bool(getattr(self.variants[0], key, None))

    def optional(self, key: str) -> Floats | None:
        """`each`, or None if its settings lack the key or the key is left out."""
        return None if getattr(self.variants[0], key, None) is None else self.each(key)

    def grid(self, key: str, decisions: Decisions, default: Floats | float) -> Floats:
        """(variants, decisions, symbols) a key that is a number or an expression."""
        values = decisions.values.get(key)
        if values is None:
            values = self.optional(key)
        shape = (len(self.variants), *decisions.priced.shape)
        return np.broadcast_to(default if values is None else values, shape)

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
