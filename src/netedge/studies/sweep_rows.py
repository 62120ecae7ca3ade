"""One study's rows of a sweep. Each batch is reduced where it is traded, to a few figures a row."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from netedge.config.grid import Choice
from netedge.costs.pricing import Pricing
from netedge.stats.overfitting import block_sums
from netedge.studies.backtest.outcome import Outcome
from netedge.studies.backtest.plans import Plan, Planner, tuned_parts
from netedge.studies.backtest.result import Result
from netedge.studies.backtest.runner import Runner
from netedge.studies.backtest.trading import Stint
from netedge.studies.backtest.tuning import resolve_grid
from netedge.studies.judging.summary import residual_moments, summarise
from netedge.studies.judging.trials import Identities, Keys, key_columns
from netedge.studies.sweep_grid import BPS, SweepGrid
from netedge.studies.tables import choice_columns

_Rows = tuple[list[int], list[Keys], pl.DataFrame]
"""Some variations' numbers and keys, and their rows at each level in turn."""


@dataclass(frozen=True)
class _Level:
    """One level of costs."""

    number: int
    choice: Choice
    pricing: Pricing


class StudyRows:
    """Rows have the summary's columns, the grid's, the record's, the residual's moments and
    `block_sums`; and `study`, `variation` and `level`, which are their places in the grid."""

    def __init__(self, runner: Runner, grid: SweepGrid, number: int) -> None:
        self.runner, self.number, self._grid = runner, number, grid
        self._identities = Identities(runner.study)
        self._levels = [
            _Level(index, choice, runner.study.pricing(experiment))
            for index, (choice, experiment) in enumerate(grid.levels)
        ]
        self._planners = [Planner(runner, level.pricing) for level in self._levels]
        # What the verdict will need again, at its level of costs.
        self._plans: dict[tuple[str, int], Plan] = {}
        self._only_outcomes: dict[str, Outcome] = {}

    @property
    def judged_pricing(self) -> Pricing:
        return self._levels[self._grid.judged_level].pricing

    def judged_result(self, name: str, variation: int) -> Result:
        """One row in full. Batches are not kept, so one that was in a batch is traded again."""
        strategy = self._grid.strategies[name][variation][1]
        planner = self._planners[self._grid.judged_level]
        plan = self._plans.get((name, variation)) or planner.plan(name, strategy)
        pricing = self.judged_pricing
        outcome = self._only_outcomes.get(name) or self.runner.follow(plan.stints, pricing)
        return Result(name, plan, outcome, outcome.performance(pricing))

    def of(self, name: str) -> Iterator[pl.DataFrame]:
        variations, shared = self._grid.strategies[name], self._grid.studies[self.number][0]
        choices = [shared | choice for choice, _ in variations]
        places = pl.DataFrame({"variation": range(len(choices)), **choice_columns(choices)})
        places = places.with_columns(study=self.number, strategy=pl.lit(name))
        strategy = variations[0][1]
        is_tuned = strategy.tune or tuned_parts(self.runner.study.experiment, strategy)
        for numbers, keys, rows in (self._tuned if is_tuned else self._fixed)(name):
            labels = places[numbers].hstack(key_columns(keys, [choices[n] for n in numbers]))
            yield labels[np.tile(np.arange(len(numbers)), rows.height // len(numbers))].hstack(rows)

    def _tuned(self, name: str) -> Iterator[_Rows]:
        for number, (_, strategy) in enumerate(self._grid.strategies[name]):
            for level, planner in zip(self._levels, self._planners, strict=True):
                yield self._alone(name, number, planner.plan(name, strategy), [level])

    def _alone(self, name: str, number: int, plan: Plan, levels: list[_Level]) -> _Rows:
        outcome = self.runner.follow(plan.stints, levels[0].pricing)
        if any(level.number == self._grid.judged_level for level in levels):
            self._plans[name, number] = Plan(plan.stints)
            if len(self._grid.strategies[name]) == 1:
                self._only_outcomes[name] = outcome
        return (
            [number],
            [self._identities.of_plan(plan, levels[0].pricing)],
            _priced(levels, outcome),
        )

    def _fixed(self, name: str) -> Iterator[_Rows]:
        runner, variations = self.runner, self._grid.strategies[name]
        numbers = {id(choice): number for number, (choice, _) in enumerate(variations)}
        portfolios = (runner.study.experiment.portfolio_of(one) for _, one in variations)
        reads_costs = any(portfolio.reads_costs for portfolio in portfolios)
        for sharing in [[level] for level in self._levels] if reads_costs else [self._levels]:
            pricing = max((level.pricing for level in sharing), key=lambda one: one.costs.bps)
            kept, variants = resolve_grid(runner, name, variations, pricing)
            if len(variations) == 1:
                yield self._alone(name, 0, Plan((Stint(tuple(variants)),)), sharing)
                continue
            spans, reduce = [runner.study.windows], partial(_priced, sharing)
            for _, indices, rows in runner.measure(variants, spans, pricing, reduce):
                keys = [self._identities.of_variant(variants[index], pricing) for index in indices]
                yield [numbers[id(kept[index])] for index in indices], keys, rows


def _priced(levels: Sequence[_Level], outcome: Outcome) -> pl.DataFrame:
    """The batch's rows at each level in turn."""
    tables, span = [], range(outcome.bars[0], outcome.bars[-1] + 1)
    for level in levels:
        performance = outcome.performance(level.pricing)
        sums = block_sums(performance.excess, outcome.bars, span)
        others = {key: value for key, value in level.choice.items() if key != BPS}
        fixed = {**others, "cost_bps": level.pricing.costs.bps, "level": level.number}
        columns = [
            *summarise(outcome, performance),
            *residual_moments(performance),
            pl.Series("block_sums", sums.reshape(len(sums), -1)),
            *(
                column.new_from_index(0, len(sums)).alias(key)
                for key, column in choice_columns([fixed]).items()
            ),
        ]
        tables.append(pl.DataFrame(columns))
    return pl.concat(tables, how="vertical_relaxed")
