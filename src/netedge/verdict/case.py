"""A strategy on trial: its result, its edge, and the ways to try it again."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import polars as pl

from netedge.analytics.edge import edge_rows, expectations, pooled
from netedge.backtest.result import Result
from netedge.backtest.runner import Runner
from netedge.backtest.simulation import Simulation
from netedge.backtest.study import Study
from netedge.data.inputs import Inputs
from netedge.data.panel import Panel
from netedge.execution.cost_model import CostModel
from netedge.stats.luck import LEVEL, Luck
from netedge.verdict.leakage import Finding
from netedge.verdict.suspect_prices import SuspectPrices, suspect_prices


@dataclass(frozen=True)
class Evidence:
    """The test of one edge. Figures are None where they are undefined."""

    edge: float | None
    p_adjusted: float | None
    edge_shrunk: float | None
    edge_low: float | None
    edge_high: float | None
    years_needed: float | None

    @classmethod
    def of(cls, row: pl.DataFrame, luck: Luck) -> Evidence:
        return cls(**expectations(row, luck).row(0, named=True))

    @property
    def is_proven(self) -> bool:
        return self.p_adjusted is not None and self.p_adjusted <= LEVEL


@dataclass(frozen=True, eq=False)
class Case:
    runner: Runner
    result: Result
    cost_model: CostModel
    findings: Sequence[Finding] = ()
    paths: pl.DataFrame | None = None
    settings: Mapping[str, Any] | None = None
    row: int | None = None
    """In a sweep, the grid's values and the table's row."""
    pbo: float | None = None
    offsets: Sequence[Result] = ()
    """In a sweep over `offset`, the result at each. Their mean is judged."""

    @property
    def study(self) -> Study:
        return self.runner.study

    @property
    def results(self) -> Sequence[Result]:
        return self.offsets or [self.result]

    @cached_property
    def edges(self) -> pl.DataFrame:
        """A row for each of `results`."""
        return _edges([result.simulation for result in self.results])

    @cached_property
    def edge(self) -> pl.DataFrame:
        return pooled(self.edges)

    def edge_at_multiple(self, multiple: float) -> pl.DataFrame:
        """Of the same trades at a multiple of their cost."""
        rows = (edge_rows(r.simulation, r.performance.at_multiple(multiple)) for r in self.results)
        return pooled(pl.concat(rows))

    def edge_in(self, study: Study, cost_model: CostModel | None = None) -> pl.DataFrame:
        """Of the same scores and tuning choices, traded under other assumptions."""
        runner, cost_model = self.runner.on(study), cost_model or self.cost_model
        return pooled(
            _edges([runner.follow(r.schedule.segments, cost_model) for r in self.results])
        )

    def edge_delayed(self, bars: int) -> pl.DataFrame:
        experiment = self.study.experiment
        later = experiment.execution.model_copy(update={"delay": experiment.execution.delay + bars})
        slower = experiment.model_copy(update={"execution": later})
        return self.edge_in(replace(self.study, experiment=slower))

    def edge_with(self, inputs: Inputs) -> pl.DataFrame:
        return self.edge_in(self._study_with(inputs))

    @cached_property
    def suspect_prices(self) -> SuspectPrices | None:
        return suspect_prices(self.result.simulation)

    def traded_at(self, panel: Panel) -> Simulation:
        runner = self.runner.on(self._study_with(replace(self.study.inputs, panel=panel)))
        return runner.follow(self.result.schedule.segments, self.cost_model)

    def _study_with(self, inputs: Inputs) -> Study:
        return replace(self.study, dataset=replace(self.study.dataset, inputs=inputs))


def _edges(simulations: Sequence[Simulation]) -> pl.DataFrame:
    return pl.concat(edge_rows(simulation, simulation.performance) for simulation in simulations)
