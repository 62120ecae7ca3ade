"""The runs folder: where new runs go, and which are there.

A run is `NAME/ID/`. One that was written elsewhere, with `--out`, leaves `NAME/ID.json` instead,
beside copies of the tables that the trial log needs, so that it still counts once its
directory is gone. Names that start with a dot are work in progress, and are never read.
"""

import json
import os
import secrets
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from netedge.core.errors import InputError, listing
from netedge.core.progress import Warn
from netedge.store.manifest import MANIFEST, fault_in
from netedge.store.run import CONFIG, Run, read_json

LATEST = "latest"
RECORD_TABLES = ("trials", "price_marks")


@dataclass(frozen=True, eq=False)
class Entry:
    """What the runs folder knows of one run."""

    place: Path
    """`NAME/ID` or `NAME/ID.json`, unless it has been renamed."""
    path: Path
    """The run directory, which may be gone if it was elsewhere."""
    manifest: dict[str, Any]

    @property
    def id(self) -> str:
        return str(self.manifest["id"])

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

    def entries(self, unread: Callable[[Path], None] | None = None) -> Iterator[Entry]:
        """Latest first, by the ids in their manifests. A run that was copied is given once.

        `unread` hears of what looks like a run but cannot be read. All else is passed over.
        """
        found: dict[str, Entry] = {}
        for place in sorted(self.root.glob("[!.]*/[!.]*")):
            if entry := _entry_at(place):
                if entry.id not in found or place.name == entry.id:
                    found[entry.id] = entry
            elif unread and _looks_like_a_run(place):
                unread(place)
        return (found[run_id] for run_id in sorted(found, reverse=True))

    def runs(self) -> Iterator[Run]:
        """The runs that can still be opened, latest first."""
        return (run for entry in self.entries() if (run := entry.open()))

    def find(self, text: str | Path, warn: Warn = lambda _: None) -> Run:
        """The run that a path, the start of an id or `latest` stands for."""
        if text == LATEST:
            run = self._latest(warn)
        elif (path := Path(text).expanduser()).exists():
            run = Run(path)
        else:
            run = self._with_id(str(text))
        run.warn_of_changes(warn)
        return run

    def _latest(self, warn: Warn) -> Run:
        unread: list[Path] = []
        run = next(filter(None, (entry.open() for entry in self.entries(unread.append))), None)
        for place in unread:
            if not run or place.name > run.manifest["id"]:
                warn(unread_warning(place))
        if not run:
            raise InputError(f"There is no run in {self.root}. Make one with bt run CONFIG.")
        return run

    def _with_id(self, text: str) -> Run:
        unread: list[Path] = []
        matches = [entry for entry in self.entries(unread.append) if entry.id.startswith(text)]
        if not matches:
            if place := next((place for place in unread if place.name.startswith(text)), None):
                raise InputError(f"The run in {place} cannot be read: {_why_unread(place)}.")
            raise InputError(
                f"'{text}' is not a run directory, nor the start of an id in {self.root}. "
                "bt runs lists them."
            )
        if len(matches) > 1:
            ids = listing(entry.id for entry in matches)
            raise InputError(f"'{text}' starts {len(matches):,} ids: {ids}. Give more of the id.")
        if run := matches[0].open():
            return run
        raise InputError(
            f"Run {matches[0].id} was written to {matches[0].path}, and is gone or damaged."
        )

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


def unread_warning(place: Path) -> str:
    return f"The run in {place} is passed over: {_why_unread(place)}."


def _content_of(place: Path) -> tuple[Path, Any]:
    """The run directory that a place in the runs folder stands for, and its manifest."""
    if place.is_dir():
        return place, read_json(place / MANIFEST)
    if place.suffix != ".json":
        raise ValueError(f"{place} is no note")
    note = read_json(place)
    return Path(note["path"]), note["manifest"]


def _entry_at(place: Path) -> Entry | None:
    with suppress(OSError, ValueError, KeyError, TypeError):
        path, manifest = _content_of(place)
        if not fault_in(manifest):
            return Entry(place, path, manifest)
    return None


def _why_unread(place: Path) -> str | None:
    with suppress(OSError, ValueError, KeyError, TypeError):
        return fault_in(_content_of(place)[1])
    return f"it has no readable {MANIFEST}" if place.is_dir() else "the file is damaged"


def _looks_like_a_run(place: Path) -> bool:
    if place.suffix == ".json":
        return place.name[:8].isdigit()  # as an id begins
    return any((place / name).exists() for name in (MANIFEST, CONFIG, "trials.parquet"))


def new_run_id() -> str:
    """Sorts by time, and differs between runs that start at once."""
    now = datetime.now(UTC)
    return f"{now:%Y%m%d-%H%M%S}-{now.microsecond // 1000:03}{secrets.token_hex(2)}"


def require_writable(folder: Path) -> None:
    """Whether it is there yet or not. Nothing is left behind."""
    with writing(folder):
        folder = folder.absolute()
        nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
        tempfile.TemporaryFile(prefix=".", dir=nearest).close()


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
