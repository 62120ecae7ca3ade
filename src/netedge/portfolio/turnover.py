"""How far to go from the holdings towards the target. Weights are (variants, 1, symbols)."""

from dataclasses import dataclass

import numpy as np
from pydantic import Field

from netedge.core.arrays import Bools, Floats
from netedge.core.settings import Settings
from netedge.portfolio.caps import Caps
from netedge.portfolio.grouping import share

_REMNANT = 1e-4  # trading part of the way would never quite close a position
_UNCHANGED = 1e-7
_ROUNDING = 1e-12


class TurnoverKeys(Settings):
    max_turnover: float | None = Field(
        None,
        gt=0,
        description="The most one-sided turnover at a rebalance, as a share of equity at the "
        "deciding close. The first entry, the last exit and stops are free of it.",
    )
    band: float = Field(
        0.0,
        ge=0,
        description="A holding within this share of equity of its target is not resized. "
        "Positions are still opened and closed.",
    )
    tolerance: float = Field(
        0.0,
        ge=0,
        lt=1,
        description="On a rebalance date, trade the whole portfolio back only if some weight is "
        "further than this from its target, such as 0.05.",
    )
    trade_fraction: float | None = Field(
        None, gt=0, le=1, description="Trade only this part of the way to the target."
    )


@dataclass(frozen=True, eq=False)
class TurnoverLimits:
    """(variants, 1, 1) each."""

    band: Floats | None
    trade_fraction: Floats | None
    max_turnover: Floats | None

    def applied(
        self, targets: Floats, held: Floats, frozen: Bools, entering: Bools, caps: Caps
    ) -> Floats:
        """The targets, with NaN for what is left alone.

        `frozen` holdings cannot be traded. Variants that are `entering` go all the way.
        """
        # What has drifted over a cap is cut first, whatever that does to turnover.
        start = np.where(frozen, held, caps.trimmed(held))
        stays = frozen
        if self.band is not None:
            stays = stays | ((start * targets > 0) & (np.abs(targets - start) < self.band))
        goal = np.where(frozen, held, caps.trimmed(_around(targets, start, stays)))

        allowed = np.inf if self.max_turnover is None else 2 * self.max_turnover
        remnant = (goal == 0) & (np.abs(start) < _REMNANT)
        closed = np.where(remnant, 0, start)
        start = np.where(_size(closed - held) <= allowed, closed, start)

        fraction = 1.0 if self.trade_fraction is None else self.trade_fraction
        left = np.maximum(allowed - _size(start - held), 0)
        fraction = np.minimum(fraction, left / np.maximum(_size(goal - start), _UNCHANGED))
        target = np.where(entering | (fraction >= 1), goal, start + fraction * (goal - start))
        return np.where((np.abs(target - held) < _UNCHANGED) & (target != 0), np.nan, target)


def within_tolerance(targets: Floats, held: Floats, frozen: Bools, tolerance: Floats) -> Bools:
    """(variants, 1, 1) whether no weight that can be traded is further off than the tolerance."""
    furthest = np.where(frozen, 0, np.abs(targets - held)).max(axis=-1, keepdims=True)
    return np.asarray(furthest <= tolerance + _ROUNDING)


def _around(targets: Floats, held: Floats, stays: Bools) -> Floats:
    """Some holdings stay as they are. The rest of each side shrinks if that leaves it too big."""
    goal = np.where(stays, held, 0)
    for side in (1, -1):
        asked = np.maximum(side * targets, 0)
        moving = np.where(stays, 0, asked)
        excess = _size(np.where(stays, np.maximum(side * held, 0), 0)) - _size(asked - moving)
        goal += side * moving * np.clip(1 - share(excess, _size(moving)), 0, 1)
    return goal


def _size(weights: Floats) -> Floats:
    size: Floats = np.abs(weights).sum(axis=-1, keepdims=True)
    return size
