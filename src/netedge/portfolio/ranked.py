"""Rules that choose the whole portfolio at each decision: select, then weight."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from netedge.core.arrays import Bools, Floats, Ints
from netedge.core.settings import Settings
from netedge.features.expression import Expression
from netedge.portfolio import weighting
from netedge.portfolio.allocation import ALLOCATIONS
from netedge.portfolio.caps import Caps
from netedge.portfolio.exposures import BETA, Exposure, neutral_names
from netedge.portfolio.grouping import Grouping
from netedge.portfolio.hedging import hedged, residual_scores
from netedge.portfolio.rule import FAILED_SOLVE, NOT_NEUTRAL, Book, Context, Decisions, Rule
from netedge.portfolio.rule_settings import GrossKeys, RuleSettings, SmoothingKeys
from netedge.portfolio.selection import Members, Ranking
from netedge.portfolio.targets import NeutralSettings, TargetRule, TargetSettings, VolatilityKeys


class SelectionKeys(Settings):
    n: int = Field(
        10,
        ge=1,
        description="How many symbols to hold: a side, and with `neutral` in each group. "
        "With `entry` it is the slots, by default one for each eligible symbol.",
    )
    quantile: float | None = Field(
        None,
        gt=0,
        le=1,
        description="Hold this share of the scored symbols a side, in place of `n`.",
    )
    buffer: int = Field(
        0, ge=0, description="A holding stays until its rank is worse than `n` + `buffer`."
    )
    min_score: float | None = Field(
        None,
        description="A slot stays in cash if its score is below this; a short's, if its score is "
        "above minus this.",
    )


class WeightingKeys(Settings):
    weighting: Expression = Field(
        "equal",
        description="`equal`, `score`, `rank`, `inverse_vol`, `risk_parity`, `hrp`, "
        "`min_variance`, or a column or expression such as `market_cap`.",
    )


class GivenSettings(VolatilityKeys, TargetSettings):
    """No keys of its own: the weights come with the strategy."""


class AllSettings(WeightingKeys, GrossKeys, VolatilityKeys, TargetSettings):
    @property
    def needs_scores(self) -> bool:
        return self.weighting in ("score", "rank")

    @property
    def solves(self) -> bool:
        return self.weighting in ALLOCATIONS

    @property
    def reads_risk(self) -> bool:
        return super().reads_risk or self.weighting in weighting.BY_RISK

    def expressions(self) -> Iterator[tuple[str, str]]:
        yield from super().expressions()
        if self.weighting not in weighting.WEIGHTINGS:
            yield "weighting", self.weighting


class TopNSettings(SelectionKeys, SmoothingKeys, AllSettings, NeutralSettings):
    @property
    def needs_scores(self) -> bool:
        return True

    @property
    def reads_book(self) -> bool:
        return super().reads_book or self.buffer > 0


class LongShortSettings(TopNSettings):
    @property
    def hedges(self) -> bool:
        return True

    @property
    def reads_risk(self) -> bool:
        return super().reads_risk or BETA in neutral_names(self.neutral)


class TopN(TargetRule[AllSettings]):
    description = "The `n` highest scores; fewer if fewer have a score; ties by name."
    settings: ClassVar[type[RuleSettings]] = TopNSettings
    sides: ClassVar[tuple[int, ...]] = (1,)

    def __init__(self, variants: Sequence[AllSettings], context: Context) -> None:
        super().__init__(variants, context)
        self._weighting = variants[0].weighting
        self._members = Members(len(variants), len(context.inputs.panel.symbols))

    def take_over(self, previous: Rule[Any]) -> None:
        super().take_over(previous)
        if isinstance(previous, TopN):
            self._members = previous._members

    def targets(self, decisions: Decisions, book: Book | None) -> Floats:
        grouping = self.grouping(decisions.bars)
        sizes, usable = self._market_sizes(decisions)
        if grouping.codes is not None:
            usable = (grouping.codes > 0) & (True if usable is None else usable)
        decisions = self._ranked_on(decisions, usable, grouping)
        allowed = {side: self._allowed(decisions, side) for side in self.sides}
        slots = self._select(decisions, grouping, allowed, book)
        filled = {side: slots[side] & allowed[side] for side in self.sides}
        self._members.note(filled)

        weights = []
        for side in self.sides:
            own = self._own_sizes(decisions, side, filled[side], grouping)
            weights.append(
                weighting.spread(sizes if own is None else own, filled[side], slots[side], grouping)
            )
        targets = weights[0] if len(weights) == 1 else (weights[0] - weights[1]) / 2
        targets *= self.each("gross")
        if self._weighting in ALLOCATIONS:
            for variant, decision in np.argwhere(np.isnan(targets).any(axis=2)).tolist():
                targets[variant, decision] = np.nan
                self.note(FAILED_SOLVE, variant, decisions.bars[decision])
        return targets

    def _ranked_on(
        self, decisions: Decisions, usable: Bools | None, grouping: Grouping
    ) -> Decisions:
        """With the scores that it selects by."""
        return decisions if usable is None else self.with_data(decisions, usable)

    def _select(
        self, decisions: Decisions, grouping: Grouping, allowed: dict[int, Bools], book: Book | None
    ) -> dict[int, Bools]:
        ranking = Ranking.of(decisions, grouping, self.sides)
        slots = ranking.slots(self.each("n"), self.optional("quantile"))
        if not self.uses("buffer"):
            return {side: rank < slots for side, rank in ranking.ranks.items()}
        assert book
        buffer = self.each("buffer")
        return self._members.buffered(ranking, slots, buffer, allowed, grouping, book.weights)

    def _allowed(self, decisions: Decisions, side: int) -> Bools:
        """Whose scores are good enough for a slot on this side."""
        allowed = np.ones((len(self.variants), *decisions.priced.shape), bool)
        if (least := self.optional("min_score")) is not None:
            allowed &= side * decisions.by_variant(decisions.scores) >= least
        if self._weighting == "score" and len(self.sides) == 1:
            allowed &= decisions.by_variant(decisions.scores > 0)
        return allowed

    def _market_sizes(self, decisions: Decisions) -> tuple[Floats | None, Bools | None]:
        """(decisions, symbols) sizes that no choice affects, and who has the data to be held."""
        sizes = usable = None
        if self._weighting in weighting.BY_RISK or self.uses("target_vol"):
            volatility = self.risk.volatility(decisions.bars)
            usable = volatility > 0
            sizes = 1 / volatility if self._weighting == "inverse_vol" else None
        if self._weighting not in weighting.WEIGHTINGS:
            (sizes,) = decisions.values["weighting"]
            usable = (sizes > 0) & (True if usable is None else usable)
        return sizes, usable

    def _own_sizes(
        self, decisions: Decisions, side: int, held: Bools, grouping: Grouping
    ) -> Floats | None:
        """Sizes that rest on the scores or on the choice, if the weighting has such."""
        if self._weighting in ALLOCATIONS:
            return weighting.by_covariance(
                self._weighting, held, decisions.bars, grouping, self.risk
            )
        if self._weighting == "rank":
            return weighting.by_rank(side * decisions.by_variant(decisions.scores), held, grouping)
        if self._weighting == "score":
            scores = decisions.scores
            hedged = len(self.sides) > 1
            return decisions.by_variant(
                weighting.from_median(scores, grouping) if hedged else scores
            )
        return None


class LongShort(TopN):
    description = "The `n` highest scores long and the `n` lowest short, half of `gross` a side."
    settings = LongShortSettings
    sides = (1, -1)
    centres_probability = True
    _to_cancel: Sequence[Exposure] = ()
    """Of the decisions at hand: all in `neutral` but the groups that it selects within."""

    @property
    def needs_hedge(self) -> bool:
        return bool(self._to_cancel)

    def hedge(self, targets: Floats, caps: Caps, bars: Ints) -> Floats:
        grouping, targets = self.grouping(bars), targets.copy()
        for variant, decision in np.argwhere(targets.any(axis=2)).tolist():
            held = np.flatnonzero(weights := targets[variant, decision])
            neutral = hedged(
                weights[held],
                np.vstack([one.loadings(variant, decision, held) for one in self._to_cancel]),
                grouping.members(decision, held),
                caps.groups.members(decision, held),
                self.variants[variant].max_weight or np.inf,
            )
            if neutral is None:
                self.note(NOT_NEUTRAL, variant, bars[decision])
            else:
                weights[held] = neutral
        return targets

    def _ranked_on(
        self, decisions: Decisions, usable: Bools | None, grouping: Grouping
    ) -> Decisions:
        exposures = self.exposures(decisions)
        if grouping.codes is not None:
            del exposures[next(name for name, one in exposures.items() if one.is_groups)]
        self._to_cancel = list(exposures.values())
        if not exposures:
            return super()._ranked_on(decisions, usable, grouping)
        usable = decisions.eligible if usable is None else usable
        decisions = self.with_exposures(decisions, exposures, usable)
        return replace(
            decisions, scores=residual_scores(decisions.scores, self._to_cancel, grouping)
        )


class All(TopN):
    description = "Every eligible symbol."
    settings = AllSettings

    def targets(self, decisions: Decisions, book: Book | None) -> Floats:
        if self._weighting not in ("score", "rank"):
            alike = np.where(decisions.eligible, 0.0, np.nan)[None]
            decisions = replace(decisions, scores=alike, signal=np.zeros_like(decisions.signal))
        return super().targets(decisions, book)

    def _select(
        self, decisions: Decisions, grouping: Grouping, allowed: dict[int, Bools], book: Book | None
    ) -> dict[int, Bools]:
        return {1: decisions.by_variant(~np.isnan(decisions.scores))}


class Given(TargetRule[GivenSettings]):
    description = "Each score is the weight itself. It is the rule of a strategy with `weights`."
    settings = GivenSettings

    def targets(self, decisions: Decisions, book: Book | None) -> Floats:
        if self.uses("target_vol"):
            decisions = self.with_data(decisions, self.risk.volatility(decisions.bars) > 0)
        weights = np.nan_to_num(decisions.by_variant(decisions.scores))
        # A halt hides the weight that was given, and is no reason to sell.
        return np.where(decisions.priced, weights, np.nan)
