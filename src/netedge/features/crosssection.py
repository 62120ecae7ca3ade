"""Operators across the symbols of one bar. Arrays are (bars, symbols), NaN where not eligible."""

import bottleneck
import numpy as np

from netedge.core.arrays import Floats, divide
from netedge.stats.ranking import average_ranks, ordinal_ranks


def rank(x: Floats) -> Floats:
    count = np.count_nonzero(~np.isnan(x), axis=-1, keepdims=True)
    centred: Floats = (average_ranks(x) - (count + 1) / 2) / np.maximum(count - 1, 1)
    return centred


def cs_mean(x: Floats) -> Floats:
    # Measured from the largest, so that equal values have exactly their own mean.
    largest = bottleneck.nanmax(x, axis=1)[:, None]
    return np.broadcast_to(largest + bottleneck.nanmean(x - largest, axis=1)[:, None], x.shape)


def demean(x: Floats) -> Floats:
    return x - cs_mean(x)


def cs_zscore(x: Floats) -> Floats:
    deviations = demean(x)
    return divide(deviations, bottleneck.nanstd(deviations, axis=1, ddof=1)[:, None])


def winsorize(x: Floats, share: float) -> Floats:
    ordered = np.sort(x, axis=1)
    last = np.maximum(np.count_nonzero(~np.isnan(x), axis=1, keepdims=True) - 1, 0)
    # np.nanquantile would loop over the bars in Python.
    place = last * np.array([share, 1 - share])
    below = np.take_along_axis(ordered, np.floor(place).astype(int), axis=1)
    above = np.take_along_axis(ordered, np.ceil(place).astype(int), axis=1)
    bounds = below + (above - below) * (place % 1)
    return np.clip(x, bounds[:, :1], bounds[:, 1:])


def top(x: Floats, n: int) -> Floats:
    return np.where(np.isnan(x), np.nan, ordinal_ranks(x) < n)
