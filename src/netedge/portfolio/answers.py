"""What a rule can answer. Arrays are (variants, decisions, symbols) unless noted."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from netedge.core.arrays import Bools, Floats, Ints

Signs = NDArray[np.int8]
"""1 for long, -1 for short and 0 for flat."""

NO_SIDE = 2
"""In place of a sign, where nothing is asked for."""


@dataclass(frozen=True, eq=False, slots=True)
class Weights:
    """The whole portfolio, as shares of equity after the fill's costs. NaN leaves a symbol be."""

    weights: Floats


@dataclass(frozen=True, eq=False, slots=True)
class Sides:
    """Each symbol's side. It is traded only when that changes."""

    sides: Signs
    size: Floats
    """(decisions,) the share of equity that a new position gets."""


@dataclass(frozen=True, eq=False, slots=True)
class Entries:
    """Who may take a free slot, and who must give one up."""

    enters: Signs
    exits_long: Bools
    exits_short: Bools
    ineligible: Bools
    """(decisions, symbols) what has a price but has left the universe, and is sold."""
    priority: Floats
    slots: Ints
    """(variants, decisions)"""
    size: Floats
    kind: Literal["market", "limit", "stop_entry"]
    level: Floats
    good_for: Ints
    """(variants,)"""


Answer = Weights | Sides | Entries


@dataclass(frozen=True, eq=False)
class OrderTerms:
    """What goes with a rule's orders, whatever it answers. Infinity stands for no stop."""

    stop_loss: Floats
    trailing_stop: Floats
    take_profit: Floats
    max_hold: Floats
    """(variants,), and so are the rest."""
    cooldown: Ints
    gross: Floats
    """The exposure that the rule may ask for."""

    @classmethod
    def none(cls, shape: tuple[int, ...]) -> OrderTerms:
        never, ones = np.broadcast_to(np.inf, shape), np.ones(shape[0])
        return cls(never, never, never, np.inf * ones, np.zeros(shape[0], np.int64), ones)
