"""The steps that all rules share which set a whole portfolio at each decision.

    smooth the scores -> the rule's own targets -> caps -> hedge -> volatility target -> tranches
    -> cash symbol -> tolerance and turnover limits

A step whose keys are not given is skipped. Only those of the second line need the book.
"""

from abc import abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import Field

from netedge.core.arrays import Bools, Floats, Ints
from netedge.core.settings import Settings
from netedge.portfolio.answers import OrderTerms, Weights
from netedge.portfolio.caps import CapKeys, Caps
from netedge.portfolio.exposures import Exposure, NeutralKeys, neutral_names, readable
from netedge.portfolio.grouping import Grouping, share
from netedge.portfolio.risk import LEAST_RETURNS, Risk
from netedge.portfolio.rule import (
    LACKED_DATA,
    Book,
    Context,
    Decisions,
    Rule,
    RuleEvents,
)
from netedge.portfolio.rule_settings import RuleSettings, ScheduleKeys
from netedge.portfolio.stops import PRICE_STOPS
from netedge.portfolio.tranches import Tranches
from netedge.portfolio.turnover import TurnoverKeys, TurnoverLimits, within_tolerance

_FULLY_INVESTED = 1e-9  # less cash than this is rounding


class VolatilityKeys(Settings):
    target_vol: float | None = Field(
        None, gt=0, le=5, description="Scale the weights to this yearly volatility, such as 0.1."
    )
    max_leverage: float | None = Field(
        None,
        gt=0,
        le=100,
        description="The most gross exposure that `target_vol` may scale to. Default: it only "
        "scales down.",
    )


class RiskKeys(Settings):
    risk_window: int = Field(
        126, ge=3, le=1_000_000, description="The past bars that volatility and covariance rest on."
    )


class HoldingKeys(Settings):
    tranches: int = Field(
        1, ge=1, le=10_000, description="Hold the mean of this many rebalances' targets."
    )
    cash_symbol: str | None = Field(
        None, description="A symbol, such as a fund of bills, that holds what is not invested."
    )


class TargetSettings(HoldingKeys, TurnoverKeys, CapKeys, RiskKeys, ScheduleKeys, RuleSettings):
    @property
    def limits_turnover(self) -> bool:
        return bool(self.max_turnover or self.band or self.trade_fraction)

    @property
    def follows_holdings(self) -> bool:
        return self.limits_turnover or bool(self.tolerance or self.cash_symbol)

    @property
    def reads_book(self) -> bool:
        return self.follows_holdings

    @property
    def reads_risk(self) -> bool:
        return bool(getattr(self, "target_vol", None))

    @property
    def risk_bars(self) -> int:
        return min(self.risk_window, LEAST_RETURNS) if self.reads_risk else 0


class NeutralSettings(NeutralKeys, TargetSettings):
    @property
    def hedges(self) -> bool:
        """Whether it can cancel any exposure, with shorts or against a benchmark."""
        return False

    def exposures(self) -> Iterator[tuple[str, str]]:
        """The key and the name of each."""
        yield from ((f"neutral.{name}", name) for name in neutral_names(self.neutral))

    def neutral_group(self, groups: Collection[str]) -> str | None:
        """The column of groups that it selects and balances within."""
        return next((name for name in neutral_names(self.neutral) if name in groups), None)

    def expressions(self) -> Iterator[tuple[str, str]]:
        yield from super().expressions()
        yield from readable(self.exposures())


class TargetRule[Keys: TargetSettings](Rule[Keys]):
    answers = Weights

    def __init__(self, variants: Sequence[Keys], context: Context) -> None:
        super().__init__(variants, context)
        self.risk = Risk(context.inputs.panel, context.visible_from, variants[0].risk_window)
        self._entered = np.zeros((len(variants), 1, 1), bool)
        self._tranches = Tranches()
        cash = variants[0].cash_symbol
        self._is_cash: Bools = np.array(context.inputs.panel.symbols) == (cash or "")

    @abstractmethod
    def targets(self, decisions: Decisions, book: Book | None) -> Floats:
        """(variants, decisions, symbols), with NaN for what is to be left alone."""

    def take_over(self, previous: Rule[Any]) -> None:
        super().take_over(previous)
        if isinstance(previous, TargetRule):
            self._entered = previous._entered
            if previous.variants[0].tranches > 1:
                self._tranches = previous._tranches

    def decide(self, decisions: Decisions, book: Book | None) -> Weights:
        targets = self.targets(self.smoothed(decisions), book)
        caps = self.caps(decisions.bars)
        if caps or self.needs_hedge or self.uses("target_vol"):
            targets = self._controlled(targets, caps, decisions)
        if (count := self.variants[0].tranches) > 1:
            targets = np.where(np.isnan(targets), np.nan, self._tranches.mean(targets, count))
        if book and self.variants[0].follows_holdings:
            targets = self._from_holdings(targets, book.weights[:, None], caps, decisions.priced)
        if not self._entered.all():
            self._entered = self._entered | (np.abs(targets) > 0).any(axis=(1, 2), keepdims=True)
        return Weights(targets)

    def order_terms(self, decisions: Decisions) -> OrderTerms:
        """The cash symbol stands for cash, which no price stops out."""
        terms = super().order_terms(decisions)
        if not self.uses("cash_symbol"):
            return terms
        stops = {key: np.where(self._is_cash, np.inf, getattr(terms, key)) for key in PRICE_STOPS}
        return replace(terms, **stops)

    @property
    def needs_hedge(self) -> bool:
        return False

    def hedge(self, targets: Floats, caps: Caps, bars: Ints) -> Floats:
        """Capped targets, without the exposures that are left in them. See `needs_hedge`."""
        return targets

    def grouping(self, bars: Ints) -> Grouping:
        """The groups that it selects and balances within."""
        keys, inputs = self.variants[0], self.context.inputs
        column = keys.neutral_group(inputs.groups) if isinstance(keys, NeutralSettings) else None
        return Grouping.of(inputs, column, bars)

    def exposures(self, decisions: Decisions) -> dict[str, Exposure]:
        """By name."""
        keys = self.variants[0]
        return {
            name: Exposure.of(key, name, decisions, self.context, self.risk)
            for key, name in (keys.exposures() if isinstance(keys, NeutralSettings) else ())
        }

    def with_exposures(
        self, decisions: Decisions, exposures: Mapping[str, Exposure], usable: Bools
    ) -> Decisions:
        """With scores for each variant, and only where `usable` and its exposures are known."""
        scores = decisions.by_variant(decisions.scores)
        own = replace(decisions, scores=scores, signal=np.arange(len(scores)))
        for exposure in exposures.values():
            usable = usable & exposure.known
        return self.with_data(own, usable)

    def caps(self, bars: Ints) -> Caps:
        column = self.variants[0].group if self.uses("max_group_weight") else None
        groups = Grouping.of(self.context.inputs, column, bars)
        return Caps(self.optional("max_weight"), self.optional("max_group_weight"), groups)

    def with_data(self, decisions: Decisions, usable: Bools) -> Decisions:
        """With scores only where `usable`: for symbols with the history, size and group needed."""
        passed_over = np.asarray((~usable & ~np.isnan(decisions.scores)).any(axis=2))
        variant, decision = np.nonzero(decisions.by_variant(passed_over))
        if variant.size:
            self.events.append(RuleEvents(LACKED_DATA, variant, decisions.bars[decision]))
        return replace(decisions, scores=np.where(usable, decisions.scores, np.nan))

    def note(self, kind: str, variant: int, bar: int) -> None:
        self.events.append(RuleEvents(kind, np.array([variant]), np.array([bar])))

    def _controlled(self, targets: Floats, caps: Caps, decisions: Decisions) -> Floats:
        alone = np.isnan(targets)
        targets = np.where(alone, 0, targets)
        if caps:
            targets = caps.respread(targets, self.grouping(decisions.bars))
        if self.needs_hedge:
            targets = self.hedge(targets, caps, decisions.bars)
        if self.uses("target_vol"):
            targets = targets * self._scale(targets, caps, decisions.bars)
        return np.where(alone, np.nan, targets)

    def _from_holdings(self, targets: Floats, held: Floats, caps: Caps, priced: Bools) -> Floats:
        """The steps that rest on what is held. Weights are (variants, 1, symbols)."""
        alone = np.isnan(targets)
        targets, frozen = np.where(alone, 0, targets), alone | ~priced
        entering = ~(self._entered | held.any(axis=2, keepdims=True))
        if self.uses("tolerance"):
            whole = self._with_cash(targets, held, frozen)
            near = within_tolerance(whole, held, frozen, self.each("tolerance"))
            alone = alone | (near & ~entering)
        if self.variants[0].limits_turnover:
            # The limits are on the other holdings. The cash symbol takes what they leave.
            limits = TurnoverLimits(*map(self.optional, ("band", "trade_fraction", "max_turnover")))
            others = np.where(self._is_cash, targets, held)
            limited = limits.applied(targets, others, frozen, entering, caps)
            left = np.isnan(limited) & ~self._is_cash
            targets = np.where(self._is_cash, targets, limited)
            alone, frozen = alone | left, frozen | left
        return np.where(alone, np.nan, self._with_cash(targets, held, frozen))

    def _with_cash(self, targets: Floats, held: Floats, frozen: Bools) -> Floats:
        """The cash symbol gets the equity that the longs leave. Shorts' proceeds are not spent."""
        if not self.uses("cash_symbol"):
            return targets
        spare = 1 - np.maximum(np.where(frozen, held, targets), 0).sum(axis=2, keepdims=True)
        return targets + np.where(self._is_cash & ~frozen & (spare > _FULLY_INVESTED), spare, 0)

    def _scale(self, targets: Floats, caps: Caps, bars: Ints) -> Floats:
        """The multiple that meets the volatility target, or else comes as near as limits allow."""
        a_year = self.context.periods_per_year**0.5
        scale = share(self.each("target_vol"), self.risk.of_portfolios(bars, targets) * a_year)
        if (leverage := self.optional("max_leverage")) is None:
            return np.minimum(scale, 1)
        most = share(leverage, np.abs(targets).sum(axis=-1, keepdims=True))
        return np.minimum(scale, np.minimum(most, caps.headroom(targets)))
