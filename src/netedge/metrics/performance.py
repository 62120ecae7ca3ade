"""A batch of variants' results, bar by bar, and the series that several metrics share."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from netedge.core.arrays import Bools, Floats
from netedge.stats import returns


class BeforeCosts(Protocol):
    """What trading gave, whatever it cost. Series are (variants, bars) unless noted."""

    @property
    def gross(self) -> Floats: ...
    @property
    def traded(self) -> Floats: ...
    @property
    def exposure(self) -> Floats:
        """The sum of absolute weights at each bar's end."""

    @property
    def benchmark(self) -> Floats:
        """(bars,)"""

    @property
    def risk_free(self) -> Floats:
        """(bars,)"""

    @property
    def periods_per_year(self) -> float: ...
    @property
    def ic_summary(self) -> tuple[Floats, Floats]:
        """(variants,) each: the mean IC and its t-statistic."""


@dataclass(frozen=True, eq=False)
class Performance:
    before_costs: BeforeCosts
    cost_terms: Mapping[str, Floats]
    """(variants, bars) each, as shares of equity."""

    @property
    def periods_per_year(self) -> float:
        return self.before_costs.periods_per_year

    @cached_property
    def cost(self) -> Floats:
        first, *others = self.cost_terms.values()
        return sum(others, start=first)

    @cached_property
    def net(self) -> Floats:
        # (1 + gross) * (1 - cost) - 1, arranged so that no cost leaves gross exactly as it is.
        net = self.before_costs.gross + 1
        net *= self.cost
        return returns.end_at_ruin(np.subtract(self.before_costs.gross, net, out=net))

    @cached_property
    def ruined(self) -> Bools:
        ruined: Bools = self.net.min(axis=-1) <= -1
        return ruined

    @cached_property
    def excess(self) -> Floats:
        """Net returns above cash."""
        return self.above_cash(self.net)

    @cached_property
    def max_drawdown(self) -> Floats:
        deepest: Floats = returns.drawdown(self.net).min(axis=-1)
        return deepest

    @cached_property
    def cagr(self) -> Floats:
        return returns.cagr(self.net, self.periods_per_year)

    @cached_property
    def beta(self) -> Floats:
        return returns.beta(self.excess, self.above_cash(self.before_costs.benchmark))

    @cached_property
    def residual(self) -> Floats:
        """Net excess returns less beta times the benchmark's."""
        return self.excess - self.beta[:, None] * self.above_cash(self.before_costs.benchmark)

    @cached_property
    def residual_sharpe(self) -> Floats:
        """Per bar."""
        return returns.sharpe(self.residual)

    def above_cash(self, series: Floats) -> Floats:
        rate = self.before_costs.risk_free
        return series - rate if rate.any() else series

    def at_multiple(self, multiple: float) -> Performance:
        """The same trades at a multiple of their cost."""
        return Performance(self.before_costs, {"all": multiple * self.cost})
