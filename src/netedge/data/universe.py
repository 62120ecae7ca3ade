"""Who belonged to the universe on each bar."""

from datetime import date

import numpy as np
import polars as pl

from netedge.core.arrays import Bools
from netedge.core.errors import InputError, listing
from netedge.core.progress import Warn
from netedge.data.joins import columns_of, moments, no_symbol_matches, read_dated
from netedge.data.panel import Panel
from netedge.data.readers.tables import Request
from netedge.data.settings import Source

_REQUEST = Request(
    ["symbol"], ["start", "end", "year", "member"], dates=["start", "end"], as_text=True
)
_EVER, _NEVER = date(1600, 1, 1), date(2200, 1, 1)


def read_membership(source: Source, panel: Panel, warn: Warn) -> Bools:
    """(bars, symbols)"""
    table = read_dated(source, _REQUEST, panel, warn).collect()
    is_lists = "timestamp" in table.columns and not {"start", "end"} & set(table.columns)
    ranges = (_lists if is_lists else _ranges)(table, source, panel)
    if "member" in ranges.columns:
        ranges = ranges.filter(pl.col("member").cast(pl.Float64) > 0)
    ranges = ranges.select(pl.col("symbol").cast(pl.String).str.strip_chars(), "first", "stop")
    columns = columns_of(ranges["symbol"].unique(), panel)
    if not columns:
        raise InputError(no_symbol_matches(source.path, sorted(set(ranges["symbol"])), panel))
    ranges = ranges.with_columns(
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


def _lists(table: pl.DataFrame, source: Source, panel: Panel) -> pl.DataFrame:
    """With the bars from `first` up to `stop` on which each list holds: until the next one."""
    stamps = table["timestamp"].unique().sort()
    published, bar_times = moments(stamps, None, source, panel)
    first = np.searchsorted(bar_times, published)
    bars = stamps.to_frame().with_columns(first=first, stop=np.append(first[1:], panel.n_bars))
    symbols = pl.col("symbol").cast(pl.String).str.split(",")
    listed = table.select("timestamp", symbols, pl.selectors.matches("^member$"))
    return listed.explode("symbol").join(bars, on="timestamp")


def _ranges(table: pl.DataFrame, source: Source, panel: Panel) -> pl.DataFrame:
    """The same for days that start and end, both included, whichever way the file puts them."""
    start, end = pl.col("start"), pl.col("end")
    names = set(table.columns)
    if names & {"start", "end"}:
        if "start" not in names and "timestamp" in names:
            table = table.with_columns(start=pl.col("timestamp").dt.date())
        elif "start" not in names or ("end" not in names and _other_columns(table)):
            raise InputError(_unknown_form(table, source))
        table = table.with_columns(end=end if "end" in names else pl.lit(None, pl.Date))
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
    table = table.with_columns(start.fill_null(_EVER), end.fill_null(_NEVER))
    if (backwards := table.filter(end < start).sort("symbol")).height:
        name, first, last = backwards["symbol", "start", "end"].row(0)
        raise InputError(f"{source.path}: {name} ends on {last}, before it starts on {first}.")
    days = panel.timestamps.astype("datetime64[D]")
    return table.with_columns(
        first=np.searchsorted(days, table["start"].to_numpy()),
        stop=np.searchsorted(days, table["end"].to_numpy(), side="right"),
    )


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
