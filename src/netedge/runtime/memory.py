"""Reusing memory, and refusing work that cannot fit in it before the system kills it."""

import os
from contextlib import suppress
from pathlib import Path

import numpy as np

from netedge.core.errors import InputError

_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")
_TRIVIAL = 200_000_000


def keep_freed_blocks() -> None:
    """Have the allocator reuse array temporaries, rather than ask the system for each anew.

    glibc keeps freed blocks up to the size of the largest that it has freed, at most 32 MB.
    Without this, page faults take a third of a sweep's time.
    """
    np.empty(32_000_000, np.uint8)


def require_memory(needed: int, work: str, cure: str) -> None:
    """`needed` bytes, on top of what the process holds. `BT_MEMORY_GB` says what it may hold."""
    allowed = os.environ.get("BT_MEMORY_GB")
    if needed < _TRIVIAL and not allowed:
        return
    import psutil

    held, free = psutil.Process().memory_info().rss, psutil.virtual_memory().available
    with suppress(OSError, ValueError):  # not in a container, or in one without a limit
        free = min(free, int(_CONTAINER_LIMIT.read_bytes()) - held)
    if allowed:
        try:
            free = int(float(allowed) * 1e9) - held
        except ValueError, OverflowError:
            raise InputError(f"BT_MEMORY_GB must be a number; got {allowed!r}.") from None
    if needed > free:
        raise InputError(
            f"{work} needs about {needed / 1e9:,.2f} GB of memory, and "
            f"{max(free, 0) / 1e9:,.2f} GB is free. {cure}"
        )
