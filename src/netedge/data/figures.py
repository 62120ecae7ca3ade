"""Tables of one number for each date and symbol, in which no number may be missing."""

from collections.abc import Sequence

import polars as pl

from netedge.core.errors import InputError, listing
from netedge.core.span import Span
from netedge.data.settings import Source
from netedge.data.tables import read_table, refuse_conflicts

FOR_GOOD = Span(900, "Y")


def read_figures(
    source: Source, keys: Sequence[str], value: str, *, lots: bool = False
) -> pl.DataFrame:
    """`value`, and `timestamp` and `symbol` if they are there. Repeats merge, unless `lots`."""
    rows = read_table(source, [*keys, value])
    present = pl.selectors.by_name("timestamp", "symbol", require_all=False)
    table = rows.select(present, pl.col(value).cast(pl.Float64)).collect()
    bad = table.filter(~pl.col(value).is_finite().fill_null(False))
    if bad.height:
        named = listing(" ".join(map(str, row)) for row in bad.drop(value).rows())
        raise InputError(
            f"{source.path} has a missing, NaN or infinite {value} in {bad.height:,} row(s): "
            f"{named}. Give each a number, or remove its row."
        )
    if lots:
        return table
    if table.is_empty():
        raise InputError(f"{source.path} has no rows.")
    refuse_conflicts(table, source)
    return table.unique(maintain_order=True)
