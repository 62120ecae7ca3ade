"""What `bt orders` says: the date, the targets and the orders, and nothing of performance."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from netedge.core.errors import listing
from netedge.core.formats import Column, number, percent, plural, setting
from netedge.data.samples.markets import SURVIVORS_ONLY, has_survivors_only
from netedge.portfolio.rule import FAILED_SOLVE, NOT_NEUTRAL, RELAXED_LIMITS
from netedge.report.blocks import Block, Bullets, Heading, Remark, Table
from netedge.store.run import Run

_COLUMNS = (
    Column("symbol", "symbol", str, is_text=True),
    Column("weight", "target\nweight", lambda value: percent(value, 2)),
    Column("price", "last\nprice", lambda value: number(value, 2 if value >= 1 else 6)),
    Column("shares_before", "shares\nheld", setting),
    Column("shares", "order", lambda value: "-" if value is None else f"{value:+,.10g}"),
    Column("value", "value", lambda value: "-" if value is None else f"{value:+,.0f}"),
    Column("cost", "cost", lambda value: "-" if value is None else number(value)),
)


def orders_blocks(run: Run) -> list[Block]:
    account, blocks = run.manifest["account"], list[Block]()
    if any(map(has_survivors_only, run.manifest["inputs"])):
        blocks.append(Remark(SURVIVORS_ONLY, is_warning=True))
    title = f"{run.manifest['name']}: orders of {account['strategy']} at the close of"
    blocks += [Heading(f"{title} {account['as_of']}"), Remark(_schedule(account))]
    if account["stale"]:
        blocks.append(Remark("STALE DATA: later bars are missing.", is_warning=True))
    if read := account.get("holdings_read"):
        blocks += [Remark("The holdings file was read as:"), Bullets(list(what_was_read(read)))]
    orders = run.table("orders").select("symbol", "shares", "value", "cost")
    rows = run.table("targets").join(orders, on="symbol", how="left")
    if rows.height:
        blocks.append(Table(rows.sort(-pl.col("weight"), "symbol"), _COLUMNS))
    return [*blocks, Heading("In all"), Bullets(list(_totals(run, account)))]


def what_was_read(rows: list[dict[str, Any]]) -> Iterator[str]:
    """Every position and amount of cash; and the rows that were passed over, by their reason."""
    passed_over: dict[str, list[int]] = {}
    for row in rows:
        if row["shares"] is not None:
            side = "short" if row["shares"] < 0 else "long"
            yield f"Line {row['line']}: {side} {abs(row['shares']):,.10g} {row['symbol']}."
        elif row["cash"] is not None:
            yield f"Line {row['line']}: cash of {row['cash']:,.2f}."
        else:
            passed_over.setdefault(row["read_as"], []).append(row["line"])
    for reason, lines in passed_over.items():
        yield f"Line{'s' * (len(lines) > 1)} {listing(lines, 10)}: {reason}."


def _schedule(account: dict[str, Any]) -> str:
    bar = "This bar"
    if account["decided"] != account["as_of"]:
        bar = f"With execution.delay, the scores are those of {account['decided']}, which"
    basis = f"rebalance: {account['rebalance']}, by {account['judged_by']}"
    if account["is_rebalance"]:
        return f"{bar} is a rebalance date ({basis})."
    then = (
        "It is treated as one, as --rebalance-now asks."
        if account["rebalance_now"]
        else "The weights are the last rebalance's, as they have drifted, and only stops trade. "
        "To trade anyway, add --rebalance-now."
    )
    return f"{bar} is not a rebalance date ({basis}). {then}"


def _totals(run: Run, account: dict[str, Any]) -> Iterator[str]:
    orders, weights = run.table("orders"), run.table("targets")["weight"]
    long, short = float(weights.clip(0).sum()), float(-weights.clip(upper_bound=0).sum())
    yield (
        f"Target: {percent(long)} long and {percent(short)} short, of capital of "
        f"{account['capital']:,.0f}."
    )
    if orders.is_empty():
        yield "No orders."
    else:
        value, terms = orders["value"], orders.select(pl.selectors.starts_with("cost_").sum())
        each = ", ".join(f"{c.name.removeprefix('cost_')} {number(c[0])}" for c in terms)
        yield (
            f"{plural(orders.height, 'order')}: buy {value.clip(0).sum():,.0f} and sell "
            f"{abs(value.clip(upper_bound=0).sum()):,.0f}, at an estimated cost of "
            f"{orders['cost'].sum():,.2f}{f' ({each})' * (terms.width > 1)}."
        )
    yield f"Cash afterwards, at the last prices: {account['cash_after']:z,.0f}."
    for event in account["events"]:
        if event["symbol"]:
            yield f"{event['symbol']} has reached its {event['event']}."
        elif event["event"] == FAILED_SOLVE:
            yield "The solver failed on this decision, so the strategy keeps its holdings."
        elif event["event"] == NOT_NEUTRAL:
            yield "No weights of the symbols chosen are neutral, so this portfolio is not."
        elif event["event"] == RELAXED_LIMITS:
            yield "The caps force this portfolio past its limits against the benchmark."
        else:
            yield "Some symbols lack the history, size or group that the strategy needs."
    if outside := account["outside_universe"]:
        each = ", ".join(f"{symbol} {setting(shares)}" for symbol, shares in outside.items())
        yield f"Outside the universe, left alone and not counted in capital: {each}."
