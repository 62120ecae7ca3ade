"""An account: cash and positions, and every way in which money moves between them.

A bar's net return is `(1 + gross) * (1 - cost) - 1`. `gross` compounds what prices and interest
did between payments, and `1 - cost` what each payment left. Deposits are in neither, so returns are
time-weighted.
"""

import cython

from netedge.core.arrays import Floats
from netedge.execution.fees import Fees
from netedge.execution.market import Market
from netedge.execution.positions import Positions
from netedge.execution.records import Log, Records
from netedge.execution.terms import BORROW, FINANCING, FUNDING, IMPACT

if cython.compiled:
    from cython.cimports.libc.math import isnan
else:
    from math import isnan

    from netedge.execution.positions import sign

SERIES = ("gross", "traded", "exposure")
"""The first rows of an account's returns. The cost terms follow."""
_GROSS, _TRADED, _EXPOSURE, _FIRST_TERM = range(len(SERIES) + 1)

_NOT_KEPT = Records(0)


class Account:
    def __init__(
        self, market: Market, fees: Fees, cash: float, returns: Floats, records: Records | None
    ) -> None:
        """`returns` is (series, the window's bars) of zeros, which it fills in."""
        self.market = market
        self.fees = fees
        self.positions = Positions(market.n_symbols)
        self.returns = returns
        self.keeps_records = records is not None
        self.records = records or _NOT_KEPT

        self.cash = self.equity = cash
        self.exposure = 0.0
        """The value of longs and shorts together, as last added up."""
        self.bar = market.first
        self.at_close = False
        self.growth = self.kept = 1.0
        self.equity_after_payment = cash
        self.interest = self.deposited = self.paid = 0.0
        self.holdings = 0

    def start_bar(self, bar: int) -> None:
        self.bar, self.at_close = bar, False
        self.growth = self.kept = 1.0
        self.equity_after_payment = self.equity
        self.deposited = self.paid = 0.0
        self.interest = self.cash * self.market.interest[bar]
        self.cash += self.interest
        self.equity += self.interest
        if self.keeps_records:
            self.records.cash_growth *= 1 + self.market.interest[bar]

    def mark_to_market(self, at_open: bool) -> None:
        """A position without a price keeps its last one."""
        self.at_close = not at_open
        for place in range(self.positions.count):
            symbol = self.positions.held[place]
            if at_open:
                price = self.market.price(self.bar, symbol, True)
            else:  # the commonest step of all, so it reads the array itself
                price = self.market.close[self.bar, symbol]
            if not isnan(price):
                self.positions.mark[symbol] = price
        self.add_up()
        if not self.market.drifts and self.equity > 0:
            self._restore_weights()

    def mark(self, symbol: int, price: float) -> None:
        self.equity += self.positions.units[symbol] * (price - self.positions.mark[symbol])
        self.positions.mark[symbol] = price

    def add_up(self) -> None:
        net, exposure = 0.0, 0.0
        for place in range(self.positions.count):
            symbol = self.positions.held[place]
            value = self.positions.units[symbol] * self.positions.mark[symbol]
            net += value
            exposure += abs(value)
        self.equity, self.exposure = self.cash + net, exposure

    def take_over(self, symbol: int, units: float, price: float) -> None:
        """Pay for a position that a real account already has."""
        self.positions.mark[symbol] = price
        self._exchange(symbol, units, 0.0)

    def trade(
        self, symbol: int, units: float, reason: int, ending: int, before: float, after: float
    ) -> None:
        """Buy or sell at the symbol's mark. Equity is `before` and `after` the whole fill.

        `ending` is the reason for the round trip that it ends, if it ends one.
        """
        price, held = self.positions.mark[symbol], self.positions.units[symbol]
        fee = self.fees.of_trade(self.bar, symbol, abs(units) * price, price, self.at_close)
        for term in range(IMPACT + 1):
            self.pay(term, self.fees.parts[term])
        weight_before = held * price / before
        weight_after = (held + units) * price / after if after > 0 else 0.0
        self.returns[_TRADED, self.bar - self.market.first] += abs(weight_after - weight_before)

        # A reversal ends one round trip and starts another, and they share its fee.
        closing = -held if held != 0 and sign(held + units) != sign(held) else 0.0
        if closing != 0:
            self._exchange(symbol, closing, fee * closing / units)
            self._end_round_trip(symbol, sign(held), ending)
        if units != closing:
            self._exchange(symbol, units - closing, fee * (units - closing) / units)
        self.positions.weight[symbol] = weight_after
        self._write_fill(symbol, units, fee, reason, weight_before)

    def sell_all(self, symbol: int, price: float, reason: int) -> None:
        """Close one position by itself, unless equity is gone at that price."""
        self.mark(symbol, price)
        if self.equity > 0:
            units = -self.positions.units[symbol]
            self.trade(symbol, units, reason, reason, self.equity, self.equity)

    def settle(self, symbol: int, reason: int) -> None:
        """Turn a position to cash at its mark, with no trade and so no fee."""
        units = self.positions.units[symbol]
        weight = self.positions.value(symbol) / self.equity if self.equity > 0 else 0.0
        self._exchange(symbol, -units, 0.0)
        if self.equity < 0:  # no more can be lost than there was, so the rest is written off
            written_off = min(-self.equity, max(-self.positions.proceeds[symbol], 0.0))
            self.positions.proceeds[symbol] += written_off
            self.cash += written_off
            self.equity += written_off
        self._end_round_trip(symbol, sign(units), reason)
        self.positions.weight[symbol] = 0
        self._write_fill(symbol, -units, 0.0, reason, weight)

    def pay(self, term: int, amount: float) -> None:
        if amount == 0 or self.equity <= 0:
            return
        share = self.kept * min(amount / self.equity, 1.0)
        self.returns[_FIRST_TERM + term, self.bar - self.market.first] += share
        self.kept -= share
        self.paid += amount
        self._take_out(amount)

    def pay_for_holdings(self) -> None:
        """Borrow, funding and financing, on the positions that were carried into this close."""
        longs, borrow, funding = 0.0, 0.0, 0.0
        for place in range(self.positions.count):
            symbol = self.positions.held[place]
            value = self.positions.value(symbol)
            own_borrow = -value * self.fees.borrow_rate(self.bar, symbol) if value < 0 else 0.0
            own_funding = value * self.fees.funding_rate(self.bar, symbol)
            self.positions.fees[symbol] += own_borrow + own_funding
            longs += max(value, 0.0)
            borrow += own_borrow
            funding += own_funding
        financing = max(longs - self.equity, 0.0) * self.fees.financing_rate
        for place in range(self.positions.count if financing > 0 else 0):
            symbol = self.positions.held[place]
            share = max(self.positions.value(symbol), 0.0) / longs
            self.positions.fees[symbol] += financing * share
        self.pay(BORROW, borrow)
        self.pay(FINANCING, financing)
        self.pay(FUNDING, funding)

    def deposit(self, amount: float) -> None:
        self.deposited = amount
        self._take_out(-amount)

    def note_exposure(self) -> None:
        """At a bar's end, but before the window's last exit."""
        self.holdings = self.positions.count
        if self.records.owes_listing:
            self.list_holdings()
        if self.equity > 0:
            self.returns[_EXPOSURE, self.bar - self.market.first] = self.exposure / self.equity

    def end_bar(self) -> None:
        if self.equity_after_payment > 0:
            self.growth *= self.equity / self.equity_after_payment
        self.returns[_GROSS, self.bar - self.market.first] = max(self.growth, 0.0) - 1
        if self.equity <= 0:
            self.cash = self.equity = 0.0
        elif self.positions.count == 0:
            self.equity = self.cash  # to the last digit, so that a bar in cash returns exactly 0
        if self.keeps_records:
            self._write_statement(self.records.statements)

    def scale(self, factor: float) -> None:
        """Make the whole account larger or smaller. No return changes."""
        self.cash *= factor
        for place in range(self.positions.count):
            symbol = self.positions.held[place]
            self.positions.units[symbol] *= factor
            self.positions.proceeds[symbol] *= factor
            self.positions.fees[symbol] *= factor
            self.positions.put_in[symbol] *= factor
        self.add_up()

    def note(self, symbol: int, reason: int) -> None:
        if self.keeps_records:
            self.records.events.write(self.bar)
            self.records.events.write(symbol)
            self.records.events.write(reason)

    def list_holdings(self) -> None:
        """After a fill. If that is too soon after the last listing, a later close makes it up."""
        if not self.keeps_records or self.equity <= 0:
            return
        self.records.owes_listing = self.bar < self.records.next_listing
        if not self.records.owes_listing:
            self.close_listing(self.records.holdings)
            self._write_listing(self.records.holdings)

    def close_books(self) -> None:
        """Once the window is over. A position that is still held is an open round trip."""
        if not self.keeps_records:
            return
        self.close_listing(self.records.holdings)
        for place in range(self.positions.count):
            symbol = self.positions.held[place]
            self.write_round_trip(self.records.round_trips, symbol, self.positions.side(symbol), 0)

    def close_listing(self, log: Log) -> None:
        """Work out what each listed holding has made above cash, as a share of equity then."""
        growth = self.records.cash_growth
        for cell in range(self.records.listed_from, log.size, 4):
            symbol, weight = cython.cast(cython.longlong, log.cells[cell + 1]), log.cells[cell + 2]
            made = self.positions.profit_so_far(symbol) - log.cells[cell + 3]
            log.cells[cell + 3] = (weight + made / self.records.listed_equity) / growth - weight
        self.records.listed_from = log.size

    def write_round_trip(self, log: Log, symbol: int, side: int, reason: int) -> None:
        entry = self.positions.entry_bar[symbol]
        has_extra_bar = self.at_close and not self.positions.entered_at_close[symbol]
        log.write(symbol)
        log.write(side)
        log.write(entry)
        log.write(self.bar)
        log.write(self.bar - entry + has_extra_bar)
        log.write(self.positions.entry_price[symbol] * self.market.as_traded(entry, symbol))
        log.write(self.positions.mark[symbol] * self.market.as_traded(self.bar, symbol))
        log.write(reason)
        log.write(self.positions.proceeds[symbol] + self.positions.value(symbol))
        log.write(self.positions.fees[symbol])
        log.write(self.positions.put_in[symbol])

    def _take_out(self, amount: float) -> None:
        self.growth *= self.equity / self.equity_after_payment
        self.cash -= amount
        self.equity -= amount
        self.equity_after_payment = self.equity

    def _exchange(self, symbol: int, units: float, fee: float) -> None:
        """Cash for units, within one round trip."""
        price, held = self.positions.mark[symbol], self.positions.units[symbol]
        if held == 0:
            self.positions.add(symbol)
            self.positions.entry_bar[symbol] = self.bar
            self.positions.entered_at_close[symbol] = self.at_close
            self.positions.entry_price[symbol] = price
        if held * units >= 0:
            self.positions.put_in[symbol] += abs(units) * price
        self.cash -= units * price
        self.exposure += (abs(held + units) - abs(held)) * price
        self.positions.units[symbol] += units
        self.positions.proceeds[symbol] -= units * price
        self.positions.fees[symbol] += fee

    def _end_round_trip(self, symbol: int, side: int, reason: int) -> None:
        if self.keeps_records:
            self.write_round_trip(self.records.round_trips, symbol, side, reason)
        self.positions.remove(symbol)
        if self.positions.count == 0:
            self.exposure = 0.0  # and not what rounding has left

    def _restore_weights(self) -> None:
        """`drift: false`: back to the weights of the latest fills, for free."""
        for place in range(self.positions.count):
            symbol = self.positions.held[place]
            change = self.positions.weight[symbol] * self.equity - self.positions.value(symbol)
            self.positions.units[symbol] += change / self.positions.mark[symbol]
            self.positions.proceeds[symbol] -= change
            self.cash -= change
        self.add_up()

    def _write_fill(self, symbol: int, units: float, fee: float, reason: int, was: float) -> None:
        if not self.keeps_records:
            return
        as_traded = self.market.as_traded(self.bar, symbol)
        self.records.fills.write(self.bar)
        self.records.fills.write(symbol)
        self.records.fills.write(units / as_traded)
        self.records.fills.write(self.positions.mark[symbol] * as_traded)
        self.records.fills.write(fee)
        self.records.fills.write(reason)
        self.records.fills.write(was)
        self.records.fills.write(self.positions.weight[symbol])
        self.records.fills.write(self.positions.profit_so_far(symbol))
        self.records.fills.write(self.positions.closed_fees[symbol] + self.positions.fees[symbol])

    def _write_statement(self, log: Log) -> None:
        log.write(self.equity)
        log.write(self.cash)
        log.write(self.interest)
        log.write(self.deposited)
        log.write(self.paid)
        log.write(self.holdings)

    def _write_listing(self, log: Log) -> None:
        for place in range(self.positions.count):
            symbol = self.positions.held[place]
            log.write(self.bar)
            log.write(symbol)
            log.write(self.positions.value(symbol) / self.equity)
            log.write(self.positions.profit_so_far(symbol))  # until `close_listing`
        self.records.listed_equity, self.records.cash_growth = self.equity, 1.0
        self.records.next_listing = self.bar + self.records.holdings_every
