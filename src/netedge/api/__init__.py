"""The Python API. The command line is a thin layer over it."""

from netedge.api.calls import factors, load_run, run, sweep
from netedge.api.results import Results

__all__ = ["Results", "factors", "load_run", "run", "sweep"]
