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

# It aims at 1e-8. An answer that stalls short of that is taken if it is this good.
_GOOD_ENOUGH = {f"reduced_tol_{name}": 1e-6 for name in ("feas", "gap_abs", "gap_rel")}
_ONE_AT_A_TIME = threading.Lock()  # CVXPY numbers its variables from one unguarded counter

Statement = Callable[[Any, Any], tuple[Any, list[Any]]]
"""From the `cvxpy` module and the variable: what to minimise, and the constraints."""


def minimised(size: int, state: Statement) -> Floats | None:
    """The best vector, or None if the solver does not find one to six digits."""
    with _ONE_AT_A_TIME, warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # the status says the same
        cp = import_extra("cvxpy", "optimize")
        variable = cp.Variable(size)
        objective, constraints = state(cp, variable)
        problem = cp.Problem(cp.Minimize(objective), constraints)
        try:
            problem.solve(solver=cp.CLARABEL, max_threads=1, **_GOOD_ENOUGH)
        except cp.SolverError:
            return None
    is_solved = problem.status in (cp.OPTIMAL, cp.OPTIMAL_INACCURATE)
    return np.asarray(variable.value, float) if is_solved else None


def variance(cp: Any, weights: Any, covariance: Covariance) -> Any:
    """In whichever form gives the solver the smaller matrix."""
    bars, symbols = covariance.common.shape
    if symbols <= 2 * bars:
        return cp.quad_form(weights, covariance.matrix(), assume_PSD=True)
    own = cp.multiply(covariance.own, weights)
    return cp.sum_squares(covariance.common @ weights) + cp.sum_squares(own)
