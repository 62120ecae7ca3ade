"""Collecting the Python warnings of one task, while other tasks run on other threads.

`warnings.catch_warnings` is for the whole process, so it is entered by the first task to start
and left by the last to end.
"""

import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

Warned = set[tuple[str, type[Warning]]]
"""Messages, and their categories."""

_thread = threading.local()
_lock = threading.Lock()
_catching = ExitStack()
_tasks = 0


@contextmanager
def collected_warnings() -> Iterator[Warned]:
    """What this thread warns of is put in the set, and not shown."""
    global _tasks
    outer: Warned = getattr(_thread, "warned", set())
    _thread.warned = set()
    with _lock:
        if not _tasks:
            _catching.enter_context(warnings.catch_warnings(action="always"))
            warnings.showwarning = _collect
        _tasks += 1
    try:
        yield _thread.warned
    finally:
        _thread.warned = outer
        with _lock:
            _tasks -= 1
            if not _tasks:
                _catching.close()


def _collect(message: Warning | str, category: type[Warning], *_: object, **__: object) -> None:
    # A library's own category may not be installed where the warning is sent.
    built_in = next(kind for kind in category.__mro__ if kind.__module__ == "builtins")
    if hasattr(_thread, "warned"):
        _thread.warned.add((str(message), built_in))
