"""Times as people write them: a day, a clock and a zone. Only distinct values are parsed."""

import re
from datetime import timedelta
from functools import lru_cache
from zoneinfo import available_timezones

import polars as pl

from netedge.data.panel import Zone
from netedge.data.readers.days import TIME, looks_like_day, plausible, read_days
from netedge.data.readers.known import ZONES
from netedge.data.settings import Source

_WEEKDAY = r"^(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? +"
_CLOCK = r"(?:T|,? +)(?:\d\d?:\d\d|\d{6}).*$"
_ZONE = r" ?(?:Z|UTC|GMT|[-+]\d\d:?\d\d)$"
_CLOCK_AND_ZONE = (
    r"^(?:[T, ]+(?<hour>2[0-4]|[01]?\d):?(?<minute>[0-5]\d)(?::?(?<second>[0-5]\d(?:\.\d+)?))?)?"
    r" ?(?<half>(?i)[AP]M\b)? ?(?<zone>.*?)(?: \(.*\))?$"
)


@lru_cache(20_000)
def looks_like_time(cell: str) -> bool:
    return len(cell) < 80 and looks_like_day(re.sub(f"{_WEEKDAY}|{_CLOCK}", "", cell))


def read_times(values: pl.Series, source: Source) -> tuple[pl.DataFrame, Zone]:
    """Each value as `written` on the local clock, and in `utc`. Null where it is no time."""
    written, utc = pl.col("written"), pl.col("utc")
    if isinstance(values.dtype, pl.Datetime) and values.dtype.time_zone:
        clocks = {"written": values, "utc": values.dt.convert_time_zone("UTC")}
        times = pl.DataFrame(clocks).select(pl.all().dt.replace_time_zone(None).cast(TIME))
    elif values.dtype.is_temporal():
        times = values.cast(TIME).to_frame("written")
        times = times.select(written=plausible(written), utc=pl.lit(None, TIME))
    else:
        text = values.cast(pl.String).str.strip_chars().str.strip_chars("\"'")
        times = _parsed(text.str.replace(r"^(\d+)\.0+$", "$1"), source)
    zone: Zone = "utc" if times["utc"].count() else "none"
    if source.timezone and times.select((written != written.dt.truncate("1d")).any()).item():
        in_zone = utc.dt.replace_time_zone("UTC").dt.convert_time_zone(source.timezone)
        times = times.select(
            written=in_zone.dt.replace_time_zone(None).fill_null(written),
            utc=utc.fill_null(_in_utc(written, source.timezone)),
        )
        zone = "utc"
    times = times.with_columns(utc.fill_null(written))
    return times, "local" if (times["written"] != times["utc"]).any() else zone


def _parsed(text: pl.Series, source: Source) -> pl.DataFrame:
    if not text.count():
        return pl.DataFrame(schema={"written": TIME, "utc": TIME}).clear(len(text))
    given = source.date_format or ""
    text = text if given else text.str.replace(_WEEKDAY, "")
    day = text.str.replace(_ZONE if re.search("%[HITRs]", given) else _CLOCK, "")
    rest = text.str.strip_prefix(day)
    days, rests = day.unique(maintain_order=True), rest.unique()
    parsed, are_epochs = read_days(days, source)
    parts = rests.str.extract_groups(_CLOCK_AND_ZONE).struct.unnest()
    hour, minute, second = (pl.col(n).cast(pl.Float64) for n in ("hour", "minute", "second"))
    afternoon = pl.col("half").str.to_uppercase() == "PM"
    hour = (hour % 12 + 12 * afternoon).fill_null(hour)
    micros = (pl.sum_horizontal(3600 * hour, 60 * minute, second) * 1e6).round().cast(pl.Int64)
    clocks = parts.select(micros.cast(pl.Duration("us"))).to_series()
    written = day.replace_strict(days, parsed, return_dtype=TIME)
    written += rest.replace_strict(rests, clocks)
    if are_epochs:
        return pl.DataFrame({"written": written, "utc": written})
    times = pl.DataFrame({"written": written, "zone": rest.replace_strict(rests, parts["zone"])})
    named, zone = set(parts["zone"].drop_nulls()) - {""}, pl.col("zone")
    each = (pl.when(zone == name).then(_in_utc(pl.col("written"), name)) for name in named)
    utc = pl.coalesce(pl.lit(None, TIME), *each)
    return times.select(written=pl.when((zone == "") | utc.is_not_null()).then("written"), utc=utc)


def _in_utc(written: pl.Expr, zone: str) -> pl.Expr:
    """`zone` is an offset, an abbreviation or a name. Null if it is none of them."""
    zone = ZONES.get(zone, zone)
    if offset := re.fullmatch(r"(?:GMT|UTC)? ?([-+])(\d\d??):?(\d\d)?(?: [A-Z]+)?", zone):
        ahead = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return written - ahead if offset[1] == "+" else written + ahead
    if zone not in available_timezones():
        return pl.lit(None, TIME)
    local = written.dt.replace_time_zone(zone, ambiguous="latest", non_existent="null")
    return local.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
