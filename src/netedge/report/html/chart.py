"""Charts as Plotly's own JSON. Its Python objects would take longer to build than a run takes."""

import html
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import cycle
from typing import Any

import numpy as np
import polars as pl

from netedge.core.arrays import Floats, Ints
from netedge.core.formats import printable

Spec = dict[str, Any]

# Okabe and Ito's colours without the yellow, then the darker ones of Paul Tol's muted scheme.
PALETTE = (
    "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9",
    "#332288", "#882255", "#999933", "#117733",
)  # fmt: skip
BENCHMARK = "#555555"
FAINT = "#C9CDD3"
DIVERGING = [[0, "#B34700"], [0.5, "#F7F7F7"], [1, "#08589E"]]
MOST_PANELS = 8
"""Charts that are drawn for each strategy are drawn for the first so many."""

_POINTS = 1200


@dataclass(frozen=True)
class Chart:
    title: str
    """What it shows."""
    reading: str
    """How to read it and what it comes to. Also its text alternative."""
    traces: Sequence[Spec]
    layout: Spec = field(default_factory=dict)
    height: int = 340
    wide: bool = False


def colours(names: Iterable[str]) -> dict[str, str]:
    return dict(zip(dict.fromkeys(names), cycle(PALETTE)))


def label(text: object) -> str:
    """A user's text for Plotly, which would otherwise read tags in it."""
    return html.escape(printable(text), quote=False)


def axis(title: str, number_format: str | None = None, **more: Any) -> Spec:
    formats = {"tickformat": number_format} if number_format else {}
    if number_format and number_format.endswith("%"):
        formats["hoverformat"] = ",.2%"
    return {"title": {"text": title}, "hoverformat": ",.4~r", **formats, **more}


def categories(title: str = "", **more: Any) -> Spec:
    """An axis of names, even where they look like numbers or dates."""
    return {"title": {"text": title}, "type": "category", "showgrid": False, **more}


def fold_axis(count: int, **more: Any) -> Spec:
    """Left to itself, Plotly puts ticks between two folds."""
    return axis("fold", "d", dtick=-(-count // 12), zeroline=False, showgrid=False, **more)


DATES: Spec = {"type": "date"}


def numbers(values: pl.Series | Floats) -> list[float | None]:
    """To six digits, which is all that a chart shows, and null where not finite."""
    array = np.asarray(values, float)
    with np.errstate(all="ignore"):
        scale = 10.0 ** (5 - np.floor(np.log10(np.abs(array)))).clip(0, 15)
        rounded = np.round(array * scale) / scale
    listed: list[float | None] = np.where(np.isfinite(rounded), rounded, np.array(None)).tolist()
    return listed


def moments(times: pl.Series) -> list[str]:
    return times.dt.to_string("%F" if times.dtype == pl.Date else "%F %T").to_list()


def thinned(values: Floats, points: int = _POINTS) -> Ints:
    """Which values to draw: the ends, and the least and greatest of each stretch."""
    if len(values) <= points:
        return np.arange(len(values))
    size = -(-2 * len(values) // points)
    stretches = np.pad(values, (0, -len(values) % size), "edge").reshape(-1, size)
    starts = np.arange(len(stretches)) * size
    gaps = np.isnan(stretches)
    low = starts + np.where(gaps, np.inf, stretches).argmin(axis=1)
    high = starts + np.where(gaps, -np.inf, stretches).argmax(axis=1)
    return np.unique(np.concatenate([[0, len(values) - 1], low, high]).clip(max=len(values) - 1))


def line(name: str, x: Sequence[Any], y: pl.Series | Floats, colour: str, **more: Any) -> Spec:
    """`more` may hold `dash`, `width` and `shape`, and any key of the trace itself."""
    style = {key: more.pop(key) for key in ("dash", "width", "shape") if key in more}
    return {
        "type": "scatter",
        "mode": "lines",
        "name": label(name),
        "x": list(x),
        "y": numbers(y),
        "line": {"color": colour, "width": 1.6, **style},
        **more,
    }


def through_time(
    name: str, times: pl.Series, y: pl.Series | Floats, colour: str, **more: Any
) -> Spec:
    values = np.asarray(y, float)
    keep = thinned(values, more.pop("points", _POINTS))
    return line(name, moments(times.gather(keep)), values[keep], colour, **more)


def dots(name: str, x: Sequence[Any], y: pl.Series | Floats, colour: str, **more: Any) -> Spec:
    marker = {"color": colour, "size": 8, **more.pop("marker", {})}
    return line(name, x, y, colour, **{"mode": "markers", "marker": marker, **more})


def bars(name: str, x: Sequence[Any], y: Sequence[Any], colour: str, **more: Any) -> Spec:
    trace = {"type": "bar", "name": label(name), "x": list(x), "y": list(y)}
    return {**trace, "marker": {"color": colour}, **more}


def heat_map(
    x: Sequence[object],
    y: Sequence[object],
    values: Floats,
    unit: str,
    number_format: str = ".2~f",
    **more: Any,
) -> Spec:
    """(y, x) values, on a scale that is centred on zero. A small map shows them in its cells."""
    written = {"texttemplate": f"%{{z:{number_format}}}"} if len(x) <= 6 and len(y) <= 12 else {}
    return {
        **written,
        "type": "heatmap",
        "x": [label(name) for name in x],
        "y": [label(name) for name in y],
        "z": numbers(values),
        "zmid": 0,
        "colorscale": DIVERGING,
        "hoverongaps": False,
        "hovertemplate": f"%{{x}}, %{{y}}: %{{z:{number_format}}}<extra></extra>",
        "colorbar": {
            "title": {"text": unit, "side": "right"},
            "thickness": 10,
            "outlinewidth": 0,
            "tickformat": number_format,
        },
        **more,
    }


def grid_of(
    table: pl.DataFrame, across: str, down: str, value: pl.Expr, most: int = 80
) -> tuple[list[Any], list[Any], Floats]:
    """The distinct values of two columns, at most `most` of each, and (down, across) of `value`."""
    cells = table.drop_nulls([across, down]).group_by(across, down).agg(value.alias("__value"))
    x, y = (cells[name].unique().sort() for name in (across, down))
    values = np.full((len(y), len(x)), np.nan)
    at = (y.search_sorted(cells[down]).to_numpy(), x.search_sorted(cells[across]).to_numpy())
    values[at] = cells["__value"].cast(pl.Float64).to_numpy()
    with np.errstate(all="ignore"):
        keep_y, keep_x = (thinned(np.fmax.reduce(values, axis=side), most) for side in (1, 0))
    return x.gather(keep_x).to_list(), y.gather(keep_y).to_list(), values[np.ix_(keep_y, keep_x)]


def by_strategy(table: pl.DataFrame) -> dict[str, pl.DataFrame]:
    names = table["strategy"].rle().struct.field("value").unique(maintain_order=True)
    return {name: table.filter(table["strategy"] == name) for name in names}


def rule_at(value: Any, side: str = "x") -> Spec:
    """A dotted line across the whole chart."""
    other = "y" if side == "x" else "x"
    along = {f"{other}ref": "paper", f"{other}0": 0, f"{other}1": 1}
    style = {"color": BENCHMARK, "width": 1, "dash": "dot"}
    return {"type": "line", f"{side}0": value, f"{side}1": value, **along, "line": style}
