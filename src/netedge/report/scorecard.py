"""What is said of the scorecard."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from netedge.core.formats import STRATEGY, UNDEFINED, Column, number, percent
from netedge.metrics.figures import Unit
from netedge.report.blocks import Block, Bullets, Heading, Table
from netedge.store.run import Run

_MOST = 0.5
"""The share of the profit above which one symbol or month is remarked on."""


def shown(value: Any, unit: Unit) -> str:
    """A figure of the scorecard as text."""
    if value is None:
        return UNDEFINED
    match unit:
        case "fraction":
            return percent(value)
        case "money":
            return money(value)
        case "count":
            return f"{value:,}"
        case "bars" | "years":
            return f"{number(value, 0 if value == int(value) else 1)} {unit}"
        case "time":
            return str(value)[:16]
        case "flag":
            return "yes" if value else "no"
    return number(value)


def money(value: float | None) -> str:
    for size, suffix in ((1e9, "B"), (1e6, "M")):
        if value is not None and 10 * size <= abs(value) < 1e13:
            return number(value / size, 1) + suffix
    return number(value, 2 if abs(value or 0) < 100 else 0)


_COLUMNS = (
    STRATEGY,
    Column("pnl", "PnL", money),
    Column("fees", "fees", money),
    Column("n_trades", "round\ntrips", lambda value: number(value, 0)),
    Column("win_rate", "win\nrate", lambda value: percent(value, 0)),
    Column("profit_factor", "profit\nfactor"),
    Column("sharpe_low", "Sharpe\nfrom"),
    Column("sharpe_high", "\nto"),
    Column("folds_up", "folds\nup", str),
)


def scorecard_blocks(run: Run) -> Iterator[Block]:
    if not run.has("scorecard"):
        return
    card, config = run.table("scorecard"), run.config
    by_fold = run.table("scorecard_folds")["total_return"].fill_null(0).to_numpy()
    folds_up = [f"{(r > 0).sum()}/{len(r)}" for r in by_fold.reshape(card.height, -1)]
    yield Heading(
        f"Scorecard, from capital of {money(config['capital'])}; "
        f"{config['scorecard']['confidence'] * 100:g}% interval of the net Sharpe"
    )
    columns = _COLUMNS if len(by_fold) > card.height else _COLUMNS[:-1]
    yield Table(card.with_columns(folds_up=pl.Series(folds_up)), columns)
    if remarks := scorecard_remarks(run):
        yield Bullets(remarks)


def scorecard_remarks(run: Run) -> list[str]:
    """What the scorecard shows, in sentences that are computed from it."""
    rows = run.table("scorecard").to_dicts()
    return [*_direction(rows), *_groups(run, rows), *_concentration(run, rows), *_loadings(run)]


def _direction(rows: list[dict[str, Any]]) -> Iterator[str]:
    listed = [
        f"{row['strategy']} {percent(row['accuracy'])} ({percent(row['base_rate'])})"
        for row in rows
        if row["accuracy"] is not None
    ]
    if listed:
        yield f"Direction called right (and by always calling a rise): {', '.join(listed)}."


def _groups(run: Run, rows: list[dict[str, Any]]) -> Iterator[str]:
    listed = [
        f"{row['strategy']} {percent(row['top_minus_bottom'], 0)} "
        f"({'in' if row['groups_in_order'] else 'out of'} order)"
        for row in rows
        if row["top_minus_bottom"] is not None
    ]
    if listed:
        groups = run.config["scorecard"]["groups"]
        yield f"Top less bottom of {groups} score groups, before costs: {', '.join(listed)}."


def _concentration(run: Run, rows: list[dict[str, Any]]) -> Iterator[str]:
    for row in (row for row in rows if (row["pnl"] or 0) > 0 and row["n_trades"]):
        sources = []
        symbols = _of(run.table("symbol_profits"), row["strategy"])
        months = _of(run.table("period_returns").drop_nulls("month"), row["strategy"])
        for table, name in ((symbols, "{symbol}"), (months, "the month {year}-{month:02}")):
            # Of two, one always makes the most.
            if table.height > 2 and (place := table["pnl"].arg_max()) is not None:
                best = table.row(place, named=True)
                if (share := best["pnl"] / row["pnl"]) > _MOST:
                    sources.append(f"{name.format_map(best)} made {percent(share, 0)}")
        if sources:
            yield f"The profit of {row['strategy']} is concentrated: {' and '.join(sources)} of it."


def _loadings(run: Run) -> Iterator[str]:
    if not run.has("factor_loadings"):
        return
    for table in run.table("factor_loadings").partition_by("strategy"):
        alpha, *factors = table.to_dicts()
        listed = ", ".join(f"{row['term']} {number(row['estimate'])}" for row in factors)
        yield (
            f"{alpha['strategy']} against the factors, {alpha['n_periods']:,} periods to "
            f"{shown(alpha['end'], 'time')}: alpha {percent(alpha['ann_alpha'])} a year "
            f"(t {number(alpha['t'], 1)}); {listed}."
        )


def _of(table: pl.DataFrame, strategy: str) -> pl.DataFrame:
    return table.filter(table["strategy"] == strategy)
