"""Charts as plain data, which `html/charts.js` draws.

A chart is two axes and some marks. Along an axis of names, a mark's place is the name's index.
A colour is any that CSS takes; those named here follow the page's theme.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import polars as pl

from netedge.core.arrays import Floats, Ints
from netedge.core.formats import printable, setting

type Mark = dict[str, Any]
type Values = pl.Series | np.ndarray[Any, Any] | Sequence[float | None]
type Unit = Literal["number", "percent", "count", "time", "text"]
type Facts = Mapping[str, tuple[Unit, Any]]
"""What is told of each dot or box when it is pointed at: a label, its unit and its values."""

ACCENT, BENCHMARK, FAINT, INK = "var(--c0)", "var(--benchmark)", "var(--faint)", "var(--ink)"
GAIN, LOSS, AMBER = "var(--gain)", "var(--loss)", "var(--c4)"
POINTS = 2600
"""The most that a line has: ten years of days."""

_PALETTE = 10
_FREQUENCIES = ("daily", "weekly", "monthly", "quarterly", "yearly", "never")


@dataclass(frozen=True)
class Axis:
    title: str = ""
    unit: Unit = "number"
    names: Sequence[str] = ()
    log: bool = False
    zero: bool = False
    """Whether it must reach zero."""


TIME = Axis(unit="time")


@dataclass(frozen=True, eq=False)
class Chart:
    title: str
    reading: str
    """How to read it and what it comes to. Also its text alternative."""
    marks: Sequence[Mark]
    x: Axis = TIME
    y: Axis = Axis()
    height: int = 250
    wide: bool = False


def colours(names: Iterable[str]) -> dict[str, str]:
    """A different one for each. Past the palette, hues go round by the golden angle."""
    return {
        name: f"var(--c{n})" if n < _PALETTE else f"oklch({58 + n % 3 * 8}% .13 {n * 137.508:.1f})"
        for n, name in enumerate(dict.fromkeys(names))
    }


def names(values: Iterable[object], title: str = "") -> Axis:
    return Axis(title, names=[printable(setting(value)) for value in values])


def log_if_wide(values: Iterable[Floats], title: str = "") -> Axis:
    """Where they span much. A ruined strategy is at zero, which a log scale cannot show."""
    ends = np.array([(np.fmin.reduce(one), np.fmax.reduce(one)) for one in values])
    is_wide = bool(0 < 8 * ends.min() < ends.max())
    return Axis(f"{title} (log scale)".strip() if is_wide else title, log=is_wide)


def numbers(values: Values) -> np.ndarray[Any, Any]:
    """Times as milliseconds; all else in single precision, which is more than a chart shows."""
    array = np.asarray(values)
    if array.dtype.kind == "M":
        return array.astype("datetime64[ms]").astype(np.float64)
    with np.errstate(over="ignore"):
        return array.astype(np.float32)


def thinned(values: Floats, points: int = POINTS) -> Ints:
    """Which values to draw: the ends, and the least and greatest of each run of bars."""
    if len(values) <= points:
        return np.arange(len(values))
    size = -(-2 * len(values) // points)
    whole = len(values) // size * size
    kept = [np.array([0, len(values) - 1])]
    for first, part in ((0, values[:whole].reshape(-1, size)), (whole, values[None, whole:])):
        if part.size:
            starts, gaps = first + np.arange(len(part)) * size, np.isnan(part)
            for pick, gap in ((np.argmin, np.inf), (np.argmax, -np.inf)):
                kept.append(starts + pick(np.where(gaps, gap, part) if gaps.any() else part, 1))
    return np.unique(np.concatenate(kept))


def _mark(kind: str, name: str, colour: str, facts: Facts | None = None, **more: Any) -> Mark:
    told = [
        (printable(label), unit, [*map(printable, values)] if unit == "text" else numbers(values))
        for label, (unit, values) in (facts or {}).items()
    ]
    return {"kind": kind, "name": printable(name), "colour": colour, "facts": told, **more}


def line(name: str, x: Values, y: Values, colour: str, points: int = POINTS, **style: Any) -> Mark:
    """`style`: `width`, `dashed`, `filled` (down to zero), `dotted` (at each point), `tag`."""
    along, values = np.asarray(x), np.asarray(y, float)
    keep = thinned(values, points)
    return _mark("line", name, colour, x=numbers(along[keep]), y=numbers(values[keep]), **style)


def band(name: str, x: Values, low: Values, high: Values, colour: str) -> Mark:
    return _mark("band", name, colour, x=numbers(x), y=numbers(low), y2=numbers(high))


def dots(
    name: str, x: Values, y: Values, colour: str, facts: Facts | None = None, **style: Any
) -> Mark:
    """`style`: `size`, `tag`, `unlisted`, and `shape`, which is ring, diamond, up or down."""
    return _mark("dots", name, colour, facts, x=numbers(x), y=numbers(y), **style)


def boxes(
    name: str,
    x: tuple[Values, Values],
    y: tuple[Values, Values] | None,
    colour: str,
    facts: Facts | None = None,
    **style: Any,
) -> Mark:
    """Rectangles between two edges each way; without `y`, as tall as the chart."""
    edges = dict(zip(("x", "x2", "y", "y2"), map(numbers, (*x, *(y or ()))), strict=False))
    return _mark("boxes", name, colour, facts, **edges, **style)


def columns(series: Sequence[tuple[str, Values, str]], unit: Unit) -> list[Mark]:
    """Upright bars along an axis of names, side by side: each series' name, values and colour."""
    width, marks = 0.72 / len(series), []
    for place, (name, values, colour) in enumerate(series):
        left = np.arange(len(values)) - 0.36 + place * width
        edges = (left, left + 0.92 * width), (np.zeros(len(left)), values)
        marks.append(boxes(name, *edges, colour, {"": (unit, values)}))
    return marks


def bars(name: str, rows: Values, values: Values, colour: str, facts: Facts) -> Mark:
    """Level bars, in these `rows` of an axis of names."""
    middle = np.asarray(rows, float)
    return boxes(name, (0 * middle, values), (middle - 0.36, middle + 0.36), colour, facts)


def heat(label: str, values: Floats, unit: Unit = "number", reach: float | None = None) -> Mark:
    """(y, x) values on two axes of names. Colours run from `-reach` to `reach`."""
    reach = reach or float(np.abs(values[np.isfinite(values)]).max(initial=0)) or 1.0
    return _mark("heat", label, "", z=numbers(values.ravel()), unit=unit, reach=reach)


def timeline(
    times: Values, held: Floats, colour: str, symbols: Sequence[str], *, is_thinned: bool
) -> Mark:
    """(times, symbols) weights, each held until the next time. `times` has one more: the end."""
    at, row = np.nonzero(held)
    cells = {"at": numbers(at), "row": numbers(row), "z": numbers(held[at, row])}
    named = [*map(printable, symbols)]
    return _mark(
        "timeline", "", colour, None, x=numbers(times), **cells, rows=named, thinned=is_thinned
    )


def rule(label: str, **place: float) -> Mark:
    """A dotted line across the chart, at `x=` or `y=`."""
    return _mark(
        "rule", label, BENCHMARK, None, **{side: numbers([at]) for side, at in place.items()}
    )


def in_order(values: pl.Series) -> pl.Series:
    """A setting's distinct values: numbers by size, frequencies by length, others as given."""
    distinct = values.drop_nulls().unique(maintain_order=True)
    if distinct.dtype != pl.String:
        return distinct.sort()
    if set(distinct) <= set(_FREQUENCIES):
        return pl.Series(values.name, sorted(distinct, key=_FREQUENCIES.index), pl.String)
    return distinct


def places(values: pl.Series, order: pl.Series) -> Ints:
    """Where each value stands in `order`, which must have it."""
    by_size = order.arg_sort()
    found: Ints = by_size.to_numpy()[order.gather(by_size).search_sorted(values).to_numpy()]
    return found.astype(np.int64)


def spread(count: int, most: int) -> Ints:
    """At most `most` of `count` indices, evenly spaced, with both ends."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.int64)


def grid_of(table: pl.DataFrame, value: pl.Expr, *orders: pl.Series) -> Floats:
    """`value` for each combination of some columns' values, an axis for each of `orders`."""
    inside = (pl.col(order.name).is_in(order.implode()) for order in orders)
    keys = [order.name for order in orders]
    cells = table.lazy().filter(*inside).group_by(keys).agg(value.alias("__value")).collect()
    grid = np.full([len(order) for order in orders], np.nan)
    at = tuple(places(cells[order.name], order) for order in orders)
    grid[at] = cells["__value"].cast(pl.Float64).to_numpy()
    return grid
