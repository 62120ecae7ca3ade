"""Statistics of return series. Time is the last axis, and what is undefined is NaN."""

import numpy as np

from netedge.core.arrays import Floats, Ints, divide, finite

# Rounding leaves a constant series with a deviation near 1e-17, which is no basis for a ratio.
_NO_VARIATION = 1e-14


def centred(values: Floats) -> Floats:
    deviations: Floats = values - values.mean(axis=-1, keepdims=True)
    return deviations


def covariance(first: Floats, second: Floats) -> Floats:
    """The sample covariance (ddof 1) of two centred series."""
    return divide(np.einsum("...t,...t->...", first, second), first.shape[-1] - 1)


def deviation(values: Floats) -> Floats:
    """The sample standard deviation (ddof 1)."""
    deviations = centred(values)
    spread = np.sqrt(covariance(deviations, deviations))
    return np.where(spread < _NO_VARIATION, 0.0, spread)


def sharpe(excess: Floats, periods_per_year: float = 1.0) -> Floats:
    return divide(excess.mean(axis=-1) * periods_per_year**0.5, deviation(excess))


def sortino(excess: Floats, periods_per_year: float = 1.0) -> Floats:
    """The downside deviation is taken over all bars, with gains as zero."""
    losses = np.minimum(excess, 0)
    downside = np.sqrt(np.einsum("...t,...t->...", losses, losses) / excess.shape[-1])
    return divide(excess.mean(axis=-1) * periods_per_year**0.5, downside)


@np.errstate(over="ignore", invalid="ignore")  # equity that is too large to state is missing
def drawdown(returns: Floats) -> Floats:
    """Equity against its peak so far, less 1. Starting capital is the first peak."""
    equity = np.cumprod(1 + returns, axis=-1)
    depth: Floats = equity / np.maximum(np.maximum.accumulate(equity, axis=-1), 1) - 1
    return depth


def cagr(returns: Floats, periods_per_year: float) -> Floats:
    with np.errstate(all="ignore"):
        growth = np.expm1(np.log1p(returns).mean(axis=-1) * periods_per_year)
    return np.where(np.isfinite(growth), growth, np.nan)


def beta(excess: Floats, benchmark_excess: Floats) -> Floats:
    return divide(
        covariance(centred(excess), centred(benchmark_excess)), deviation(benchmark_excess) ** 2
    )


def skew_and_kurtosis(values: Floats) -> tuple[Floats, Floats]:
    """Population moments; the kurtosis is raw, so 3 for a normal distribution."""
    deviations = centred(values)
    squares = deviations * deviations
    variance = squares.mean(axis=-1)
    third, fourth = (
        np.einsum("...t,...t->...", squares, other) / values.shape[-1]
        for other in (deviations, squares)
    )
    return divide(third, variance**1.5), divide(fourth, variance**2)


def end_at_ruin(returns: Floats) -> Floats:
    """In place, for (series, bars): the first loss of everything is -100%, and later bars are 0."""
    lost = returns <= -1
    for series in np.flatnonzero(lost.any(axis=-1)):
        bar = lost[series].argmax()
        returns[series, bar] = -1
        returns[series, bar + 1 :] = 0
    return returns


def total_return(returns: Floats) -> Floats:
    with np.errstate(over="ignore", invalid="ignore"):
        return finite(np.asarray(np.prod(1 + returns, axis=-1) - 1))


def compounded(returns: Floats, starts: Ints) -> Floats:
    """The total return of each stretch that begins at one of `starts` and runs to the next."""
    with np.errstate(over="ignore", invalid="ignore"):
        totals: Floats = np.multiply.reduceat(1 + returns, starts, axis=-1) - 1
    return finite(totals)


def deepest_drawdown(returns: Floats) -> tuple[int, int, int | None] | None:
    """The bars of the deepest drawdown's peak, trough and recovery, for one series.

    A peak of -1 is the starting capital. None if equity never falls.
    """
    depth = drawdown(returns)
    trough = int(depth.argmin())
    if not depth[trough] < -_NO_VARIATION:
        return None
    at_peak = np.flatnonzero(depth >= -_NO_VARIATION)
    later = int(np.searchsorted(at_peak, trough))
    recovery = int(at_peak[later]) if later < len(at_peak) else None
    return int(at_peak[later - 1]) if later else -1, trough, recovery


def tail_risk(returns: Floats, tail: float) -> tuple[float, float]:
    """Of one series: the `tail` quantile, and the mean of the returns up to its lower neighbour."""
    last, beyond = divmod((len(returns) - 1) * tail, 1)
    ordered = np.sort(returns)[: int(last) + 2]
    edge = ordered[int(last)]
    return float(edge + beyond * (ordered[-1] - edge)), float(ordered[: int(last) + 1].mean())
