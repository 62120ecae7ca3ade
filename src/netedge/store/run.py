"""A run directory, opened for reading."""

import json
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl
import yaml

from netedge.core.errors import InputError, suggest

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
CONFIG = "config.yaml"
REPORT = "report.html"
MAIN_TABLES = ("summary", "sweep", "factors")
"""A run's results in a few rows. Each kind of run has one at most."""
CSV_TABLES = (*MAIN_TABLES, "targets", "orders")


class Run:
    """The files of one run, sweep or other study. Tables are read when first asked for."""

    def __init__(self, path: Path, written: Mapping[str, pl.DataFrame] = {}) -> None:
        """Tables that have just been `written` need not be read back."""
        self.path = path
        self._tables = dict(written)
        try:
            self.manifest: dict[str, Any] = json.loads((path / MANIFEST).read_bytes())
            version = int(self.manifest["format_version"])
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(f"{path} is not a run directory: no readable {MANIFEST}.") from error
        if version > FORMAT_VERSION:
            raise InputError(f"{path} has format {version}, which needs a later netedge.")

    @cached_property
    def config(self) -> dict[str, Any]:
        return self._document(CONFIG, lambda content: yaml.load(content, yaml.CSafeLoader))

    @cached_property
    def verdict(self) -> dict[str, Any]:
        """The content of `verdict.json`; empty for a kind of run that has none."""
        return self._document("verdict.json", json.loads) if "outcomes" in self.manifest else {}

    def _document(self, name: str, parse: Callable[[bytes], Any]) -> dict[str, Any]:
        try:
            return dict(parse((self.path / name).read_bytes()))
        except (OSError, ValueError, TypeError, yaml.YAMLError) as error:
            raise InputError(f"{self.path} has no readable {name}.") from error

    @property
    def tables(self) -> list[str]:
        return sorted(path.stem for path in self.path.glob("*.parquet"))

    def has(self, table: str) -> bool:
        return (self.path / f"{table}.parquet").is_file()

    def table(self, name: str) -> pl.DataFrame:
        if name not in self._tables:
            try:
                self._tables[name] = pl.read_parquet(self.path / f"{name}.parquet", glob=False)
            except (OSError, pl.exceptions.PolarsError) as error:
                hint = "" if self.has(name) else suggest(name, self.tables)
                raise InputError(f"{self.path} has no readable {name}.parquet.{hint}") from error
        return self._tables[name]
