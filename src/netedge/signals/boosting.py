"""Early stopping on the end of the training window, and what LightGBM needs set right.

Left to themselves, estimators stop on rows drawn at random. Those share dates and overlapping
labels with the rows that are learnt from, so a model that memorises never seems to get worse.
"""

import inspect
import io
import warnings
from collections.abc import Iterator, Mapping, Set
from contextlib import redirect_stdout
from functools import cache
from typing import Any

import numpy as np

from netedge.core.errors import InputError, import_extra

_TAIL, _PATIENCE = 0.1, 10  # scikit-learn's defaults, for LightGBM too
_LIGHTGBM_PATIENCE = (
    *("early_stopping_round", "early_stopping_rounds", "n_iter_no_change", "early_stopping"),
)


def set_safe_defaults(estimator: Any) -> None:
    """For the estimator, and any that it holds as a pipeline does."""
    for part in _parts(estimator):
        params = part.get_params(deep=False)
        if params.get("early_stopping") == "auto":  # which is on, above 10,000 rows
            part.set_params(early_stopping=False)
        # Without this, `subsample` and its aliases do nothing. It does nothing without them.
        if _is_lightgbm(part) and not params["subsample_freq"] and "bagging_freq" not in params:
            part.set_params(subsample_freq=1)


def tail_share(estimator: Any) -> float:
    """The share of the training bars on which it is to stop early; 0 if it does not."""
    params: dict[str, Any] = getattr(estimator, "get_params", dict)()
    if _is_lightgbm(estimator):
        stops = _patience(params) > 0
    else:
        takes_a_tail = "X_val" in inspect.signature(estimator.fit).parameters
        stops = takes_a_tail and bool(params.get("early_stopping"))
    share = params.get("validation_fraction", _TAIL)
    if stops and not (isinstance(share, float) and 0 < share < 1):
        raise InputError(
            "params.validation_fraction is the share of the training bars on which to stop early, "
            f"between 0 and 1; got {share!r}"
        )
    return share if stops else 0.0


def stopping_arguments(estimator: Any, x: Any, y: Any, more: Mapping[str, Any]) -> dict[str, Any]:
    """What `fit` takes to stop on these rows. `more` may have their `sample_weight` and `group`."""
    if not _is_lightgbm(estimator):
        return {"X_val": x, "y_val": y, "sample_weight_val": more.get("sample_weight")}
    rounds = dict.fromkeys(_LIGHTGBM_PATIENCE) | {
        _LIGHTGBM_PATIENCE[0]: _patience(estimator.get_params())
    }
    estimator.set_params(**rounds, validation_fraction=None)
    return {"eval_X": x, "eval_y": y} | {f"eval_{name}": [values] for name, values in more.items()}


def warn_of_random_stopping(estimator: Any) -> None:
    """For one that cannot be given a tail."""
    for part in _parts(estimator):
        params = part.get_params(deep=False)
        if "validation_fraction" in params and params.get(
            "early_stopping", params.get("n_iter_no_change")
        ):
            warnings.warn(
                f"{type(part).__name__} stops early on rows drawn at random, whose labels overlap "
                "the rest, so it stops too late; tune its number of rounds instead",
                stacklevel=1,
            )


def lightgbm_estimator(objective: str = "regression", **params: Any) -> Any:
    lightgbm = import_extra("lightgbm", "lightgbm")
    kinds = {"lambdarank": "LGBMRanker", "rank_xendcg": "LGBMRanker", "binary": "LGBMClassifier"}
    fixed = {"n_jobs": 1, "deterministic": True, "force_row_wise": True, "verbose": -1}
    estimator = getattr(lightgbm, kinds.get(objective, "LGBMRegressor"))
    return estimator(objective=objective, **{**fixed, "importance_type": "gain", **params})


def lightgbm_params(asked: Set[str]) -> set[str]:
    """Its usual names, and those of `asked` that it knows. It would ignore a misspelt one."""
    usual = {*import_extra("lightgbm", "lightgbm").LGBMModel().get_params(), "validation_fraction"}
    return usual | {*_LIGHTGBM_PATIENCE} | set(filter(_lightgbm_knows, asked - usual))


@cache
def _lightgbm_knows(name: str) -> bool:
    """It has no public list of its names and their aliases, but it logs one that it lacks."""
    lightgbm = import_extra("lightgbm", "lightgbm")
    with redirect_stdout(log := io.StringIO()), warnings.catch_warnings(action="ignore"):
        lightgbm.Dataset(np.eye(2), params={"verbosity": 0, name: ""}).construct()
    return f"Unknown parameter: {name}" not in log.getvalue()


def _is_lightgbm(estimator: Any) -> bool:
    return any(kind.__name__ == "LGBMModel" for kind in type(estimator).__mro__)


def _patience(params: Mapping[str, Any]) -> int:
    rounds = next((params[name] for name in _LIGHTGBM_PATIENCE if params.get(name)), 0)
    if not isinstance(rounds, int):
        raise InputError(f"early stopping takes true or a number of rounds; got {rounds!r}")
    return _PATIENCE if rounds is True else rounds * (params.get("early_stopping") is not False)


def _parts(estimator: Any) -> Iterator[Any]:
    for part in (estimator, *getattr(estimator, "get_params", dict)().values()):
        if hasattr(part, "set_params") and not isinstance(part, type):
            yield part
