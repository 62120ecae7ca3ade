"""One level of costs, with the market data that its terms read."""

from dataclasses import dataclass

import numpy as np

from netedge.core.arrays import Floats, divide, forward_fill
from netedge.core.errors import ConfigError, Problem
from netedge.data.panel import Panel
from netedge.execution.cost_settings import Costs
from netedge.features import timeseries


@dataclass(frozen=True, eq=False)
class CostModel:
    """Grids are (bars, symbols), as known at each close. They are None for terms not asked for."""

    costs: Costs
    capital: float
    """Starting equity. It is here because a sweep varies it as it does costs."""
    panel: Panel
    periods_per_year: float
    half_spread_bps: Floats | None = None
    borrow_bps: Floats | None = None
    illiquidity: Floats | None = None
    funding: Floats | None = None
    """What longs pay within each bar."""

    def missing_data(self, term: str, bar: int, symbol: int) -> ConfigError:
        spread = "spreads" if self.costs.spreads else "half_spread_bps"
        key = {"spread": spread, "borrow": "borrow_bps"}.get(term, term)
        where = f"{self.panel.symbols[symbol]} on {self.panel.when(bar)}"
        cure = "Give one, or leave the symbol out with universe.exclude or universe.where."
        if key == "impact":
            cure = (
                "It takes two earlier returns and some volume. Trade only what has them: "
                'universe: {where: "lag(close, 2) > 0 and volume > 0"}'
            )
        message = f"no figure for {where}, where it is needed. {cure}"
        return ConfigError(Problem(("costs", key), message))


def illiquidity(panel: Panel, window: int) -> Floats:
    """Trailing volatility over the root of trailing mean dollar volume, both for one bar.

    A window that is not yet full counts once it has two returns.
    """
    returns = np.full(panel.close.shape, np.nan)
    returns[1:] = panel.close[1:] / forward_fill(panel.close)[:-1] - 1
    window = min(window, panel.n_bars)
    dollars = panel.fields["volume"] * panel.fields["raw_close"]

    def summed(values: Floats) -> Floats:
        padded = np.zeros((values.shape[1], window - 1 + len(values)))
        padded[:, window - 1 :] = np.nan_to_num(values).T
        return timeseries.total(padded, window)[:, window - 1 :].T

    count = summed(~np.isnan(returns) * 1.0)
    squares = summed(returns**2) - divide(summed(returns) ** 2, count)
    variance = divide(squares.clip(0), count - 1)
    volume = divide(summed(dollars), summed(~np.isnan(dollars) * 1.0))
    return forward_fill(np.sqrt(divide(variance, np.where(volume > 0, volume, np.nan))))
