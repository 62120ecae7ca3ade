"""Writing the files of a run directory."""

import io
import json
import os
import platform
import sys
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import polars as pl
import yaml

from netedge.core.version import __version__
from netedge.runtime.tasks import on_threads
from netedge.store.manifest import FORMAT_VERSION, MANIFEST, checksums
from netedge.store.run import CONFIG, CSV_TABLES

_LIBRARIES = ("numpy", "polars", "scipy", "sklearn", "lightgbm", "cvxpy", "pydantic")
_FORMULA = r"^([=+\-@\t\r])"


def write_tables(folder: Path, tables: Mapping[str, pl.DataFrame]) -> dict[str, pl.DataFrame]:
    """Gives them as they were written, with null for NaN."""

    def write(name: str) -> pl.DataFrame:
        table = tables[name].with_columns(pl.selectors.float().fill_nan(None))
        # Through memory, so that a full disk is Python's OSError and not a Polars error.
        table.write_parquet(content := io.BytesIO(), compression="snappy")
        path = folder / f"{name}.parquet"
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.getbuffer())
        if name in CSV_TABLES:
            write_text(folder / f"{name}.csv", spreadsheet_safe(table).write_csv())
        return table

    return dict(zip(tables, on_threads(write, tables), strict=True))


def spreadsheet_safe(table: pl.DataFrame) -> pl.DataFrame:
    """With an apostrophe before any text that a spreadsheet would run as a formula."""
    headers = pl.Series(table.columns).str.replace(_FORMULA, "'$1")
    safe = table.with_columns(pl.selectors.string().str.replace(_FORMULA, "'$1"))
    return safe.rename(dict(zip(table.columns, headers, strict=True)))


def write_text(path: Path, text: str) -> None:
    path.write_text(text, encoding="utf-8", newline="\n")


def write_whole(path: Path, pieces: Iterable[bytes]) -> None:
    """Replace a file all at once, or not at all."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with draft.open("wb") as file:
            file.writelines(pieces)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_json(path: Path, values: Mapping[str, Any]) -> None:
    write_text(path, json.dumps(values, indent=2, ensure_ascii=False, default=str) + "\n")


def write_config(folder: Path, config: Mapping[str, Any]) -> None:
    text = yaml.dump(
        dict(config), Dumper=_Dumper, sort_keys=False, allow_unicode=True, default_flow_style=None
    )
    write_text(folder / CONFIG, text)


def write_manifest(folder: Path, facts: Mapping[str, Any]) -> None:
    loaded = {name: sys.modules[name].__version__ for name in _LIBRARIES if name in sys.modules}
    versions = {"netedge": __version__, "python": platform.python_version(), **loaded}
    created = datetime.now(UTC).isoformat(timespec="seconds")
    head = {"format_version": FORMAT_VERSION, "created": created}
    tail = {"versions": versions, "checksums": checksums(folder)}
    write_json(folder / MANIFEST, {**head, **facts, **tail})


class _Dumper(yaml.SafeDumper):
    """Quotes text that looks like a number to any reader: `1e5` is one to ours."""

    def represent_str(self, data: str) -> yaml.ScalarNode:
        quoted = data[:1] in tuple("0123456789+-.") and not data.isalpha()
        return self.represent_scalar("tag:yaml.org,2002:str", data, "'" if quoted else None)


_Dumper.add_representer(str, _Dumper.represent_str)
