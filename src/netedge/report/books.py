"""A book's members, how alike they are, and what netting their trades saved."""

from collections.abc import Iterator

import polars as pl

from netedge.core import formats as fmt
from netedge.core.formats import Column, percent
from netedge.report.blocks import Block, Remark, Table
from netedge.report.strategies import with_rows
from netedge.store.run import Run

_MEMBER = fmt.text_column("member")
_SHARE = Column("share", "share", fmt.digits(0, percent))


def netting(run: Run) -> Iterator[Block]:
    for book, rows in with_rows(run, "netting"):
        row = rows.row(0, named=True)
        saved = row["cost_saved"]
        said = (
            f"{book.name} paid {percent(row['cost'], 2)} a year in costs, where its members traded "
            f"apart paid {percent(row['cost_apart'], 2)}"
        )
        has_several = run.table("members").filter(strategy=book.name).height > 1
        if has_several and round(saved, 4) > 0:
            said += f": netting saved {percent(saved, 2)}"
        elif has_several and round(saved, 4) < 0:
            said += ": keeping them at their shares cost more than netting saved"
        yield Remark(
            f"{said}. Its turnover was {percent(row['turnover'], 0)} a year, against "
            f"{percent(row['turnover_apart'], 0)}."
        )


def members(run: Run) -> Iterator[Block]:
    for book, rows in with_rows(run, "members"):
        columns = [_MEMBER, _SHARE, fmt.GROWTH, fmt.SHARPE, fmt.VOLATILITY, fmt.TURNOVER]
        reading = "Each one traded by itself, after costs."
        yield Table(rows, columns, f"Members of {book.name}", reading, wide=False)
        if rows.height > 1:
            pairs = run.table("member_correlations").filter(strategy=book.name)
            yield _correlations(book.name, pairs)


def _correlations(book: str, rows: pl.DataFrame) -> Table:
    names = rows["member"].unique(maintain_order=True)
    # Columns go by number, since a member may have any name.
    square = {
        str(number): rows.filter(other=name)["correlation"] for number, name in enumerate(names)
    }
    columns = [_MEMBER, *(Column(key, name) for key, name in zip(square, names, strict=True))]
    reading = "Of their net returns. The lower they are, the more the book gains by holding both."
    table = pl.DataFrame({"member": names, **square})
    return Table(table, columns, f"Correlations in {book}", reading, wide=False)
