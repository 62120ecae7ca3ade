"""Whether a table's times are dates or moments, and which date a daily bar has."""

import polars as pl

from netedge.core.errors import InputError
from netedge.data.panel import Zone
from netedge.data.readers.rows import WRITTEN_TIME, RawRows
from netedge.data.settings import Source

_LATE = 10  # the hour in UTC from which it is tomorrow somewhere


def set_timestamps(
    block: RawRows, values: pl.Series, times: pl.DataFrame, zone: Zone, *, is_bars: bool
) -> None:
    """`values` are the column's distinct cells, and `times` has each as `written` and in `utc`."""
    stamp = pl.col("timestamp")
    days = times["written"].dt.date()
    is_dates = (times["written"] == days.cast(pl.Datetime("us"))).all()
    if is_bars and not is_dates and _one_a_day(block, values, days):
        _date_daily_bars(block, values, times, zone)
        return
    if values.dtype != pl.Date:
        typed = _mapped(stamp, values, days if is_dates else times["utc"])
        block.rows = block.rows.with_columns(typed)


def _mapped(column: pl.Expr, old: pl.Series, new: pl.Series) -> pl.Expr:
    if old.dtype.is_temporal() and (old.cast(new.dtype).to_physical() == new.to_physical()).all():
        return column.cast(new.dtype)  # far cheaper than a look-up among a million times
    return column.replace_strict(old, new, default=None, return_dtype=new.dtype)


def _one_a_day(block: RawRows, values: pl.Series, days: pl.Series) -> bool:
    """Whether hardly any symbol has two bars on a date. Those few are then duplicates."""
    if len(values) > 12 * days.n_unique():
        return False
    if len(values) == days.n_unique():
        return True
    bars = block.rows.select(block.series, "timestamp").unique().collect()
    dates = bars.with_columns(_mapped(pl.col("timestamp"), values, days)).n_unique()
    return bars.height < 1.1 * dates


def _date_daily_bars(block: RawRows, values: pl.Series, times: pl.DataFrame, zone: Zone) -> None:
    """Each keeps the date that is written, unless its time is the evening before its session."""
    written = _mapped(pl.col("timestamp"), values, times["written"])
    is_late = written.dt.hour() >= _LATE
    eves = []
    if block.source.stamp != "close":
        stamps = block.rows.select(series=block.series, time=written).unique().collect()
        for (name,), own in stamps.partition_by("series", as_dict=True).items():
            eves += [name] * _starts_the_evening_before(own["time"], zone, block.source)
    is_eve = is_late & pl.col(block.series).is_in(eves) if eves else pl.lit(False)
    known = _mapped(pl.col("timestamp"), values, times["utc"]).alias(WRITTEN_TIME)
    day = written.dt.date() + pl.duration(days=is_eve.cast(pl.Int8))
    block.rows = block.rows.with_columns(known, timestamp=day)
    block.notes.append(
        "Daily bars that are stamped in the evening start the next day's session, and get its date."
        if eves
        else "The bars are daily or slower, so each keeps the date that is written."
    )


def _starts_the_evening_before(times: pl.Series, zone: Zone, source: Source) -> bool:
    """A session that opens in the evening, or at midnight further east, runs Sunday to Thursday."""
    late = times.filter(times.dt.hour() >= _LATE)
    if late.is_empty():
        return False
    weekday, hour, minute = late.dt.weekday(), late.dt.hour(), late.dt.minute()
    on_the_hour = (minute == 0) | ((hour == 18) & (minute == 30))  # India's midnight, in UTC
    evening = 15 if zone == "utc" and not source.timezone else 17
    like_an_open = bool(((hour >= evening) & on_the_hour).all())
    sundays, fridays = (weekday == 7).sum(), weekday.is_in([5, 6]).sum()
    if not sundays or (sundays == len(late) < len(times)):  # or Sunday evening is a stub of a bar
        return False
    if source.stamp == "open":
        return 10 * fridays < sundays or like_an_open
    if 10 * fridays < sundays:
        if like_an_open or zone == "local" or source.timezone:
            return like_an_open
    elif not like_an_open or source.timezone or not (weekday == 6).any():
        return False
    raise InputError(
        f"{source.path} has daily bars stamped at {late[0]:%H:%M}, Sundays included, which may be "
        "the close of that day or the start of the next. Beside the path, set stamp: close or "
        "stamp: open, or the market's timezone, such as Europe/Berlin."
    )
