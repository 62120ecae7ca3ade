"""Fit models fold by fold, and score each fold's test bars."""

import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from netedge.core.arrays import Floats, Ints, Singles, as_slice, slices
from netedge.core.errors import InputError
from netedge.core.progress import Progress
from netedge.features.node import Node
from netedge.folds.fold import Fold, Window
from netedge.runtime.cache import Cache
from netedge.runtime.memory import require_memory
from netedge.runtime.tasks import CORES, Executor, content_key, seed_from
from netedge.runtime.user_code import failure
from netedge.runtime.warned import collected_warnings
from netedge.signals.design_matrix import (
    DesignMatrix,
    RowKeys,
    Training,
    blank_rows,
    without_blank_rows,
)
from netedge.signals.models import Fit, Model
from netedge.signals.scoring import FitId, FoldScores
from netedge.signals.signal import Fitted
from netedge.signals.training_data import TrainingData

_PREDICT_CELLS = 1_000_000
_SMALLER = "Use fewer features (features.exclude), symbols (universe) or years (data.start)."


@dataclass(frozen=True)
class _Task:
    model: Model
    fold: Fold
    seed: int
    name: str
    """The fold, for messages."""


@dataclass(frozen=True)
class _Rows:
    """Fits that agree on these share a design matrix."""

    features: tuple[Node, ...]
    sample_weight: Node | None
    views: tuple[range, ...]


class Fitter:
    """Gives each model's scores for each fold: from the cache, or by fitting."""

    def __init__(
        self, data: TrainingData, seed: int, executor: Executor, cache: Cache, progress: Progress
    ) -> None:
        self._data, self._seed = data, seed
        self._executor, self._cache, self._progress = executor, cache, progress
        # The last design is kept, since tuning comes back to it for every fold.
        self._design: tuple[_Rows, DesignMatrix] | None = None

    def fit(self, signals: Iterable[Fitted], windows: Sequence[Window]) -> dict[FitId, FoldScores]:
        found: dict[FitId, FoldScores] = {}
        pending: dict[_Rows, dict[FitId, _Task]] = defaultdict(dict)
        for signal in signals:
            for window in windows:
                for fold in window.folds:
                    fit_id = (signal.key, fold, window.views)
                    if arrays := self._cache.get(self._key(fit_id)):
                        found[fit_id] = FoldScores(**arrays)
                    else:
                        features = tuple(signal.features.values())
                        rows = _Rows(features, signal.sample_weight, window.views)
                        pending[rows][fit_id] = self._task(signal, fold)
        for rows, tasks in pending.items():
            found |= self._run(self._design_of(rows), tasks)
        for message in sorted({text for fit in found.values() for text in fit.warnings}):
            self._progress.warn(f"While fitting: {message}.")
        return found

    def release(self) -> None:
        """Free the feature rows, by far the largest thing in a study."""
        self._design = None

    def _task(self, signal: Fitted, fold: Fold) -> _Task:
        start = self._data.calendar.when(fold.test.start)
        # Not from the data's content: later prices must not change an earlier fit.
        seed = seed_from(self._seed, start)
        return _Task(signal.model, fold, seed, f"the fold that is tested from {start}")

    def _run(self, design: DesignMatrix, tasks: dict[FitId, _Task]) -> dict[FitId, FoldScores]:
        _require_room_for_copies(design, list(tasks.values()))
        fits = {}
        # What an estimator prints must not end up among the results, which may be JSON.
        with threadpool_limits(1), redirect_stdout(sys.stderr):
            design.sum_blocks([bars for task in tasks.values() for bars in task.fold.train])
            design.ics(list({b for t in tasks.values() if t.model.select for b in t.fold.train}))
            results = self._executor.map(_fit, design, list(tasks.values()))
            for fit_id, fit in zip(tasks, results, strict=True):
                fits[fit_id] = fit
                self._cache.put(self._key(fit_id), vars(fit))
                self._progress.on_progress(len(fits), len(tasks))
        return fits

    def _key(self, fit_id: FitId) -> str:
        return content_key(self._data.key(), self._seed, fit_id)

    def _design_of(self, rows: _Rows) -> DesignMatrix:
        if not self._design or self._design[0] != rows:
            self.release()
            self._design = rows, self._new_design(rows.features, rows.sample_weight, rows.views)
        return self._design[1]

    def _new_design(
        self, features: tuple[Node, ...], sample_weight: Node | None, views: tuple[range, ...]
    ) -> DesignMatrix:
        data, cells = self._data, np.zeros_like(self._data.eligible)
        for view in views:
            cells[as_slice(view)] = data.eligible[as_slice(view)]
        rows = int(np.count_nonzero(cells))
        # Beside the rows: their blocks' moments, the labels, and a few working grids.
        require_memory(
            int(4.4 * rows * len(features)) + 48 * cells.size,
            f"Fitting on {rows:,} rows x {len(features):,} features",
            _SMALLER,
        )
        values, blank = self._feature_rows(features, views)
        weights = None
        if sample_weight:
            weights = np.delete(self._computed((sample_weight,), views)[0], blank)
            if (least := np.fmin.reduce(weights, initial=0)) < 0:
                raise InputError(f"sample_weight must be 0 or more; it falls to {least:g}.")
        if blank.size:
            cells.flat[np.flatnonzero(cells)[blank]] = False
        keys = RowKeys(data.calendar.timestamps, data.symbols)
        return DesignMatrix(values, data.labels()[cells], cells, keys, data.purge, weights)

    def _feature_rows(
        self, features: tuple[Node, ...], views: tuple[range, ...]
    ) -> tuple[Singles, Ints]:
        """The eligible rows that have any of the features, and which rows those leave out."""
        key = content_key(self._data.key(), features, views)
        if cached := self._cache.get(key):
            return cached["values"], cached["blank"]
        values, blank = without_blank_rows(self._computed(features, views))
        if any(node.inputs for node in features):  # a file's own columns are as quick to read again
            self._cache.put(key, {"values": values, "blank": blank})
        return values, blank

    def _computed(self, features: tuple[Node, ...], views: tuple[range, ...]) -> Singles:
        parts = [self._data.feature_rows(features, view) for view in views if view]
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)


def _require_room_for_copies(design: DesignMatrix, tasks: list[_Task]) -> None:
    """An outside estimator gets its own copy of a fold's rows, and makes about one more."""
    copied = [task for task in tasks if not task.model.solver]
    sizes = sorted(sum(len(design.rows(bars)) for bars in task.fold.train) for task in copied)
    if sizes:
        require_memory(
            14 * sum(sizes[-CORES:]) * len(design.values),
            f"Fitting {copied[0].model.name} on {sizes[-1]:,} rows x {len(design.values)} features",
            "Shorten train_size, use fewer features or symbols, or use ridge or logistic, which "
            "copy no rows.",
        )


def _fit(design: DesignMatrix, task: _Task) -> FoldScores:
    """Its warnings travel with its scores, so that a cluster or the cache does not lose them."""
    with collected_warnings() as warned:
        fit = _fit_and_score(design, task)
    sentences = {text.strip().split(". ")[0].partition("\n")[0].rstrip(".") for text, _ in warned}
    return replace(fit, warnings=np.array(sorted(sentences), np.str_))


def _fit_and_score(design: DesignMatrix, task: _Task) -> FoldScores:
    training = Training(design, task.fold.train)
    _require_something_to_learn(training, task)
    selected, selected_t = np.empty(0, int), np.empty(0)
    try:
        if task.model.select:
            selected, selected_t = task.model.select.pick(training)
            training = replace(training, selected=np.sort(selected))
        fit = task.model.fit(training, task.seed)
        scores = _test_scores(fit, training, task.fold.test)
    except InputError as error:
        raise InputError(f"{task.model.name} failed on {task.name}: {error}") from error
    except Exception as error:
        if task.model.solver:
            raise  # our own solver, so our own fault
        raise failure(f"{task.model.name} failed on {task.name}", error) from error
    weights = np.zeros(len(design.values))
    weights[slice(None) if training.selected is None else training.selected] = fit.weights
    return FoldScores(scores, weights, selected, selected_t, np.empty(0, np.str_))


def _test_scores(fit: Fit, training: Training, bars: range) -> Floats:
    """(bars, symbols). A symbol with none of the model's features gets no score."""
    design = training.design
    cells = design.cells[as_slice(bars)]
    scores = np.full(cells.shape, np.nan)
    for part in slices(len(bars), _PREDICT_CELLS // (training.n_features * cells.shape[1])):
        if rows := design.rows(bars[part]):
            predicted = fit.predict(rows)
            if not np.isfinite(predicted).all():
                raise InputError("it gave NaN or infinite scores.")
            predicted[blank_rows(training.values(as_slice(rows)))] = np.nan
            scores[part][cells[part]] = predicted
    return scores


def _require_something_to_learn(training: Training, task: _Task) -> None:
    if not task.fold.train:
        raise InputError(
            f"Too little history: {task.name} has no labelled training rows after purging. "
            "Raise train_size, or lower n_splits or label.horizon."
        )
    if len(training.labels) < 2:
        raise InputError(
            f"Nothing to learn from: in {task.name}, under two training rows are eligible and have "
            "a feature and a label. Raise train_size, and check that universe, data.features "
            "and label leave rows in the training window."
        )
    up = training.labels > 0
    if task.model.classifies and up.min() == up.max():
        raise InputError(
            f"The label has one class in {task.name}: all {up.size:,} training labels are "
            f"{'above zero' if up[0] else 'zero or less'}, so {task.model.name} has nothing to "
            "tell apart. Use label.kind: demeaned, a longer train_size, or a regression model."
        )
