"""Stops and targets. Each field has an entry for every symbol.

Prices and levels here are times the position's side, so higher is better for a short too. Where a
bar does not tell which of two things came first, the worse one did.
"""

import cython

from netedge.core.arrays import Floats, Ints
from netedge.execution.account import Account
from netedge.execution.orders import Orders
from netedge.execution.reasons import (
    AMBIGUOUS_BAR,
    LIMIT,
    MAX_HOLD,
    REENTRY,
    STOP_ENTRY,
    STOP_LOSS,
    TAKE_PROFIT,
    TRAILING_STOP,
)

if not cython.compiled:
    from netedge.execution.positions import blank, blank_counts

_NEVER = float("inf")
_ROUNDING = 1e-12  # a fall from 100 to 90 is 10%


class Stops:
    def __init__(self, n_symbols: int) -> None:
        levels, counts = blank(5, n_symbols), blank_counts(6, n_symbols)
        self.in_use = False
        self.stop_loss: Floats = levels[0]
        self.take_profit: Floats = levels[1]
        self.trailing_stop: Floats = levels[2]
        self.trails_by: Floats = levels[3]
        self.last_bar: Floats = levels[4]
        """At whose close `max_hold` is reached."""
        self.entered_by: Ints = counts[0]
        """The kind of order that opened it, if that was after this bar's open."""

        self.leaving: Ints = counts[1]
        """Why it must be closed, if it must. The exit is ordered again until it is filled."""
        self.leaves_from: Ints = counts[2]
        """The close from which that exit is ordered."""

        # After a stop.
        self.cooldown = 0
        self.stopped_side: Ints = counts[3]
        self.barred_until: Ints = counts[4]
        self.stopped_after: Ints = counts[5]
        """How many decisions had been taken when it was sold."""
        self.decisions = 0

    def attach(self, account: Account, orders: Orders, symbol: int) -> None:
        """To a position that these orders have just opened."""
        side = account.positions.side(symbol)
        price = account.positions.mark[symbol]
        self.stop_loss[symbol] = (side - orders.stop_loss[symbol]) * price
        self.take_profit[symbol] = (side + orders.take_profit[symbol]) * price
        self.trailing_stop[symbol] = (side - orders.trailing_stop[symbol]) * price
        self.trails_by[symbol] = orders.trailing_stop[symbol]
        # A position from before the close has its first bar behind it by then.
        self.last_bar[symbol] = account.bar + orders.max_hold[symbol] - (not account.at_close)
        is_late = not account.at_close and price != account.market.price(account.bar, symbol, True)
        self.entered_by[symbol] = orders.reason[symbol] if is_late else 0
        if min(orders.stop_loss[symbol], orders.take_profit[symbol]) < _NEVER:
            self.in_use = True
        if min(orders.trailing_stop[symbol], orders.max_hold[symbol]) < _NEVER:
            self.in_use = True
        if self.stopped_side[symbol] == side and self.decisions == self.stopped_after[symbol] + 1:
            account.note(symbol, REENTRY)

    def detach(self, symbol: int) -> None:
        if 0 < self.leaving[symbol] <= MAX_HOLD:
            self.stopped_after[symbol] = self.decisions
        self.leaving[symbol] = 0

    def bars(self, bar: int, symbol: int, side: int) -> bool:
        """Whether a recent stop keeps this close's decision from opening that position."""
        return bool(self.stopped_side[symbol] == side and bar <= self.barred_until[symbol])

    def was_just_stopped(self, symbol: int, side: int) -> bool:
        """Whether a stop has sold that position since the latest decision."""
        if self.stopped_side[symbol] != side:
            return False
        return bool(self.stopped_after[symbol] == self.decisions)

    def hit_by_gaps(self, account: Account) -> None:
        """Sell at the open whatever opens beyond a level."""
        count = account.positions.count
        for place in range(count - 1, -1, -1):
            self._check_open(account, account.positions.held[place])
        if account.positions.count < count:
            account.list_holdings()

    def hit_within_bar(self, account: Account) -> None:
        """Sell whatever reaches a level in this bar, and move the trailing stops of the rest."""
        count = account.positions.count
        for place in range(count - 1, -1, -1):
            symbol = account.positions.held[place]
            if account.market.can_trade(account.bar, symbol):
                self._check_range(account, symbol)
        if account.positions.count < count:
            account.list_holdings()

    def hit_at_close(self, account: Account, leaves_from: int) -> None:
        """Mark what must be sold, halted or not. Stops within the bar leave only `max_hold`."""
        for place in range(account.positions.count):
            symbol = account.positions.held[place]
            if self.leaving[symbol]:
                continue
            reason = 0
            if not account.market.stops_within_bar:
                close = account.positions.side(symbol) * account.positions.mark[symbol]
                self._trail(symbol, close)
                if _reaches(close, self._stop(symbol)):
                    reason = STOP_LOSS if _reaches(close, self.stop_loss[symbol]) else TRAILING_STOP
                elif _reaches(self.take_profit[symbol], close):
                    reason = TAKE_PROFIT
            if not reason and account.bar >= self.last_bar[symbol]:
                reason = MAX_HOLD
            if reason:
                self._hit(account, symbol, reason, account.bar + self.cooldown)
                self.leaves_from[symbol] = leaves_from

    def _check_open(self, account: Account, symbol: int) -> bool:
        if not account.market.can_trade(account.bar, symbol):
            return False
        side = account.positions.side(symbol)
        open_ = side * account.market.price(account.bar, symbol, True)
        if _reaches(open_, self._stop(symbol)):
            self._sell(account, symbol, open_, self._nearer_stop(symbol))
        elif not _reaches(open_, self.take_profit[symbol]):
            self._sell(account, symbol, open_, TAKE_PROFIT)
        return bool(account.positions.units[symbol] == 0)

    def _check_range(self, account: Account, symbol: int) -> None:
        side, entered_by = account.positions.side(symbol), self.entered_by[symbol]
        best = account.market.best(account.bar, symbol, side)
        worst = -account.market.best(account.bar, symbol, -side)
        stop, target = self._stop(symbol), self.take_profit[symbol]
        # A target is a limit order, so the price must trade through it.
        stopped, on_target = _reaches(worst, stop), not _reaches(best, target)
        if (stopped or on_target) and not entered_by and self._check_open(account, symbol):
            return

        is_ambiguous = stopped and on_target
        if entered_by:
            self.entered_by[symbol] = 0
            close = side * account.market.price(account.bar, symbol, False)
            if entered_by == LIMIT:  # the best price may have come before the entry
                best = close
                if on_target and _reaches(close, target):
                    is_ambiguous, on_target = True, False
            elif entered_by == STOP_ENTRY and stopped and not _reaches(close, stop):
                is_ambiguous = True  # so may the worst
        if is_ambiguous:
            account.note(symbol, AMBIGUOUS_BAR)

        if stopped:
            self._sell(account, symbol, stop, self._nearer_stop(symbol))
        elif on_target:
            self._sell(account, symbol, target, TAKE_PROFIT)
        else:
            self._trail(symbol, best)

    def _stop(self, symbol: int) -> float:
        return float(max(self.stop_loss[symbol], self.trailing_stop[symbol]))

    def _nearer_stop(self, symbol: int) -> int:
        return STOP_LOSS if self.stop_loss[symbol] >= self.trailing_stop[symbol] else TRAILING_STOP

    def _trail(self, symbol: int, best: float) -> None:
        level = best - self.trails_by[symbol] * abs(best)
        self.trailing_stop[symbol] = max(self.trailing_stop[symbol], level)

    def _sell(self, account: Account, symbol: int, price: float, reason: int) -> None:
        # This bar's own close comes after the stop, so it is the first of the cooldown.
        self._hit(account, symbol, reason, account.bar + self.cooldown - 1)
        account.sell_all(symbol, abs(price), reason)
        self.detach(symbol)

    def _hit(self, account: Account, symbol: int, reason: int, barred_until: int) -> None:
        self.leaving[symbol] = reason
        self.stopped_side[symbol] = account.positions.side(symbol)
        self.barred_until[symbol] = barred_until
        account.note(symbol, reason)


def _reaches(price: float, level: float) -> bool:
    """Whether a price is at or below a level."""
    return price - level <= _ROUNDING * min(abs(price), abs(level))
