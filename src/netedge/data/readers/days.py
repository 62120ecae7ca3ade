"""Days as people write them.

Each spelling among the values gives a format, which is applied to all that are still unread.
"""

import re
from collections.abc import Collection
from functools import cache

import polars as pl

from netedge.core.errors import InputError
from netedge.data.readers.known import MONTH_LANGUAGES
from netedge.data.settings import Source

TIME = pl.Datetime("us")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_YEAR, _WORD = r"(?:1[6-9]|2[01])\d\d", r"[^\W\d_]{3,}"
_FIELDS = {"Y": _YEAR, "y": r"\d\d", "m": r"\d\d?", "d": r"\d\d?", "b": _WORD}
_FORMATS = [
    *(f"%Y{s}%m{s}%d" for s in "-/."),
    *(f"%d.%m.%{y}" for y in "Yy"),  # with dots, nobody puts the month first
    *(f"%{a}{s}%{b}{s}%{y}" for s in "/-" for y in "Yy" for a, b in ("md", "dm")),
    *(f"%y{s}%m{s}%d" for s in "-/."),
    *("%d %b %Y", "%d %b %y", "%b %d %Y", "%Y %b %d", "%b %Y", "%Y %b"),
    *("%Y-%m", "%Y/%m", "%m/%Y", "%YM%m"),
]
_YEAR_MONTH = _YEAR + "(?:0[1-9]|1[0-2])"
_SHAPES = {
    **{f: re.sub("%(.)", lambda m: _FIELDS[m[1]], f.replace(".", r"\.")) for f in _FORMATS},
    "%Y%m%d": _YEAR_MONTH + r"[0-3]\d",
    "%Y%m%d%H%M": _YEAR_MONTH + r"[0-3]\d{5}",
    "%Y%m%d%H%M%S": _YEAR_MONTH + r"[0-3]\d{7}",
    "%Y%m": _YEAR_MONTH,
    "quarter": _YEAR + "[- ]?Q[1-4]",
}
_ANY_DAY = re.compile("|".join([*_SHAPES.values(), r"1\d{9}(?:\d{3}){0,3}(?:\.\d+)?"]), re.I)
_PER_MICROSECOND = {10: 1e-6, 13: 1e-3, 16: 1.0, 19: 1e3}  # by an epoch's most digits


def looks_like_day(cell: str) -> bool:
    day = _plain(cell)
    return bool(_ANY_DAY.fullmatch(day)) and all(_months_in(w) for w in re.findall(_WORD, day))


def read_days(text: pl.Series, source: Source) -> tuple[pl.Series, bool]:
    """Null where a value is no day; and whether they are epochs. `text` is in the file's order."""
    if source.date_format:
        form = re.sub(r" ?(%[#:]?z|%Z|Z)$", "", source.date_format)
        return _reading(text, form), form == "%s"
    if len(wordy := text.filter(text.str.contains(r"[^\d./-]|\.$"))):
        text = text.replace(wordy, _in_english([_plain(day) for day in wordy]))
    unread = text.str.contains(r"\d").fill_null(False)
    readings: dict[tuple[str, ...], pl.Series] = {}
    while True:
        spellings = map(_formats, text.filter(unread).head(200))
        if not (formats := next((f for f in spellings if f and f not in readings), None)):
            break
        left = pl.select(pl.when(unread).then(text)).to_series()
        readings[formats] = _sure_reading(left, formats, source)
        unread &= readings[formats].is_null()
    days = pl.repeat(None, len(text), dtype=TIME, eager=True)
    commonest = max(readings, key=lambda formats: readings[formats].count(), default=())
    for formats, reading in readings.items():
        # Almost any number could be one of these, so a stray one among dates is not taken for it.
        if formats[0] not in ("epoch", "%Y", "%Y%m") or formats == commonest:
            days = days.fill_null(reading)
    return days, commonest == ("epoch",)


def plausible(time: pl.Expr) -> pl.Expr:
    """%Y would take 24 for a year."""
    return pl.when(time.dt.year().is_between(1600, 2199)).then(time)


def _plain(day: str) -> str:
    """`5. März 2024` as `5 märz 2024`, and `2024年3月5日` as `2024-3-5`."""
    if re.search(_WORD, day):
        day = re.sub(r"(?<=\d)(st|nd|rd|th|er)\b", "", day.lower())
        return " ".join(re.findall(rf"\d+|{_WORD}", day))
    return re.sub(r"[年月日년월일]\s*|\.\s+", "-", day).rstrip("-.").removesuffix(".0")


@cache
def _month_names(language: str) -> list[tuple[str, int]]:
    from babel.dates import get_month_names

    return [
        (name.lower().rstrip("."), month)
        for context in ("format", "stand-alone")
        for names in (get_month_names(w, context, language) for w in ("wide", "abbreviated"))
        for month, name in names.items()
    ]


@cache
def _months_in(*words: str) -> dict[str, str]:
    """Each word's month, in the first language in which every word starts one month's name."""
    if all(word in _MONTHS for word in words):
        return {word: word for word in words}
    for names in map(_month_names, MONTH_LANGUAGES.split()):
        months = {word: {n for name, n in names if name.startswith(word)} for word in words}
        if all(len(found) == 1 for found in months.values()):
            return {word: _MONTHS[found.pop() - 1] for word, found in months.items()}
    return {}


def _in_english(days: Collection[str]) -> list[str]:
    words = {word for day in days if looks_like_day(day) for word in re.findall(_WORD, day)}
    months = _months_in(*sorted(words))
    return [re.sub(_WORD, lambda word: months.get(word[0], word[0]), day) for day in days]


def _formats(day: str) -> tuple[str, ...]:
    """Those that a value could be in."""
    for shapes in (_SHAPES, {"%Y": _YEAR, "epoch": r"\d{9,19}(?:\.\d*)?"}):
        if formats := tuple(f for f, shape in shapes.items() if re.fullmatch(shape, day, re.I)):
            return formats
    return ()


def _sure_reading(text: pl.Series, formats: tuple[str, ...], source: Source) -> pl.Series:
    """In the one format that fits. Day and month are never told apart by what is likelier."""
    options = {form: _reading(text, form) for form in formats}
    if len(options) == 1:
        return options[formats[0]]
    if len(orders := [form for form in formats if form[1] in "md"]) == 2:
        month, day = (options[form].is_not_null() for form in orders)
        only_month, only_day = text.filter(month & ~day), text.filter(day & ~month)
        if len(only_month) and len(only_day) and options[formats[-1]].count() < (month | day).sum():
            raise InputError(
                f"{source.path} has dates with the month first ({only_month[0]}) and with the day "
                f"first ({only_day[0]}). Write them all one way."
            )
    most = max(days.count() for days in options.values())
    fits = {form: days for form, days in options.items() if days.count() == most}
    if formats[-1].startswith("%y") and formats[-1] in fits and len(fits) > 1:
        # Rows come in order of time, which a year in the wrong place breaks every month.
        *others, year_first = map(_reversals, fits.values())
        if 2 * year_first < min(others):
            return fits[formats[-1]]
        if 2 * min(others) < year_first or "-" not in formats[-1]:
            del fits[formats[-1]]
    first, *rest = fits.values()
    differs = pl.select(pl.any_horizontal(False, *(first != other for other in rest))).to_series()
    if len(either := text.filter(differs)):
        choices = " or ".join(f"date_format: '{form}'" for form in reversed(fits))
        raise InputError(
            f"{source.path}: its dates, such as {either.sort()[0]}, do not show which number is "
            f"the day. Beside its path, set {choices}."
        )
    return first


def _reversals(days: pl.Series) -> int:
    steps = days.drop_nulls().to_physical().diff()
    return int(min((steps > 0).sum(), (steps < 0).sum()))


def _reading(text: pl.Series, form: str) -> pl.Series:
    cell = pl.first()
    number = cell.cast(pl.Float64, strict=False)
    if form == "epoch":
        per = pl.coalesce(pl.when(number < 10.0**n).then(p) for n, p in _PER_MICROSECOND.items())
        day = pl.when(number >= 1e8).then(number / per).round().cast(pl.Int64)
    elif form == "excel":
        seconds = pl.when(number.is_between(61, 1e5)).then((number - 25_569) * 86_400).round()
        day = seconds.cast(pl.Int64) * 1_000_000
    elif form == "quarter":
        parts = cell.str.extract_groups(r"(?i)^(\d{4})[- ]?Q([1-4])$").struct
        day = pl.datetime(parts[0].cast(int), 3 * parts[1].cast(int), 1).dt.month_end()
    elif not re.search("%[dejFDs]", form):
        # A month or a year is dated at its end, when its figures can first be known.
        month = "" if re.search("%[mbB]", form) else " 12"
        first = (cell + f"{month} 1").str.to_date(f"{form}{month and ' %m'} %d", strict=False)
        day = first.dt.month_end()
    else:
        day = cell.str.to_datetime(form, time_unit="us", strict=False, cache=False)
    if "%y" in form:  # market history starts in the 1920s, and has not reached the 2050s
        day = pl.when(day.dt.year() >= 2050).then(day.dt.offset_by("-100y")).otherwise(day)
    return pl.DataFrame(text).select(day.cast(TIME)).select(plausible(pl.first())).to_series()
