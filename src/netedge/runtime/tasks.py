"""How work is spread: pure tasks, keyed by content and run through one `map`."""

import hashlib
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Protocol

from netedge.runtime.memory import stop_if_over_limit

CORES = os.process_cpu_count() or 1

# Polars has the system resume an untimed wait after Ctrl-C, so that Python would never see it.
_FOR_EVER = min(1e9, threading.TIMEOUT_MAX)

_thread = threading.local()


class Executor(Protocol):
    def map[Shared, Item, Result](
        self, task: Callable[[Shared, Item], Result], shared: Shared, items: Sequence[Item]
    ) -> Iterator[Result]:
        """`task(shared, item)` for each item, in order. All three must be picklable."""


class LocalExecutor:
    """This machine's cores. Threads suffice, since the array libraries release the GIL."""

    def map[Shared, Item, Result](
        self, task: Callable[[Shared, Item], Result], shared: Shared, items: Sequence[Item]
    ) -> Iterator[Result]:
        return on_threads(lambda item: task(shared, item), items)


def on_threads[Item, Result](
    work: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Result]:
    """`map` on all cores, in order. Inside another such map it stays on its one thread."""

    def checked(item: Item) -> Result:
        result = work(item)
        stop_if_over_limit()
        return result

    items = list(items)
    if len(items) < 2 or CORES < 2 or getattr(_thread, "is_worker", False):
        yield from map(checked, items)
        return
    pool = ThreadPoolExecutor(CORES, initializer=become_worker)
    try:
        # The buffer keeps finished results from piling up.
        yield from pool.map(checked, items, timeout=_FOR_EVER, buffersize=4 * CORES)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def become_worker() -> None:
    """Mark this thread as one of several that share the cores."""
    _thread.is_worker = True


def content_key(*parts: object) -> str:
    """A short digest of values whose `repr` is their content."""
    return hashlib.blake2b(repr(parts).encode(), digest_size=16).hexdigest()


def seed_from(*parts: object) -> int:
    return int(content_key(*parts)[:7], 16)
