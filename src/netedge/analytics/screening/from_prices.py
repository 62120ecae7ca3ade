"""The rows to screen, from an experiment's features and labels."""

import numpy as np
import polars as pl

from netedge.analytics.screening.sample import (
    ALL,
    TRAIN,
    VALIDATION,
    RowGroups,
    ScreeningSample,
    calendar_of,
    require_room,
)
from netedge.backtest.prepare import prepare, read_inputs
from netedge.backtest.variants import Resolver
from netedge.config.experiment import Experiment
from netedge.core.errors import ConfigError, InputError, Problem, suggest
from netedge.core.progress import Progress


def sample_of_prices(experiment: Experiment, progress: Progress) -> ScreeningSample:
    """The experiment's features and labels on every bar. Validation bars are left unread."""
    inputs, settings = read_inputs(experiment, progress), experiment.factors
    # The folds that max_folds drops are validation data all the same.
    evaluation = experiment.evaluation.model_copy(update={"max_folds": None})
    study = prepare(
        experiment.model_copy(update={"evaluation": evaluation}),
        inputs,
        progress.warn,
        strategies={},
    )
    validation = min(fold.test.start for fold in study.folds)
    stop = study.panel.n_bars if settings.split == ALL else max(validation - study.purge, 0)
    counts = study.eligible[:stop].sum(axis=1)
    if not (bars := np.flatnonzero(counts)).size:
        raise InputError(
            "No label resolves before the first validation bar, so screening would spend the "
            "validation data. Set some aside, as with evaluation: {train_size: 5Y, val_size: 1Y}, "
            "or screen everything with --split all."
        )
    resolver, groups = Resolver(study, progress.warn), study.inputs.groups
    features = (
        resolver.default_features
        if not settings.features
        else resolver.features(settings.features, ("factors", "features"))
    )
    if not features:
        raise ConfigError(Problem(("factors", "features"), "there are no features to screen"))
    if settings.by and settings.by not in groups:
        message = f"data.groups has no column '{settings.by}'.{suggest(settings.by, groups)}"
        raise ConfigError(Problem(("factors", "by"), message))
    controls = settings.controls or ()
    numbers = [name for name in controls if name not in groups]
    nodes = features | resolver.features(numbers, ("factors", "controls"))
    require_room(len(nodes), int(counts.sum()), 4)
    with progress.stage("computing features"):
        rows = study.dataset.scorer.engine(range(stop)).rows(list(nodes.values()))
    columns, cells = dict(zip(nodes, rows, strict=True)), study.eligible[:stop]

    def row_groups(name: str) -> RowGroups:
        return RowGroups(groups[name].names, groups[name].codes[:stop][cells])

    return ScreeningSample(
        config=study.experiment,
        calendar=calendar_of(study.panel.timestamps[bars], intraday=study.panel.intraday),
        first_row=np.append(0, counts[bars].cumsum()),
        features={name: columns[name] for name in features},
        target=study.labels[:stop][cells],
        controls={name: row_groups(name) if name in groups else columns[name] for name in controls},
        groups=row_groups(settings.by) if settings.by else None,
        prices=study.panel,
        symbols=None,
        split=pl.Series("split", np.where(bars < validation, TRAIN, VALIDATION)),
        screened=np.ones(len(bars), bool),
        folds=(),
        hashes=study.hashes,
    )
