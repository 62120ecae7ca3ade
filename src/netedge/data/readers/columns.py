"""Give a table's columns our names: by the user's keys, by their headers, then by their numbers."""

import re
from collections.abc import Iterable

import polars as pl

from netedge.core.errors import NO_IDENTIFIERS, InputError, listing, suggest
from netedge.data.readers.bars import MOST_COLUMNS, Series, find_bar, shares_traded
from netedge.data.readers.known import PARTS_OF_TIME
from netedge.data.readers.names import (
    BAR_FIELDS,
    FILE,
    KEYS,
    LINE,
    UNNAMED,
    find_columns,
    find_words,
    key_of,
    meaning,
)
from netedge.data.readers.rows import TEXT, RawRows
from netedge.data.readers.times import looks_like_time

_SAMPLED_BARS = 1000  # from each end
_SURE_BARS = 60  # over fewer, symbols that start level can keep the order of a bar by chance


def name_columns(block: RawRows, wanted: Iterable[str], *, needs_time: bool, is_bars: bool) -> None:
    """Also apply the source's `ignore` and `rows`."""
    source, file, header = block.source, block.sheets[0].name, block.header
    by_key = {name.strip().lower(): name for name in header} | {name: name for name in header}

    def column(name: str, key: str = "") -> str | None:
        if found := by_key.get(name) or by_key.get(name.strip().lower()):
            return found
        if name.startswith("(") or not file.startswith(source.path + "/"):
            turned = " Write our name first, as in close: PX_LAST." * (key.lower() in by_key)
            raise InputError(f"{file} has no column '{name}'.{turned or suggest(name, header)}")
        return None  # the other files of the folder may have it

    for name, values in (source.rows or {}).items():
        _keep_rows(block, column(name) or name, values)
    ignored = {column(name) for name in source.ignore or ()} - {None}
    given = {key: column(name, key) for key, name in (source.columns or {}).items()}
    found = {key: name for key, name in given.items() if name}
    if len(set(found.values())) < len(found):
        raise InputError(f"{file}: columns gives two names to one column. Give each its own.")
    free = [name for name in header if name not in ignored and name not in found.values()]
    found |= find_columns(free, [name for name in (*KEYS, *wanted) if name not in found])
    others = [name for name in free if name not in found.values()]
    parts = find_words([*others, *filter(None, [found.get("timestamp")])], PARTS_OF_TIME)
    if date := _date_column(block, found.get("timestamp"), others, parts, needs_time=needs_time):
        _add_clock(block, date, [name for name in others if name in block.names], parts, is_bars)
        found["timestamp"] = date
    label = next((name for name in others if key_of(name) == "name"), None)
    if "symbol" not in found and label and len(block.distinct(label).drop_nulls()) > 1:
        found["symbol"] = label  # one that never changes says less than the file's name
    shadowed = [name for name in found if name in free and name not in found.values()]
    block.rows = block.rows.drop(*filter(None, ignored), *shadowed, strict=False)
    block.rename(found)


def _keep_rows(block: RawRows, name: str, values: tuple[str, ...]) -> None:
    if name not in block.names:
        raise InputError(f"{block.sheets[0].name} has no column '{name}' to choose rows by.")
    cells = block.distinct(name)
    text = cells.cast(pl.String).str.strip_chars().str.replace(r"^(\d+)\.0$", "$1")
    if not len(kept := cells.filter(text.is_in(values))):
        raise InputError(
            f"{block.sheets[0].name} has no row whose {name} is {listing(values)}; "
            f"it has {listing(text.drop_nulls().sort(), 12)}. Correct rows beside the path."
        )
    block.rows = block.rows.filter(pl.col(name).is_in(kept.implode()))


def _date_column(
    block: RawRows, date: str | None, free: list[str], parts: dict[str, str], *, needs_time: bool
) -> str | None:
    """The one named `date`, or else one that holds dates, or else one made of their `parts`."""

    def has_dates(name: str) -> bool:
        cells = block.head(name)
        may_be_digits = name == block.header[0] or name.startswith((UNNAMED, "column_"))
        dates = [c for c in cells if looks_like_time(c) and (may_be_digits or not c.isdigit())]
        return 2 * len(dates) > len(cells)

    if date and (date not in parts.values() or any(map(looks_like_time, block.head(date)))):
        return date
    if needs_time and (dated := next(filter(has_dates, free), None)):
        return dated
    if "year" in parts and "month" in parts:
        used = [parts[part] for part in ("year", "month", "day") if part in parts]
        return _join(block, pl.concat_str(map(_text, used), separator="-"), *used)
    if "year" in parts and "quarter" in parts:
        year, quarter = parts["year"], parts["quarter"]
        return _join(block, _text(year) + "Q" + _text(quarter).str.tail(1), year, quarter)
    return date or (parts.get("year") if needs_time else None)


def _add_clock(
    block: RawRows, date: str, free: list[str], parts: dict[str, str], is_bars: bool
) -> None:
    """Where the time of day has columns of its own. Among bars, that after the date may be one."""
    if any(re.search(r"\d:\d", cell) and "00:00:00" not in cell for cell in block.head(date)):
        return
    following = block.header[block.header.index(date) + 1 :][:1] if is_bars else []
    clocks = [name for name in (parts.get("clock"), *following) if name in free and name != date]
    for clock in clocks:
        shape = r"\d:\d\d|^\d{1,6}(\.0)?$" if clock == parts.get("clock") else r"^\d\d?:\d\d"
        cells, time = block.head(clock), _text(clock)
        if 2 * sum(bool(re.search(shape, cell)) for cell in cells) > len(cells):
            digits = pl.when(time.str.len_chars().max() > 4).then(time).otherwise(time + "00")
            time = pl.when(time.str.contains(":")).then(time).otherwise(digits.str.zfill(6))
            whole = pl.concat_str(_text(date), time, separator=" ", ignore_nulls=True)
            _join(block, whole, date, clock)
            return
    if "hour" in parts and date == parts.get("year"):
        minute = _text(parts["minute"]).str.zfill(2) if "minute" in parts else "00"
        used = [parts[part] for part in ("hour", "minute") if part in parts]
        _join(block, _text(date) + " " + _text(parts["hour"]) + ":" + minute, date, *used)


def _text(name: str) -> pl.Expr:
    """A workbook's days have a time, and its times a day."""
    cell = pl.selectors.by_name(name).cast(pl.String).str.strip_chars()
    return cell.str.replace(r"^18\d\d-\d\d-\d\d |\.0+$| 00:00:00\S*$", "")


def _join(block: RawRows, whole: pl.Expr, into: str, *others: str) -> str:
    block.rows = block.rows.with_columns(whole.alias(into)).drop(others)
    block.notes.append(f"The time is made of {listing([into, *others])}.")
    return into


def name_symbols(block: RawRows) -> None:
    """Many different rows to a date are a cross-section, and need a symbol. A few are repeats."""
    by_file = block.rows.group_by(FILE).agg(pl.n_unique("timestamp"), pl.len())
    dates, rows = by_file.select(pl.sum("timestamp", "len")).collect().row(0)
    if rows <= 2 * dates or (table := block.rows.drop(LINE).collect()).n_unique() <= 2 * dates:
        return
    for column in table.select(TEXT):
        is_words = column.head(20).cast(pl.String).str.contains(r"\pL\pL|^\pL$").all()
        if is_words and table.n_unique(["timestamp", column.name]) == rows:
            block.rename({"symbol": column.name})
            return
    raise InputError(
        f"{block.sheets[0].name} has many rows for each date, and no symbol column. "
        f"{NO_IDENTIFIERS} If one of its columns does name the symbols, set "
        "columns: {symbol: NAME} beside the path."
    )


def name_bar(block: RawRows, free: list[str], holds: str | None) -> dict[str, str]:
    """Name those of the `free` columns that their numbers give away, and return the bar."""
    named = [name for name in BAR_FIELDS if name in block.called]
    if not free or len(free) > MOST_COLUMNS:
        return {}
    bar = find_bar(series := one_series(block, [*named, *free]))
    if "close" not in bar:
        return bar
    new = {role: name for role, name in bar.items() if name in free}
    is_sure = named or "volume" in bar or meaning(bar["high"]) == "high" or "symbol" in block.names
    if not is_sure and not free[0].startswith("column_") and len(series[bar["close"]]) < _SURE_BARS:
        keys = ", ".join(f"{role}: '{name}'" for role, name in new.items())
        doubt = (
            f"{block.sheets[0].name} has too few rows to show whether its columns are several "
            f"symbols or one symbol's bar. If a bar, set columns: {{{keys}}} beside the path."
        )
        if not holds:
            raise InputError(f"{doubt} If symbols, set values: prices.")
        block.warnings.append(f"{doubt} They were read as symbols.")
        return {}
    if new:
        block.rename(new)
        each = ", ".join(f"{name} is the {role}" for role, name in new.items())
        block.notes.append(f"By their numbers, {each}.")
    return bar


def find_shares_traded(block: RawRows) -> None:
    """Vendors have many names for it, and some call the money that was traded the volume."""
    free = [name for name in block.names if name not in block.called]
    if not 0 < len(free) <= MOST_COLUMNS or "volume" in (block.source.columns or {}):
        return
    names = [*free, "close", *(["volume"] if "volume" in block.called else [])]
    if (name := shares_traded(one_series(block, names), "close")) in free:
        block.rows = block.rows.with_columns(pl.selectors.by_name(name).alias("volume"))
        block.called["volume"] = name
        block.notes.append(f"{name} is the volume: times the price, it gives the money traded.")


def one_series(block: RawRows, names: list[str]) -> Series:
    """The ends of the longest series, in those of these columns that hold numbers."""
    key = pl.col(block.series)
    numbers = pl.selectors.by_name(names) & pl.selectors.numeric()
    rows = block.rows.filter(key == key.mode().sort().first()).sort("timestamp")
    table = rows.select(numbers.cast(pl.Float64)).collect()
    if table.height > 2 * _SAMPLED_BARS:
        table = pl.concat([table.head(_SAMPLED_BARS), table.tail(_SAMPLED_BARS)])
    return {column.name: column.to_numpy() for column in table}
