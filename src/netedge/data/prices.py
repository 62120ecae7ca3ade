"""The price table as a Panel."""

import numpy as np
import polars as pl

from netedge.core import limits
from netedge.core.arrays import Floats
from netedge.core.errors import InputError, listing, suggest
from netedge.core.panel import Panel
from netedge.data.settings import Source
from netedge.data.tables import read_table, refuse_conflicts

_RETURN_COLUMNS = ("ret", "fwd_ret")


def read_prices(source: Source) -> pl.DataFrame:
    """Clean rows: timestamp, symbol, a total-return `close`, and the other numeric columns."""
    table = read_table(source, ["timestamp", "symbol"]).collect()
    if "adj_close" in table.columns and "close" not in table.columns:
        table = table.rename({"adj_close": "close"})
    value = next((name for name in ("close", *_RETURN_COLUMNS) if name in table.columns), None)
    if value is None:
        raise InputError(f"{source.path} has no 'close' column.{suggest('close', table.columns)}")
    numbers = pl.selectors.numeric().cast(pl.Float64).fill_nan(None)
    table = table.select("timestamp", "symbol", numbers).drop_nulls(value)
    if value in _RETURN_COLUMNS:
        refuse_conflicts(table, source)
        table = _compounded(table.unique().sort("timestamp"), value)
    else:
        table = _adjusted(table.drop(_RETURN_COLUMNS, strict=False))
    bad = table.filter((pl.col("close") <= 0) | pl.col("close").is_infinite())
    if bad.height:
        rows = bad.select("symbol", "timestamp", "close").sort("timestamp", "symbol").rows()
        named = listing(f"{symbol} on {time} ({close:g})" for symbol, time, close in rows)
        raise InputError(
            f"{source.path} has a close of zero or less, or an infinite one: {named}. "
            "Correct those rows, or remove them to leave a gap."
        )
    return table


def to_panel(table: pl.DataFrame, source: Source) -> Panel:
    times = table["timestamp"].cast(pl.Datetime("us"))
    timestamps = times.unique().sort()
    symbols = table["symbol"].unique().sort()
    shape = (len(timestamps), len(symbols))
    if shape[0] * shape[1] > limits.PANEL_CELLS:
        raise InputError(
            f"{source.path} has {shape[0]:,} bars x {shape[1]:,} symbols, past the limit of "
            f"{limits.PANEL_CELLS:,} cells. Narrow it with data.start or universe.symbols."
        )
    bar = np.searchsorted(timestamps.to_numpy(), times.to_numpy())
    cell = bar * shape[1] + table["symbol"].cast(pl.Enum(symbols)).to_physical().to_numpy()

    def grid(name: str) -> Floats:
        values = np.full(shape, np.nan)
        values.ravel()[cell] = table[name].to_numpy()
        return values

    fields = {name: grid(name) for name in table.columns if name not in ("timestamp", "symbol")}
    if np.count_nonzero(~np.isnan(fields["close"])) < table.height:
        refuse_conflicts(table, source)
    fields.setdefault("raw_close", fields["close"])
    forward_return = fields.pop("fwd_ret", None)
    return Panel(
        timestamps=timestamps.to_numpy(),
        intraday=table["timestamp"].dtype != pl.Date,
        symbols=tuple(symbols),
        fields=fields,
        delisting_return=np.full(shape[1], np.nan),
        forward_return=forward_return,
    )


def _adjusted(table: pl.DataFrame) -> pl.DataFrame:
    if "adj_close" not in table.columns:
        return table
    factor = pl.col("adj_close") / pl.col("close")
    others = [pl.col(name) * factor for name in ("open", "high", "low") if name in table.columns]
    return table.with_columns(*others, raw_close="close", close="adj_close").drop("adj_close")


def _compounded(table: pl.DataFrame, column: str) -> pl.DataFrame:
    """Prices made from returns. A row's own `fwd_ret` is not yet part of its close."""
    level = (1 + pl.col(column)).cum_prod()
    close = level.shift(fill_value=1.0) if column == "fwd_ret" else level
    return table.with_columns(close=close.over("symbol")).drop("ret", strict=False)
