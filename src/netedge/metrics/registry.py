"""The summary's columns. A new metric is one entry in `METRICS`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from netedge.core.arrays import Floats, divide
from netedge.metrics.performance import Performance
from netedge.stats import returns
from netedge.stats.inference import probabilistic_sharpe


@dataclass(frozen=True)
class Metric:
    description: str
    compute: Callable[[Performance], Floats]
    void_on_ruin: Literal["net", "gross"] | None = "net"
    """Ratios and annual returns mean nothing once this series has lost everything."""
    lower_is_better: bool = False

    def of(self, performance: Performance) -> Floats:
        """(variants,) NaN where undefined."""
        values = self.compute(performance)
        if self.void_on_ruin == "net":
            return np.where(performance.ruined, np.nan, values)
        if self.void_on_ruin == "gross":
            return np.where(performance.before_costs.gross.min(axis=-1) <= -1, np.nan, values)
        return values


def _yearly(p: Performance, series: Floats) -> Floats:
    yearly: Floats = series.mean(axis=-1) * p.periods_per_year
    return yearly


def _breakeven(p: Performance, earned: Floats) -> Floats:
    return divide(10_000 * earned.sum(axis=-1), p.before_costs.traded.sum(axis=-1))


def _alpha(p: Performance) -> Floats:
    return returns.cagr(p.residual.mean(axis=-1, keepdims=True), p.periods_per_year)


def _psr(p: Performance) -> Floats:
    shape = returns.skew_and_kurtosis(p.excess)
    return probabilistic_sharpe(returns.sharpe(p.excess), p.excess.shape[-1], *shape)


def _at_multiple(name: str, multiple: int) -> Metric:
    return Metric(
        f"`{name}` of the same trades at {multiple} times the cost.",
        lambda p: METRICS[name].of(p.at_multiple(multiple)),
    )


METRICS: dict[str, Metric] = {
    "sharpe_gross": Metric(
        "Mean excess return over its sample deviation, times the root of the bars in a year.",
        lambda p: returns.sharpe(p.above_cash(p.before_costs.gross), p.periods_per_year),
        "gross",
    ),
    "sharpe_net": Metric(
        "The same after costs.", lambda p: returns.sharpe(p.excess, p.periods_per_year)
    ),
    "ann_return_gross": Metric(
        "Mean return times the bars in a year.", lambda p: _yearly(p, p.before_costs.gross), "gross"
    ),
    "ann_return_net": Metric("The same after costs.", lambda p: _yearly(p, p.net)),
    "ann_vol": Metric(
        "Sample deviation of net returns, times the root of the bars in a year.",
        lambda p: returns.deviation(p.net) * p.periods_per_year**0.5,
        lower_is_better=True,
    ),
    "max_drawdown_gross": Metric(
        "The deepest fall of compounded equity from a peak; starting capital is the first peak.",
        lambda p: returns.drawdown(p.before_costs.gross).min(axis=-1),
        None,
    ),
    "max_drawdown_net": Metric("The same after costs.", lambda p: p.max_drawdown, None),
    "ann_turnover": Metric(
        "One-sided: mean `traded` / 2, times the bars in a year.",
        lambda p: _yearly(p, p.before_costs.traded) / 2,
        None,
        lower_is_better=True,
    ),
    "breakeven_bps": Metric(
        "The cost a side that takes all the gross return: 10000 x sum(gross) / sum(traded).",
        lambda p: _breakeven(p, p.before_costs.gross),
        "gross",
    ),
    "ic_mean": Metric(
        "Mean Spearman correlation of score and label, on decision bars with at least 5 symbols.",
        lambda p: p.before_costs.ic_summary[0],
        None,
    ),
    "ic_t": Metric("Its Newey-West t-statistic.", lambda p: p.before_costs.ic_summary[1], None),
    "cagr": Metric("Compound yearly growth, net.", lambda p: p.cagr),
    "sortino": Metric(
        "Mean net excess return over the root mean square of its losses, annualised.",
        lambda p: returns.sortino(p.excess, p.periods_per_year),
    ),
    "calmar": Metric(
        "`cagr` over the size of `max_drawdown_net`.", lambda p: divide(p.cagr, -p.max_drawdown)
    ),
    "alpha": Metric(
        "Mean net excess return less `beta` times the benchmark's, compounded over a year.", _alpha
    ),
    "beta": Metric("Slope of net excess returns on the benchmark's.", lambda p: p.beta),
    "information_ratio": Metric(
        "Mean over sample deviation of net less benchmark returns, annualised.",
        lambda p: returns.sharpe(p.net - p.before_costs.benchmark, p.periods_per_year),
    ),
    "psr": Metric("The probability that the true net Sharpe ratio is above zero.", _psr),
    "residual_sharpe": Metric(
        "The Sharpe ratio of net excess returns less `beta` times the benchmark's.",
        lambda p: p.residual_sharpe * p.periods_per_year**0.5,
    ),
    "breakeven_vs_benchmark_bps": Metric(
        "The cost a side that takes the lead over the benchmark; negative where there is no lead.",
        lambda p: _breakeven(p, p.before_costs.gross - p.before_costs.benchmark),
        "gross",
    ),
    "sharpe_net_2x": _at_multiple("sharpe_net", 2),
    "sharpe_net_3x": _at_multiple("sharpe_net", 3),
    "ann_return_net_2x": _at_multiple("ann_return_net", 2),
    "ann_return_net_3x": _at_multiple("ann_return_net", 3),
    "peak_exposure": Metric(
        "The greatest sum of absolute weights at a bar's end.",
        lambda p: p.before_costs.exposure.max(axis=-1),
        None,
        lower_is_better=True,
    ),
}
