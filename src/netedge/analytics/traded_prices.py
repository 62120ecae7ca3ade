"""The `prices` table: closes of the most traded symbols, for charts of their trades."""

import numpy as np
import polars as pl

from netedge.core.arrays import Ints
from netedge.data.panel import Panel

_MOST_SYMBOLS, _MOST_ROWS = 24, 100_000
_ENOUGH_TRADES = 50_000  # to tell which symbols are traded most


def prices_table(panel: Panel, bars: Ints, trades: pl.DataFrame) -> pl.DataFrame:
    """Each strategy's most traded symbol, then each one's second, and so on. At least one."""
    moved = (pl.col("weight_after") - pl.col("weight_before")).abs().sum()
    sample = trades.gather_every(trades.height // _ENOUGH_TRADES + 1)
    totals = sample.group_by("strategy", "symbol").agg(moved=moved)
    by_size = totals.sort("moved", "symbol", descending=[True, False])
    in_turn = by_size.sort(pl.int_range(pl.len()).over("strategy"), maintain_order=True)
    count = int(np.clip(_MOST_ROWS // len(bars), 1, _MOST_SYMBOLS))
    place = {symbol: column for column, symbol in enumerate(panel.symbols)}
    names = in_turn["symbol"].unique(maintain_order=True).head(count)
    columns = np.array([place[name] for name in names] or [0])
    return pl.DataFrame(
        {
            "timestamp": panel.time_column(np.tile(bars, len(columns))),
            "symbol": panel.symbol_column(np.repeat(columns, len(bars))),
            "close": panel.close[np.ix_(bars, columns)].T.ravel(),
        }
    )
