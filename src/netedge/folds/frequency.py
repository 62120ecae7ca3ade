"""How many bars make a year."""

import numpy as np

from netedge.core.errors import InputError
from netedge.data.panel import DAY, Panel


def periods_per_year(panel: Panel) -> float:
    """252 for weekdays and 365 for every day, times the bars in a day; 52, 12, 4... if slower."""
    _require_one_frequency(panel)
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


def _require_one_frequency(panel: Panel) -> None:
    """Bars that are steadily far apart in one part of the data, and close in another."""
    gaps = np.diff(panel.timestamps) / DAY
    size = 24 if panel.intraday else 4  # enough gaps to outlast nights, weekends and holidays
    blocks = gaps[: len(gaps) // size * size].reshape(-1, size)
    if not blocks.size or blocks.min(axis=1).max() < 2.5 * gaps.min():
        return
    least, usual = blocks.min(axis=1), np.median(blocks, axis=1)
    # Two blocks in a row, since a few stray rows are no frequency.
    slow = 2.5 * np.maximum(usual[1:], usual[:-1]).min(initial=np.inf)
    slow = slow if panel.intraday else max(slow, 5)
    steady = (least >= slow) & (usual <= 1.5 * least)
    if not (found := np.flatnonzero(steady[1:] & steady[:-1])).size:
        return
    short = np.flatnonzero(gaps < slow)
    after = short[short > found[-1] * size]
    change = after[0] if after.size else short[-1] + 1
    raise InputError(
        f"The prices change their frequency on {panel.when(change)}: the bars "
        f"{'before' if after.size else 'after'} it are {usual[found[-1]]:.3g} days apart, and the "
        "others much closer, so no one number of bars makes a year. Keep one part, with "
        f"data.start: {panel.when(change)} or with data.end, or give all the bars one frequency."
    )
