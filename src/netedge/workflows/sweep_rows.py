"""One study's rows of a sweep. Each batch is reduced where it is traded, to a few figures a row."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from netedge.analytics.edge import edge_rows
from netedge.analytics.summary import residual_moments, summarise
from netedge.analytics.tables import choice_columns
from netedge.backtest.result import Result, result_of
from netedge.backtest.runner import Runner
from netedge.backtest.schedule import ParameterSchedule, Tuner, tuned_parts
from netedge.backtest.simulation import Simulation
from netedge.backtest.trading import Segment, trade
from netedge.backtest.tuning import resolve_grid
from netedge.config.grid import Choice
from netedge.config.sweep_grid import BPS, SweepGrid
from netedge.execution.cost_model import CostModel
from netedge.stats.overfitting import block_sums
from netedge.verdict.trials import Identities, Keys, key_columns

_Rows = tuple[list[int], list[Keys], pl.DataFrame]
"""Some variations' numbers and keys, and their rows at each level in turn."""


@dataclass(frozen=True)
class _Level:
    """One level of costs."""

    number: int
    choice: Choice
    cost_model: CostModel


class StudyRows:
    """Rows have the summary's columns, the grid's, the trial log's, the edge's, the residual's
    moments and `block_sums`; and `study`, `variation` and `level`, their places in the grid."""

    def __init__(self, runner: Runner, grid: SweepGrid, number: int) -> None:
        self.runner, self.number, self._grid = runner, number, grid
        self._identities = Identities(runner.study)
        self._levels = [
            _Level(index, choice, runner.study.cost_model(experiment))
            for index, (choice, experiment) in enumerate(grid.levels)
        ]
        self._tuners = [Tuner(runner, level.cost_model) for level in self._levels]
        # What the verdict will need again, at its level of costs.
        self._schedules: dict[tuple[str, int], ParameterSchedule] = {}
        self._only_simulations: dict[str, Simulation] = {}

    @property
    def judged_cost_model(self) -> CostModel:
        return self._levels[self._grid.judged_level].cost_model

    def judged_result(self, name: str, variation: int) -> Result:
        """One row in full. Batches are not kept, so one that was in a batch is traded again."""
        strategy = self._grid.strategies[name][variation][1]
        tuner = self._tuners[self._grid.judged_level]
        schedule = self._schedules.get((name, variation)) or tuner.schedule(name, strategy)
        simulation = self._only_simulations.get(name)
        return result_of(self.runner, name, schedule, self.judged_cost_model, {}, simulation)

    def of(self, name: str) -> Iterator[pl.DataFrame]:
        variations, shared = self._grid.strategies[name], self._grid.studies[self.number][0]
        choices = [shared | choice for choice, _ in variations]
        places = pl.DataFrame({"variation": range(len(choices)), **choice_columns(choices)})
        places = places.with_columns(study=self.number, strategy=pl.lit(name))
        strategy = variations[0][1]
        is_tuned = strategy.tune or tuned_parts(self.runner.study.experiment, strategy)
        # A book's members are resolved, and may decide, by the level of costs.
        rows_of = self._one_by_one if is_tuned or strategy.combine else self._fixed
        for numbers, keys, rows in rows_of(name):
            labels = places[numbers].hstack(key_columns(keys, [choices[n] for n in numbers]))
            yield labels[np.tile(np.arange(len(numbers)), rows.height // len(numbers))].hstack(rows)

    def _one_by_one(self, name: str) -> Iterator[_Rows]:
        for number, (_, strategy) in enumerate(self._grid.strategies[name]):
            for level, tuner in zip(self._levels, self._tuners, strict=True):
                yield self._alone(name, number, tuner.schedule(name, strategy), [level])

    def _alone(
        self, name: str, number: int, schedule: ParameterSchedule, levels: list[_Level]
    ) -> _Rows:
        study, costs = self.runner.study, [level.cost_model for level in levels]
        fits = self.runner.fits_of(schedule.segments)
        simulations = trade(study, schedule.segments, study.windows, costs, fits, keep_records=True)
        for level, simulation in zip(levels, simulations, strict=True):
            if level.number != self._grid.judged_level:
                continue
            self._schedules[name, number] = ParameterSchedule(schedule.segments)
            if len(self._grid.strategies[name]) == 1:
                self._only_simulations[name] = simulation
        return (
            [number],
            [self._identities.of_schedule(schedule, levels[0].cost_model)],
            _priced(levels, *simulations),
        )

    def _fixed(self, name: str) -> Iterator[_Rows]:
        runner, variations = self.runner, self._grid.strategies[name]
        numbers = {id(choice): number for number, (choice, _) in enumerate(variations)}
        portfolios = (runner.study.experiment.portfolio_of(one) for _, one in variations)
        reads_costs = any(portfolio.reads_costs for portfolio in portfolios)
        for sharing in [[level] for level in self._levels] if reads_costs else [self._levels]:
            cost_model = max((level.cost_model for level in sharing), key=lambda one: one.costs.bps)
            kept, variants = resolve_grid(runner, name, variations, cost_model)
            if len(variations) == 1:
                yield self._alone(name, 0, ParameterSchedule((Segment(tuple(variants)),)), sharing)
                continue
            spans, reduce = [runner.study.windows], partial(_priced, sharing)
            for _, indices, rows in runner.measure(
                variants, spans, [level.cost_model for level in sharing], reduce
            ):
                keys = [
                    self._identities.of_variant(variants[index], cost_model) for index in indices
                ]
                yield [numbers[id(kept[index])] for index in indices], keys, rows


def _priced(levels: Sequence[_Level], *simulations: Simulation) -> pl.DataFrame:
    """The batch's rows at each level in turn."""
    tables = []
    for level, simulation in zip(levels, simulations, strict=True):
        performance, span = (
            simulation.performance,
            range(simulation.bars[0], simulation.bars[-1] + 1),
        )
        sums = block_sums(performance.excess, simulation.bars, span)
        others = {key: value for key, value in level.choice.items() if key != BPS}
        fixed = {**others, "cost_bps": level.cost_model.costs.bps, "level": level.number}
        columns = [
            *summarise(simulation, performance),
            *residual_moments(performance),
            *edge_rows(simulation, performance),
            pl.Series("block_sums", sums.reshape(len(sums), -1)),
            *(
                column.new_from_index(0, len(sums)).alias(key)
                for key, column in choice_columns([fixed]).items()
            ),
        ]
        tables.append(pl.DataFrame(columns))
    return pl.concat(tables, how="vertical_relaxed")
