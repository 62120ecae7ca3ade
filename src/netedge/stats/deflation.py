"""How good the best of many tries looks by luck alone, after Bailey and Lopez de Prado."""

import math
from collections.abc import Iterable
from statistics import NormalDist

import numpy as np

from netedge.core.arrays import Floats


def expected_best(trials: int, variance: float = 1.0) -> float:
    """The expected greatest of `trials` normal draws around zero."""
    if trials < 2:
        return 0.0
    quantile, euler = NormalDist().inv_cdf, float(np.euler_gamma)
    best = (1 - euler) * quantile(1 - 1 / trials) + euler * quantile(1 - 1 / (trials * math.e))
    return math.sqrt(variance) * best


def luck_hurdle(t_values: Floats, unseen: int = 0) -> float:
    """The t-statistic that the best of these trials would reach with no skill in any.

    Correlated trials give t-statistics that lie close together, so their variance is the one
    allowance for correlation, and the count stays plain. Independent trials without skill have a
    variance of 1. More than that is a real difference between them and not luck, so 1 is the cap.
    Trials whose t is NaN, and the `unseen` ones, are taken to be independent.
    """
    known = t_values[~np.isnan(t_values)]
    trials = len(t_values) + unseen
    variance = min(float(known.var(ddof=1)), 1.0) if len(known) > 1 else 0.0
    alike = max(len(known) - 1, 0)
    return expected_best(trials, 1 - (1 - variance) * alike / max(trials - 1, 1))


def highest_hurdle(t_values: Floats, stops: Iterable[int], unseen: int = 0) -> float:
    """The highest hurdle of the first `stop` trials, for each of `stops`.

    Near copies of one trial narrow the variance, but the best of more tries is never less lucky.
    """
    return max((luck_hurdle(t_values[:stop], unseen) for stop in stops), default=0.0)
