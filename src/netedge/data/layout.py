"""Find the table in the first lines of a file: its separator, its header and where data starts."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, zip_longest

from netedge.data.names import meaning, pair_name
from netedge.data.times import looks_like_time

Row = Sequence[str]

_BINANCE = (
    *("open_time", "open", "high", "low", "close", "volume", "close_time", "quote_volume"),
    *("count", "taker_buy_volume", "taker_buy_quote_volume", "ignore"),
)
_SEARCHED = 6  # cells at each end of a row in which a date is looked for


@dataclass(frozen=True)
class Layout:
    names: tuple[str, ...]
    """Empty text where a column has no name."""
    start: int
    """The first row after the header."""


def find_separator(lines: Sequence[str]) -> str:
    """Commas come last, since a decimal comma splits lines just as evenly as the separator."""
    unquoted = [re.sub(r'"[^"]*"', "", line) for line in lines]
    counts = {mark: sum(mark in line.strip(" ") for line in unquoted) for mark in "\t;|,"}
    most = max(counts.values())
    return next((mark for mark, count in counts.items() if count > 0.6 * most), ",")


def split_lines(lines: Sequence[str], separator: str) -> list[Row]:
    """A row for each line, so that a stray quote in a title cannot swallow the table."""
    rows = (next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in lines)
    return [[cell.strip() for cell in row] for row in rows]


def find_layout(rows: Sequence[Row]) -> Layout:
    """The header is the row above the dates that has the most known names, or else the nearest."""
    filled = [index for index, row in enumerate(rows) if any(row)]
    dated = [_is_dated(tuple(rows[index])) for index in filled[:40]]
    if not any(dated):
        dated = [_is_dated(tuple(rows[index])) for index in filled]
    # An export's own date may stand above the table, so the data is the first run of dates.
    runs = list(accumulate(reversed(dated), lambda run, is_dated: (run + 1) * is_dated))[::-1]
    first = next(place for place, run in enumerate(runs) if run >= min(4, max(runs)))
    if not any(dated):
        header = max(filled[:40], key=lambda index: _merit(rows[index], exact=True))
        return Layout(tuple(rows[header]), header + 1)
    above = [index for index, is_dated in zip(filled[:first], dated, strict=False) if not is_dated]
    start = filled[first]
    width = len(rows[start])
    if not above:
        is_binance = width == len(_BINANCE) and rows[start][0].isdigit()
        numbered = tuple(f"column_{number + 1}" for number in range(width))
        return Layout(_BINANCE if is_binance else numbered, filled[0])
    if names := _two_levels([rows[index] for index in above[-3:]], width):
        return Layout(names, above[-1] + 1)
    header = max(reversed(above), key=lambda index: _merit(rows[index], exact=False))
    return Layout(tuple(rows[header]), header + 1)


def _is_dated(row: tuple[str, ...]) -> bool:
    """Whether a row has a date, and is not a header: 200012 is also a ticker in Shenzhen."""
    times = [cell for cell in row[:_SEARCHED] + row[_SEARCHED:][-_SEARCHED:] if _is_time(cell)]
    return any(not cell.isdigit() for cell in times) or (
        bool(times) and meaning(row[0]) != "timestamp"
    )


_is_time = lru_cache(10_000)(looks_like_time)


def _merit(row: Row, *, exact: bool) -> tuple[int, int]:
    cells = [cell for cell in row if cell]
    known = len({meaning(cell) for cell in cells} - {None})
    if not exact and len(cells) < 2:  # a title such as "Returns"
        known = 0
    return known, len(cells) if known or exact else 0


def _two_levels(rows: Sequence[Row], width: int) -> tuple[str, ...]:
    """The names, where one row has fields and the next or the one before has symbols."""
    index = next((row[0] for row in rows[-1:] if not any(row[1:])), "")
    levels = [row for row in rows if len(row) == width and any(row[1:])][-2:]
    if len(levels) < 2:
        return ()
    # A workbook merges the cells of the upper row.
    upper = [*accumulate(levels[0][1:], lambda before, cell: cell or before, initial="")][1:]
    lower = list(levels[1][1:])
    for fields, symbols, label in ((upper, lower, levels[1][0]), (lower, upper, levels[0][0])):
        closes = Counter(meaning(field) for field in fields)
        repeats = max(closes["close"], closes["adj_close"])
        distinct = len(set(zip_longest(fields, symbols))) == len(fields)
        if repeats and distinct and all(symbols) and (repeats > 1 or meaning(label) == "symbol"):
            return (index or "date", *map(pair_name, fields, symbols))
    return ()
