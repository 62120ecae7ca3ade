"""How well scores order what follows. Symbols are the last axis."""

from typing import Literal

import bottleneck
import numpy as np

from netedge.core.arrays import Floats, Ints, divide

IC_MIN_SYMBOLS = 5

Method = Literal["spearman", "pearson"]


def average_ranks(values: Floats) -> Floats:
    """Ranks from 1, ties averaged; missing values stay missing."""
    ranks: Floats = bottleneck.nanrankdata(values, axis=-1)
    return ranks


def information_coefficient(scores: Floats, labels: Floats, method: Method = "spearman") -> Floats:
    """The correlation over the symbols that have both, where there are enough of them."""
    if scores.shape[-1] < IC_MIN_SYMBOLS:
        return np.full(scores.shape[:-1], np.nan)
    both = ~(np.isnan(scores) | np.isnan(labels))
    count = both.sum(axis=-1)
    middle = (count[..., None] + 1) / 2
    x, y = (
        np.where(both, average_ranks(np.where(both, values, np.nan)) - middle, 0)
        for values in (scores, labels)
    )
    correlation = divide(np.vecdot(x, y), np.sqrt(np.vecdot(x, x) * np.vecdot(y, y)))
    return np.where(count >= IC_MIN_SYMBOLS, correlation, np.nan)


def places(scores: Floats) -> Ints:
    """0 for the highest score, 1 for the next... Ties go by column, and missing scores last."""
    order = np.argsort(-scores, axis=-1, kind="stable")
    place = np.empty_like(order)
    np.put_along_axis(place, order, np.arange(scores.shape[-1]), axis=-1)
    return place
