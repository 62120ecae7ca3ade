"""What `bt orders` says: the date, the targets and the orders, and nothing of performance."""

from collections.abc import Callable, Iterator
from typing import Any

import polars as pl

from netedge.core.errors import listing
from netedge.core.formats import Column, number, percent, plural, setting
from netedge.data.samples.markets import SURVIVORS_ONLY, has_survivors_only
from netedge.portfolio.rule import FAILED_SOLVE, NOT_ELIGIBLE, NOT_NEUTRAL, RELAXED_LIMITS
from netedge.portfolio.stops import STOPS
from netedge.report.blocks import Block, Bullets, Heading, Remark, Table
from netedge.store.run import Run


def _price(value: float | None) -> str:
    return "-" if value is None else number(value, 2 if value >= 1 else 6)


def _or_dash(spec: str) -> Callable[[Any], str]:
    return lambda value: "-" if value is None else format(value, spec)


_SYMBOL = Column("symbol", "symbol", str, is_text=True)
_ORDER = (
    Column("shares", "order", _or_dash("+,.10g")),
    Column("value", "value", _or_dash("+,.0f")),
    Column("cost", "cost", _or_dash(",.2f")),
)
_TARGETS = (
    _SYMBOL,
    Column("weight", "target\nweight", lambda value: percent(value, 2)),
    Column("price", "last\nprice", _price),
    Column("shares_before", "shares\nheld", setting),
    *_ORDER,
    Column("reason", "reason", _or_dash("s"), is_text=True),
)
_ENTRIES = (
    _SYMBOL,
    Column("type", "type", str, is_text=True),
    Column("price", "at", _price),
    *_ORDER,
    Column("good_for", "good for\nbars", str),
)
_STOPS = (
    _SYMBOL,
    _ORDER[0],
    Column("stop", "stop", _price),
    Column("target", "target", _price),
    Column("trails_by", "trails\nby", _or_dash(".2%")),
    Column("bars_left", "bars\nleft", _or_dash("d")),
    Column("assumed_fill", "if filled\nat", _price),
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
    orders = run.table("orders")
    if "type" not in orders.columns:  # format 1
        orders = orders.with_columns(type=pl.lit("market"))
    at_market, entries = orders.filter(type="market"), orders.remove(type="market")
    rows = run.table("targets").join(at_market, on="symbol", how="left")
    if rows.height:
        blocks.append(Table(rows.sort(-pl.col("weight"), "symbol"), _TARGETS))
    if entries.height:
        blocks += [Heading("Entries to place"), Table(entries, _ENTRIES)]
        blocks.append(Remark("They replace any entry orders that are still open."))
    if run.has("stops"):
        blocks += _stops(run.table("stops"), account["stops"] == "intrabar")
    totals = [*_totals(run, account, at_market, entries), *_events(account)]
    return [*blocks, Heading("In all"), Bullets(totals)]


def _stops(stops: pl.DataFrame, within_bar: bool) -> list[Block]:
    notes = [
        "They replace the last ones. Where there are two, the first to be filled cancels the other."
        if within_bar
        else "The backtest judges these at the close, so do not place them with a broker. "
        "bt orders gives the exit after a close beyond one."
    ] * bool(stops["stop"].count() or stops["target"].count())
    if notes and stops["assumed_fill"].count():
        notes.append("The levels of a new position move in proportion with the price of its fill.")
    heading = Heading("Stops and targets to place" if within_bar else "Stops and targets")
    return [heading, Table(stops, _STOPS), *map(Remark, notes)]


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
    if account["rebalance"] == "every_bar" and account["decided"] == account["as_of"]:
        return "The strategy decides at every close."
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


def _totals(
    run: Run, account: dict[str, Any], orders: pl.DataFrame, entries: pl.DataFrame
) -> Iterator[str]:
    weights = run.table("targets")["weight"]
    if "cash" in account:
        yield (
            f"Account, by {account['stated_by']}: cash of {account['cash']:z,.2f} and holdings "
            f"worth {account['capital'] - account['cash']:z,.2f}."
        )
    long, short = float(weights.clip(0).sum()), float(-weights.clip(upper_bound=0).sum())
    yield (
        f"Target: {percent(long)} long and {percent(short)} short, of capital of "
        f"{account['capital']:,.0f}."
    )
    if orders.is_empty():
        yield "No orders at the market." if entries.height else "No orders."
    else:
        value, terms = orders["value"], orders.select(pl.selectors.starts_with("cost_").sum())
        each = ", ".join(f"{c.name.removeprefix('cost_')} {number(c[0])}" for c in terms)
        yield (
            f"{plural(orders.height, 'order')}: buy {value.clip(0).sum():,.0f} and sell "
            f"{abs(value.clip(upper_bound=0).sum()):,.0f}, at an estimated cost of "
            f"{orders['cost'].sum():,.2f}{f' ({each})' * (terms.width > 1)}."
        )
    yield f"Cash afterwards, at the last prices: {account['cash_after']:z,.0f}."
    if entries.height:
        left = account["cash_after"] - account["cash_for_entries"]
        yield f"Cash if every entry is filled too: {left:z,.0f}."


def _events(account: dict[str, Any]) -> Iterator[str]:
    for event in account["events"]:
        if event["event"] in STOPS:
            yield f"{event['symbol']} has reached its {event['event']}."
        elif event["symbol"]:
            yield f"{event['symbol']} is not opened, since one of its stops has no value."
        elif event["event"] == FAILED_SOLVE:
            yield "The solver failed on this decision, so the strategy keeps its holdings."
        elif event["event"] == NOT_ELIGIBLE:
            yield "Symbols that the rule asks for are left out: outside the universe, or unpriced."
        elif event["event"] == NOT_NEUTRAL:
            yield "No weights of the symbols chosen are neutral, so this portfolio is not."
        elif event["event"] == RELAXED_LIMITS:
            yield "The caps force this portfolio past its limits against the benchmark."
        else:
            yield "Some symbols lack the history, size or group that the strategy needs."
    if outside := account["outside_universe"]:
        each = ", ".join(f"{symbol} {setting(shares)}" for symbol, shares in outside.items())
        yield f"Outside the universe, left alone and not counted in capital: {each}."
