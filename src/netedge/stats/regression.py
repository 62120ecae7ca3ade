"""Least squares through time, with Newey-West errors."""

from dataclasses import dataclass

import numpy as np

from netedge.core.arrays import Floats, divide
from netedge.stats.inference import long_run_covariance

# Of the returns' own variance: a fit that leaves less is exact, and its errors are rounding.
_EXACT = 1e-20


@dataclass(frozen=True, eq=False)
class Regression:
    coefficients: Floats
    """(1 + factors,) the intercept first."""
    errors: Floats
    r_squared: float

    @property
    def t(self) -> Floats:
        return divide(self.coefficients, self.errors)


def regress(returns: Floats, factors: Floats, lags: int) -> Regression | None:
    """(bars,) on (factors, bars). None if the bars cannot tell the factors apart."""
    means = factors.mean(axis=1)
    x, y = factors - means[:, None], returns - returns.mean()
    gram = x @ x.T
    scale = np.sqrt(gram.diagonal())
    if len(y) <= len(x) + 1 or scale.min() < 1e-12:
        return None
    if np.linalg.eigvalsh(gram / np.outer(scale, scale))[0] < 1e-10:
        return None
    # Each coefficient is a weighted sum of the returns, and its error is that of the residuals'.
    weights = np.dot(np.linalg.inv(gram), x)
    slopes = weights @ y
    residuals = y - np.dot(slopes, x)
    unexplained = float(divide(residuals @ residuals, y @ y))
    residuals *= unexplained > _EXACT
    variances = [
        long_run_covariance((row * residuals)[:, None], lags).item()
        for row in (1 / len(y) - np.dot(means, weights), *weights)
    ]
    coefficients = np.append(returns.mean() - means @ slopes, slopes)
    return Regression(coefficients, np.sqrt(variances), 1 - unexplained)
