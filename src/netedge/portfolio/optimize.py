"""Expected return, less risk, less what the account would be charged for getting there.

This gathers what each decision's `Problem` needs. With `tracking_error` or `active`, the portfolio
is as fully invested as the benchmark, and its risk is that of the difference from it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from netedge.core import errors
from netedge.core.arrays import Bools, Floats, Ints
from netedge.portfolio.answers import Weights
from netedge.portfolio.calibration import Calibration, Prediction
from netedge.portfolio.exposures import Exposure
from netedge.portfolio.grouping import share
from netedge.portfolio.optimize_settings import OptimizeSettings
from netedge.portfolio.problem import Benchmark, CostRates, Problem
from netedge.portfolio.risk import Covariance
from netedge.portfolio.rule import (
    FAILED_SOLVE,
    RELAXED_LIMITS,
    Book,
    Context,
    Decisions,
    Forecast,
    Rule,
)
from netedge.portfolio.targets import TargetRule


class Optimize(TargetRule[OptimizeSettings]):
    description = "The most expected return, less risk and the cost of trading from the holdings."
    settings = OptimizeSettings

    def __init__(self, variants: Sequence[OptimizeSettings], context: Context) -> None:
        super().__init__(variants, context)
        self._calibrations = [Calibration() for _ in variants]
        # Of the decision at hand.
        self._problems: dict[int, tuple[Ints, Problem]] = {}
        self._covariances: dict[tuple[bytes, int], Covariance] = {}

    def take_over(self, previous: Rule[Any]) -> None:
        super().take_over(previous)
        if isinstance(previous, Optimize):
            self._calibrations = previous._calibrations

    def decide(self, decisions: Decisions, book: Book | None) -> Weights:
        assert book
        self._problems, self._covariances = {}, {}
        bar = int(decisions.bars[0])
        for calibration in self._calibrations:
            calibration.check(self.risk, bar)
        answer = super().decide(decisions, book)
        if self.variants[0].tracks:  # of what will be held, which turnover limits may have changed
            chosen = np.where(np.isnan(answer.weights[:, 0]), book.weights, answer.weights[:, 0])
            for variant in self._problems:
                self._forecast(variant, bar, chosen[variant])
        return answer

    def targets(self, decisions: Decisions, book: Book | None) -> Floats:
        assert book
        bar = int(decisions.bars[0])
        volatility = self.risk.volatility(decisions.bars)[0]
        exposures = self.exposures(decisions)
        decisions = self.with_exposures(decisions, exposures, volatility > 0)
        targets = np.zeros((len(self.variants), *decisions.priced.shape))
        for variant in range(len(self.variants)):
            if not (stated := self._state(variant, decisions, book, volatility, exposures)):
                continue
            columns, problem = self._problems[variant] = stated
            best, is_relaxed = problem.solve(), False
            if best is None and problem.benchmark:
                best, is_relaxed = problem.solve_relaxed()
            if best is None:
                targets[variant] = np.nan
                self.note(FAILED_SOLVE, variant, bar)
            else:
                targets[variant, 0] = problem.stuck
                targets[variant, 0, columns] = best
                if is_relaxed:
                    self.note(RELAXED_LIMITS, variant, bar)
        return targets

    def _forecast(self, variant: int, bar: int, weights: Floats) -> None:
        (columns, problem), calibration = self._problems[variant], self._calibrations[variant]
        assert problem.benchmark
        active = weights[columns] - problem.benchmark.weights
        a_bar = problem.covariance.volatility(active)
        calibration.pending = Prediction(bar, columns, active, (a_bar / calibration.multiple) ** 2)
        a_year = a_bar * problem.periods_per_year**0.5
        self.forecasts.append(Forecast(variant, bar, problem.keys.tracking_error, a_year))

    def _state(
        self,
        variant: int,
        decisions: Decisions,
        book: Book,
        volatility: Floats,
        exposures: Mapping[str, Exposure],
    ) -> tuple[Ints, Problem] | None:
        """The symbols to choose among, and the problem. None if there are none."""
        keys, bars, priced = self.variants[variant], decisions.bars, decisions.priced[0]
        scores = decisions.scores[decisions.signal[variant], 0]
        stuck = np.where(priced, 0, book.weights[variant])
        tracked = self._tracked(bars, priced, stuck) if keys.tracks else np.zeros_like(stuck)
        scored = ~np.isnan(scores)
        if not (columns := np.flatnonzero(scored | (tracked != 0))).size:
            return None
        expected = np.zeros_like(scores)
        expected[scored] = _expected_returns(keys, scores[scored], volatility[scored])
        grouped_by = None if keys.tracks else keys.neutral_group(self.context.inputs.groups)
        covariance = self._covariance(int(bars[0]), columns, keys.risk_factors)
        problem = Problem(
            keys=keys,
            expected=expected[columns],
            covariance=covariance.scaled(self._calibrations[variant].multiple),
            periods_per_year=self.context.periods_per_year,
            held=book.weights[variant, columns],
            stuck=stuck,
            rates=self._rates(keys, int(bars[0]), columns, book.equity[variant]),
            groups=self.grouping(bars).members(0, columns),
            capped_groups=self.caps(bars).groups.members(0, columns),
            exposures=[
                (loadings, keys.exposure_limit(name))
                for name, exposure in exposures.items()
                if name != grouped_by and len(loadings := exposure.loadings(variant, 0, columns))
            ],
            benchmark=None,
        )
        if keys.tracks:
            barred = ~decisions.eligible[0, columns]
            benchmark = Benchmark(tracked[columns], ~scored[columns] & ~barred, barred)
            problem = replace(problem, benchmark=benchmark)
            self._require_room(problem, benchmark, int(bars[0]))
        return columns, problem

    def _tracked(self, bars: Ints, priced: Bools, stuck: Floats) -> Floats:
        """The benchmark's weights, spread over what can be traded and the money that is free."""
        weights = self.context.benchmark_weights(bars)[0]
        tradable: Floats = np.where(priced, weights, 0)
        free = max(weights.sum() - stuck.sum(), 0)
        return tradable * share(np.asarray(free), np.asarray(tradable.sum()))

    def _covariance(self, bar: int, columns: Ints, factors: int) -> Covariance:
        if (key := (columns.tobytes(), factors)) not in self._covariances:
            self._covariances[key] = self.risk.factor_model(bar, columns, factors)
        return self._covariances[key]

    def _rates(self, keys: OptimizeSettings, bar: int, columns: Ints, equity: float) -> CostRates:
        costs = self.context.costs
        linear, impact = costs.trading_rates(bar, columns)
        shortable = () if keys.long_only else columns.tolist()
        borrow = np.array([costs.borrow_rate(bar, column) for column in shortable])
        costs.require_data()
        in_equity = impact * equity**0.5  # from money to shares of equity
        return CostRates(linear, in_equity, borrow, costs.financing_rate)

    def _require_room(self, problem: Problem, benchmark: Benchmark, bar: int) -> None:
        """Caps that leave no way to be fully invested are a fault of the config."""
        keys, invested = problem.keys, benchmark.weights.sum()
        counts = problem.capped_groups @ ~benchmark.barred
        room = np.minimum(counts * (keys.max_weight or invested), keys.max_group_weight or np.inf)
        if counts.any() and room.sum() < invested - 1e-9:
            caps = [key for key in ("max_weight", "max_group_weight") if getattr(keys, key)]
            message = (
                f"against a benchmark the optimiser is fully invested, but on "
                f"{self.context.inputs.panel.when(bar)} its {counts.sum():,.0f} symbols can hold "
                f"only {room.sum():.0%} of equity under {' and '.join(caps)}. Raise the cap, or "
                "limit the distance from the benchmark with active, as in {symbol: 0.01}."
            )
            raise errors.ConfigError(errors.Problem(("portfolio", caps[0]), message))


def _expected_returns(keys: OptimizeSettings, scores: Floats, volatility: Floats) -> Floats:
    if keys.ic is None:
        return scores
    if not scores.size or np.ptp(scores) == 0:
        return np.zeros_like(scores)
    standard = (scores - scores.mean()) / scores.std()
    expected: Floats = keys.ic * volatility * np.sqrt(keys.horizon or 1) * standard
    return expected
