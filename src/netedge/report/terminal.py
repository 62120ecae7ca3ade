"""Blocks drawn with Rich. Everything goes in as `Text`, so a user's name is never markup."""

import io
import textwrap
from collections.abc import Iterable, Iterator, Sequence

import rich.table
from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from netedge.core.formats import Column, printable
from netedge.report.blocks import Answer, Block, Bullets, Doubts, Heading, Remark, Table, as_text

_PROSE = 100  # longer lines are hard to read, however wide the terminal
_FOLDED_WIDTH = 12
_GAP = 2
_SCREEN, _COLUMNS, _MOST_DOUBTS = 30, 80, 3
_OUTCOMES = {
    "pass": "green",
    "fail": "red",
    "not enough evidence": "yellow",
    "cannot judge": "magenta",
}

type _Cells = tuple[Column, list[str], list[str]]
"""A column, the lines of its heading, and its cells."""


def draw(blocks: Iterable[Block], console: Console) -> None:
    width, previous = min(console.width, _PROSE), None

    def say(text: Text, first: str = "") -> None:
        lines = text.wrap(console, width - len(first))
        for line in lines:
            line.rstrip()
        console.print(Text(first) + Text("\n" + " " * len(first)).join(lines), soft_wrap=True)

    for block in as_text(blocks):
        is_apart = isinstance(block, Heading | Table | Answer) or isinstance(previous, Table)
        if previous and is_apart and not (isinstance(previous, Heading) and type(block) is Table):
            console.print()
        match previous := block:
            case Answer(text, outcome, reason):
                say(Text(printable(text), "bold"))
                lead = f"{outcome.capitalize()}. " * bool(outcome)
                if lead or reason:
                    style = f"bold {_OUTCOMES.get(outcome, '')}"
                    say(Text.assemble((lead, style), printable(reason)))
            case Heading(text):
                say(Text(printable(text), "bold"))
            case Remark(text, is_warning):
                say(Text(printable(text), "bold yellow" if is_warning else ""))
            case Bullets(items):
                for item in items:
                    say(Text(printable(item)), "- ")
            case Table() as table:
                for index, part in enumerate(_parts(table, console.width)):
                    if index:
                        console.print()
                    console.print(_table(part, console.width), crop=False)


def within_a_screen(blocks: Sequence[Block], taken: int) -> list[Block]:
    """With the first doubt, and as many more as fit. `taken` lines are printed after these."""

    def with_doubts(count: int) -> list[Block]:
        return [
            Doubts(one.items[:count], f"{one.title} (--details has {more} more)")
            if isinstance(one, Doubts) and (more := len(one.items) - count) > 0
            else one
            for one in blocks
        ]

    most = max((len(one.items) for one in blocks if isinstance(one, Doubts)), default=0)
    for count in range(min(most, _MOST_DOUBTS), 1, -1):
        draw(shown := with_doubts(count), Console(file=(text := io.StringIO()), width=_COLUMNS))
        if text.getvalue().count("\n") + taken <= _SCREEN:
            return shown
    return with_doubts(1)


def _least(part: list[_Cells]) -> int:
    """The width of these columns, with names folded."""
    total = -_GAP
    for column, heading, cells in part:
        width = max(map(cell_len, (*heading, *cells)))
        total += _GAP + (min(width, _FOLDED_WIDTH) if _folds(column) else width)
    return total


def _folds(column: Column) -> bool:
    return column.is_text and column.key != "outcome"


def _parts(table: Table, room: int) -> Iterator[list[_Cells]]:
    """A table too wide for the terminal is cut into several, each with the first column."""
    rows, every = table.cells(), list[_Cells]()
    for index, column in enumerate(table.columns):
        heading = printable(column.heading)
        lines = heading.split("\n")
        if len(lines) == 1 and not column.is_text:
            lines = textwrap.wrap(heading, 10, break_long_words=False) or [""]
        every.append((column, lines, [printable(row[index]) for row in rows]))
    part = every[:2]
    for cells in every[2:]:
        if _least([*part, cells]) > room:
            yield part
            part = every[:1]
        part.append(cells)
    yield part


def _table(part: list[_Cells], room: int) -> rich.table.Table:
    """Names are folded to fit. A figure is never cut: the table overruns a narrow terminal."""
    table = rich.table.Table(
        box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 1, 0, 0), pad_edge=False
    )
    table.width = least if (least := _least(part)) > room else None
    for column, heading, _ in part:
        table.add_column(
            Text("\n".join(heading)),
            justify="left" if column.is_text else "right",
            no_wrap=not _folds(column),
            overflow="fold",
        )
    texts = (
        [Text(cell, _OUTCOMES.get(cell, "") * (column.key == "outcome")) for cell in cells]
        for column, _, cells in part
    )
    for row in zip(*texts, strict=True):
        table.add_row(*row)
    return table
