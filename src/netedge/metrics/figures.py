"""The names under which the report still imports the scorecard's metrics."""

from netedge.metrics.metric import Unit
from netedge.metrics.registry import SCORECARD_METRICS as FIGURES

__all__ = ["FIGURES", "Unit"]
