"""Blocks drawn with Rich. Everything goes in as `Text`, so a user's name is never markup."""

from collections.abc import Iterable

import rich.table
from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from netedge.core.formats import printable
from netedge.report.blocks import Block, Bullets, Heading, Remark, Table

_FOLDED_WIDTH = 10


def draw(blocks: Iterable[Block], console: Console) -> None:
    for index, block in enumerate(blocks):
        match block:
            case Heading(text):
                console.print(Text("\n" * bool(index) + printable(text), "bold"))
            case Remark(text, is_warning):
                console.print(Text(printable(text), "bold yellow" if is_warning else ""))
            case Bullets(items):
                for item in items:
                    lines = Text(printable(item)).wrap(console, console.width - 2)
                    console.print(Text("- " + "\n  ".join(line.plain.rstrip() for line in lines)))
            case Table():
                console.print()
                console.print(_table(block, console.width), crop=False)


def _table(block: Table, room: int) -> rich.table.Table:
    """Names are folded to fit. A figure is never cut: the table overruns a narrow terminal."""
    rows = [[printable(cell) for cell in row] for row in block.cells()]
    least = -2
    for index, column in enumerate(block.columns):
        texts = [*printable(column.heading).split("\n"), *(row[index] for row in rows)]
        width = max(map(cell_len, texts))
        least += 2 + (min(width, _FOLDED_WIDTH) if column.is_text else width)
    table = rich.table.Table(
        box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 1, 0, 0), pad_edge=False
    )
    table.width = least if least > room else None
    for column in block.columns:
        table.add_column(
            Text(printable(column.heading)),
            justify="left" if column.is_text else "right",
            no_wrap=not column.is_text,
            overflow="fold",
        )
    for row in rows:
        table.add_row(*map(Text, row))
    return table
