"""What a report says, apart from how it is drawn. The terminal, Markdown and the page share these.

All text is plain text. Charts are drawn on the page alone.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import polars as pl

from netedge.core.formats import Column
from netedge.report.charts import Chart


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
    offered: Sequence[Column]
    """Its columns, of which those that are missing or empty are left out."""
    title: str = ""
    reading: str = ""
    """How to read it."""
    wide: bool = True
    sortable: bool = False

    @cached_property
    def columns(self) -> list[Column]:
        gaps, height = self.rows.null_count().row(0, named=True), max(self.rows.height, 1)
        return [column for column in self.offered if gaps.get(column.key, height) < height]

    def cells(self) -> list[tuple[str, ...]]:
        texts = (
            map(column.show, self.rows.get_column(column.key).to_list()) for column in self.columns
        )
        return list(zip(*texts, strict=True))


@dataclass(frozen=True)
class Answer:
    """The first thing that is said: the result, and then whether to believe it."""

    text: str
    outcome: str = ""
    reason: str = ""


@dataclass(frozen=True)
class Doubt:
    text: str
    cure: str = ""

    def __str__(self) -> str:
        return f"{self.text} {self.cure}".strip()


@dataclass(frozen=True)
class Doubts:
    items: Sequence[Doubt]
    title: str = "Doubts"


@dataclass(frozen=True)
class Tile:
    label: str
    value: str
    beside: str = ""


@dataclass(frozen=True)
class Tiles:
    """Headline figures in large type, on the page alone."""

    items: Sequence[Tile]


@dataclass(frozen=True)
class Question:
    text: str
    reply: str
    """Yes, No or Unclear; empty where it was not asked."""
    reason: str

    def __str__(self) -> str:
        return f"{self.text} {f'{self.reply}. ' * bool(self.reply)}{self.reason}"


@dataclass(frozen=True)
class Questions:
    items: Sequence[Question]


@dataclass(frozen=True)
class Listing:
    """Text in fixed width, folded away, on the page alone."""

    title: str
    text: str


@dataclass(frozen=True, eq=False)
class Folded:
    """Blocks that the page shows when their title is clicked."""

    title: str
    blocks: Sequence[Block]
    outcome: str = ""
    is_open: bool = False


@dataclass(frozen=True, eq=False)
class Tabs:
    """Alternatives, of which the page shows one. Tabs of one `subject` switch together."""

    subject: str
    options: Mapping[str, Sequence[Block]]
    first: str | None = None
    """The one shown at first, if it is not the first one."""


type Block = (
    Heading
    | Remark
    | Bullets
    | Table
    | Answer
    | Doubts
    | Tiles
    | Questions
    | Listing
    | Folded
    | Tabs
    | Chart
)
type TextBlock = Heading | Remark | Bullets | Table | Answer


@dataclass(frozen=True, eq=False)
class Section:
    title: str
    blocks: Sequence[Block]


def as_text(blocks: Iterable[Block]) -> Iterator[TextBlock]:
    """In the few forms that a terminal and Markdown have, without what only a page can show."""
    for block in blocks:
        match block:
            case Table(title=title, reading=reading):
                yield from [Heading(title)] * bool(title)
                yield replace(block, title="", reading="")
                yield from [Remark(reading)] * bool(reading)
            case Doubts(items, title) if items:
                yield Heading(title)
                yield Bullets([*map(str, items)])
            case Questions(items):
                yield Bullets([*map(str, items)])
            case Folded(title, inner, outcome):
                yield Heading(title + f": {outcome.upper()}" * bool(outcome))
                yield from as_text(inner)
            case Tabs(options=options, first=first):
                # Where one is put first, the others are the same figures on other terms.
                for inner in [options[first]] if first else options.values():
                    yield from as_text(inner)
            case Heading() | Remark() | Bullets() | Answer():
                yield block
