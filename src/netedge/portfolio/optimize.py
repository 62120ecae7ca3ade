"""Expected return, less risk, less what the account would be charged for getting there."""

from typing import Any

import numpy as np
from pydantic import Field

from netedge.core.arrays import Floats, Ints
from netedge.core.settings import Settings
from netedge.portfolio.grouping import Grouping
from netedge.portfolio.rule import Book, Decisions
from netedge.portfolio.rule_settings import GrossKeys, SmoothingKeys
from netedge.portfolio.solver import NEAR_ZERO, minimised, variance
from netedge.portfolio.targets import NeutralKeys, TargetRule, TargetSettings

_IN_PERCENT = 100  # the solver's tolerances are absolute


class OptimizeKeys(Settings):
    risk_aversion: float = Field(
        5.0,
        ge=0,
        description="The optimiser gives up half this much return for a unit of variance.",
    )
    cost_aversion: float = Field(
        1.0, ge=0, description="The optimiser counts the cost of trading this many times."
    )
    long_only: bool = Field(
        True, description="If false, the optimiser holds longs and shorts of equal size."
    )
    ic: float | None = Field(
        None,
        gt=0,
        le=1,
        description="For scores that are not returns: the expected return is this, times the "
        "symbol's volatility, times its standardised score.",
    )
    horizon: int | None = Field(
        None, ge=1, description="The bars that expected returns cover. Default: `label.horizon`."
    )


class OptimizeSettings(OptimizeKeys, GrossKeys, NeutralKeys, SmoothingKeys, TargetSettings):
    @property
    def limits_turnover(self) -> bool:
        """By their cost, at the least."""
        return True

    @property
    def reads_costs(self) -> bool:
        return True

    @property
    def solves(self) -> bool:
        return True

    @property
    def reads_risk(self) -> bool:
        return True


class Optimize(TargetRule[OptimizeSettings]):
    description = "The most expected return, less risk and the cost of trading from the holdings."
    settings = OptimizeSettings

    def targets(self, decisions: Decisions, book: Book | None) -> Floats:
        assert book
        held = book.weights
        bars, grouping = decisions.bars, self.grouping(decisions.bars)
        volatility = self.risk.volatility(bars)[0]
        usable = volatility > 0
        if grouping.codes is not None:
            usable &= grouping.codes[0] > 0
        decisions = self.with_data(decisions, usable[None])
        targets = np.zeros((len(self.variants), *decisions.priced.shape))
        for variant, scores in enumerate(decisions.by_variant(decisions.scores)[:, 0]):
            if not (columns := np.flatnonzero(~np.isnan(scores))).size:
                continue
            keys = self.variants[variant]
            expected = _expected_returns(keys, scores[columns], volatility[columns])
            stuck = np.where(decisions.priced[0], 0, held[variant])
            best = self._solve(
                keys, bars, columns, expected, held[variant, columns], stuck, book.equity[variant]
            )
            if best is None:
                targets[variant] = np.nan
                self.note_failed_solve(variant, bars[0])
            else:
                targets[variant, 0] = stuck
                targets[variant, 0, columns] = best
        return targets

    def _solve(
        self,
        keys: OptimizeSettings,
        bars: Ints,
        columns: Ints,
        expected: Floats,
        held: Floats,
        stuck: Floats,
        equity: float,
    ) -> Floats | None:
        """The best weights of `columns`, beside the `stuck` weights of what cannot be traded."""
        costs, horizon, bar = self.context.costs, keys.horizon or 1, int(bars[0])
        covariance = self.risk.covariance(bar, columns)
        linear, impact = costs.trading_rates(bar, columns)
        impact = impact * equity**0.5  # from money to shares of equity
        shortable = () if keys.long_only else columns.tolist()
        borrow = np.array([costs.borrow_rate(bar, column) for column in shortable])
        costs.require_data()

        def state(cp: Any, weights: Any) -> tuple[Any, list[Any]]:
            trade = cp.abs(weights - held)
            trading = linear @ trade
            if impact.any():
                trading += impact @ cp.power(trade, 1.5)
            longs = weights if keys.long_only else cp.pos(weights)
            a_bar = keys.risk_aversion / 2 * variance(cp, weights, covariance)
            if financing := costs.financing_rate:
                a_bar += financing * cp.pos(cp.sum(longs) + stuck.clip(0).sum() - 1)
            if borrow.any():
                a_bar += borrow @ cp.neg(weights)
            loss = horizon * a_bar + keys.cost_aversion * trading - expected @ weights
            return _IN_PERCENT * loss, self._limits(cp, weights, keys, bars, columns, stuck)

        if (best := minimised(len(columns), state)) is None:
            return None
        best = np.where(np.abs(best - held) < NEAR_ZERO, held, best)
        return np.where(np.abs(best) < NEAR_ZERO, 0, best)

    def _limits(
        self,
        cp: Any,
        weights: Any,
        keys: OptimizeSettings,
        bars: Ints,
        columns: Ints,
        stuck: Floats,
    ) -> list[Any]:
        def members(grouping: Grouping) -> Floats:
            """(buckets, columns) ones and zeros."""
            return np.array([np.isin(columns, part) for part in grouping.split(0, columns)], float)

        room = max(keys.gross - np.abs(stuck).sum(), 0)
        in_group = members(self.grouping(bars))
        if keys.long_only:
            sides = [weights]
            limits = [weights >= 0, in_group @ weights <= room * in_group.mean(axis=1)]
        else:
            sides = [cp.pos(weights), cp.neg(weights)]
            limits = [cp.norm1(weights) <= room, in_group @ weights == 0]
        if keys.max_weight:
            limits += [side <= keys.max_weight for side in sides]
        if keys.max_group_weight:
            in_group = members(self.caps(bars).groups)
            limits += [in_group @ side <= keys.max_group_weight for side in sides]
        return limits


def _expected_returns(keys: OptimizeSettings, scores: Floats, volatility: Floats) -> Floats:
    if keys.ic is None:
        return scores
    if np.ptp(scores) == 0:
        return np.zeros_like(scores)
    standard = (scores - scores.mean()) / scores.std()
    expected: Floats = keys.ic * volatility * np.sqrt(keys.horizon or 1) * standard
    return expected
