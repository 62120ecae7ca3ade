"""Whether the mean of an autocorrelated series, such as an IC, differs from zero.

The Newey-West t rejects a true null far too often when labels overlap. This is the equal-weighted
cosine test of Lazarus, Lewis, Stock and Watson, "HAR Inference: Recommendations for Practice".
The series' slowest cosine waves each have about the variance of its mean, and are nearly
independent of it and of each other, so the mean over their root mean square is Student's t.
"""

import math
from dataclasses import dataclass

import numpy as np

from netedge.core.arrays import Floats

SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class CosineTest:
    mean: float
    error: float
    """The standard error. NaN where the series is constant, or too short for its overlap."""
    degrees: int
    """Of freedom: the number of cosine terms."""

    @classmethod
    def of(cls, series: Floats, overlap: int = 1) -> CosineTest:
        """Of a series in time order, whose values each span `overlap` periods. Gaps are skipped."""
        series = series[~np.isnan(series)]
        count, terms = len(series), cosine_terms(len(series), overlap)
        mean = float(series.mean()) if count else math.nan
        if not terms or series.min() == series.max():
            return cls(mean, math.nan, terms)
        waves = cosine_waves(series - mean, terms)
        return cls(mean, math.sqrt(waves @ waves / terms / count), terms)

    @property
    def t(self) -> float:
        return self.mean / self.error if self.error else math.nan

    @property
    def p_value(self) -> float:
        """Two-sided."""
        return student_p_value(self.t, self.degrees)


def cosine_terms(count: int, overlap: int) -> int:
    """The paper's rule, or fewer, so that the fastest wave is much slower than the overlap."""
    return int(min(0.4 * count ** (2 / 3) + 1e-9, count / (3 * overlap)))


def cosine_waves(series: Floats, terms: int) -> Floats:
    """(..., terms) from (..., periods): the orthonormal cosine transform, less its constant."""
    count, order = series.shape[-1], np.arange(1, terms + 1)
    spectrum = np.fft.rfft(series, 2 * count)[..., order] * np.exp(-0.5j * np.pi * order / count)
    waves: Floats = math.sqrt(2 / count) * spectrum.real
    return waves


def student_p_value(t: float, degrees: float) -> float:
    """Two-sided. SciPy has this too, but importing it would add a fifth of a second to a run."""
    if math.isnan(t) or degrees < 1:
        return math.nan
    share = degrees / (degrees + t * t)
    if abs(t) < 3:  # each series is summed on the side where it converges quickly
        return 1 - _incomplete_beta(t * t / degrees * share, 0.5, degrees / 2)
    return _incomplete_beta(share, degrees / 2, 0.5)


def _incomplete_beta(x: float, a: float, b: float) -> float:
    """Regularised, by its hypergeometric series."""
    if not x:
        return 0.0
    total, term, n = 0.0, 1.0, 0
    while term > 1e-17 * total:
        total += term
        term *= x * (a + b + n) / (a + 1 + n)
        n += 1
    log_beta = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    return math.exp(a * math.log(x) + b * math.log1p(-x) - log_beta) * total / a


def corrected_p_values(plain: Floats) -> tuple[Floats, Floats]:
    """For the number of tests: by Holm, and by Benjamini and Hochberg. NaN is no test."""
    tests = np.count_nonzero(~np.isnan(plain))
    order, rank = np.argsort(plain)[:tests], np.arange(tests)
    holm, false_discovery = np.full((2, len(plain)), np.nan)
    holm[order] = np.maximum.accumulate(plain[order] * (tests - rank))
    scaled = plain[order] * tests / (rank + 1)
    false_discovery[order] = np.minimum.accumulate(scaled[::-1])[::-1]
    return holm.clip(max=1), false_discovery
