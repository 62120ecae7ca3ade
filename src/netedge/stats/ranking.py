"""How well scores order what follows. Symbols are the last axis."""

import math
from typing import Literal

import numpy as np

from netedge.core.arrays import Bools, Floats, Ints, divide, finite, slices
from netedge.runtime.tasks import on_threads
from netedge.stats.ranks import rank_correlations, rank_rows

IC_MIN_SYMBOLS = 5
IMPLAUSIBLE, LEAST_T = 0.2, 4.0
"""A mean IC beyond this, with such a t, is a sign of look-ahead. The t is asked for so that a short
sample, or a thousand honest columns, raise nothing by chance."""
BATCH_CELLS = 100_000
"""Ranked at once: few enough to stay near the processor."""
_LARGEST = np.finfo(float).max

Method = Literal["spearman", "pearson"]


def average_ranks(values: Floats) -> Floats:
    """Ranks from 1, ties averaged; missing values stay missing."""
    rows = _as_rows(values)
    rank_rows(rows, _near_order(rows), ranks := np.empty(rows.shape))
    return ranks.reshape(values.shape)


def _as_rows(values: Floats) -> Floats:
    return np.ascontiguousarray(values, float).reshape(
        math.prod(values.shape[:-1]), values.shape[-1]
    )


def _near_order(rows: Floats) -> Ints:
    """`argsort`, but for values that differ only in their last bits.

    Those bits carry each value's column through a plain sort, which is twice as quick.
    """
    column_bits = (1 << rows.shape[1].bit_length()) - 1
    # A sort would lose the bits of a NaN, and an infinity would become one.
    keys = np.fmin(rows, _LARGEST)
    np.maximum(keys, -_LARGEST, out=keys)
    bits = keys.view(np.int64)
    bits &= ~column_bits
    bits |= np.arange(rows.shape[1])
    keys.sort()
    bits &= column_bits
    return bits


def information_coefficient(scores: Floats, labels: Floats, method: Method = "spearman") -> Floats:
    """The correlation over the symbols that have both, where there are enough of them.

    Several sets of scores may share the labels. It is missing where either side is constant.
    """
    if scores.shape[-1] < IC_MIN_SYMBOLS:
        return np.full(scores.shape[:-1], np.nan)
    correlation = _spearman if method == "spearman" else _pearson
    if scores.ndim < 2 or scores.size <= BATCH_CELLS:
        return correlation(scores, labels)
    *shape, n_bars, n_symbols = scores.shape
    labels = np.broadcast_to(labels, (*labels.shape[:-2], n_bars, n_symbols))
    parts = on_threads(
        lambda bars: correlation(scores[..., bars, :], labels[..., bars, :]),
        slices(n_bars, BATCH_CELLS // (math.prod(shape) * n_symbols)),
    )
    return np.concatenate(list(parts), axis=-1)


def _spearman(scores: Floats, labels: Floats) -> Floats:
    if labels.shape != scores.shape[scores.ndim - labels.ndim :]:
        scores, labels = np.broadcast_arrays(scores, labels)
    x, y = _as_rows(scores), _as_rows(labels)
    out = np.empty(len(x))
    rank_correlations(x, _near_order(x), y, _near_order(y), IC_MIN_SYMBOLS, out)
    return out.reshape(scores.shape[:-1])


def _pearson(scores: Floats, labels: Floats) -> Floats:
    missing = np.isnan(scores) | np.isnan(labels)
    count = missing.shape[-1] - missing.sum(axis=-1)
    x, y = (_deviations(values, missing, count) for values in (scores, labels))
    return np.where(count >= IC_MIN_SYMBOLS, cosine(x, y), np.nan)


@np.errstate(over="ignore", invalid="ignore")
def cosine(x: Floats, y: Floats) -> Floats:
    """The correlation of values that are already centred."""
    return divide(np.vecdot(x, y), finite(np.asarray(np.sqrt(np.vecdot(x, x) * np.vecdot(y, y)))))


def _deviations(values: Floats, missing: Bools, count: Ints) -> Floats:
    """Values less their mean; 0 where missing."""
    values = np.where(missing, np.nan, values)
    # Measured from the largest, so that equal values have exactly their own mean.
    values = np.where(missing, 0, values - np.fmax.reduce(values, axis=-1, keepdims=True))
    return np.where(missing, 0, values - (values.sum(axis=-1) / np.maximum(count, 1))[..., None])


def ordinal_ranks(scores: Floats) -> Ints:
    """0 for the highest score, 1 for the next... Ties go by column, and missing scores last."""
    order = np.argsort(-scores, axis=-1, kind="stable")
    place = np.empty_like(order)
    np.put_along_axis(place, order, np.arange(scores.shape[-1]), axis=-1)
    return place
