"""Lines of delimited text as cells. Files that share a header are parsed in one go."""

import re
from collections.abc import Sequence
from typing import Any

import polars as pl

from netedge.data.readers.layout import Row, split_lines
from netedge.data.readers.names import FILE, KEYS, SURPLUS, meaning
from netedge.data.settings import Source

_ISO = {
    "%Y-%m-%d": re.compile(r"\d{4}-\d\d-\d\d"),
    "%Y-%m-%d %H:%M:%S": re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d"),
}
_PLAIN_NUMBER = re.compile(r"([-+]?(0|[1-9]\d*)(\.\d*)?([eE][-+]?\d+)?|nan|NaN)?")
_DECIMAL_COMMA = re.compile(r"[-+]?[\d.]*\d,(\d\d?|\d{4,}) ?\D?")


def parse(
    bodies: Sequence[bytes], names: Sequence[str], separator: str, source: Source, *, as_text: bool
) -> pl.DataFrame:
    """With the number of each row's `FILE`. With `as_text`, no text is taken for a number."""
    head = split_lines(bodies[0][:20_000].splitlines()[:-1] or bodies[0].splitlines(), separator)
    plain = not as_text and source.decimal != "comma" and _has_points(head, separator)
    roles = {name: meaning(name) for name in names}
    roles |= {column: key for key, column in (source.columns or {}).items()}
    heads = {name: {row[at] for row in head if at < len(row)} for at, name in enumerate(names)}
    schema = {n: _type_of(roles[n], heads[n], plain and n != names[0]) for n in names}
    times = [
        pl.selectors.by_name(name).str.strptime(pl.Datetime if "%H" in form else pl.Date, form)
        for name in names
        for form, shape in _ISO.items()
        if roles[name] == "timestamp" and not source.date_format
        if heads[name] and all(map(shape.fullmatch, heads[name]))
    ]
    text, numbered = bodies[0], {}
    if len(bodies) > 1:  # each line gets its file's number as a first cell
        leads = (f"\n{number}{separator}".encode() for number in range(len(bodies)))
        lines = (b"\n" + body.removesuffix(b"\n") if body else b"" for body in bodies)
        led = (body.replace(b"\n", lead) for body, lead in zip(lines, leads, strict=True))
        text = b"".join(led)[1:]
        numbered = {FILE: pl.UInt32()}

    def scan(schema: dict[str, pl.DataType], **options: Any) -> pl.LazyFrame:
        rows = pl.scan_csv(
            text,
            has_header=False,
            separator=separator,
            schema=numbered | schema,
            raise_if_empty=False,
            missing_columns="insert",
            **options,
        )
        return rows if numbered else rows.with_columns(pl.lit(0, pl.UInt32).alias(FILE))

    try:
        return scan(schema).with_columns(times).collect()
    except pl.exceptions.PolarsError:  # further down, not every line is like the first ones
        schema = dict.fromkeys([*names, SURPLUS], pl.String())
        return scan(schema, truncate_ragged_lines=True, extra_columns="ignore").collect()


def _has_points(head: Sequence[Row], separator: str) -> bool:
    """Among decimal commas, which go with semicolons, 511.200 is no plain number."""
    cells = [cell for row in head for cell in row]
    if separator == ",":
        return not any(map(_DECIMAL_COMMA.fullmatch, cells))
    shown = any(re.fullmatch(r"-?\d+\.(\d\d?|\d{4,})", cell) for cell in cells)
    return shown and not any("," in cell for cell in cells)


def _type_of(role: str | None, cells: set[str], plain: bool) -> pl.DataType:
    """What to parse a column as, going by its first cells."""
    if plain and role not in KEYS and all(map(_PLAIN_NUMBER.fullmatch, cells)):
        return pl.Float64()
    return pl.Categorical() if role == "symbol" else pl.String()
