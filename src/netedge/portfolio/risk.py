"""Volatility and covariance of the bars up to a decision, and of no later bar."""

from dataclasses import dataclass

import numpy as np

from netedge.core.arrays import Floats, Ints, forward_fill
from netedge.data.panel import Panel

LEAST_RETURNS = 20
_NO_VARIATION = 1e-12


@dataclass(frozen=True, eq=False)
class Covariance:
    """`common.T @ common + diag(own ** 2)`: in this form its size grows only with the symbols."""

    common: Floats
    """(bars, symbols)"""
    own: Floats
    """(symbols,)"""

    def matrix(self) -> Floats:
        matrix: Floats = self.common.T @ self.common + np.diag(self.own**2)
        return matrix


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

    def _deviations(self, bar: int, columns: Ints | slice = slice(None)) -> Floats:
        """(bars, symbols) D, such that D.T @ D is the sample covariance; zero without history.

        As in the account, an unpriced symbol keeps its value and then catches up.
        """
        close = self.panel.close[max(bar - self.window, self.visible_from) : bar + 1, columns]
        close = forward_fill(close, ~np.isnan(close))
        returns = close[1:] / close[:-1] - 1
        listed = ~np.isnan(returns)
        count = np.maximum(listed.sum(axis=0), 2)
        enough = listed.sum(axis=0) >= min(self.window, LEAST_RETURNS)
        centred = returns - returns.sum(axis=0, where=listed) / count
        deviations: Floats = np.where(listed & enough, centred / np.sqrt(count - 1), 0)
        return deviations
