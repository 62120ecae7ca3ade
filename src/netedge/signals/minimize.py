"""BFGS for a smooth convex function. SciPy's takes longer to import than a study takes to fit."""

from collections.abc import Callable

import numpy as np

from netedge.core.arrays import Floats


def minimize(
    gradient_at: Callable[[Floats], Floats], point: Floats, tolerance: float, evaluations: int
) -> tuple[Floats, float]:
    """The point that was reached, and the largest entry of the gradient there.

    The Hessian should be near the identity. Along a line, a convex function's slope only rises, so
    the slope alone tells whether a step is too short or too long.
    """
    gradient, inverse_hessian = gradient_at(point), np.eye(len(point))
    length, too_short, too_long = 1.0, 0.0, np.inf
    for _ in range(evaluations):
        if not np.abs(gradient).max() > tolerance:
            break
        step = -length * (inverse_hessian @ gradient)
        there = gradient_at(point + step)
        slope_left = (there @ step) / (gradient @ step)
        if not -0.5 <= slope_left <= 0.9:
            too_short, too_long = (length, too_long) if slope_left > 0 else (too_short, length)
            length = min(4 * length, (too_short + too_long) / 2)
            continue
        change = there - gradient
        curvature, implied = step @ change, inverse_hessian @ change
        correction = np.outer(step, (1 + change @ implied / curvature) * step / 2 - implied)
        inverse_hessian += (correction + correction.T) / curvature
        point, gradient = point + step, there
        length, too_short, too_long = 1.0, 0.0, np.inf
    return point, float(np.abs(gradient).max())
