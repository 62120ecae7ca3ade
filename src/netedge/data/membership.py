"""Who belonged to the universe on each bar."""

from datetime import date

import numpy as np
import polars as pl

from netedge.core.arrays import Bools
from netedge.core.errors import InputError, listing
from netedge.core.journal import Warn
from netedge.core.panel import Panel
from netedge.data.joins import columns_of, no_symbol_matches, read_dated
from netedge.data.settings import Source
from netedge.data.tables import Request

_REQUEST = Request(
    ["symbol"], ["start", "end", "year", "member"], dates=["start", "end"], as_text=True
)
_EVER, _NEVER = date(1600, 1, 1), date(2200, 1, 1)


def read_membership(source: Source, panel: Panel, warn: Warn) -> Bools:
    """(bars, symbols)"""
    ranges = _ranges(read_dated(source, _REQUEST, panel, warn).collect(), source)
    columns = columns_of(ranges["symbol"].unique(), panel)
    if not columns:
        raise InputError(no_symbol_matches(source.path, sorted(set(ranges["symbol"])), panel))
    days = panel.timestamps.astype("datetime64[D]")
    ranges = ranges.with_columns(
        first=np.searchsorted(days, ranges["start"].to_numpy()),
        stop=np.searchsorted(days, ranges["end"].to_numpy(), side="right"),
        column=pl.col("symbol").replace_strict(columns, default=None, return_dtype=pl.Int64),
    ).filter(pl.col("first") < pl.col("stop"))
    if strangers := sorted(set(ranges.filter(pl.col("column").is_null())["symbol"])):
        warn(
            f"{source.path}: {len(strangers):,} of its members have no prices: "
            f"{listing(strangers)}. If they are the ones that failed, results are too good."
        )
    first, stop, column = ranges.select("first", "stop", "column").drop_nulls().to_numpy().T
    changes = np.zeros((panel.n_bars + 1, len(panel.symbols)), np.int32)
    np.add.at(changes, (first, column), 1)
    np.add.at(changes, (stop, column), -1)
    members: Bools = changes.cumsum(axis=0, out=changes)[:-1] > 0
    return members


def _ranges(table: pl.DataFrame, source: Source) -> pl.DataFrame:
    """`symbol, start, end`, both ends included, whichever way the file puts it."""
    symbol, start, end = pl.col("symbol").cast(pl.String), pl.col("start"), pl.col("end")
    names = set(table.columns)
    if names & {"start", "end"}:
        if "start" not in names and "timestamp" in names:
            table = table.with_columns(start=pl.col("timestamp").dt.date())
        elif "start" not in names or ("end" not in names and _other_columns(table)):
            raise InputError(_unknown_form(table, source))
        table = table.with_columns(end=end if "end" in names else pl.lit(None, pl.Date))
    elif "timestamp" in names:  # each date's list holds until the next
        table = table.with_columns(start=pl.col("timestamp").dt.date())
        days = table.select(start.unique().sort())
        table = table.join(days.with_columns(end=start.shift(-1).dt.offset_by("-1d")), on="start")
        table = table.with_columns(symbol.str.split(",")).explode("symbol")
    elif "year" in names:
        year = pl.col("year")
        if (bad := table.filter(~year.is_between(1600, 2199).fill_null(False))).height:
            raise InputError(
                f"{source.path}: a row of {bad['symbol'][0]} has no year, such as 2024."
            )
        table = table.with_columns(start=pl.date(year, 1, 1), end=pl.date(year, 12, 31))
    elif _other_columns(table):
        raise InputError(_unknown_form(table, source))
    else:
        table = table.with_columns(start=_EVER, end=_NEVER)
    if "member" in names:
        table = table.filter(pl.col("member").cast(pl.Float64) > 0)
    ranges = table.select(symbol.str.strip_chars(), start.fill_null(_EVER), end.fill_null(_NEVER))
    if (backwards := ranges.filter(end < start).sort("symbol")).height:
        name, first, last = backwards.row(0)
        raise InputError(f"{source.path}: {name} ends on {last}, before it starts on {first}.")
    return ranges


def _other_columns(table: pl.DataFrame) -> list[str]:
    """Those that may be dates under a name that is not known."""
    others = table.drop("symbol", "start", "end", "member", strict=False).cast(pl.String)
    return [column.name for column in others if column.str.contains(r"(19|20)\d\d").any()]


def _unknown_form(table: pl.DataFrame, source: Source) -> str:
    return (
        f"{source.path} has the columns {listing(table.columns, 12)}. Membership needs symbol with "
        "start and end, with year, or with timestamp. Beside the path, name them, as in "
        "columns: {start: NAME, end: NAME}."
    )
