"""The disk cache: one `.npz` file of arrays for each key.

Loading never runs code, since pickles are refused. The zip format's checksums show damage, and an
entry is renamed into place only when it is whole. Nothing here is worth failing a run for.
"""

import os
import secrets
from contextlib import suppress
from pathlib import Path

import numpy as np
import platformdirs

from netedge.core.errors import InputError
from netedge.runtime.cache import Arrays

_DEFAULT_MEGABYTES = 2000
_ENTRY = "[0-9a-f]" * 32  # only these are ours, whatever else is in the folder


class DiskCache:
    def __init__(self) -> None:
        self.folder = Path(os.environ.get("BT_CACHE_DIR") or platformdirs.user_cache_dir("netedge"))
        megabytes = os.environ.get("BT_CACHE_MB") or str(_DEFAULT_MEGABYTES)
        if not megabytes.isdecimal():
            raise InputError(f"BT_CACHE_MB must be a whole number of megabytes; got {megabytes!r}.")
        self.limit = int(megabytes) * 1_000_000
        self._size: int | None = None

    def get(self, key: str) -> Arrays | None:
        path = self.folder / f"{key}.npz"
        try:
            with path.open("rb") as file, np.load(file, allow_pickle=False) as entry:
                arrays = {name: entry[name] for name in entry.files}
            if str(arrays.pop("contents")) != _contents(key, arrays):
                return None
        except Exception:  # absent, or damaged in any way at all
            return None
        with suppress(OSError):
            path.touch()  # entries are dropped in order of last use
        return arrays

    def put(self, key: str, arrays: Arrays) -> None:
        if (size := sum(array.nbytes for array in arrays.values())) > self.limit // 4:
            return
        draft = self.folder / f"{key}.{secrets.token_hex(4)}.partial"
        with suppress(OSError):
            try:
                self.folder.mkdir(parents=True, exist_ok=True)
                with draft.open("wb") as file:
                    np.savez(file, contents=_contents(key, arrays), allow_pickle=False, **arrays)
                size = draft.stat().st_size
                draft.replace(self.folder / f"{key}.npz")
            finally:
                draft.unlink(missing_ok=True)
            self._size = self.size() if self._size is None else self._size + size
            if self._size > self.limit:
                self.shrink_to(self.limit * 9 // 10)

    def entries(self) -> dict[Path, os.stat_result]:
        """With the drafts that a killed process left, so that those are dropped too."""
        found = {}
        for pattern in (f"{_ENTRY}.npz", f"{_ENTRY}.*.partial"):
            for path in self.folder.glob(pattern):
                with suppress(OSError):  # another process may drop it first
                    found[path] = path.stat()
        return found

    def size(self) -> int:
        return sum(status.st_size for status in self.entries().values())

    def shrink_to(self, size: int) -> None:
        entries = self.entries()
        self._size = sum(status.st_size for status in entries.values())
        for path in sorted(entries, key=lambda path: entries[path].st_mtime_ns):
            if size and self._size <= size:
                break
            path.unlink(missing_ok=True)
            self._size -= entries[path].st_size


def _contents(key: str, arrays: Arrays) -> str:
    """Checksums cover the arrays, but not the file's name or the zip's list of them."""
    return repr((key, sorted((name, array.shape) for name, array in arrays.items())))
