"""Tasks on a Dask cluster, through the same `map` as the local cores."""

import io
import pickle
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from importlib import import_module
from typing import Any
from weakref import WeakKeyDictionary

import polars as pl

from netedge.core.errors import InputError, import_extra
from netedge.core.version import __version__
from netedge.runtime.fingerprint import own_code
from netedge.runtime.tasks import Executor, become_worker
from netedge.runtime.warned import Warned, collected_warnings

_CONNECT_SECONDS = 3
_WORKER_SECONDS = 10
_RETRIES = 3


@contextmanager
def cluster(address: str) -> Iterator[Executor]:
    distributed = import_extra("distributed", "cluster")
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address}. Start one with `dask scheduler`, and give "
            "its address as tcp://HOST:PORT."
        ) from error
    with client:
        executor = _ClusterExecutor(client, address)
        executor.require_workers()
        yield executor


class _ClusterExecutor:
    def __init__(self, client: Any, address: str) -> None:
        self._client, self._address = client, address
        self._sent: WeakKeyDictionary[Any, Any] = WeakKeyDictionary()

    def map[Shared, Item, Result](
        self, task: Callable[[Shared, Item], Result], shared: Shared, items: Sequence[Item]
    ) -> Iterator[Result]:
        from distributed import KilledWorker
        from distributed.comm import CommClosedError

        done = 0
        for _ in range(_RETRIES):
            try:
                for result in self._attempt(task, shared, items[done:]):
                    done += 1
                    yield result
                return
            except CancelledError, KilledWorker, CommClosedError:
                # Dask reruns a dead worker's tasks, unless the shared arrays died with it.
                self._sent.pop(shared, None)
                if self._client.status != "running":
                    break
        raise InputError(
            f"The cluster at {self._address} was lost, or its workers keep dying. They may need "
            "more memory. Finished fits are in the cache."
        )

    def require_workers(self) -> None:
        try:
            self._client.wait_for_workers(1, timeout=_WORKER_SECONDS)
        except OSError as error:
            raise InputError(
                f"The scheduler at {self._address} has no workers. Start some with "
                f"`dask worker {self._address}`."
            ) from error
        # A lambda travels by value, so it runs even where netedge is missing.
        codes = self._client.run(
            lambda: import_module("netedge.runtime.fingerprint").own_code(), on_error="return"
        )
        if others := sorted(worker for worker, code in codes.items() if code != own_code()):
            raise _other_code(f"These workers do not: {', '.join(others)}.")

    def _attempt[Shared, Item, Result](
        self, task: Callable[[Shared, Item], Result], shared: Shared, items: Sequence[Item]
    ) -> Iterator[Result]:
        if shared not in self._sent:
            self.require_workers()
            self._sent[shared] = self._client.scatter(_Parcel(shared), broadcast=True, hash=False)
        ahead = 4 * max(sum(self._client.nthreads().values()), 1)
        running: deque[Any] = deque()
        for item in items:
            arguments = (own_code(), task, self._sent[shared], _Parcel(item).content)
            running.append(self._client.submit(_on_worker, *arguments, pure=False))
            if len(running) > ahead:
                yield self._result(running.popleft())
        while running:
            yield self._result(running.popleft())

    def _result(self, future: Any) -> Any:
        while True:
            try:
                result, warned = future.result(timeout=_WORKER_SECONDS)
                break
            except TimeoutError:  # a slow task, or nobody left to run it
                self.require_workers()
        for message, category in warned:  # as the task would have, had it run here
            warnings.warn(message, category, stacklevel=1)
        return result


def _other_code(which: str) -> InputError:
    """What other code computed would go into this machine's cache as its own."""
    return InputError(
        f"Every worker must run the same code as this machine: netedge {__version__}, from the "
        f"same commit. {which} Install it there, and restart them."
    )


def _on_worker[Shared, Item, Result](
    code: str, task: Callable[[Shared, Item], Result], shared: Shared, item: bytes
) -> tuple[Result, Warned]:
    """The item is opened here, where a module that it lacks can be named, and not by Dask."""
    if code != own_code():
        raise _other_code("One that joined during the run does not.")
    become_worker()
    try:
        opened = pickle.loads(item)
    except ModuleNotFoundError as error:
        raise InputError(
            f"The workers cannot import {error.name}. Install it there, or define the estimator in "
            "your script or as FILE.py:CLASS, which are sent to them."
        ) from error
    with collected_warnings() as warned:
        return task(shared, opened), warned


class _Parcel:
    """Arrives as the value itself, with the tables that it would read from this disk inside."""

    def __init__(self, value: object) -> None:
        import cloudpickle

        class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
            def reducer_override(self, part: object) -> Any:
                if isinstance(part, pl.LazyFrame):
                    return pl.DataFrame.lazy, (part.collect(),)
                return super().reducer_override(part)

        Pickler(content := io.BytesIO()).dump(value)
        self.content = content.getvalue()

    def __reduce__(self) -> tuple[Any, ...]:
        return pickle.loads, (self.content,)
