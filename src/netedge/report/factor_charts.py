"""Charts of a study of features."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from netedge.core.formats import plural
from netedge.report import charts as ch
from netedge.report.blocks import Block
from netedge.report.charts import Axis, Chart
from netedge.report.factors import correlation_name, strongest_first
from netedge.store.run import Run

_MOST_BARS, _MOST_CORRELATED = 200, 64


def _strongest(run: Run, most: int) -> tuple[pl.DataFrame, str]:
    """The features to draw, and a remark if those are not all."""
    table = strongest_first(run)
    cut = f" These are the {most} strongest of {table.height:,}." * (table.height > most)
    return table.head(most), cut


def _by_split(run: Run, table: str) -> Iterator[tuple[str, str, pl.DataFrame]]:
    for split, colour in ch.colours(run.table("factor_splits")["split"]).items():
        yield split, colour, run.table(table).filter(split=split)


def ic_bars(run: Run) -> Iterator[Block]:
    table, cut = _strongest(run, _MOST_BARS)
    if table.is_empty():
        return
    table, marks, name = table.with_row_index("place"), [], correlation_name(run)
    for words, flag, colour in (
        ("significant", True, ch.ACCENT),
        ("could be luck", False, ch.FAINT),
    ):
        if (rows := table.filter(significant=flag)).height:
            told: dict[str, tuple[ch.Unit, pl.Series]] = {
                name: ("number", rows["ic_mean"]),
                "t": ("number", rows["t"]),
                "p after all tries": ("number", rows["p_holm"]),
            }
            if table["category"].null_count() < table.height:
                told["category"] = ("text", rows["category"].fill_null("none"))
            marks.append(ch.bars(words, rows["place"], rows["ic_mean"], colour, told))
    yield Chart(
        "How well each feature ranks the target",
        f"The strongest first. A negative correlation ranks as well, in reverse.{cut}",
        marks,
        Axis(f"mean {name}", zero=True),
        ch.names(table["feature"]),
        height=30 + (15 if table.height > 12 else 24) * table.height,
        wide=True,
    )


def correlations(run: Run) -> Iterator[Block]:
    table, cut = _strongest(run, _MOST_CORRELATED)
    if table.height < 2:
        return
    names, cells = table["feature"], run.table("factor_correlations")
    matrix = ch.grid_of(cells, pl.first("correlation"), names, names.alias("other"))
    # Ordered by their angle in the first two principal components, so that kin sit together.
    vectors = np.linalg.eigh(np.nan_to_num(matrix))[1]
    order = np.argsort(np.arctan2(vectors[:, -2], vectors[:, -1]), kind="stable")
    axis, pairs = ch.names(names.gather(order)), run.table("factor_pairs").height
    yield Chart(
        "Which features say the same thing: their correlations",
        f"{plural(pairs, 'pair')} beyond 0.5 either way. Similar features sit together.{cut}",
        [ch.heat("correlation", matrix[np.ix_(order, order)], reach=1)],
        axis,
        axis,
        height=30 + (14 if len(names) > 12 else 28) * len(names),
        wide=True,
    )


def coverage(run: Run) -> Iterator[Block]:
    rows = run.table("factor_coverage")["rows"].to_numpy()
    yield Chart(
        "How many rows each period has, by split",
        f"From {rows.min():,} to {rows.max():,} a period.",
        [
            ch.line(split, own["timestamp"], own["rows"], colour, 400, filled=True)
            for split, colour, own in _by_split(run, "factor_coverage")
            if own.height
        ],
        y=Axis("rows", "count", zero=True),
    )


def target_distribution(run: Run) -> Iterator[Block]:
    marks = [
        ch.line(
            split, (bins["low"] + bins["high"]) / 2, bins["count"] / bins["count"].sum(), colour
        )
        for split, colour, bins in _by_split(run, "factor_histogram")
        if bins.height
    ]
    yield Chart(
        "The target's distribution in each split",
        "The outermost bins take in the tails. Where splits differ much, what was learnt on one "
        "may not hold on the next.",
        marks,
        Axis(run.manifest["screening"]["target"]),
        Axis("share of rows", "percent", zero=True),
    )
