"""What the prices allow: at which moments orders can fill, and where nothing trades."""

import numpy as np

from netedge.core.arrays import Bools, forward_fill
from netedge.core.errors import ConfigError, Problem
from netedge.data.panel import DAY, Panel
from netedge.execution.settings import Execution, Fill


def default_fill(panel: Panel) -> Fill:
    if panel.from_forward_returns:
        return "same_close"
    if _has(panel, "open"):
        return "next_open"
    if panel.spacing >= 4 * DAY:
        raise _fault(
            "fill",
            "the bars are weekly or slower and have no opens, so you must choose: same_close "
            "trades at the close that gave the signal, next_close a whole bar later.",
        )
    return "next_close"


def check_execution(panel: Panel, execution: Execution) -> None:
    if execution.fill == "next_open" and not _has(panel, "open"):
        raise _fault("fill", "next_open needs an open column in the prices. Use next_close.")
    if execution.stops == "intrabar" and not has_ranges(panel):
        raise _fault("stops", "intrabar needs open, high and low columns in the prices. Use close.")


def has_ranges(panel: Panel) -> bool:
    return all(_has(panel, field) for field in ("open", "high", "low"))


def suspensions(panel: Panel) -> Bools:
    """(bars, symbols) bars with no volume, in a symbol that has had some on most bars so far.

    An index or a currency may never have any, and can be traded all the same.
    """
    volume = panel.fields.get("volume")
    if volume is None or not (idle := volume == 0).any():
        return np.broadcast_to(False, panel.close.shape)
    columns = np.flatnonzero(idle.any(axis=0))
    # Counted as of its latest volume, so that a long suspension does not become the usual thing.
    traded = volume[:, columns] > 0
    usually = np.cumsum(traded.view(np.int8) - idle[:, columns], axis=0, dtype=np.int32) > 0
    idle[:, columns] &= forward_fill(np.where(traded, usually, np.nan)) == 1
    return idle


def _has(panel: Panel, field: str) -> bool:
    grid = panel.fields.get(field)
    return grid is not None and bool((grid[-1] > 0).any() or (grid > 0).any())


def _fault(key: str, message: str) -> ConfigError:
    return ConfigError(Problem(("execution", key), message))
