"""Categories of symbols, such as sectors, on each bar."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

from netedge.core.arrays import Ints
from netedge.core.errors import InputError, listing
from netedge.core.progress import Warn
from netedge.data.joins import (
    columns_of,
    history,
    join,
    no_symbol_matches,
    read_dated,
)
from netedge.data.panel import Panel
from netedge.data.readers.names import KEYS, symbol_key
from netedge.data.readers.tables import Request, symbols_of
from netedge.data.settings import Source


@dataclass(frozen=True, eq=False)
class Groups:
    """One category column, such as sector."""

    names: tuple[str, ...]
    codes: Ints
    """(bars, symbols) an index into `names`, or -1."""


def read_groups(source: Source, panel: Panel, warn: Warn) -> dict[str, Groups]:
    table = read_dated(source, Request(["symbol"], as_text=True), panel, warn).collect()
    if "timestamp" not in table.columns:
        table = table.with_columns(timestamp=date(1800, 1, 1))
    text = pl.exclude(KEYS).cast(pl.String).str.normalize("NFKC").str.strip_chars()
    table = table.with_columns(text.str.replace(r"^(\d+)\.0$", "$1").replace("", None))
    if table.width == len(KEYS):
        raise InputError(f"{source.path} has no column of categories, such as sector.")
    symbols = symbols_of(table)
    if not columns_of(symbols, panel):
        raise InputError(no_symbol_matches(source.path, symbols, panel))
    row = join(table.lazy(), history(source), panel, exact=False).row
    if without := panel.own_symbols((row < 0).all(axis=0)):
        warn(f"{source.path} has no row for {listing(without)}.")
    groups = {}
    for column in map(_one_spelling, table.drop(KEYS)):
        names = (
            column.gather(np.flatnonzero(np.bincount(row[row >= 0]))).drop_nulls().unique().sort()
        )
        codes = column.cast(pl.Enum(names), strict=False).to_physical().cast(pl.Int64)
        groups[column.name] = Groups(tuple(names), np.append(codes.fill_null(-1), -1)[row])
    return groups


def _one_spelling(column: pl.Series) -> pl.Series:
    """`Energy` and `ENERGY` are one group, under the commoner spelling."""
    counts = column.drop_nulls().alias("name").value_counts()
    counts = counts.sort("count", "name", descending=[False, True])
    usual = {symbol_key(name): name for name in counts["name"]}
    return column.replace({name: usual[symbol_key(name)] for name in counts["name"]})
