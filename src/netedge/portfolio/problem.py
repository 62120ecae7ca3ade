"""The optimiser's problem at one decision. Vectors have an entry for each symbol that it may trade.

Requirements always hold: the budget, the caps, and no shorts where there may be none. Limits are
those against the benchmark. Where the two conflict, the limits give way, by as little as they can.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from netedge.core.arrays import Bools, Floats
from netedge.portfolio.optimize_settings import EACH_SYMBOL, OptimizeSettings
from netedge.portfolio.risk import Covariance
from netedge.portfolio.solver import NEAR_ZERO, minimised

_IN_PERCENT = 100  # the solver's tolerances are absolute
_ROOM_TO_SOLVE = 1e-6  # an interior-point solver needs an interior


@dataclass(frozen=True, eq=False)
class CostRates:
    """As shares of equity: for each unit traded, for its power of 1.5, and for a bar's holding."""

    linear: Floats
    impact: Floats
    borrow: Floats
    financing: float


@dataclass(frozen=True, eq=False)
class Benchmark:
    weights: Floats
    no_view: Bools
    """What lacks a score or data, and so is held at the benchmark's weight."""
    barred: Bools
    """What the benchmark holds, but is outside the universe."""


@dataclass(frozen=True, eq=False)
class _Risk:
    """Two vectors whose squares add up to a year's variance.

    The factors are variables of their own, so that the solver meets their dense loadings only once.
    """

    factors: Any
    own: Any
    definition: Any


@dataclass(frozen=True, eq=False)
class Problem:
    keys: OptimizeSettings
    expected: Floats
    covariance: Covariance
    periods_per_year: float
    held: Floats
    stuck: Floats
    """The weights of the other holdings, which cannot be traded."""
    rates: CostRates
    groups: Floats
    """(groups, symbols) ones and zeros, for the first column of groups in `neutral`."""
    capped_groups: Floats
    """The same, for `max_group_weight`."""
    exposures: Sequence[tuple[Floats, float]]
    """(rows, symbols) loadings, and how far each row may be from the benchmark's, or from 0."""
    benchmark: Benchmark | None

    def solve(self, widened: Sequence[Any] | None = None) -> Floats | None:
        """The best weights, or None. `widened` is what to add to each limit."""

        def state(cp: Any, weights: Any) -> tuple[Any, list[Any]]:
            risk = self._risk(cp, weights)
            limits = self._limits(cp, weights, risk)
            pairs = zip(limits, widened or [0.0] * len(limits), strict=True)
            kept = [_within(cp, value, bound + more) for (value, bound), more in pairs]
            loss = _IN_PERCENT * self._loss(cp, weights, risk)
            return loss, [*self._requirements(cp, weights), *kept, risk.definition]

        best = minimised(len(self.held), state)
        return None if best is None else self._tidied(best)

    def solve_relaxed(self) -> tuple[Floats | None, bool]:
        """With the limits widened by the least sum that leaves any weights; and whether any was."""
        excesses: list[Any] = []

        def state(cp: Any, weights: Any) -> tuple[Any, list[Any]]:
            risk = self._risk(cp, weights)
            limits = self._limits(cp, weights, risk)
            excesses.extend(cp.pos(_size(cp, value) - bound) for value, bound in limits)
            total = _IN_PERCENT * sum(map(cp.sum, excesses))
            return total, [*self._requirements(cp, weights), risk.definition]

        if minimised(len(self.held), state) is None:
            return None, False
        is_wider = any(np.max(excess.value) > _ROOM_TO_SOLVE for excess in excesses)
        return self.solve([excess.value + _ROOM_TO_SOLVE for excess in excesses]), is_wider

    def _active(self, weights: Any) -> Any:
        return weights - self.benchmark.weights if self.benchmark else weights

    def _risk(self, cp: Any, weights: Any) -> _Risk:
        yearly, active = self.covariance.scaled(self.periods_per_year**0.5), self._active(weights)
        factors = cp.Variable(len(yearly.common))
        return _Risk(factors, cp.multiply(yearly.own, active), factors == yearly.common @ active)

    def _loss(self, cp: Any, weights: Any, risk: _Risk) -> Any:
        keys, rates = self.keys, self.rates
        trade = cp.abs(weights - self.held)
        trading = rates.linear @ trade
        if rates.impact.any():
            scale = len(self.held) ** 0.5  # the solver stalls on powers of numbers far below 1
            trading += rates.impact / scale**1.5 @ cp.power(scale * trade, 1.5)
        variance = (cp.sum_squares(risk.factors) + cp.sum_squares(risk.own)) / self.periods_per_year
        a_bar = keys.risk_aversion / 2 * variance
        if rates.financing:
            longs = weights if keys.long_only else cp.pos(weights)
            a_bar += rates.financing * cp.pos(cp.sum(longs) + self.stuck.clip(0).sum() - 1)
        if rates.borrow.any():
            a_bar += rates.borrow @ cp.neg(weights)
        return (keys.horizon or 1) * a_bar + keys.cost_aversion * trading - self.expected @ weights

    def _requirements(self, cp: Any, weights: Any) -> list[Any]:
        keys = self.keys
        room = max(keys.gross - np.abs(self.stuck).sum(), 0)
        sides = [weights] if keys.long_only else [cp.pos(weights), cp.neg(weights)]
        required = [weights >= 0 if keys.long_only else cp.norm1(weights) <= room]
        if self.benchmark:
            required.append(cp.sum(weights) == self.benchmark.weights.sum())
            if self.benchmark.barred.any():
                required.append(weights[self.benchmark.barred] == 0)
        elif keys.long_only:
            required.append(self.groups @ weights <= room * self.groups.mean(axis=1))
        else:
            required.append(self.groups @ weights == 0)
        if keys.max_weight:
            required += [side <= keys.max_weight for side in sides]
        if keys.max_group_weight:
            required += [self.capped_groups @ side <= keys.max_group_weight for side in sides]
        return required

    def _limits(self, cp: Any, weights: Any, risk: _Risk) -> list[tuple[Any, float]]:
        """Pairs of a value and the most that its size may be."""
        active, limits = self._active(weights), []
        for loadings, bound in self.exposures:
            unit = 1.0
            if len(loadings) == 1:  # the weights add up to 0, so only differences count
                loadings = loadings - loadings.mean()
                unit = np.abs(loadings).max() or 1.0
            limits.append((loadings / unit @ active, bound / unit))
        if self.benchmark and self.benchmark.no_view.any():
            limits.append((active[self.benchmark.no_view], 0.0))
        if (bound_each := (self.keys.active or {}).get(EACH_SYMBOL)) is not None:
            limits.append((active, bound_each))
        if self.keys.tracking_error:
            limits.append((cp.norm2(cp.hstack([risk.factors, risk.own])), self.keys.tracking_error))
        return limits

    def _tidied(self, best: Floats) -> Floats:
        """Without the solver's specks: trades and weights that are all but zero."""
        tidy = np.where(np.abs(best - self.held) < NEAR_ZERO, self.held, best)
        tidy[np.abs(tidy) < NEAR_ZERO] = 0
        if self.benchmark and (moved := np.where(tidy == self.held, 0, tidy.clip(0))).any():
            tidy += (self.benchmark.weights.sum() - tidy.sum()) * moved / moved.sum()
        return tidy


def _size(cp: Any, value: Any) -> Any:
    return value if value.is_nonneg() else cp.abs(value)


def _within(cp: Any, value: Any, bound: Any) -> Any:
    return _size(cp, value) <= bound if np.any(bound) else value == 0
