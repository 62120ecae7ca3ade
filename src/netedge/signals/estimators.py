"""Any scikit-learn-style estimator, fitted on one fold."""

import inspect
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import pairwise, starmap
from typing import Any

import numpy as np

from netedge.core.arrays import Floats, Ints, as_slice
from netedge.core.errors import InputError
from netedge.signals import boosting
from netedge.signals.design_matrix import DesignMatrix, Training

_GRADES = 5  # a ranking objective learns each bar's fifths of the label
_IMPORTANCE_ROWS = 2000
_WEIGHT = "sample_weight"


@dataclass(frozen=True, eq=False)
class EstimatorFit:
    training: Training
    estimator: Any
    standardize: bool
    weights: Floats
    """Coefficients, importances, or the rise in training error when a feature is shuffled."""

    def predict(self, rows: range) -> Floats:
        """Of whole bars."""
        x = self.training.prepared(as_slice(rows), standardize=self.standardize)
        return _scores(self.estimator, x, self.training.design, np.arange(rows.start, rows.stop))


def build(factory: Callable[..., Any], params: Mapping[str, Any], seed: int) -> Any:
    """The estimator, with every `random_state` that the user left open set to `seed`."""
    estimator = factory(**params)
    if hasattr(estimator, "get_params"):
        unset = [
            name
            for name, value in estimator.get_params().items()
            if name.endswith("random_state") and value is None
        ]
        estimator.set_params(**dict.fromkeys(unset, seed))
        boosting.set_safe_defaults(estimator)
    elif "random_state" in inspect.signature(factory).parameters and "random_state" not in params:
        estimator = factory(**params, random_state=seed)
    return estimator


def classifies(estimator: Any) -> bool:
    if hasattr(estimator, "predict_proba"):
        return True
    from sklearn.base import ClassifierMixin

    if isinstance(estimator, ClassifierMixin):
        raise InputError(
            f"{type(estimator).__name__} is a classifier without predict_proba, and a "
            "classifier's score is its probability."
        )
    return False


def ranks(estimator: Any) -> bool:
    """Whether it learns an order within each bar, as LightGBM's ranker does."""
    return "group" in inspect.signature(estimator.fit).parameters


def weight_argument(estimator: Any) -> str | None:
    """The name under which `fit` takes sample weights. A pipeline gives them to its last step."""
    if steps := getattr(estimator, "steps", None):
        name, last = steps[-1]
        return (argument := weight_argument(last)) and f"{name}__{argument}"
    return _WEIGHT if _WEIGHT in inspect.signature(estimator.fit).parameters else None


def fit_estimator(
    estimator: Any, training: Training, *, standardize: bool, seed: int
) -> EstimatorFit:
    design, rows = training.design, training.rows()
    # Features are float32 to begin with; only scaling them needs more digits.
    x = training.matrix(standardize=standardize, dtype=np.float64 if standardize else np.float32)
    y = (training.labels > 0).astype(int) if classifies(estimator) else training.labels
    if ranks(estimator):
        y = np.concatenate([_grades(y[bar]) for bar in _by_bar(design, rows)])
    if share := boosting.tail_share(estimator):
        head, tail = _head_and_tail(design, rows, share)
        on_tail = _fit_arguments(estimator, design, rows[tail])
        stopping = boosting.stopping_arguments(estimator, x[tail], y[tail], on_tail)
    else:
        head, stopping = slice(None), {}
        boosting.warn_of_random_stopping(estimator)
    estimator.fit(x[head], y[head], **_fit_arguments(estimator, design, rows[head]), **stopping)
    weights = _weights(estimator, x, y, design, rows, seed)
    return EstimatorFit(training, estimator, standardize, weights)


def _head_and_tail(design: DesignMatrix, rows: Ints, share: float) -> tuple[slice, slice]:
    """The rows of the last bars, and those whose labels resolve before them."""
    bars = design.bars_of(rows)
    distinct = np.unique(bars)
    first = distinct[-math.ceil(share * len(distinct))]
    stop, start = bars.searchsorted([first - design.purge, first])
    if stop < 2:
        raise InputError(
            "early stopping sets the last training bars aside, and purging leaves none before "
            "them. Raise train_size, or lower params.validation_fraction."
        )
    return slice(stop), slice(start, None)


def _fit_arguments(estimator: Any, design: DesignMatrix, rows: Ints) -> dict[str, Any]:
    """What the estimator's `fit` asks for, beside the features and the labels."""
    arguments = _keys_asked(estimator.fit, design, rows)
    if ranks(estimator):
        arguments["group"] = np.array([bar.stop - bar.start for bar in _by_bar(design, rows)])
    asked = inspect.signature(estimator.fit).parameters.get(_WEIGHT)
    if design.sample_weights is not None:
        weights = design.sample_weights[rows].astype(np.float64)
        # With a mean of 1, a penalty means what it does without weights.
        arguments[weight_argument(estimator) or _WEIGHT] = weights / weights.mean()
    elif asked and (asked.default is asked.empty or arguments.keys() - {"group"}):
        arguments[_WEIGHT] = np.ones(len(rows))
    return arguments


def _keys_asked(method: Callable[..., Any], design: DesignMatrix, rows: Ints) -> dict[str, Any]:
    asked = inspect.signature(method).parameters
    offered = {"dates": design.dates, "symbols": design.symbols}
    return {name: of_rows(rows) for name, of_rows in offered.items() if name in asked}


def _by_bar(design: DesignMatrix, rows: Ints) -> list[slice]:
    edges = np.flatnonzero(np.diff(design.bars_of(rows), prepend=-1, append=-1))
    return list(starmap(slice, pairwise(edges.tolist())))


def _scores(estimator: Any, x: Floats, design: DesignMatrix, rows: Ints) -> Floats:
    """One that asks for dates or symbols is shown a bar at a time, so it cannot read ahead."""
    is_classifier = classifies(estimator)
    method = estimator.predict_proba if is_classifier else estimator.predict
    scores = np.empty(len(x))
    for part in _by_bar(design, rows) if _keys_asked(method, design, rows[:0]) else [slice(None)]:
        given = np.asarray(method(x[part], **_keys_asked(method, design, rows[part])), np.float64)
        scores[part] = given[:, 1] if is_classifier else given.reshape(len(x[part]))
    return scores


def _grades(labels: Floats) -> Ints:
    return np.searchsorted(np.sort(labels), labels) * _GRADES // len(labels)


def _weights(
    estimator: Any, x: Floats, y: Floats, design: DesignMatrix, rows: Ints, seed: int
) -> Floats:
    for name in ("coef_", "feature_importances_"):
        if np.size(values := getattr(estimator, name, ())) == x.shape[1]:
            return np.asarray(values, dtype=np.float64).ravel()
    from sklearn.inspection import permutation_importance

    some = np.sort(np.random.default_rng(seed).permutation(len(x))[:_IMPORTANCE_ROWS])
    result = permutation_importance(
        estimator,
        x[some],
        y[some],
        scoring=lambda fitted, x, y: -np.mean((_scores(fitted, x, design, rows[some]) - y) ** 2),
        n_repeats=1,
        random_state=seed,
    )
    return np.asarray(result.importances_mean, dtype=np.float64)
