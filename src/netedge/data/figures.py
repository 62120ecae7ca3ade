"""Tables of one number for each date and symbol: what to ask of them, and how long rows last."""

import polars as pl

from netedge.core.errors import InputError
from netedge.core.panel import Panel
from netedge.core.span import Span
from netedge.data.names import KEYS
from netedge.data.settings import DatedSource, Source
from netedge.data.tables import Request, refuse_conflicts

FOR_GOOD = Span(900, "Y")


def dated_request(value: str, panel: Panel) -> Request:
    """For `timestamp, symbol, VALUE`, or a column for each symbol. One asset needs no symbol."""
    keys = KEYS if len(panel.own_symbols()) > 1 else KEYS[:1]
    return Request([*keys, value], wide_as=value)


def distinct(table: pl.DataFrame, source: Source) -> pl.DataFrame:
    """With repeated rows merged."""
    if table.is_empty():
        raise InputError(f"{source.path} has no rows.")
    refuse_conflicts(table, source)
    return table.unique(maintain_order=True)


def standing(source: DatedSource) -> DatedSource:
    """With rows that stay current until they are replaced, unless it has a `max_age`."""
    return source.model_copy(update={"max_age": source.max_age or FOR_GOOD})
