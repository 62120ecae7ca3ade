"""What tuning chose, and how the choice fared."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from netedge.core.formats import Column, digits, moment, number, percent, plural, setting
from netedge.metrics.registry import METRICS
from netedge.report import charts as ch
from netedge.report.blocks import Block, Bullets, Folded, Heading, Table, Tabs
from netedge.report.charts import Axis, Chart
from netedge.report.overview import short_key
from netedge.report.strategies import StrategyView, with_rows
from netedge.store.run import Run

_ENOUGH_WINDOWS = 20
_SHOWN_WINDOWS = 24
_MAP_SIDE, _MAP_CELLS = 60, 100_000  # the most values along one map, and cells in all of them
_SAMPLES = {"in_sample": "in sample", "out_of_sample": "out of sample"}
_SERIES = {
    "median_in": "median variant, in sample",
    "best_in": "best, in sample",
    "median_out": "median variant, out of sample",
    "chosen_out": "chosen, out of sample",
    "benchmark_out": "benchmark, out of sample",
}


@dataclass(frozen=True, eq=False)
class _Tuned:
    strategy: StrategyView
    keys: list[str]
    metric: str
    """Its label."""
    rows: pl.DataFrame
    """One for each window and variant."""
    windows: pl.DataFrame


def by_window(rows: pl.DataFrame, keys: list[str], *, lower_is_better: bool) -> pl.DataFrame:
    """A row for each fold, from one strategy's rows of the tuning table."""
    inside, outside = pl.col("in_sample"), pl.col("out_of_sample")

    def chosen(column: pl.Expr) -> pl.Expr:
        return column.filter(pl.col("chosen")).first()

    beaten = outside > chosen(outside) if lower_is_better else outside < chosen(outside)
    both = inside.is_not_null() & outside.is_not_null()
    return rows.group_by("fold", maintain_order=True).agg(
        *(chosen(pl.col(key)) for key in keys),
        worst_in=inside.max() if lower_is_better else inside.min(),
        median_in=inside.median(),
        best_in=chosen(inside),
        median_out=outside.median(),
        chosen_out=chosen(outside),
        percentile=beaten.mean() + (outside == chosen(outside)).mean() / 2,
        benchmark_out=pl.col("benchmark_out_of_sample").first(),
        agreement=pl.corr(inside.filter(both), outside.filter(both), method="spearman").fill_nan(
            None
        ),
    )


def tuning_blocks(run: Run) -> Iterator[Block]:
    panels, tuned = {}, with_rows(run, "tuning")
    for strategy, rows in tuned:
        settings = run.config["strategies"][strategy.name]["tune"]
        keys, metric = list(settings["grid"]), METRICS[settings["metric"]]
        windows = by_window(rows, keys, lower_is_better=metric.lower_is_better)
        windows = windows.join(run.table("folds"), on="fold", maintain_order="left")
        one = _Tuned(strategy, keys, metric.label, rows, windows)
        variants = plural(rows.height // windows.height, "variant")
        panels[strategy.name] = [
            Heading(f"Tuning of {strategy.name}: {variants}, chosen by {settings['metric']}"),
            Bullets(list(_findings(one))),
            *(_chart(one), _table(one), *_maps(one, _MAP_CELLS // len(tuned))),
            Folded("The spread over the windows", [_described(windows)]),
        ]
    if panels:
        yield Tabs("Strategy", panels)


def _findings(tuned: _Tuned) -> Iterator[str]:
    windows, metric = tuned.windows, tuned.metric
    both = windows.drop_nulls(["best_in", "chosen_out"])
    if both.height:
        inside, outside, place = both.select("best_in", "chosen_out", "percentile").mean().row(0)
        yield (
            f"{metric} of the chosen variant averages {number(inside)} in sample and "
            f"{number(outside)} out of sample. Its mean percentile there is {percent(place, 0)}; "
            "a blind pick would get 50%."
        )
    if (agreement := windows.select(pl.mean("agreement")).item()) is not None:
        yield (
            "Did good settings stay good? Within a window, the variants' ranks in and out of "
            f"sample have a correlation of {number(agreement)} on average: 1 would be yes, and 0 "
            "is chance."
        )
    if idle := windows.drop_nulls("best_in").height - both.height:
        yield (
            f"In {plural(idle, 'window')} the chosen variant has no figure out of sample: it was "
            "ruined or never traded. With isolate_windows, val_size must exceed its lookback."
        )
    if both.height < _ENOUGH_WINDOWS:
        yield f"{plural(both.height, 'window')}: too few to conclude much from these means."


def _table(tuned: _Tuned) -> Table:
    windows = tuned.windows.tail(_SHOWN_WINDOWS)
    choices = [", ".join(map(setting, row)) for row in windows[tuned.keys].iter_rows()]
    columns = [
        Column("val_start", "traded\nfrom", moment, is_text=True),
        Column("val_end", "to", moment, is_text=True),
        Column("choice", f"chosen\n{', '.join(map(short_key, tuned.keys))}", str, is_text=True),
        *(Column(f"{key}_in", f"in:\n{key}") for key in ("worst", "median", "best")),
        *(Column(f"{key}_out", f"out:\n{key}") for key in ("median", "chosen")),
        Column("percentile", "its per-\ncentile", digits(0, percent)),
        Column("benchmark_out", "bench-\nmark"),
        Column("agreement", "in-out cor-\nrelation"),
    ]
    latest = f", the latest {_SHOWN_WINDOWS}" * (tuned.windows.height > _SHOWN_WINDOWS)
    rows = windows.with_columns(choice=pl.Series(choices))
    return Table(rows, columns, f"{tuned.metric} in and out of sample, by window{latest}")


def _described(windows: pl.DataFrame) -> Table:
    value = pl.col("value")
    rows = (
        windows.select(list(_SERIES))
        .rename(_SERIES)
        .unpivot(variable_name="series")
        .group_by("series", maintain_order=True)
        .agg(
            count=value.count(),
            mean=value.mean(),
            std=value.std(),
            **{f"{share:.0%}": value.quantile(share, "linear") for share in (0.25, 0.5, 0.75)},
        )
    )
    figures = [Column(key, key) for key in rows.columns[2:]]
    return Table(
        rows, [Column("series", "series", str, True), Column("count", "count", str), *figures]
    )


def _chart(tuned: _Tuned) -> Chart:
    windows, colour = tuned.windows, tuned.strategy.colour
    places, marks = np.arange(windows.height), []
    shares = {"least": 0, "lower quartile": 0.25, "median": 0.5, "upper quartile": 0.75, "most": 1}
    for (column, words), side, opacity in zip(_SAMPLES.items(), (-1, 1), (0.25, 0.5), strict=True):
        spread = {key: pl.col(column).quantile(q, "linear") for key, q in shares.items()}
        figures = tuned.rows.group_by("fold", maintain_order=True).agg(**spread)
        least, lower, _, upper, most = figures.drop("fold")
        told: ch.Facts = {key: ("number", figures[key]) for key in reversed(shares)}
        at, name, style = places + 0.16 * side, f"all, {words}", {"opacity": opacity}
        marks += [
            ch.boxes(name, (at, at), (least, most), ch.BENCHMARK, None, **style),
            ch.boxes(name, (at - 0.13, at + 0.13), (lower, upper), ch.BENCHMARK, told, **style),
        ]
    marks += [
        ch.dots("chosen, in sample", places - 0.16, windows["best_in"], colour, shape="ring"),
        ch.dots("chosen, out of sample", places + 0.16, windows["chosen_out"], colour, size=5.5),
        ch.dots("benchmark", places + 0.36, windows["benchmark_out"], ch.INK, shape="diamond"),
    ]
    return Chart(
        "All variants in each window, and how the chosen one fared",
        "Boxes span the quartiles of the variants, and whiskers all of them.",
        marks,
        ch.names(map(moment, windows["val_start"]), "traded from"),
        Axis(tuned.metric),
        height=320,
        wide=True,
    )


def _maps(tuned: _Tuned, room: int) -> Iterator[Block]:
    """A pair for each window. Means would be twins: one window's test is the next's training."""
    orders = [order for key in tuned.keys if len(order := ch.in_order(tuned.rows[key])) > 1]
    if len(orders) < 2:
        return
    across, down = (order.gather(ch.spread(len(order), _MAP_SIDE)) for order in orders[:2])
    windows = tuned.windows.tail(min(max(room // (2 * len(across) * len(down)), 1), _SHOWN_WINDOWS))
    grids = [ch.grid_of(tuned.rows, pl.mean(c), windows["fold"], down, across) for c in _SAMPLES]
    reach = float(np.quantile(np.abs(np.nan_to_num(grids)), 0.97))
    x, y = (ch.names(order, short_key(order.name)) for order in (across, down))
    others = " Cells are means over the other keys." * (len(orders) > 2)
    panels: dict[str, list[Block]] = {}
    for place, window in reversed(list(enumerate(windows.iter_rows(named=True)))):
        at = [order.index_of(window[order.name]) for order in (across, down)]
        ring = [ch.dots("chosen", [at[0]], [at[1]], ch.INK, shape="ring")] * (None not in at)
        tested = f"{moment(window['val_start'])} to {moment(window['val_end'])}"
        said = {
            f"In sample, from {moment(window['train_start'])}": "The ring marks the choice. All "
            f"the maps have one scale.{others}",
            f"Out of sample, {tested}": "If good settings stayed good, the two would be alike. "
            f"Their rank correlation is {number(window['agreement'])}.",
        }
        panels[moment(window["val_start"])] = [
            Chart(*texts, [ch.heat(tuned.metric, grid[place], reach=reach), *ring], x, y, 300)
            for texts, grid in zip(said.items(), grids, strict=True)
        ]
    yield Tabs("Window", panels)
