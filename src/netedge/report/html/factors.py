"""Charts of a factor study."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from netedge.core.formats import number, plural
from netedge.report.html import chart as ch
from netedge.report.html.chart import Chart
from netedge.store.run import Run

_MOST_FEATURES = 64


def _by_split(run: Run, table: str) -> Iterator[tuple[str, str, pl.DataFrame]]:
    for split, colour in ch.colours(run.table("factor_splits")["split"]).items():
        yield split, colour, run.table(table).filter(split=split)


def _strongest(run: Run) -> tuple[pl.DataFrame, str]:
    """The features to draw, and a remark if those are not all."""
    table = run.table("factors").drop_nulls("ic_mean")
    shown = table.sort(pl.col("ic_mean").abs(), descending=True, maintain_order=True).head(
        _MOST_FEATURES
    )
    cut = f" These are the {shown.height} strongest of {table.height:,}."
    return shown, cut * (shown.height < table.height)


def ic_bars(run: Run) -> Iterator[Chart]:
    table, cut = _strongest(run)
    if table.is_empty():
        return
    table = table.sort("ic_mean", maintain_order=True).with_columns(
        pl.col("category").fill_null("none")
    )
    colours, traces = ch.colours(table["category"].sort()), []
    for category, colour in colours.items():
        rows = table.filter(category=category)
        names = [ch.label(name) for name in rows["feature"]]
        marks = {
            "orientation": "h",
            "text": ["*" * bool(flag) for flag in rows["significant"]],
            "textposition": "outside",
            "cliponaxis": False,
            "constraintext": "none",
            "hovertext": [f"t {number(t, 1)}" for t in rows["t_nw"]],
        }
        traces.append(ch.bars(category, ch.numbers(rows["ic_mean"]), names, colour, **marks))
    order = [ch.label(name) for name in table["feature"]]
    passing = int(run.table("factors")["significant"].sum())
    stars = f"Stars mark what stays significant ({passing})" if passing else "None is significant"
    yield Chart(
        "How well each feature ranks the target: mean IC" + ", by category" * (len(colours) > 1),
        f"{stars} after allowing for how many were tried. A negative IC ranks as well, in "
        f"reverse.{cut}",
        traces,
        {
            "barmode": "overlay",
            "showlegend": len(colours) > 1,
            "xaxis": ch.axis("mean IC (correlation)"),
            "yaxis": ch.categories(categoryarray=order, dtick=1),
        },
        height=120 + 15 * max(table.height, 8),
        wide=True,
    )


def correlations(run: Run) -> Iterator[Chart]:
    table, cut = _strongest(run)
    if table.height < 2:
        return
    chosen = table["feature"].implode()
    cells = run.table("factor_correlations").filter(
        pl.col("feature").is_in(chosen), pl.col("other").is_in(chosen)
    )
    names, _, matrix = ch.grid_of(cells, "feature", "other", pl.first("correlation"))
    # Ordered by their angle in the first two principal components, so that kin sit together.
    vectors = np.linalg.eigh(np.nan_to_num(matrix))[1]
    order = np.argsort(np.arctan2(vectors[:, -2], vectors[:, -1]), kind="stable")
    names = [names[index] for index in order]
    pairs = run.table("factor_pairs").height if run.has("factor_pairs") else 0
    yield Chart(
        "Which features say the same thing: their correlations",
        f"{plural(pairs, 'pair')} beyond 0.5 either way. Similar features sit together.{cut}",
        [ch.heat_map(names, names, matrix[np.ix_(order, order)], "correlation", zmin=-1, zmax=1)],
        {
            "xaxis": ch.categories(tickangle=-90, tickfont={"size": 10}),
            "yaxis": ch.categories(autorange="reversed", tickfont={"size": 10}),
        },
        height=200 + 13 * max(len(names), 12),
        wide=True,
    )


def coverage(run: Run) -> Iterator[Chart]:
    rows = run.table("factor_coverage")["rows"].to_numpy()
    yield Chart(
        "How many rows each period has, by split",
        f"From {rows.min():,} to {rows.max():,} a period.",
        [
            ch.through_time(
                split, own["timestamp"], own["rows"], colour, fill="tozeroy", points=400
            )
            for split, colour, own in _by_split(run, "factor_coverage")
        ],
        {"xaxis": ch.DATES, "yaxis": ch.axis("rows", ",d", rangemode="tozero"), "showlegend": True},
    )


def target_distribution(run: Run) -> Iterator[Chart]:
    traces = []
    for split, colour, bins in _by_split(run, "factor_histogram"):
        middles, shares = bins.select(
            (pl.col("low") + pl.col("high")) / 2, pl.col("count") / pl.sum("count")
        )
        traces.append(ch.line(split, ch.numbers(middles), shares, colour, shape="hvh"))
    yield Chart(
        "The target's distribution in each split",
        "The outermost bins take in the tails. Where splits differ much, what was learnt on one "
        "may not hold on the next.",
        traces,
        {
            "xaxis": ch.axis(ch.label(run.manifest["screening"]["target"])),
            "yaxis": ch.axis("share of rows", ".0%", rangemode="tozero"),
            "showlegend": True,
        },
    )
