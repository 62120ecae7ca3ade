"""The probability of backtest overfitting, by combinatorially symmetric cross-validation.

After Bailey, Borwein, Lopez de Prado and Zhu. Time is cut into blocks, and a variant is known by
each block's sums alone, so what is kept does not grow with the bars.
"""

import math
from itertools import combinations

import numpy as np

from netedge.core.arrays import Floats, Ints, divide, slices

BLOCKS = 10
_CHUNK_CELLS = 50_000

# The first half of these hold block 0, and the others are their complements.
_HALVES = np.array(
    [
        [block in half for block in range(BLOCKS)]
        for half in combinations(range(BLOCKS), BLOCKS // 2)
    ],
    float,
)


def block_sums(excess: Floats, bars: Ints, span: range) -> Floats:
    """(variants, 3, blocks) the count, sum and sum of squares in each block of `span`.

    `excess` is (variants, bars). The sums of several parts of one span can be added.
    """
    edges = span.start + len(span) * np.arange(BLOCKS + 1) // BLOCKS
    at = np.searchsorted(bars, edges)
    sums = np.zeros((len(excess), 3, BLOCKS))
    sums[:, 0] = np.diff(at)
    for block in np.flatnonzero(np.diff(at)):
        part = excess[:, at[block] : at[block + 1]]
        sums[:, 1, block] = np.einsum("vt->v", part)
        sums[:, 2, block] = np.einsum("vt,vt->v", part, part)
    return sums


def overfitting_probability(sums: Floats) -> float:
    """How often the best Sharpe ratio on half of the blocks is below the median on the others.

    Exactly the median counts as half. NaN without two variants that differ, or with empty blocks.
    """
    if len(sums) < 2 or sums[:, 0].min() < 2 or (sums == sums[0]).all():
        return math.nan
    count, total, squares = (np.ascontiguousarray(sums[:, part].T) for part in range(3))
    below = 0.0
    for part in slices(len(_HALVES) // 2, _CHUNK_CELLS // len(sums)):
        first, second = (
            _order_by_sharpe(half @ count, half @ total, half @ squares)
            for half in (_HALVES[part], 1 - _HALVES[part])
        )
        for inside, outside in ((first, second), (second, first)):
            chosen = np.take_along_axis(outside, inside.argmax(axis=1)[:, None], axis=1)
            lead = (outside < chosen).sum(axis=1) - (outside > chosen).sum(axis=1)
            below += ((1 - np.sign(lead)) / 2).sum()
    return float(below / len(_HALVES))


def _order_by_sharpe(count: Floats, total: Floats, squares: Floats) -> Floats:
    """Mean over root mean square, which rises with the Sharpe ratio. Cash scores 0."""
    return np.nan_to_num(divide(total, np.sqrt(count * squares)), copy=False)
