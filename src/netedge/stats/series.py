"""Statistics of one short series with gaps, such as the IC by date. What is undefined is NaN."""

import math
from dataclasses import dataclass
from typing import SupportsFloat

import numpy as np

from netedge.core.arrays import Floats
from netedge.stats.inference import newey_west_lags, newey_west_t
from netedge.stats.moments import Moments


def ratio(top: SupportsFloat, bottom: SupportsFloat) -> float:
    return float(top) / float(bottom) if bottom else math.nan


def mean(values: Floats) -> float:
    """Of the values that are there."""
    known = ~np.isnan(values)
    return ratio(values.sum(where=known), int(np.count_nonzero(known)))


@dataclass(frozen=True)
class Estimate:
    """The mean of a series in time order, and how sure it is."""

    mean: float
    deviation: float
    t_iid: float
    t_nw: float
    periods: int
    lags: int

    @classmethod
    def of(cls, series: Floats, overlap: int = 1, lags: int | None = None) -> Estimate:
        """Missing values are skipped. Each value spans `overlap` periods."""
        series = series[~np.isnan(series)]
        count, centre = len(series), mean(series)
        lags = newey_west_lags(count, overlap) if lags is None else lags
        spread = float(Moments(series).deviation) if count > 1 else math.nan
        t_nw = newey_west_t(series, lags) if spread > 0 else math.nan
        return cls(centre, spread, ratio(centre * count**0.5, spread), t_nw, count, lags)
