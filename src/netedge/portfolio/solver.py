"""Convex problems, through CVXPY and Clarabel."""

import threading
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from netedge.core.arrays import Floats
from netedge.core.errors import import_extra
from netedge.portfolio.risk import Covariance

NEAR_ZERO = 1e-5
"""An interior-point solver only comes near a bound, or near not trading."""

_ONE_AT_A_TIME = threading.Lock()  # CVXPY numbers its variables from one unguarded counter

Statement = Callable[[Any, Any], tuple[Any, list[Any]]]
"""From the `cvxpy` module and the variable: what to minimise, and the constraints."""


def minimised(size: int, state: Statement) -> Floats | None:
    """The best vector, or None if the solver does not find one to its full accuracy."""
    with _ONE_AT_A_TIME, warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # the status says the same
        cp = import_extra("cvxpy", "optimize")
        variable = cp.Variable(size)
        objective, constraints = state(cp, variable)
        problem = cp.Problem(cp.Minimize(objective), constraints)
        try:
            problem.solve(solver=cp.CLARABEL, max_threads=1)
        except cp.SolverError:
            return None
    return np.asarray(variable.value, float) if problem.status == cp.OPTIMAL else None


def variance(cp: Any, weights: Any, covariance: Covariance) -> Any:
    """In whichever form gives the solver the smaller matrix."""
    bars, symbols = covariance.common.shape
    if symbols <= 2 * bars:
        return cp.quad_form(weights, covariance.matrix(), assume_PSD=True)
    own = cp.multiply(covariance.own, weights)
    return cp.sum_squares(covariance.common @ weights) + cp.sum_squares(own)
