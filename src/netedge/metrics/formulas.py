"""The formulas that take more than a line in the registry."""

import math
from statistics import NormalDist

import numpy as np

from netedge.core.arrays import Floats, divide
from netedge.metrics.performance import Performance
from netedge.metrics.subperiod import Subperiod
from netedge.stats.inference import probabilistic_sharpe, sharpe_variance_factor
from netedge.stats.moments import Growth, Moments
from netedge.stats.quantiles import cumulative
from netedge.stats.series import mean, ratio


def yearly_return(p: Performance, excess: Moments) -> Floats:
    """From the moments of a series above cash, which the Sharpe ratio needs anyway."""
    return (excess.mean + float(p.before_costs.risk_free.mean())) * p.periods_per_year


def breakeven(p: Performance, hurdle: Floats | None = None) -> Floats:
    """The cost a side, in basis points, that takes all that is earned above `hurdle`, (bars,)."""
    earned = yearly_return(p, p.gross_moments) / p.periods_per_year
    return divide(10_000 * (earned if hurdle is None else earned - hurdle.mean()), p.mean_traded)


def alpha(p: Performance) -> Floats:
    return Growth(p.residual_moments.mean[:, None]).cagr(p.periods_per_year)


def psr(p: Performance) -> Floats:
    excess = p.excess_moments
    return probabilistic_sharpe(excess.sharpe(), excess.bars, excess.skew, excess.kurtosis)


def mean_return(s: Subperiod, sign: int) -> float:
    """Of the round trips that won, or with a sign of -1 of those that lost."""
    return mean(np.extract(sign * s.trips.net_return > 0, s.trips.net_return))


def profit_factor(s: Subperiod) -> float:
    return ratio(np.maximum(s.trips.pnl, 0).sum(), -np.minimum(s.trips.pnl, 0).sum())


def drawdown_bar(s: Subperiod, place: int) -> int | None:
    """The bar of the greatest drawdown's peak (0), trough (1) or recovery (2)."""
    found = s.drawdown[place] if s.drawdown else None
    return None if found is None else s.first + max(found, 0)


def drawdown_length(s: Subperiod) -> int | None:
    if not s.drawdown:
        return None
    peak, _, recovery = s.drawdown
    return (len(s.net) - 1 if recovery is None else recovery) - peak


def sharpe_bound(s: Subperiod, sign: int) -> float:
    sharpe, skew, kurtosis = _sharpe_and_shape(s)
    variance = ratio(_variance_factor(sharpe, skew, kurtosis), len(s.net) - 1)
    margin = NormalDist().inv_cdf((1 + s.confidence) / 2) * math.sqrt(max(variance, 0))
    return (sharpe + sign * margin) * math.sqrt(s.performance.periods_per_year)


def track_record(
    sharpe: float, skew: float, kurtosis: float, confidence: float, hurdle: float = 0.0
) -> float:
    """The bars that it takes for a Sharpe ratio a bar to be above `hurdle` with this confidence."""
    if not sharpe > hurdle:
        return math.nan
    errors = NormalDist().inv_cdf(confidence) / (sharpe - hurdle)
    return 1 + _variance_factor(sharpe, skew, kurtosis) * errors * errors


def min_track_record(s: Subperiod) -> float:
    return track_record(*_sharpe_and_shape(s), s.confidence) / s.performance.periods_per_year


def top_minus_bottom(s: Subperiod) -> float | None:
    spread = s.predictions.quantiles.top_minus_bottom
    return None if np.isnan(spread).all() else float(cumulative(spread)[-1])


def _sharpe_and_shape(s: Subperiod) -> tuple[float, float, float]:
    """The Sharpe ratio a bar, and the skew and kurtosis, of excess returns."""
    excess = s.performance.excess_moments
    return excess.sharpe().item(), excess.skew.item(), excess.kurtosis.item()


def _variance_factor(sharpe: float, skew: float, kurtosis: float) -> float:
    return float(sharpe_variance_factor(*np.array([sharpe, skew, kurtosis])))
