"""Statistics of return series. Time is the last axis, and what is undefined is NaN."""

import numpy as np

from netedge.core.arrays import Bools, Floats, Ints, finite
from netedge.stats import sums
from netedge.stats.moments import NO_VARIATION, Moments


def sharpe(excess: Floats, periods_per_year: float = 1.0) -> Floats:
    return Moments(excess).sharpe(periods_per_year)


def net_of(gross: Floats, cost: Floats, multiple: float = 1.0) -> Floats:
    """(series, bars) what is left after a multiple of the cost, up to ruin."""
    net = np.empty(gross.shape)
    cost = np.ascontiguousarray(np.broadcast_to(cost, net.shape), float)
    sums.charge(np.ascontiguousarray(gross, float), cost, multiple, net)
    return end_at_ruin(net)


@np.errstate(over="ignore", invalid="ignore")  # equity that is too large to state is missing
def drawdown(returns: Floats) -> Floats:
    """Equity against its peak so far, less 1. Starting capital is the first peak."""
    equity = np.cumprod(1 + returns, axis=-1)
    depth: Floats = equity / np.maximum(np.maximum.accumulate(equity, axis=-1), 1) - 1
    return depth


def skew_and_kurtosis(values: Floats) -> tuple[Floats, Floats]:
    """Population moments; the kurtosis is raw, so 3 for a normal distribution."""
    moments = Moments(values)
    return moments.skew, moments.kurtosis


def is_ruined(returns: Floats) -> Bools:
    """Whether a series ever loses everything."""
    ruined: Bools = np.fmin.reduce(returns, axis=-1, initial=0) <= -1
    return ruined


def end_at_ruin(returns: Floats) -> Floats:
    """In place, for (series, bars): the first loss of everything is -100%, and later bars are 0."""
    for series in np.flatnonzero(is_ruined(returns)):
        bar = (returns[series] <= -1).argmax()
        returns[series, bar] = -1
        returns[series, bar + 1 :] = 0
    return returns


def compounded(returns: Floats, starts: Ints) -> Floats:
    """The total return of each subperiod that begins at one of `starts` and runs to the next."""
    with np.errstate(over="ignore", invalid="ignore"):
        totals: Floats = np.multiply.reduceat(1 + returns, starts, axis=-1) - 1
    return finite(totals)


def deepest_drawdown(returns: Floats) -> tuple[int, int, int | None] | None:
    """The bars of the deepest drawdown's peak, trough and recovery, for one series.

    A peak of -1 is the starting capital. None if there is no drawdown.
    """
    depth = drawdown(returns)
    trough = int(depth.argmin())
    if not depth[trough] < -NO_VARIATION:
        return None
    at_peak = np.flatnonzero(depth >= -NO_VARIATION)
    later = int(np.searchsorted(at_peak, trough))
    recovery = int(at_peak[later]) if later < len(at_peak) else None
    return int(at_peak[later - 1]) if later else -1, trough, recovery


def tail_risk(returns: Floats, tail: float) -> tuple[float, float]:
    """Of one series: the `tail` quantile, and the mean of the returns up to its lower neighbour."""
    last, beyond = divmod((len(returns) - 1) * tail, 1)
    ordered = np.sort(returns)[: int(last) + 2]
    edge = ordered[int(last)]
    return float(edge + beyond * (ordered[-1] - edge)), float(ordered[: int(last) + 1].mean())
