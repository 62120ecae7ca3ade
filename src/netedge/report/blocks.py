"""What a report says, apart from how it is drawn. The terminal and the pages share these."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from netedge.core.formats import Column


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Remark:
    text: str
    is_warning: bool = False


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]


@dataclass(frozen=True, eq=False)
class Table:
    rows: pl.DataFrame
    columns: Sequence[Column]

    def cells(self) -> list[list[str]]:
        return [
            [column.show(row[column.key]) for column in self.columns]
            for row in self.rows.iter_rows(named=True)
        ]


Block = Heading | Remark | Bullets | Table
