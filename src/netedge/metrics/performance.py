"""A batch of variants' results, bar by bar, and the series that several metrics share."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from netedge.core.arrays import Bools, Floats, divide
from netedge.stats import returns
from netedge.stats.moments import Growth, Moments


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
    multiple: float = 1.0
    """`net` pays this many times `cost`."""

    @property
    def periods_per_year(self) -> float:
        return self.before_costs.periods_per_year

    @cached_property
    def cost(self) -> Floats:
        first, *others = self.cost_terms.values()
        return sum(others, start=first)

    @cached_property
    def net(self) -> Floats:
        return returns.net_of(self.before_costs.gross, self.cost, self.multiple)

    @cached_property
    def excess(self) -> Floats:
        """Net returns above cash."""
        return self.above_cash(self.net)

    @cached_property
    def residual(self) -> Floats:
        """Net excess returns less beta times the benchmark's."""
        return self.excess - self.hedge[:, None] * self.market

    @cached_property
    def market(self) -> Floats:
        """(bars,) the benchmark's returns above cash."""
        return self.above_cash(self.before_costs.benchmark)

    @cached_property
    def ruined(self) -> Bools:
        return returns.is_ruined(self.net)

    @cached_property
    def ruined_gross(self) -> Bools:
        return returns.is_ruined(self.before_costs.gross)

    @cached_property
    def growth(self) -> Growth:
        return Growth(self.net)

    @cached_property
    def gross_moments(self) -> Moments:
        """Of gross returns above cash."""
        return Moments(self.before_costs.gross, self.before_costs.risk_free)

    @cached_property
    def net_moments(self) -> Moments:
        return Moments(self.net) if self.before_costs.risk_free.any() else self.excess_moments

    @cached_property
    def excess_moments(self) -> Moments:
        return Moments(self.net, self.before_costs.risk_free, self.market)

    @cached_property
    def residual_moments(self) -> Moments:
        return Moments(self.net, self.before_costs.risk_free, self.market, self.hedge)

    @cached_property
    def beta(self) -> Floats:
        return divide(self.excess_moments.market_covariance, Moments(self.market).deviation ** 2)

    @cached_property
    def hedge(self) -> Floats:
        """Beta, or 0 against a benchmark such as cash, which has no risk to take out."""
        return np.nan_to_num(self.beta)

    @property
    def residual_sharpe(self) -> Floats:
        """Per bar."""
        return self.residual_moments.sharpe()

    @cached_property
    def mean_traded(self) -> Floats:
        mean: Floats = self.before_costs.traded.mean(axis=-1)
        return mean

    def above_cash(self, series: Floats) -> Floats:
        rate = self.before_costs.risk_free
        return series - rate if rate.any() else series

    def at_multiple(self, multiple: float) -> Performance:
        """The same trades at a multiple of their cost."""
        if multiple not in self._multiples:
            terms = {"all": self.cost}
            self._multiples[multiple] = Performance(
                self.before_costs, terms, multiple * self.multiple
            )
        return self._multiples[multiple]

    @cached_property
    def _multiples(self) -> dict[float, Performance]:
        return {}
