"""A source's files, each opened as cells under a header. Nothing here knows what they mean."""

import bz2
import glob
import gzip
import hashlib
import io
import logging
import lzma
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path, PurePath
from urllib.parse import unquote

import polars as pl

from netedge.core.errors import InputError, suggest
from netedge.core.settings import SAMPLE_PREFIX
from netedge.core.tasks import content_key, on_threads
from netedge.core.version import __version__
from netedge.data.frames import FramePath
from netedge.data.layout import Layout, Row, find_layout, find_separator, split_lines
from netedge.data.names import KEYS, meaning, symbol_in_name
from netedge.data.samples import sample_table
from netedge.data.settings import Source

UNNAMED = "unnamed_"
"""Leads the name that a column with an empty header gets."""
SURPLUS = UNNAMED + "surplus"
"""Holds what a line has beyond the header's last column."""
DAMAGED = "\ufffd"
"""What is left of a character that was not UTF-8."""
NOT_UTF8 = "is not UTF-8 text. Save it as UTF-8 (in Excel: CSV UTF-8)."

_PARQUET = (".parquet", ".pq")
_ARROW = (".arrow", ".arrows", ".feather", ".ipc")
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_TEXT = (".csv", ".tsv", ".txt", ".dat")
_UNPACK = {".gz": gzip.decompress, ".bz2": bz2.decompress, ".xz": lzma.decompress}
_TABLES = (*_PARQUET, *_ARROW, *_WORKBOOKS, *_TEXT, *_UNPACK, ".zst", ".zip")
_HEAD_LINES = 120
_PLAIN_NUMBER = re.compile(r"([-+]?(0|[1-9]\d*)(\.\d*)?([eE][-+]?\d+)?|nan|NaN)?")
_UNREADABLE = (
    *(pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError, EOFError, ValueError),
    *(zipfile.BadZipFile, zlib.error, lzma.LZMAError),
)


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


@contextmanager
def reading(name: str) -> Iterator[None]:
    """A library's complaint about a file, as a message."""
    try:
        yield
    except _UNREADABLE as error:
        reason = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise InputError(f"{name} cannot be read: {reason.rstrip('.')}.") from error


def find_files(location: str) -> list[Path]:
    path = Path(location)
    with reading(location):
        if path.is_file():
            return [path]
        if path.is_dir():
            found = [file for file in path.rglob("*") if not _is_aside(file.relative_to(path))]
        else:
            # Only the part that is no existing folder is a pattern: folders have brackets too.
            root = next(folder for folder in path.parents if folder.is_dir())
            if not glob.has_magic(pattern := str(path.relative_to(root))):
                near = suggest(path.name, [file.name for file in root.iterdir()])
                near = near if "Did you" in near and root == path.parent else ""
                raise InputError(
                    f"{path} does not exist.{near} Paths are relative to the file that names them."
                )
            found = [file for file in root.glob(pattern) if not file.name.startswith(".")]
            found = [file for file in found if file.suffix.lower() in _TABLES]
    if not (files := sorted(file for file in found if file.is_file())):
        raise InputError(f"{path} has no files of data: CSV, parquet, Arrow, xlsx or zip.")
    return files


def fingerprint(source: Source) -> str:
    """The SHA-256 of a file; of several, that of their names and contents."""
    if isinstance(source.path, FramePath):
        return source.path.digest
    if source.path.startswith(SAMPLE_PREFIX):
        return content_key(source.path, __version__)

    def digest(path: Path) -> str:
        with reading(str(path)), path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    files = find_files(source.path)
    if files == [Path(source.path)]:
        return digest(files[0])
    names = [(file.name, file.parent.name, _partitions(file, source)) for file in files]
    return hashlib.sha256(repr((names, list(on_threads(digest, files)))).encode()).hexdigest()


def open_sheets(source: Source, *, as_text: bool) -> list[Sheet]:
    """Those that are empty have no columns. With `as_text`, no text is taken for a number."""
    if isinstance(source.path, FramePath):
        return [Sheet("The frame", "ASSET", source.path.frame.lazy(), "a frame")]
    if source.path.startswith(SAMPLE_PREFIX):
        cells = sample_table(source.path.removeprefix(SAMPLE_PREFIX)).lazy()
        return [Sheet(source.path, "SAMPLE", cells, "a simulated sample")]

    def sheets_of(file: Path) -> list[Sheet]:
        folder = "" if str(file) == source.path else file.parent.name
        parts = {key: pl.lit(value) for key, value in _partitions(file, source).items()}
        return [
            replace(sheet, cells=sheet.cells.with_columns(**parts)) if parts else sheet
            for sheet in _open(file, file, folder, source, as_text)
        ]

    return [sheet for sheets in on_threads(sheets_of, find_files(source.path)) for sheet in sheets]


def _is_aside(path: PurePath) -> bool:
    """Hidden files, lock files, markers such as `_SUCCESS`, and notes."""
    hidden = any(part.startswith((".", "_", "~$")) for part in path.parts)
    is_note = path.stem.lower() in ("readme", "license", "notes")
    return hidden or is_note or path.suffix.lower() not in _TABLES


def _partitions(file: Path, source: Source) -> dict[str, str]:
    """The keys that a partitioned table keeps in folder names, such as `symbol=SPY`."""
    outside = [part for part in Path(source.path).parts if not glob.has_magic(part)]
    pairs = (part.partition("=") for part in file.parent.parts if part not in outside)
    return {
        key: unquote(value)
        for key, equals, value in pairs
        if equals and (meaning(key) == "symbol" or key.lower() in ("date", "timestamp", "dt"))
    }


def _open(
    content: Path | bytes, path: PurePath, folder: str, source: Source, as_text: bool
) -> list[Sheet]:
    name, suffix, symbol = str(path), path.suffix.lower(), symbol_in_name(path.name, folder)
    with reading(name):
        if suffix in _PARQUET:
            cells = pl.scan_parquet(content, glob=False, hive_partitioning=False)
            cells.collect_schema()
            return [Sheet(name, symbol, cells, "parquet", is_lazy=True)]
        if suffix == ".arrows":
            return [Sheet(name, symbol, pl.read_ipc_stream(content).lazy(), "Arrow")]
        if suffix in _ARROW:
            cells = pl.scan_ipc(content, glob=False, hive_partitioning=False)
            cells.collect_schema()
            return [Sheet(name, symbol, cells, "Arrow", is_lazy=True)]
        if suffix in _WORKBOOKS:
            return _open_workbook(content, name, symbol, source)
        if suffix == ".zip":
            with zipfile.ZipFile(
                content if isinstance(content, Path) else io.BytesIO(content)
            ) as zip_:
                members = [m for m in sorted(zip_.namelist()) if not _is_aside(PurePath(m))]
                return [
                    sheet
                    for member in members
                    if not member.lower().endswith(".zip")
                    for sheet in _open(zip_.read(member), path / member, folder, source, as_text)
                ]
        if suffix in _UNPACK:
            content = _UNPACK[suffix](
                content.read_bytes() if isinstance(content, Path) else content
            )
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
    given = {column for key, column in (source.columns or {}).items() if key in KEYS}
    schema = {
        column: _type_of(column in given or meaning(column) in KEYS, index, data, plain)
        for index, column in enumerate(names)
    }
    options = {"separator": separator, "skip_lines": layout.start, "eol_char": line_end}
    try:
        cells = scan(schema, **options).collect()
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


def _type_of(is_key: bool, index: int, data: Sequence[Row], plain: bool) -> pl.DataType:
    """What to parse a column as. Categories spare the work on dates and symbols that repeat."""
    cells = {row[index] for row in data if index < len(row)}
    if plain and not is_key and index and all(map(_PLAIN_NUMBER.fullmatch, cells)):
        return pl.Float64()
    is_distinct = len(cells) == len(data) and any(len(cell) > 10 for cell in cells)
    return pl.Categorical() if is_key and not is_distinct else pl.String()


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
