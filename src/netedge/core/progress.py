"""What a study says while it works: the stage that it is in, and warnings."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Warn = Callable[[str], None]
"""How a stage reports something that the user should know. Stages never print."""

DOUBT = "Doubt: "
"""Opens a warning that the verdict gives too, so that what prints both can say it once."""


class Progress:
    """Keeps warnings and seconds per stage for the manifest. The CLI's subclass shows them too."""

    def __init__(self) -> None:
        self.warnings: list[str] = []
        self.seconds: dict[str, float] = {}

    def warn(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings.append(message)
            self.on_warning(message)

    def doubt(self, message: str) -> None:
        self.warn(DOUBT + message)

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        self.on_stage(name)
        started = time.perf_counter()
        yield
        self.seconds[name] = self.seconds.get(name, 0.0) + time.perf_counter() - started

    def on_stage(self, name: str) -> None:
        """A stage begins."""

    def on_progress(self, done: int, total: int) -> None:
        """The present stage has finished `done` of its `total` tasks."""

    def on_warning(self, message: str) -> None:
        """A new warning was kept."""
