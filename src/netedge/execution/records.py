"""What an account writes down as it trades. Those of a grid's variants write nothing."""

import numpy as np

from netedge.core.arrays import Floats

FILL = (
    *("bar", "symbol", "shares", "price", "fees", "reason", "weight_before", "weight_after"),
    *("profit_so_far", "fees_so_far"),
)
"""Shares and prices are as traded. The last two are the symbol's, since the account opened."""
ROUND_TRIP = (
    *("symbol", "side", "entry", "exit", "bars", "entry_price", "exit_price", "reason"),
    *("profit", "fees", "put_in"),
)
"""One that is still open has no reason."""
HOLDING = ("bar", "symbol", "weight", "profit")
EVENT = ("bar", "symbol", "reason")
STATEMENT = ("equity", "cash", "interest", "deposit", "fees", "holdings")
"""One for each bar, at its close."""


class Log:
    """A table of numbers that grows. Its cells are written in order, row after row."""

    def __init__(self, columns: tuple[str, ...]) -> None:
        self.columns = columns
        self.cells: Floats = np.empty(256)
        self.size = 0

    def write(self, value: float) -> None:
        if self.size == self.cells.shape[0]:
            self._grow()
        self.cells[self.size] = value
        self.size += 1

    def _grow(self) -> None:
        """Apart from `write`, since a function that may need the GIL takes it on every call."""
        larger = np.empty(4 * self.size)  # a copy takes time, and pages not yet written take none
        larger[: self.size] = self.cells
        self.cells = larger

    def table(self) -> dict[str, Floats]:
        rows = np.asarray(self.cells)[: self.size].reshape(-1, len(self.columns))
        return dict(zip(self.columns, rows.T, strict=True))


class Records:
    def __init__(self, holdings_every: int) -> None:
        """The holdings are listed after each fill, but no more often than every so many bars."""
        self.fills = Log(FILL)
        self.round_trips = Log(ROUND_TRIP)
        self.holdings = Log(HOLDING)
        self.events = Log(EVENT)
        self.statements = Log(STATEMENT)
        self.holdings_every = holdings_every
        self.next_listing = 0
        """The first bar on which the holdings may be listed again."""
        self.owes_listing = False
        self.listed_from = 0
        """The first cell of the latest listing."""
        self.listed_equity = self.cash_growth = 1.0
        """Equity at the latest listing, and what cash has grown by since."""
