"""Features picked inside a fold, on its training rows alone."""

from typing import Self

import numpy as np
from pydantic import Field, model_validator

from netedge.core.arrays import Floats, Ints, divide
from netedge.core.errors import InputError
from netedge.core.settings import Settings
from netedge.signals.design_matrix import Training
from netedge.stats.ranking import IC_MIN_SYMBOLS
from netedge.stats.series import Estimate


class Selection(Settings):
    top: int | None = Field(
        None, ge=1, description="Keep this many features: those whose IC has the largest t."
    )
    max_corr: float | None = Field(
        None,
        gt=0,
        le=1,
        description="Pass over a feature whose correlation with a better one that was kept is "
        "beyond this, either way.",
    )

    @model_validator(mode="after")
    def _selects(self) -> Self:
        if not (self.top or self.max_corr):
            raise ValueError("expected top, max_corr or both")
        return self

    def pick(self, training: Training) -> tuple[Ints, Floats]:
        """The features that are kept, best first, and the t of each one's IC."""
        t = np.array([_t_of(series, training.design.purge) for series in training.ics()])
        if np.isnan(t).all():
            raise InputError(
                f"select ranks features by their IC, which needs training bars on which "
                f"{IC_MIN_SYMBOLS} symbols have a label and differ in a feature. With fewer, list "
                "the model's features yourself."
            )
        gram = training.moments.gram
        size = np.sqrt(gram.diagonal())
        too_close = np.abs(divide(gram, np.outer(size, size))) > (self.max_corr or np.inf)
        kept: list[int] = []
        # Those without an IC, such as macro series, come last. A constant teaches nothing.
        for feature in np.argsort(-np.abs(t), kind="stable").tolist():
            varies = size[feature] > 0.5  # standardised, it is the root of the rows
            if varies and len(kept) != self.top and not too_close[feature, kept].any():
                kept.append(feature)
        return np.array(kept), t[kept]


def _t_of(ic: Floats, overlap: int) -> float:
    estimate = Estimate.of(ic, overlap)
    if estimate.mean and estimate.deviation == 0:  # it ranks equally well on every bar
        return float(np.copysign(np.inf, estimate.mean))
    return estimate.t_nw
