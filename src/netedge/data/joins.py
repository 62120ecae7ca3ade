"""Join a dated table to the panel, so that each bar sees only rows that were known by its close."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from netedge.core.arrays import Floats, Ints, Times, finite, slices
from netedge.core.panel import DAY, Panel, usual_gap
from netedge.core.span import Span
from netedge.data.settings import DatedSource
from netedge.data.tables import refuse_conflicts

_READ_CELLS = 16_000_000  # how much of a wide file is in memory at once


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
            for column in self.table.select(pl.col(names[part]).cast(pl.Float64)).collect():
                values = finite(column.to_numpy().take(rows))
                values[absent] = np.nan
                yield values

    def grid(self, name: str) -> Floats:
        """(bars, symbols) one column."""
        return next(self.values([name], np.arange(self.row.size))).reshape(self.row.shape)


def join(table: pl.LazyFrame, source: DatedSource, panel: Panel, *, exact: bool) -> Joined:
    """Find each cell's current row. A table without symbols holds for all of them.

    With `exact`, a row counts only on the bar of its own stamp. Otherwise it counts from the first
    bar at or after its publication, until it is replaced or is older than `max_age`.
    """
    schema = table.collect_schema()
    by_symbol = "symbol" in schema
    column = pl.lit(0)
    if by_symbol:
        column = pl.col("symbol").cast(pl.Enum(panel.symbols), strict=False).to_physical()
    keys = table.select("timestamp", column=column.cast(pl.Int64)).with_row_index("row").collect()
    known = keys.drop_nulls()
    if known.select("timestamp", "column").n_unique() < known.height:
        repeated = pl.struct(["timestamp", "symbol"] if by_symbol else ["timestamp"])
        refuse_conflicts(table.filter(repeated.is_duplicated()).collect(), source)
    if not exact:
        known = known.sort("column", "timestamp")

    published = known["timestamp"].cast(pl.Datetime("us")).to_numpy()
    if panel.intraday and schema["timestamp"] == pl.Date:
        published = published + DAY  # a day's value is complete only when the day is over
    lag = source.lag or Span(0)
    if lag.unit:
        published = lag.shift(published)
    first = np.searchsorted(panel.timestamps, published) + (0 if lag.unit else lag.count)
    columns = known["column"].to_numpy()
    if exact:
        stop = np.searchsorted(panel.timestamps, published, side="right")
    else:
        stop = np.minimum(_expiry(published, first, columns, source.max_age, panel), panel.n_bars)
        replaced = np.flatnonzero(columns[1:] == columns[:-1])
        stop[replaced] = np.minimum(stop[replaced], first[replaced + 1])

    lengths = np.maximum(stop - first, 0)
    bars = np.repeat(first - (lengths.cumsum() - lengths), lengths) + np.arange(lengths.sum())
    row = np.full((panel.n_bars, len(panel.symbols) if by_symbol else 1), -1, np.int32)
    row[bars, np.repeat(columns, lengths)] = np.repeat(known["row"].to_numpy(), lengths)
    return Joined(
        source=source,
        table=table,
        n_rows=keys.height,
        columns=tuple(n for n, kind in schema.items() if kind.is_numeric() or kind == pl.Boolean),
        row=np.ascontiguousarray(np.broadcast_to(row, panel.close.shape)),
        arrivals=np.flatnonzero(np.bincount(first[lengths > 0])),
    )


def _expiry(
    published: Times, first: Ints, columns: NDArray[Any], max_age: Span | None, panel: Panel
) -> Ints:
    """The first bar on which each row is too old."""
    if max_age and max_age.unit:
        return np.searchsorted(panel.timestamps, max_age.shift(published), side="right")
    # A row from before the panel is older than its first bar, by a count that nobody knows.
    stop = np.where(published > panel.timestamps[0] - panel.spacing, first + 1, 0)
    if max_age:
        return np.where(stop > 0, stop + max_age.count, 0)
    gaps = np.diff(published)[columns[1:] == columns[:-1]]
    spacing = usual_gap(gaps[gaps > np.timedelta64(0, "us")])
    if spacing <= panel.spacing * 1.2:
        return stop
    delay = panel.timestamps[np.minimum(first, panel.n_bars - 1)] - published
    start = published + np.where(stop > 0, delay, np.timedelta64(0, "us"))
    return np.searchsorted(panel.timestamps, start + spacing * 1.5, side="right")
