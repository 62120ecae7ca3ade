"""Each file opened as cells under a header. Nothing here knows what they mean."""

import io
import logging
import re
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path, PurePath

import polars as pl

from netedge.core.errors import InputError, suggest
from netedge.core.settings import SAMPLE_PREFIX
from netedge.data.readers import files
from netedge.data.readers.frames import FramePath
from netedge.data.readers.known import VENDORS, Vendor
from netedge.data.readers.layout import Layout, Row, find_layout, find_separator, split_lines
from netedge.data.readers.names import KEYS, UNNAMED, meaning, symbol_in_name
from netedge.data.samples.markets import sample_table
from netedge.data.settings import Source

type FindLayout = Callable[[Iterable[Row]], Layout]

_HEAD_LINES = 120


@dataclass(frozen=True, eq=False)
class Sheet:
    """One file, or one sheet of a workbook."""

    name: str
    """For messages."""
    symbol: str
    """The one that it is named after."""
    form: str
    """Such as `parquet`, or `text separated by ';'`."""
    header: tuple[str, ...]
    """Nothing, if the sheet is empty."""
    cells: pl.LazyFrame | bytes
    """Text is kept as its lines below the header, in UTF-8."""
    first_line: int = 1
    separator: str = ""
    vendor: Vendor | None = None
    constants: Mapping[str, str] = field(default_factory=dict)
    """Columns that its folders or its header give, such as `symbol`."""


def open_sheets(source: Source, find: FindLayout = find_layout) -> list[Sheet]:
    if isinstance(source.path, FramePath):
        return [_typed("The frame", "ASSET", "a frame", source.path.frame.lazy())]
    if source.path.startswith(SAMPLE_PREFIX):
        cells = sample_table(source.path.removeprefix(SAMPLE_PREFIX)).lazy()
        return [_typed(source.path, "SAMPLE", "a simulated sample", cells)]
    return [
        replace(sheet, constants={**sheet.constants, **files.partitions(file, source)})
        for file in files.find_files(source.path)
        for sheet in _open(file, file, file.parent.name * (str(file) != source.path), source, find)
    ]


def _typed(name: str, symbol: str, form: str, cells: pl.LazyFrame, first_line: int = 1) -> Sheet:
    return Sheet(name, symbol, form, tuple(cells.collect_schema()), cells, first_line)


def _open(
    content: Path | bytes, path: PurePath, folder: str, source: Source, find: FindLayout
) -> Iterator[Sheet]:
    name, suffix, symbol = str(path), path.suffix.lower(), symbol_in_name(path.name, folder)
    with files.reading(name):
        if suffix in files.PARQUET:
            cells = pl.scan_parquet(content, glob=False, hive_partitioning=False)
            yield _typed(name, symbol, "parquet", cells)
        elif suffix == ".arrows":
            yield _typed(name, symbol, "Arrow", pl.read_ipc_stream(content).lazy())
        elif suffix in files.ARROW:
            cells = pl.scan_ipc(content, glob=False, hive_partitioning=False)
            yield _typed(name, symbol, "Arrow", cells)
        elif suffix in files.WORKBOOKS:
            yield from _open_workbook(content, name, symbol, source, find)
        elif suffix == ".zip":
            archive = content if isinstance(content, Path) else io.BytesIO(content)
            with zipfile.ZipFile(archive) as zip_:
                for member in sorted(zip_.namelist()):
                    if not files.is_aside(PurePath(member)) and not member.lower().endswith(".zip"):
                        yield from _open(zip_.read(member), path / member, folder, source, find)
        else:
            content = content.read_bytes() if isinstance(content, Path) else content
            content = files.as_utf8(files.UNPACK.get(suffix, bytes)(content))
            yield _open_text(content, path, symbol, find)


def _open_text(content: bytes, path: PurePath, symbol: str, find: FindLayout) -> Sheet:
    if b"\n" not in content[:-1_000_000] and b"\n" not in content[-1_000_000:-1]:
        content = content.replace(b"\r", b"\n")  # as on old Macs
    lines = list(islice(io.BytesIO(content), _HEAD_LINES))
    separator = find_separator(lines)
    layout = find(row for line in lines for row in split_lines([line], separator))
    mark = f"{path.name}\n{b''.join(lines[:1]).decode().strip()[:500]}"
    if vendor := next((vendor for vendor in VENDORS if re.search(vendor.mark, mark)), None):
        layout = replace(layout, names=tuple(vendor.header.split()) or layout.names)
        symbol = re.sub(vendor.file_noise, "", symbol) or symbol
    return Sheet(
        name=str(path),
        symbol=symbol,
        form=f"text separated by {'tabs' if separator == '\t' else repr(separator)}",
        header=_column_names(layout, str(path)),
        cells=content[sum(map(len, lines[: layout.start])) :],
        first_line=layout.start + 1,
        separator=separator,
        vendor=vendor,
        constants=layout.constants,
    )


def _column_names(layout: Layout, file: str) -> tuple[str, ...]:
    names = tuple(name or f"{UNNAMED}{index + 1}" for index, name in enumerate(layout.names))
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"{file} has two columns called '{repeated[0]}'. Rename or remove one.")
    return names


def _open_workbook(
    content: Path | bytes, name: str, symbol: str, source: Source, find: FindLayout
) -> Sequence[Sheet]:
    import fastexcel

    logging.getLogger("fastexcel.types.dtype").setLevel(logging.ERROR)  # notes on empty columns
    sheets, tables = [], []
    try:
        book = fastexcel.read_excel(content)
        if source.sheet and source.sheet not in book.sheet_names:
            hint = suggest(source.sheet, book.sheet_names)
            raise InputError(f"{name} has no sheet called '{source.sheet}'.{hint}")
        for title in [source.sheet] if source.sheet else book.sheet_names:
            head = book.load_sheet(
                title, header_row=None, skip_rows=0, n_rows=_HEAD_LINES, dtypes="string"
            ).to_polars()
            layout = find([(cell or "").strip() for cell in row] for row in head.rows())
            if not (names := _column_names(layout, name)):
                continue
            cells = book.load_sheet(
                title, header_row=None, skip_rows=layout.start, schema_sample_rows=None
            ).to_polars()
            cells = cells.rename(dict(zip(cells.columns, names, strict=False)))
            place = f"{name}, sheet {title}"
            sheet = _typed(place, title.upper(), "a workbook", cells.lazy(), layout.start + 1)
            sheets.append(replace(sheet, constants=layout.constants))
            if (layout.is_dated or set(map(meaning, names)) & set(KEYS)) and cells.height > 1:
                tables.append(sheets[-1])
    except fastexcel.FastExcelError as error:
        raise ValueError(error) from error
    tables = tables or sheets
    return [replace(tables[0], symbol=symbol)] if len(tables) == 1 else tables
