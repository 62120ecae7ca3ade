"""A strategy in money: its equity, and the round trips that made it.

One holding, from one fill to the next, is a *cell*. What it earns on each bar is
weighted by the net equity that it was earned on, so that cells, interest and fees add up to the
change in equity. Cells are valued against the equity at their own fill, and turned to money last:
a trade's return then keeps its meaning even where equity has decayed to almost nothing.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from netedge.backtest.result import Result
from netedge.core.arrays import Bools, Floats, Ints, divide, finite
from netedge.costs.pricing import CostModel
from netedge.costs.terms import tariffs
from netedge.ledger.ledger import Ledger
from netedge.metrics.statement import RoundTrips, Statement

_HOLDING_TERMS = ("borrow", "financing", "funding")


@dataclass(frozen=True, eq=False)
class Profits:
    """What each cell made, in money."""

    bar: Ints
    """The panel's bar of its fill."""
    symbol: Ints
    profit: Floats
    fees: Floats


@dataclass(frozen=True, eq=False)
class _Cells:
    """Amounts are shares of the equity with which the bar of the cell's fill began."""

    place: Ints
    """In a flat (fills, symbols) grid."""
    opens: Bools
    """Whether it is the first of its trip."""
    carries_on: Bools
    """Whether the next fill leaves the symbol held on the same side."""
    profit: Floats
    fees: Floats
    put_in: Floats


@np.errstate(over="ignore", invalid="ignore")  # equity that is too large to state is missing
def account_of(result: Result) -> tuple[Statement, list[Profits]]:
    """The account; and if symbols have groups, which can change, the profits of its cells."""
    study, performance = result.simulation.study, result.performance
    capital, net, gross = study.experiment.capital, performance.net[0], result.simulation.gross[0]
    interest, holdings = np.zeros(len(net)), np.zeros(len(net), np.int64)
    trips, profits = [], []
    for bars, window in _windows(result):
        cells = window.cells()
        window_trips, holdings[bars] = window.trips(cells, bars.start)
        trips.append(window_trips)
        interest[bars] = window.interest
        if study.inputs.groups:
            profits.append(window.in_money(cells))
    equity = finite(capital * np.cumprod(1 + net))
    opening = np.append(capital, equity[:-1])
    pnl, fees = opening * net, opening * (gross - net)
    return Statement(
        equity, pnl, fees, opening * interest, holdings, RoundTrips.joined(trips)
    ), profits


def _windows(result: Result) -> Iterator[tuple[slice, _Window]]:
    """Those that were traded before any ruin, with their bars, counted from the first."""
    simulation, performance, study = result.simulation, result.performance, result.simulation.study
    net, cost_model, first = performance.net[0], study.cost_model(), 0
    stop = int(net.argmin()) + 1 if performance.ruined[0] else len(net)
    log_equity = np.log(study.experiment.capital) + _log_growth(net)
    for ledger in simulation.ledgers:
        if first >= stop:
            return
        bars = slice(first, first := first + ledger.market.final_row)
        yield (
            bars,
            _Window(
                ledger,
                cost_model,
                live=np.arange(bars.start, bars.stop) < stop,
                gross=simulation.gross[0, bars],
                net=net[bars],
                cost=performance.cost[0, bars],
                cost_terms={name: term[0, bars] for name, term in performance.cost_terms.items()},
                log_equity=log_equity[bars],
            ),
        )


def _log_growth(returns: Floats) -> Floats:
    """From the first bar's start to each bar's start. It stands still from ruin on."""
    steps = np.log1p(returns[:-1], where=returns[:-1] > -1, out=np.zeros(len(returns) - 1))
    return np.append(0.0, steps.cumsum())


@dataclass(frozen=True, eq=False)
class _Window:
    """One ledger of one variant. Series are (bars,)."""

    ledger: Ledger
    cost_model: CostModel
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
        return np.where(self.live & (self.gross > -1), rate * cash, 0)

    def cells(self) -> _Cells:
        """In order of symbol and then fill, so that each trip's cells are consecutive."""
        held, n_symbols = self.held, self.held.shape[1]
        profits = self._profits()
        here = np.ravel_multi_index(np.nonzero(held[:-1].T)[::-1], held.shape)
        weight = held.take(here)
        opens = ~(weight * held.take(here - n_symbols) > 0)  # the first fill is flat
        carries_on = weight * held.take(here + n_symbols) > 0
        change = np.where(opens, weight, self.ledger.changes.take(here))
        fees = self._fees(here, change, carries_on)
        change *= np.sign(weight)
        put_in = np.maximum(change, 0, out=change)
        put_in *= self._to_fill[here // n_symbols]
        return _Cells(here, opens, carries_on, profits.take(here), fees, put_in)

    def in_money(self, cells: _Cells) -> Profits:
        fill, symbol = np.divmod(cells.place, self.held.shape[1])
        bar = self.ledger.fills.row[fill]
        equity = finite(np.exp(self.log_equity[bar]))
        bar += self.ledger.market.bars.start
        return Profits(bar, symbol, cells.profit * equity, cells.fees * equity)

    def trips(self, cells: _Cells, first: int) -> tuple[RoundTrips, Ints]:
        """The trips, and the number of holdings on each bar. Row 0 is bar `first`."""
        market, row, n_symbols = self.ledger.market, self.ledger.fills.row, self.held.shape[1]
        profit, fees, net_return = self._results(cells)
        closes = np.roll(cells.opens, -1)
        opening = cells.place[cells.opens]
        symbol, entry = opening % n_symbols, row[opening // n_symbols]
        stop = np.count_nonzero(self.live)
        gone = np.minimum(row[cells.place[closes] // n_symbols + 1], market.cash_from[symbol])
        gone = gone.clip(max=stop, out=gone)
        holdings = np.bincount(entry, minlength=len(self.live) + 1)
        holdings -= np.bincount(gone, minlength=len(holdings))
        last = np.minimum(gone, stop - 1)
        # An order that fills before its bar's close has all of the last bar ahead of it.
        bars_held = (gone if market.fills_before_close else last) - entry
        entry += first
        last += first
        side, is_open = np.sign(self.held.take(opening)).astype(np.int8), cells.carries_on[closes]
        trips = RoundTrips(symbol, side, entry, last, bars_held, is_open, profit, fees, net_return)
        return trips, holdings.cumsum(out=holdings)[:-1]

    def _results(self, cells: _Cells) -> tuple[Floats, Floats, Floats]:
        """Each trip's profit and fees in money, and its return."""
        trip = np.cumsum(cells.opens) - 1
        level = self.log_equity[self.ledger.fill_bar][cells.place // self.held.shape[1]]
        at_entry = level[cells.opens]
        level -= at_entry[trip]
        since_entry, equity = np.exp(level, out=level), finite(np.exp(at_entry, out=at_entry))
        profit, fees, put_in = (
            np.bincount(trip, per_cell * since_entry).astype(float, copy=False)
            for per_cell in (cells.profit, cells.fees, cells.put_in)
        )
        net_return = divide(profit - fees, put_in)
        profit *= equity
        fees *= equity
        return profit, fees, net_return

    def _fees(self, here: Ints, change: Floats, carries_on: Bools) -> Floats:
        """Each cell's fees: for the `change` that began it, for closing it, and for holding it."""
        bar, n_symbols = self.ledger.fill_bar, self.held.shape[1]
        fees, closing = np.abs(change), np.abs(self.ledger.fills.before.take(here + n_symbols))
        closing[carries_on] = 0
        paid = self._paid[bar]
        if (rates := self._trading_rates()) is None:
            paid *= self.cost_model.costs.bps / 10_000
        else:
            fees *= rates.take(here)
            closing *= rates.take(here + n_symbols)
        fees *= paid[here // n_symbols]
        paid[1:] *= np.exp(np.diff(self.log_equity[bar]))  # against the fill before
        closing *= paid[1:][here // n_symbols]
        fees += closing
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
        for tariff in tariffs(self.cost_model, trades.bar, trades.column, trades.at_open).values():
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

        fees, cost_model = np.zeros(weights.shape), self.cost_model
        if cost_model.borrow_bps is not None:
            fees += shared("borrow", np.maximum(-weights, 0) * rates(cost_model.borrow_bps))
        if "financing" in self.cost_terms:
            fees += shared("financing", np.maximum(weights, 0))
        if cost_model.funding is not None:
            fees += weights * rates(cost_model.funding)
        since_fill = np.exp(self.log_equity[due] - self.log_equity[row][latest])
        by_fill: Floats = np.add.reduceat(fees * (self._paid[due] * since_fill)[:, None], row)
        return by_fill

    @property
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
        return np.append(1, growth.clip(0) * (1 + market.risk_free[row]))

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
        marks, quotes = self._prices()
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
        moves, last_moves = _moves(start, marks, drift), _moves(before_fill, quotes[1:], drift)
        if market.any_ends:  # what the proceeds earn is interest
            moves[np.arange(len(marks))[:, None] > market.cash_from] = 0
            last_moves[row[1:, None] > market.cash_from] = 0
        moves *= scale[:, None]
        earned: Floats = np.add.reduceat(moves, row, axis=0)
        last_moves *= scale_at_end[:, None]
        earned[:-1] += last_moves
        earned *= self.held[:-1]
        if drift:
            earned *= np.divide(self._to_fill[:, None], quotes, out=quotes)
        return earned

    def _prices(self) -> tuple[Floats, Floats]:
        """In money: at each bar's end, and at each fill but the final one."""
        market, row = self.ledger.market, self.ledger.fills.row[:-1]
        marks, quotes = market.marks, market.quotes.take(row, axis=0)
        if not market.risk_free.any():
            return marks, quotes
        at_end = np.cumprod(1 + market.risk_free)
        return marks * at_end[:, None], quotes * market.account[row, None]


def _moves(start: Floats, end: Floats, in_price: bool) -> Floats:
    """The change in price, or else the return. It takes the place of `start`."""
    if in_price:
        return np.subtract(end, start, out=start)
    return np.subtract(np.divide(end, start, out=start), 1, out=start)
