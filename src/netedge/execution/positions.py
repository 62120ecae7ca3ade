"""What an account holds. Each field has an entry for every symbol."""

import numpy as np

from netedge.core.arrays import Floats, Ints


class Positions:
    """A position is counted in units of the total-return price, so dividends are reinvested."""

    def __init__(self, n_symbols: int) -> None:
        money, counts = blank(9, n_symbols), blank_counts(4, n_symbols)
        self.units: Floats = money[0]
        """Negative for a short."""
        self.mark: Floats = money[1]
        """The latest price."""
        self.weight: Floats = money[2]
        """Just after the latest fill."""

        # The round trip that is open.
        self.entry_bar: Ints = counts[0]
        self.entered_at_close: Ints = counts[1]
        self.entry_price: Floats = money[3]
        self.proceeds: Floats = money[4]
        """Of its sales, less the cost of its purchases."""
        self.fees: Floats = money[5]
        self.put_in: Floats = money[6]

        # The round trips that are closed.
        self.closed_profit: Floats = money[7]
        self.closed_fees: Floats = money[8]

        # A bar's work grows with what is held, and not with the universe.
        self.count = 0
        self.held: Ints = counts[2]
        """The first `count` are the symbols that are held."""
        self.place: Ints = counts[3]
        """Where a symbol is among them."""

    def side(self, symbol: int) -> int:
        return sign(self.units[symbol])

    def value(self, symbol: int) -> float:
        return float(self.units[symbol] * self.mark[symbol])

    def profit_so_far(self, symbol: int) -> float:
        return float(self.closed_profit[symbol] + self.proceeds[symbol] + self.value(symbol))

    def add(self, symbol: int) -> None:
        self.held[self.count] = symbol
        self.place[symbol] = self.count
        self.count += 1

    def remove(self, symbol: int) -> None:
        """The last takes its place, so a loop that closes positions must run backwards."""
        self.closed_profit[symbol] = self.profit_so_far(symbol)
        self.closed_fees[symbol] += self.fees[symbol]
        self.units[symbol] = self.proceeds[symbol] = self.fees[symbol] = self.put_in[symbol] = 0
        self.count -= 1
        last = self.held[self.count]
        self.held[self.place[symbol]] = last
        self.place[last] = self.place[symbol]


def sign(value: float) -> int:
    return 1 if value > 0 else -1 if value < 0 else 0


def blank(fields: int, n_symbols: int) -> Floats:
    """One array for several fields, since a grid opens thousands of accounts."""
    return np.zeros((fields, n_symbols))


def blank_counts(fields: int, n_symbols: int) -> Ints:
    return np.zeros((fields, n_symbols), np.int64)
