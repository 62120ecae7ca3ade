"""How sure an estimate is."""

import math

import numpy as np

from netedge.core.arrays import Floats, Ints, divide

# scipy.special has this too, but importing it would add a fifth of a second to every run.
_erfc = np.vectorize(math.erfc, otypes=[float])


def normal_cdf(z: Floats) -> Floats:
    with np.errstate(invalid="ignore"):
        probability: Floats = 0.5 * _erfc(-z / math.sqrt(2))
    return probability


def sharpe_variance_factor(sharpe: Floats, skew: Floats, kurtosis: Floats) -> Floats:
    """(bars - 1) times the variance of a per-bar Sharpe ratio's estimate. Kurtosis is raw."""
    return 1 - skew * sharpe + (kurtosis - 1) / 4 * sharpe**2


def probabilistic_sharpe(
    sharpe: Floats, bars: Floats | int, skew: Floats, kurtosis: Floats, hurdle: Floats | float = 0.0
) -> Floats:
    """The probability that the true per-bar Sharpe ratio is above `hurdle`.

    After Bailey and Lopez de Prado, "The Sharpe Ratio Efficient Frontier".
    """
    precision = divide(bars - 1, sharpe_variance_factor(sharpe, skew, kurtosis))
    with np.errstate(invalid="ignore"):
        return normal_cdf((sharpe - hurdle) * np.sqrt(precision))


def overlap(decisions: Ints, horizon: float) -> int:
    """How many decisions a label of `horizon` bars spans."""
    apart = np.median(np.diff(decisions)) if len(decisions) > 1 else 1
    return math.ceil(horizon / apart)


def newey_west_lags(observations: int, overlap: int = 1) -> int:
    """Newey and West's rule of thumb, or more where each observation spans `overlap` periods.

    Bartlett's weights fade, so lags that only reached the overlap would miss a third of the
    variance. They go twice as far.
    """
    return max(2 * (overlap - 1), int(4 * (observations / 100) ** (2 / 9)))


def long_run_covariance(scores: Floats, lags: int) -> Floats:
    """The Bartlett-weighted sum of autocovariances of `scores` (time, k), not divided by time."""
    total: Floats = scores.T @ scores
    for lag in range(1, min(lags, len(scores) - 1) + 1):
        cross = scores[lag:].T @ scores[:-lag]
        total += (1 - lag / (lags + 1)) * (cross + cross.T)
    return total


def newey_west_t(series: Floats, lags: int) -> float:
    """The t-statistic of the mean of a series in time order. Missing values are skipped."""
    series = series[~np.isnan(series)]
    if series.size < 2 or series.min() == series.max():
        return math.nan
    variance = long_run_covariance((series - series.mean())[:, None], lags).item()
    return float(series.sum() / math.sqrt(variance))
