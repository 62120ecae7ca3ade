"""The rows of a table while it is being read, with where each came from."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import polars as pl

from netedge.data.readers.delimited import parse
from netedge.data.readers.names import FILE, LINE
from netedge.data.readers.sheets import Sheet
from netedge.data.settings import Source

WRITTEN_TIME = "__time"
"""The moment, in UTC, of a daily bar that was written with a time of day."""

TEXT = pl.selectors.string() | pl.selectors.categorical() | pl.selectors.enum()


def distinct_times(times: pl.Series) -> pl.Series:
    """In the order in which they come, if they are text.

    A long table repeats its times at a fixed distance, be it one row or one symbol's history.
    Dropping such repeats first is several times quicker than hashing them all.
    """
    if len(times) > 1 and times.dtype.is_temporal():
        numbers = times.to_physical()
        distance = 1 + (numbers[1:].eq_missing(numbers[0]).arg_max() or 0)
        fresh = numbers[distance:].ne_missing(numbers[:-distance])
        return pl.concat([times[:distance], times[distance:].filter(fresh)]).unique()
    return times.unique(maintain_order=True)


@dataclass(eq=False)
class RawRows:
    """The rows of files that share a header. Each step replaces `rows`."""

    rows: pl.LazyFrame
    sheets: Sequence[Sheet]
    source: Source
    called: dict[str, str] = field(default_factory=dict)
    """The file's own name for each column that was renamed."""
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, sheets: Sequence[Sheet], source: Source, *, as_text: bool) -> Self:
        first, notes = sheets[0], []
        if vendor := first.vendor:
            keys = {k: value for k, value in vendor.keys.items() if getattr(source, k) is None}
            source = source.model_copy(update=keys)
            implied = f", which implies {json.dumps(keys).replace('"', '')}" * bool(keys)
            notes.append(f"The layout is {vendor.name}'s{implied}.")
        if bodies := [sheet.cells for sheet in sheets if isinstance(sheet.cells, bytes)]:
            rows = parse(bodies, first.header, first.separator, source, as_text=as_text).lazy()
            line = pl.int_range(pl.len(), dtype=pl.UInt32)
            starts = pl.Series([sheet.first_line for sheet in sheets], dtype=pl.UInt32)
            line = line.over(FILE) + pl.lit(starts).gather(FILE) if sheets[1:] else line + starts[0]
            rows = rows.with_columns(line.alias(LINE)).collect().lazy()
        else:
            parts = [
                cells.with_row_index(LINE, sheet.first_line).with_columns(
                    pl.lit(n, pl.UInt32).alias(FILE)
                )
                for n, sheet in enumerate(sheets)
                if isinstance(cells := sheet.cells, pl.LazyFrame)
            ]
            rows = pl.concat(parts, how="vertical_relaxed")
        block = cls(rows, sheets, source, notes=notes)
        for name in first.constants:
            block.add_by_file(name, [sheet.constants[name] for sheet in sheets])
        return block

    @property
    def header(self) -> list[str]:
        return list(dict.fromkeys([*self.sheets[0].header, *self.sheets[0].constants]))

    @property
    def names(self) -> list[str]:
        return [
            name for name in self.rows.collect_schema() if name not in (LINE, FILE, WRITTEN_TIME)
        ]

    @property
    def series(self) -> str:
        """The column that tells one symbol's rows from another's."""
        return "symbol" if "symbol" in self.names else FILE

    def load(self) -> None:
        """Read the rows once, rather than at each step."""
        symbol = pl.selectors.by_name("symbol", require_all=False) & pl.selectors.string()
        self.rows = self.rows.with_columns(symbol.cast(pl.Categorical)).collect().lazy()

    def add_by_file(self, name: str, values: Sequence[str]) -> None:
        column = pl.lit(pl.Series(values, dtype=pl.Categorical)).gather(FILE)
        self.rows = self.rows.with_columns(column.alias(name))

    def rename(self, found: dict[str, str]) -> None:
        """`found` has the present name of each column, by our name for it."""
        self.rows = self.rows.rename({name: key for key, name in found.items()})
        self.called |= found

    def distinct(self, name: str) -> pl.Series:
        return self.rows.select(pl.selectors.by_name(name).unique()).collect().to_series()

    def head(self, name: str) -> list[str]:
        """The first cells of a column that are not empty, as text."""
        cells = self.rows.select(pl.selectors.by_name(name)).head(20).collect().to_series()
        if cells.dtype.is_nested() or cells.dtype in (pl.Duration, pl.Binary):
            return []
        return [text for cell in cells.drop_nulls().cast(pl.String) if (text := cell.strip())]

    def place(self, row: dict[str, Any]) -> str:
        sheet = self.sheets[row[FILE]]
        return f"{sheet.name}, {'line' if sheet.separator else 'row'} {row[LINE]:,}"

    def first(self, condition: pl.Expr) -> dict[str, Any] | None:
        rows = self.rows.filter(condition).head(1).collect()
        return rows.row(0, named=True) if rows.height else None
