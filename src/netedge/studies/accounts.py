"""A strategy in money: its equity, and the round trips that made it.

A stint of one holding, from one fill to the next, is a *cell*. What it earns on each bar is
weighted by the net equity that it was earned on, so that cells, interest and fees add up to the
change in equity. Cells are valued against the equity at their own fill, and turned to money last:
a trade's return then keeps its meaning even where equity has decayed to almost nothing.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from netedge.core.arrays import Bools, Floats, Ints, divide, finite
from netedge.costs.terms import Pricing, tariffs
from netedge.ledger.ledger import Ledger
from netedge.ledger.market import Market
from netedge.stats.stretch import Account, Trips
from netedge.studies.tables import Result

_HOLDING_TERMS = ("borrow", "financing", "funding")


@dataclass(frozen=True, eq=False)
class Cells:
    """What each holding made between two fills, in money."""

    bar: Ints
    """The panel's bar of the first fill."""
    symbol: Ints
    profit: Floats
    fees: Floats


def account_of(result: Result) -> tuple[Account, list[Cells]]:
    """The account, and the cells of each window that was traded before any ruin."""
    outcome, performance = result.outcome, result.performance
    capital, net, gross = outcome.study.experiment.capital, performance.net[0], outcome.gross[0]
    stop = int(net.argmin()) + 1 if performance.ruined[0] else len(net)
    log_equity = np.log(capital) + _log_growth(net)
    with np.errstate(over="ignore", invalid="ignore"):
        equity = finite(capital * np.cumprod(1 + net))
    opening = np.append(capital, equity[:-1])
    interest, holdings = np.zeros(len(net)), np.zeros(len(net), np.int64)
    trips, cells, first, pricing = [], [], 0, outcome.study.pricing()
    for ledger in outcome.ledgers:
        if first >= stop:
            break
        bars = slice(first, first + ledger.market.final_row)
        window = _Window(
            ledger,
            pricing,
            rows_first=outcome.study.panel.forward_return is not None,
            live=np.arange(bars.start, bars.stop) < stop,
            gross=gross[bars],
            net=net[bars],
            cost=performance.cost[0, bars],
            cost_terms={name: term[0, bars] for name, term in performance.cost_terms.items()},
            log_equity=log_equity[bars],
        )
        window_trips, window_cells, holdings[bars] = window.round_trips(first)
        trips.append(window_trips)
        cells.append(window_cells)
        interest[bars] = window.interest
        first = bars.stop
    pnl, fees = opening * net, opening * (gross - net)
    return Account(equity, pnl, fees, opening * interest, holdings, Trips.joined(trips)), cells


def _log_growth(returns: Floats) -> Floats:
    """From the first bar's start to each bar's start. It stands still from ruin on."""
    steps = np.log1p(returns[:-1], where=returns[:-1] > -1, out=np.zeros(len(returns) - 1))
    return np.append(0.0, steps.cumsum())


@dataclass(frozen=True, eq=False)
class _Window:
    """One ledger of one variant. Series are (bars,)."""

    ledger: Ledger
    pricing: Pricing
    rows_first: bool
    """Whether a bar is traded first and earns afterwards, as in a `fwd_ret` file."""
    live: Bools
    """Up to the bar of ruin, and including it."""
    gross: Floats
    net: Floats
    cost: Floats
    cost_terms: Mapping[str, Floats]
    log_equity: Floats
    """At each bar's start."""

    @cached_property
    def held(self) -> Floats:
        """(fills, symbols) the weights after each fill that happened."""
        happened = self.ledger.solvent & self.live[self.ledger.fill_bar]
        happened[-1] &= self.net.min() > -1
        after = self.ledger.fills.after
        return after if happened.all() else after * happened[:, None]

    @cached_property
    def interest(self) -> Floats:
        """What cash earned, as a share of equity at each bar's start."""
        ledger, rate = self.ledger, self.ledger.market.risk_free
        if not rate.any():
            return rate
        cash = 1 - np.append(0, ledger.weight_of(ledger.fills.after)[0, :-1])
        if self.rows_first:
            cash[ledger.fills.row[:-1]] = (1 - self.held[:-1].sum(axis=1)) * self._to_fill
        return np.where(self.live & (self.gross > -1), rate * cash, 0)

    def round_trips(self, first: int) -> tuple[Trips, Cells, Ints]:
        """The trips, their cells, and the number of holdings on each bar. Row 0 is bar `first`."""
        ledger, market, held = self.ledger, self.ledger.market, self.held
        symbol, fill = np.nonzero(held[:-1].T)
        here = fill * held.shape[1] + symbol
        after = here + held.shape[1]  # the same symbol at the next fill
        weight = held.take(here)
        carries_on = weight * held.take(after) > 0
        opens = ~(weight * held.take(here - held.shape[1]) > 0)  # the first fill is flat
        starts = np.flatnonzero(opens)
        ends = np.append(starts[1:], len(here))[: len(starts)] - 1

        level = self.log_equity[ledger.fill_bar]
        change = np.where(opens, weight, ledger.changes.take(here))
        fees = self._fees(fill, here, change, ledger.fills.before.take(after) * ~carries_on)
        profit = self._profits().take(here)
        put_in = np.maximum(change * np.sign(weight), 0) * self._to_fill[fill]

        trip, level = np.cumsum(opens) - 1, level[fill]
        with np.errstate(over="ignore", invalid="ignore"):
            since_entry, money = np.exp(level - level[starts][trip]), finite(np.exp(level))

            def total(per_cell: Floats) -> Floats:
                return np.bincount(trip, per_cell * since_entry).astype(float, copy=False)

            trip_profit, trip_fees = total(profit), total(fees)
            net_return = divide(trip_profit - trip_fees, total(put_in))

        entry, n_rows = ledger.fills.row[fill[starts]], market.final_row
        ended = np.minimum(market.cash_from[symbol[ends]], np.count_nonzero(self.live))
        gone = np.minimum(ledger.fills.row[fill[ends] + 1], ended)
        last = np.minimum(gone, np.count_nonzero(self.live) - 1)
        # An order that fills before its bar's close has all of the last bar ahead of it.
        trips = Trips(
            symbol=symbol[starts],
            side=np.sign(weight[starts]).astype(np.int8),
            entry=entry + first,
            exit=last + first,
            bars_held=(gone if market.fills_before_close else last) - entry,
            is_open=carries_on[ends],
            profit=trip_profit * money[starts],
            fees=trip_fees * money[starts],
            net_return=net_return,
        )
        moves = np.bincount(entry, minlength=n_rows + 1) - np.bincount(gone, minlength=n_rows + 1)
        bar = ledger.fills.row[fill] + market.bars.start
        return trips, Cells(bar, symbol, profit * money, fees * money), moves[:-1].cumsum()

    def _fees(self, fill: Ints, here: Ints, change: Floats, closed: Floats) -> Floats:
        """Each cell's fees: for the `change` that began it, for what its end `closed`, and for
        being held. `here` is its place in a flat (fills, symbols) grid."""
        bar, n_symbols = self.ledger.fill_bar, self.held.shape[1]
        opening, closing = np.abs(change), np.abs(closed)
        if (rates := self._trading_rates()) is None:
            paid = self._paid[bar] * (self.pricing.costs.bps / 10_000)
        else:
            paid = self._paid[bar]
            opening, closing = opening * rates.take(here), closing * rates.take(here + n_symbols)
        paid_next = paid[1:] * np.exp(np.diff(self.log_equity[bar]))
        fees: Floats = opening * paid[fill] + closing * paid_next[fill]
        if any(name in self.cost_terms for name in _HOLDING_TERMS):
            fees += self._holding_fees().take(here)
        return fees

    @cached_property
    def _paid(self) -> Floats:
        """What a unit of each bar's cost takes of the equity that the bar began with."""
        paid: Floats = self.live * (1 + self.gross) / np.maximum(self.cost, 1)
        return paid

    def _trading_rates(self) -> Floats | None:
        """(fills, symbols) the cost of a unit traded; None if it is the flat rate for all."""
        if self.cost_terms.keys() <= {"bps", *_HOLDING_TERMS}:
            return None
        trades, rates = self.ledger.trades, np.zeros(self.held.shape)
        for tariff in tariffs(self.pricing, trades.bar, trades.column, trades.at_open).values():
            rates[trades.fill, trades.column] += tariff.of(trades.size) / trades.size
        return rates

    def _holding_fees(self) -> Floats:
        """(fills - 1, symbols) as shares of equity at the start of each fill's bar."""
        market, row, latest = self.ledger.market, self.ledger.fills.row[:-1], self._latest
        weights = self.held[latest]
        if market.execution.drift:
            values = weights * (market.marks / market.quotes[row][latest])
            weights = np.nan_to_num(divide(values, 1 + (values - weights).sum(1, keepdims=True)))
        weights *= np.arange(len(weights))[:, None] < market.cash_from
        # What is held at one bar's end pays on that bar, or on the next if it filled at the close.
        due = np.arange(len(weights)) + (not market.fills_before_close)
        weights[due == len(due)] = 0
        due = due.clip(max=len(due) - 1)

        def rates(grid: Floats) -> Floats:
            known: Floats = np.nan_to_num(grid[due + market.bars.start])
            return known

        def shared(term: str, claims: Floats) -> Floats:
            rate = np.nan_to_num(divide(self.cost_terms[term][due], claims.sum(axis=1)))
            return claims * rate[:, None]

        fees, pricing = np.zeros(weights.shape), self.pricing
        if pricing.borrow_bps is not None:
            fees += shared("borrow", np.maximum(-weights, 0) * rates(pricing.borrow_bps))
        if "financing" in self.cost_terms:
            fees += shared("financing", np.maximum(weights, 0))
        if pricing.funding is not None:
            fees += weights * rates(pricing.funding)
        since_fill = np.exp(self.log_equity[due] - self.log_equity[row][latest])
        by_fill: Floats = np.add.reduceat(fees * (self._paid[due] * since_fill)[:, None], row)
        return by_fill

    @cached_property
    def _latest(self) -> Ints:
        """(bars,) the latest fill at each bar's end."""
        row = self.ledger.fills.row
        return np.repeat(np.arange(len(row) - 1), np.diff(row))

    @cached_property
    def _to_fill(self) -> Floats:
        """(fills - 1,) the growth of equity from the start of each fill's bar to the fill."""
        market, fills = self.ledger.market, self.ledger.fills
        row = fills.row[1:-1]
        last = market.marks.take(np.maximum(row - 1, 0), axis=0)
        base = market.quotes.take(fills.row[:-2], axis=0) if market.execution.drift else last
        moved = np.einsum(
            "fs,fs->f", self.held[:-2], (market.quotes.take(row, axis=0) - last) / base
        )
        if market.execution.drift:
            growth = np.nan_to_num(divide(fills.growth[1:-1], fills.growth[1:-1] - moved))
        else:
            growth = 1 + moved
        return np.append(1, growth.clip(0) * (1 if self.rows_first else 1 + market.risk_free[row]))

    def _profits(self) -> Floats:
        """(fills - 1, symbols) as shares of equity at the start of each fill's bar."""
        ruin = self.live & (self.gross <= -1)
        profits = self._earned(self.live & ~ruin)
        if ruin.any():  # no more can be lost than there was
            lost, bar = self._earned(ruin), self.ledger.fill_bar[:-1]
            against_fill = np.exp(self.log_equity[ruin] - self.log_equity[bar])
            profits -= lost / (lost.sum(axis=1) / against_fill).sum()
        return profits

    def _earned(self, counted: Bools) -> Floats:
        """What the holdings earned on the counted bars."""
        market, row, latest = self.ledger.market, self.ledger.fills.row[:-1], self._latest
        marks, quotes = self._prices
        drift = market.execution.drift
        # Held quantities shrink only by the costs, which are paid pro rata. Constant weights
        # follow equity itself.
        level = _log_growth(-self.cost) if drift else self.log_equity
        scale = np.exp(level - level[row][latest]) * counted
        scale[row[1:]] *= 1 if drift else self._to_fill[1:]
        scale_at_end = np.exp(np.diff(level[row])) * counted[row[1:]]

        start = np.concatenate([marks[:1], marks[:-1]])
        before_fill = start.take(row[1:], axis=0)
        start[row] = quotes
        moves, last_moves = marks - start, quotes[1:] - before_fill
        if not drift:
            moves /= start
            last_moves /= before_fill
        if market.any_ends:  # what the proceeds earn is interest
            moves[np.arange(len(marks))[:, None] > market.cash_from] = 0
            if not self.rows_first:
                last_moves[row[1:, None] > market.cash_from] = 0
        moves *= scale[:, None]
        earned: Floats = np.add.reduceat(moves, row, axis=0)
        earned[:-1] += last_moves * scale_at_end[:, None]
        earned *= self.held[:-1] * (self._to_fill[:, None] / quotes if drift else 1)
        return earned

    @cached_property
    def _prices(self) -> tuple[Floats, Floats]:
        """In money: at each bar's end, and at each fill but the final one."""
        market, row = self.ledger.market, self.ledger.fills.row[:-1]
        marks, quotes = market.marks, market.quotes.take(row, axis=0)
        if not market.risk_free.any():
            return marks, quotes
        at_end, at_fill = cash_account(market, rows_first=self.rows_first)
        return marks * at_end[:, None], quotes * at_fill[row, None]


def cash_account(market: Market, *, rows_first: bool) -> tuple[Floats, Floats]:
    """What turns a market's marks and its quotes from cash units back to money."""
    at_end: Floats = np.cumprod(1 + market.risk_free, dtype=np.float64)
    return at_end, np.append(1, at_end) if rows_first else np.append(at_end, at_end[-1])
