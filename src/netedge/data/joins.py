"""Join a dated table to the panel, so that each bar sees only rows that were known by its close."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from netedge.core.arrays import Bools, Floats, Ints, Times, finite, slices
from netedge.core.errors import InputError, listing
from netedge.core.progress import Warn
from netedge.core.span import Span
from netedge.data.bar_periods import period_ends, starts_periods
from netedge.data.panel import DAY, Panel, Zone, usual_gap
from netedge.data.readers.names import symbol_key
from netedge.data.readers.tables import Request, read, refuse_conflicts, symbols_of
from netedge.data.settings import DatedSource, Source

_READ_CELLS = 16_000_000  # how much of a wide file is in memory at once
_RECENT_DATES = 101  # of a file, which tell its usual gap
_FIRST_ROWS_LAST = 400 * DAY  # at most, which is enough for a yearly file
_FOR_GOOD = Span(900, "Y")
_NO_TIME = np.timedelta64(0, "us")


@dataclass(frozen=True, eq=False)
class Joined:
    """A table, and which of its rows is current in each cell of the panel."""

    source: DatedSource
    table: pl.LazyFrame
    n_rows: int
    columns: tuple[str, ...]
    """Its numeric columns."""
    row: NDArray[np.int32]
    """(bars, symbols) the current row, or -1."""
    arrivals: Ints
    """The bars on which new rows become known."""

    def values(self, names: Sequence[str], cells: Ints) -> Iterator[Floats]:
        """Each column at flat cells of the panel; NaN where no row is current."""
        rows = self.row.ravel()[cells].astype(np.intp)
        absent = np.flatnonzero(rows < 0)
        for part in slices(len(names), _READ_CELLS // max(self.n_rows, 1)):
            columns = pl.selectors.by_name(names[part]).cast(pl.Float64)
            for column in self.table.select(columns).collect():
                values = finite(column.to_numpy().take(rows))
                values[absent] = np.nan
                yield values

    def grid(self, name: str) -> Floats:
        """(bars, symbols) one column."""
        return next(self.values([name], np.arange(self.row.size))).reshape(self.row.shape)


def read_dated(source: Source, request: Request, panel: Panel, warn: Warn) -> pl.LazyFrame:
    """A table that is to be joined to the panel, and so must keep the same clock."""
    table = read(source, request)
    for warning in table.warnings:
        warn(warning)
    if isinstance(table.rows.collect_schema().get("timestamp"), pl.Datetime):
        require_same_clock(table.zone, source, panel)
    return table.rows


def require_same_clock(zone: Zone, source: Source, panel: Panel) -> None:
    """Local times that are taken for UTC are hours early, which would be look-ahead."""
    if {zone, panel.zone} == {"none", "local"} and (
        panel.intraday or panel.complete_at is not None
    ):
        bare, other = (
            ("the prices", source.path) if zone == "local" else (source.path, "the prices")
        )
        raise InputError(
            f"The times of {other} have a local offset, and those of {bare} have no zone. Beside "
            f"the path of {bare}, set timezone, such as America/New_York or UTC."
        )


def history(source: Source) -> DatedSource:
    """With rows that stay current until they are replaced, unless it has a `max_age`."""
    if not isinstance(source, DatedSource):
        source = DatedSource(path=source.path, stamp=source.stamp)
    return source.model_copy(update={"max_age": source.max_age or _FOR_GOOD})


def columns_of(symbols: Iterable[str], panel: Panel) -> dict[str, int]:
    """The panel's column for each symbol that it has, in that or in one other letter case."""
    exact = {symbol: column for column, symbol in enumerate(panel.symbols)}
    symbols = list(symbols)
    spellings = Counter(map(symbol_key, exact))
    loose = {symbol_key(s): column for s, column in exact.items() if spellings[symbol_key(s)] == 1}
    found = {symbol: exact.get(symbol, loose.get(symbol_key(symbol))) for symbol in symbols}
    return {symbol: column for symbol, column in found.items() if column is not None}


def no_symbol_matches(path: str, symbols: Sequence[str], panel: Panel) -> str:
    return (
        f"No symbol of {path} ({listing(symbols)}) is in the price table "
        f"({listing(panel.symbols)}). Spell them the same in both."
    )


def join(table: pl.LazyFrame, source: DatedSource, panel: Panel, *, exact: bool) -> Joined:
    """Find each cell's current row. A table without symbols holds for all of them.

    With `exact`, a row counts only on the bar of its own stamp. Otherwise it counts from the first
    bar at or after its publication, until it is replaced or is older than `max_age`.
    """
    schema = table.collect_schema()
    by_symbol = "symbol" in schema
    keys, n_rows = _keys(table, source, panel, in_order=not exact)
    columns = keys["column"].to_numpy()
    published, bar_times = moments(keys["timestamp"], columns, source, panel)
    lag = source.lag or Span(0)
    if lag.unit:
        published = lag.shift(published)
    first = np.searchsorted(bar_times, published)
    if exact:
        stop = first + is_bar(published, bar_times)
    else:
        first += 0 if lag.unit else lag.count
        stop = _expiry(published, first, columns, source.max_age, bar_times, panel.spacing)
        np.minimum(stop, panel.n_bars, out=stop)
        replaced = np.flatnonzero(columns[1:] == columns[:-1])
        stop[replaced] = np.minimum(stop[replaced], first[replaced + 1])

    current = stop > first
    first, lengths = first[current], (stop - first)[current]
    bars, columns, rows = first, columns[current], keys["row"].to_numpy()[current]
    if lengths.sum() > len(lengths):
        bars = np.repeat(first - (lengths.cumsum() - lengths), lengths) + np.arange(lengths.sum())
        columns, rows = np.repeat(columns, lengths), np.repeat(rows, lengths)
    row = np.full((panel.n_bars, len(panel.symbols) if by_symbol else 1), -1, np.int32)
    row[bars, columns] = rows
    return Joined(
        source=source,
        table=table,
        n_rows=n_rows,
        columns=tuple(n for n, kind in schema.items() if kind.is_numeric() or kind == pl.Boolean),
        row=np.ascontiguousarray(np.broadcast_to(row, panel.close.shape)),
        arrivals=np.flatnonzero(np.bincount(first)),
    )


def moments(
    stamps: pl.Series, columns: NDArray[Any] | None, source: Source, panel: Panel
) -> tuple[Times, Times]:
    """When each row is complete, and the times of the bars to compare that with.

    A row with no `stamp` belongs to the bar with the same timestamp, whichever end both mark. With
    one, it is held against the earliest moment at which each bar can have closed.
    """
    written = stamps.cast(pl.Datetime("us")).to_numpy()
    if stamps.dtype == pl.Date and panel.period and starts_periods(stamps, panel.period):
        return period_ends(written, panel.period, panel.timestamps), panel.timestamps
    if stamps.dtype == pl.Date:  # on intraday bars, a day's value is complete when the day is over
        return (written + DAY if panel.intraday else written), panel.timestamps
    if source.stamp:
        spacing = own_spacing(written, columns, panel.timestamps[-1])
        if source.stamp == "open":
            written = written + spacing
        elif not panel.intraday and spacing > np.timedelta64(20, "h"):  # each day's close
            return written.astype("datetime64[D]").astype(written.dtype), panel.timestamps
    if panel.complete_at is not None and (source.stamp or not panel.intraday):
        return written, panel.complete_at
    return written, panel.timestamps


def is_bar(times: Times, bar_times: Times) -> Bools:
    after = np.minimum(np.searchsorted(bar_times, times), len(bar_times) - 1)
    found: Bools = bar_times[after] == times
    return found


def own_spacing(times: Times, columns: NDArray[Any] | None, last: np.datetime64) -> np.timedelta64:
    """The usual time between a symbol's rows. Those after `last` have no say."""
    known = times <= last
    times = times[known]
    columns = np.zeros(len(times), np.int32) if columns is None else columns[known]
    order = np.lexsort((times.view(np.int64), columns))  # quick where they are in order already
    gaps = np.diff(times[order])[np.diff(columns[order]) == 0]
    return usual_gap(gaps[gaps > _NO_TIME])


def _keys(
    table: pl.LazyFrame, source: Source, panel: Panel, *, in_order: bool
) -> tuple[pl.DataFrame, int]:
    """Each row that has a column in the panel, with its timestamp; and how many rows there are."""
    column = pl.lit(0, pl.Int32)
    if "symbol" in table.collect_schema():
        symbols = symbols_of(table)
        found = columns_of(symbols, panel)
        codes = pl.col("symbol").cast(pl.Enum(symbols)).to_physical()
        column = pl.lit(pl.Series([found.get(symbol) for symbol in symbols], dtype=pl.Int32))
        column = column.gather(codes)
    keys = table.select("timestamp", column=column).with_row_index("row").collect()
    known = keys.drop_nulls()
    # One whole number for each key, since sorting those is the quickest way to find repeats.
    times = known["timestamp"].unique().sort().to_physical().to_numpy()
    cell = np.searchsorted(times, known["timestamp"].to_physical().to_numpy())
    cell += known["column"].to_numpy() * np.int64(len(times))
    if in_order:
        known = known[np.argsort(cell, kind="stable")]
    cell.sort()
    if (cell[1:] == cell[:-1]).any():
        repeats = known.filter(known.select("timestamp", "column").is_duplicated()).sort("row")
        wanted = pl.int_range(pl.len()).is_in(repeats["row"].cast(pl.Int64).implode())
        rows = table.filter(wanted).collect()
        if "symbol" in rows.columns:
            rows = rows.with_columns(panel.symbol_column(repeats["column"].to_numpy()))
        refuse_conflicts(rows, source)
    return known, keys.height


def _expiry(
    published: Times,
    first: Ints,
    columns: NDArray[Any],
    max_age: Span | None,
    bar_times: Times,
    bar_spacing: np.timedelta64,
) -> Ints:
    """The first bar on which each row is too old."""
    # A row from before the panel is older than its first bar, by a count that nobody knows.
    stop = np.where(published > bar_times[0] - bar_spacing, first + 1, 0)
    if max_age and not max_age.unit:
        aged: Ints = np.where(stop > 0, stop + max_age.count, 0)
        return aged
    # A lag in bars delays publication too, and age counts from there.
    delay = bar_times[np.minimum(first, len(bar_times) - 1)] - published
    waited = first > np.searchsorted(bar_times, published)
    start = published + np.where((stop > 0) & waited, delay, _NO_TIME)
    if max_age:
        return np.searchsorted(bar_times, max_age.shift(start), side="right")
    times, spacings = _spacing_so_far(published, columns)
    # Until some symbol has a second row, nothing shows how long a row lasts.
    early = np.flatnonzero(published < times[0]) if times.size else np.arange(len(first))
    limit = start[early] + _FIRST_ROWS_LAST
    limit = np.minimum(limit, times[0]) if times.size else limit
    stop[early] = np.maximum(stop[early], np.searchsorted(bar_times, limit))
    if not times.size:
        return stop
    spacing = spacings[np.maximum(np.searchsorted(times, published, side="right") - 1, 0)]
    slow = np.flatnonzero(spacing > bar_spacing * 1.2)
    expiry = np.searchsorted(bar_times, start[slow] + spacing[slow] * 1.5, side="right")
    stop[slow] = np.maximum(stop[slow], expiry)
    return stop


def _spacing_so_far(
    published: Times, columns: NDArray[Any]
) -> tuple[Times, NDArray[np.timedelta64]]:
    """Each time at which a row replaces another, and the usual gap between rows as known then."""
    gaps = np.diff(published)
    follows = (np.diff(columns) == 0) & (gaps > _NO_TIME)
    rows = pl.DataFrame({"time": published[1:][follows], "gap": gaps[follows].view(np.int64)})
    if rows["time"].is_sorted():  # as one symbol's are, whose many groups then need no hashing
        rows = rows.set_sorted("time")
    usual = (
        rows.group_by("time")
        .agg(pl.col("gap").quantile(0.5, "lower"))
        .sort("time")
        .with_columns(pl.col("gap").rolling_quantile(0.5, "lower", _RECENT_DATES, min_samples=1))
    )
    return usual["time"].to_numpy(), usual["gap"].cast(pl.Int64).to_numpy().view("timedelta64[us]")
