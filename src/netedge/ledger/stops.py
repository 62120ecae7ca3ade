"""Stops: judged at every full bar's close, and filled like any other order.

A position is watched from the fill that opens it until the one that closes or reverses it. Whether
a stop is hit depends on prices alone, so all the closes between two orders are judged at once.
"""

from collections.abc import Iterator
from functools import reduce
from typing import Any

import numpy as np

from netedge.core.arrays import Bools, Floats, Ints, slices
from netedge.ledger.market import Market
from netedge.portfolio.rule import Events, Rule
from netedge.portfolio.stops import STOPS

_CHUNK_CELLS = 200_000
_ROUNDING = 1e-12  # a fall from 100 to 90 is 10%


class Stops:
    """Its state is (variants, symbols). Prices are times the side, so that higher is better."""

    def __init__(self, market: Market, n_variants: int) -> None:
        shape = (n_variants, market.marks.shape[1])
        self.events: list[Events] = []
        self.hit: Bools = np.zeros(shape, bool)
        """Open positions that must be closed. An exit that cannot be filled is placed again."""
        self._market = market
        self._closes = np.flatnonzero(~market.thin & (market.fill_row >= 0))
        self._judged = 0
        self._prices = market.closes * market.account[:-1, None]
        """(bars, symbols) the closes in money."""
        self._limits: dict[str, Floats] = {}
        self._cooldown = np.zeros((n_variants, 1), np.int64)
        self._side, self._entry, self._best, self._barred_side = np.zeros((4, *shape))
        self._opened, self._barred_until = np.zeros((2, *shape), np.int64)

    def take_limits(self, rule: Rule[Any]) -> None:
        self._limits = {kind: rule.each(kind) for kind in STOPS if rule.uses(kind)}
        self._cooldown = rule.each("cooldown")[:, 0].astype(np.int64)

    def follow(self, variant: Ints, row: Ints, target: Floats) -> None:
        """Take note of the positions that these orders open and close when they are filled."""
        market = self._market
        side, filled = np.sign(target), market.tradable[row] & ~np.isnan(target)
        if market.any_ends:
            ended = row[:, None] >= market.cash_from
            side, filled = np.where(ended, 0, side), filled | ended
        order, column = np.nonzero(filled & (side != self._side[variant]))
        cells, row, side = (variant[order], column), row[order], side[order, column]
        self._entry[cells] = self._best[cells] = (
            side * market.quotes[row, column] * market.account[row]
        )
        self._side[cells], self._opened[cells], self.hit[cells] = side, row, False

    def exits(self, row: int, *, deciding: bool) -> Iterator[tuple[Ints, Ints, Floats]]:
        """Judge the closes before `row`. Yields orders: variants, rows of their fills, targets.

        A `deciding` row is judged too, but its exits go out with the rule's own order. Each lot
        must be followed before the next is asked for.
        """
        rows = self._unjudged(row + deciding)
        for part in slices(len(rows), _CHUNK_CELLS // self.hit.size):
            if not self._side.any():
                return
            if not (hit := self._judge(rows[part])).any() or rows[part.start] == row:
                continue
            fill_rows = self._market.fill_row[rows[part]]
            sold = hit & self._market.tradable[fill_rows] & (rows[part, None] < row)
            if sold.any():
                sold &= sold.cumsum(axis=1) == 1
                variant, close = np.nonzero(sold.any(axis=2))
                yield variant, fill_rows[close], np.where(sold[variant, close], 0.0, np.nan)

    def overruled(self, row: int, target: Floats) -> Bools:
        """Where (variants, symbols) targets would keep or reopen a stopped position."""
        side = np.sign(target)
        barred = (row <= self._barred_until) & (side == self._barred_side) & (side != 0)
        overruled: Bools = barred | (self.hit & (side != -self._side))
        return overruled

    def _unjudged(self, stop: int) -> Ints:
        start = self._judged
        self._judged = max(start, int(self._closes.searchsorted(stop)))
        return self._closes[start : self._judged]

    def _judge(self, rows: Ints) -> Bools:
        """(variants, rows, symbols) whether a stop has been hit by each close."""
        market = self._market
        side, entry, opened = self._side[:, None], self._entry[:, None], self._opened[:, None]
        watched = (side != 0) & (rows[:, None] >= opened) & market.tradable[rows]
        price = side * self._prices[rows]
        best = np.maximum.accumulate(np.where(watched, price, -np.inf), axis=1)
        best = np.maximum(best, self._best[:, None])
        self._best = best[:, -1]

        def passed(kind: str, limit: Floats) -> Bools:
            if kind == "max_hold":  # a position from the open has its first bar behind it
                return rows[:, None] - opened + (market.execution.fill == "next_open") >= limit
            mark = entry if kind == "stop_loss" else best
            return mark - price >= (limit - _ROUNDING) * np.abs(mark)

        by_kind = {kind: watched & passed(kind, limit) for kind, limit in self._limits.items()}
        hit: Bools = reduce(
            np.logical_or, by_kind.values(), self.hit[:, None] | np.zeros_like(watched)
        )
        if not hit.any():
            return hit
        if (new := hit.any(axis=1) & ~self.hit).any():
            self._record(rows, new, hit, by_kind)
        return np.logical_or.accumulate(hit, axis=1)

    def _record(self, rows: Ints, new: Bools, hit: Bools, by_kind: dict[str, Bools]) -> None:
        variant, column = np.nonzero(new)
        close = hit[variant, :, column].argmax(axis=1)
        self.hit = self.hit | new
        self._barred_side[new] = self._side[new]
        self._barred_until[new] = rows[close] + self._cooldown[variant, 0]
        bar, unnamed = rows[close] + self._market.bars.start, np.ones(len(close), bool)
        for kind, cells in by_kind.items():
            own = unnamed & cells[variant, close, column]
            self.events.append(Events(kind, variant[own], bar[own], column[own]))
            unnamed &= ~own
