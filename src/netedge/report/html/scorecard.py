"""The full scorecard, and returns by the calendar."""

import calendar
from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl

from netedge.core.formats import STRATEGY, Column, number, percent, setting
from netedge.metrics.figures import FIGURES
from netedge.report.blocks import Block, Heading, Table
from netedge.report.html import chart as ch
from netedge.report.html.chart import Chart
from netedge.report.html.performance import strategy_colours
from netedge.report.scorecard import money, shown
from netedge.store.run import Run

_SYMBOLS = 5
_FOLD_ROWS = 200


def by_year(run: Run) -> Iterator[Chart]:
    years = ch.by_strategy(run.table("period_returns").filter(pl.col("month").is_null()))
    colours, first = strategy_colours(run), next(iter(years.values()))
    labels = first["year"].cast(pl.String).to_list()
    traces = [
        ch.bars(name, labels, ch.numbers(rows["net"]), colours[name])
        for name, rows in years.items()
    ]
    traces.append(ch.bars("benchmark", labels, ch.numbers(first["benchmark"]), ch.BENCHMARK))
    yield Chart(
        "Return in each calendar year, after costs",
        "The first and last years count only their validation bars.",
        traces,
        {"xaxis": ch.categories(), "yaxis": ch.axis("return", ",.0%")},
        wide=True,
    )


def by_month(run: Run) -> Iterator[Chart]:
    table = run.table("period_returns").drop_nulls("month")
    reach = table.select(pl.col("net").abs().quantile(0.98)).item() or 0.01
    for name, rows in list(ch.by_strategy(table).items())[: ch.MOST_PANELS]:
        years = rows["year"].unique().sort()
        values = np.full((len(years), 12), np.nan)
        values[years.search_sorted(rows["year"]).to_numpy(), rows["month"].to_numpy() - 1] = rows[
            "net"
        ]
        up, worst = rows.select((pl.col("net") > 0).mean(), worst=pl.min("net")).row(0)
        months = calendar.month_abbr[1:]
        yield Chart(
            f"Return of {name} in each month, after costs",
            f"{percent(up, 0)} of the months were up, and the worst returned {percent(worst)}.",
            [
                ch.heat_map(
                    months,
                    years.to_list(),
                    values,
                    "return",
                    ".1~%",
                    zmin=-reach,
                    zmax=reach,
                    xgap=1,
                    ygap=1,
                )
            ],
            {"xaxis": ch.categories(), "yaxis": ch.categories(autorange="reversed")},
            height=int(np.clip(70 + 22 * len(years), 180, 520)),
        )


def figures(run: Run) -> Iterator[Block]:
    """A table for each section of figures, with a column for each strategy."""
    cards = run.table("scorecard").to_dicts()
    columns = [Column(str(index), card["strategy"], str) for index, card in enumerate(cards)]
    for section in dict.fromkeys(figure.section for figure in FIGURES.values()):
        rows = [
            [figure.label, *(shown(card[name], figure.unit) for card in cards)]
            for name, figure in FIGURES.items()
            if figure.section == section and any(card.get(name) is not None for card in cards)
        ]
        if rows:
            table = pl.DataFrame(
                rows, ["figure", *(column.key for column in columns)], orient="row"
            )
            yield Table(
                table, [Column("figure", section.capitalize(), str, is_text=True), *columns]
            )


def by_fold(run: Run) -> Iterator[Block]:
    table = run.table("scorecard_folds")
    if table["fold"].n_unique() > 1:
        cut = f", the first {_FOLD_ROWS} rows" * (table.height > _FOLD_ROWS)
        yield Heading(f"By fold{cut}")
        names = ["total_return", "sharpe_net", "max_drawdown_net", "ann_turnover", "ic_mean"]
        columns = [
            Column(name, FIGURES[name].label, partial(shown, unit=FIGURES[name].unit))
            for name in names
            if name in FIGURES
        ]
        dates = [Column(key, key, partial(shown, unit="time")) for key in ("start", "end")]
        yield Table(
            table.head(_FOLD_ROWS), [STRATEGY, Column("fold", "fold", str), *dates, *columns]
        )


def sources_of_profit(run: Run) -> Iterator[Block]:
    amounts = [
        Column("profit", "before fees", money),
        Column("fees", "fees", money),
        Column("pnl", "PnL", money),
    ]
    if (
        run.has("symbol_profits")
        and (table := run.table("symbol_profits"))["symbol"].n_unique() > 1
    ):
        place = pl.int_range(pl.len()).over("strategy")
        ends = (place < _SYMBOLS) | (place >= pl.len().over("strategy") - _SYMBOLS)
        yield Heading(f"The {_SYMBOLS} symbols that made most, and the {_SYMBOLS} that made least")
        yield Table(table.filter(ends), [STRATEGY, Column("symbol", "symbol", str, True), *amounts])
    if run.has("group_profits"):
        names = [Column(key, key, setting, is_text=True) for key in ("category", "group")]
        yield Heading("Profit by group")
        yield Table(run.table("group_profits").head(_FOLD_ROWS), [STRATEGY, *names, *amounts])


def factor_loadings(run: Run) -> Iterator[Block]:
    if run.has("factor_loadings"):
        yield Heading("Factor loadings, with Newey-West errors")
        figures = [Column(key, key, partial(number, digits=4)) for key in ("estimate", "error")]
        yield Table(
            run.table("factor_loadings"),
            [
                STRATEGY,
                Column("term", "term", str, True),
                *figures,
                Column("t", "t"),
                Column("r_squared", "R-squared"),
            ],
        )
