"""Linear models solved from a fold's moments. Each minimises what scikit-learn's does."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from netedge.core.arrays import Bools, Floats, as_slice
from netedge.core.errors import InputError
from netedge.signals.design_matrix import Training
from netedge.signals.minimize import minimize

_TOLERANCE = 1e-7


@dataclass(frozen=True, eq=False)
class LinearFit:
    training: Training
    weights: Floats
    """Coefficients of the standardised features."""
    intercept: float
    gives_probability: bool = False

    def predict(self, rows: range) -> Floats:
        moments = self.training.moments
        centred = self.training.imputed(as_slice(rows)) - moments.mean[:, None]
        # Not BLAS, which may round equal rows differently and so break their tie.
        score: Floats = np.einsum("f,fr->r", self.weights / moments.scale, centred) + self.intercept
        return _sigmoid(score) if self.gives_probability else score


def ridge(training: Training, alpha: float = 1.0) -> LinearFit:
    moments = training.moments
    penalised = moments.gram + alpha * np.eye(len(moments.mean))
    if alpha > 1e-9 * moments.rows:
        weights = np.linalg.solve(penalised, moments.with_label)
    else:  # collinear features leave this singular, so take the shortest solution
        weights = np.linalg.pinv(penalised, 1e-13, hermitian=True) @ moments.with_label
    return LinearFit(training, weights.astype(np.float64), float(moments.means[-1]))


def ols(training: Training) -> LinearFit:
    return ridge(training, 0.0)


def logistic(training: Training, C: float = 1.0) -> LinearFit:  # noqa: N803 (scikit-learn's name)
    """L2-penalised logistic regression on `label > 0`.

    The fold's moments are nearly the Hessian, since returns are hard to predict and probabilities
    stay near the base rate. In the coordinates that they whiten, BFGS needs under ten passes over
    the rows, and those are read in place, so memory does not grow with the training window.
    """
    moments = training.moments
    rate = float((training.labels > 0).mean())
    curvature = rate * (1 - rate)
    hessian = (curvature * moments.gram + np.eye(len(moments.mean)) / C) / moments.rows
    values, vectors = np.linalg.eigh(hessian)
    whiten = vectors / np.sqrt(np.maximum(values, 1e-10))
    up = [training.design.labels[rows] > 0 for rows, _ in training.pieces]

    def coefficients(point: Floats) -> tuple[Floats, float]:
        return whiten @ point[:-1], np.log(rate / (1 - rate)) + point[-1] / curvature**0.5

    def gradient_at(point: Floats, dtype: type[np.floating]) -> Floats:
        weights, intercept = coefficients(point)
        slopes, total_error = _error_sums(training, up, weights / moments.scale, intercept, dtype)
        gradient = slopes / moments.scale + weights / C
        whitened: Floats = np.append(gradient @ whiten, total_error / curvature**0.5)
        return whitened / moments.rows

    # Single precision is several times quicker, and is enough unless the problem is ill-posed.
    start = np.zeros(len(moments.mean) + 1)
    with np.errstate(all="ignore"):
        point, left = minimize(partial(gradient_at, dtype=np.float32), start, _TOLERANCE, 20)
    if not left <= _TOLERANCE:
        point, left = minimize(partial(gradient_at, dtype=np.float64), point, _TOLERANCE, 1000)
    if not left <= 1e-4:
        raise InputError("logistic regression did not converge. Lower params.C.")
    return LinearFit(training, *coefficients(point), gives_probability=True)


def _error_sums(
    training: Training, up: list[Bools], slopes: Floats, intercept: float, dtype: type[np.floating]
) -> tuple[Floats, float]:
    """Over the rows, of the probability less the class: times each centred feature, and alone."""
    moments = training.moments
    mean = moments.mean.astype(dtype)[:, None]
    # Centring a copy takes as long as all the rest, so it is done only where digits need it.
    in_place = dtype is np.float32 and (np.abs(moments.mean) < 20 * moments.scale).all()
    sums, total, typed_slopes = np.zeros(len(slopes)), 0.0, slopes.astype(dtype)
    for (rows, complete), classes in zip(training.pieces, up, strict=True):
        x: NDArray[np.floating] = training.values(rows)
        centre = moments.mean
        if not (in_place and complete):
            x, centre = x - mean, centre - mean[:, 0]
        if not complete:
            np.copyto(x, 0, where=np.isnan(x))
        error = _sigmoid(typed_slopes @ x + float(intercept - slopes @ centre)) - classes
        error_sum = float(error.sum())
        sums += x @ error - error_sum * centre
        total += error_sum
    return sums, total


def _sigmoid(score: NDArray[Any]) -> NDArray[Any]:
    return 0.5 + 0.5 * np.tanh(0.5 * score)
