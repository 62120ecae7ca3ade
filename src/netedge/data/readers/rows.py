"""The rows of a table while it is being read, with where each came from."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from netedge.data.readers.sheets import Sheet
from netedge.data.settings import Source

LINE, FILE = "__line", "__file"
"""Where each row came from, while a table is being read."""
WRITTEN_TIME = "__time"
"""The moment, in UTC, of a daily bar that was written with a time of day."""

TEXT = pl.selectors.string() | pl.selectors.categorical() | pl.selectors.enum()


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

    @property
    def header(self) -> list[str]:
        return self.sheets[0].cells.collect_schema().names()

    @property
    def names(self) -> list[str]:
        return [
            name for name in self.rows.collect_schema() if name not in (LINE, FILE, WRITTEN_TIME)
        ]

    def load(self) -> None:
        """Read the rows once, rather than at each step."""
        symbol = pl.selectors.by_name("symbol", require_all=False) & pl.selectors.string()
        self.rows = self.rows.with_columns(symbol.cast(pl.Categorical)).collect().lazy()

    def distinct(self, name: str) -> pl.Series:
        return self.rows.select(pl.col(name).unique()).collect().to_series()

    def add_clock(self, date: str, clock: str) -> None:
        """Join a column of times of day to the dates."""
        time = pl.col(clock).cast(pl.String).str.strip_chars()
        time = time.str.replace(r"^(18\d\d-\d\d-\d\d )|\.0+$", "")  # a workbook's times have a day
        time = pl.when(time.str.contains(":")).then(time).otherwise(time.str.zfill(6))
        sample = self.rows.select(time).drop_nulls().head(20).collect().to_series()
        if 2 * sample.str.contains(r"^(\d\d?:\d\d|\d{6}$)").sum() > len(sample):
            day = (
                pl.col(date)
                .cast(pl.String)
                .str.strip_chars()
                .str.replace(r" 00:00:00\S*$|\.0$", "")
            )
            joined = pl.concat_str(day, time, separator=" ", ignore_nulls=True)
            self.rows = self.rows.with_columns(joined.alias(date)).drop(clock)

    def place(self, row: dict[str, Any]) -> str:
        sheet = self.sheets[row[FILE]]
        return f"{sheet.name}, {'line' if sheet.form.startswith('text') else 'row'} {row[LINE]:,}"

    def first(self, condition: pl.Expr) -> dict[str, Any] | None:
        rows = self.rows.filter(condition).head(1).collect()
        return rows.row(0, named=True) if rows.height else None
