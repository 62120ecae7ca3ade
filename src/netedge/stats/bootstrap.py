"""The stationary bootstrap of Politis and Romano: blocks of random length, wrapped round."""

import math

import numpy as np

from netedge.core.arrays import Floats, Singles, divide

RESAMPLES = 1000
_MOST_BLOCKS = 256
_MOST_STEPS = 4096  # a longer series is resampled in steps of several bars


def stationary_counts(
    periods: int, draws: int, mean_block: float, rng: np.random.Generator
) -> Singles:
    """(draws, periods) how often each resample of a short series has each of its periods."""
    steps = np.arange(periods, dtype=np.int32)
    jumps = rng.random((draws, periods), np.float32) < 1 / mean_block
    began = np.maximum.accumulate(jumps * steps, axis=1)
    shifts = rng.integers(periods, size=(draws, periods), dtype=np.int32)
    taken = (np.take_along_axis(shifts, began, axis=1) + steps) % periods
    cells = (taken + periods * np.arange(draws)[:, None]).ravel()
    return np.bincount(cells, minlength=cells.size).reshape(draws, periods).astype(np.float32)


def mean_block_length(bars: int) -> int:
    return math.ceil(max(math.cbrt(bars), bars / _MOST_BLOCKS))


def resampled_sharpe_differences(first: Floats, second: Floats, seed: int) -> Floats:
    """(resamples,) the per-bar Sharpe ratio of `first` less that of `second`, on the same bars.

    A resample is blocks of geometric length, wrapped round the end. A Sharpe ratio needs only
    sums, and a block's sums are a difference of running totals, so no resample is ever built.
    """
    step = math.ceil(len(first) / _MOST_STEPS)
    series = (np.ones(len(first)), first, second, first**2, second**2)
    terms = np.stack([np.add.reduceat(one, np.arange(0, len(one), step)) for one in series], axis=1)
    steps = len(terms)
    running = np.concatenate([np.zeros_like(terms[:1]), terms, terms]).cumsum(axis=0)

    rng = np.random.default_rng(seed)
    mean_length = mean_block_length(len(first)) / step
    blocks = steps / mean_length
    shape = (int(blocks + 5 * math.sqrt(blocks)) + 2, RESAMPLES)  # ample; spare ones are empty
    lengths = rng.standard_exponential(shape, np.float32) / -math.log1p(-1 / mean_length)
    ends = np.minimum((lengths.astype(np.int64) + 1).cumsum(axis=0), steps)
    sums = np.zeros((RESAMPLES, terms.shape[1]))
    for length in np.diff(ends, axis=0, prepend=0):
        if length.any():
            start = rng.integers(steps, size=RESAMPLES)
            sums += running.take(start + length, axis=0) - running.take(start, axis=0)

    count = sums[:, :1]
    mean = sums[:, 1:3] / count
    variance = divide(np.maximum(sums[:, 3:] - count * mean**2, 0), count - 1)
    sharpe = divide(mean, np.sqrt(variance))
    difference: Floats = sharpe[:, 0] - sharpe[:, 1]
    return difference
