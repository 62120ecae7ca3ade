"""The rule of a book. `backtest/books.py` works out what its members hold."""

import numpy as np

from netedge.core.arrays import Floats
from netedge.portfolio.ranked import GivenSettings
from netedge.portfolio.rule import Book, Decisions
from netedge.portfolio.targets import TargetRule

COMBINE = "combine"
"""The rule's name, and the key of the members' summed weights among a decision's values."""


class CombineSettings(GivenSettings):
    @property
    def needs_scores(self) -> bool:
        return False


class Combine(TargetRule[CombineSettings]):
    description = "The weighted sum of other strategies' weights. It is the rule of `combine`."
    settings = CombineSettings

    def targets(self, decisions: Decisions, book: Book | None) -> Floats:
        weights = decisions.values[COMBINE]
        return np.broadcast_to(weights, (len(self.variants), *weights.shape[1:]))
