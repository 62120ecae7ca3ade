"""The moments and the growth of return series. Time is the last axis; what is undefined is NaN."""

from functools import cached_property

import numpy as np

from netedge.core.arrays import Floats, divide, finite
from netedge.stats import sums

NO_VARIATION = 1e-14
"""Rounding leaves a constant series with a deviation near 1e-17, which is no basis for a ratio."""


class Moments:
    """Of `values - cash - betas * market`, a series that is never stored.

    `cash` and `market` are (bars,), and `betas` has a number for each series, as each result has.
    Nothing is worked out until it is asked for.
    """

    def __init__(
        self,
        values: Floats,
        cash: Floats | None = None,
        market: Floats | None = None,
        betas: Floats | None = None,
    ) -> None:
        self._shape, self.bars = values.shape[:-1], values.shape[-1]
        rows, nothing = _rows(values), np.zeros(self.bars)
        self._series = (
            rows,
            nothing if cash is None else np.ascontiguousarray(cash, float),
            nothing if market is None else np.ascontiguousarray(market, float),
            np.zeros(len(rows)) if betas is None else np.ascontiguousarray(betas, float),
        )
        # The compiled loops check no bounds.
        assert [len(part) for part in self._series[1:]] == [self.bars, self.bars, len(rows)]

    @property
    def mean(self) -> Floats:
        return self._shaped(self._low[0])

    @cached_property
    def deviation(self) -> Floats:
        """The sample standard deviation (ddof 1)."""
        spread = np.sqrt(divide(np.maximum(self._shaped(self._low[1]), 0), self.bars - 1))
        return np.where(spread < NO_VARIATION, 0.0, spread)

    @property
    def market_covariance(self) -> Floats:
        """The sample covariance (ddof 1)."""
        return divide(self._shaped(self._low[2]), self.bars - 1)

    @property
    def skew(self) -> Floats:
        """From population moments, like the kurtosis."""
        return divide(self._shaped(self._high[0]) / self.bars, self._variance**1.5)

    @property
    def kurtosis(self) -> Floats:
        """Raw, so 3 for a normal distribution."""
        return divide(self._shaped(self._high[1]) / self.bars, self._variance**2)

    def sharpe(self, periods_per_year: float = 1.0) -> Floats:
        return divide(self.mean * periods_per_year**0.5, self.deviation)

    def sortino(self, periods_per_year: float = 1.0) -> Floats:
        """The downside deviation is taken over all bars, with gains as zero."""
        downside = np.sqrt(self._shaped(self._high[2]) / self.bars)
        return divide(self.mean * periods_per_year**0.5, downside)

    @property
    def _variance(self) -> Floats:
        return divide(np.maximum(self._shaped(self._low[1]), 0), self.bars)

    @cached_property
    def _low(self) -> Floats:
        out = np.full((3, len(self._series[0])), np.nan)
        if self.bars:
            sums.low_moments(*self._series, out)
        return out

    @cached_property
    def _high(self) -> Floats:
        out = np.empty_like(self._low)
        sums.high_moments(*self._series, self._low[0], out)
        return out

    def _shaped(self, by_row: Floats) -> Floats:
        return by_row.reshape(self._shape)


class Growth:
    """What compounding each series of returns gives."""

    def __init__(self, returns: Floats) -> None:
        rows = _rows(returns)
        out = np.empty((2, len(rows)))
        sums.compound(rows, out)
        self._bars = returns.shape[-1]
        self._log, least = out.reshape(2, *returns.shape[:-1])
        self.max_drawdown: Floats = np.where(np.isnan(self._log), np.nan, least - 1)
        """The least of equity over its peak so far, less 1. Starting capital is the first peak."""

    @property
    def total_return(self) -> Floats:
        return self._over(1)

    def cagr(self, periods_per_year: float) -> Floats:
        return self._over(periods_per_year / self._bars)

    @np.errstate(over="ignore")  # growth that is too large to state is missing
    def _over(self, lengths: float) -> Floats:
        return finite(np.asarray(np.expm1(self._log * lengths)))


def _rows(values: Floats) -> Floats:
    """(series, bars), as the compiled loops take them."""
    series = int(np.prod(values.shape[:-1]))
    return np.ascontiguousarray(values, float).reshape(series, values.shape[-1])
