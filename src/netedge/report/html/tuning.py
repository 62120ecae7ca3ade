"""Charts of a tuning grid."""

from collections.abc import Iterator

import polars as pl

from netedge.core.formats import number, plural, setting
from netedge.metrics.registry import METRICS
from netedge.report.html import chart as ch
from netedge.report.html.chart import Chart, Spec
from netedge.report.html.performance import strategy_colours
from netedge.report.tuning import by_window
from netedge.store.run import Run

_QUANTILES = {"lowerfence": 0, "q1": 0.25, "median": 0.5, "q3": 0.75, "upperfence": 1}


def tuning(run: Run) -> Iterator[Chart]:
    if not run.has("tuning"):
        return
    for name, rows in list(ch.by_strategy(run.table("tuning")).items())[: ch.MOST_PANELS]:
        settings = run.config["strategies"][name]["tune"]
        keys = [key for key in settings["grid"] if rows[key].n_unique() > 1]
        yield _windows(name, rows, settings["metric"], strategy_colours(run)[name])
        if len(keys) >= 2:
            yield from _heat_maps(name, rows, keys, settings["metric"])


def _windows(name: str, rows: pl.DataFrame, metric: str, colour: str) -> Chart:
    windows = by_window(rows, [], lower_is_better=METRICS[metric].lower_is_better)
    folds = windows["fold"].to_list()

    def box(column: str, words: str, fill: str) -> Spec:
        spread = {key: pl.col(column).quantile(q, "linear") for key, q in _QUANTILES.items()}
        figures = rows.group_by("fold", maintain_order=True).agg(**spread).drop_nulls()
        return {
            "type": "box",
            "name": words,
            "x": figures["fold"].to_list(),
            **{key: ch.numbers(figures[key]) for key in _QUANTILES},
            "line": {"color": "#8A9099", "width": 1},
            "fillcolor": fill,
        }

    marked = {"mode": "lines+markers"}
    inside, outside = windows.select("best_in", "chosen_out").drop_nulls().mean().row(0)
    return Chart(
        f"All variants of {name} in each window, and how the chosen one fared",
        f"Boxes span the quartiles of {plural(rows.height // len(folds), 'variant')}, and whiskers "
        f"all of them. The chosen one averages {number(inside)} in sample and {number(outside)} "
        "out of sample.",
        [
            box("in_sample", "all, in sample", "#FFFFFF"),
            box("out_of_sample", "all, out of sample", ch.FAINT),
            ch.line(
                "best in sample",
                folds,
                windows["best_in"],
                colour,
                dash="dash",
                marker={"symbol": "circle-open"},
                **marked,
            ),
            ch.line(
                "chosen, out of sample", folds, windows["chosen_out"], colour, width=2.4, **marked
            ),
            ch.line(
                "buy and hold", folds, windows["benchmark_out"], ch.BENCHMARK, dash="dot", **marked
            ),
        ],
        {
            "boxmode": "group",
            "xaxis": ch.fold_axis(len(folds)),
            "yaxis": ch.axis(metric),
        },
        height=420,
        wide=True,
    )


def _heat_maps(name: str, rows: pl.DataFrame, keys: list[str], metric: str) -> Iterator[Chart]:
    across, down = keys[:2]
    columns = {"in_sample": "in sample", "out_of_sample": "out of sample"}
    grids = {c: ch.grid_of(rows, across, down, pl.col(c).mean()) for c in columns}
    means = rows.group_by(across, down).agg(pl.col(list(columns)).mean().abs())
    reach = means.select(pl.max_horizontal(pl.col(list(columns)).max())).item()
    chosen = rows.filter("chosen")
    picks = {
        axis: [ch.label(setting(v)) for v in chosen[key]]
        for axis, key in (("x", across), ("y", down))
    }
    ring = {"symbol": "circle-open", "color": "#000000", "size": 9}
    for column, words in columns.items():
        x, y, values = grids[column]
        names = [setting(v) for v in x], [setting(v) for v in y]
        scale = {"zmin": -reach, "zmax": reach} if reach else {}
        yield Chart(
            f"{metric} of {name} by its parameters, {words}",
            f"The mean over the windows{' and the other keys' * (len(keys) > 2)}, on one scale in "
            "both maps. Rings mark what a window chose.",
            [
                ch.heat_map(*names, values, metric, **scale),
                {"type": "scatter", "mode": "markers", "name": "chosen", "marker": ring, **picks},
            ],
            {
                "showlegend": False,
                "xaxis": ch.categories(ch.label(across), nticks=12, range=[-0.5, len(x) - 0.5]),
                "yaxis": ch.categories(ch.label(down), nticks=12, range=[-0.5, len(y) - 0.5]),
            },
            height=380,
        )
