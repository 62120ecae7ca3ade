"""What tuning chose, and how the choice fared."""

from collections.abc import Iterator

import polars as pl

from netedge.core.formats import Column, number, percent, plural, setting
from netedge.metrics.registry import METRICS
from netedge.report.blocks import Block, Bullets, Heading, Table
from netedge.store.run import Run

_ENOUGH_WINDOWS = 20
_SHOWN_WINDOWS = 24
_SERIES = {
    "median_in": "median variant, in sample",
    "best_in": "best, in sample",
    "median_out": "median variant, out of sample",
    "chosen_out": "chosen, out of sample",
    "benchmark_out": "buy and hold, out of sample",
}


def by_window(rows: pl.DataFrame, keys: list[str], *, lower_is_better: bool) -> pl.DataFrame:
    """A row for each fold, from one strategy's rows of the tuning table."""
    inside, outside = pl.col("in_sample"), pl.col("out_of_sample")

    def chosen(column: pl.Expr) -> pl.Expr:
        return column.filter(pl.col("chosen")).first()

    beaten = outside > chosen(outside) if lower_is_better else outside < chosen(outside)
    labels = [chosen(pl.col(key)) for key in keys]
    return rows.group_by("fold", maintain_order=True).agg(
        *labels,
        worst_in=inside.max() if lower_is_better else inside.min(),
        median_in=inside.median(),
        best_in=chosen(inside),
        low_out=outside.min(),
        median_out=outside.median(),
        high_out=outside.max(),
        chosen_out=chosen(outside),
        percentile=beaten.mean() + (outside == chosen(outside)).mean() / 2,
        benchmark_out=pl.col("benchmark_out_of_sample").first(),
    )


def tuning_blocks(run: Run) -> Iterator[Block]:
    if not run.has("tuning"):
        return
    for (name,), rows in run.table("tuning").group_by("strategy", maintain_order=True):
        settings = run.config["strategies"][name]["tune"]
        keys, metric = list(settings["grid"]), settings["metric"]
        windows = by_window(rows, keys, lower_is_better=METRICS[metric].lower_is_better)
        variants = plural(rows.height // windows.height, "variant")
        latest = f", the latest {_SHOWN_WINDOWS}" * (windows.height > _SHOWN_WINDOWS)
        yield Heading(f"Tuning of {name}: {metric} of {variants} by window{latest}")
        choices = [", ".join(map(setting, row)) for row in windows[keys].iter_rows()]
        heading = ", ".join(key.rpartition(".")[2] for key in keys)
        yield Table(
            windows.with_columns(choice=pl.Series(choices)).tail(_SHOWN_WINDOWS),
            [
                Column("fold", "fold", str),
                Column("choice", f"chosen\n{heading}", str, is_text=True),
                Column("worst_in", "in:\nworst"),
                Column("median_in", "in:\nmedian"),
                Column("best_in", "in:\nbest"),
                Column("median_out", "out:\nmedian"),
                Column("chosen_out", "out:\nchosen"),
                Column("percentile", "per-\ncentile", lambda value: percent(value, 0)),
                Column("benchmark_out", "buy,\nhold"),
            ],
        )
        yield _described(windows)
        yield Bullets(list(_decay(windows, metric)))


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


def _decay(windows: pl.DataFrame, metric: str) -> Iterator[str]:
    both = windows.drop_nulls(["best_in", "chosen_out"])
    if both.height:
        inside, outside, place = both.select("best_in", "chosen_out", "percentile").mean().row(0)
        yield (
            f"Decay: the chosen variant's mean {metric} goes from {number(inside)} in sample to "
            f"{number(outside)} out of sample. Its mean percentile there is {percent(place, 0)}; "
            "a blind pick would get 50%."
        )
    if idle := windows.drop_nulls("best_in").height - both.height:
        yield (
            f"In {plural(idle, 'window')} the chosen variant has no {metric} out of sample: it was "
            "ruined or never traded. With isolate_windows, val_size must exceed its lookback."
        )
    if both.height < _ENOUGH_WINDOWS:
        yield f"{plural(both.height, 'window')}: too few to conclude much from these means."
