"""Which files a source names, and what identifies their content."""

import bz2
import csv
import glob
import gzip
import hashlib
import lzma
import sys
import zipfile
import zlib
from collections.abc import Iterator
from compression import zstd
from contextlib import contextmanager
from pathlib import Path, PurePath
from urllib.parse import unquote

import polars as pl
import xxhash

from netedge.core.errors import InputError, suggest
from netedge.core.settings import SAMPLE_PREFIX
from netedge.data.readers.frames import FramePath
from netedge.data.readers.names import meaning
from netedge.data.settings import Source
from netedge.runtime.fingerprint import own_code
from netedge.runtime.tasks import content_key, on_threads

PARQUET = (".parquet", ".pq")
ARROW = (".arrow", ".arrows", ".feather", ".ipc")
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_TEXT = (".csv", ".tsv", ".txt", ".dat")
UNPACK = {
    ".gz": gzip.decompress,
    ".bz2": bz2.decompress,
    ".xz": lzma.decompress,
    ".zst": zstd.decompress,
}
_TABLES = (*PARQUET, *ARROW, *WORKBOOKS, *_TEXT, *UNPACK, ".zip")
# Given more code pages, the library takes a table of pounds for Russian and Spanish for Chinese.
_ENCODINGS = "ascii utf-8 utf-8-sig utf-16 utf-16-le utf-16-be cp1252 latin-1"
_UNREADABLE = (
    *(pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError, EOFError, ValueError),
    *(zipfile.BadZipFile, zlib.error, lzma.LZMAError, zstd.ZstdError, csv.Error),
)


@contextmanager
def reading(name: str) -> Iterator[None]:
    """A library's complaint about a file, as a message."""
    try:
        yield
    except _UNREADABLE as error:
        reason = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise InputError(f"{name} cannot be read: {reason[:200].rstrip('.')}.") from error


def as_utf8(content: bytes) -> bytes:
    import chardet

    found = chardet.detect(content, include_encodings=_ENCODINGS.split(), max_bytes=sys.maxsize)
    if not found["encoding"]:
        raise ValueError("it is not text")
    return content.decode(found["encoding"]).encode()


def if_garbled(quoted: str) -> str:
    """To follow a message that quotes a file."""
    return "" if quoted.isascii() else " If these letters are garbled, save the file as UTF-8."


def find_files(location: str) -> list[Path]:
    path = Path(location)
    with reading(location):
        if path.is_file():
            return [path]
        if path.is_dir():
            found = [file for file in path.rglob("*") if not is_aside(file.relative_to(path))]
        else:
            # Only the part that is no existing folder is a pattern: folders have brackets too.
            root = next(folder for folder in path.parents if folder.is_dir())
            if not glob.has_magic(pattern := str(path.relative_to(root))):
                near = suggest(path.name, [file.name for file in root.iterdir()])
                near = near if "Did you" in near and root == path.parent else ""
                raise InputError(
                    f"{path} does not exist.{near} Paths are relative to the file that names them."
                )
            found = [file for file in root.glob(pattern) if not file.name.startswith(".")]
            found = [file for file in found if file.suffix.lower() in _TABLES]
    if not (files := sorted(file for file in found if file.is_file())):
        raise InputError(f"{path} has no files of data: CSV, parquet, Arrow, xlsx or zip.")
    return files


def fingerprint(source: Source) -> str:
    """The 128-bit XXH3 of a file; of several, a digest of their names and contents.

    SHA-256 would take longer than reading a parquet file does.
    """
    if isinstance(source.path, FramePath):
        return source.path.digest
    if source.path.startswith(SAMPLE_PREFIX):
        return content_key(source.path, own_code())

    def digest(path: Path) -> str:
        with reading(str(path)), path.open("rb") as file:
            return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()

    files = find_files(source.path)
    if files == [Path(source.path)]:
        return digest(files[0])
    names = [(file.name, file.parent.name, partitions(file, source)) for file in files]
    return content_key(names, list(on_threads(digest, files)))


def is_aside(path: PurePath) -> bool:
    """Hidden files, lock files, markers such as `_SUCCESS`, and notes."""
    hidden = any(part.startswith((".", "_", "~$")) for part in path.parts)
    is_note = path.stem.lower() in ("readme", "license", "notes")
    return hidden or is_note or path.suffix.lower() not in _TABLES


def partitions(file: Path, source: Source) -> dict[str, str]:
    """The keys that a partitioned table keeps in folder names, such as `symbol=SPY`."""
    if "=" not in str(file.parent):
        return {}
    outside = [part for part in Path(source.path).parts if not glob.has_magic(part)]
    pairs = (part.partition("=") for part in file.parent.parts if part not in outside)
    return {
        key: unquote(value)
        for key, equals, value in pairs
        if equals and (meaning(key) == "symbol" or key.lower() in ("date", "timestamp", "dt"))
    }
