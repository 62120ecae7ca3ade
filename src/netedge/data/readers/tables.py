"""A source as a long table: open it, name its columns, type them and reshape it.

Every kind of input goes through these steps. `read` is the way in.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from netedge.core.errors import NO_IDENTIFIERS, InputError, listing, suggest
from netedge.data.panel import Zone
from netedge.data.readers.files import reading
from netedge.data.readers.key_columns import type_symbols, type_times
from netedge.data.readers.names import KEYS, find_columns, key_of, meaning, paired
from netedge.data.readers.rows import FILE, LINE, WRITTEN_TIME, RawRows
from netedge.data.readers.sheets import SURPLUS, UNNAMED, Sheet, open_sheets
from netedge.data.readers.times import looks_like_time
from netedge.data.readers.value_columns import type_numbers
from netedge.data.settings import Source

_ROW_NUMBERS = rf"^(Unnamed: \d+|__index_level_\d+__|index|{UNNAMED}\w+)$"
_CARRIED = ("timestamp", WRITTEN_TIME, LINE, FILE)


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
    with reading(source.path):
        sheets = open_sheets(source, as_text=request.as_text)
        alike: defaultdict[tuple[str, ...], list[Sheet]] = defaultdict(list)
        for sheet in sheets:
            alike[tuple(sheet.cells.collect_schema())].append(sheet)
        empty = alike.pop((), [])
        if not alike:
            raise InputError(f"{source.path} is empty.")
        several = len({sheet.symbol for sheet in sheets}) > 1
        tables = [_read_alike(group, source, request, several) for group in alike.values()]
        table = _stacked(tables, source)
    forms = " and ".join(sorted({sheet.form for sheet in sheets}))
    table.notes.insert(
        0, f"{len(sheets):,} tables: {forms}." if sheets[1:] else f"Read as {forms}."
    )
    if empty:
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
        one_series = "symbol" not in keys or conflicts["symbol"].n_unique() == 1
        hint = " If they are of different symbols, set columns: {symbol: NAME} beside the path."
        raise InputError(
            f"{source.path} has rows that disagree for {named}. Keep one row of each."
            + hint * (one_series and conflicts.height > 1)
            + " To read only some of its files, use a glob." * Path(source.path).is_dir()
        )


def _read_alike(sheets: list[Sheet], source: Source, request: Request, several: bool) -> LongTable:
    """Files with the same header are typed together, so one's dates can settle another's."""
    parts = [s.cells.with_row_index(LINE, s.first_line) for s in sheets]
    parts = [part.with_columns(pl.lit(n, pl.UInt32).alias(FILE)) for n, part in enumerate(parts)]
    block = RawRows(pl.concat(parts, how="vertical_relaxed"), sheets, source)
    found = _name_columns(block, request)
    if (request.is_bars and sheets[0].is_lazy) or (len(sheets) > 1 and not sheets[0].is_lazy):
        block.load()
    table = LongTable(block.rows, columns=found, header=block.header)
    table.zone = type_times(block, request.dates, is_bars=request.is_bars)
    block.rows = block.rows.drop(pl.selectors.matches(_ROW_NUMBERS))
    if request.is_bars and "symbol" not in found:
        _refuse_anonymous(block)

    asked = {*request.required, *request.optional} - {*KEYS, *request.dates}
    others = [name for name in block.names if name not in (*KEYS, *request.dates)]
    pairs = paired(others) if "symbol" not in found else {}
    values = {"close", "adj_close", "ret", "fwd_ret"} if request.is_bars else asked
    is_wide = bool(request.wide_as and others and not pairs and not found.keys() & values)
    if is_wide and request.is_bars and "symbol" not in found and found.keys() & asked:
        is_wide = False  # opens, highs and lows, but no close
    numeric = others if pairs else asked & found.keys()
    table.percents = type_numbers(
        block,
        required=list(numeric),
        optional=[] if request.as_text else [name for name in others if name not in numeric],
        lenient=request.lenient and not is_wide,
    )
    if pairs:
        table.columns |= _from_pairs(block, pairs, request)
    elif is_wide and request.wide_as:
        _from_wide(block, request.wide_as, found)
        table.has_unnamed = request.wide_as in block.names
        table.percents = {request.wide_as} if table.percents else set()
    if "symbol" not in block.names and (request.is_bars or several):
        symbols = pl.Series([sheet.symbol for sheet in sheets], dtype=pl.Categorical)
        block.rows = block.rows.with_columns(symbol=pl.lit(symbols).gather(FILE))
        block.notes.append("Symbols come from the names of the files.")
    for name in request.required:
        if name not in block.names:
            raise InputError(missing_column(name, sheets[0].name, block.header))
    if "symbol" in block.names:
        table.symbols = type_symbols(block, stooq=found.get("symbol", "").startswith("<"))
    table.rows = block.rows.drop(LINE, FILE)
    table.notes, table.warnings = block.notes, block.warnings
    return table


def _refuse_anonymous(block: RawRows) -> None:
    """Many different rows to a date are a cross-section. A few are only duplicates."""
    by_file = block.rows.group_by(FILE).agg(pl.n_unique("timestamp"), pl.len())
    dates, rows = by_file.select(pl.sum("timestamp", "len")).collect().row(0)
    if rows > 2 * dates and block.rows.drop(LINE).collect().n_unique() > 2 * dates:
        raise InputError(
            f"{block.source.path} has many rows for each date, and no symbol column. "
            f"{NO_IDENTIFIERS} If one of its columns does name the symbols, set "
            "columns: {symbol: NAME} beside the path."
        )


def _name_columns(block: RawRows, request: Request) -> dict[str, str]:
    source, file, header = block.source, block.sheets[0].name, block.header
    by_key = {name.strip().lower(): name for name in header} | {name: name for name in header}

    def column(name: str, key: str) -> str | None:
        if found := by_key.get(name) or by_key.get(name.strip().lower()):
            return found
        if name.startswith("(") or not block.sheets[0].name.startswith(source.path + "/"):
            turned = " Write our name first, as in close: PX_LAST." * (key.lower() in by_key)
            raise InputError(f"{file} has no column '{name}'.{turned or suggest(name, header)}")
        return None  # the other files of the folder may have it

    ignored = {column(name, "") for name in source.ignore or ()} - {None}
    given = {key: column(name, key) for key, name in (source.columns or {}).items()}
    found = {key: name for key, name in given.items() if name}
    free = [name for name in header if name not in ignored and name not in found.values()]
    wanted = dict.fromkeys([*KEYS, *request.required, *request.optional])
    found |= find_columns(free, [name for name in wanted if name not in found])
    if "timestamp" not in found and "timestamp" in request.required:
        found["timestamp"] = _column_of_dates(block, [n for n in free if n not in found.values()])
    label = next((n for n in free if key_of(n) == "name" and n not in found.values()), None)
    if "symbol" not in found and label and len(block.distinct(label).drop_nulls()) > 1:
        found["symbol"] = label  # one that never changes says less than the file's name
    shadowed = [name for name in found if name in free and name not in found.values()]
    block.rows = block.rows.drop(*filter(None, ignored), *shadowed)
    clock = next((name for name in free if key_of(name) in ("time", "zeit", "uhrzeit")), None)
    if clock and found.get("timestamp", clock) != clock and clock not in found.values():
        block.add_clock(found["timestamp"], clock)
    if len(set(found.values())) < len(found):
        raise InputError(f"{file}: columns gives two names to one column. Give each its own.")
    block.rows = block.rows.rename({name: key for key, name in found.items()})
    if request.is_bars:
        # Second spellings of a field, and figures that are made from its return.
        spare = r"(?i)^(retx|dlretx|dlstcd|dlyretx|mthretx|change ?%|close_time|ignore)$"
        twins = [n for n in block.names if n not in found and meaning(n) in (*found, *KEYS)]
        if found.keys() & {"close", "adj_close", "ret", "fwd_ret"}:
            block.rows = block.rows.drop(*twins, pl.selectors.matches(spare), strict=False)
    block.called = found
    return found


def _column_of_dates(block: RawRows, columns: list[str]) -> str:
    """The one that holds dates, where none is named so."""
    head = block.rows.select(columns).head(20).collect()
    for name in columns:
        cells = [cell.strip() for cell in head[name].drop_nulls().cast(pl.String)]
        is_index = name == columns[0] or name.startswith(UNNAMED)
        dates = [c for c in cells if looks_like_time(c) and (is_index or not c.isdigit())]
        if 2 * len(dates) > len(cells) or key_of(name) == "year":
            if name.startswith("column_"):
                break
            return name
    raise InputError(missing_column("timestamp", block.sheets[0].name, block.header))


def missing_column(name: str, file: str, header: list[str]) -> str:
    shown = [column for column in header if column != SURPLUS]
    if shown[0] == "column_1":
        return (
            f"{file} has no header. Add one, or name its columns beside its path: "
            "columns: {timestamp: column_1, close: column_2}. Dates must run down a column."
        )
    return (
        f"{file} has no '{name}' column; it has {listing(shown, 12)}. If one of these is "
        f"it, say so beside the path: columns: {{{name}: NAME}}."
    )


def _from_pairs(
    block: RawRows, pairs: dict[str, tuple[str, str]], request: Request
) -> dict[str, str]:
    """A column for each field and symbol becomes a row for each symbol."""
    fields = list(dict.fromkeys(name for name, _ in pairs.values()))
    found = find_columns(fields, [*request.required, *request.optional])
    ours = {name: key for key, name in found.items()}
    by_symbol: defaultdict[str, list[pl.Expr]] = defaultdict(list)
    for column, (name, symbol) in pairs.items():
        by_symbol[symbol].append(pl.col(column).cast(pl.Float64).alias(ours.get(name, name)))
    wide = block.rows.collect()
    parts = [
        wide.select(
            pl.selectors.by_name(_CARRIED, require_all=False),
            *columns,
            symbol=pl.lit(symbol, pl.Categorical),
        )
        for symbol, columns in by_symbol.items()
    ]
    block.rows = pl.concat(parts, how="diagonal").lazy()
    block.notes.append("There is a column for each field and symbol.")
    return found


def _from_wide(block: RawRows, value: str, found: dict[str, str]) -> None:
    """A column for each symbol becomes a row for each; beside symbols, one column is the value."""
    numbers = block.rows.select(pl.selectors.numeric().exclude(*KEYS, LINE, FILE))
    others = numbers.collect_schema().names()
    if "symbol" in found or not others:
        if len(others) == 1 and not meaning(others[0]) and "value" in (value, key_of(others[0])):
            block.rows = block.rows.rename({others[0]: value})
            found[value] = others[0]
    elif len(others) == 1 and key_of(others[0]) in ("value", "level", "0"):
        block.rows = block.rows.rename({others[0]: value})
        found[value] = others[0]
    else:
        index = [name for name in _CARRIED if name in block.rows.collect_schema()]
        wide = block.rows.with_columns(pl.selectors.by_name(others).cast(pl.Float64)).collect()
        long = wide.unpivot(others, index=index, variable_name="symbol", value_name=value)
        if block.sheets[0].form != "a frame" and all(name.islower() for name in others):
            long = long.with_columns(pl.col("symbol").str.to_uppercase())
        block.rows = (long if value == "value" else long.drop_nulls(value)).lazy()
        if words := [name for name in wide.columns if name not in (*others, *index)]:
            block.warnings.append(f"{block.sheets[0].name}: text, and left out: {listing(words)}.")
        block.notes.append("There is a column for each symbol.")


def _stacked(tables: list[LongTable], source: Source) -> LongTable:
    first, *others = tables
    if not others:
        return first
    if len({table.rows.collect_schema().get("timestamp") for table in tables}) > 1:
        raise InputError(f"{source.path} mixes files of dates with files of times. Keep one kind.")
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
