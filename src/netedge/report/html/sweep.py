"""Charts and the table of a sweep."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from netedge.core.formats import STRATEGY, SUMMARY_COLUMNS, Column, bps, number, percent, setting
from netedge.report.blocks import Block, Remark, Table
from netedge.report.html import chart as ch
from netedge.report.html.chart import Chart
from netedge.report.html.performance import strategy_colours
from netedge.report.sweep import grid_keys
from netedge.store.run import Run

_TABLE_ROWS = 300
_DOTS = 4000
_SHARPE = ch.axis("net Sharpe (yearly)")


def _varied(rows: pl.DataFrame, keys: list[str]) -> list[str]:
    return [key for key in keys if rows[key].n_unique() > 1]


def _usual_cost(run: Run) -> float:
    """Of the levels swept, the nearest to the config's own."""
    levels = run.table("sweep")["cost_bps"].unique().sort().to_list()
    return float(min(levels, key=lambda level: abs(level - run.config["costs"]["bps"])))


def cost_curves(run: Run) -> Iterator[Chart]:
    table = run.table("sweep")
    if table["cost_bps"].n_unique() < 2:
        return
    yield _curves(run, table, "cost_bps", "cost a side (bps)", "Net Sharpe as costs rise")


def key_curves(run: Run) -> Iterator[Chart]:
    cost = _usual_cost(run)
    table = run.table("sweep").filter(cost_bps=cost)
    for key in _varied(table, grid_keys(run))[: ch.MOST_PANELS]:
        title = f"Net Sharpe by {key}, at {setting(cost)} bps"
        yield _curves(run, table.drop_nulls(key), key, ch.label(key), title)


def _curves(run: Run, table: pl.DataFrame, key: str, unit: str, title: str) -> Chart:
    colours, sharpe, traces = strategy_colours(run), pl.col("sharpe_net"), []
    numeric, banded = table[key].dtype.is_numeric(), False
    for name, rows in ch.by_strategy(table).items():
        spread = rows.group_by(key).agg(low=sharpe.min(), middle=sharpe.median(), high=sharpe.max())
        spread = spread.sort(key)
        spread = spread[ch.thinned(spread["high"].to_numpy(), 400)]
        x = [value if numeric else ch.label(value) for value in spread[key]]
        if not spread["low"].equals(spread["high"]):
            edge = {"width": 0, "showlegend": False, "legendgroup": name}
            shade = {"fill": "tonexty", "fillcolor": colours[name] + "26"}
            traces.append(ch.line(f"{name}, worst", x, spread["low"], colours[name], **edge))
            traces.append(
                ch.line(f"{name}, best", x, spread["high"], colours[name], **edge, **shade)
            )
            banded = True
        mode = "lines+markers" if len(x) < 40 else "lines"
        traces.append(
            ch.line(name, x, spread["middle"], colours[name], mode=mode, legendgroup=name)
        )
    reading = "The line is the median variant, and the band runs from the worst to the best."
    along = ch.axis(unit) if numeric else ch.categories(unit)
    low, high = table[key].min(), table[key].max()
    if isinstance(low, int | float) and isinstance(high, int | float) and 0 < 200 * low < high:
        along = ch.axis(f"{unit} (log scale)", "~s", type="log", dtick=1)
    return Chart(
        title,
        reading if banded else "One line for each strategy.",
        traces,
        {"xaxis": along, "yaxis": _SHARPE},
    )


def heat_maps(run: Run) -> Iterator[Chart]:
    cost = _usual_cost(run)
    for name, rows in list(ch.by_strategy(run.table("sweep")).items())[: ch.MOST_PANELS]:
        keys = _varied(rows, [*grid_keys(run), "cost_bps"])
        if len(keys) < 2:
            continue
        (across, down), others = keys[:2], [key for key in keys[2:] if key != "cost_bps"]
        at_cost = "cost_bps" not in (across, down)
        rows = rows.filter(cost_bps=cost) if at_cost else rows
        x, y, values = ch.grid_of(rows, across, down, pl.col("sharpe_net").median())
        yield Chart(
            f"Net Sharpe of {name} by {across} and {down}" + f", at {setting(cost)} bps" * at_cost,
            "A broad patch of colour is more believable than a lone bright cell."
            + f" Each cell is the median over {', '.join(others)}." * bool(others),
            [
                ch.heat_map(
                    [setting(v) for v in x], [setting(v) for v in y], values, "net Sharpe", ".2f"
                )
            ],
            {
                "xaxis": ch.categories(ch.label(across), nticks=12),
                "yaxis": ch.categories(ch.label(down), nticks=12),
            },
        )


def against_turnover(run: Run) -> Iterator[Chart]:
    cost, keys, colours = _usual_cost(run), grid_keys(run), strategy_colours(run)
    table = run.table("sweep").filter(cost_bps=cost).drop_nulls("sharpe_net").sort("ann_turnover")
    if table.is_empty():
        return
    best = table.sort("sharpe_net").row(-1, named=True)
    shown = table[ch.thinned(table["sharpe_net"].to_numpy(), _DOTS)]
    traces = []
    for name, rows in ch.by_strategy(shown).items():
        settings = [
            ch.label(
                ", ".join(f"{key} {setting(row[key])}" for key in keys if row[key] is not None)
            )
            for row in rows.select("strategy", *keys).iter_rows(named=True)
        ]
        marker = {"size": int(np.clip(60 / shown.height**0.4, 4, 10)), "opacity": 0.8}
        x = ch.numbers(rows["ann_turnover"])
        traces.append(
            ch.dots(name, x, rows["sharpe_net"], colours[name], hovertext=settings, marker=marker)
        )
    yield Chart(
        f"Net Sharpe against turnover, at {setting(cost)} bps",
        f"Each dot is a variant. The best earns {number(best['sharpe_net'])}, and turns over "
        f"{percent(best['ann_turnover'], 0)} a year.",
        traces,
        {
            "xaxis": ch.axis("one-sided turnover a year", ",.0%", rangemode="tozero"),
            "yaxis": _SHARPE,
        },
    )


def all_rows(run: Run) -> Iterator[Block]:
    table = run.table("sweep").sort(
        "sharpe_net", descending=True, nulls_last=True, maintain_order=True
    )
    if table.height > _TABLE_ROWS:
        edge = _TABLE_ROWS // 6
        yield Remark(
            f"The best {_TABLE_ROWS - edge} and the worst {edge} of {table.height:,} rows, by net "
            "Sharpe. sweep.csv has them all."
        )
        table = pl.concat([table.head(_TABLE_ROWS - edge), table.tail(edge)])
    yield Remark("Choose a heading to sort by it.")
    columns = [
        STRATEGY,
        *(Column(key, key.rpartition(".")[2], setting) for key in grid_keys(run)),
        Column("cost_bps", "cost bps", setting),
        *SUMMARY_COLUMNS[1:],
        Column("breakeven_bps", "break-even bps", bps),
        Column("dsr", "DSR"),
    ]
    yield Table(table, [column for column in columns if column.key in table])
