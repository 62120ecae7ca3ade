"""Rules that hold each symbol long, flat or short, and trade it only when that changes."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from itertools import count
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field

from netedge.core.arrays import Bools, Floats
from netedge.core.settings import Settings
from netedge.portfolio.answers import NO_SIDE, Sides, Signs
from netedge.portfolio.rule import Book, Context, Decisions, Rule
from netedge.portfolio.rule_settings import RuleSettings, ScheduleKeys, SmoothingKeys


class ThresholdKeys(Settings):
    enter: Annotated[float, Field(gt=0)] | Literal["round_trip"] = Field(
        "round_trip",
        description="Go long at this score or more, and short at minus it or less. `round_trip` "
        "is 2 x `costs.bps` / 10000, for scores in units of return.",
    )
    exit: float | None = Field(
        None, ge=0, description="A position stays while its score is past this. Default: `enter`."
    )


class ShortKeys(Settings):
    short: bool = Field(True, description="Whether to go short, or stay flat instead.")


class CrossoverSettings(ShortKeys, ScheduleKeys, RuleSettings):
    default_rebalance: ClassVar[str] = "every_bar"
    trades_by_symbol: ClassVar[bool] = True


class ThresholdSettings(ThresholdKeys, SmoothingKeys, CrossoverSettings):
    @property
    def reads_costs(self) -> bool:
        return self.enter == "round_trip"

    def at_cost(self, bps: float) -> Self:
        enter = 2 * bps / 10_000 if self.enter == "round_trip" else self.enter
        if enter == 0:
            raise ValueError("enter must be above 0, and its default, the round-trip cost, is 0")
        if self.exit is not None and self.exit > enter:
            raise ValueError(f"exit must be between 0 and enter ({enter:g}); got {self.exit:g}")
        leave = enter if self.exit is None else self.exit
        return self.model_copy(update={"enter": enter, "exit": leave})


class PositionRule(Rule[CrossoverSettings]):
    answers = Sides
    centres_probability = True

    def __init__(self, variants: Sequence[CrossoverSettings], context: Context) -> None:
        super().__init__(variants, context)
        shape = (len(variants), 1, len(context.inputs.panel.symbols))
        self._wanted: Signs = np.zeros(shape, np.int8)
        """The side that the last decision asked for."""

    @abstractmethod
    def positions(self, decisions: Decisions) -> Signs:
        """Where a symbol is unpriced, any value will do."""

    def take_over(self, previous: Rule[Any]) -> None:
        super().take_over(previous)
        if isinstance(previous, PositionRule):
            self._wanted = previous._wanted

    def decide(self, decisions: Decisions, book: Book | None) -> Sides:
        sides = self.positions(self.smoothed(decisions))
        if not self.variants[0].short:
            np.maximum(sides, 0, out=sides)
        self._wanted = sides[:, -1:].copy()
        if not decisions.priced.all():
            np.copyto(sides, NO_SIDE, where=~decisions.priced)
        return Sides(sides, 1 / np.maximum(np.count_nonzero(decisions.eligible, axis=1), 1))


class Threshold(PositionRule):
    description = (
        "Long at a score of `enter` or more, short at `-enter` or less. A long stays while the "
        "score is above `exit`, a short while it is below `-exit`. All else is flat."
    )
    settings = ThresholdSettings

    def positions(self, decisions: Decisions) -> Signs:
        scores = decisions.by_variant(decisions.scores)

        def side(sign: int) -> Signs:
            enters, stays = (
                (scores >= self.each("enter"), scores > self.each("exit"))
                if sign > 0
                else (scores <= -self.each("enter"), scores < -self.each("exit"))
            )
            settled = (enters | ~stays) & decisions.priced
            return _carried(enters.view(np.int8), settled, (self._wanted == sign).view(np.int8))

        return side(1) - side(-1)


class Crossover(PositionRule):
    description = "Flat until the score first changes sign, then its sign. Zero keeps the last."
    settings = CrossoverSettings
    reads_history = True

    def __init__(self, variants: Sequence[CrossoverSettings], context: Context) -> None:
        super().__init__(variants, context)
        self._sign: Signs = np.zeros_like(self._wanted)
        self._crossed: Bools = np.zeros(self._wanted.shape, bool)

    def warm_up(self, history: Callable[[int], Floats]) -> None:
        # Once every symbol has crossed, nothing earlier matters.
        for bars in (256 * 8**step for step in count()):
            if (scores := history(bars)).shape[1]:
                self._sign = np.zeros_like(self._sign)
                self._signs(scores)
            if self._crossed.all() or scores.shape[1] < bars:
                return

    def positions(self, decisions: Decisions) -> Signs:
        scores = decisions.by_variant(decisions.scores)
        return self._signs(scores) * ~np.isnan(scores)

    def _signs(self, scores: Floats) -> Signs:
        """The last sign that was not zero, or zero before the first crossing."""
        sign = (scores > 0).view(np.int8) - (scores < 0).view(np.int8)
        sign = _carried(sign, sign != 0, self._sign)
        crossing = sign * np.concatenate([self._sign, sign[:, :-1]], axis=1) < 0
        crossing[:, :1] |= self._crossed
        self._sign, self._crossed = sign[:, -1:].copy(), crossing.any(axis=1, keepdims=True)
        first = np.where(self._crossed, crossing.argmax(axis=1, keepdims=True), sign.shape[1])
        sign *= np.arange(sign.shape[1], dtype=np.int32)[:, None] >= first.astype(np.int32)
        return sign


def _carried(signs: Signs, known: Bools, before: Signs) -> Signs:
    """Each sign where it is `known`, else the one before it, starting from `before`."""
    unknown = ~known
    if not (gaps := np.flatnonzero(unknown.any(axis=(0, 2) if known.ndim == 3 else 1))).size:
        return signs
    # The decision's number in the high bits and the sign in the low two, so that one running
    # maximum carries both. Gaps are often only a warm-up, so it stops at the last of them.
    stop = gaps[-1] + 1
    order = np.arange(4, 4 * stop + 4, 4, dtype=np.int32)[:, None]
    coded = np.where(unknown[..., :stop, :], before + 1, order + (signs[:, :stop] + 1))
    carried = signs.copy()
    carried[:, :stop] = (np.maximum.accumulate(coded, axis=1) & 3) - 1
    return carried
