"""Any scikit-learn-style estimator, fitted on one fold."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from netedge.core.arrays import Floats, Ints
from netedge.core.errors import InputError
from netedge.signals.design_matrix import Training

_GRADES = 5  # a ranking objective learns each bar's fifths of the label
_IMPORTANCE_ROWS = 2000


@dataclass(frozen=True, eq=False)
class EstimatorFit:
    training: Training
    estimator: Any
    standardize: bool
    weights: Floats
    """Coefficients, importances, or the rise in training error when a feature is shuffled."""

    def predict(self, rows: slice | Ints) -> Floats:
        return _scores(self.estimator, self.training.prepared(rows, standardize=self.standardize))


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


def fit_estimator(
    estimator: Any, training: Training, *, standardize: bool, seed: int
) -> EstimatorFit:
    # Features are float32 to begin with; only scaling them needs more digits.
    x = training.matrix(standardize=standardize, dtype=np.float64 if standardize else np.float32)
    y = (training.labels > 0).astype(int) if classifies(estimator) else training.labels
    if ranks(estimator):
        sizes = training.rows_per_bar()
        y = np.concatenate([_grades(bar) for bar in np.split(y, sizes.cumsum()[:-1])])
        estimator.fit(x, y, group=sizes)
    else:
        estimator.fit(x, y)
    return EstimatorFit(training, estimator, standardize, _weights(estimator, x, y, seed))


def _scores(estimator: Any, x: Floats) -> Floats:
    scores = estimator.predict_proba(x)[:, 1] if classifies(estimator) else estimator.predict(x)
    return np.asarray(scores, dtype=np.float64).reshape(len(x))


def _grades(labels: Floats) -> Ints:
    return np.searchsorted(np.sort(labels), labels) * _GRADES // len(labels)


def _weights(estimator: Any, x: Floats, y: Floats, seed: int) -> Floats:
    for name in ("coef_", "feature_importances_"):
        if np.size(values := getattr(estimator, name, ())) == x.shape[1]:
            return np.asarray(values, dtype=np.float64).ravel()
    from sklearn.inspection import permutation_importance

    rows = np.random.default_rng(seed).permutation(len(x))[:_IMPORTANCE_ROWS]
    result = permutation_importance(
        estimator,
        x[rows],
        y[rows],
        scoring=lambda fitted, x, y: -np.mean((_scores(fitted, x) - y) ** 2),
        n_repeats=1,
        random_state=seed,
    )
    return np.asarray(result.importances_mean, dtype=np.float64)
