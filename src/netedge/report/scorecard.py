"""Every figure of the scorecard, with a row for each strategy."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import polars as pl

from netedge.core.formats import (
    STRATEGY,
    UNDEFINED,
    Column,
    digits,
    moment,
    money,
    number,
    percent,
    text_column,
)
from netedge.metrics.metric import Unit
from netedge.metrics.registry import METRICS
from netedge.report.blocks import Block, Folded, Table
from netedge.report.strategies import by_strategy, ranked, standings
from netedge.report.trading import MONEY
from netedge.store.run import Run

_MOST_ROWS = 200
_BY_FOLD = ("total_return", "sharpe_net", "max_drawdown_net", "ann_turnover", "ic_mean")
_MOST_COLUMNS = 11  # that fit across a sheet of paper
_FINE = ("ic_mean",)


def shown(value: Any, unit: Unit) -> str:
    """A metric as text."""
    if value is None:
        return UNDEFINED
    match unit:
        case "fraction":
            return percent(value)
        case "money":
            return money(value)
        case "count":
            return f"{value:,.0f}"
        case "bars" | "years":
            return f"{number(value, 0 if value == int(value) else 1)} {unit}"
        case "time":
            return moment(value)
        case "flag":
            return "yes" if value else "no"
    return number(value)


def metric_column(name: str) -> Column:
    metric = METRICS[name]
    heading = metric.label.replace("IC's t", "Its t").replace("IC", "rank correlation")
    return Column(name, heading, digits(3) if name in _FINE else partial(shown, unit=metric.unit))


def figures(run: Run) -> Iterator[Block]:
    rows = standings(run).head(len(ranked(run)))
    readings = {
        "Return": f"Money is from capital of {money(run.config['capital'])}. Mean returns are "
        "arithmetic, and so is the break-even against the benchmark.",
        "Ratios": f"The Sharpe ratio's bounds are those of its "
        f"{100 * run.config['scorecard']['confidence']:g}% interval.",
        "Direction": "Whether a score's sign was that of what followed. The base rate is the "
        "accuracy of always predicting a rise.",
    }
    filled = [name for name in METRICS if name in rows and rows[name].null_count() < rows.height]
    sections = dict.fromkeys(METRICS[name].section for name in filled)
    filled.sort(key=lambda name: name != "cagr")  # what was earned comes before any mean
    for section in sections:
        names = [name for name in filled if METRICS[name].section == section]
        own = rows.filter(pl.any_horizontal(pl.col(names).is_not_null()))
        tables = -(-len(names) // _MOST_COLUMNS)
        size = -(-len(names) // tables)
        for first in range(0, len(names), size):
            columns = [STRATEGY, *map(metric_column, names[first : first + size])]
            said = ("", "") if first else (section, readings.get(section, ""))
            yield Table(own, columns, *said, sortable=True)


def by_fold(run: Run) -> Iterator[Block]:
    if run.manifest["study"]["folds"] < 2:
        return
    parts = by_strategy(run, "scorecard_folds")
    table = pl.concat(parts[one.name] for one in ranked(run))
    counts = table.group_by("strategy", maintain_order=True).agg(
        up=(pl.col("total_return") > 0).sum(),
        folds=pl.len(),
        worst=pl.min("total_return"),
        best=pl.max("total_return"),
    )
    columns = [Column("up", "folds with\na profit", str), Column("folds", "out of", str)]
    columns += [Column(key, f"{key} fold's\nreturn", percent) for key in ("worst", "best")]
    yield Table(counts, [STRATEGY, *columns], "Folds")
    dates = [Column(key, key, moment) for key in ("start", "end")]
    columns = [STRATEGY, Column("fold", "fold", str), *dates, *map(metric_column, _BY_FOLD)]
    cut = f", the first {_MOST_ROWS} rows" * (table.height > _MOST_ROWS)
    yield Folded(f"Each fold{cut}", [Table(table.head(_MOST_ROWS), columns)])


def group_profits(run: Run) -> Iterator[Block]:
    if run.has("group_profits"):
        table = run.table("group_profits")
        cut = f", the first {_MOST_ROWS} rows" * (table.height > _MOST_ROWS)
        columns = [STRATEGY, text_column("category"), text_column("group"), *MONEY]
        yield Folded(f"Profit by group{cut}", [Table(table.head(_MOST_ROWS), columns)])


def factor_loadings(run: Run) -> Iterator[Block]:
    if run.has("factor_loadings"):
        columns = [
            *(STRATEGY, text_column("term")),
            *(Column(key, key, digits(4)) for key in ("estimate", "error")),
            *(Column("t", "t"), Column("r_squared", "R-squared")),
        ]
        yield Table(run.table("factor_loadings"), columns, "Factor loadings, with their errors")
