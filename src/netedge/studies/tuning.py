"""Choose a variant for each fold from its training window alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from netedge.config.grid import Choice
from netedge.config.strategy import Strategy, Tune
from netedge.config.variation import tuning_variants
from netedge.core.arrays import Floats
from netedge.core.errors import ConfigError, Problem
from netedge.costs.terms import Pricing
from netedge.folds.fold import Fold, Window
from netedge.folds.walk_forward import inner_folds
from netedge.signals.signal import Signal, fitted_in
from netedge.stats.metrics import METRICS
from netedge.stats.performance import Performance
from netedge.studies.benchmark import benchmark_ledger
from netedge.studies.outcome import Outcome
from netedge.studies.runner import Runner
from netedge.studies.study import Study
from netedge.studies.variants import FLAT, ThresholdsError, Variant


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

    def chosen(self, fold: int) -> int | None:
        """The best in sample, and of equals the first; None if no variant has a metric."""
        values = self.in_sample[fold]
        if np.isnan(values).all():
            return None
        return int((np.nanargmin if METRICS[self.metric].lower_is_better else np.nanargmax)(values))

    def variant(self, fold: int) -> Variant:
        chosen = self.chosen(fold)
        return FLAT if chosen is None else self.variants[chosen]


def tune(runner: Runner, name: str, strategy: Strategy, pricing: Pricing) -> Tuning:
    study, settings = runner.study, strategy.tune
    assert settings
    choices, variants = resolve_grid(runner, name, tuning_variants(name, strategy), pricing)
    fitted = bool(fitted_in(variant.signal for variant in variants))
    pairs = [_windows(study, name, settings, fold, fitted=fitted) for fold in study.folds]
    # An isolated window is one fold's validation and the next one's training, and is traded once.
    windows = list(dict.fromkeys(window for pair in pairs for window in pair))
    values = np.empty((len(windows), len(variants)))
    reduce = partial(_metric, settings.metric, pricing)
    for window, indices, result in runner.measure(
        variants, [(w,) for w in windows], pricing, reduce
    ):
        values[window, indices] = result
    benchmark = np.array([_benchmark_metric(study, settings.metric, w) for w in windows])
    at = np.array([[windows.index(window) for window in pair] for pair in pairs])
    tuning = Tuning(
        settings.metric, choices, variants, values[at[:, 0]], values[at[:, 1]], benchmark[at]
    )
    if flat := [str(fold) for fold in range(len(pairs)) if tuning.chosen(fold) is None]:
        runner.journal.warn(
            f"{name}: no variant has a {settings.metric} in the training window of fold "
            f"{', '.join(flat)}, so the strategy is flat there."
        )
    return tuning


def resolve_grid(
    runner: Runner,
    name: str,
    grid: Sequence[tuple[Choice, Strategy]],
    pricing: Pricing,
    chosen: Mapping[str, Signal] = {},
) -> tuple[list[Choice], list[Variant]]:
    """The variants that make sense, and their choices."""
    choices, variants, refusal = [], [], None
    for choice, strategy in grid:
        try:
            variants.append(runner.resolver.variant(name, strategy, pricing, chosen))
            choices.append(choice)
        except ThresholdsError as error:
            refusal = error
    if refusal:
        if not variants:
            raise refusal
        runner.journal.warn(
            f"{name}: left out {len(grid) - len(variants):,} of {len(grid):,} variants: "
            f"{refusal.problems[0].message}."
        )
    return choices, variants


def _windows(
    study: Study, name: str, settings: Tune, fold: Fold, *, fitted: bool
) -> tuple[Window, Window]:
    """Where a fold's variants are judged, in sample and out of it."""
    evaluation, sample = study.experiment.evaluation, fold.in_sample
    if len(sample) < 2 * (settings.inner_splits + 1 if fitted else 1):
        message = f"too little history: the training window before {study.panel.when(sample.stop)}"
        raise ConfigError(
            Problem(("strategies", name, "tune"), f"{message} has {len(sample)} bars")
        )

    def window(bars: range, folds: tuple[Fold, ...], *views: range) -> Window:
        return Window(
            bars, folds, views if evaluation.isolate_windows else (range(study.panel.n_bars),)
        )

    if not fitted:
        return window(sample, (), sample), window(fold.test, (), fold.test)
    inner = inner_folds(study.panel, evaluation, study.purge, fold, settings.inner_splits)
    tested = range(inner[0].test.start, sample.stop)
    return window(tested, inner, sample), window(fold.test, (fold,), sample, fold.test)


def _metric(metric: str, pricing: Pricing, outcome: Outcome) -> Floats:
    performance = outcome.performance(pricing)
    return np.where(performance.ruined, np.nan, METRICS[metric].of(performance))


def _benchmark_metric(study: Study, metric: str, window: Window) -> float:
    none = np.zeros(0, int)
    no_scores = np.empty((1, 0, len(study.panel.symbols)))
    ledger = benchmark_ledger(study, window.bars)
    outcome = Outcome(study, (ledger,), none, no_scores, np.zeros(1, int))
    return float(
        METRICS[metric].of(Performance(outcome, {"none": np.zeros_like(outcome.gross)}))[0]
    )
