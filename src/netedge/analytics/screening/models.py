"""Models compared on a panel, through the same fitting as a backtest's.

Fitting works on bars x symbols. A panel's periods are the bars, and a row's place within its period
is its column.
"""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import polars as pl

from netedge.analytics.fits import NamedFit, fit_tables
from netedge.analytics.predictions import groups_table
from netedge.analytics.screening.sample import TRAIN, VALIDATION, ScreeningSample
from netedge.backtest.runner import Resources
from netedge.core.arrays import Floats, Singles, as_slice, finite
from netedge.core.errors import ConfigError, Key, Problem, suggest
from netedge.core.span import Span
from netedge.features.node import COLUMN, Node
from netedge.folds.fold import Fold, Window, tested_bars
from netedge.folds.walk_forward import walk_forward
from netedge.runtime.fingerprint import own_code
from netedge.runtime.tasks import content_key
from netedge.signals.signal import Fitted
from netedge.signals.training_data import TrainingData
from netedge.stats.direction import Direction
from netedge.stats.quantiles import QuantilePortfolios
from netedge.stats.ranking import information_coefficient
from netedge.stats.screening import Batch, r_squared
from netedge.stats.series import Estimate
from netedge.stats.significance import CosineTest

_DIRECTION = ("accuracy", "base_rate", "precision", "recall", "f1", "auc", "matthews")


def _training_data(sample: ScreeningSample, whole: Batch, labels: Floats) -> TrainingData:
    def feature_rows(nodes: Sequence[Node], _: range) -> Singles:
        columns = [sample.features[str(node.options[0])] for node in nodes]
        with np.errstate(over="ignore"):
            return finite(np.array(columns, np.float32))

    symbols = None
    if sample.symbols is not None:
        names = sample.symbols.to_numpy().astype(np.str_)
        symbols = np.zeros(whole.cells.shape, names.dtype)
        symbols[whole.cells] = names
    settings = sample.config.factors.model_dump(include={"panel", "target", "normalize"})
    rows = sample.hashes, settings, sample.calendar.n_bars, sample.horizon
    return TrainingData(
        calendar=sample.calendar,
        eligible=whole.cells,
        symbols=symbols,
        feature_rows=feature_rows,
        labels=lambda: labels,
        purge=sample.horizon,
        key=lambda: content_key(own_code(), *rows),
    )


def model_tables(sample: ScreeningSample, resources: Resources) -> dict[str, pl.DataFrame]:
    n_periods = sample.calendar.n_bars
    signals, folds = _signals(sample), sample.folds or (_fold_of_split(sample),)
    tested = tested_bars(folds)
    window = Window(tested, folds, (range(n_periods),))
    whole = Batch.of(sample.first_row, 0, n_periods)
    labels = whole.grid(sample.target)
    fitter = resources.fitter(_training_data(sample, whole, labels), sample.config.seed)
    fits = fitter.fit(dict.fromkeys(signals.values()), [window])
    fitter.release()

    in_test = np.isin(np.arange(n_periods), tested)
    parts = {VALIDATION: in_test} if sample.folds else sample.splits
    rows, by_fold, groups, learnt = [], [], [], []
    for name, signal in signals.items():
        scores = np.full(labels.shape, np.nan)
        for number, fold in enumerate(folds):
            at = as_slice(fold.test)
            fit = fits[signal.key, fold, window.views]
            scores[at] = fit.scores
            learnt.append(NamedFit(name, number, list(signal.features), fit))
            if sample.folds:
                figures, _ = _judged(sample, signal, scores[at], labels[at], sample.times[at])
                by_fold.append({"model": name, "fold": number, **figures})
        for split, periods in parts.items():
            if split != TRAIN:
                times = sample.times.filter(periods)
                figures, table = _judged(sample, signal, scores[periods], labels[periods], times)
                rows.append({"model": name, "split": split, **figures})
                keys = pl.lit(name).alias("model"), pl.lit(split).alias("split")
                groups.append(table.select(*keys, pl.all()))
    tables = {"models": _table(rows), "model_groups": pl.concat(groups)}
    tables |= {f"model_{name}": table for name, table in fit_tables("model", learnt).items()}
    return tables | ({"model_folds": _table(by_fold)} if by_fold else {})


def _signals(sample: ScreeningSample) -> dict[str, Fitted]:
    signals = {}
    for name, settings in sample.config.factors.models.items():
        key = ("factors", "models", name)
        nodes = _columns(sample, settings.features or sample.features, (*key, "features"))
        weight = None
        if column := settings.sample_weight:
            weight = _columns(sample, [column], (*key, "sample_weight"))[column]
        signals[name] = Fitted.of(settings.fitted_model(), nodes, weight)
    return signals


def _columns(sample: ScreeningSample, names: Collection[str], key: Key) -> dict[str, Node]:
    for unknown in (name for name in names if name not in sample.features):
        message = f"'{unknown}' is not a screened feature.{suggest(unknown, sample.features)}"
        raise ConfigError(Problem(key, message))
    return {name: Node(COLUMN, options=(name,)) for name in names}


def _fold_of_split(sample: ScreeningSample) -> Fold:
    """Train on `train`, purged, and test on all that follows."""
    train = sample.splits.get(TRAIN, np.zeros(1, bool))
    stop = int(train.sum())
    if not (0 < stop < len(train) and train[:stop].all()):
        message = (
            "comparing models needs a split column whose train comes before the rest, or folds "
            "such as evaluation: {train_size: 10Y, val_size: 1Y}"
        )
        raise ConfigError(Problem(("factors", "models"), message))
    sizes = {"train_size": Span(stop), "val_size": Span(len(train) - stop), "anchor": "start"}
    evaluation = sample.config.evaluation.model_copy(update=sizes)
    return walk_forward(sample.calendar, evaluation, sample.horizon)[0]


def _judged(
    sample: ScreeningSample, signal: Fitted, scores: Floats, labels: Floats, times: pl.Series
) -> tuple[dict[str, Any], pl.DataFrame]:
    """The figures of (periods, widest) scores, and their groups' table."""
    settings, notes = sample.config.factors, []
    series = information_coefficient(scores, labels, settings.method)
    ic = Estimate.of(series, sample.horizon, settings.lags)
    direction = Direction.of(scores - 0.5 * signal.is_probability, labels)
    apart = np.arange(0, len(scores), sample.horizon)  # overlapping labels cannot be compounded
    quantiles = QuantilePortfolios.of(scores[apart], labels[apart], sample.config.scorecard.groups)
    spread = Estimate.of(quantiles.top_minus_bottom, lags=settings.lags)
    figures: dict[str, Any] = {"ic_mean": ic.mean, "ic_t": ic.t_nw, "n_periods": ic.periods}
    figures["ic_p_value"] = CosineTest.of(series, sample.horizon).p_value
    figures["r_squared"], figures["r_squared_vs_zero"] = r_squared(scores, labels)
    figures |= {"n_calls": direction.predictions, **{n: getattr(direction, n) for n in _DIRECTION}}
    figures |= {"top_minus_bottom_mean": spread.mean, "top_minus_bottom_t": spread.t_nw}
    figures["group_order"] = quantiles.order
    if undefined := [name for name, value in figures.items() if np.isnan(value)]:
        notes.append(f"No {', '.join(undefined)}: the scores or labels vary too little.")
    if signal.is_probability or signal.model.ranks:
        figures["r_squared"] = figures["r_squared_vs_zero"] = np.nan
        notes.append("No R-squared: its scores are not in the target's units.")
    figures |= {"groups_in_order": quantiles.in_order, "notes": " ".join(notes) or None}
    return {"start": times[0], "end": times[-1], **figures}, groups_table(times, apart, quantiles)


def _table(rows: list[dict[str, Any]]) -> pl.DataFrame:
    return pl.DataFrame(rows, schema_overrides={"groups_in_order": pl.Boolean, "notes": pl.String})
