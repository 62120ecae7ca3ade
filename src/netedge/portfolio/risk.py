"""Volatility and covariance of the bars up to a decision, and of no later bar."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

from netedge.core.arrays import Floats, Ints, forward_fill
from netedge.data.panel import Panel
from netedge.portfolio.grouping import share

LEAST_RETURNS = 20
_NO_VARIATION = 1e-12
_thread_pools = cache(ThreadpoolController)  # finding them is slow


@dataclass(frozen=True, eq=False)
class Covariance:
    """`common.T @ common + diag(own ** 2)`: in this form its size grows only with the symbols."""

    common: Floats
    """(bars or factors, symbols)"""
    own: Floats
    """(symbols,)"""

    def matrix(self) -> Floats:
        matrix: Floats = self.common.T @ self.common + np.diag(self.own**2)
        return matrix

    def scaled(self, multiple: float) -> Covariance:
        """With every volatility this many times as large."""
        return Covariance(self.common * multiple, self.own * multiple)

    def volatility(self, weights: Floats) -> float:
        return float(np.linalg.norm(np.concatenate([self.common @ weights, self.own * weights])))


@dataclass(frozen=True, eq=False)
class Risk:
    """All figures are for one bar's return."""

    panel: Panel
    visible_from: int
    window: int

    def volatility(self, bars: Ints) -> Floats:
        """(bars, symbols), missing where the history is too short or the price never moved."""
        spread = np.array([np.linalg.norm(self._deviations(bar), axis=0) for bar in bars])
        return np.where(spread > _NO_VARIATION, spread, np.nan)

    def of_portfolios(self, bars: Ints, weights: Floats) -> Floats:
        """(variants, bars, 1) the volatility that (variants, bars, symbols) weights have had."""
        spread = np.empty((*weights.shape[:2], 1))
        for index, bar in enumerate(bars):
            returns = weights[:, index] @ self._deviations(bar).T
            spread[:, index, 0] = np.linalg.norm(returns, axis=1)
        return spread

    def covariance(self, bar: int, columns: Ints) -> Covariance:
        """Of symbols that have a volatility, with correlations shrunk as by Ledoit and Wolf.

        Variances are left as they are: shrinking them would make bills look like shares.
        """
        from sklearn.covariance import ledoit_wolf_shrinkage

        deviations = self._deviations(bar, columns)
        spread = np.linalg.norm(deviations, axis=0)
        standard = deviations / spread * np.sqrt(len(deviations))
        shrinkage = np.clip(ledoit_wolf_shrinkage(standard, assume_centered=True), 0, 1)
        return Covariance(deviations * np.sqrt(1 - shrinkage), spread * np.sqrt(shrinkage))

    def factor_model(self, bar: int, columns: Ints, factors: int) -> Covariance:
        """`covariance`, with only the largest principal components of the correlations in common.

        The rest of a symbol's variance is its own. One without history has the median volatility.
        """
        spread = np.linalg.norm(self._deviations(bar, columns), axis=0)
        known = spread > _NO_VARIATION
        if not known.any():
            return Covariance(np.zeros((1, len(columns))), np.zeros(len(columns)))
        with _thread_pools().limit(limits=1):  # on matrices this small, threads wait on each other
            standard = self.covariance(bar, columns[known]).common / spread[known]
            largest = _principal_components(standard, factors)
        common = np.zeros((len(largest), len(columns)))
        common[:, known] = largest * spread[known]
        variance = np.where(known, spread, np.median(spread[known])) ** 2
        return Covariance(common, np.sqrt(np.maximum(variance - (common**2).sum(axis=0), 0)))

    def betas(self, bars: Ints, market: Floats) -> Floats:
        """(bars, symbols) to a portfolio with those weights, each over the bars that it has."""
        betas = np.full(market.shape, np.nan)
        for index, bar in enumerate(bars):
            returns = self.returns(bar - self.window, bar)
            listed = ~np.isnan(returns)
            returns = np.where(listed, returns, 0)
            # On each bar, the members that have a return stand for those that have none.
            weights = market[index]
            moves = returns @ weights * share(np.abs(weights).sum(), listed @ np.abs(weights))
            count = listed.sum(axis=0)
            moves = np.where(listed, moves[:, None] - moves @ listed / np.maximum(count, 1), 0)
            squares = (moves**2).sum(axis=0)
            usable = (count >= min(self.window, LEAST_RETURNS)) & (squares > _NO_VARIATION**2)
            np.divide((moves * returns).sum(axis=0), squares, out=betas[index], where=usable)
        return betas

    def returns(self, since: int, bar: int, columns: Ints | slice = slice(None)) -> Floats:
        """(bars, symbols) from the close of `since` to that of `bar`.

        As in the account, an unpriced symbol keeps its value and then catches up.
        """
        close = self.panel.close[max(since, self.visible_from) : bar + 1, columns]
        close = forward_fill(close)
        returns: Floats = close[1:] / close[:-1] - 1
        return returns

    def _deviations(self, bar: int, columns: Ints | slice = slice(None)) -> Floats:
        """(bars, symbols) D, such that D.T @ D is the sample covariance; zero without history."""
        returns = self.returns(bar - self.window, bar, columns)
        listed = ~np.isnan(returns)
        count = np.maximum(listed.sum(axis=0), 2)
        enough = listed.sum(axis=0) >= min(self.window, LEAST_RETURNS)
        centred = returns - returns.sum(axis=0, where=listed) / count
        deviations: Floats = np.where(listed & enough, centred / np.sqrt(count - 1), 0)
        return deviations


def _principal_components(rows: Floats, count: int) -> Floats:
    """(up to count, symbols) C, such that C.T @ C is nearest to rows.T @ rows."""
    if len(rows) > rows.shape[1]:
        rows = np.linalg.qr(rows, mode="r")  # the same product, from fewer rows
    components: Floats = np.linalg.eigh(rows @ rows.T).eigenvectors[:, -count:].T @ rows
    return components
