"""A strategy on every path of combinatorial cross-validation."""

from dataclasses import replace

import polars as pl

from netedge.backtest.result import Result
from netedge.backtest.runner import Runner
from netedge.backtest.schedule import Tuner
from netedge.backtest.study import Study
from netedge.config.strategy import Strategy
from netedge.execution.cost_model import CostModel
from netedge.folds.combinatorial import combinatorial_paths
from netedge.metrics.registry import SUMMARY_METRICS
from netedge.signals.signal import fitted_in


def path_studies(study: Study) -> list[Study]:
    """The study as its scheme evaluates it: once for each path, and the first is the one shown."""
    evaluation = study.experiment.evaluation
    if evaluation.scheme != "cpcv":
        return [study]
    paths = combinatorial_paths(study.panel, evaluation, study.purge, study.folds)
    return [replace(study, folds=folds) for folds in paths]


def paths_table(
    runner: Runner, paths: list[Study], first: Result, strategy: Strategy, cost_model: CostModel
) -> pl.DataFrame | None:
    """Every metric on each path, given the result on the first. None if there is only that."""
    if len(paths) == 1:
        return None
    segments = [result.schedule.segments[0] for result in first.with_members]
    learns = any(one.bars is not None or fitted_in([one.variants[0].signal]) for one in segments)
    performances = [first.performance] * len(paths)
    for number, study in enumerate(paths[1:] if learns else (), start=1):
        own = runner.on(study)
        schedule = Tuner(own, cost_model).schedule(first.name, strategy)
        performances[number] = own.follow(schedule.segments, cost_model).performance
    metrics = {
        name: [metric.of(p)[0] for p in performances] for name, metric in SUMMARY_METRICS.items()
    }
    return pl.DataFrame({"path": range(len(paths)), **metrics}).fill_nan(None)


def path_folds_table(paths: list[Study]) -> pl.DataFrame:
    """A row for each range of bars that a path's fold trains or is tested on, ends included."""
    rows = [
        (path, number, role, bars.start, bars.stop - 1)
        for path, study in enumerate(paths)
        for number, fold in enumerate(study.folds)
        for role, ranges in (("train", fold.train), ("test", [fold.test]))
        for bars in ranges
    ]
    table = pl.DataFrame(rows, ["path", "fold", "role", "start", "end"], orient="row")
    times = paths[0].panel.time_column
    return table.with_columns(**{end: times(table[end].to_numpy()) for end in ("start", "end")})
