"""The runs folder: where new runs go, and which are there.

A run is `NAME/ID/`. One that was written elsewhere, with `--out`, leaves `NAME/ID.json` instead,
beside copies of the tables that the record of trials needs, so that it still counts once its
directory is gone. Names that start with a dot are work in progress, and are never read.
"""

import json
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from netedge.core.errors import InputError, listing
from netedge.store.run import MANIFEST, Run

LATEST = "latest"
RECORD_TABLES = ("trials", "price_marks")


@dataclass(frozen=True, eq=False)
class Entry:
    """What the runs folder knows of one run."""

    place: Path
    """`NAME/ID` or `NAME/ID.json`."""
    path: Path
    """The run directory, which may be gone if it was elsewhere."""
    manifest: dict[str, Any]

    @property
    def id(self) -> str:
        return self.place.name.removesuffix(".json")

    def record_table(self, name: str) -> Path:
        if self.place == self.path:
            return self.path / f"{name}.parquet"
        return self.place.with_suffix(f".{name}.parquet")

    def open(self) -> Run | None:
        """None if its directory is gone, or now holds another run."""
        with suppress(InputError):
            if (run := Run(self.path)).manifest.get("id") == self.id:
                return run
        return None


@dataclass(frozen=True)
class RunsFolder:
    root: Path

    @classmethod
    def at(cls, path: str | Path | None = None) -> RunsFolder:
        return cls(Path(path or os.environ.get("BT_RUNS_DIR") or "runs").expanduser())

    def entries(self) -> Iterator[Entry]:
        """Latest first. Whatever else is in the folder is passed over."""
        places = (place for place in self.root.glob("[!.]*/[!.]*") if place.suffix != ".parquet")
        for place in sorted(places, key=lambda place: place.name, reverse=True):
            with suppress(OSError, ValueError, KeyError, TypeError):
                if place.suffix == ".json":
                    note = json.loads(place.read_bytes())
                    entry = Entry(place, Path(note["path"]), note["manifest"])
                else:
                    entry = Entry(place, place, json.loads((place / MANIFEST).read_bytes()))
                if entry.manifest["id"] == entry.id:
                    yield entry

    def runs(self) -> Iterator[Run]:
        """The runs that can still be opened, latest first."""
        return (run for entry in self.entries() if (run := entry.open()))

    def find(self, text: str | Path) -> Run:
        """The run that a path, the start of an id or `latest` stands for."""
        if text == LATEST:
            if run := next(self.runs(), None):
                return run
            raise InputError(f"There is no run in {self.root}. Make one with bt run CONFIG.")
        if (path := Path(text).expanduser()).exists():
            return Run(path)
        matches = [entry for entry in self.entries() if entry.id.startswith(str(text))]
        if not matches:
            raise InputError(
                f"'{text}' is not a run directory, nor the start of an id in {self.root}. "
                "bt runs lists them."
            )
        if len(matches) > 1:
            ids = listing(entry.id for entry in matches)
            raise InputError(f"'{text}' starts {len(matches):,} ids: {ids}. Give more of the id.")
        if run := matches[0].open():
            return run
        raise InputError(f"Run {matches[0].id} was written to {matches[0].path}, and is gone.")

    def note_elsewhere(self, run: Run, path: Path) -> None:
        """Enter a finished run that is about to move to `path`. The note comes last, and whole."""
        place = self.root / run.manifest["name"] / f"{run.manifest['id']}.json"
        entry = Entry(place, path.absolute(), run.manifest)
        with writing(place):
            place.parent.mkdir(parents=True, exist_ok=True)
            for name in filter(run.has, RECORD_TABLES):
                shutil.copyfile(run.path / f"{name}.parquet", entry.record_table(name))
            draft = place.with_name(f".{place.name}")
            note = {"path": str(entry.path), "manifest": run.manifest}
            draft.write_text(json.dumps(note), encoding="utf-8")
            draft.replace(place)


def new_run_id() -> str:
    """Sorts by time, and differs between runs that start at once."""
    now = datetime.now(UTC)
    return f"{now:%Y%m%d-%H%M%S}-{now.microsecond // 1000:03}{secrets.token_hex(2)}"


def require_free(out: Path) -> None:
    with writing(out):
        if out.exists() and (not out.is_dir() or any(out.iterdir())):
            raise InputError(f"{out} exists and is not an empty folder. Choose another --out.")


@contextmanager
def staged(destination: Path) -> Iterator[Path]:
    """A hidden folder to write into, which takes the place of `destination` if all goes well."""
    destination = destination.resolve()
    draft = destination.with_name(f".partial-{secrets.token_hex(6)}")
    with writing(destination):
        try:
            draft.mkdir(parents=True)
            yield draft
            assert (draft / MANIFEST).is_file()
            require_free(destination)
            if destination.exists():
                destination.rmdir()  # which fails if anything was put there meanwhile
            draft.rename(destination)
        finally:
            shutil.rmtree(draft, ignore_errors=True)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error
