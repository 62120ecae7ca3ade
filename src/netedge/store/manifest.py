"""What a run's `manifest.json` must hold. People edit these files, and disks damage them."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Annotated, Any, NotRequired, TypedDict

import xxhash
from pydantic import Field, TypeAdapter, ValidationError

FORMAT_VERSION = 2
MANIFEST = "manifest.json"

_Count = Annotated[int, Field(ge=0, lt=10**15)]


class _Study(TypedDict):
    prices: str
    start: str
    end: str


class _TrialLogEntry(TypedDict):
    files: list[str]
    start: str
    end: str
    prior_trials: _Count
    trials: str
    price_marks: str


class _Holdout(TypedDict):
    strategy: str
    sharpe_net: float | None


class _Manifest(TypedDict):
    """The keys that commands read while they list or count runs. There may be others."""

    format_version: int
    id: str
    name: str
    kind: str
    created: str
    warnings: list[str]
    simulated: NotRequired[bool]
    inputs: NotRequired[dict[str, str]]
    checksums: NotRequired[dict[str, str]]
    outcomes: NotRequired[dict[str, _Count]]
    study: NotRequired[_Study]
    record: NotRequired[_TrialLogEntry]
    holdout: NotRequired[_Holdout]


@cache
def _validator() -> TypeAdapter[_Manifest]:
    return TypeAdapter(_Manifest)


def fault_in(manifest: Any) -> str | None:
    """Why a manifest cannot be used, if it cannot."""
    version = manifest.get("format_version") if isinstance(manifest, dict) else None
    if isinstance(version, int) and version > FORMAT_VERSION:
        return f"it has format {version}, which needs a later netedge"
    try:
        _validator().validate_python(manifest, strict=True)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])) or "the whole file"
        return f"its {MANIFEST} is damaged ({where}: {first['msg'].lower()})"
    needed = {"simulated": "record" in manifest, "holdout": manifest["kind"] == "holdout"}
    for key, is_needed in needed.items():
        if is_needed and key not in manifest:
            return f"its {MANIFEST} is damaged ({key}: field required)"
    return None


def checksums(folder: Path) -> dict[str, str]:
    """Of the files that a run's results are read from."""
    return {path.name: _checksum(path) for path in sorted(_sources(folder))}


def _sources(folder: Path) -> Iterator[Path]:
    for path in folder.iterdir():
        if (
            path.suffix in (".parquet", ".json", ".yaml")
            and path.name != MANIFEST
            and path.is_file()
        ):
            yield path


def _checksum(path: Path) -> str:
    digest = xxhash.xxh3_64()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()
