"""The fills of a batch of variants, valued on every bar."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from netedge.core.arrays import Bools, Floats, Ints, slices
from netedge.costs.terms import Trades
from netedge.ledger.fills import Fills
from netedge.ledger.market import WORTHLESS, Market
from netedge.portfolio.rule import Events
from netedge.stats.returns import end_at_ruin

_CHUNK_CELLS = 100_000
_DUST = 1e-13  # a change of weight this small is rounding, not a trade


@dataclass(frozen=True, eq=False)
class Ledger:
    """Each variant's fills open with a flat book at row 0, and close at the final row.

    Series are (variants, bars). Costs play no part here.
    """

    market: Market
    fills: Fills
    n_variants: int
    events: tuple[Events, ...] = ()

    @cached_property
    def gross(self) -> Floats:
        step = self._held_growth() if self.market.execution.drift else self._constant_growth()
        step -= 1
        if (rate := self.market.risk_free).any():  # from cash units back to money
            step = np.where(step <= -1, -1, step + rate + step * rate)
        return end_at_ruin(step)

    @cached_property
    def fill_bar(self) -> Ints:
        """(fills,) counted from the window's first bar."""
        return np.minimum(self.fills.row, self.market.final_row - 1)

    @cached_property
    def solvent(self) -> Bools:
        """(fills,) which of them came before ruin. The others never happened."""
        lost = self.gross <= -1
        if not lost.any():
            return np.ones(len(self.fills.row), bool)
        ruin = np.where(lost.any(axis=1), lost.argmax(axis=1), self.market.final_row + 1)
        solvent = (self.fills.row <= ruin[self.fills.variant]) & (self.fills.growth > 0)
        if not self.market.execution.drift:
            solvent[self._inner_fills] &= self._constant_growth_to_fill > 0
        return solvent

    @cached_property
    def changes(self) -> Floats:
        """(fills, symbols) the weight bought, or sold if negative."""
        changes = self.fills.after - self.fills.before
        changes[(np.abs(changes) < _DUST) | ~self.solvent[:, None]] = 0
        return changes

    @cached_property
    def traded(self) -> Floats:
        return self.on_bars(np.einsum("fs->f", np.abs(self.changes)))

    @cached_property
    def trades(self) -> Trades:
        market = self.market
        fill, column = np.nonzero(self.changes)
        at_open = (market.execution.fill == "next_open") & (self.fills.row[fill] < market.final_row)
        bar = self.fill_bar[fill] + market.bars.start
        return Trades(fill, bar, column, np.abs(self.changes[fill, column]), at_open)

    @property
    def bars(self) -> range:
        return self.market.bars

    @property
    def weights(self) -> Floats:
        """(fills, symbols) just after each fill."""
        return self.fills.after

    @cached_property
    def exposure(self) -> Floats:
        """The sum of absolute weights at each bar's end."""
        return self.weight_of(np.abs(self.fills.after))

    def profits(self) -> Floats:
        """(fills, symbols) what each holding made above cash until the next fill.

        As a share of equity at its own fill. With constant weights, the sum over the bars.
        """
        market, fills = self.market, self.fills
        until = fills.row + self._bars_held
        if market.execution.drift:
            earned = market.quotes[until] / self._fill_quotes - 1
        else:
            moments = np.stack([market.quotes[:-1], market.marks], axis=1)
            path = np.concatenate([moments.reshape(-1, fills.after.shape[1]), market.marks[-1:]])
            steps = np.where(path[:-1] > 1e6 * WORTHLESS, path[1:] / path[:-1] - 1, 0)
            total = np.concatenate([np.zeros_like(path[:1]), steps.cumsum(axis=0)])[::2]
            earned = total[until] - total[fills.row]
        return np.where(self.solvent[:, None] & (fills.after != 0), fills.after * earned, 0.0)

    def on_bars(self, per_fill: Floats) -> Floats:
        """Add up one figure for each fill on the bars of the fills."""
        cells = self.fills.variant * self.market.final_row + self.fill_bar
        size = self.n_variants * self.market.final_row
        return (
            np.bincount(cells, per_fill, size)
            .reshape(self.n_variants, -1)
            .astype(float, copy=False)
        )

    def carried(self, part: Floats, rates: Floats | None = None) -> Floats:
        """`weight_of` the positions that earn each bar's return, each times that bar's rate."""
        if self.market.fills_before_close:
            return self.weight_of(part, rates)
        carried = np.zeros_like(self.gross)
        ahead = None if rates is None else np.roll(rates, -1, axis=0)
        carried[:, 1:] = self.weight_of(part, ahead)[:, :-1]
        return carried

    def weight_of(self, part: Floats, rates: Floats | None = None) -> Floats:
        """What (fills, symbols) weights, set at the fills, add up to at each bar's end.

        With (bars, symbols) `rates`, each weight is first multiplied by its own.
        """
        market = self.market
        alive = np.arange(market.final_row)[:, None] < market.cash_from
        counts = alive if rates is None else alive * rates
        part = part * self.solvent[:, None]
        if not market.execution.drift:
            return self._valued(part, counts.astype(float))
        value = self._valued(part / self._fill_quotes, market.marks * counts)
        return np.divide(value, self._equity, out=np.zeros_like(value), where=self._equity > 0)

    @cached_property
    def _fill_quotes(self) -> Floats:
        return self.market.quotes.take(self.fills.row, axis=0)

    @cached_property
    def _bars_held(self) -> Ints:
        """(fills,) for how many bars' ends each fill is the latest."""
        return np.maximum(np.diff(self.fills.row, append=0), 0)

    @cached_property
    def _latest(self) -> NDArray[Any]:
        """The latest fill at each bar's end."""
        return self._spread(np.arange(len(self.fills.row)))

    @cached_property
    def _inner_fills(self) -> Ints:
        """The fills between each variant's opening and closing ones."""
        row = self.fills.row
        return np.flatnonzero((row[1:] < self.market.final_row) & (row[:-1] <= row[1:])) + 1

    @cached_property
    def _equity(self) -> Floats:
        """Equity over equity at the latest fill."""
        units = self.fills.after / self._fill_quotes
        equity = self._valued(units, self.market.marks)
        equity -= self._spread(np.einsum("fs,fs->f", units, self._fill_quotes))
        equity += 1
        return equity

    def _held_growth(self) -> Floats:
        """Each bar's growth when quantities are held from fill to fill."""
        equity, at = self._equity, self._inner_fills
        step = equity.copy()
        with np.errstate(all="ignore"):  # only past ruin, and those bars are overwritten
            step[:, 1:] /= equity[:, :-1]
            step[self.fills.variant[at], self.fills.row[at]] *= self.fills.growth[at].clip(0)
        return step

    def _constant_growth(self) -> Floats:
        """Each bar's growth when weights stay at their targets."""
        market, fills, at = self.market, self.fills, self._inner_fills
        last_marks = np.concatenate([market.marks[:1], market.marks[:-1]])
        step = 1 + self._valued(fills.after, market.marks / last_marks - 1)
        row = fills.row[at]
        from_fill = 1 + np.vecdot(fills.after[at], market.marks[row] / self._fill_quotes[at] - 1)
        step[fills.variant[at], row] = self._constant_growth_to_fill.clip(0) * from_fill
        return step

    @cached_property
    def _constant_growth_to_fill(self) -> Floats:
        """From the end of the bar before each of the inner fills."""
        at = self._inner_fills
        last_marks = self.market.marks[np.maximum(self.fills.row[at] - 1, 0)]
        returns = self._fill_quotes[at] / last_marks - 1
        growth: Floats = 1 + np.vecdot(self.fills.after[at - 1], returns)
        return growth

    def _spread(self, per_fill: NDArray[Any]) -> NDArray[Any]:
        return np.repeat(per_fill, self._bars_held).reshape(self.n_variants, -1)

    def _valued(self, holdings: Floats, prices: Floats) -> Floats:
        """The latest fill's (fills, symbols) holdings at each bar's (bars, symbols) prices."""
        n_bars, n_symbols = prices.shape
        value = np.empty((self.n_variants, n_bars))
        for bars in slices(n_bars, _CHUNK_CELLS // n_symbols):
            for variants in slices(self.n_variants, _CHUNK_CELLS // prices.size):
                held = holdings.take(self._latest[variants, bars], axis=0)
                np.einsum("vbs,bs->vb", held, prices[bars], out=value[variants, bars])
        return value
