"""From orders to the weights before and after each fill.

An order that sets every holding outright does not depend on the book, so all such orders are filled
at once. One that carries a holding over (left alone, or unpriced) must wait for the fill before it.
Those form chains, and the n-th links of all chains are filled together.
"""

from dataclasses import dataclass, fields
from itertools import pairwise

import numpy as np

from netedge.core.arrays import Bools, Floats, Ints, forward_fill, last_true
from netedge.ledger.market import Market


@dataclass(frozen=True, eq=False)
class Book:
    """Each variant's weights just after its latest fill. A simulation can resume from it."""

    weights: Floats
    """(variants, symbols)"""
    row: Ints
    """(variants,)"""

    @classmethod
    def flat(cls, n_variants: int, n_symbols: int) -> Book:
        return cls(np.zeros((n_variants, n_symbols)), np.zeros(n_variants, np.int64))

    def at_close(self, market: Market, row: int) -> Floats:
        """(variants, symbols) the drifted weights."""
        moves = _moves(market, self.row, market.closes[row], np.array([row]))
        return _drifted(self.weights, *moves)[0]


@dataclass(frozen=True, eq=False)
class Fills:
    """In order of variant and then row."""

    variant: Ints
    row: Ints
    before: Floats
    """(fills, symbols)"""
    after: Floats
    """(fills, symbols)"""
    growth: Floats
    """(fills,) equity at this fill over equity at the one before, in cash units."""

    @classmethod
    def merged(cls, parts: list[Fills]) -> Fills:
        """Join parts that are in time order."""
        columns = [np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)]
        order = np.argsort(columns[0], kind="stable")
        return cls(*(column.take(order, axis=0) for column in columns))


def execute(
    market: Market, book: Book, variant: Ints, row: Ints, target: Floats, *, keep_gross: bool
) -> tuple[Fills, Book]:
    """Fill (orders, symbols) targets, which are in order of variant and then row."""
    n_variants = len(book.row)
    first = np.diff(variant, prepend=-1) != 0
    tradable = market.tradable.take(row, axis=0)
    outright = tradable & ~np.isnan(target)
    # The book is stacked on top of the fills, so that every fill has one before it.
    weights = np.concatenate([book.weights, np.where(outright, target, 0.0)])
    rows = np.concatenate([book.row, row])
    previous = np.where(first, variant, np.arange(len(row)) + (n_variants - 1))
    after = weights[n_variants:]
    returns, kept = _moves(market, rows[previous], market.quotes.take(row, axis=0), row)

    if not outright.all():
        carried = ~outright & (row[:, None] < market.cash_from)
        waiting, edges = np.arange(len(row)), [0, len(row)]  # one order a variant has no chain
        if not first.all():
            waiting, edges = _links(carried, after != 0, (book.weights != 0)[variant], first)
        # A chain can be as long as the series, so all that can be is gathered ahead of the loop.
        source, own = previous[waiting], waiting + n_variants
        own_returns, own_kept = returns[waiting], kept[waiting] * carried[waiting]
        bought = after[waiting]
        room = _Room.of(target[waiting], outright[waiting]) if keep_gross else None
        for start, stop in pairwise(edges):
            links = slice(start, stop)
            held = weights.take(source[links], axis=0)
            held = _drifted(held, own_returns[links], own_kept[links])[0]
            held += bought[links] * room.scale(held, links) if room else bought[links]
            weights[own[links]] = held

    latest = np.arange(n_variants)
    last = np.flatnonzero(np.diff(variant, append=-1) != 0)
    latest[variant[last]] = last + n_variants
    before, growth = _drifted(weights.take(previous, axis=0), returns, kept)
    return Fills(variant, row, before, after, growth), Book(weights[latest], rows[latest])


def _links(carried: Bools, bought: Bools, in_book: Bools, first: Bools) -> tuple[Ints, list[int]]:
    """The fills that carry a holding over, by place in their chain; and each place's edges."""
    start = first[:, None]
    held_after = forward_fill(np.where(carried, start & in_book, bought), ~carried | start)
    waits = np.asarray((carried & held_after).any(axis=1))
    index = np.arange(len(waits))
    place = index - np.maximum(last_true(~waits), last_true(first) - 1)
    order = np.flatnonzero(waits)
    order = order[np.argsort(place[order], kind="stable")]
    return order, np.flatnonzero(np.diff(place[order], prepend=0, append=0)).tolist()


def _moves(market: Market, since: Ints, prices: Floats, row: Ints) -> tuple[Floats, Floats]:
    """From the fills of rows `since` to later `prices`: the returns, and what a unit has become.

    A holding that has ended has become nothing, since it is cash.
    """
    quotes = market.quotes.take(since, axis=0)
    kept = np.divide(prices, quotes, out=quotes) if market.execution.drift else np.ones_like(quotes)
    returns = kept - 1
    if market.any_ends:
        np.copyto(kept, 0, where=row[:, None] >= market.cash_from)
    return returns, kept


def _drifted(weights: Floats, returns: Floats, kept: Floats) -> tuple[Floats, Floats]:
    """The weights after `_moves`, and the growth of equity."""
    growth = np.vecdot(weights, returns)
    growth += 1.0
    values = weights * kept
    values /= np.where(growth > 0.0, growth, np.inf)[:, None]  # the ruined hold nothing
    return values, growth


@dataclass(frozen=True, eq=False)
class _Room:
    """Room in the gross exposure: made by what cannot be bought, taken by what cannot be sold."""

    stuck: Bools
    """(orders, symbols) what has a target, and cannot be traded."""
    unfilled: Floats
    """(orders,) the size of those targets."""
    ordered: Floats
    """(orders,) the size of the others."""

    @classmethod
    def of(cls, target: Floats, outright: Bools) -> _Room:
        stuck, size = ~outright & ~np.isnan(target), np.abs(target)
        ordered = np.maximum(size.sum(axis=1, where=outright), 1e-300)
        return cls(stuck, size.sum(axis=1, where=stuck), ordered)

    def scale(self, held: Floats, orders: slice) -> Floats:
        """(orders, 1) the share of the other targets that there is room for."""
        excess = np.vecdot(np.abs(held), self.stuck[orders]) - self.unfilled[orders]
        scale: Floats = 1 - (excess / self.ordered[orders]).clip(0, 1)
        return scale[:, None]
