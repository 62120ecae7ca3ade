"""Least squares across one period's rows, for many features at once. Fama and MacBeth's estimate
is the mean of each coefficient over the periods."""

import numpy as np

from netedge.core.arrays import Floats, divide

_COLLINEAR = 1e-10  # of the standardised columns' largest eigenvalue


def cross_section(target: Floats, features: Floats, controls: Floats) -> tuple[Floats, Floats]:
    """Regress (rows,) `target` on a constant, all the (k, rows) controls and one feature at a time.

    Gives (features + k,) slopes: each feature's beside the controls, and then the controls' own
    without any feature. With them come the deviations of those columns. A slope is missing where
    the rows cannot tell it from the others. Each regression uses the rows that have all it needs.
    """
    rows = ~(np.isnan(target) | np.isnan(controls).any(axis=0))
    if not rows.all():
        target, features, controls = target[rows], features[:, rows], controls[:, rows]
    if not len(target):
        nothing = np.full(len(features) + len(controls), np.nan)
        return nothing, nothing
    # The last feature is nothing, which leaves the controls by themselves.
    x, x_scale = _standardised(np.vstack([features, np.zeros(len(target))]))
    z, z_scale = _standardised(controls)
    z, present = np.vstack([z, np.ones(len(target))]), ~np.isnan(x)
    np.copyto(x, 0, where=~present)

    gram = np.empty((len(x), len(z) + 1, len(z) + 1))
    gram[:, 1:, 1:] = z @ z.T
    for feature in np.flatnonzero(~present.all(axis=1)):
        own = z[:, present[feature]]
        gram[feature, 1:, 1:] = own @ own.T
    gram[:, 0, 0] = np.vecdot(x, x)
    gram[:, 0, 1:] = gram[:, 1:, 0] = x @ z.T
    with_target = np.column_stack([x @ target, present @ (z * target).T])
    inverse = np.linalg.pinv(gram, _COLLINEAR, hermitian=True)
    slopes = np.matvec(inverse, with_target)
    identified = np.vecdot(inverse, gram)  # the diagonal of their product: 1, or else less
    has_spare_rows = present.sum(axis=1) > identified.sum(axis=1).round()
    slopes[(identified < 1 - 1e-5) | ~has_spare_rows[:, None]] = np.nan
    scale = np.append(x_scale[:-1], z_scale)
    return divide(np.append(slopes[:-1, 0], slopes[-1, 1:-1]), scale), scale


def _standardised(values: Floats) -> tuple[Floats, Floats]:
    """(columns, rows) with mean 0 and deviation 1, and each one's deviation. Constants become 0."""
    count = np.maximum(np.count_nonzero(~np.isnan(values), axis=1), 1)
    # Measured from the largest, so that equal values have exactly their own mean.
    values = values - np.fmax.reduce(values, axis=1, keepdims=True)
    values -= (np.nansum(values, axis=1) / count)[:, None]
    scale = np.sqrt(np.nansum(values * values, axis=1) / count)
    return values / np.where(scale > 0, scale, 1)[:, None], scale
