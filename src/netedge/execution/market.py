"""One window of the market as the loop sees it. Bars are numbered as in the whole panel."""

import cython
import numpy as np

from netedge.core.arrays import Bools, Floats, Ints
from netedge.data.panel import Panel
from netedge.execution.fills import has_ranges
from netedge.execution.settings import Execution

if cython.compiled:
    from cython.cimports.libc.math import isnan
else:
    from math import isnan


class Market:
    """Prices are (bars, symbols) total-return prices. None after the window is read."""

    def __init__(
        self, panel: Panel, bars: range, execution: Execution, interest: Floats, suspended: Bools
    ) -> None:
        """`interest` is what cash earns on each bar. Nothing trades where it is `suspended`."""
        self.bars = bars
        self.execution = execution
        self.first, self.last, self.n_symbols = bars.start, bars.stop - 1, len(panel.symbols)
        self.close: Floats = panel.close
        self.open: Floats = panel.fields.get("open", panel.close)
        self.high: Floats = panel.fields.get("high", panel.close)
        self.low: Floats = panel.fields.get("low", panel.close)
        self.raw_close: Floats = panel.fields["raw_close"]
        self.suspended = suspended
        self.thin = panel.thin
        if panel.from_forward_returns:  # whose first bar only decides
            interest = np.where(np.arange(panel.n_bars) == bars.start, 0.0, interest)
        self.interest = interest

        self.fills_at_open = execution.fill == "next_open"
        self.fills_at_once = execution.fill == "same_close"
        self.stops_within_bar = execution.stops != "close" and has_ranges(panel)
        self.drifts = execution.drift
        self.liquidates = execution.liquidate_at_end
        self.delay = execution.delay

        # Telling an ending from a halt takes hindsight, but only as far as the window's end.
        window = panel.window(bars)
        ends_on = np.where(window.ended, bars.start + window.last_priced + 1, panel.n_bars)
        self.ends_on: Ints = ends_on
        self.has_endings: Bools = np.bincount(ends_on, minlength=panel.n_bars) > 0
        self.delisting_return: Floats = np.nan_to_num(window.delisting_return)

        self.full_bars: Ints = np.flatnonzero(~panel.thin[bars.start : bars.stop]) + bars.start
        # An order that would fill at the final close, or later, could earn nothing.
        fills = self.full_bars if self.fills_at_open else self.full_bars[self.full_bars < self.last]
        placed = fills if self.fills_at_once else fills[: max(len(fills) - 1, 0)]
        self.last_order_bar = int(placed.max(initial=-1))

    def later(self, bars: Ints, count: int) -> Ints:
        """The bar `count` full bars after each, or one past the window if there is none."""
        places = np.searchsorted(self.full_bars, bars) + count
        later: Ints = np.append(self.full_bars, self.last + 1).take(places, mode="clip")
        return later

    def is_priced(self, bar: int, symbol: int) -> bool:
        return not isnan(self.close[bar, symbol])

    def can_trade(self, bar: int, symbol: int) -> bool:
        return self.is_priced(bar, symbol) and not self.suspended[bar, symbol]

    def price(self, bar: int, symbol: int, at_open: bool) -> float:
        """The close also stands in for an open that is missing."""
        if at_open and self.open[bar, symbol] > 0 and self.is_priced(bar, symbol):
            return float(self.open[bar, symbol])
        return float(self.close[bar, symbol])

    def best(self, bar: int, symbol: int, side: int) -> float:
        """The bar's best price for a long (1) or a short (-1), times that side.

        The worst price is minus the best of the other side. A bar that lacks its open, high or
        low is known only by its close.
        """
        close, open_ = float(self.close[bar, symbol]), float(self.open[bar, symbol])
        extreme = float(self.high[bar, symbol]) if side > 0 else float(self.low[bar, symbol])
        if not open_ > 0:
            return side * close
        ends = max(side * open_, side * close)
        return max(side * extreme, ends) if extreme > 0 else ends

    def as_traded(self, bar: int, symbol: int) -> float:
        """What turns a total-return price into the price of a share, as last known."""
        while bar > 0 and isnan(self.raw_close[bar, symbol] + self.close[bar, symbol]):
            bar -= 1
        return float(self.raw_close[bar, symbol] / self.close[bar, symbol])
