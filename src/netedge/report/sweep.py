"""A sweep's best rows."""

from collections.abc import Iterator

import polars as pl

from netedge.core.formats import STRATEGY, SUMMARY_COLUMNS, Column, bps, number, percent, setting
from netedge.report.blocks import Block, Bullets, Heading, Table
from netedge.report.findings import caveats
from netedge.store.run import Run

_SHOWN_ROWS = 15
_COST_TABLE_ROWS = 40
_FIGURES = ("sharpe_gross", "sharpe_net", "ann_return_net", "ann_turnover")


def grid_keys(run: Run) -> list[str]:
    """The swept keys, besides the cost in basis points."""
    return [key for key in run.manifest["sweep"]["grid"] if key != "costs.bps"]


def sweep_blocks(run: Run) -> Iterator[Block]:
    table, keys = run.table("sweep"), grid_keys(run)
    columns = [
        STRATEGY,
        *(Column(key, key.rpartition(".")[2], setting) for key in keys),
        Column("cost_bps", "cost\nbps", setting),
        *(column for column in SUMMARY_COLUMNS if column.key in _FIGURES),
        Column("breakeven_bps", "break-\neven bps", bps),
        Column("dsr", "DSR"),
    ]
    best = table.sort("sharpe_net", descending=True, nulls_last=True, maintain_order=True)
    if not keys and table.height <= _COST_TABLE_ROWS:
        yield Table(table, columns)
    else:
        yield Heading(
            f"The best {min(_SHOWN_ROWS, table.height)} of {table.height:,} rows, by net Sharpe"
        )
        yield Table(best.head(_SHOWN_ROWS), columns)
    yield Heading("Findings")
    yield Bullets([*_leaders(best, keys), *_overfitting(run), *caveats(run, table)])


def _overfitting(run: Run) -> Iterator[str]:
    """Of a choice among all the strategies. Each one's own is in its verdict."""
    rows = run.table("overfitting").filter(pl.col("strategy").is_null()).drop_nulls("pbo")
    rows = rows.unique("cost_bps", keep="first", maintain_order=True).head(8)
    if listed := [
        f"{percent(pbo, 0)} at {setting(cost)} bps" for pbo, cost in rows["pbo", "cost_bps"].rows()
    ]:
        yield f"Probability of backtest overfitting, over all rows: {', '.join(listed)}."


def _leaders(best: pl.DataFrame, keys: list[str]) -> Iterator[str]:
    defined = best.drop_nulls("sharpe_net")
    leaders = defined.unique("cost_bps", keep="first", maintain_order=True).sort("cost_bps")
    for row in leaders.head(8).iter_rows(named=True):
        chosen = ", ".join(f"{key} {setting(row[key])}" for key in keys if row[key] is not None)
        middle = defined.filter(cost_bps=row["cost_bps"]).select(pl.median("sharpe_net")).item()
        yield (
            f"At {setting(row['cost_bps'])} bps the best net Sharpe is "
            f"{number(row['sharpe_net'])}, from {row['strategy']}"
            f"{f' ({chosen})' if chosen else ''}; the median is {number(middle)}."
        )
    yield (
        "The top of a sweep is an in-sample choice: it was picked on the results that it is "
        "judged by. To choose out of sample, use tune."
    )
