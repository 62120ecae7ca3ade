"""An account with its waiting orders and its stops, and the filling of those orders."""

import cython

from netedge.core.arrays import Ints
from netedge.execution.account import Account
from netedge.execution.orders import Orders
from netedge.execution.reasons import DELISTING, LIMIT
from netedge.execution.stops import Stops

if cython.compiled:
    from cython.cimports.libc.math import isnan
else:
    from math import isnan

    from netedge.execution.positions import blank_counts, sign
    from netedge.execution.sizing import size

_UNFILLED = float("nan")
_ROUNDING = 1e-12


class Broker:
    def __init__(self, account: Account, lot: float) -> None:
        """A `lot` of 0 allows any fraction of a share."""
        n_symbols = account.market.n_symbols
        self.account = account
        self.lot = lot
        self.orders = Orders(n_symbols)
        """Market orders, which the next fill takes or drops."""
        self.resting = Orders(n_symbols)
        """Limit and stop entries."""
        self.stops = Stops(n_symbols)

        signals = blank_counts(2, n_symbols)
        self.signal: Ints = signals[0]
        """The side last asked for, by a rule that trades only when that changes."""
        self.filled_signal: Ints = signals[1]
        """The last whose order was filled. One that was not is asked for again."""

    def settle_endings(self) -> None:
        """What has no more prices turns to cash, at its last price and its delisting return."""
        for place in range(self.account.positions.count - 1, -1, -1):
            symbol = self.account.positions.held[place]
            if self.account.market.ends_on[symbol] == self.account.bar:
                kept = 1 + self.account.market.delisting_return[symbol]
                self.account.mark(symbol, self.account.positions.mark[symbol] * kept)
                self.account.settle(symbol, DELISTING)
                self.stops.detach(symbol)

    def fill_market_orders(self) -> None:
        """At the open or the close, wherever the account was last marked."""
        bar, at_open = self.account.bar, not self.account.at_close
        for place in range(self.orders.count):
            symbol = self.orders.symbols[place]
            if self.stops.was_just_stopped(symbol, sign(self.orders.weight[symbol])):
                self.orders.weight[symbol] = 0  # it was placed before the stop, and cannot undo it
            if self.account.market.can_trade(bar, symbol):
                self.orders.price[symbol] = self.account.market.price(bar, symbol, at_open)
                self.filled_signal[symbol] = self.signal[symbol]
            else:
                self.orders.price[symbol] = _UNFILLED
                self.signal[symbol] = self.filled_signal[symbol]
        self._fill(self.orders)
        for place in range(self.orders.count):
            self.orders.cancel(self.orders.symbols[place])
        self.orders.tidy()

    def fill_resting_orders(self) -> None:
        """Those whose level this bar reaches, on equity at the open. The others age by a bar."""
        any_reached = False
        for place in range(self.resting.count):
            symbol = self.resting.symbols[place]
            self.resting.price[symbol] = self._entry_price(symbol)
            any_reached |= not isnan(self.resting.price[symbol])
        if any_reached:
            self.account.mark_to_market(True)
            self._fill(self.resting)
        for place in range(self.resting.count):
            symbol = self.resting.symbols[place]
            self.resting.bars_left[symbol] -= 1
            if self.account.bar >= self.account.market.ends_on[symbol]:  # which frees its slot
                self.resting.bars_left[symbol] = 0
            if not (self.resting.bars_left[symbol] and isnan(self.resting.price[symbol])):
                self.resting.cancel(symbol)
        self.resting.tidy()

    def order_exits(self) -> None:
        """Of the positions that a stop or an exit has marked."""
        for place in range(self.account.positions.count):
            symbol = self.account.positions.held[place]
            if self.stops.leaving[symbol] and self.account.bar >= self.stops.leaves_from[symbol]:
                self.orders.add(symbol, 0.0, self.stops.leaving[symbol])

    def close_all(self, reason: int) -> None:
        """At the last prices, whether or not they can be traded."""
        before = self.account.equity
        while self.account.positions.count:
            symbol = self.account.positions.held[self.account.positions.count - 1]
            if before > 0:
                units = -self.account.positions.units[symbol]
                self.account.trade(symbol, units, reason, reason, before, before)
            else:
                self.account.settle(symbol, reason)

    def _entry_price(self, symbol: int) -> float:
        bar, side = self.account.bar, sign(self.resting.weight[symbol])
        if self.account.positions.units[symbol] or not self.account.market.can_trade(bar, symbol):
            return _UNFILLED
        open_ = side * self.account.market.price(bar, symbol, True)
        level = side * self.resting.level[symbol]
        margin = _ROUNDING * abs(level)
        if self.resting.reason[symbol] == LIMIT:  # the price must trade through it
            is_reached = -self.account.market.best(bar, symbol, -side) < level - margin
            return side * min(open_, level) if is_reached else _UNFILLED
        is_reached = self.account.market.best(bar, symbol, side) >= level - margin
        return side * max(open_, level) if is_reached else _UNFILLED

    def _fill(self, orders: Orders) -> None:
        before = self.account.equity
        if before <= 0:
            return
        after = before - size(self.account, orders, self.lot)
        for side in range(-1, 2, 2):  # sales first, since they pay for the purchases
            for place in range(orders.count):
                symbol = orders.symbols[place]
                if sign(orders.units[symbol]) == side:
                    self._trade(orders, symbol, before, after)
        self.account.list_holdings()

    def _trade(self, orders: Orders, symbol: int, before: float, after: float) -> None:
        was, reason = self.account.positions.side(symbol), orders.reason[symbol]
        ending = self.stops.leaving[symbol] or reason
        self.account.mark(symbol, orders.price[symbol])
        self.account.trade(symbol, orders.units[symbol], reason, ending, before, after)
        if self.account.positions.side(symbol) != was:
            self.stops.detach(symbol)
            if self.account.positions.units[symbol]:
                self.stops.attach(self.account, orders, symbol)
