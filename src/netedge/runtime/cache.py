"""Results kept by the key of their content."""

from collections.abc import Mapping
from typing import Any, Protocol

from cachetools import LRUCache
from numpy.typing import NDArray

Arrays = Mapping[str, NDArray[Any]]

_MEMORY_BYTES = 500_000_000


class Cache(Protocol):
    def get(self, key: str) -> Arrays | None: ...

    def put(self, key: str, arrays: Arrays) -> None: ...


class MemoryCache:
    """The latest results of this command, in front of the disk cache if there is one."""

    def __init__(self, behind: Cache | None) -> None:
        self._behind = behind
        self._entries: LRUCache[str, Arrays] = LRUCache(_MEMORY_BYTES, _size)

    def get(self, key: str) -> Arrays | None:
        if arrays := self._entries.get(key) or (self._behind and self._behind.get(key)):
            self._keep(key, arrays)
        return arrays or None

    def put(self, key: str, arrays: Arrays) -> None:
        self._keep(key, arrays)
        if self._behind:
            self._behind.put(key, arrays)

    def _keep(self, key: str, arrays: Arrays) -> None:
        if _size(arrays) <= _MEMORY_BYTES // 4:
            self._entries[key] = arrays


def _size(arrays: Arrays) -> int:
    return sum(array.nbytes for array in arrays.values())
