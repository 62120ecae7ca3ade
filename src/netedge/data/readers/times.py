"""Dates and times as people write them.

Only a column's distinct values are parsed. Each spelling in it gives a format, and the format is
applied to all the values that are still unread.
"""

import re

import polars as pl

from netedge.core.errors import InputError
from netedge.data.panel import Zone
from netedge.data.settings import Source

_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_WEEKDAY = r"^(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? +"
_CLOCK = (
    r"(?P<gap>T|,? +)(?P<clock>\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?|\d{6})(?P<half> ?[AP]M)?"
    r"(?P<zone> ?(?:Z|UTC|GMT|[-+]\d\d(?::?\d\d)?))?$"
)
_FIELDS = {
    "Y": r"(?:1[6-9]|2[01])\d\d",
    "y": r"\d\d",
    "m": r"\d\d?",
    "d": r"\d\d?",
    "b": _MONTH,
    "B": _MONTH + "[a-z]*",
}
_DAYS = [
    *(f"%Y{s}%m{s}%d" for s in "-/."),
    *(f"%d.%m.%{y}" for y in "Yy"),  # with dots, nobody puts the month first
    *(f"%{a}{s}%{b}{s}%{y}" for s in "/-" for y in "Yy" for a, b in ("md", "dm")),
    *(f"%d{s}%{b}{s}%{y}" for s in ("-", " ", "", "/") for b in "bB" for y in "Yy"),
    *(f"%{b} %d{s} %Y" for b in "bB" for s in (",", "")),
    "%Y-%b-%d",
]
_MONTHS = ["%Y-%m", "%Y/%m", "%m/%Y", "%YM%m", "%b %Y", "%B %Y", "%b-%Y"]
_YEAR_MONTH = _FIELDS["Y"] + "(?:0[1-9]|1[0-2])"
_EPOCH = r"\d{9,19}(?:\.\d*)?"
_SHAPES = {
    **{f: re.sub("%(.)", lambda m: _FIELDS[m[1]], f.replace(".", r"\.")) for f in _DAYS + _MONTHS},
    "%Y%m%d": _YEAR_MONTH + r"[0-3]\d",
    "%Y%m%d%H%M": _YEAR_MONTH + r"[0-3]\d{5}",
    "%Y%m%d%H%M%S": _YEAR_MONTH + r"[0-3]\d{7}",
    "%Y%m": _YEAR_MONTH,
    "quarter": _FIELDS["Y"] + "[- ]?Q[1-4]",
}
_ANY_DAY = "|".join(_SHAPES.values())
_PER_MICROSECOND = {10: 1e-6, 13: 1e-3, 16: 1.0, 19: 1e3}  # by an epoch's most digits
_TIME = pl.Datetime("us")


def looks_like_time(cell: str) -> bool:
    day = re.sub(f"{_WEEKDAY}|{_CLOCK}", "", cell.removesuffix(".0"))
    return bool(re.fullmatch(rf"{_ANY_DAY}|1\d{{9}}(?:\d{{3}}){{0,3}}", day, re.IGNORECASE))


def read_times(values: pl.Series, source: Source) -> tuple[pl.DataFrame, Zone]:
    """Each value as `written` on the local clock, and in `utc`. Null where it is no time."""
    if isinstance(values.dtype, pl.Datetime) and values.dtype.time_zone:
        clocks = {"written": values, "utc": values.dt.convert_time_zone("UTC")}
        times = pl.DataFrame(clocks).select(pl.all().dt.replace_time_zone(None).cast(_TIME))
    elif values.dtype.is_temporal():
        times = values.cast(_TIME).to_frame("written")
        times = times.select(written=_plausible(pl.col("written")), utc=pl.lit(None, _TIME))
    else:
        text = values.cast(pl.String).str.strip_chars(' \t\r"').str.replace(r"^(\d+)\.0+$", "$1")
        times = _parsed(text if source.date_format else text.str.replace(_WEEKDAY, ""), source)
    written, utc = pl.col("written"), pl.col("utc")
    zone: Zone = "utc" if times["utc"].count() else "none"
    if source.timezone and times.select((written != written.dt.truncate("1d")).any()).item():
        local = written.dt.replace_time_zone(
            source.timezone, ambiguous="latest", non_existent="null"
        )
        in_zone = utc.dt.replace_time_zone("UTC").dt.convert_time_zone(source.timezone)
        times = times.select(
            written=in_zone.dt.replace_time_zone(None).fill_null(written),
            utc=utc.fill_null(local.dt.convert_time_zone("UTC").dt.replace_time_zone(None)),
        )
        zone = "utc"
    times = times.with_columns(utc.fill_null(written))
    return times, "local" if (times["written"] != times["utc"]).any() else zone


def _parsed(text: pl.Series, source: Source) -> pl.DataFrame:
    unread = text.str.contains(r"\d").fill_null(False)
    readings: dict[tuple[str, ...], tuple[pl.Series, pl.Series]] = {}
    while True:
        spellings = (_formats(value, source) for value in text.filter(unread).head(200))
        if not (formats := next((f for f in spellings if f and f not in readings), None)):
            break
        left = pl.select(pl.when(unread).then(text)).to_series()
        options = [_reading(left, form) for form in formats]
        if len(options) > 1:
            _refuse_ambiguity(left, options[0][0], options[1][0], source)
        readings[formats] = max(options, key=lambda option: option[0].count())
        unread &= readings[formats][0].is_null()
    written = utc = pl.repeat(None, len(text), dtype=_TIME, eager=True)
    most = max((local.count() for local, _ in readings.values()), default=0)
    for formats, (local, universal) in readings.items():
        # Almost any number could be one of these, so a stray one among dates is not taken for it.
        if formats[0] not in ("epoch", "%Y", "%Y%m") or local.count() == most:
            written, utc = written.fill_null(local), utc.fill_null(universal)
    return pl.DataFrame({"written": written, "utc": utc})


def _formats(value: str, source: Source) -> tuple[str, ...]:
    """The formats that a value could be in: two, where day and month may be either way round."""
    clock = re.search(_CLOCK, value)
    day, time = value[: clock.start() if clock else None], ""
    if clock:
        seconds = ":%S%.f" if clock["clock"].count(":") == 2 else ""
        time = f"%H:%M{seconds}" if ":" in clock["clock"] else "%H%M%S"
        if clock["half"]:
            time = time.replace("%H", "%I") + clock["half"][:-2] + "%p"
        time = clock["gap"] + time + re.sub(r"[-+].*", "%#z", clock["zone"] or "")
    if given := source.date_format:
        return (given if re.search("%[HITRs]", given) or given == "excel" else given + time,)
    days = [form for form, shape in _SHAPES.items() if re.fullmatch(shape, day, re.IGNORECASE)]
    if not days and re.fullmatch(_FIELDS["Y"], value):
        return ("%Y",)
    if not days and re.fullmatch(_EPOCH, value):
        return ("epoch",)
    return tuple(form + time for form in days[: 1 if "%b" in "".join(days) else 2])


def _reading(text: pl.Series, form: str) -> tuple[pl.Series, pl.Series]:
    """The local and the UTC time of each value that is in this format."""
    cell, utc = pl.first(), pl.lit(None, _TIME)
    number = cell.cast(pl.Float64, strict=False)
    if form == "epoch":
        per = pl.coalesce(pl.when(number < 10.0**n).then(p) for n, p in _PER_MICROSECOND.items())
        written = utc = pl.when(number >= 1e8).then(number / per).round().cast(pl.Int64).cast(_TIME)
    elif form == "excel":
        seconds = pl.when(number.is_between(61, 1e5)).then((number - 25_569) * 86_400).round()
        written = (seconds.cast(pl.Int64) * 1_000_000).cast(_TIME)
    elif form == "quarter":
        parts = cell.str.extract_groups(r"(?i)^(\d{4})[- ]?Q([1-4])$").struct
        written = pl.datetime(parts[0].cast(int), 3 * parts[1].cast(int), 1).dt.month_end()
    elif not re.search("%[dejFDs]", form):
        # A month or a year is dated at its end, when its figures can first be known.
        month = "" if re.search("%[mbB]", form) else " 12"
        first = (cell + f"{month} 1").str.to_date(f"{form}{month and ' %m'} %d", strict=False)
        written = first.dt.month_end().cast(_TIME)
    else:
        written = _strptime(cell, form)
        if re.search("(%[#:]?z|Z|UTC|GMT)$", form):
            utc = written
        if offset := re.search("%[#:]?z$", form):
            local = cell.str.replace(r"[-+]\d\d(:?\d\d)?$", "")
            written = pl.when(utc.is_not_null()).then(_strptime(local, form[: offset.start()]))
    times = pl.DataFrame(text).select(written=written, utc=utc).select(_plausible(pl.all()))
    return times["written"], times["utc"]


def _plausible(time: pl.Expr) -> pl.Expr:
    """%Y would take 24 for a year."""
    return pl.when(time.dt.year().is_between(1600, 2199)).then(time)


def _strptime(cell: pl.Expr, form: str) -> pl.Expr:
    time = cell.str.to_datetime(form, time_unit="us", strict=False, cache=False)
    time = time.dt.replace_time_zone(None)
    if "%y" in form:  # market history starts in the 1920s, and has not reached the 2050s
        time = pl.when(time.dt.year() >= 2050).then(time.dt.offset_by("-100y")).otherwise(time)
    return time


def _refuse_ambiguity(
    text: pl.Series, month_first: pl.Series, day_first: pl.Series, source: Source
) -> None:
    only_month = text.filter(month_first.is_not_null() & day_first.is_null()).sort()
    only_day = text.filter(day_first.is_not_null() & month_first.is_null()).sort()
    if len(only_month) and len(only_day):
        raise InputError(
            f"{source.path} has dates with the month first ({only_month[0]}) and with the day "
            f"first ({only_day[0]}). Write them all one way."
        )
    either = text.filter(month_first != day_first).sort()
    if len(either) and not len(only_month) and not len(only_day):
        month, day = (form[:8] for form in _formats(either[0], source))
        raise InputError(
            f"{source.path}: its dates, such as {either[0]}, could have the day or the month "
            f"first. Beside its path, set date_format: '{day}' or date_format: '{month}'."
        )
