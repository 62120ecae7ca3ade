"""The one simulation that runs, sweeps and tuning all go through.

The ledger asks a rule for orders, fills them, and hands the book back to it. A rule that does not
read the book is asked for all of its decisions at once, and one that does, for one at a time. A
tuned strategy is several legs, each with its own rule, that trade one book in turn.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from netedge.core.arrays import Bools, Floats, Ints, slices
from netedge.ledger.fills import Book, Fills, execute
from netedge.ledger.ledger import Ledger
from netedge.ledger.market import Market
from netedge.ledger.stops import Stops
from netedge.portfolio.rule import Decisions, Events, Orders, Rule
from netedge.portfolio.stops import STOPS


@dataclass(frozen=True, eq=False)
class Leg:
    """A rule, and the scores for its decisions. The fields are those of `Decisions`."""

    rule: Rule[Any]
    bars: Ints
    scores: Floats
    signal: Ints
    eligible: Bools


def simulate(market: Market, legs: Iterable[Leg], n_variants: int) -> Ledger:
    legs = list(legs)
    has_stops = any(leg.rule.uses(kind) for leg in legs for kind in STOPS)
    broker = (_StoppingBroker if has_stops else _Broker)(market, n_variants)
    missed = np.zeros((1, market.marks.shape[1]), bool)
    for leg in legs:
        rows = leg.bars - market.bars.start
        fill_rows = market.fill_row[rows]
        if not (count := np.count_nonzero(fill_rows >= 0)):  # dropped orders are the last ones
            continue
        priced = market.tradable.take(rows, axis=0)
        missed = np.concatenate([missed, ~(priced & market.tradable.take(fill_rows, axis=0))])
        decisions = Decisions(leg.bars, leg.scores, leg.signal, leg.eligible, priced, missed[:-1])
        broker.hand_to(leg.rule, rows[0])
        for part in slices(int(count), 1 if leg.rule.reads_book else int(count)):
            held = broker.held(rows[part.start]) if leg.rule.reads_book else None
            broker.place(leg.rule.decide(decisions.only(part), held), rows[part])
        missed = missed[count : count + 1]
    fills = broker.close()
    events = (*broker.events, *(events for leg in legs for events in leg.rule.events))
    return Ledger(market, fills, n_variants, events)


class _Broker:
    """The book of a batch of variants, and its fills so far. Rows are those of decisions."""

    def __init__(self, market: Market, n_variants: int) -> None:
        self.events: list[Events] = []
        self._market = market
        self._rule: Rule[Any] | None = None
        self._book = book = Book.flat(n_variants, market.marks.shape[1])
        self._everyone = np.arange(n_variants)
        opening = Fills(self._everyone, book.row, book.weights, book.weights, np.ones(n_variants))
        self._parts = [opening]

    def hand_to(self, rule: Rule[Any], row: int) -> None:
        if self._rule:
            rule.take_over(self._rule)
        self._rule = rule

    def held(self, row: int) -> Floats:
        """The weights when the order is placed, which a delay puts after the decision."""
        return self._book.at_close(self._market, self._market.order_row[row])

    def place(self, orders: Orders, rows: Ints) -> None:
        at = self._market.fill_row[rows[orders.decision]]
        self._fill(orders.variant, at, orders.target, keep_gross=orders.keep_gross)

    def close(self) -> Fills:
        market = self._market
        last = np.full(
            self._book.weights.shape, 0.0 if market.execution.liquidate_at_end else np.nan
        )
        self._fill(self._everyone, np.full(len(last), market.final_row), last, keep_gross=False)
        return Fills.merged(self._parts)

    def _fill(self, variant: Ints, row: Ints, target: Floats, *, keep_gross: bool) -> None:
        if len(variant):
            fills, self._book = execute(
                self._market, self._book, variant, row, target, keep_gross=keep_gross
            )
            self._parts.append(fills)


class _StoppingBroker(_Broker):
    """Goes from order to order, and places the exits of stops in between.

    Stops need only each position's side, so fills can wait until the book is read.
    """

    def __init__(self, market: Market, n_variants: int) -> None:
        super().__init__(market, n_variants)
        self._stops = Stops(market, n_variants)
        self.events = self._stops.events
        self._waiting: list[tuple[Ints, Ints, Floats]] = []

    def hand_to(self, rule: Rule[Any], row: int) -> None:
        self._advance_to(row, deciding=False)
        super().hand_to(rule, row)
        self._stops.take_limits(rule)

    def held(self, row: int) -> Floats:
        self._advance_to(row, deciding=True)
        self._fill_waiting()
        return np.where(self._stops.hit, 0, super().held(row))

    def place(self, orders: Orders, rows: Ints) -> None:
        order = np.argsort(orders.decision, kind="stable")
        edges = np.flatnonzero(np.diff(orders.decision[order], prepend=-1, append=-1))
        for start, stop in pairwise(edges.tolist()):
            own = order[start:stop]
            row = rows[orders.decision[own[0]]]
            self._advance_to(row, deciding=True)
            target = np.full(self._book.weights.shape, np.nan)
            target[orders.variant[own]] = orders.target[own]
            target[overruled := self._stops.overruled(row, target)] = 0
            self._release(overruled)
            acts = np.asarray(overruled.any(axis=1))
            acts[orders.variant[own]] = True
            variant = acts.nonzero()[0]
            at = np.full(len(variant), self._market.fill_row[row])
            if orders.keep_gross:  # whether there is room to buy, only the book can tell
                self._fill_waiting()
                self._fill(variant, at, target[variant], keep_gross=True)
                self._stops.follow(variant, at, self._book.weights[variant])
            else:
                self._send(variant, at, target[variant])

    def close(self) -> Fills:
        self._advance_to(self._market.final_row, deciding=False)
        self._fill_waiting()
        return super().close()

    def _advance_to(self, row: int, *, deciding: bool) -> None:
        for exits in self._stops.exits(row, deciding=deciding):
            self._release(self._stops.hit)
            self._send(*exits)
        if deciding:
            self._release(self._stops.hit)

    def _release(self, stopped: Bools) -> None:
        if self._rule and stopped.any():
            self._rule.release(stopped)

    def _send(self, variant: Ints, row: Ints, target: Floats) -> None:
        self._stops.follow(variant, row, target)
        self._waiting.append((variant, row, target))

    def _fill_waiting(self) -> None:
        if self._waiting:
            variant, row, target = map(np.concatenate, zip(*self._waiting, strict=True))
            order = np.argsort(variant, kind="stable")
            self._fill(variant[order], row[order], target[order], keep_gross=False)
            self._waiting.clear()
