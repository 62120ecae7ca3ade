"""A strategy in money: its equity bar by bar, and its round trips."""

from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from netedge.core.arrays import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class RoundTrips:
    """Each is one symbol, held on one side without a break. Bars count from the first."""

    symbol: Ints
    side: NDArray[np.int8]
    entry: Ints
    exit: Ints
    bars_held: Ints
    is_open: Bools
    profit: Floats
    """In money, before fees."""
    fees: Floats
    net_return: Floats
    """Profit less fees, over the money that was put in."""

    @classmethod
    def joined(cls, parts: list[RoundTrips]) -> RoundTrips:
        """In order of exit."""
        columns = (np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls))
        whole = cls(*columns) if parts[1:] else parts[0]
        in_order = (whole.exit[1:] >= whole.exit[:-1]).all()
        return whole if in_order else whole.only(np.argsort(whole.exit, kind="stable"))

    def only(self, index: slice | Ints) -> RoundTrips:
        return RoundTrips(*(getattr(self, field.name)[index] for field in fields(self)))

    @cached_property
    def pnl(self) -> Floats:
        return self.profit - self.fees


@dataclass(frozen=True, eq=False)
class Statement:
    """Series are (bars,)."""

    equity: Floats
    """At each bar's end."""
    pnl: Floats
    fees: Floats
    interest: Floats
    holdings: Ints
    trips: RoundTrips
    """In order of exit."""

    def during(self, bars: slice) -> Statement:
        series = self.equity, self.pnl, self.fees, self.interest
        equity, pnl, fees, interest = (values[bars] for values in series)
        trips = self.trips.only(within(self.trips.exit, bars))
        return Statement(equity, pnl, fees, interest, self.holdings[bars], trips)


def within(ascending: Ints, bars: slice) -> slice:
    """Which of these bars, in ascending order, are among `bars`."""
    return slice(*np.searchsorted(ascending, [bars.start, bars.stop]).tolist())
