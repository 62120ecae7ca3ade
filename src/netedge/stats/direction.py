"""How well scores call the sign of what follows."""

import math
from dataclasses import dataclass

import numpy as np

from netedge.core.arrays import Floats
from netedge.stats.series import ratio


@dataclass(frozen=True)
class Direction:
    """A score above zero calls a rise, and a label above zero is one. Undefined is NaN."""

    true_up: int
    false_up: int
    true_down: int
    false_down: int
    auc: float
    """The chance that a rise had a higher score than a fall, with ties as half."""

    @classmethod
    def of(cls, scores: Floats, labels: Floats) -> Direction:
        """Pooled over every cell that has both. A probability must be centred first."""
        scored = ~np.isnan(scores)
        rose = np.sort(np.extract(scored & (labels > 0), scores))
        fell = np.sort(np.extract(scored & (labels <= 0), scores))
        beaten = fell.searchsorted(rose, "left").sum() + fell.searchsorted(rose, "right").sum()
        true_up, false_up = int(np.count_nonzero(rose > 0)), int(np.count_nonzero(fell > 0))
        auc = ratio(beaten / 2, len(rose) * len(fell))
        return cls(true_up, false_up, len(fell) - false_up, len(rose) - true_up, auc)

    @property
    def predictions(self) -> int:
        return self.true_up + self.false_up + self.true_down + self.false_down

    @property
    def accuracy(self) -> float:
        return ratio(self.true_up + self.true_down, self.predictions)

    @property
    def base_rate(self) -> float:
        """The share of rises: the accuracy of always calling one."""
        return ratio(self.true_up + self.false_down, self.predictions)

    @property
    def precision(self) -> float:
        return ratio(self.true_up, self.true_up + self.false_up)

    @property
    def recall(self) -> float:
        return ratio(self.true_up, self.true_up + self.false_down)

    @property
    def f1(self) -> float:
        return ratio(2 * self.true_up, 2 * self.true_up + self.false_up + self.false_down)

    @property
    def matthews(self) -> float:
        called_up, rose = self.true_up + self.false_up, self.true_up + self.false_down
        spread = called_up * (self.predictions - called_up) * rose * (self.predictions - rose)
        agreement = self.true_up * self.true_down - self.false_up * self.false_down
        return ratio(agreement, math.sqrt(spread))
