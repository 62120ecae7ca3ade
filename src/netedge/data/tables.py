"""A source as a long table, with `timestamp` and `symbol` typed."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from netedge.core.errors import InputError, listing, suggest
from netedge.core.settings import SAMPLE_PREFIX
from netedge.core.tasks import content_key
from netedge.core.version import __version__
from netedge.data.samples import sample_table
from netedge.data.settings import Source


def read_table(source: Source, required: Sequence[str]) -> pl.LazyFrame:
    """The table, lazily where the format allows, so that a wide file is read column by column.

    `timestamp` comes out as a Date, or as a naive Datetime in UTC and microseconds.
    """
    try:
        table = _open(source.path)
        schema = table.collect_schema()
        for name in required:
            if name not in schema:
                raise InputError(f"{source.path} has no '{name}' column.{suggest(name, schema)}")
        if "symbol" in schema:
            table = table.with_columns(pl.col("symbol").cast(pl.String))
        if "timestamp" in schema:
            table = table.with_columns(_typed_time(table))
    except pl.exceptions.PolarsError as error:
        raise InputError(f"{source.path} cannot be read: {str(error).splitlines()[0]}") from error
    return table


def fingerprint(source: Source) -> str:
    """The SHA-256 of the source's content."""
    if source.path.startswith(SAMPLE_PREFIX):
        return content_key(source.path, __version__)
    with Path(source.path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def refuse_conflicts(rows: pl.DataFrame, source: Source) -> None:
    """Rows that share a timestamp and symbol must agree."""
    keys = [name for name in ("symbol", "timestamp") if name in rows.columns]
    distinct = rows.unique()
    conflicts = distinct.filter(distinct.select(keys).is_duplicated()).select(keys).unique()
    if conflicts.height:
        named = listing(" on ".join(map(str, row)) for row in conflicts.sort(keys).rows())
        raise InputError(f"{source.path} has rows that disagree for {named}. Keep one row of each.")


def _open(location: str) -> pl.LazyFrame:
    if location.startswith(SAMPLE_PREFIX):
        return sample_table(location.removeprefix(SAMPLE_PREFIX)).lazy()
    path = Path(location)
    if not path.is_file():
        raise InputError(f"{path} does not exist. Paths are relative to the file that names them.")
    if path.suffix == ".parquet":
        return pl.scan_parquet(path, glob=False)
    text = {"symbol": pl.String, "timestamp": pl.String}
    return pl.read_csv(path, schema_overrides=text, infer_schema_length=None).lazy()


def _typed_time(table: pl.LazyFrame) -> pl.Expr:
    time, dtype = pl.col("timestamp"), table.collect_schema()["timestamp"]
    if dtype == pl.Date:
        return time
    if dtype == pl.String:
        time = time.str.to_datetime(time_zone="UTC")
    if table.select((time.dt.truncate("1d") == time).all()).collect().item():
        return time.dt.date()
    return time.dt.convert_time_zone("UTC").dt.replace_time_zone(None).dt.cast_time_unit("us")
