"""How `long_short` becomes neutral in more than one column of groups.

First the scores lose what the exposures explain, so that the two sides are chosen alike in them.
Then the weights of those chosen move as little as will cancel the rest.
"""

from collections.abc import Sequence

import numpy as np

from netedge.core.arrays import Floats, Ints
from netedge.portfolio.exposures import Exposure
from netedge.portfolio.grouping import Grouping

_MET = 1e-10
_MOST_STEPS = 200
_RIDGE = 1e-9  # conditions may repeat one another, and a bound may leave one with nothing to move


def residual_scores(scores: Floats, exposures: Sequence[Exposure], grouping: Grouping) -> Floats:
    """(variants, decisions, symbols) less their fit on the exposures. Each group keeps its mean."""
    residual = scores.copy()
    for variant, decision in np.ndindex(scores.shape[:2]):
        own = residual[variant, decision]
        if not (scored := np.flatnonzero(np.isfinite(own))).size:
            continue
        loadings = _loadings(exposures, variant, decision, scored)
        members = grouping.members(decision, scored)
        loadings -= (loadings @ members.T / members.sum(axis=1)) @ members
        own[scored] -= np.linalg.lstsq(loadings.T, own[scored])[0] @ loadings
    return residual


def hedged(
    weights: Floats, loadings: Floats, groups: Floats, capped: Floats, most: float
) -> Floats | None:
    """The nearest weights with no exposure to `loadings`, or None if these holdings have none.

    No holding changes side or passes `most`. Each of `groups` keeps its net weight, and each of
    `capped` the size of both its sides. These three are (rows, holdings).
    """
    side = np.sign(weights)
    kept = np.vstack([groups * side, capped * (side > 0), capped * (side < 0)])
    totals = np.concatenate([kept @ np.abs(weights), np.zeros(len(loadings))])
    rows = np.vstack([kept, _in_like_units(loadings) * side])
    sizes = _nearest(np.abs(weights), rows, totals, most)
    return None if sizes is None else side * sizes


def _loadings(exposures: Sequence[Exposure], variant: int, decision: int, symbols: Ints) -> Floats:
    return _in_like_units(np.vstack([e.loadings(variant, decision, symbols) for e in exposures]))


def _in_like_units(loadings: Floats) -> Floats:
    largest = np.abs(loadings).max(axis=1, keepdims=True)
    scaled: Floats = loadings / np.where(largest > 0, largest, 1)
    return scaled


def _nearest(start: Floats, rows: Floats, totals: Floats, most: float) -> Floats | None:
    """The x from 0 to `most` with `rows @ x == totals` and the least sum of (x - start)² / start.

    By Newton's method on the dual, which has only a variable for each row. The no-skill draws
    solve thousands of these, and a general solver would take a hundred times as long.
    """

    def at(multipliers: Floats) -> tuple[Floats, Floats, float]:
        sizes = np.clip(start * (1 + multipliers @ rows), 0, most)
        gap = totals - rows @ sizes
        return sizes, gap, ((sizes - start) ** 2 / start).sum() / 2 + multipliers @ gap

    # The dual is a lower bound, and no sizes that add up to those of `start` are this far away.
    farthest = start.sum() ** 2 / start.min() + start.sum()
    multipliers = np.zeros(len(rows))
    sizes, gap, dual = at(multipliers)
    for _ in range(_MOST_STEPS):
        if np.abs(gap).max() < _MET * start.sum():
            return sizes
        if dual > farthest:
            break
        free = np.where((sizes > 0) & (sizes < most), start, _RIDGE * start)
        curvature = (rows * free) @ rows.T + _RIDGE * start.sum() * np.eye(len(rows))
        step = np.linalg.solve(curvature, gap)
        while (tried := at(multipliers + step))[2] < dual + 1e-4 * step @ gap - 1e-15:
            step /= 2
        multipliers, (sizes, gap, dual) = multipliers + step, tried
    return None
