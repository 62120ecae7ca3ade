"""What one strategy held and traded."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from netedge.core.arrays import Floats
from netedge.core.formats import Column, digits, moment, money, percent, plural, text_column
from netedge.report import charts as ch
from netedge.report.blocks import Block, Table, Tabs
from netedge.report.charts import Chart
from netedge.report.strategies import StrategyView, by_strategy, once_per_run, points, ranked, times
from netedge.store.run import Run

_CELLS = 80_000  # holdings that one page draws, of all its strategies
_MOST_DATES, _LEAST_DATES = 600, 8
_MOST_SYMBOLS = 6  # with a price chart, for each strategy
_ENDS = 5


def portfolios_held(trades: pl.DataFrame, dates: pl.Series) -> tuple[pl.Series, Floats]:
    """Symbols, and their (dates, symbols) weights as their last trade up to each date left them."""
    at = dates.search_sorted(trades["timestamp"]).alias("at")
    latest = (
        trades.lazy()
        .select("symbol", "weight_after", at)
        .filter(pl.col("at") < len(dates))
        .group_by("at", "symbol")
        .last()
        .collect()
    )
    symbols = latest["symbol"].unique().sort()
    weights = np.zeros((len(dates) + 1, len(symbols)))  # the first row is before any trade
    row, column = latest["at"].to_numpy() + 1, symbols.search_sorted(latest["symbol"]).to_numpy()
    weights[row, column] = latest["weight_after"].to_numpy()
    source = np.zeros(weights.shape, np.intp)
    source[row, column] = row
    filled = np.take_along_axis(weights, np.maximum.accumulate(source), axis=0)
    return symbols, np.nan_to_num(filled[1:])


def holdings(run: Run, strategy: StrategyView) -> Iterator[Block]:
    trades = by_strategy(run, "trades").get(strategy.name)
    if trades is None or run.manifest["study"]["symbols"] < 2:
        return
    fills = trades["timestamp"].rle().struct.field("value")
    room = _CELLS / len(ranked(run)) / max(strategy.figures.get("mean_holdings") or 1, 1)
    dates = fills.gather(ch.spread(len(fills), int(np.clip(room, _LEAST_DATES, _MOST_DATES))))
    symbols, weights = portfolios_held(trades, dates)
    sizes = np.abs(weights).sum(axis=0)
    order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    if not order.size:
        return
    is_thinned, edges = len(dates) < len(fills), np.append(dates.to_numpy(), times(run)[-1])
    names, weights = symbols.gather(order), weights[:, order]
    some = f" It is drawn at {len(dates)} of its {len(fills):,} fills." * is_thinned
    yield Chart(
        "Holdings",
        f"A row for each of {plural(len(names), 'symbol')}, darker for a greater weight when last "
        f"traded{', and red where short' * bool(weights.min() < 0)}. Point at a date for the whole "
        f"portfolio.{some}",
        [ch.timeline(edges, weights, strategy.colour, names.to_list(), is_thinned=is_thinned)],
        wide=True,
    )


def last_holdings(run: Run, strategy: StrategyView) -> Iterator[Block]:
    most = 2 * _ENDS
    rows = by_strategy(run, "holdings").get(strategy.name)
    if rows is None or run.manifest["study"]["symbols"] < 2:
        return
    last, every = rows["timestamp"][-1], run.manifest.get("sampled_every", {}).get(strategy.name, 1)
    rows = rows.slice(rows["timestamp"].search_sorted(last))
    largest = rows.sort(-pl.col("weight").abs(), "symbol").head(most)
    yield Table(
        largest,
        [text_column("symbol"), Column("weight", "weight", percent)],
        f"The portfolio of {moment(last)}",
        f"The last on record: {plural(rows.height, 'holding')}"
        + f", of which these are the {most} largest" * (rows.height > most)
        + "."
        + f" They are recorded only every {every:,} bars, so later trades may be missing."
        * (every > 1),
        wide=False,
    )


MONEY = (
    Column("profit", "before\nfees", money),
    Column("fees", "fees", money),
    Column("pnl", "profit", money),
)


def profits(run: Run, strategy: StrategyView) -> Iterator[Block]:
    rows = by_strategy(run, "symbol_profits").get(strategy.name)
    if rows is None or rows.height < 2:
        return
    reading = f"In money, from capital of {money(run.config['capital'])}."
    if rows.height > 2 * _ENDS:
        reading += f" The best {_ENDS} and the worst {_ENDS} of {rows.height:,}."
        rows = pl.concat([rows.head(_ENDS), rows.tail(_ENDS)])
    columns = [text_column("symbol"), Column("n_trades", "round\ntrips", digits(0)), *MONEY]
    yield Table(rows, columns, "Profit by symbol", reading, wide=False)


def exits(run: Run, strategy: StrategyView) -> Iterator[Block]:
    trips = by_strategy(run, "round_trips").get(strategy.name)
    if trips is None or "exit_reason" not in trips:
        return
    reason = pl.col("exit_reason").cast(pl.String).fill_null("still open")
    rows = trips.group_by(reason).agg(
        pl.len(), pl.mean("bars", "return"), pl.sum("pnl"), won=(pl.col("pnl") > 0).mean()
    )
    if set(rows["exit_reason"]) <= {"rebalance", "end", "still open"}:
        return
    columns = [
        text_column("exit_reason", "ended by"),
        Column("len", "round\ntrips", digits(0)),
        Column("won", "win\nrate", digits(0, percent)),
        Column("return", "mean\nreturn", digits(2, percent)),
        Column("bars", "mean\nbars", digits(1)),
        MONEY[-1],
    ]
    yield Table(rows.sort(-pl.col("len").cast(int), "exit_reason"), columns, "How positions ended")


@once_per_run
def _prices(run: Run) -> dict[str, pl.DataFrame]:
    """The symbols whose prices the run has kept, the most traded first."""
    parts = run.table("prices").partition_by("symbol") if run.has("prices") else []
    return {part["symbol"][0]: part for part in parts}


def trades_on_prices(run: Run, strategy: StrategyView) -> Iterator[Block]:
    trades, prices = by_strategy(run, "trades").get(strategy.name), _prices(run)
    if trades is None or not prices:
        return
    parts = trades.filter(pl.col("symbol").is_in(list(prices))).partition_by("symbol")
    parts.sort(key=lambda part: -(part["weight_after"] - part["weight_before"]).abs().sum())
    most = max(min(_MOST_SYMBOLS, 40 // len(ranked(run))), 1)
    charts = {
        (symbol := part["symbol"][0]): [_price_chart(run, strategy, part, prices[symbol])]
        for part in parts[:most]
    }
    yield Tabs("Symbol", charts)


def _price_chart(
    run: Run, strategy: StrategyView, trades: pl.DataFrame, prices: pl.DataFrame
) -> Chart:
    symbol, most = trades["symbol"][0], points(run) // 2
    when, close = prices["timestamp"].to_numpy(), prices["close"].to_numpy()
    bars = when.searchsorted(trades["timestamp"].to_numpy()).clip(max=len(when) - 1)
    before, after = (trades[name].to_numpy() for name in ("weight_before", "weight_after"))
    turns = np.flatnonzero(np.sign(before) != np.sign(after))
    side, lasted = np.sign(after), np.diff(bars, append=len(when) - 1)
    marks = [ch.line(symbol, when, close, ch.INK, most, width=1)]

    # Of too many trades, the latest entries and exits tell the most.
    shown = np.arange(len(bars)) if len(bars) <= most // 8 else turns[-most // 2 :]
    starts, ends = when[bars[shown]], when[np.append(bars[shown], len(when) - 1)[1:]]
    for word, sign, colour in (("long", 1, ch.GAIN), ("short", -1, ch.LOSS)):
        if (held := side[shown] == sign).any():
            marks.append(ch.boxes(word, (starts[held], ends[held]), None, colour, opacity=0.11))
    for word, sign, colour, shape in (("buy", 1, ch.GAIN, "up"), ("sell", -1, ch.LOSS, "down")):
        if (own := shown[sign * (after - before)[shown] > 0]).size:
            at, told = bars[own], _facts(trades[own])
            marks.append(ch.dots(word, when[at], close[at], colour, told, shape=shape))
    shares = (percent(lasted[side == sign].sum() / len(when), 0) for sign in (1, -1))
    reading = "It was long on {} of the bars and short on {}.".format(*shares)
    if len(shown) < len(bars):
        latest = "the latest " * (len(shown) < len(turns))
        reading += f" Of {len(bars):,} trades, {latest}{len(shown):,} entries and exits are marked."
    return Chart(
        f"Trades in {symbol}",
        f"{reading} Point at a trade for its details, and drag to zoom.",
        marks,
        y=ch.log_if_wide([marks[0]["y"]], "adjusted close"),
        height=300,
        wide=True,
    )


def _facts(trades: pl.DataFrame) -> ch.Facts:
    units: dict[str, ch.Unit] = {
        "reason": "text",
        "shares": "number",
        "price": "number",
        "weight_before": "percent",
        "weight_after": "percent",
    }
    return {
        name.replace("_", " "): (unit, trades[name])
        for name, unit in units.items()
        if name in trades
    }
