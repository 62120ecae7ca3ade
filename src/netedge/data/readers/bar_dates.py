"""Whether a table's times are dates or moments, and which date a daily bar has."""

import polars as pl

from netedge.core.errors import InputError
from netedge.data.panel import Zone
from netedge.data.readers.names import FILE
from netedge.data.readers.rows import WRITTEN_TIME, RawRows


def set_timestamps(
    block: RawRows, values: pl.Series, times: pl.DataFrame, zone: Zone, *, is_bars: bool
) -> None:
    """`values` are the column's distinct cells, and `times` has each as `written` and in `utc`."""
    stamp = pl.col("timestamp")
    days = times["written"].dt.date()
    is_dates = (times["written"] == days.cast(pl.Datetime("us"))).all()
    if is_bars and not is_dates and _one_a_day(block, values, days):
        if zone == "utc" and not block.source.timezone:
            _refuse_eves(block, times["written"])
        known = _mapped(stamp, values, times["utc"])
        block.rows = block.rows.with_columns(known.alias(WRITTEN_TIME))
        block.notes.append("The bars are daily or slower, so each keeps the date that is written.")
        is_dates = True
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
    series = "symbol" if "symbol" in block.names else FILE
    bars = block.rows.select(series, "timestamp").unique().collect()
    dates = bars.with_columns(_mapped(pl.col("timestamp"), values, days)).n_unique()
    return bars.height < 1.1 * dates


def _refuse_eves(block: RawRows, times: pl.Series) -> None:
    """Midnight east of Greenwich is the evening before in UTC: weeks run Sunday to Thursday."""
    weekdays = times.dt.weekday()
    if (weekdays == 7).any() and not weekdays.is_in([5, 6]).any() and (times.dt.hour() > 10).all():
        raise InputError(
            f"{block.source.path} has daily bars on Sundays and none on Fridays, so its UTC times "
            "may fall on the day before. Beside the path, set the market's timezone, such as "
            "Europe/Berlin."
        )
