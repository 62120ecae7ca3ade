"""Each file opened as cells under a header. Nothing here knows what they mean."""

import io
import logging
import re
import zipfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePath

import polars as pl

from netedge.core.errors import InputError, suggest
from netedge.core.settings import SAMPLE_PREFIX
from netedge.data.readers.files import (
    ARROW,
    PARQUET,
    UNPACK,
    WORKBOOKS,
    find_files,
    is_aside,
    partitions,
    reading,
)
from netedge.data.readers.frames import FramePath
from netedge.data.readers.layout import Layout, Row, find_layout, find_separator, split_lines
from netedge.data.readers.names import KEYS, meaning, symbol_in_name
from netedge.data.samples.markets import sample_table
from netedge.data.settings import Source
from netedge.runtime.tasks import on_threads

UNNAMED = "unnamed_"
"""Leads the name that a column with an empty header gets."""
SURPLUS = UNNAMED + "surplus"
"""Holds what a line has beyond the header's last column."""
DAMAGED = "\ufffd"
"""What is left of a character that was not UTF-8."""
NOT_UTF8 = "is not UTF-8 text. Save it as UTF-8 (in Excel: CSV UTF-8)."

_HEAD_LINES = 120
_ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_PLAIN_NUMBER = re.compile(r"([-+]?(0|[1-9]\d*)(\.\d*)?([eE][-+]?\d+)?|nan|NaN)?")


@dataclass(frozen=True, eq=False)
class Sheet:
    """One file, or one sheet of a workbook."""

    name: str
    """For messages."""
    symbol: str
    """The one that it is named after."""
    cells: pl.LazyFrame
    form: str
    """Such as `parquet`, or `text separated by ';'`."""
    first_line: int = 1
    is_lazy: bool = False


def open_sheets(source: Source, *, as_text: bool) -> list[Sheet]:
    """Those that are empty have no columns. With `as_text`, no text is taken for a number."""
    if isinstance(source.path, FramePath):
        return [Sheet("The frame", "ASSET", source.path.frame.lazy(), "a frame")]
    if source.path.startswith(SAMPLE_PREFIX):
        cells = sample_table(source.path.removeprefix(SAMPLE_PREFIX)).lazy()
        return [Sheet(source.path, "SAMPLE", cells, "a simulated sample")]

    def sheets_of(file: Path) -> list[Sheet]:
        folder = "" if str(file) == source.path else file.parent.name
        parts = {key: pl.lit(value) for key, value in partitions(file, source).items()}
        return [
            replace(sheet, cells=sheet.cells.with_columns(**parts)) if parts else sheet
            for sheet in _open(file, file, folder, source, as_text)
        ]

    return [sheet for sheets in on_threads(sheets_of, find_files(source.path)) for sheet in sheets]


def _open(
    content: Path | bytes, path: PurePath, folder: str, source: Source, as_text: bool
) -> list[Sheet]:
    name, suffix, symbol = str(path), path.suffix.lower(), symbol_in_name(path.name, folder)
    with reading(name):
        if suffix in PARQUET:
            cells = pl.scan_parquet(content, glob=False, hive_partitioning=False)
            cells.collect_schema()
            return [Sheet(name, symbol, cells, "parquet", is_lazy=True)]
        if suffix == ".arrows":
            return [Sheet(name, symbol, pl.read_ipc_stream(content).lazy(), "Arrow")]
        if suffix in ARROW:
            cells = pl.scan_ipc(content, glob=False, hive_partitioning=False)
            cells.collect_schema()
            return [Sheet(name, symbol, cells, "Arrow", is_lazy=True)]
        if suffix in WORKBOOKS:
            return _open_workbook(content, name, symbol, source)
        if suffix == ".zip":
            with zipfile.ZipFile(
                content if isinstance(content, Path) else io.BytesIO(content)
            ) as zip_:
                members = [m for m in sorted(zip_.namelist()) if not is_aside(PurePath(m))]
                return [
                    sheet
                    for member in members
                    if not member.lower().endswith(".zip")
                    for sheet in _open(zip_.read(member), path / member, folder, source, as_text)
                ]
        if suffix in UNPACK:
            content = UNPACK[suffix](content.read_bytes() if isinstance(content, Path) else content)
        return [_open_text(content, name, symbol, source, as_text)]


def _open_text(
    content: Path | bytes, name: str, symbol: str, source: Source, as_text: bool
) -> Sheet:
    def scan(schema: dict[str, pl.DataType], **options: object) -> pl.LazyFrame:
        return pl.scan_csv(
            content,
            has_header=False,
            schema=schema,
            encoding="utf8-lossy",
            glob=False,
            raise_if_empty=False,
            missing_columns="insert",
            **options,  # type: ignore[arg-type]
        )

    whole_lines = scan(
        {"line": pl.String()},
        separator="\x1f",
        quote_char=None,
        truncate_ragged_lines=True,
        extra_columns="ignore",
    )
    lines = whole_lines.head(_HEAD_LINES).collect()["line"].fill_null("").to_list()
    if lines and "\0" in lines[0]:
        raise InputError(f"{name} {NOT_UTF8}")
    line_end = "\r" if len(lines) == 1 and "\r" in lines[0] else "\n"
    lines = lines[0].split("\r", _HEAD_LINES)[:_HEAD_LINES] if line_end == "\r" else lines
    lines = [line.lstrip("\ufeff").replace("\r", "") for line in lines]
    separator = find_separator(lines)
    rows = split_lines(lines, separator)
    form = f"text separated by {'tabs' if separator == chr(9) else repr(separator)}"
    if not any(map(any, rows)):
        return Sheet(name, symbol, pl.LazyFrame(), form)
    layout = find_layout(rows)
    data = rows[layout.start :]
    names = _column_names(layout, data, name)
    # Semicolons go with decimal commas, among which 511.200 is no plain number.
    plain = not as_text and source.decimal != "comma" and (separator == "," or _has_points(data))
    roles = {column: meaning(column) for column in names}
    roles |= {column: key for key, column in (source.columns or {}).items()}
    heads = {name: {row[at] for row in data if at < len(row)} for at, name in enumerate(names)}
    schema = {n: _type_of(roles[n], heads[n], plain and n != names[0]) for n in names}
    days = [
        pl.selectors.by_name(name).str.to_date("%Y-%m-%d")
        for name in names
        if roles[name] == "timestamp" and not source.date_format
        if all(map(_ISO_DAY.fullmatch, heads[name]))
    ]
    options = {"separator": separator, "skip_lines": layout.start, "eol_char": line_end}
    try:
        cells = scan(schema, **options).with_columns(days).collect()
    except pl.exceptions.PolarsError:  # further down, not every line is like the first ones
        schema = dict.fromkeys([*names, SURPLUS], pl.String())
        cells = scan(
            schema, truncate_ragged_lines=True, extra_columns="ignore", **options
        ).collect()
    return Sheet(name, symbol, cells.lazy(), form, layout.start + 1)


def _has_points(data: Sequence[Row]) -> bool:
    cells = [cell for row in data for cell in row]
    shown = any(re.fullmatch(r"-?\d+\.(\d\d?|\d{4,})", cell) for cell in cells)
    return shown and not any("," in cell for cell in cells)


def _type_of(role: str | None, cells: set[str], plain: bool) -> pl.DataType:
    """What to parse a column as, going by its first cells."""
    if plain and role not in KEYS and all(map(_PLAIN_NUMBER.fullmatch, cells)):
        return pl.Float64()
    return pl.Categorical() if role == "symbol" else pl.String()


def _column_names(layout: Layout, data: Sequence[Row], file: str) -> list[str]:
    """As many as the header has, or as the first rows have with empty cells at their end."""
    width = max(
        [len(layout.names), *(len(row) for row in data[:1] if not any(row[len(layout.names) :]))]
    )
    padded = [*layout.names, *[""] * (width - len(layout.names))]
    names = [name or f"{UNNAMED}{index + 1}" for index, name in enumerate(padded)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        cure = f"It {NOT_UTF8}" if DAMAGED in repeated[0] else "Rename or remove one."
        raise InputError(f"{file} has two columns called '{repeated[0]}'. {cure}")
    return names


def _open_workbook(content: Path | bytes, name: str, symbol: str, source: Source) -> list[Sheet]:
    import fastexcel

    logging.getLogger("fastexcel.types.dtype").setLevel(logging.ERROR)  # notes on empty columns
    sheets, has_keys = [], []
    try:
        book = fastexcel.read_excel(content)
        if source.sheet and source.sheet not in book.sheet_names:
            hint = suggest(source.sheet, book.sheet_names)
            raise InputError(f"{name} has no sheet called '{source.sheet}'.{hint}")
        for title in [source.sheet] if source.sheet else book.sheet_names:
            head = book.load_sheet(
                title, header_row=None, skip_rows=0, n_rows=_HEAD_LINES, dtypes="string"
            ).to_polars()
            rows = [[(cell or "").strip() for cell in row] for row in head.rows()]
            if not any(map(any, rows)):
                continue
            layout = find_layout(rows)
            cells = book.load_sheet(
                title, header_row=None, skip_rows=layout.start, schema_sample_rows=None
            ).to_polars()
            names = _column_names(layout, [], name)
            cells = cells.rename(dict(zip(cells.columns, names, strict=False)))
            place = f"{name}, sheet {title}"
            sheets.append(Sheet(place, title.upper(), cells.lazy(), "a workbook", layout.start + 1))
            has_keys.append(any(meaning(column) in KEYS for column in names) and cells.height > 1)
    except fastexcel.FastExcelError as error:
        raise ValueError(error) from error
    tables = [sheet for sheet, is_table in zip(sheets, has_keys, strict=True) if is_table]
    tables = tables or sheets[:1]
    return [replace(tables[0], symbol=symbol)] if len(tables) == 1 else tables
