"""Long-only weights from a covariance alone, in any scale. None stands for a failed solve."""

from collections.abc import Callable
from typing import Any

import numpy as np

from netedge.core.arrays import Floats, Ints
from netedge.portfolio.risk import Covariance
from netedge.portfolio.solver import NEAR_ZERO, minimised, variance

_MOST_STEPS = 500
_NEAR_ENOUGH = 1e-8
_UNBOUNDED = 1e6  # where some long portfolio has no risk, there is no least


def min_variance(covariance: Covariance) -> Floats | None:
    scaled = _near_one(covariance)

    def state(cp: Any, weights: Any) -> tuple[Any, list[Any]]:
        return variance(cp, weights, scaled), [weights >= 0, cp.sum(weights) == 1]

    weights = minimised(len(scaled.own), state)
    return None if weights is None else np.where(weights < NEAR_ZERO, 0, weights)


def risk_parity(covariance: Covariance) -> Floats | None:
    """Each symbol adds as much variance as any other where variance / 2 - sum(log(w)) is least.

    That function is self-concordant, so Newton's steps, damped like this, keep weights positive.
    """
    spread = _volatility(covariance)
    common, own = np.linalg.qr(covariance.common / spread, mode="r"), covariance.own / spread
    weights = np.full(len(spread), len(spread) ** 0.5)
    weights /= Covariance(common, own).volatility(np.ones(len(spread))) or 1
    for _ in range(_MOST_STEPS):
        if weights.max() > _UNBOUNDED:
            break
        slope = common.T @ (common @ weights) + own**2 * weights - 1 / weights
        # The curvature is a diagonal plus common.T @ common, which Woodbury's identity inverts.
        diagonal = own**2 + weights**-2
        shrunk = common / diagonal
        inner = np.eye(len(common)) + shrunk @ common.T
        step = slope / diagonal - shrunk.T @ np.linalg.solve(inner, shrunk @ slope)
        if (distance := abs(slope @ step) ** 0.5) < _NEAR_ENOUGH:
            return np.asarray(weights / spread)
        weights -= step / (1 + distance)
    return None


def hierarchical_risk_parity(covariance: Covariance) -> Floats:
    """Order symbols by single linkage, then halve the list, weighting halves by 1 / variance."""
    from scipy.cluster.hierarchy import leaves_list, linkage

    matrix, spread = covariance.matrix(), _volatility(covariance)
    distance = np.sqrt(np.maximum(1 - matrix / np.outer(spread, spread), 0) / 2)
    pairs = distance[np.triu_indices(len(spread), 1)]
    weights = np.ones(len(spread))

    def risk(members: Ints) -> float:
        inverse = spread[members] ** -2
        return float(inverse @ matrix[np.ix_(members, members)] @ inverse / inverse.sum() ** 2)

    clusters = [leaves_list(linkage(pairs, "single", optimal_ordering=True))]
    while clusters:
        if len(members := clusters.pop()) > 1:
            left, right = np.split(members, [len(members) // 2])
            to_left = risk(right) / (risk(left) + risk(right))
            weights[left] *= to_left
            weights[right] *= 1 - to_left
            clusters += [left, right]
    return weights


def _volatility(covariance: Covariance) -> Floats:
    spread: Floats = np.hypot(np.linalg.norm(covariance.common, axis=0), covariance.own)
    return spread


def _near_one(covariance: Covariance) -> Covariance:
    """The solver's tolerances are absolute, and a bar's variances are tiny."""
    unit = _volatility(covariance).min()
    return Covariance(covariance.common / unit, covariance.own / unit)


ALLOCATIONS: dict[str, Callable[[Covariance], Floats | None]] = {
    "risk_parity": risk_parity,
    "hrp": hierarchical_risk_parity,
    "min_variance": min_variance,
}
