"""Weekly and slower bars that are dated by their first day, although they hold its last close."""

from dataclasses import replace

import numpy as np
import polars as pl

from netedge.core.arrays import Bools, Floats, Times
from netedge.core.errors import InputError
from netedge.data.panel import DAY, Panel, usual_gap

_DAYS_APART = {"1w": (7, 7), "1mo": (28, 31), "1q": (89, 92), "1y": (365, 366)}


def starts_periods(dates: pl.Series, period: str) -> bool:
    """Whether each is a Monday, or the first day of its month, quarter or year."""
    return bool((dates.dt.truncate(period) == dates).all())


def period_ends(times: Times, period: str, bars: Times) -> Times:
    """For each, the last of `bars` in its period, and else the period's last day."""
    starts = pl.Series(times).dt.truncate(period)
    ends: Times = starts.dt.offset_by(period).to_numpy() - DAY
    if not bars.size:
        return ends
    latest: Times = bars[(np.searchsorted(bars, ends, side="right") - 1).clip(0)]
    within: Bools = (latest >= starts.to_numpy()) & (latest <= ends)
    return np.where(within, latest, ends)


def dated_at_ends(panel: Panel) -> Panel:
    """With such symbols' bars moved to the ends of their periods, where other series meet them."""
    periods = _periods(panel)
    if not periods:
        return panel
    others = np.delete(panel.priced, list(periods), axis=1).any(axis=1)
    kept = panel.timestamps[others]
    ends = {period: period_ends(panel.timestamps, period, kept) for period in {*periods.values()}}
    bars, columns = np.nonzero(panel.priced)
    times = panel.timestamps[bars]
    for period, moved in ends.items():
        own = np.isin(columns, [column for column in periods if periods[column] == period])
        times[own] = moved[bars[own]]
    timestamps, rows = np.unique(times, return_inverse=True)

    def redated(grid: Floats) -> Floats:
        new = np.full((len(timestamps), grid.shape[1]), np.nan)
        new[rows, columns] = grid[bars, columns]  # of two rows in a period, the later stays
        return new

    return replace(
        panel,
        timestamps=timestamps,
        fields={name: redated(grid) for name, grid in panel.fields.items()},
        complete_at=None,
        period=next(iter(ends)) if len(ends) == 1 and not others.any() else None,
    )


def _periods(panel: Panel) -> dict[int, str]:
    """By column. A last row may have any date: vendors add the latest price to a download."""
    dates = pl.Series(panel.timestamps)
    found: dict[int, str] = {}
    for period in _DAYS_APART:
        is_start = (dates.dt.truncate(period) == dates).to_numpy()
        if is_start.sum() < 2:
            continue
        strays = panel.priced[~is_start].sum(axis=0) - ~is_start[panel.last_priced]
        candidates = np.flatnonzero((strays == 0) & panel.priced[is_start].any(axis=0))
        gaps = np.diff(panel.timestamps[is_start & panel.priced[:, candidates].any(axis=1)])
        least, most = _DAYS_APART[period]
        # Among daily bars, a symbol with a row or two may have them on such days by chance.
        if candidates.size < len(panel.symbols) and panel.spacing < 4 * DAY:
            candidates = candidates[panel.priced[:, candidates].sum(axis=0) > 3]
        if gaps.size and least <= usual_gap(gaps) / DAY <= most:
            found |= dict.fromkeys(candidates.tolist(), period)
    return found


def require_shared_dates(panel: Panel, path: str) -> None:
    """Daily bars of markets with different midnights must not pass for intraday bars."""
    days = panel.timestamps.astype("datetime64[D]")
    same_day = days[1:] == days[:-1]
    if panel.n_bars < 10 or same_day.mean() > 0.9 or not same_day.any():
        return
    firsts = np.flatnonzero(np.append(True, ~same_day))
    if np.add.reduceat(panel.priced, firsts, axis=0, dtype=np.int32).max() == 1:
        first = int(same_day.argmax())
        raise InputError(
            f"{path} has one price a day for each symbol, but at different times, such as "
            f"{panel.when(first)} and {panel.when(first + 1)}. They may be the midnights of "
            "different zones. Write each market's own date with no time, or give a file a symbol."
        )
