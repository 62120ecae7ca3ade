"""The rule of python_rule.yaml. A plain function `decide(bar, **params)` would do as well."""

import numpy as np

from netedge import Bar


class Gainers:
    def __init__(self, window: int, n: int, brake: float) -> None:
        self.window, self.n, self.brake = window, n, brake
        self.peak = 0.0

    def decide(self, bar: Bar) -> dict[str, float] | None:
        """The whole portfolio, as shares of equity. None would leave it as it is."""
        self.peak = max(self.peak, bar.equity)
        invested = 0.5 if bar.equity < (1 - self.brake) * self.peak else 1.0
        gain = bar.history(f"ret(close, {self.window})", 1)[-1]  # a column for each symbol
        rising = np.flatnonzero(bar.eligible & (gain > 0))
        best = rising[np.argsort(-gain[rising])[: self.n]]
        return {bar.symbols[column]: invested / self.n for column in best}
