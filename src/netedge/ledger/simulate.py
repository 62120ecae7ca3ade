"""The one simulation that runs, sweeps and tuning all go through.

The ledger asks a rule for orders, fills them, and hands the book back to it. A rule that does not
read the book is asked for all of its decisions at once, and one that does, for one at a time. A
tuned strategy is several legs, each with its own rule, that trade one book in turn.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from netedge.core.arrays import Bools, Floats, Ints, slices
from netedge.ledger.fills import Book, Fills, execute
from netedge.ledger.ledger import Ledger
from netedge.ledger.market import Market
from netedge.portfolio.rule import Decisions, Rule


@dataclass(frozen=True, eq=False)
class Leg:
    """A rule, and the scores for its decisions. The fields are those of `Decisions`."""

    rule: Rule[Any]
    bars: Ints
    scores: Floats
    signal: Ints
    eligible: Bools


def simulate(market: Market, legs: Iterable[Leg], n_variants: int) -> Ledger:
    n_symbols = market.marks.shape[1]
    book = Book.flat(n_variants, n_symbols)
    everyone = np.arange(n_variants)
    parts = [Fills(everyone, book.row, book.weights, book.weights, np.ones(n_variants))]
    previous: Rule[Any] | None = None
    missed = np.zeros((1, n_symbols), bool)
    for leg in legs:
        rows = leg.bars - market.bars.start
        fill_rows = market.fill_row[rows]
        if not (count := np.count_nonzero(fill_rows >= 0)):  # dropped orders are the last ones
            continue
        priced = market.tradable.take(rows, axis=0)
        missed = np.concatenate([missed, ~(priced & market.tradable.take(fill_rows, axis=0))])
        decisions = Decisions(leg.bars, leg.scores, leg.signal, leg.eligible, priced, missed[:-1])
        if previous:
            leg.rule.take_over(previous)
        for part in slices(int(count), 1 if leg.rule.reads_book else int(count)):
            placed = market.order_row[rows[part.start]]
            held = book.at_close(market, placed) if leg.rule.reads_book else None
            orders = leg.rule.decide(decisions.only(part), held)
            if len(orders.variant):
                at = fill_rows[part][orders.decision]
                fills, book = execute(
                    market, book, orders.variant, at, orders.target, keep_gross=orders.keep_gross
                )
                parts.append(fills)
        previous, missed = leg.rule, missed[count : count + 1]

    last = np.full(book.weights.shape, 0.0 if market.execution.liquidate_at_end else np.nan)
    at = np.full(n_variants, market.final_row)
    parts.append(execute(market, book, everyone, at, last, keep_gross=False)[0])
    return Ledger(market, Fills.merged(parts), n_variants)
