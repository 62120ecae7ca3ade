"""Find the table in the first lines of a file: its separator, its header and where data starts."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate

from netedge.data.readers.names import meaning, pair_name
from netedge.data.readers.times import looks_like_time

Row = Sequence[str]

_SEARCHED = 6  # cells at each end of a row in which a date is looked for


@dataclass(frozen=True)
class Layout:
    names: tuple[str, ...]
    """Empty text where a column has no name. None at all where there are no cells."""
    start: int
    """The first row after the header."""
    is_dated: bool = True
    constants: Mapping[str, str] = field(default_factory=dict)
    """A symbol that the header gives for all the rows."""


def find_separator(lines: Sequence[bytes]) -> str:
    """Commas come last, since a decimal comma splits lines just as evenly as the separator."""
    unquoted = re.sub(rb'"[^"\n]*"', b"", b"".join(lines))
    marks = [mark for mark in b"\t;|," if mark in unquoted] or list(b",")
    if len(marks) > 1:
        counts = {mark: sum(mark in line for line in unquoted.split(b"\n")) for mark in marks}
        marks = [mark for mark in marks if counts[mark] > 0.6 * max(counts.values())]
    return chr(marks[0])


def split_lines(lines: Iterable[bytes], separator: str) -> list[Row]:
    """A row for each line, so that a stray quote in a title cannot swallow the table."""
    text = (line.decode().replace("\r", "") for line in lines)
    rows = (next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in text)
    return [[cell.strip() for cell in row] for row in rows]


def numbered(rows: Iterable[Row]) -> Layout:
    """With every row taken for data."""
    return Layout(tuple(f"column_{n + 1}" for n in range(max(map(len, rows), default=0))), 0)


def find_layout(lines: Iterable[Row]) -> Layout:
    """The header is the row above the dates that has the most known names, or else the nearest."""
    rows, dated = {}, []
    for index, row in enumerate(lines):
        if any(row):
            rows[index] = row
            dated.append(_is_dated(row))
            if dated[-4:] == [True] * 4:
                break
    filled = list(rows)
    if not any(dated):
        header = max(filled[:40], key=lambda index: _merit(rows[index], exact=True), default=None)
        if header is None:
            return Layout((), 0)
        return Layout(_padded(rows[header], rows.get(header + 1, ())), header + 1, is_dated=False)
    # An export's own date may stand above the table, so the data is the longest run of dates.
    runs = list(accumulate(reversed(dated), lambda run, is_dated: (run + 1) * is_dated))[::-1]
    first = runs.index(max(runs))
    # Rows without a date may interrupt the data, but a header comes only once.
    while earlier := [
        at for at in range(first) if dated[at] and _is_like(rows[filled[at]], rows[filled[first]])
    ]:
        first = earlier[0]
    above = [index for index, is_dated in zip(filled[:first], dated, strict=False) if not is_dated]
    top = rows[filled[first]]
    if layout := _two_levels([rows[index] for index in above[-3:]], top, filled[first]):
        return layout
    width = max(place for place, cell in enumerate(top) if cell) + 1
    headers = [
        index
        for index in above
        if 2 * sum(map(bool, rows[index])) >= width or _merit(rows[index], exact=False)[0]
    ]
    if not headers:
        return Layout(numbered([top]).names, filled[first])
    header = max(reversed(headers), key=lambda index: _merit(rows[index], exact=False))
    wrapped = [cell for index in above if index >= header for cell in rows[index] if cell]
    if len(rows[header]) < width == len(wrapped):  # as when it is copied from a web page
        return Layout(tuple(wrapped), filled[first])
    return Layout(_padded(rows[header], top), header + 1)


def _padded(header: Row, top: Row) -> tuple[str, ...]:
    """With as many columns as the first row, if that only has more empty cells at its end."""
    surplus = top[len(header) :]
    return (*header, *(() if any(surplus) else surplus))


def _is_like(row: Row, data: Row) -> bool:
    """Whether it has dates where a row of data has, and about as many cells."""
    dates = [list(map(looks_like_time, cells[:_SEARCHED])) for cells in (row, data)]
    return dates[0] == dates[1] and 2 * sum(map(bool, row)) > sum(map(bool, data)) + 1


def _is_dated(row: Row) -> bool:
    """Whether a row has a date, and is not a header: 200012 is also a ticker in Shenzhen."""
    cells = [*row[:_SEARCHED], *row[_SEARCHED:][-_SEARCHED:]]
    may_be_data = meaning(row[0]) != "timestamp"
    return any(looks_like_time(cell) and (may_be_data or not cell.isdigit()) for cell in cells)


def _merit(row: Row, *, exact: bool) -> tuple[int, int]:
    cells = [cell for cell in row if cell]
    known = len({meaning(cell) for cell in cells} - {None})
    if not exact and len(cells) < 2:  # a title such as "Returns"
        known = 0
    return known, len(cells) if known or exact else 0


def _has_names(row: Row, dates: int) -> bool:
    """The row that pandas adds for the name of its index has none."""
    filled = sum(map(bool, row))
    return filled > (len(row) / 2 if meaning(row[dates]) == "timestamp" else 1)


def _two_levels(rows: Sequence[Row], top: Row, start: int) -> Layout | None:
    """Where one row above the data has fields and another has symbols."""
    dates = next(place for place, cell in enumerate(top) if looks_like_time(cell))
    levels = [row for row in rows if len(row) == len(top) and _has_names(row, dates)]
    for row in reversed(levels[:-1]):
        # A workbook merges the cells of the upper row.
        upper = [*accumulate(row, lambda before, cell: cell or before, initial="")][1:]
        for fields, symbols in ((upper, levels[-1]), (levels[-1], upper)):
            both = enumerate(zip(fields, symbols, strict=True))
            pairs = {place: pair for place, pair in both if place != dates and all(pair)}
            closes = Counter(meaning(name) for name, _ in pairs.values())
            repeats = max(closes["close"], closes["adj_close"])
            is_labelled = repeats == 1 and meaning(symbols[dates]) == "symbol"
            if (repeats > 1 or is_labelled) and len(set(pairs.values())) == len(pairs):
                pairs = {place: pair for place, pair in pairs.items() if meaning(pair[0])}
                symbol, *others = {symbol for _, symbol in pairs.values()}
                names = {at: pair_name(*pair) if others else pair[0] for at, pair in pairs.items()}
                header = tuple((names | {dates: "date"}).get(at, "") for at in range(len(top)))
                return Layout(header, start, constants={} if others else {"symbol": symbol})
    return None
