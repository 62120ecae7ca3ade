"""Correct the risk model by how far it has missed so far.

An optimiser seeks out what its model thinks is safest, errors included, so it takes more risk than
is predicted. Each decision is therefore checked against the returns that followed it, once they are
past, and later predictions are scaled by the ratio.
"""

from dataclasses import dataclass

import numpy as np

from netedge.core.arrays import Floats, Ints
from netedge.portfolio.risk import Risk

_PRIOR_BARS = 10  # it starts as if the model had been right for this long
_LEAST, _MOST = 0.5, 3.0  # so that one bad price does not decide all that follows


@dataclass(frozen=True, eq=False)
class Prediction:
    bar: int
    columns: Ints
    active: Floats
    variance: float
    """Of a bar's active return, before any correction."""


class Calibration:
    """Of one variant."""

    def __init__(self) -> None:
        self.pending: Prediction | None = None
        self._bars, self._predicted, self._realised = 0, 0.0, 0.0

    def check(self, risk: Risk, bar: int) -> None:
        """Compare the pending prediction with the returns up to this close."""
        if last := self.pending:
            moves = np.nan_to_num(risk.returns(last.bar, bar, last.columns)) @ last.active
            self._bars += len(moves)
            self._predicted += len(moves) * last.variance
            self._realised += moves @ moves
        self.pending = None

    @property
    def multiple(self) -> float:
        """What to multiply predicted volatility by."""
        if not self._predicted:
            return 1.0
        ratio = self._realised / self._predicted
        shrunk = (self._bars * ratio + _PRIOR_BARS) / (self._bars + _PRIOR_BARS)
        return float(np.clip(shrunk**0.5, _LEAST, _MOST))
