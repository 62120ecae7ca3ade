"""Find the table in the first lines of a file: its separator, its header and where data starts."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate

from netedge.data.readers.names import meaning, pair_name
from netedge.data.readers.times import looks_like_time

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
    top = rows[filled[first]]
    if names := _two_levels([rows[index] for index in above[-3:]], top):
        return Layout(names, above[-1] + 1)
    width = max(place for place, cell in enumerate(top) if cell) + 1
    headers = [
        index
        for index in above
        if 2 * sum(map(bool, rows[index])) >= width or _merit(rows[index], exact=False)[0]
    ]
    if not headers:
        is_binance = width == len(_BINANCE) and top[0][:13].isdigit()
        numbered = tuple(f"column_{number + 1}" for number in range(len(top)))
        return Layout(_BINANCE if is_binance else numbered, filled[first] if above else filled[0])
    header = max(reversed(headers), key=lambda index: _merit(rows[index], exact=False))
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


def _has_names(row: Row, dates: int) -> bool:
    """The row that pandas adds for the name of its index has none."""
    filled = sum(map(bool, row))
    return filled > (len(row) / 2 if meaning(row[dates]) == "timestamp" else 1)


def _two_levels(rows: Sequence[Row], top: Row) -> tuple[str, ...]:
    """The names, where one row has fields and the next or the one before has symbols."""
    dates = next(place for place, cell in enumerate(top) if _is_time(cell))
    levels = [row for row in rows if len(row) == len(top) and _has_names(row, dates)][-2:]
    if len(levels) < 2:
        return ()
    # A workbook merges the cells of the upper row.
    upper = [*accumulate(levels[0], lambda before, cell: cell or before, initial="")][1:]
    for fields, symbols in ((upper, levels[1]), (levels[1], upper)):
        pairs = {
            place: pair
            for place, pair in enumerate(zip(fields, symbols, strict=True))
            if place != dates and all(pair)
        }
        closes = Counter(meaning(field) for field, _ in pairs.values())
        repeats = max(closes["close"], closes["adj_close"])
        is_labelled = repeats == 1 and meaning(symbols[dates]) == "symbol"
        if (repeats > 1 or is_labelled) and len(set(pairs.values())) == len(pairs):
            names = {dates: "date"} | {
                place: pair_name(*pair) for place, pair in pairs.items() if meaning(pair[0])
            }
            return tuple(names.get(place, "") for place in range(len(top)))
    return ()
