"""Orders that wait for their fill. A symbol has one at most, and each field an entry for each."""

import cython

from netedge.core.arrays import Floats, Ints

if not cython.compiled:
    from netedge.execution.positions import blank, blank_counts


class Orders:
    def __init__(self, n_symbols: int) -> None:
        figures, counts = blank(8, n_symbols), blank_counts(3, n_symbols)
        self.count = 0
        self.symbols: Ints = counts[0]
        """The first `count` have an order. The earlier gets what room there is."""
        self.reason: Ints = counts[1]
        """0 where there is no order."""
        self.weight: Floats = figures[0]
        """The share of equity to hold once the fill's costs are paid."""

        # A limit or stop entry.
        self.level: Floats = figures[1]
        self.bars_left: Ints = counts[2]

        # The stops of a position that the order opens, as fractions of its price.
        self.stop_loss: Floats = figures[2]
        self.trailing_stop: Floats = figures[3]
        self.take_profit: Floats = figures[4]
        self.max_hold: Floats = figures[5]

        # Worked out at the fill.
        self.price: Floats = figures[6]
        """NaN where it cannot be filled."""
        self.units: Floats = figures[7]

        self.keeps_gross = False
        """Whether they are a whole portfolio, which shrinks to make room for what is halted."""
        self.caps_gross = False
        """Whether each purchase is cut to keep exposure within `gross`."""
        self.gross = 1.0

    def add(self, symbol: int, weight: float, reason: int) -> None:
        """It takes the place of any order for that symbol."""
        if not self.reason[symbol]:
            self.symbols[self.count] = symbol
            self.count += 1
        self.weight[symbol] = weight
        self.reason[symbol] = reason

    def cancel(self, symbol: int) -> None:
        """`tidy` must follow."""
        self.reason[symbol] = 0

    def tidy(self) -> None:
        count = 0
        for place in range(self.count):
            if self.reason[self.symbols[place]]:
                self.symbols[count] = self.symbols[place]
                count += 1
        self.count = count
