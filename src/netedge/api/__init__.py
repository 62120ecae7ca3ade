"""The Python API. The command line is a thin layer over it."""

from netedge.api.calls import audit, events, factors, holdout, load_run, orders, run, sweep
from netedge.api.results import Results

__all__ = ["Results", "audit", "events", "factors", "holdout", "load_run", "orders", "run", "sweep"]
