"""Type the dates and symbols of a table, and drop the rows that are not data."""

import re
from collections.abc import Sequence
from typing import Any

import polars as pl

from netedge.core.errors import InputError
from netedge.data.panel import Zone
from netedge.data.readers.bar_dates import set_timestamps
from netedge.data.readers.files import if_garbled
from netedge.data.readers.known import TOTAL_CELL
from netedge.data.readers.names import FILE, LINE, SURPLUS
from netedge.data.readers.numbers import tidied
from netedge.data.readers.rows import TEXT, RawRows, distinct_times
from netedge.data.readers.times import read_times


def type_times(block: RawRows, dates: Sequence[str], *, is_bars: bool) -> Zone:
    """Type `timestamp` and the other `dates`, and drop the rows that are not data."""
    zone: Zone = "none"
    if "timestamp" in block.names:
        zone = _type_timestamps(block, is_bars)
    elif "symbol" in block.names:
        symbol = pl.col("symbol").cast(pl.String).str.strip_chars().fill_null("")
        suspect = (symbol == "") | symbol.str.contains(r"^(#|```)")
        suspect |= pl.any_horizontal(TEXT.cast(pl.String).str.contains(TOTAL_CELL))
        _drop_remarks(block, suspect | (symbol == block.called["symbol"]), "symbol")
    if SURPLUS in block.names and (row := block.first(pl.col(SURPLUS).str.strip_chars() != "")):
        raise InputError(
            f"{block.place(row)} has more cells than the header. If its numbers have commas in "
            "them, put them in quotes or separate the columns with semicolons."
        )
    if not block.rows.select(LINE).head(1).collect().height:
        raise InputError(f"{block.sheets[0].name} has a header but no rows of data.")
    for name in (name for name in dates if name in block.names):
        values = block.distinct(name).drop_nulls()
        days = read_times(values, block.source)[0]["written"].dt.date()
        text = tidied(values)
        unread = values.filter(days.is_null() & ~text.str.contains("9999|^nat$").fill_null(True))
        if len(unread) and (row := block.first(pl.col(name).is_in(unread.implode()))):
            raise InputError(_no_date(block, row, name))
        day = pl.col(name).replace_strict(values, days, default=None, return_dtype=pl.Date)
        block.rows = block.rows.with_columns(day)
    return zone


def _type_timestamps(block: RawRows, is_bars: bool) -> Zone:
    stamp = pl.col("timestamp")
    values = distinct_times(block.rows.select(stamp).collect().to_series())
    times, zone = read_times(values, block.source)
    if (unread := times["written"].is_null()).any():
        suspect = stamp.is_null() | stamp.is_in(values.filter(unread).drop_nulls().implode())
        _drop_remarks(block, suspect, "timestamp")
        kept = values.is_in(block.distinct("timestamp").implode()) & ~unread
        values, times = values.filter(kept), times.filter(kept)
    set_timestamps(block, values, times, zone, is_bars=is_bars)
    return zone


def _drop_remarks(block: RawRows, suspect: pl.Expr, key: str) -> None:
    """Of the rows that lack their key, drop blanks, notes, totals and repeated headers."""
    odd = block.rows.filter(suspect).collect()
    cells = [pl.col(n).cast(pl.String).str.strip_chars().replace("", None) for n in block.names]
    is_header = pl.sum_horizontal(
        cell == block.called.get(name, name) for cell, name in zip(cells, block.names, strict=True)
    ) >= min(2, len(block.names) - 1 or 1)
    has_data = pl.any_horizontal(cell.str.contains(r"^\W{0,2}\d[\d.,/: e+-]*.?$") for cell in cells)
    if "symbol" in block.names:
        is_sentence = cells[block.names.index(key)].str.contains(r"[a-z:] ").fill_null(False)
        has_symbol = cells[block.names.index("symbol")].str.contains(r"^[^\s#`]*\w[^\s#`]*$")
        has_data |= has_symbol & ~is_sentence
    filled = pl.sum_horizontal(cell.is_not_null() for cell in cells)
    if key == "symbol":
        has_data |= pl.col("symbol").is_null() & (filled > 1 if len(cells) > 2 else filled > 0)
    is_total = pl.any_horizontal(cell.str.contains(TOTAL_CELL) for cell in cells)
    odd = odd.with_columns(
        __header=is_header.fill_null(False),
        __data=has_data.fill_null(False) & ~is_total.fill_null(False),
        __title=filled == 1,
    )
    # A title and then the header again: another table, such as Ken French's yearly figures.
    follows_title = pl.col("__title").shift() & (pl.col(LINE).diff() == 1)
    second = odd.filter(pl.col("__header") & follows_title).group_by(FILE).agg(pl.min(LINE))
    in_first = pl.lit(True)
    if second.height:
        in_first = pl.col(LINE) < pl.col(FILE).replace_strict(*second, default=2**32 - 1)
        place = block.place(second.sort(FILE).row(0, named=True))
        block.warnings.append(f"{place}: another table starts here. Only the first was read.")
    if (bad := odd.filter(in_first, pl.col("__data") & ~pl.col("__header"))).height:
        row = bad.row(0, named=True)
        if key == "timestamp" and str(row[key] or "").strip():
            raise InputError(_no_date(block, row, key))
        others = f" (nor have {bad.height - 1:,} more)" if bad.height > 1 else ""
        raise InputError(f"{block.place(row)} has no {key}{others}. Give it one, or remove it.")
    if odd.height:
        block.rows = block.rows.filter(in_first & ~suspect.fill_null(False))
        block.notes.append("Empty rows, notes and totals were left out.")


def _no_date(block: RawRows, row: dict[str, Any], name: str) -> str:
    value = str(row[name]).strip()
    cure = "Correct it, or set date_format beside the path, such as '%d/%m/%Y'."
    if block.source.date_format:
        cure = f"Correct it, or date_format: '{block.source.date_format}'."
    elif re.fullmatch(r"\d{5}(\.\d+)?", value):
        cure = "If it is a spreadsheet's serial number, set date_format: excel beside the path."
    elif re.fullmatch(r"\d{6}( .*)?", value):
        cure = "If the year comes first, set date_format: '%y%m%d' beside the path."
    cure += if_garbled(value)
    return f"{block.place(row)}: '{value}' in {block.called.get(name, name)} is no date. {cure}"


def type_symbols(block: RawRows, *, stooq: bool) -> set[str]:
    """Make them text without stray spaces, and return them. NA and NULL are tickers."""
    values = block.distinct("symbol")
    clean = values.cast(pl.String).str.normalize("NFKC").str.strip_chars().str.strip_chars('"\0')
    clean = clean.str.replace(r"^(\d+)\.0$", "$1").replace("", None)
    if values.dtype.is_float():
        clean = clean.replace("NaN", None)
    if stooq:
        clean = clean.str.replace(r"(?i)\.US$", "")
    symbol = pl.col("symbol")
    if not values.cast(pl.String).equals(clean) or values.dtype.is_numeric():
        symbol = symbol.replace_strict(values, clean.cast(pl.Categorical))
        block.rows = block.rows.with_columns(symbol)
    symbol = pl.col("symbol").cast(pl.String)
    if clean.has_nulls() and (row := block.first(symbol.is_null())):
        raise InputError(
            f"{block.place(row)} has no symbol. Give it one, or remove it. (By default, pandas "
            "turns the ticker NA into a missing value.)"
        )
    broken = clean.filter(clean.str.contains(r"\p{Cc}"))
    if len(broken) and (row := block.first(symbol == broken[0])):
        raise InputError(
            f"{block.place(row)}: the symbol {broken[0]!r} has a line break or another control "
            "character in it. Remove that."
        )
    return set(clean.drop_nulls())
