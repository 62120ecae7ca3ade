"""Choose a variant for each fold from its training window alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from netedge.backtest.runner import Runner
from netedge.backtest.simulation import Simulation
from netedge.backtest.study import Study
from netedge.backtest.variants import FLAT, ThresholdsError, Variant
from netedge.backtest.warmup import first_compared_bar
from netedge.config.grid import Choice
from netedge.config.strategy import Strategy, Tune
from netedge.config.variation import tuning_variants
from netedge.core.arrays import Floats
from netedge.core.errors import ConfigError, Problem
from netedge.execution.cost_model import CostModel
from netedge.folds.combinatorial import inner_combinatorial_folds
from netedge.folds.fold import Fold, Window
from netedge.folds.walk_forward import inner_folds
from netedge.metrics.registry import METRICS
from netedge.signals.signal import fitted_in
from netedge.stats.overfitting import BLOCKS, block_sums

if TYPE_CHECKING:
    from netedge.backtest.schedule import ParameterSchedule

_Span = tuple[Window, ...]


@dataclass(frozen=True, eq=False)
class Tuning:
    metric: str
    choices: list[Choice]
    variants: list[Variant]
    in_sample: Floats
    """(folds, variants)"""
    out_of_sample: Floats
    """(folds, variants), each from a flat start. Never used to choose."""
    benchmark: Floats
    """(folds, 2) in and out of sample, before costs."""
    block_sums: Floats
    """(variants, 3, blocks) of the out-of-sample returns, for PBO."""
    period_sums: Floats
    """(variants, periods) of their residuals, for the trial log."""

    def chosen(self, fold: int) -> int | None:
        """The best in sample, and of equals the first; None if no variant has a metric."""
        values = self.in_sample[fold]
        if np.isnan(values).all():
            return None
        return int((np.nanargmin if METRICS[self.metric].lower_is_better else np.nanargmax)(values))

    def variant(self, fold: int) -> Variant:
        chosen = self.chosen(fold)
        return FLAT if chosen is None else self.variants[chosen]


def tune(
    runner: Runner,
    name: str,
    strategy: Strategy,
    cost_model: CostModel,
    schedules: Mapping[str, ParameterSchedule] = {},
) -> Tuning:
    """`schedules` are those of a book's members."""
    study, settings = runner.study, strategy.tune
    assert settings
    grid = tuning_variants(name, strategy)
    choices, variants = resolve_grid(runner, name, grid, cost_model, schedules)
    fitted = bool(fitted_in(variant.signal for variant in variants))
    first = first_compared_bar(study.experiment, study.dataset, name, strategy)
    pairs = [_spans(study, name, settings, fold, first, fitted=fitted) for fold in study.folds]
    # An isolated window is one fold's validation and the next one's training, and is traded once.
    spans = list(dict.fromkeys(span for pair in pairs for span in pair))
    at = np.array([[spans.index(span) for span in pair] for pair in pairs])
    values, sums = np.empty((len(spans), len(variants))), np.zeros((len(variants), 3, BLOCKS))
    by_period = np.zeros((len(variants), len(study.periods.starts)))
    reduce = partial(_measured, settings.metric)
    for span, indices, (metric, tested) in runner.measure(variants, spans, [cost_model], reduce):
        values[span, indices] = metric
        if tested and span in at[:, 1]:
            sums[indices] += tested[0]
            by_period[indices] += tested[1]
    benchmark = np.array([_benchmark_metric(study, settings.metric, span) for span in spans])
    tuning = Tuning(
        settings.metric,
        choices,
        variants,
        values[at[:, 0]],
        values[at[:, 1]],
        benchmark[at],
        sums,
        by_period,
    )
    if flat := [str(fold) for fold in range(len(pairs)) if tuning.chosen(fold) is None]:
        runner.progress.warn(
            f"{name}: no variant has a {settings.metric} in the training window of fold "
            f"{', '.join(flat)}, so the strategy is flat there."
        )
    return tuning


def resolve_grid(
    runner: Runner,
    name: str,
    grid: Sequence[tuple[Choice, Strategy]],
    cost_model: CostModel,
    schedules: Mapping[str, ParameterSchedule] = {},
) -> tuple[list[Choice], list[Variant]]:
    """The variants that make sense, and their choices."""
    choices, variants, refusal = [], [], None
    for choice, strategy in grid:
        try:
            variants.append(
                runner.resolver.variant(name, strategy, cost_model, schedules=schedules)
            )
            choices.append(choice)
        except ThresholdsError as error:
            refusal = error
    if refusal:
        if not variants:
            raise refusal
        runner.progress.warn(
            f"{name}: left out {len(grid) - len(variants):,} of {len(grid):,} variants: "
            f"{refusal.problems[0].message}."
        )
    return choices, variants


def _spans(
    study: Study, name: str, settings: Tune, fold: Fold, first: int, *, fitted: bool
) -> tuple[_Span, _Span]:
    """Where a fold's variants are judged, in sample from the bar `first`, and out of it."""
    evaluation = study.experiment.evaluation
    is_cpcv = evaluation.scheme == "cpcv"
    samples = [
        warm
        for bars in (fold.train if is_cpcv else [fold.in_sample])
        if len(warm := range(max(bars.start, first), bars.stop)) > 1
    ]
    if (size := sum(map(len, samples))) < 2 * (settings.inner_splits + 1 if fitted else 1):
        message = f"too little history: the training window for {study.panel.when(fold.test.start)}"
        raise ConfigError(Problem(("strategies", name, "tune"), f"{message} has {size} bars"))

    def window(bars: range, folds: tuple[Fold, ...], *views: range) -> Window:
        return Window(
            bars, folds, views if evaluation.isolate_windows else (range(study.panel.n_bars),)
        )

    if not fitted:
        return tuple(window(bars, (), bars) for bars in samples), (
            window(fold.test, (), fold.test),
        )
    outside = (window(fold.test, (fold,), fold.in_sample, fold.test),)
    if is_cpcv:
        inner = inner_combinatorial_folds(fold, study.purge, settings.inner_splits)
        return tuple(window(one.test, (one,)) for one in inner), outside
    inner = inner_folds(study.panel, evaluation, study.purge, fold, settings.inner_splits)
    if not inner[0].train:
        message = (
            f"too little history: the training window for {study.panel.when(fold.test.start)} is "
            f"cut into {settings.inner_splits + 1} parts, and purging leaves nothing of the first. "
            "Raise train_size, or lower inner_splits, label.horizon or embargo."
        )
        raise ConfigError(Problem(("strategies", name, "tune"), message))
    tested = range(max(inner[0].test.start, first), fold.in_sample.stop)
    return (window(tested, inner, fold.in_sample),), outside


def _measured(metric: str, simulation: Simulation) -> tuple[Floats, tuple[Floats, Floats] | None]:
    """The metric and, over a validation window, the sums that PBO and the trial log need."""
    performance, folds = simulation.performance, simulation.study.folds
    values = np.where(performance.ruined, np.nan, METRICS[metric].of(performance))
    if not any(fold.test == simulation.windows[0].bars for fold in folds):
        return values, None
    study, bars = simulation.study, simulation.bars
    summed = partial(study.periods.sums, first=bars[0] - study.validation.start)
    by_period = summed(performance.excess) - np.outer(performance.hedge, summed(performance.market))
    return values, (block_sums(performance.excess, bars, study.validation), by_period)


def _benchmark_metric(study: Study, metric: str, span: _Span) -> float:
    held = Simulation.unscored(study, tuple(study.benchmark(window.bars) for window in span))
    return float(METRICS[metric].of(held.performance)[0])
