"""Sums and ranks within the groups that symbols belong to on each decision."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from netedge.core.arrays import Floats, Ints
from netedge.data.inputs import Inputs
from netedge.stats.ranking import ordinal_ranks


@dataclass(frozen=True, eq=False)
class Grouping:
    """Values are (variants, decisions, symbols). Without codes, all symbols share one bucket."""

    codes: Ints | None = None
    """(decisions, symbols) from 1; the symbols that have no group share bucket 0."""
    count: int = 1

    @classmethod
    def of(cls, inputs: Inputs, column: str | None, bars: Ints) -> Grouping:
        if column is None:
            return cls()
        groups = inputs.groups[column]
        return cls(groups.codes[bars].astype(np.int64) + 1, len(groups.names) + 1)

    def only(self, part: slice) -> Grouping:
        return self if self.codes is None else Grouping(self.codes[part], self.count)

    def total(self, values: NDArray[Any]) -> Floats:
        """The sum over each symbol's bucket, in a shape that broadcasts against `values`."""
        if self.codes is None:
            return np.asarray(values.sum(axis=-1, keepdims=True), float)
        rows = np.arange(values.size // values.shape[-1]).reshape(*values.shape[:-1], 1)
        cells = rows * self.count + self.codes
        return np.asarray(np.bincount(cells.ravel(), values.ravel())[cells], float)

    def ranks(self, scores: NDArray[Any]) -> Ints:
        """0 for the highest score of each bucket, 1 for the next... Missing scores come last."""
        rank = ordinal_ranks(scores)
        if self.codes is None:
            return rank
        by_group = ordinal_ranks(-(self.codes * scores.shape[-1] + rank).astype(float))
        rows = np.arange(len(self.codes))[:, None] * self.count
        counts = np.bincount((rows + self.codes).ravel(), minlength=rows.size * self.count)
        sizes = counts.reshape(-1, self.count)
        ahead: Ints = np.take_along_axis(sizes.cumsum(axis=1) - sizes, self.codes, axis=1)
        return by_group - ahead

    def split(self, decision: int, columns: Ints) -> list[Ints]:
        """Some symbols, bucket by bucket."""
        if self.codes is None:
            return [columns] if columns.size else []
        codes = self.codes[decision, columns]
        return [columns[codes == code] for code in np.unique(codes)]

    def members(self, decision: int, columns: Ints) -> Floats:
        """(buckets, columns) ones and zeros, for the buckets that some symbols are in."""
        if self.codes is None:
            return np.ones((1, len(columns)))
        codes = self.codes[decision, columns]
        return np.asarray(np.unique(codes)[:, None] == codes, float)


def share(part: NDArray[Any], whole: NDArray[Any]) -> Floats:
    """`part / whole`, and 0 where the whole is 0."""
    ratio: Floats = part / np.where(whole == 0, np.inf, whole)
    return ratio
