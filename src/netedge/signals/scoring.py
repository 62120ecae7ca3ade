"""Any signal's out-of-sample scores, on the bars that a rule asks for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from netedge.core.arrays import Bools, Floats, Ints, divide
from netedge.data.inputs import Inputs
from netedge.features.crosssection import rank
from netedge.features.engine import Engine
from netedge.folds.fold import Fold, Window
from netedge.signals.signal import Blended, Computed, Fitted, Imported, Signal

_ENGINES_KEPT = 3

FitId = tuple[str, Fold, tuple[range, ...]]
"""A fitted signal's key, the fold, and the views that its features were computed in."""


@dataclass(frozen=True, eq=False)
class FoldScores:
    scores: Floats
    """(test bars, symbols)"""
    weights: Floats
    """(features,) coefficients or importances; 0 for a feature that was not selected."""
    selected: Ints
    """The features that `select` kept, best first. Empty without it."""
    selected_t: Floats
    """The t of their IC on the training rows."""
    warnings: NDArray[np.str_]
    """What the estimator warned of. An array, so that it is cached with the rest."""


Fits = Mapping[FitId, FoldScores]


class Scorer:
    def __init__(self, inputs: Inputs, eligible: Bools) -> None:
        self.inputs = inputs
        self.eligible = eligible
        self._engines: dict[range, Engine] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Scorer, (self.inputs, self.eligible)

    def engine(self, view: range) -> Engine:
        if (engine := self._engines.get(view)) is None:
            engine = Engine(self.inputs, self.eligible, view)
            recent = list(self._engines.items())[1 - _ENGINES_KEPT :]
            self._engines = {**dict(recent), view: engine}
        return engine

    def scores(self, signals: Sequence[Signal], window: Window, bars: Ints, fits: Fits) -> Floats:
        """(signals, bars, symbols), missing where a symbol is not eligible or has no score."""
        nodes = [signal.node for signal in signals if isinstance(signal, Computed)]
        engine = self.engine(window.views[-1])
        if len(nodes) == len(signals):
            return engine.grids(nodes, bars)
        computed = iter(engine.grids(nodes, bars) if nodes else ())
        out = np.full((len(signals), len(bars), self.eligible.shape[1]), np.nan)
        for scores, signal in zip(out, signals, strict=True):
            match signal:
                case Computed():
                    scores[:] = next(computed)
                case Fitted():
                    for fold in window.folds:
                        inside = (bars >= fold.test.start) & (bars < fold.test.stop)
                        # A tuned strategy's model is fitted only for the folds that chose it.
                        if fit := fits.get((signal.key, fold, window.views)):
                            scores[inside] = fit.scores[bars[inside] - fold.test.start]
                case Imported():
                    cells = bars[:, None] * scores.shape[1] + np.arange(scores.shape[1])
                    scores.flat[:] = next(signal.predictions.values(["score"], cells.ravel()))
                    scores[~self.eligible[bars]] = np.nan
                case Blended():
                    parts, weights = zip(*signal.parts, strict=True)
                    ranks = rank(self.scores(parts, window, bars, fits))
                    present = np.tensordot(np.abs(weights), ~np.isnan(ranks), 1)
                    scores[:] = divide(
                        np.einsum("p,pbs->bs", weights, np.nan_to_num(ranks)), present
                    )
        return out
