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


def stop_if_over_limit() -> None:
    """Estimates miss some things, so between tasks the process is held to `BT_MEMORY_GB` itself."""
    if (limit := _limit()) is None:
        return
    import psutil

    if (held := psutil.Process().memory_info().rss) > limit:
        raise InputError(
            f"This study has come to hold {held / 1e9:,.2f} GB of memory, and BT_MEMORY_GB allows "
            f"{limit / 1e9:,.2f}. Raise that, or use fewer symbols, years, features or strategies."
        )


def _limit() -> int | None:
    text = os.environ.get("BT_MEMORY_GB")
    try:
        return int(float(text) * 1e9) if text else None
    except ValueError, OverflowError:
        raise InputError(f"BT_MEMORY_GB must be a number; got {text!r}.") from None


def require_memory(needed: int, work: str, cure: str) -> None:
    """`needed` bytes, on top of what the process holds. `BT_MEMORY_GB` says what it may hold."""
    limit = _limit()
    if needed < _TRIVIAL and limit is None:
        return
    import psutil

    held, free = psutil.Process().memory_info().rss, psutil.virtual_memory().available
    with suppress(OSError, ValueError):  # not in a container, or in one without a limit
        free = min(free, int(_CONTAINER_LIMIT.read_bytes()) - held)
    if limit is not None:
        free = limit - held
    if needed > free:
        raise InputError(
            f"{work} needs about {needed / 1e9:,.2f} GB of memory, and "
            f"{max(free, 0) / 1e9:,.2f} GB is free. {cure}"
        )
