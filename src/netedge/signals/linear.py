"""Linear models solved from a fold's moments. Each minimises what scikit-learn's does."""

from dataclasses import dataclass

import numpy as np

from netedge.core.arrays import Floats, Ints
from netedge.core.errors import InputError
from netedge.signals.design_matrix import Training


@dataclass(frozen=True, eq=False)
class LinearFit:
    training: Training
    weights: Floats
    """Coefficients of the standardised features."""
    intercept: float
    gives_probability: bool = False

    def predict(self, rows: slice | Ints) -> Floats:
        moments = self.training.moments
        centred = self.training.imputed(rows) - moments.mean[:, None]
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
    stay near the base rate. In the coordinates that they whiten, L-BFGS needs about ten passes
    over the rows, and those are read in place, so memory does not grow with the training window.
    """
    from scipy.optimize import minimize

    moments, design = training.moments, training.design
    rate = float((training.labels > 0).mean())
    curvature = rate * (1 - rate)
    hessian = (curvature * moments.gram + np.eye(len(moments.mean)) / C) / moments.rows
    values, vectors = np.linalg.eigh(hessian)
    whiten = vectors / np.sqrt(np.maximum(values, 1e-10))

    def coefficients(point: Floats) -> tuple[Floats, float]:
        return whiten @ point[:-1], np.log(rate / (1 - rate)) + point[-1] / curvature**0.5

    def loss_and_gradient(point: Floats) -> tuple[float, Floats]:
        weights, intercept = coefficients(point)
        slopes = weights / moments.scale
        offset = intercept - slopes @ moments.mean
        loss, total_error, gradient = weights @ weights / (2 * C), 0.0, np.zeros(len(weights))
        for rows, complete in training.pieces:
            x, up = training.imputed(rows, complete=complete), design.labels[rows] > 0
            score = slopes @ x + offset
            size = np.abs(score)
            loss += np.log1p(np.exp(-size)).sum() + (size.sum() + score.sum()) / 2 - score @ up
            error = _sigmoid(score) - up
            gradient += x @ error
            total_error += error.sum()
        gradient = (gradient - total_error * moments.mean) / moments.scale + weights / C
        whitened = np.append(gradient @ whiten, total_error / curvature**0.5)
        return float(loss / moments.rows), whitened / moments.rows

    options = {"gtol": 1e-7, "ftol": 0, "maxiter": 1000, "maxcor": 30}
    start = np.zeros(len(moments.mean) + 1)
    result = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", options=options)
    if np.abs(result.jac).max() > 1e-4:
        raise InputError("logistic regression did not converge. Lower params.C.")
    return LinearFit(training, *coefficients(result.x), gives_probability=True)


def _sigmoid(score: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(0.5 * score)
