"""One window of prices as the ledger needs them: what a unit is worth, and when it can be traded.

Prices are divided by the value of a cash account. In those units cash earns nothing, so neither
cash nor the proceeds of a delisting need any accounting, and weights are the same as in money.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from netedge.core.arrays import Bools, Floats, Ints, as_slice
from netedge.core.errors import ConfigError, Problem
from netedge.data.panel import DAY, Panel
from netedge.ledger.settings import Execution, Fill

WORTHLESS = 1e-30  # stands in for a price of zero, which could not be divided by


@dataclass(frozen=True, eq=False)
class Market:
    """Rows count from the window's first bar. Row `len(bars)` is the final close."""

    bars: range
    execution: Execution
    closes: Floats
    """(bars, symbols) the last price known when a bar's decision is taken."""
    marks: Floats
    """(bars, symbols) the value at a bar's end."""
    quotes: Floats
    """(bars + 1, symbols) the value at the moment of a bar's fills."""
    tradable: Bools
    """(bars + 1, symbols)"""
    cash_from: Ints
    """(symbols,) the row at which a holding has turned to cash; past all rows if it never does."""
    order_row: Ints
    """(bars,) where an order that is decided on each bar is placed: later only with a delay."""
    fill_row: Ints
    """(bars,) where an order that is decided on each bar fills; -1 if it is dropped."""
    risk_free: Floats
    """(bars,) what cash earns."""
    account: Floats
    """(bars + 1,) what turns a row's quotes and closes back into money."""
    thin: Bools
    """(bars,)"""
    fills_before_close: bool
    """Whether a bar's fills come before its return, not after."""

    @property
    def final_row(self) -> int:
        return len(self.bars)

    @cached_property
    def any_ends(self) -> bool:
        return bool((self.cash_from <= self.final_row).any())

    def until(self, row: int) -> Market:
        """As it stands at a row's close. An order placed then is filled on paper, at that close."""
        stop = row + 1
        order_row = _rows_later(self.thin[:stop], self.execution.delay, stop)
        fill_row = _rows_later(self.thin[:stop], self.execution.bars_to_fill, stop + 1)
        again = np.append(np.arange(stop), row)
        return replace(
            self,
            bars=self.bars[:stop],
            execution=self.execution.model_copy(update={"liquidate_at_end": False}),
            closes=self.closes[:stop],
            marks=self.marks[:stop],
            quotes=np.concatenate([self.quotes[:stop], self.closes[row:stop]]),
            tradable=self.tradable[again],
            cash_from=np.where(self.cash_from > row, stop + 1, self.cash_from),
            order_row=order_row,
            fill_row=np.where(order_row < 0, -1, fill_row),
            risk_free=self.risk_free[:stop],
            account=self.account[again],
            thin=self.thin[:stop],
        )


def default_fill(panel: Panel) -> Fill:
    if panel.from_forward_returns:
        return "same_close"
    if _has_opens(panel):
        return "next_open"
    if panel.spacing >= 4 * DAY:
        raise _fill_fault(
            "the bars are weekly or slower and have no opens, so you must choose: same_close "
            "trades at the close that gave the signal, next_close a whole bar later."
        )
    return "next_close"


def check_fill(panel: Panel, fill: Fill) -> None:
    if fill == "next_open" and not _has_opens(panel):
        raise _fill_fault("next_open needs an open column in the prices. Use next_close.")


def make_market(whole: Panel, bars: range, execution: Execution, risk_free: Floats) -> Market:
    """`risk_free` is per bar of the whole panel. No price after `bars` is read."""
    panel, rate = whole.window(bars), risk_free[as_slice(bars)]
    n_bars = len(bars)
    marks = quotes = panel.last_value()
    if execution.fill == "next_open":
        opens = panel.fields["open"]
        quotes = np.where(panel.priced & (opens > 0), opens, marks)

    cash_from = np.where(panel.ended, panel.last_priced + 1, n_bars + 1)
    account: Floats = np.cumprod(1 + rate, dtype=np.float64)[:, None]

    def in_cash_units(prices: Floats, account: Floats) -> Floats:
        if rate.any():  # the proceeds of an ended holding are cash, and keep their value
            ended = np.arange(n_bars)[:, None] >= cash_from
            prices = prices / np.where(ended, account.take(cash_from, mode="clip"), account)
        return np.fmax(prices, WORTHLESS)  # also before a listing, where nothing can be held

    marked = in_cash_units(marks, account)
    quoted = marked if quotes is marks else in_cash_units(quotes, account)
    fills_before_close = execution.fill == "next_open"
    thin = whole.thin[as_slice(bars)]
    return Market(
        bars=bars,
        execution=execution,
        closes=marked,
        marks=marked,
        quotes=np.concatenate([quoted, marked[-1:]]),
        tradable=np.concatenate([panel.priced, np.ones_like(panel.priced[:1])]),
        cash_from=cash_from,
        order_row=_rows_later(thin, execution.delay, n_bars),
        fill_row=_rows_later(thin, execution.bars_to_fill, n_bars - 1 + fills_before_close),
        risk_free=rate,
        account=np.append(account, account[-1]),
        thin=thin,
        fills_before_close=fills_before_close,
    )


def _rows_later(thin: Bools, count: int, stop: int) -> Ints:
    """For each row, the one `count` full bars later; -1 where that is at or after row `stop`."""
    full = np.append(np.flatnonzero(~thin), len(thin))
    rows = full[(np.cumsum(~thin) - 1 + count).clip(0, len(full) - 1)]
    return np.where(rows < stop, rows, -1)


def _has_opens(panel: Panel) -> bool:
    return "open" in panel.fields and bool((panel.fields["open"] > 0).any())


def _fill_fault(message: str) -> ConfigError:
    return ConfigError(Problem(("execution", "fill"), message))
