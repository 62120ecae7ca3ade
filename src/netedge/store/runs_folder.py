"""The runs folder: where new runs go, and which are there.

A run is `NAME/ID/`. One that was written elsewhere, with `--out`, leaves `NAME/ID.json` instead.
Names that start with a dot are work in progress, and are never read.
"""

import json
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from netedge.core.errors import InputError
from netedge.store.run import MANIFEST, Run


@dataclass(frozen=True)
class RunsFolder:
    root: Path

    @classmethod
    def at(cls, path: str | Path | None = None) -> "RunsFolder":
        return cls(Path(path or os.environ.get("BT_RUNS_DIR") or "runs"))

    def runs(self) -> Iterator[Run]:
        """The runs that can still be opened, latest first."""
        entries = self.root.glob("[!.]*/[!.]*")
        for entry in sorted(entries, key=lambda entry: entry.name, reverse=True):
            try:
                path = Path(json.loads(entry.read_bytes())["path"]) if entry.is_file() else entry
                if (run := Run(path)).manifest.get("id") == entry.name.removesuffix(".json"):
                    yield run
            except (InputError, OSError, ValueError, KeyError, TypeError):
                continue

    def note_elsewhere(self, name: str, run_id: str, path: Path) -> None:
        entry = self.root / name / f"{run_id}.json"
        with writing(entry):
            entry.parent.mkdir(parents=True, exist_ok=True)
            draft = entry.with_name(f".{entry.name}")
            draft.write_text(json.dumps({"path": str(path.absolute())}), encoding="utf-8")
            draft.replace(entry)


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
