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
from netedge.runtime.tasks import on_threads

_MOST_HASHES = 16_384  # the lowest are kept, so any two samples can be compared
_STEP = 0.002  # of a return
_CHUNK_CELLS = 200_000
_MIX = np.uint64(0x9E3779B97F4A7C15)


def price_fingerprint(panel: Panel) -> pl.DataFrame:
    """`period` and `mark`, which is the hash, in its order."""
    unit = "D" if panel.intraday else "M" if panel.is_daily else "Y"
    period = panel.timestamps[1:].astype(f"datetime64[{unit}]").astype(np.int64)
    edges = np.append(np.flatnonzero(np.diff(period, prepend=period[0] - 1)), len(period))
    times = panel.timestamps[1:, None].astype(np.int64)

    def marks(chunk: slice) -> pl.DataFrame:
        starts, end = edges[chunk], edges[chunk.stop]
        first, lengths = starts[0], np.diff(starts, append=end)
        growth: Floats = panel.close[first + 1 : end + 1] / panel.close[first:end]
        best, worst = (extreme.reduceat(growth, starts - first) for extreme in (np.fmax, np.fmin))
        moved = best > worst
        digest = np.zeros(np.count_nonzero(moved), np.uint64)
        for size in (best, worst):
            is_extreme = growth == size.repeat(lengths, axis=0)
            when = np.add.reduceat(is_extreme * times[first:end], starts - first)
            for part in (when[moved], np.rint(np.log(size[moved]) / _STEP).astype(np.int64)):
                digest = (digest ^ (digest >> np.uint64(29)) ^ part.view(np.uint64)) * _MIX
        return pl.DataFrame({"period": period[starts][np.nonzero(moved)[0]], "mark": digest})

    n_periods = len(edges) - 1
    chunks = slices(n_periods, _CHUNK_CELLS * n_periods // panel.close.size)
    return pl.concat(on_threads(marks, chunks)).bottom_k(_MOST_HASHES, by="mark").sort("mark")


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
