"""When the bar after the last one is due: what tells whether the last one ends a period."""

from typing import Any

import numpy as np

from netedge.core.errors import ConfigError, Problem, import_extra, suggest
from netedge.data.panel import DAY, MONTH, Panel

_RECENT_DAYS = 60
_MONTH = 30.44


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
    if exchange:
        day = exchange.date_to_session(str(days[-1] + DAY), "next").to_datetime64()
    else:
        recent = np.unique(days)[-_RECENT_DAYS:]
        weekend = [np.is_busday(recent, weekmask=name).mean() > 0.07 for name in ("Sat", "Sun")]
        day = np.busday_offset(days[-1] + DAY, 0, "forward", weekmask=[True] * 5 + weekend)
    return np.datetime64(day, "us")


def _ends_its_day(panel: Panel, exchange: Any) -> bool:
    """Whether the last intraday bar is the session's last."""
    times, days = panel.timestamps, panel.timestamps.astype("datetime64[D]")
    if exchange and exchange.is_session(str(days[-1])):
        closed = (times if panel.complete_at is None else panel.complete_at)[-1]
        return bool(closed >= exchange.session_close(str(days[-1])).to_datetime64())
    if (times[-1] + panel.spacing).astype("datetime64[D]") > days[-1]:
        return True
    before = np.searchsorted(days, days[-1]) - 1
    return bool(before >= 0 and times[-1] - days[-1] >= times[before] - days[before])


def _exchange(name: str, day: np.datetime64) -> Any:
    calendars = import_extra("exchange_calendars", "calendars")
    key = ("evaluation", "calendar")
    known = calendars.get_calendar_names()
    if name.upper() not in known:
        raise ConfigError(Problem(key, f"no exchange is called '{name}'.{suggest(name, known)}"))
    try:
        return calendars.get_calendar(name.upper(), str(day - 30 * DAY), str(day + 30 * DAY))
    except ValueError as error:  # the library knows some exchanges' holidays for some years only
        raise ConfigError(Problem(key, f"{name} does not cover {day}: {error}")) from None
