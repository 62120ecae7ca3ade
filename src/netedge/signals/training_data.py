"""What models are fitted on, whether it comes from prices or from a panel's file."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from netedge.core.arrays import Bools, Floats, Singles
from netedge.data.panel import Panel
from netedge.features.node import Node


@dataclass(frozen=True, eq=False)
class TrainingData:
    """What takes work is a function, since the fits may all be in the cache."""

    calendar: Panel
    """Gives each bar's time."""
    eligible: Bools
    """(bars, symbols) the cells that have a row."""
    symbols: NDArray[np.str_] | None
    """Each cell's symbol, in a shape that broadcasts to the cells'. A panel may have none."""
    feature_rows: Callable[[Sequence[Node], range], Singles]
    """(features, the eligible cells of a view)"""
    labels: Callable[[], Floats]
    """(bars, symbols)"""
    purge: int
    """The bars that a label takes to resolve."""
    key: Callable[[], str]
    """Stands for all of this, and for our own code, in the cache."""
