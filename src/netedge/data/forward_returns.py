"""Rows of forward returns as ordinary bars: a row's return is the move to the next bar."""

from dataclasses import replace

import numpy as np

from netedge.core.arrays import Floats, Times
from netedge.data.panel import DAY, MONTH, Panel


def as_bars(rows: Panel, forward: Floats) -> Panel:
    """`rows` with one more bar, and with a price wherever a return leads to no row.

    That price is on the next full bar, so that a stray row on a holiday stays a thin bar.
    """
    full = np.append(np.flatnonzero(~rows.thin), rows.n_bars)
    fields = {name: _with_empty_bar(grid) for name, grid in rows.fields.items()}
    column, bar = np.nonzero(rows.priced.T)
    earned_at = full[np.searchsorted(full, bar, side="right")]
    has_next = np.append((column[1:] == column[:-1]) & (bar[1:] <= earned_at[:-1]), False)
    column, bar, earned_at = column[~has_next], bar[~has_next], earned_at[~has_next]
    for name in ("close", "raw_close"):
        fields[name][earned_at, column] = rows.fields[name][bar, column] * (
            1 + forward[bar, column]
        )
    implied = np.zeros(fields["close"].shape, bool)
    implied[earned_at, column] = True

    following, complete_at = _following(rows), rows.complete_at
    if complete_at is not None:
        complete_at = np.append(complete_at, complete_at[-1] + (following - rows.timestamps[-1]))
    return replace(
        rows,
        timestamps=np.append(rows.timestamps, following),
        fields=fields,
        implied=implied,
        complete_at=complete_at,
    )


def _with_empty_bar(grid: Floats) -> Floats:
    return np.vstack([grid, np.full(grid.shape[1], np.nan)])


def _following(panel: Panel) -> np.datetime64:
    """When the bar after the last is due."""
    last = panel.timestamps[-1]
    if panel.intraday:
        return np.datetime64(last + panel.spacing, "us")
    days: Times = panel.timestamps.astype("datetime64[D]")
    due, roll = days[-1] + panel.spacing.astype("timedelta64[D]"), "forward"
    if months := int(panel.spacing / DAY + 3) // 30:
        month = days[-1].astype("datetime64[M]")
        start, stop = (month + (months + np.arange(2)) * MONTH).astype("datetime64[D]")
        due = start + (days[-1] - month.astype("datetime64[D]"))
        if days[-1] + 5 * DAY >= month + MONTH:  # dated at the month's end
            due, roll = stop - DAY, "backward"
    if np.is_busday(days).all():
        due = np.busday_offset(due, 0, roll=roll)  # type: ignore[call-overload]
    return np.datetime64(due, "us")
