"""How many bars make a year."""

import numpy as np

from netedge.data.panel import DAY, Panel


def periods_per_year(panel: Panel) -> float:
    """252 for weekdays and 365 for every day, times the bars in a day; 52, 12, 4... if slower."""
    days_apart = float(panel.spacing / DAY)
    # A year over the usual gap is 13 where that gap is a February, and 11 where it is five weeks.
    if 28 <= days_apart <= 35 and np.diff(panel.timestamps.astype("datetime64[M]")).all():
        return 12.0
    if days_apart >= 4:
        return float(max(round(365.25 / days_apart), 1))
    days, bars_a_day = np.unique(panel.timestamps.astype("datetime64[D]"), return_counts=True)
    # Some five-day markets trade on one of Saturday and Sunday, so both must be usual.
    every_day = all(np.is_busday(days, weekmask=day).mean() > 0.07 for day in ("Sat", "Sun"))
    if every_day:
        return float(round(365 / days_apart))
    weekdays_apart = np.busday_count(days[:-1], days[1:]) if len(days) > 1 else 1
    return 252 * round(float(np.median(bars_a_day))) / max(round(np.median(weekdays_apart)), 1)
