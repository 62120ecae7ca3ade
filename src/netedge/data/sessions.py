"""Which bars end a day, a week or a month, and when the bars after the last one are due."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from netedge.core.arrays import Ints, Times
from netedge.core.errors import ConfigError, Problem, import_extra, suggest
from netedge.core.span import Span
from netedge.data.panel import DAY, MONTH, Panel

_RECENT_DAYS = 60
_MONTH = 30.44


def period_ends(panel: Panel, bars: range, period: Span, following: np.datetime64 | None) -> Ints:
    """The last full bar of each period that ends within `bars`.

    `following` is when the bar after the panel's last is due; without it, the last bar ends its
    period.
    """
    # One bar more, to tell whether the last of `bars` ends its period.
    times = panel.timestamps[bars.start : bars.stop + 1]
    if following is not None:
        times = np.append(times, following.astype(times.dtype))
    starts = pl.Series(times).dt.truncate(period.duration()).to_numpy()
    ends = np.flatnonzero(np.append(starts[1:] != starts[:-1], True)[: len(bars)]) + bars.start
    full = np.flatnonzero(~panel.thin[: bars.stop])
    latest = np.unique(np.searchsorted(full, ends, "right") - 1)
    return full[latest[latest >= 0]]


def upcoming_bars(panel: Panel, calendar: str | None) -> Times:
    """When the next bar is due, and any others of the last bar's month."""
    if panel.upcoming is not None:
        return panel.upcoming
    times = panel.timestamps[~panel.thin]
    first, days = next_bar(panel, calendar), times.astype("datetime64[D]")
    next_month = (days[-1].astype("datetime64[M]") + MONTH).astype(times.dtype)
    if panel.spacing >= 4 * DAY:
        due = np.arange(first, next_month, panel.spacing)
    else:
        exchange = _exchange(calendar, days[-1]) if calendar else None
        sessions = _sessions(days, exchange)
        # Each day is taken to have the bars of the last one that is surely whole.
        whole = days == days[max(np.searchsorted(days, days[-1]) - 1, 0)]
        due = (sessions[:, None] + (times - days)[whole]).ravel()
        due = due[(due >= first) & (due < next_month)]
    is_same_day = first.astype("datetime64[D]") == days[-1]
    return np.union1d(due, [first]) if is_same_day or not due.size else due


def cut_short(panel: Panel, stop: int, calendar: str | None) -> Panel:
    """The bars before `stop`, and the times of the rest: holidays are known in advance."""
    later = panel.timestamps[stop:][~panel.thin[stop:]]
    upcoming = np.append(later, upcoming_bars(panel, calendar))
    return replace(panel.window(range(stop)), upcoming=upcoming)


def next_bar(panel: Panel, calendar: str | None) -> np.datetime64:
    """By an exchange's calendar, or else by the days of the week on which the panel has bars."""
    times = panel.timestamps[~panel.thin]
    last, days = times[-1], times.astype("datetime64[D]")
    exchange = _exchange(calendar, days[-1]) if calendar else None
    if panel.spacing >= 27 * DAY:
        months = round(float(panel.spacing / DAY) / _MONTH)
        return np.datetime64(last.astype("datetime64[M]") + (months + 1) * MONTH - DAY, "us")
    if panel.spacing >= 4 * DAY:
        return np.datetime64(last + panel.spacing, "us")
    if panel.intraday and not _ends_its_day(panel, exchange):
        return np.datetime64(last + panel.spacing, "us")
    sessions = _sessions(days, exchange)
    return np.datetime64(sessions[sessions > days[-1]][0], "us")


def _sessions(days: Times, exchange: Any) -> Times:
    """Which of the last of `days`, and the 30 after it, have trading."""
    ahead: Times = days[-1] + np.arange(31) * DAY
    recent = np.unique(days)[-_RECENT_DAYS:]
    weekend = [np.is_busday(recent, weekmask=name).mean() > 0.07 for name in ("Sat", "Sun")]
    is_open = np.is_busday(ahead, weekmask=[True] * 5 + weekend)
    if exchange:
        # Holidays are known for some years only. Past them, the days of the week must do.
        known = ahead <= np.datetime64(exchange.bound_max() or "9999", "D")
        is_open[known] = np.isin(ahead[known], _days_of(exchange))
    return ahead[is_open]


def _days_of(exchange: Any) -> Times:
    days: Times = exchange.sessions.to_numpy().astype("datetime64[D]")
    return days


def _ends_its_day(panel: Panel, exchange: Any) -> bool:
    """Whether the last intraday bar is the session's last."""
    times, days = panel.timestamps, panel.timestamps.astype("datetime64[D]")
    if exchange and days[-1] in _days_of(exchange):
        closed = (times if panel.complete_at is None else panel.complete_at)[-1]
        return bool(closed >= exchange.session_close(str(days[-1])).to_datetime64())
    if (times[-1] + panel.spacing).astype("datetime64[D]") > days[-1]:
        return True
    before = np.searchsorted(days, days[-1]) - 1
    return bool(before >= 0 and times[-1] - days[-1] >= times[before] - days[before])


def _exchange(name: str, day: np.datetime64) -> Any:
    calendars = import_extra("exchange_calendars", "calendars")
    key = ("evaluation", "calendar")
    known = {one.upper(): one for one in calendars.get_calendar_names()}
    if not (spelt := known.get(name.upper())):
        hint = suggest(name, known.values())
        raise ConfigError(Problem(key, f"no exchange is called '{name}'.{hint}"))
    start, end = day - 30 * DAY, day + 30 * DAY
    with suppress(ValueError):
        return calendars.get_calendar(spelt, str(start), str(end))
    # These days reach past the years for which the library knows the exchange's holidays.
    usual = calendars.get_calendar(spelt)
    first = np.datetime64(usual.bound_min() or start, "D")
    last = np.datetime64(usual.bound_max() or end, "D")
    if not first <= day <= last:
        edge = f"begin on {first}" if day < first else f"end on {last}"
        message = (
            f"the holidays that are known of {spelt} {edge}, and the last bar is on {day}. "
            "Upgrade exchange-calendars, or remove this key."
        )
        raise ConfigError(Problem(key, message))
    return calendars.get_calendar(spelt, str(max(start, first)), str(min(end, last)))
