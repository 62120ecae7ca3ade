"""What a metric is."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np

from netedge.core.arrays import Floats
from netedge.metrics.performance import Performance
from netedge.metrics.subperiod import Subperiod

Unit = Literal["count", "money", "fraction", "number", "bars", "years", "time", "flag"]
"""A fraction is shown in percent. A time is computed as a bar, and saved as its timestamp."""


class Metric(NamedTuple):
    """It has one formula, `batch` or `single`, which gives NaN or None where it is undefined."""

    label: str
    unit: Unit
    description: str
    batch: Callable[[Performance], Floats] | None = None
    """For many variants at once. Such a metric is a column of the summary, and can be tuned on."""
    single: Callable[[Subperiod], Any] | None = None
    """For one strategy, whose statement and predictions it may read."""
    why_undefined: str = "it is too large to state"
    void_on_ruin: Literal["net", "gross"] | None = None
    """Ratios and annual returns mean nothing once this series has lost everything."""
    lower_is_better: bool = False
    in_scorecard: bool = True
    section: str = ""

    def of(self, performance: Performance) -> Floats:
        """(variants,) for a metric of the summary."""
        assert self.batch, f"{self.label} needs a subperiod"
        values = self.batch(performance)
        if not self.void_on_ruin:
            return values
        ruined = performance.ruined if self.void_on_ruin == "net" else performance.ruined_gross
        return np.where(ruined, np.nan, values)

    def over(self, subperiod: Subperiod) -> Any:
        return self.single(subperiod) if self.single else self.of(subperiod.performance)[0]
