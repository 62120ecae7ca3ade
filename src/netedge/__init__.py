"""What is left of a signal after trading costs, and after all the tries it took to find it."""

from netedge.core import clock  # noqa: F401 (it notes the time of this import)
from netedge.core.version import __version__

TYPE_CHECKING = False  # `bt` is not ready for Ctrl-C until this file has run, so it imports little
if TYPE_CHECKING:
    from netedge.api import Results, audit, events, factors, holdout, load_run, orders, run, sweep
    from netedge.config.experiment import Experiment
    from netedge.core.errors import InputError, StudyWarning
    from netedge.portfolio.bar import Bar

__all__ = [
    "Bar",
    "Experiment",
    "InputError",
    "Results",
    "StudyWarning",
    "__version__",
    "audit",
    "events",
    "factors",
    "holdout",
    "load_run",
    "orders",
    "run",
    "sweep",
]
_HOMES = {
    "Bar": "portfolio.bar",
    "Experiment": "config.experiment",
    "InputError": "core.errors",
    "StudyWarning": "core.errors",
}


if not TYPE_CHECKING:  # or a type checker would accept any misspelt name

    def __getattr__(name: str) -> object:
        """Imported on first use, so that `bt --help` does not wait for Polars."""
        if name not in __all__:
            raise AttributeError(f"module 'netedge' has no attribute '{name}'")
        import importlib

        return getattr(importlib.import_module(f"netedge.{_HOMES.get(name, 'api')}"), name)


def __dir__() -> list[str]:
    return __all__
