"""What is left of a signal after trading costs, and after all the tries it took to find it."""

import importlib
from typing import TYPE_CHECKING, Any

from netedge.core import clock  # noqa: F401 (it notes the time of this import)
from netedge.core.errors import InputError, StudyWarning
from netedge.core.version import __version__

if TYPE_CHECKING:
    from netedge.api import Results, audit, factors, holdout, load_run, orders, run, sweep
    from netedge.config.experiment import Experiment

__all__ = [
    "Experiment",
    "InputError",
    "Results",
    "StudyWarning",
    "__version__",
    "audit",
    "factors",
    "holdout",
    "load_run",
    "orders",
    "run",
    "sweep",
]


if not TYPE_CHECKING:  # or a type checker would accept any misspelt name

    def __getattr__(name: str) -> Any:
        """Imported on first use, so that `bt --help` does not wait for Polars."""
        if name not in __all__:
            raise AttributeError(f"module 'netedge' has no attribute '{name}'")
        module = "config.experiment" if name == "Experiment" else "api"
        return getattr(importlib.import_module(f"netedge.{module}"), name)


def __dir__() -> list[str]:
    return __all__
