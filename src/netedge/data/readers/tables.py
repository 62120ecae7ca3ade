"""A source as a long table: open it, name its columns, type them and reshape it.

Every kind of input goes through these steps. `read` is the way in.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from netedge.core.errors import InputError, listing
from netedge.data.panel import Zone
from netedge.data.readers.columns import find_shares_traded, name_bar, name_columns, name_symbols
from netedge.data.readers.files import if_garbled, reading
from netedge.data.readers.key_columns import type_symbols, type_times
from netedge.data.readers.known import EVENT_CELL, SPARE_COLUMNS
from netedge.data.readers.names import FILE, KEYS, LINE, RETURNS, UNNAMED, meaning, paired
from netedge.data.readers.reshape import from_pairs, from_wide, refuse_unlike, value_columns
from netedge.data.readers.rows import RawRows
from netedge.data.readers.sheets import Sheet, open_sheets
from netedge.data.readers.value_columns import apply_side_and_unit, type_numbers
from netedge.data.settings import Source

_ROW_NUMBERS = rf"^(Unnamed: \d+|__index_level_\d+__|index|{UNNAMED}\w+)$"
_VALUES = {"close", "adj_close", *RETURNS}
_LONGEST_MESSAGE = 800


def every_field(name: str) -> bool:
    return True


@dataclass(frozen=True)
class Request:
    """What a reader wants of a table."""

    required: Sequence[str] = ()
    optional: Sequence[str] = ()
    """Like those that are required, these are found by their aliases."""
    dates: Sequence[str] = ()
    """Which of them hold dates, besides `timestamp`. The others hold numbers."""
    wide_as: str | None = None
    """What the cells are, if the table turns out to have a column for each symbol."""
    is_bars: bool = False
    """Prices: all are read at once, every row gets a symbol, and a daily bar keeps its date."""
    lenient: bool = False
    """Columns that were not asked for are of no concern, so a bad cell in one is no fault."""
    as_text: bool = False
    """Columns that were not asked for are labels, so `0010` is not ten."""
    signed: str | None = None
    """A column of weights: a `side` gives their signs, and a `%` in their header their unit."""
    is_needed: Callable[[str], bool] = every_field
    """Of a long table of bars, the columns for which this is false are not read."""


@dataclass(eq=False)
class LongTable:
    rows: pl.LazyFrame
    zone: Zone = "none"
    columns: dict[str, str] = field(default_factory=dict)
    """What the file calls each column that was asked for."""
    header: list[str] = field(default_factory=list)
    symbols: set[str] = field(default_factory=set)
    has_unnamed: bool = False
    """Whether the `wide_as` column was made of values that the file gives no meaning."""
    percents: set[str] = field(default_factory=set)
    """Columns that were written with a percent sign, and so are fractions by now."""
    notes: list[str] = field(default_factory=list)
    """How the file was understood."""
    warnings: list[str] = field(default_factory=list)


def read(source: Source, request: Request) -> LongTable:
    """The table, lazily where the format allows, so that a wide file is read column by column.

    `timestamp` and `symbol` are found by their aliases if they are there, and are never null.
    `timestamp` is a Date, or a naive Datetime in UTC and microseconds; `symbol` is text or a
    category. Columns that were not asked for keep their names, and are numbers or else text.
    """
    try:
        with reading(source.path):
            sheets = open_sheets(source)
            table = _read_all([sheet for sheet in sheets if sheet.header], source, request)
    except InputError as error:  # it may quote a cell, which may be a whole page of JSON
        if len(text := str(error)) > _LONGEST_MESSAGE:
            raise InputError(f"{text[:400]} ... {text[-300:]}") from error
        raise
    forms = " and ".join(sorted({sheet.form for sheet in sheets}))
    table.notes.insert(
        0, f"{len(sheets):,} tables: {forms}." if sheets[1:] else f"Read as {forms}."
    )
    if empty := [sheet for sheet in sheets if not sheet.header]:
        table.warnings.append(f"Empty, and left out: {listing(sheet.name for sheet in empty)}.")
    return table


def symbols_of(rows: pl.DataFrame | pl.LazyFrame) -> list[str]:
    """In order of name."""
    symbols = rows.lazy().select(pl.col("symbol").unique().cast(pl.String)).collect()
    return symbols["symbol"].sort().to_list()


def refuse_conflicts(rows: pl.DataFrame, source: Source) -> None:
    """Rows that share a timestamp and symbol must agree."""
    keys = [name for name in ("symbol", "timestamp") if name in rows.columns]
    distinct = rows.with_columns(pl.selectors.categorical().cast(pl.String)).unique()
    conflicts = distinct.filter(distinct.select(keys).is_duplicated()).select(keys).unique()
    if conflicts.height:
        named = listing(" on ".join(map(str, row)) for row in conflicts.sort(keys).rows())
        hint = (
            " If they are of different symbols, set columns: {symbol: NAME} beside the path."
            if "symbol" not in keys or conflicts["symbol"].n_unique() == 1
            else ""
        ) + " If a column tells several series apart, choose one with rows: {COLUMN: VALUE}."
        raise InputError(
            f"{source.path} has rows that disagree for {named}. Keep one row of each."
            + hint * (conflicts.height > 1)
            + " To read only some of its files, use a glob." * Path(source.path).is_dir()
        )


def _read_all(sheets: list[Sheet], source: Source, request: Request) -> LongTable:
    """Files with the same header are typed together, so one's dates can settle another's."""
    alike = defaultdict(list)
    for sheet in sheets:
        alike[sheet.header, sheet.form, sheet.vendor, *sheet.constants].append(sheet)
    if not alike:
        raise InputError(f"{source.path} is empty.")
    several = len({sheet.symbol for sheet in sheets}) > 1
    usual, *others = sorted(alike.values(), key=len, reverse=True)
    tables = [_read_alike(usual, source, request, several)]
    for group in others:
        stray = f"{group[0].name} is unlike {usual[0].name}. If it does not belong, move it away."
        try:
            tables.append(table := _read_alike(group, source, request, several))
        except InputError as error:
            raise InputError(f"{error} {stray}") from error
        if len({t.rows.collect_schema().get("timestamp") for t in (tables[0], table)}) > 1:
            raise InputError(f"{source.path} mixes files of dates with files of times. {stray}")
        if len({t.columns.keys() & _VALUES <= set(RETURNS) for t in (tables[0], table)}) > 1:
            if not (table.has_unnamed or tables[0].has_unnamed):
                raise InputError(f"{source.path} mixes files of prices and of returns. {stray}")
            table.warnings.append(stray)
    return _stacked(tables)


def _read_alike(sheets: list[Sheet], source: Source, request: Request, several: bool) -> LongTable:
    block = RawRows.of(sheets, source, as_text=request.as_text)
    wanted = [*request.required, *request.optional]
    name_columns(block, wanted, needs_time="timestamp" in request.required, is_bars=request.is_bars)
    if "timestamp" in request.required and "timestamp" not in block.called:
        raise InputError(missing_column("timestamp", sheets[0].name, block.header))
    if request.is_bars:
        _trim_bars(block, request.is_needed)
    table = LongTable(block.rows, header=block.header)
    table.zone = type_times(block, request.dates, is_bars=request.is_bars)
    block.rows = block.rows.drop(pl.selectors.matches(_ROW_NUMBERS))
    if request.is_bars and "symbol" not in block.called:
        name_symbols(block)
    _type_values(block, table, request)
    if request.signed in block.called:
        apply_side_and_unit(block, request.signed, table.percents)
    if "symbol" not in block.names and (request.is_bars or several):
        block.add_by_file("symbol", [sheet.symbol for sheet in sheets])
        block.notes.append("Symbols come from the names of the files.")
    for name in request.required:
        if name not in block.names:
            raise InputError(missing_column(name, sheets[0].name, block.header))
    if "symbol" in block.names:
        table.symbols = type_symbols(block, stooq=block.called.get("symbol", "").startswith("<"))
    table.rows, table.columns = block.rows.drop(LINE, FILE), block.called
    table.notes, table.warnings = block.notes, block.warnings
    return table


def _is_bar_named(block: RawRows) -> bool:
    """Beside a plain `close`, other columns are the user's own, even if they bound it."""
    bounds = block.called.keys() & {"open", "high", "low"}
    close = block.called.get("close") or block.called.get("adj_close") or ""
    return bool(close) and (len(bounds) == 3 or (not bounds and "close" in close.lower()))


def _trim_bars(block: RawRows, is_needed: Callable[[str], bool]) -> None:
    """Drop what is not needed, and read the rest."""
    if block.called.keys() & _VALUES:
        twins = [
            n for n in block.names if n not in block.called and meaning(n) in (*block.called, *KEYS)
        ]
        block.rows = block.rows.drop(twins)
    if block.rows.collect_schema().get("open") == pl.String:
        block.rows = block.rows.filter(~pl.col("open").str.contains(EVENT_CELL).fill_null(False))
    if _is_bar_named(block) and "symbol" in block.called and not block.sheets[0].separator:
        spare = (name for name in block.names if name not in (*KEYS, *_VALUES))
        block.rows = block.rows.drop(name for name in spare if not is_needed(name))
    block.load()


def _type_values(block: RawRows, table: LongTable, request: Request) -> None:
    """Type the numbers, and bring them into a column for each thing that was asked for."""
    asked = {*request.required, *request.optional} - {*KEYS, *request.dates}
    others = [name for name in block.names if name not in (*KEYS, *request.dates)]
    pairs = paired(others) if "symbol" not in block.called else {}
    values = _VALUES if request.is_bars else asked
    is_wide = bool(request.wide_as and others and not pairs and not block.called.keys() & values)
    numeric = (
        others if pairs else [name for name in others if name in asked and name in block.called]
    )
    table.percents = type_numbers(
        block,
        required=numeric,
        optional=[] if request.as_text else [name for name in others if name not in numeric],
        lenient=request.lenient and not is_wide,
    )
    if pairs:
        from_pairs(block, pairs, [*request.required, *request.optional])
        return
    holds = getattr(block.source, "values", None)
    if request.is_bars and holds in (None, "prices") and not _is_bar_named(block):
        bar = name_bar(block, [name for name in others if name not in block.called], holds)
        # The bounds of a bar, by name or by their numbers, are no symbols even if it has no close.
        is_wide &= "close" not in bar and (
            "symbol" in block.called or not block.called.keys() & asked
        )
        if is_wide and bar and not holds:
            raise InputError(
                f"{missing_column('close', block.sheets[0].name, block.header)} {bar['high']} and "
                f"{bar['low']} behave like one symbol's high and low. Only if they are two "
                "symbols, set values: prices."
            )
    if request.is_bars and block.sheets[0].separator and {"high", "close"} <= block.called.keys():
        find_shares_traded(block)
    if request.is_bars and block.called.keys() & _VALUES:
        block.rows = block.rows.drop(pl.selectors.matches(SPARE_COLUMNS))
    if is_wide and request.wide_as:
        names = value_columns(block)
        if request.is_bars and "symbol" not in block.called and holds != "prices":
            refuse_unlike(block, names, table.percents, holds)
        from_wide(block, names, request.wide_as)
        table.has_unnamed = request.wide_as in block.names
        table.percents = {request.wide_as} if table.percents else set()
    if request.is_bars and not {*_VALUES, "value"} & set(block.names):
        raise InputError(missing_column("close", block.sheets[0].name, block.header))


def missing_column(name: str, file: str, header: list[str]) -> str:
    has = "no header, so its columns are " * (header[0] == "column_1") + listing(header, 12)
    return (
        f"{file} has no '{name}' column; it has {has}. If one of these is it, say so beside the "
        f"path: columns: {{{name}: NAME}}.{if_garbled(has)}"
    )


def _stacked(tables: list[LongTable]) -> LongTable:
    first, *others = tables
    if not others:
        return first
    symbol = pl.selectors.by_name("symbol", require_all=False).cast(pl.Categorical)
    rows = pl.concat([table.rows.with_columns(symbol) for table in tables], how="diagonal_relaxed")
    first.rows = rows.collect().lazy() if len(tables) > 8 else rows
    for table in others:
        first.columns = table.columns | first.columns
        first.has_unnamed |= table.has_unnamed
        first.symbols |= table.symbols
        first.percents |= table.percents
        first.notes += [note for note in table.notes if note not in first.notes]
        first.warnings += table.warnings
    return first
