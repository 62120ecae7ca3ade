"""From an experiment to a study: read its data, settle its defaults and lay out its folds."""

from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import BaseModel

from netedge.backtest.dataset import load_dataset
from netedge.backtest.study import Study
from netedge.backtest.warmup import Strategies, WarmUp, after_warm_up
from netedge.config.experiment import Experiment
from netedge.config.strategy import PredictionsSource
from netedge.core.arrays import Ints, as_slice
from netedge.core.errors import ConfigError, InputError, Problem, listing
from netedge.core.progress import Progress, Warn
from netedge.data.inputs import Inputs, load_inputs
from netedge.data.joins import Joined
from netedge.data.panel import DAY, Panel
from netedge.data.samples.markets import SURVIVORS_ONLY
from netedge.execution.fills import check_execution, default_fill
from netedge.execution.loop import IS_COMPILED
from netedge.features.settings import DEFAULT_HORIZON
from netedge.folds.fold import Fold, tested_bars
from netedge.folds.frequency import periods_per_year
from netedge.folds.walk_forward import DEFAULT_VAL_SIZE, walk_forward
from netedge.portfolio.schedule import ON_SIGNAL, decision_bars


def read_inputs(experiment: Experiment, progress: Progress) -> Inputs:
    with progress.stage("reading data"):
        stop = experiment.evaluation.holdout_start
        return load_inputs(experiment.data, experiment.universe, stop, progress.warn)


def with_symbols_of(inputs: Inputs, experiment: Experiment) -> Experiment:
    """For reading on past `inputs`: under `max_symbols`, no later listing takes another's place."""
    if not experiment.universe.max_symbols:
        return experiment
    traded = np.compress(inputs.members.any(axis=0), inputs.panel.symbols).tolist()
    return _with(experiment, universe=_with(experiment.universe, symbols=tuple(traded)))


def prepare(
    experiment: Experiment,
    inputs: Inputs,
    warn: Warn,
    folds: tuple[Fold, ...] = (),
    *,
    strategies: Strategies | None = None,
    not_before: WarmUp | None = None,
) -> Study:
    """`folds` are taken as they are, in place of those of `evaluation`.

    Otherwise they start after the warm-up of `strategies`, by default the experiment's own, and
    after `not_before`, that of other studies with which this one is compared.
    """
    experiment = _with_defaults(experiment, inputs.panel)
    label, evaluation = experiment.label, experiment.evaluation
    purge = (label.horizon or 0) + (
        experiment.execution.bars_to_fill if label.start == "fill" else 0
    )
    whole = folds or walk_forward(inputs.panel, evaluation, purge)
    if evaluation.has_folds:
        experiment = _with(experiment, evaluation=_with(evaluation, n_splits=len(whole)))
    dataset = load_dataset(experiment, inputs, warn)
    imported = [*dataset.predictions.values(), *dataset.weights.values()]
    warm_up = None
    if not folds:
        if strategies is None:
            strategies = {name: [one] for name, one in experiment.strategies.items()}
        folds = _shared_part(whole, imported, inputs.panel, warn)
        folds = folds[-(evaluation.max_folds or len(folds)) :]
        if strategies:
            folds, warm_up = after_warm_up(experiment, dataset, folds, strategies, warn, not_before)
    study = Study(experiment, dataset, purge, folds, warm_up)
    _check_validation_bars(study, warn)
    study.cost_model(warn=warn)  # so that a fault in the costs shows before any fitting
    if experiment.account.lot and not inputs.panel.has_share_prices:
        message = "whole lots need share prices, and the data has only returns."
        raise ConfigError(Problem(("account", "lot"), message))
    if not IS_COMPILED:
        warn(
            "netedge was installed without a C compiler, so its loops run as plain Python, with "
            "the same results and far more slowly. Install one, and then netedge again."
        )
    if dataset.survivors_only:
        warn(SURVIVORS_ONLY)
    return study


def _with[Model: BaseModel](settings: Model, **values: Any) -> Model:
    return settings.model_copy(update=values)


def _with_defaults(experiment: Experiment, panel: Panel) -> Experiment:
    label, evaluation, features = experiment.label, experiment.evaluation, experiment.features
    execution = _with(experiment.execution, fill=experiment.execution.fill or default_fill(panel))
    check_execution(panel, execution)
    default_sets = () if experiment.data.features else ("price",)
    return _with(
        experiment,
        label=_with(label, horizon=label.horizon or _default_horizon(experiment, panel)),
        features=_with(features, sets=default_sets if features.sets is None else features.sets),
        execution=execution,
        evaluation=_with(
            evaluation,
            periods_per_year=evaluation.periods_per_year or periods_per_year(panel),
            val_size=(evaluation.val_size or DEFAULT_VAL_SIZE) if evaluation.has_folds else None,
        ),
    )


def _default_horizon(experiment: Experiment, panel: Panel) -> int:
    """About a month of bars; within the day, the shortest time between rebalances."""
    if panel.is_daily:
        return DEFAULT_HORIZON
    if not panel.intraday:
        return max(round(30 * DAY / panel.spacing), 1)
    scored = [experiment.portfolio_of(s) for s in experiment.strategies.values() if s.has_scores]
    schedules = {portfolio.schedule for portfolio in scored or [experiment.portfolio.for_rule()]}
    gaps = [
        np.diff(decision_bars(panel, range(panel.n_bars), schedule))
        for schedule in schedules - {ON_SIGNAL}
    ]
    return min((int(np.median(apart)) for apart in gaps if apart.size), default=1)


def _shared_part(
    folds: tuple[Fold, ...], predictions: list[Joined], panel: Panel, warn: Warn
) -> tuple[Fold, ...]:
    """The folds, cut to the bars that every file of predictions or weights covers."""
    whole = tested_bars(folds)
    start, stop = whole.start, whole.stop
    for joined in predictions:
        covered: Ints = np.flatnonzero((joined.row >= 0).any(axis=1))
        last = int(covered[-1]) + panel.from_forward_returns  # whose rows earn on the next bar
        start, stop = max(start, int(covered[0])), min(stop, last + 1)
    what = (
        "predictions"
        if all(isinstance(j.source, PredictionsSource) for j in predictions)
        else "files"
    )
    if start >= stop:
        paths = listing(joined.source.path for joined in predictions)
        raise InputError(
            f"The {what} ({paths}) share no bar with each other and the validation span, "
            f"{panel.when(whole.start)} to {panel.when(whole.stop - 1)}."
        )
    if range(start, stop) != whole:
        warn(
            f"The {what} cover only {panel.when(start)} to {panel.when(stop - 1)} of the "
            f"validation span ({panel.when(whole.start)} to {panel.when(whole.stop - 1)}). "
            "All strategies are judged on that part."
        )
    cut = (replace(f, test=range(max(f.test.start, start), min(f.test.stop, stop))) for f in folds)
    return tuple(fold for fold in cut if fold.test)


def _check_validation_bars(study: Study, warn: Warn) -> None:
    panel, bars = study.panel, study.validation
    span = f"{panel.when(bars.start)} to {panel.when(bars.stop - 1)}"
    if len(bars) < 2:
        raise InputError(f"Too little history: one bar ({span}) gives no return to judge.")
    if not study.eligible[as_slice(bars)].any():
        raise InputError(
            f"No symbol is eligible on any validation bar ({span}). Check universe, and that "
            "any file with sets_universe covers those dates."
        )
    if (thin := np.flatnonzero(panel.thin[as_slice(bars)]) + bars.start).size:
        warn(
            f"{thin.size:,} thin bar(s), with under half of the live symbols priced: "
            f"{listing(map(panel.when, thin), 3)}. Decisions move to the full bar before, and "
            "fills to the one after."
        )
