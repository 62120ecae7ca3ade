"""Telling whether two sets of prices are the same market, whatever their files look like.

A fingerprint is a set of hashes. Each stands for one symbol in one calendar period: when its best
and worst returns fell, and roughly how large they were. Names, file formats, rounding, a new
adjustment for dividends and bars added at either end leave most hashes as they are, while another
market shares next to none.
"""

import numpy as np
import polars as pl

from netedge.core.arrays import Floats, Ints, slices
from netedge.data.panel import Panel

_MOST_HASHES = 16_384  # the lowest are kept, so any two samples can be compared
_STEP = 0.002  # of a return
_CHUNK_CELLS = 200_000
_MIX = np.uint64(0x9E3779B97F4A7C15)


def price_fingerprint(panel: Panel) -> pl.DataFrame:
    """`period` and `mark`, which is the hash, in its order."""
    unit = "D" if panel.intraday else "M" if panel.is_daily else "Y"
    period = panel.timestamps[1:].astype(f"datetime64[{unit}]").astype(np.int64)
    starts = np.flatnonzero(np.diff(period, prepend=period[0] - 1))
    lengths = np.diff(starts, append=len(period))
    times = panel.timestamps[1:, None].astype(np.int64)
    hashes, periods = [], []
    for columns in slices(len(panel.symbols), _CHUNK_CELLS // panel.n_bars):
        close = panel.close[:, columns]
        growth: Floats = close[1:] / close[:-1]
        best, worst = (extreme.reduceat(growth, starts) for extreme in (np.fmax, np.fmin))
        moved = best > worst
        digest = np.zeros(np.count_nonzero(moved), np.uint64)
        for size in (best, worst):
            when = np.add.reduceat((growth == size.repeat(lengths, axis=0)) * times, starts)
            for part in (when[moved], np.rint(np.log(size[moved]) / _STEP).astype(np.int64)):
                digest = (digest ^ (digest >> np.uint64(29)) ^ part.view(np.uint64)) * _MIX
        hashes.append(digest)
        periods.append(period[starts][np.nonzero(moved)[0]])
    digest = np.concatenate(hashes)
    kept = np.argsort(digest)[:_MOST_HASHES]
    return pl.DataFrame({"period": np.concatenate(periods)[kept], "mark": digest[kept]})


def same_market(first: pl.DataFrame, second: pl.DataFrame) -> bool:
    """Whether, in the periods that both cover, half of the smaller one is found in the other."""
    full = [side["mark"][-1] for side in (first, second) if side.height == _MOST_HASHES]
    ceiling = min(full, default=np.iinfo(np.uint64).max)

    def comparable(side: pl.DataFrame, other: pl.DataFrame) -> Ints:
        hashes: Ints = side["mark"].to_numpy()
        covered = np.isin(side["period"].to_numpy(), other["period"].to_numpy())
        return hashes[covered & (hashes <= ceiling)]

    fewer, more = sorted((comparable(first, second), comparable(second, first)), key=len)
    found = more.take(np.searchsorted(more, fewer), mode="clip") == fewer
    return len(fewer) > 0 and 2 * int(found.sum()) >= len(fewer)
