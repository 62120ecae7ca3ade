"""How a side's money is shared among the symbols that were chosen for it."""

from collections.abc import Iterator

import numpy as np

from netedge.core.arrays import Bools, Floats, Ints
from netedge.portfolio.allocation import ALLOCATIONS
from netedge.portfolio.grouping import Grouping, share
from netedge.portfolio.risk import Risk

BY_RISK = ("inverse_vol", *ALLOCATIONS)
WEIGHTINGS = ("equal", "score", "rank", *BY_RISK)
"""Any other weighting is a column or an expression."""


def spread(sizes: Floats | None, held: Bools, slots: Bools, grouping: Grouping) -> Floats:
    """Weights in proportion to `sizes`, or equal, which add up to 1 if every slot is held.

    Each bucket gets its share of the slots, and a slot that is not held stays in cash.
    """
    total = np.maximum(slots.sum(axis=-1, keepdims=True), 1)
    if sizes is None:
        equal: Floats = held / total
        return equal
    sizes = np.where(held, sizes, 0)
    sizes = np.where(grouping.total(sizes) == 0, held, sizes)
    budget: Floats = grouping.total(held) / total
    return share(sizes, grouping.total(sizes)) * budget


def by_rank(scores: Floats, held: Bools, grouping: Grouping) -> Floats:
    """1 for the weakest that is held, 2 for the next..."""
    return grouping.total(held) - grouping.ranks(np.where(held, scores, np.nan))


def from_median(scores: Floats, grouping: Grouping) -> Floats:
    """How far each score is from its bucket's median."""
    rank, count = grouping.ranks(scores), grouping.total(~np.isnan(scores))
    middle = (
        grouping.total(np.where(rank == at, scores, 0)) for at in ((count - 1) // 2, count // 2)
    )
    return np.abs(scores - sum(middle) / 2)


def by_covariance(name: str, held: Bools, bars: Ints, grouping: Grouping, risk: Risk) -> Floats:
    """Sizes by one of `ALLOCATIONS`, bucket by bucket. NaN where the solve failed."""
    sizes = held.astype(float)
    for decision, bar in enumerate(bars):
        solved: dict[bytes, Floats | None] = {}  # variants often choose the same symbols
        for variant, columns in _several(held[:, decision], decision, grouping):
            if (key := columns.tobytes()) not in solved:
                solved[key] = ALLOCATIONS[name](risk.covariance(bar, columns))
            sizes[variant, decision, columns] = np.nan if solved[key] is None else solved[key]
    return sizes


def _several(held: Bools, decision: int, grouping: Grouping) -> Iterator[tuple[int, Ints]]:
    """Each variant's buckets that hold more than one symbol."""
    for variant, cells in enumerate(held):
        for columns in grouping.split(decision, np.flatnonzero(cells)):
            if len(columns) > 1:
                yield variant, columns
