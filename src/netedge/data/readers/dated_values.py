"""Tables of one number for each date and symbol, in which no number may be missing."""

import polars as pl

from netedge.core.errors import InputError, listing
from netedge.core.progress import Warn
from netedge.data.joins import columns_of, read_dated
from netedge.data.panel import Panel
from netedge.data.readers.names import KEYS
from netedge.data.readers.tables import Request, refuse_conflicts, symbols_of
from netedge.data.settings import Source


def dated_request(value: str, panel: Panel) -> Request:
    """For `timestamp, symbol, VALUE`, or a column for each symbol. One asset needs no symbol."""
    keys = KEYS if len(panel.own_symbols()) > 1 else KEYS[:1]
    return Request([*keys, value], wide_as=value, lenient=True)


def read_complete(source: Source, request: Request, panel: Panel, warn: Warn) -> pl.DataFrame:
    """The request's last column, with `timestamp` and `symbol` if they are there."""
    value = request.required[-1]
    rows = read_dated(source, request, panel, warn)
    keys = pl.selectors.by_name(KEYS, require_all=False)
    table = rows.select(keys, pl.col(value).cast(pl.Float64)).collect()
    if (bad := table.filter(~pl.col(value).is_finite().fill_null(False))).height:
        cells = bad.drop(value).sort(pl.all()).iter_rows()
        raise InputError(
            f"{source.path} has a missing, NaN or infinite {value} for "
            f"{listing(' on '.join(map(str, cell[::-1])) for cell in cells)}. Give each a number, "
            "or remove its row."
        )
    if table.is_empty():
        raise InputError(f"{source.path} has no {value}: all of its cells are empty.")
    return table


def read_figures(source: Source, request: Request, panel: Panel, warn: Warn) -> pl.DataFrame:
    """As `read_complete`, with a symbol on every row, spelled as the prices spell it."""
    table = read_complete(source, request, panel, warn)
    if "symbol" not in table.columns:
        return table.with_columns(symbol=pl.lit(panel.own_symbols()[0]))
    ours = {name: panel.symbols[at] for name, at in columns_of(symbols_of(table), panel).items()}
    return table.with_columns(pl.col("symbol").cast(pl.String).replace(ours))


def distinct(table: pl.DataFrame, source: Source) -> pl.DataFrame:
    """With repeated rows merged."""
    refuse_conflicts(table, source)
    return table.unique(maintain_order=True)
