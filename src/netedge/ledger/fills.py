"""From orders to the weights before and after each fill.

An order that sets every holding outright does not depend on the book, so all such orders are filled
at once. One that carries a holding over (left alone, or unpriced) must wait for the fill before it.
Those form chains, and the n-th links of all chains are filled together.
"""

from collections.abc import Sequence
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
    def flat(cls, n_variants: int, n_symbols: int) -> "Book":
        return cls(np.zeros((n_variants, n_symbols)), np.zeros(n_variants, np.int64))

    def at_close(self, market: Market, row: int) -> Floats:
        """(variants, symbols) the drifted weights."""
        return _drifted(market, self.weights, self.row, market.closes[row], np.array([row]))[0]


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
    def merged(cls, parts: list["Fills"]) -> "Fills":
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

    def drifted(at: Ints | slice) -> tuple[Floats, Floats]:
        source, now = previous[at], row[at]
        held = weights.take(source, axis=0)
        return _drifted(market, held, rows[source], market.quotes.take(now, axis=0), now)

    if not outright.all():
        carried = ~outright & (row[:, None] < market.cash_from)
        chains: Sequence[Ints | slice] = [slice(None)]  # one order a variant has no chain
        if not first.all():
            chains = _links(carried, after != 0, (book.weights != 0)[variant], first)
        for links in chains:
            before = drifted(links)[0]
            after[links] = _filled(before, target[links], outright[links], keep_gross=keep_gross)

    latest = np.arange(n_variants)
    last = np.flatnonzero(np.diff(variant, append=-1) != 0)
    latest[variant[last]] = last + n_variants
    before, growth = drifted(slice(None))
    return Fills(variant, row, before, after, growth), Book(weights[latest], rows[latest])


def _links(carried: Bools, bought: Bools, in_book: Bools, first: Bools) -> list[Ints]:
    """The fills that carry a holding over, grouped by their place in their chain."""
    start = first[:, None]
    held_after = forward_fill(np.where(carried, start & in_book, bought), ~carried | start)
    waits = np.asarray((carried & held_after).any(axis=1))
    if not waits.any():
        return []
    index = np.arange(len(waits))
    place = index - np.maximum(last_true(~waits), last_true(first) - 1)
    order = np.flatnonzero(waits)
    order = order[np.argsort(place[order], kind="stable")]
    edges = np.flatnonzero(np.diff(place[order], prepend=0, append=0))
    return [order[start:stop] for start, stop in pairwise(edges.tolist())]


def _drifted(
    market: Market, weights: Floats, since: Ints, prices: Floats, row: Ints
) -> tuple[Floats, Floats]:
    """Weights set at the fills of rows `since`, at later `prices`; and the growth of equity."""
    if market.execution.drift:
        values = weights * (prices / market.quotes.take(since, axis=0))
        growth = 1 + np.einsum("fs->f", values - weights)
        values /= np.where(growth > 0, growth, np.inf)[:, None]  # the ruined hold nothing
    else:
        values, growth = weights.copy(), np.ones(len(weights))
    if market.any_ends:
        np.copyto(values, 0, where=row[:, None] >= market.cash_from)
    return values, growth


def _filled(before: Floats, target: Floats, outright: Bools, *, keep_gross: bool) -> Floats:
    after = np.where(outright, target, before)
    if keep_gross:
        # Room is made by what cannot be bought, and taken by what cannot be sold.
        stuck = ~outright & ~np.isnan(target)
        excess = np.where(stuck, np.abs(before) - np.abs(target), 0).sum(axis=1, keepdims=True)
        ordered = np.where(outright, np.abs(target), 0).sum(axis=1, keepdims=True)
        scale = 1 - np.clip(excess, 0, ordered) / np.maximum(ordered, 1e-300)
        after = np.where(outright, after * scale, after)
    return after
