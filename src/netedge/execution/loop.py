"""The one loop over bars. Runs, sweeps, tuning, the verdict's tests and `bt orders` all use it.

For each bar:

1. Cash earns interest, and holdings whose prices have ended turn to cash.
2. At the open, the market orders of the last close are filled.
3. Within the bar, limit and stop entries are filled, and then stops and targets.
4. At the close, holdings are marked and charged for, any deposit arrives, the stops that go by
   closes are judged, and the rule's decision becomes orders.

Orders that fill at a close do so before that close's decision, or with `same_close` just after it.
On a thin bar nothing is traded or decided.

The modules with a `.pxd` file beside them are compiled by Cython, and run without the GIL. That
forbids Python objects in local variables, which is why they spell out `self.account` each time.
"""

import cython

from netedge.core.arrays import Bools, Floats
from netedge.execution.broker import Broker
from netedge.execution.placing import Placer
from netedge.execution.reasons import END, RUIN

if cython.compiled:
    from cython.cimports.libc.math import isnan
else:
    from math import isnan

    from netedge.execution.sizing import size

IS_COMPILED = bool(cython.compiled)

_TOO_RICH = 1e200  # a float ends not far beyond this. Returns go on from there, but not money
_WORTH_A_THREAD = 1_000  # bars x symbols; handing over the GIL takes longer than fewer do


class Loop:
    """One account's way through one window. It can stop at a close, for a rule to be asked."""

    def __init__(self, broker: Broker, deposits: Floats, placer: Placer) -> None:
        """`deposits` has an entry for every bar."""
        self.broker = broker
        self.account = broker.account
        self.market = broker.account.market
        self.deposits = deposits
        self.follow(placer, 0)
        self.bar = self.market.first
        self.awaits_decision = self.notes_targets = False
        self.overdrawn_on = self.overflowed_on = -1

    def follow(self, placer: Placer, variant: int) -> None:
        """From now on, take this variant's decisions. The account carries on as it is."""
        self.placer, self.variant, self.decision = placer, variant, 0

    def note_targets(self, targets: Floats, has_trade: Bools) -> None:
        """After each close's decision, write down the weights that its orders are to leave.

        `targets` is (the window's bars, symbols) zeros, and `has_trade` (the window's bars,).
        """
        self.targets, self.has_trade, self.notes_targets = targets, has_trade, True

    def run_until(self, stop: int) -> None:
        """Up to the decision at the close of bar `stop`. A bar past the last one finishes."""
        if (stop - self.bar) * self.market.n_symbols < _WORTH_A_THREAD:
            self._run_until(stop)
        else:
            with cython.nogil:
                self._run_until(stop)

    def _run_until(self, stop: int) -> None:
        while self.bar <= self.market.last and self.account.equity > 0:
            if self._is_empty():
                self._skip_idle_bars(min(stop, self.market.last))
            is_full = not self.market.thin[self.bar]
            if not self.awaits_decision:
                self.account.start_bar(self.bar)
                if self.market.has_endings[self.bar]:
                    self.broker.settle_endings()
                if is_full:
                    self._at_the_open()
                    self._within_the_bar()
                self._at_the_close(is_full)

            self.awaits_decision = self.bar == stop and self.account.equity > 0
            if self.awaits_decision:
                return
            if is_full and self.bar <= self.market.last_order_bar:
                self.decide()
                if self.notes_targets and self.account.equity > 0:
                    self._write_targets(self.bar - self.market.first)
                if self.market.fills_at_once and self.broker.orders.count:
                    self.broker.fill_market_orders()
            self._end_bar()
            self.bar += 1

    def _is_empty(self) -> bool:
        """Whether nothing is held, ordered or being written down."""
        if self.account.positions.count or self.broker.orders.count or self.broker.resting.count:
            return False
        return not (self.awaits_decision or self.account.keeps_records)

    def _skip_idle_bars(self, stop: int) -> None:
        """Those on which an empty account is given no order and no money. Their returns stay 0."""
        while self.bar < stop and not (self.market.interest[self.bar] or self.deposits[self.bar]):
            if self._has_decision():
                if self.placer.may_order(self.broker, self.variant, self.decision):
                    return
                self.broker.stops.decisions += 1
                self.decision += 1
            self.bar += 1

    def _has_decision(self) -> bool:
        if self.decision >= self.placer.order_bars.shape[0]:
            return False
        return bool(self.placer.order_bars[self.decision] == self.bar)

    def _at_the_open(self) -> None:
        if self.market.fills_at_open and self.broker.orders.count:
            self.account.mark_to_market(True)
            self.broker.fill_market_orders()

    def _within_the_bar(self) -> None:
        if self.broker.resting.count:
            # A gap frees room for the entries. A stop later in the bar may come too late for them.
            if self._has_resting_stops():
                self.broker.stops.hit_by_gaps(self.account)
            self.broker.fill_resting_orders()
        if self._has_resting_stops():
            self.broker.stops.hit_within_bar(self.account)

    def _at_the_close(self, is_full: bool) -> None:
        if self.account.equity > 0:  # or a stop was filled at a price that left nothing
            self.account.mark_to_market(False)
        if self.account.fees.on_holdings:
            self.account.pay_for_holdings()
        if is_full and self.broker.orders.count:
            self.broker.fill_market_orders()
        if self.deposits[self.bar] != 0 and self.account.equity > 0:
            self._deposit(self.deposits[self.bar])
        if is_full and self.broker.stops.in_use:
            self.broker.stops.hit_at_close(self.account, self._after_delay())

    def decide(self) -> None:
        """Order the exits that are due, and then what the rule wants if it decides now."""
        if self.broker.stops.in_use:
            self.broker.order_exits()
        if self._has_decision():
            self.broker.stops.decisions += 1
            self.placer.place(self.broker, self.variant, self.decision)
            self.decision += 1

    def _write_targets(self, row: int) -> None:
        """Market orders are sized as if they were filled here, so nothing later is known."""
        for place in range(self.broker.orders.count):
            symbol = self.broker.orders.symbols[place]
            price = self.market.close[self.bar, symbol]
            if isnan(price):  # it may trade by the fill, and a weight is the same at any price
                is_held = self.account.positions.units[symbol] != 0
                price = self.account.positions.mark[symbol] if is_held else 1.0
            self.broker.orders.price[symbol] = price
        equity = self.account.equity - size(self.account, self.broker.orders, 0.0)
        for place in range(self.account.positions.count if equity > 0 else 0):
            symbol = self.account.positions.held[place]
            self.targets[row, symbol] = self.account.positions.value(symbol) / equity
        for place in range(self.broker.orders.count if equity > 0 else 0):
            symbol = self.broker.orders.symbols[place]
            if self.broker.orders.units[symbol] != 0:
                units = self.account.positions.units[symbol] + self.broker.orders.units[symbol]
                self.targets[row, symbol] = units * self.broker.orders.price[symbol] / equity
                self.has_trade[row] = True
            elif self.broker.orders.weight[symbol] not in (0.0, 1.0):  # it drifts until the fill
                self.has_trade[row] = True

    def _end_bar(self) -> None:
        if self.account.equity <= 0:
            self.broker.close_all(RUIN)
        self.account.note_exposure()
        if self.bar == self.market.last and self.market.liquidates:
            self.broker.close_all(END)
        self.account.end_bar()
        if self.account.equity > _TOO_RICH or 0 < self.account.equity < 1 / _TOO_RICH:
            self.account.scale(1 / self.account.equity)
            if self.overflowed_on < 0:
                self.overflowed_on = self.bar

    def _deposit(self, amount: float) -> None:
        if self.account.equity + amount > 0:
            self.account.deposit(amount)
        else:
            self.overdrawn_on = self.bar
            self.broker.close_all(RUIN)
            self.account.cash = self.account.equity = 0.0

    def _has_resting_stops(self) -> bool:
        return self.market.stops_within_bar and self.broker.stops.in_use

    def _after_delay(self) -> int:
        """The close that is `execution.delay` full bars after this one."""
        bar, left = self.bar, self.market.delay
        while left and bar < self.market.last:
            bar += 1
            left -= not self.market.thin[bar]
        return bar + left

    def write_weights(self, weights: Floats) -> None:
        """Into (symbols,) zeros: what is held, but for what a stop has marked to be sold."""
        for place in range(self.account.positions.count):
            symbol = self.account.positions.held[place]
            if not self.broker.stops.leaving[symbol]:
                weights[symbol] = self.account.positions.value(symbol) / self.account.equity


def bring_to_close(loops: list[Loop], bar: int, weights: Floats) -> list[float]:
    """Run each up to its decision at `bar`. Fills (loops, symbols) zeros, and gives each equity."""
    equity = []
    for number in range(len(loops)):
        loop = loops[number]
        loop.run_until(bar)
        loop.write_weights(weights[number])
        equity.append(loop.account.equity)
    return equity
