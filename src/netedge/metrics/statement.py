"""A strategy in money: its equity bar by bar, and its round trips."""

from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from netedge.core.arrays import Bools, Floats, Ints

_MOST_LOG_GROWTH = 500.0


@dataclass(frozen=True, eq=False)
class RoundTrips:
    """Each is one symbol, held on one side without a break."""

    symbol: Ints
    side: NDArray[np.int8]
    entry: Ints
    """The panel's bar."""
    exit: Ints
    """Counted from the first bar of the results."""
    bars_held: Ints
    entry_price: Floats
    exit_price: Floats
    """As traded. For one that is still open, its last price."""
    exit_reason: Ints
    """0 for one that is still open."""
    profit: Floats
    """In money, before fees."""
    fees: Floats
    net_return: Floats
    """Profit less fees, over the money that was put in."""

    def only(self, index: slice | Ints) -> RoundTrips:
        return RoundTrips(*(getattr(self, field.name)[index] for field in fields(self)))

    @property
    def is_open(self) -> Bools:
        is_open: Bools = self.exit_reason == 0
        return is_open

    @cached_property
    def pnl(self) -> Floats:
        return self.profit - self.fees


@dataclass(frozen=True, eq=False)
class Statement:
    """Series are (bars,)."""

    equity: Floats
    """At each bar's end."""
    cash: Floats
    deposits: Floats
    pnl: Floats
    fees: Floats
    interest: Floats
    holdings: Ints
    trips: RoundTrips
    """In order of exit."""

    def during(self, bars: slice) -> Statement:
        series = {name: values[bars] for name, values in vars(self).items() if name != "trips"}
        return Statement(**series, trips=self.trips.only(within(self.trips.exit, bars)))

    def money_weighted_return(self, periods_per_year: float) -> float:
        """The yearly rate at which the opening equity and each deposit grow to the last equity."""
        n_bars = len(self.equity)
        paid_on = np.flatnonzero(self.deposits)
        amounts = np.append(self.equity[0] - self.pnl[0] - self.deposits[0], self.deposits[paid_on])
        shares_of_time = np.append(n_bars, n_bars - 1 - paid_on) / n_bars
        low, high = -_MOST_LOG_GROWTH, _MOST_LOG_GROWTH
        if not amounts @ np.exp(low * shares_of_time) < self.equity[-1] < np.inf:
            return np.nan
        for _ in range(70):  # by halving, since importing SciPy for it would slow every run
            middle = (low + high) / 2
            is_short = amounts @ np.exp(middle * shares_of_time) < self.equity[-1]
            low, high = (middle, high) if is_short else (low, middle)
        return float(np.expm1(low * periods_per_year / n_bars))


def within(ascending: Ints, bars: slice) -> slice:
    """Which of these bars, in ascending order, are among `bars`."""
    return slice(*np.searchsorted(ascending, [bars.start, bars.stop]).tolist())
