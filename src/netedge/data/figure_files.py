"""Read a table of figures, in which no number may be missing, against the panel."""

import polars as pl

from netedge.core.errors import InputError, listing
from netedge.core.journal import Warn
from netedge.core.panel import Panel
from netedge.data.joins import columns_of, read_dated
from netedge.data.names import KEYS
from netedge.data.settings import Source
from netedge.data.tables import Request


def read_figures(source: Source, request: Request, panel: Panel, warn: Warn) -> pl.DataFrame:
    """The request's last column, with `timestamp` and `symbol` if they are there.

    Symbols are spelled as the prices spell them.
    """
    value = request.required[-1]
    rows = read_dated(source, request, panel, warn)
    keys = pl.selectors.by_name(KEYS, require_all=False)
    table = rows.select(keys, pl.col(value).cast(pl.Float64)).collect()
    if (bad := table.filter(~pl.col(value).is_finite().fill_null(False))).height:
        named = listing(" on ".join(map(str, row[::-1])) for row in bad.drop(value).rows())
        raise InputError(
            f"{source.path} has a missing, NaN or infinite {value} in {bad.height:,} row(s): "
            f"{named}. Give each a number, or remove its row."
        )
    if "symbol" not in table.columns:
        return table.with_columns(symbol=pl.lit(panel.own_symbols()[0]))
    symbols = table["symbol"].cast(pl.String)
    ours = {name: panel.symbols[at] for name, at in columns_of(symbols.unique(), panel).items()}
    return table.with_columns(symbols.replace(ours))
