"""How well scores order what follows. Symbols are the last axis."""

import math
from typing import Literal

import bottleneck
import numpy as np

from netedge.core.arrays import Bools, Floats, Ints, divide, finite, slices
from netedge.runtime.tasks import on_threads

IC_MIN_SYMBOLS = 5
IMPLAUSIBLE, LEAST_T = 0.2, 4.0
"""A mean IC beyond this, with such a t, is a sign of look-ahead. The t is asked for so that a short
sample, or a thousand honest columns, raise nothing by chance."""
BATCH_CELLS = 100_000
"""Ranked at once: few enough to stay near the processor."""

Method = Literal["spearman", "pearson"]


def average_ranks(values: Floats) -> Floats:
    """Ranks from 1, ties averaged; missing values stay missing."""
    missing = np.isnan(values)
    if has_gaps := missing.any():  # one NaN would turn off NumPy's vectorised sort
        values = np.where(missing, np.inf, np.minimum(values, np.finfo(values.dtype).max))
    ranks: Floats = bottleneck.rankdata(values, axis=-1)
    if has_gaps:
        np.copyto(ranks, np.nan, where=missing)
    return ranks


def information_coefficient(scores: Floats, labels: Floats, method: Method = "spearman") -> Floats:
    """The correlation over the symbols that have both, where there are enough of them.

    Several sets of scores may share the labels. It is missing where either side is constant.
    """
    if scores.shape[-1] < IC_MIN_SYMBOLS:
        return np.full(scores.shape[:-1], np.nan)
    if scores.ndim < 2 or scores.size <= BATCH_CELLS:
        return _correlation(scores, labels, method)
    *shape, n_bars, n_symbols = scores.shape
    labels = np.broadcast_to(labels, (*labels.shape[:-2], n_bars, n_symbols))
    parts = on_threads(
        lambda bars: _correlation(scores[..., bars, :], labels[..., bars, :], method),
        slices(n_bars, BATCH_CELLS // (math.prod(shape) * n_symbols)),
    )
    return np.concatenate(list(parts), axis=-1)


def _correlation(scores: Floats, labels: Floats, method: Method) -> Floats:
    unlabelled = np.isnan(labels)
    missing = np.isnan(scores) | unlabelled
    x = _deviations(scores, missing, method)
    y = _deviations(labels, unlabelled if (missing == unlabelled).all() else missing, method)
    count = missing.shape[-1] - missing.sum(axis=-1)
    return np.where(count >= IC_MIN_SYMBOLS, cosine(x, y), np.nan)


@np.errstate(over="ignore", invalid="ignore")
def cosine(x: Floats, y: Floats) -> Floats:
    """The correlation of values that are already centred."""
    return divide(np.vecdot(x, y), finite(np.asarray(np.sqrt(np.vecdot(x, x) * np.vecdot(y, y)))))


def _deviations(values: Floats, missing: Bools, method: Method) -> Floats:
    """Values or their ranks, less their mean; 0 where missing."""
    if has_gaps := missing.any():
        values = np.where(missing, np.nan, values)
    if method == "spearman":
        values = average_ranks(values)
    else:  # measured from the largest, so that equal values have exactly their own mean
        values = values - np.fmax.reduce(values, axis=-1, keepdims=True)
    if not has_gaps:
        values -= values.mean(axis=-1, keepdims=True)
        return values
    values -= np.expand_dims(bottleneck.nanmean(values, axis=-1), -1)
    np.copyto(values, 0, where=missing)
    return values


def ordinal_ranks(scores: Floats) -> Ints:
    """0 for the highest score, 1 for the next... Ties go by column, and missing scores last."""
    order = np.argsort(-scores, axis=-1, kind="stable")
    place = np.empty_like(order)
    np.put_along_axis(place, order, np.arange(scores.shape[-1]), axis=-1)
    return place
