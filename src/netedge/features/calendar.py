"""What expressions know of the calendar. Each function gives one value for each bar."""

import numpy as np
import polars as pl

from netedge.core.arrays import Floats
from netedge.data.panel import Panel
from netedge.data.sessions import upcoming_bars


def part_of_time(panel: Panel, zone: str | None, *, part: str) -> Floats:
    """`part` is Polars' name for it. Dates have no zone to change."""
    times = pl.Series(panel.timestamps)
    if zone and panel.intraday:
        times = times.dt.convert_time_zone(zone)
    values: Floats = getattr(times.dt, part)().cast(pl.Float64).to_numpy()
    return values


def left_in_month(panel: Panel, calendar: str | None, *, unit: str) -> Floats:
    """The full bars that follow in the month. Those that share a `unit` of time count as one."""
    full = np.append(panel.timestamps[~panel.thin], upcoming_bars(panel, calendar))
    due, now = np.unique(full.astype(f"M8[{unit}]")), panel.timestamps.astype(f"M8[{unit}]")
    next_month = (now.astype("M8[M]") + np.timedelta64(1, "M")).astype(due.dtype)
    return np.asarray(np.searchsorted(due, next_month) - np.searchsorted(due, now, "right"), float)
