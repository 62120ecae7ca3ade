"""A run directory, opened for reading."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl
import yaml
from polars.exceptions import PanicException, PolarsError

from netedge.core.errors import InputError, listing, suggest
from netedge.core.progress import Warn
from netedge.store.manifest import MANIFEST, checksums, fault_in

CONFIG = "config.yaml"
REPORT = "report.html"
MAIN_TABLES = ("summary", "sweep", "factors", "event_summary")
"""A run's results in a few rows. Each kind of run has one at most."""
CSV_TABLES = (*MAIN_TABLES, "targets", "orders", "stops")


class Run:
    """The files of one run, sweep or other study. Tables are read when first asked for."""

    def __init__(self, path: Path, written: Mapping[str, pl.DataFrame] = {}) -> None:
        """Tables that have just been `written` need not be read back."""
        self.path = path
        self._tables = dict(written)
        try:
            self.manifest: dict[str, Any] = read_json(path / MANIFEST)
        except (OSError, ValueError) as error:
            raise InputError(f"{path} is not a run directory: no readable {MANIFEST}.") from error
        if fault := fault_in(self.manifest):
            raise InputError(f"The run in {path} cannot be read: {fault}.")

    def warn_of_changes(self, warn: Warn) -> None:
        """Runs of format 1 have no checksums, so nothing can be said of them."""
        if written := self.manifest.get("checksums"):
            found = checksums(self.path)
            if changed := [name for name in written if found.get(name) != written[name]]:
                warn(
                    f"Since the run in {self.path} was written, these were changed or removed: "
                    f"{listing(changed)}. What is shown may not be what the run found."
                )

    @cached_property
    def config(self) -> dict[str, Any]:
        return self._document(CONFIG, lambda path: yaml.load(path.read_bytes(), yaml.CSafeLoader))

    @cached_property
    def verdict(self) -> dict[str, Any]:
        """The content of `verdict.json`; empty for a kind of run that has none."""
        return self._document("verdict.json", read_json) if "outcomes" in self.manifest else {}

    def _document(self, name: str, parse: Callable[[Path], Any]) -> dict[str, Any]:
        try:
            return dict(parse(self.path / name))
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
            except (OSError, PolarsError, PanicException) as error:
                hint = "" if self.has(name) else suggest(name, self.tables)
                raise InputError(f"{self.path} has no readable {name}.parquet.{hint}") from error
        return self._tables[name]


def read_json(path: Path) -> Any:
    def refuse(text: str) -> None:
        raise ValueError(f"{text} is not a number in JSON")

    return json.loads(path.read_bytes(), parse_constant=refuse)


@contextmanager
def reading(*runs: Run) -> Iterator[None]:
    """Around code that draws on past runs' files, and trusts their keys, columns and types.

    The same code drew each run's pages when it was written, so a failure now lies in the files.
    """
    try:
        yield
    except InputError, OSError, MemoryError:
        raise
    except (Exception, PanicException) as error:
        cause = f"{type(error).__name__}: {error}".splitlines()[0][:120]
        raise InputError(
            f"The run in {' or in '.join(str(run.path) for run in runs)} cannot be read: its files "
            f"were edited or are damaged ({cause}). To make it anew, give its {CONFIG} to the "
            "command that wrote it."
        ) from error
