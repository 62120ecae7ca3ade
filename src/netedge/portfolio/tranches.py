"""Overlapping portfolios, as in Jegadeesh and Titman (1993): each rebalance renews one of k."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from netedge.core.arrays import Floats, forward_fill

_CANCELLED = 1e-12  # what rounding leaves where one tranche is long and another short


class Tranches:
    """The targets of the rebalances so far, in (variants, decisions, symbols) parts."""

    def __init__(self) -> None:
        self._parts: list[Floats] = []

    def mean(self, targets: Floats, count: int) -> Floats:
        """Of each decision's last `count` targets, or of as many as there have been.

        A target of NaN, which leaves a symbol alone, repeats the one before it.
        """
        n_variants, n_decisions, n_symbols = targets.shape
        past = [part[:, -count:] for part in self._parts[-count:]]
        none = np.zeros((n_variants, count, n_symbols))
        known = np.concatenate([none, *past, targets], axis=1)[:, -count - n_decisions :]
        known = forward_fill(known, axis=1)
        n_past = sum(part.shape[1] for part in past)
        self._parts.append(known[:, count:].copy())

        sums = sliding_window_view(known[:, 1:], count, axis=1).sum(axis=-1)
        means: Floats = sums / np.minimum(n_past + 1 + np.arange(n_decisions), count)[:, None]
        return np.where(np.abs(means) < _CANCELLED, 0.0, means)
