"""A file's splits and dividends, each placed on the first priced bar at or after its date."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from netedge.core.arrays import Floats, Ints, last_true
from netedge.core.errors import InputError
from netedge.core.progress import Warn
from netedge.data.grids import Grids
from netedge.data.readers.names import KEYS, key_of
from netedge.data.readers.tables import LongTable
from netedge.data.settings import PriceSource

EVENTS = ("dividend", "split")
_PLAIN_SPLIT = 0.2  # the log of the least ratio that can be told from a day's move


@dataclass(frozen=True, eq=False)
class Actions:
    """Of the whole file: a close may be adjusted for splits that lie past the dates being read."""

    dividends: pl.DataFrame | None
    """timestamp, symbol, value"""
    splits: pl.DataFrame | None
    """The same, and `shows`: whether the close falls by the split. Null where that is unclear."""
    from_yahoo: bool

    def dividend_grid(self, grids: Grids, close: Floats) -> Floats:
        """(bars, symbols) the cash per share."""
        paid = np.zeros((len(close) + 1, close.shape[1]))
        if self.dividends is not None:
            bars, columns, values = _placed(self.dividends, grids, close)
            np.add.at(paid, (bars, columns), values)
        return paid[:-1]

    def shown_splits(self, grids: Grids, close: Floats, source: PriceSource) -> Floats:
        """(bars, symbols) the shares that one share of the first bar has become."""
        assert self.splits is not None
        unclear = self.splits.filter(pl.col("shows").is_null())
        bars, columns, ratios = _placed(unclear, grids, close)
        if (inside := np.flatnonzero(bars < len(close))).size:
            raise InputError(
                f"{source.path}: the split of {ratios[inside[0]]:g} in "
                f"{grids.symbols[columns[inside[0]]]} is too small to show whether the close "
                "allows for it. Beside the path, set adjusted: false if the close is as traded, or "
                "adjusted: true."
            )
        return _ratios(self.splits.filter("shows"), grids, close)[:-1].cumprod(axis=0)

    def later_splits(self, grids: Grids, close: Floats) -> Floats | None:
        """(bars, symbols) what the vendor divided each price by, for splits after its bar."""
        if self.splits is None or (hidden := self.splits.filter(~pl.col("shows"))).is_empty():
            return None
        later: Floats = _ratios(hidden, grids, close)[:0:-1].cumprod(axis=0)[::-1]
        return later


def read_actions(rows: pl.DataFrame, table: LongTable, source: PriceSource, warn: Warn) -> Actions:
    """`rows` include those with no price."""
    from_yahoo = key_of(table.columns.get("split", "")) == "stocksplits"
    dividends = splits = None
    if "dividend" in rows.columns:
        paid = rows.select(*KEYS, value=pl.col("dividend").cast(pl.Float64))
        dividends = paid.filter(pl.col("value") > 0, pl.col("value").is_finite()).unique()
    if "split" in rows.columns and "close" in rows.columns:
        splits = _splits(rows, source, warn, from_yahoo=from_yahoo)
    return Actions(dividends, splits, from_yahoo)


def _splits(
    rows: pl.DataFrame, source: PriceSource, warn: Warn, *, from_yahoo: bool
) -> pl.DataFrame | None:
    ratio = pl.col("split").cast(pl.Float64)
    is_split = ratio.is_finite() & (ratio > 0) & (ratio != 1)
    symbols = rows.filter(is_split)["symbol"]
    if len(symbols) > max(rows.height / 10, 10):
        warn(f"{source.path}: its split column is not used, since too many rows have a split.")
        return None

    def move(name: str) -> pl.Expr:
        if name not in rows.columns:
            return pl.lit(None, pl.Float64)
        level = pl.col(name).cast(pl.Float64).abs().log().fill_nan(None)
        return (level.backward_fill() - level.forward_fill().shift()).over("symbol")

    own = rows.lazy().filter(pl.col("symbol").is_in(symbols.unique().implode()))
    size, fall = pl.col("value").log(), pl.col("fall") - pl.col("true").fill_null(0)
    is_plain = (size.abs() > _PLAIN_SPLIT) | pl.col("true").is_not_null()
    splits = (
        own.sort("timestamp", is_split.not_().fill_null(True))
        .with_columns(fall=move("close"), true=move("adj_close"), value=ratio)
        .filter(is_split)
        .select(*KEYS, "value", shows=pl.when(is_plain).then((fall + size).abs() < fall.abs()))
        .unique(KEYS, keep="first", maintain_order=True)
        .collect()
    )
    # Splits that are too small to see follow the vendor, the config, or else the large ones.
    plain = splits["shows"].drop_nulls().unique()
    usual = plain.item() if len(plain) == 1 else None
    usual = False if from_yahoo else usual if source.adjusted is None else not source.adjusted
    return splits.with_columns(pl.col("shows").fill_null(pl.lit(usual, pl.Boolean)))


def _ratios(splits: pl.DataFrame, grids: Grids, close: Floats) -> Floats:
    """(bars + 1, symbols) the last row is for all that comes after a symbol's last price."""
    ratios = np.ones((len(close) + 1, close.shape[1]))
    bars, columns, values = _placed(splits, grids, close)
    np.multiply.at(ratios, (bars, columns), values)
    return ratios


def _placed(events: pl.DataFrame, grids: Grids, close: Floats) -> tuple[Ints, Ints, Floats]:
    """The bar, the column and the value of each event after its symbol's first price."""
    places = {symbol: column for column, symbol in enumerate(grids.symbols)}
    column = pl.col("symbol").cast(pl.String).replace_strict(places, default=-1)
    events = events.with_columns(column=column.cast(pl.Int64)).filter(pl.col("column") >= 0)
    columns, times = events["column"].to_numpy(), events["timestamp"].cast(pl.Datetime("us"))
    priced = np.vstack([~np.isnan(close), np.ones(close.shape[1], bool)])
    next_priced = len(close) - last_true(priced[::-1])[::-1]
    bars = next_priced[np.searchsorted(grids.timestamps, times.to_numpy()), columns]
    counts = bars > next_priced[0, columns]
    return bars[counts].astype(np.int64), columns[counts], events["value"].to_numpy()[counts]
