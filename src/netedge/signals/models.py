"""The model library. A new model is one entry in `MODELS`."""

import copy
import inspect
import sys
from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, Protocol

from threadpoolctl import threadpool_limits

from netedge.core.arrays import Floats
from netedge.core.errors import InputError, suggest
from netedge.runtime import user_code
from netedge.runtime.fingerprint import code_behind
from netedge.runtime.tasks import content_key
from netedge.signals import boosting, estimators, linear
from netedge.signals.design_matrix import Training
from netedge.signals.selection import Selection


class Fit(Protocol):
    @property
    def weights(self) -> Floats:
        """(features,) coefficients or importances."""

    def predict(self, rows: range) -> Floats: ...


@dataclass(frozen=True)
class ModelSpec:
    description: str
    factory: str
    """The import path of the estimator."""
    defaults: Mapping[str, Any] = field(default_factory=dict)
    standardize: bool = True
    solver: Callable[..., Fit] | None = None
    """Solves the same problem from shared moments, unless `params` go beyond `defaults`."""


_HERE = "netedge.signals.models"

MODELS: dict[str, ModelSpec] = {
    "ridge": ModelSpec(
        "Least squares with an L2 penalty.",
        "sklearn.linear_model.Ridge",
        {"alpha": 1.0},
        solver=linear.ridge,
    ),
    "logistic": ModelSpec(
        "L2-penalised logistic regression on `label > 0`.",
        f"{_HERE}._logistic",
        {"C": 1.0},
        solver=linear.logistic,
    ),
    "ols": ModelSpec("Least squares.", "sklearn.linear_model.LinearRegression", solver=linear.ols),
    # With scikit-learn's alpha of 1, every coefficient on returns would be zero.
    "lasso": ModelSpec(
        "Least squares with an L1 penalty.",
        "sklearn.linear_model.Lasso",
        {"alpha": 1e-4, "precompute": True, "max_iter": 100_000},
    ),
    "elastic_net": ModelSpec(
        "Least squares with both penalties.",
        "sklearn.linear_model.ElasticNet",
        {"alpha": 1e-4, "l1_ratio": 0.5, "precompute": True, "max_iter": 100_000},
    ),
    "gradient_boosting": ModelSpec(
        "scikit-learn's histogram boosting. `early_stopping: true` stops on a purged tail.",
        "sklearn.ensemble.HistGradientBoostingRegressor",
        {"early_stopping": False},
        standardize=False,
    ),
    "random_forest": ModelSpec(
        "A forest of shallow trees.",
        "sklearn.ensemble.RandomForestRegressor",
        {"max_depth": 8, "min_samples_leaf": 20, "max_features": "sqrt", "max_samples": 0.25},
        standardize=False,
    ),
    "lightgbm": ModelSpec(
        "LightGBM (an extra). `objective: lambdarank` learns each bar's order; `binary`, the sign.",
        "netedge.signals.boosting.lightgbm_estimator",
        standardize=False,
    ),
}


@dataclass(frozen=True, eq=False)
class Model:
    """A model and its parameters, ready to be fitted on any fold."""

    name: str
    """A key of `MODELS`, an import path, or `FILE.py:NAME`."""
    params: Mapping[str, Any]
    standardize: bool | None = None
    source: str | None = None
    """The text of FILE.py, so that the model can be built where that file is not."""
    prototype: Any = None
    """An estimator object, of which each fold gets a copy."""
    select: Selection | None = None
    weighted: bool = False
    """Whether its rows have sample weights."""

    @cached_property
    def spec(self) -> ModelSpec:
        return MODELS.get(self.name) or ModelSpec("", self.name)

    @cached_property
    def all_params(self) -> dict[str, Any]:
        return {**self.spec.defaults, **self.params}

    @property
    def solver(self) -> Callable[..., Fit] | None:
        plain = self.params.keys() <= self.spec.defaults.keys() and self.standardize is not False
        return self.spec.solver if plain and not self.weighted else None

    @cached_property
    def classifies(self) -> bool:
        if self.solver:
            return self.solver is linear.logistic
        return estimators.classifies(self.estimator(0))

    @cached_property
    def ranks(self) -> bool:
        return not self.solver and estimators.ranks(self.estimator(0))

    @cached_property
    def key(self) -> str:
        """Stands for the settings, and for the estimator's code."""
        code = None
        if not self.solver and self.prototype is None:
            parts = (self._factory(), type(self.estimator(0)))
            code = code_behind(sys.modules.get(part.__module__) for part in parts)
        name = self.name.rpartition(":")[2] if self.source else self.name
        # To our solvers 1 is 1.0, but not to every estimator.
        params = {key: float(v) if self.solver else v for key, v in self.all_params.items()}
        return content_key(name, sorted(params.items()), self.standardize, self.select, code)

    def accepts(self, param: str) -> bool:
        return param in self.all_params or (
            not self.solver and param in self._known_params({param})
        )

    def check(self) -> None:
        """Raise on a name or parameter that is wrong, before any data is read."""
        if self.solver:
            for name, value in self.params.items():
                least = "above 0" if name == "C" else "0 or more"
                if (
                    type(value) not in (int, float)
                    or not 0 <= value < 1e300
                    or (name, value) == ("C", 0)
                ):
                    raise InputError(f"params.{name} must be a number, {least}; got {value!r}")
            return
        known = self._known_params(self.params.keys())
        for name in self.params.keys() - known if known else ():
            raise InputError(f"{self.name} has no parameter '{name}'.{suggest(name, known)}")
        estimator = self.estimator(0)
        if not (hasattr(estimator, "fit") and (self.classifies or hasattr(estimator, "predict"))):
            raise InputError(f"{self.name} needs the methods fit and predict.")
        if self.weighted and not estimators.weight_argument(estimator):
            raise InputError(f"{self.name} takes no sample_weight in its fit.")
        boosting.tail_share(estimator)

    def estimator(self, seed: int) -> Any:
        factory = self._factory()
        try:
            return estimators.build(factory, self.all_params, seed)
        except (TypeError, ValueError, AttributeError) as error:
            raise InputError(f"{self.name} cannot be made with these params: {error}") from error

    def fit(self, training: Training, seed: int) -> Fit:
        if self.solver:
            return self.solver(training, **self.all_params)
        estimator = self.estimator(seed)
        standardize = self.spec.standardize if self.standardize is None else self.standardize
        # Folds already fill the cores. OpenMP's limit is per thread, so it is set here.
        with threadpool_limits(1, "openmp"):
            return estimators.fit_estimator(estimator, training, standardize=standardize, seed=seed)

    def _known_params(self, asked: Set[str]) -> set[str]:
        """Empty where the estimator takes any. Of aliases, only those in `asked` need be there."""
        factory = self._factory()
        if isinstance(factory, partial):
            return set(getattr(self.prototype, "get_params", dict)())
        if factory is boosting.lightgbm_estimator:
            return boosting.lightgbm_params(asked)
        if factory is _logistic:
            factory = user_code.imported("sklearn.linear_model").LogisticRegression
        parameters = inspect.signature(factory).parameters.values()
        if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
            return set()
        return {parameter.name for parameter in parameters} | set(self.spec.defaults)

    def _factory(self) -> Callable[..., Any]:
        if self.prototype is not None:
            is_class = isinstance(self.prototype, type)
            return self.prototype if is_class else partial(_copy_of, self.prototype)
        path = self.spec.factory
        place, _, name = path.rpartition(":" if ":" in path else ".")
        module = (
            user_code.imported(place)
            if self.source is None
            else user_code.executed(place, self.source)
        )
        if not callable(factory := getattr(module, name, None)):
            public = [known for known in vars(module) if not known.startswith("_")]
            raise InputError(f"{place} has no class '{name}'.{suggest(name, public)}")
        return factory  # type: ignore[no-any-return]


def _copy_of(prototype: Any, **params: Any) -> Any:
    estimator = copy.deepcopy(prototype)
    return estimator.set_params(**params) if params else estimator


def _logistic(C: float, **params: Any) -> Any:  # noqa: N803 (scikit-learn's name)
    from sklearn.linear_model import LogisticRegression

    return LogisticRegression(**{"max_iter": 1000, "alpha": 1 / C, **params})
