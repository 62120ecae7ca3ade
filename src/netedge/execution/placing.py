"""From what a rule wants at a close to the orders that one account places.

Arrays are (variants, decisions, symbols) unless noted, and may be broadcast.
"""

import cython
import numpy as np

from netedge.core.arrays import Floats, Ints
from netedge.execution.broker import Broker
from netedge.execution.orders import Orders
from netedge.execution.reasons import (
    ENTRY,
    EXIT,
    LACKED_DATA,
    LIMIT,
    REBALANCE,
    SIGNAL,
    STOP_ENTRY,
    UNIVERSE,
)
from netedge.portfolio.answers import NO_SIDE, Entries, OrderTerms, Sides, Weights

if cython.compiled:
    from cython.cimports.libc.math import isnan
else:
    from math import isnan

    from netedge.execution.positions import sign


_LAST = -float("inf")  # the priority of a symbol with no score


class Placer:
    """One rule's decisions, for all the accounts of a batch."""

    def __init__(self, order_bars: Ints, terms: OrderTerms) -> None:
        self.order_bars = order_bars
        """(decisions,) the closes at which their orders are placed."""
        self.stop_loss = terms.stop_loss
        self.trailing_stop = terms.trailing_stop
        self.take_profit = terms.take_profit
        self.max_hold = terms.max_hold
        self.cooldown = terms.cooldown
        self.gross = terms.gross
        self.first = 0
        """The decision with which the answer that is loaded begins."""

    def place(self, broker: Broker, variant: int, decision: int) -> None:
        """With no rule, there are no orders."""

    def may_order(self, broker: Broker, variant: int, decision: int) -> bool:
        """False only if `place` would do nothing to an account that is empty."""
        return True

    def begin(self, broker: Broker, variant: int, keeps_gross: bool, caps_gross: bool) -> None:
        broker.stops.cooldown = self.cooldown[variant]
        broker.orders.gross = broker.resting.gross = self.gross[variant]
        broker.orders.keeps_gross = keeps_gross
        broker.orders.caps_gross = caps_gross
        broker.resting.caps_gross = True

    def order(
        self, broker: Broker, variant: int, decision: int, symbol: int, weight: float, reason: int
    ) -> None:
        """A market order, unless it would keep or reopen a position that was stopped."""
        side, held = sign(weight), broker.account.positions.side(symbol)
        if broker.stops.leaving[symbol] and side != -held:
            return
        if side and side != held and not self.may_open(broker, variant, decision, symbol, side):
            weight = 0.0
        broker.orders.add(symbol, weight, reason)
        self.give_stops(broker.orders, variant, decision, symbol)

    def may_open(self, broker: Broker, variant: int, decision: int, symbol: int, side: int) -> bool:
        """Nothing is opened without the stops that it is meant to have."""
        if broker.stops.bars(broker.account.bar, symbol, side):
            return False
        if (
            self.stop_loss[variant, decision, symbol] > 0
            and self.trailing_stop[variant, decision, symbol] > 0
            and self.take_profit[variant, decision, symbol] > 0
        ):
            return True
        broker.account.note(symbol, LACKED_DATA)
        return False

    def give_stops(self, orders: Orders, variant: int, decision: int, symbol: int) -> None:
        orders.stop_loss[symbol] = self.stop_loss[variant, decision, symbol]
        orders.trailing_stop[symbol] = self.trailing_stop[variant, decision, symbol]
        orders.take_profit[symbol] = self.take_profit[variant, decision, symbol]
        orders.max_hold[symbol] = self.max_hold[variant]


class WeightPlacer(Placer):
    def load(self, answer: Weights, first: int) -> None:
        self.weights, self.first = answer.weights, first

    def place(self, broker: Broker, variant: int, decision: int) -> None:
        self.begin(broker, variant, True, False)
        for symbol in range(self.weights.shape[2]):
            weight = self.weights[variant, decision - self.first, symbol]
            if not isnan(weight) and (weight != 0 or broker.account.positions.units[symbol] != 0):
                broker.signal[symbol] = broker.filled_signal[symbol] = NO_SIDE
                self.order(broker, variant, decision, symbol, weight, REBALANCE)


class SidePlacer(Placer):
    def load(self, answer: Sides, first: int) -> None:
        self.sides, self.size, self.first = answer.sides, answer.size, first

    def place(self, broker: Broker, variant: int, decision: int) -> None:
        row = decision - self.first
        for symbol in range(self.sides.shape[2]):
            side = self.sides[variant, row, symbol]
            if side != broker.signal[symbol] and side != NO_SIDE:
                self.begin(broker, variant, False, False)
                broker.signal[symbol] = side
                self.order(broker, variant, decision, symbol, side * self.size[row], SIGNAL)

    def may_order(self, broker: Broker, variant: int, decision: int) -> bool:
        for symbol in range(self.sides.shape[2]):
            side = self.sides[variant, decision - self.first, symbol]
            if side != broker.signal[symbol] and side != NO_SIDE:
                return True
        return False


class EntryPlacer(Placer):
    def load(self, answer: Entries, first: int) -> None:
        self.enters, self.ineligible, self.first = answer.enters, answer.ineligible, first
        self.exits_long, self.exits_short = answer.exits_long, answer.exits_short
        self.priority, self.slots, self.size = answer.priority, answer.slots, answer.size
        self.level, self.good_for = answer.level, answer.good_for
        self.kind = {"market": ENTRY, "limit": LIMIT, "stop_entry": STOP_ENTRY}[answer.kind]
        self.chosen: Ints = np.zeros(answer.enters.shape[2], np.int64)
        self.chosen_priority: Floats = np.zeros(answer.enters.shape[2])

    def place(self, broker: Broker, variant: int, decision: int) -> None:
        row = decision - self.first
        taken = broker.resting.count + self._order_exits(broker, variant, row)
        free = self.slots[variant, row] - taken
        for place in range(self._choose(broker, variant, decision, free) if free > 0 else 0):
            symbol = self.chosen[place]
            weight = self.enters[variant, row, symbol] * self.size[variant, row, symbol]
            self.begin(broker, variant, False, True)
            broker.signal[symbol] = broker.filled_signal[symbol] = NO_SIDE
            if self.kind == ENTRY:
                if broker.orders.reason[symbol]:  # a reversal gets room by its score too
                    broker.orders.cancel(symbol)
                    broker.orders.tidy()
                broker.orders.add(symbol, weight, ENTRY)
                self.give_stops(broker.orders, variant, decision, symbol)
            else:
                broker.resting.add(symbol, weight, self.kind)
                broker.resting.level[symbol] = self.level[variant, row, symbol]
                broker.resting.bars_left[symbol] = self.good_for[variant]
                self.give_stops(broker.resting, variant, decision, symbol)

    def may_order(self, broker: Broker, variant: int, decision: int) -> bool:
        for symbol in range(self.enters.shape[2]):
            if self.enters[variant, decision - self.first, symbol]:
                return True
        return False

    def _order_exits(self, broker: Broker, variant: int, row: int) -> int:
        """Gives how many holdings stay. One that is being sold has freed its slot."""
        bar, staying = broker.account.bar, 0
        for place in range(broker.account.positions.count):
            symbol = broker.account.positions.held[place]
            if broker.stops.leaving[symbol]:
                continue
            if broker.account.positions.units[symbol] > 0:
                reason = EXIT if self.exits_long[variant, row, symbol] else 0
            else:
                reason = EXIT if self.exits_short[variant, row, symbol] else 0
            if self.ineligible[row, symbol]:
                reason = UNIVERSE
            if reason:
                broker.stops.leaving[symbol], broker.stops.leaves_from[symbol] = reason, bar
                broker.stops.in_use = True
                broker.orders.add(symbol, 0.0, reason)
            else:
                staying += 1
        return staying

    def _choose(self, broker: Broker, variant: int, decision: int, free: int) -> int:
        """Fill `chosen` with up to `free` symbols: the best score first, and ties by name."""
        row, count = decision - self.first, 0
        for symbol in range(self.enters.shape[2]):
            side = self.enters[variant, row, symbol]
            if not side:
                continue
            score = self.priority[variant, row, symbol]
            priority = _LAST if isnan(score) else score
            if count == free and not priority > self.chosen_priority[count - 1]:
                continue
            if not self._is_free(broker, variant, decision, symbol, side):
                continue
            count = min(count + 1, free)
            place = count - 1
            while place > 0 and priority > self.chosen_priority[place - 1]:
                self.chosen[place] = self.chosen[place - 1]
                self.chosen_priority[place] = self.chosen_priority[place - 1]
                place -= 1
            self.chosen[place], self.chosen_priority[place] = symbol, priority
        return count

    def _is_free(self, broker: Broker, variant: int, decision: int, symbol: int, side: int) -> bool:
        """Whether it is neither held nor ordered. One that is being sold may be reversed."""
        held = broker.account.positions.side(symbol)
        if broker.resting.reason[symbol] or held == side:
            return False
        if held and not broker.orders.reason[symbol]:
            return False
        return self.may_open(broker, variant, decision, symbol, side)
