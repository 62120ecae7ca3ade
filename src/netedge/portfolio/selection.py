"""Which symbols fill the slots of each side. Arrays are (variants, decisions, symbols)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from netedge.core.arrays import Bools, Floats, Ints
from netedge.portfolio.grouping import Grouping
from netedge.portfolio.rule import Decisions


@dataclass(frozen=True, eq=False)
class Ranking:
    ranks: dict[int, Ints]
    """By side, 1 or -1: the place in the bucket, from that side's end. Past all if unscored."""
    count: Floats
    """The scored symbols of each one's bucket."""

    @classmethod
    def of(cls, decisions: Decisions, grouping: Grouping, sides: tuple[int, ...]) -> Ranking:
        scored = ~np.isnan(decisions.scores)
        rank, count = grouping.ranks(decisions.scores), grouping.total(scored)
        from_end = {side: rank if side > 0 else count.astype(int) - 1 - rank for side in sides}
        ranks = {
            side: decisions.by_variant(np.where(scored, values, scored.shape[-1]))
            for side, values in from_end.items()
        }
        return cls(ranks, decisions.by_variant(count))

    def slots(self, n: Floats, quantile: Floats | None) -> Floats:
        """How many each side holds in a bucket. No symbol is on both sides."""
        if quantile is not None:
            n = np.maximum(np.floor(quantile * self.count + 1e-9), 1)
        return np.minimum(n, self.count // len(self.ranks))


class Members:
    """The side on which each symbol was last chosen: with the book, what a buffer protects.

    The book alone would also protect what a turnover limit has not finished selling.
    """

    def __init__(self, n_variants: int, n_symbols: int) -> None:
        self._chosen: NDArray[np.int8] = np.zeros((n_variants, 1, n_symbols), np.int8)

    def note(self, chosen: dict[int, Bools]) -> None:
        """Keep the last decision's choice."""
        self._chosen = np.zeros_like(self._chosen)
        for side, cells in chosen.items():
            self._chosen[cells[:, -1:]] = side

    def buffered(
        self,
        ranking: Ranking,
        slots: Floats,
        buffer: Floats,
        allowed: dict[int, Bools],
        grouping: Grouping,
        held: Floats,
    ) -> dict[int, Bools]:
        """Members within `buffer` places of the cut keep their slots; the best others get the rest.

        For one decision. A member is one that was last chosen, and is `held` on that side.
        """
        reach = slots + buffer
        if len(ranking.ranks) > 1:  # a long among the worst is a short, whatever the buffer
            reach = np.minimum(reach, ranking.count - slots)
        reach = np.minimum(reach, ranking.count)
        n_symbols, chosen = held.shape[-1], {}
        for side, rank in ranking.ranks.items():
            is_member = (self._chosen == side) & (side * held[:, None] > 0)
            stays = is_member & (rank < reach) & allowed[side]
            # Small integers sort in linear time.
            claim = (stays * n_symbols - rank).astype(np.min_scalar_type(-n_symbols - 1))
            chosen[side] = grouping.ranks(claim) < slots
        return chosen
