"""Portfolios that were made elsewhere, and what an account holds."""

import re
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from netedge.core.errors import InputError, listing
from netedge.core.progress import Warn
from netedge.data.joins import Joined, history, join
from netedge.data.panel import Panel
from netedge.data.readers.dated_values import dated_request, distinct, read_figures
from netedge.data.readers.holdings import read_statement
from netedge.data.settings import DatedSource, Source

_MOST_GROSS = 20


@dataclass(frozen=True, eq=False)
class Holdings:
    shares: dict[str, float]
    """By symbol, negative for shorts. A symbol's several lots add up."""
    cash: float | None
    """None where the file does not say."""
    rows: pl.DataFrame
    """What was made of the file: `line`, `symbol`, `shares`, `cash` and, in words, `read_as`."""


def read_weights(source: DatedSource, panel: Panel, warn: Warn, *, narrowed: bool) -> Joined:
    """Join `timestamp, symbol, weight` to the panel, with the weights as the column `score`.

    Each date lists a whole portfolio, which stands until the next. A `narrowed` panel is known to
    lack some symbols, so weights in those are no fault of the file.
    """
    request = replace(dated_request("weight", panel), signed="weight")
    table = distinct(read_figures(source, request, panel, warn), source)
    dates = table.select(pl.col("timestamp").unique().sort())
    _check_scale(table, source)
    whole = dates.join(pl.DataFrame({"symbol": panel.symbols}), how="cross")
    whole = whole.join(table, on=["timestamp", "symbol"], how="left", maintain_order="left")
    whole = whole.select("timestamp", "symbol", score=pl.col("weight").fill_null(0))
    joined = join(whole.lazy(), history(source), panel, exact=False)
    if not joined.arrivals.size:
        raise InputError(
            f"No portfolio of {source.path} ({dates[0, 0]} to {dates[-1, 0]}) is current on any "
            f"bar ({panel.when(0)} to {panel.when(-1)}). Check its dates."
        )
    _check_symbols(table, source, panel, warn, narrowed=narrowed)
    times = dates["timestamp"].cast(pl.Datetime("us")).to_numpy()
    idle = panel.timestamps[-1] - times[-1]
    if not source.max_age and len(times) > 1 and idle > 2 * np.diff(times).max():
        warn(
            f"The last portfolio of {source.path}, of {dates[-1, 0]}, is held until "
            f"{panel.when(-1)}. To judge only the file's own span, give it a max_age."
        )
    return joined


def read_holdings(source: Source, panel: Panel, warn: Warn) -> Holdings:
    """With each symbol as the prices spell it: a broker's `BRK B` is their `BRK-B`."""
    loose = {_loosely(symbol): symbol for symbol in panel.symbols}

    def ours(symbol: str) -> str:
        return symbol if symbol in panel.symbols else loose.get(_loosely(symbol), symbol)

    rows = read_statement(source, lambda symbol: ours(symbol) in panel.symbols)
    rows = rows.with_columns(pl.Series("symbol", map(ours, rows["symbol"]), pl.String))
    totals = rows.group_by("symbol").agg(pl.sum("shares")).filter(pl.col("shares") != 0)
    if totals.height and set(totals["symbol"]).isdisjoint(panel.symbols):
        warn(f"No holding of {source.path} has prices. Check that both spell their symbols alike.")
    cash = float(rows["cash"].sum()) if rows["cash"].count() else None
    return Holdings(dict(totals.sort("symbol").iter_rows()), cash, rows)


def _loosely(symbol: str) -> str:
    return re.sub(r"[ ./-]", "-", symbol.upper().removesuffix(".0").strip("'. "))


def _check_scale(table: pl.DataFrame, source: Source) -> None:
    gross = table.group_by("timestamp").agg(pl.col("weight").abs().sum()).sort("weight")
    when, most = gross.row(-1)
    if most > _MOST_GROSS:
        raise InputError(
            f"The weights of {source.path} add up to {most:,.6g} times equity on {when}. They must "
            "be fractions of equity, such as 0.05, and not percent, money or shares."
        )


def _check_symbols(
    table: pl.DataFrame, source: Source, panel: Panel, warn: Warn, *, narrowed: bool
) -> None:
    # Later dates may name symbols that list after the last bar, or in the holdout.
    in_span = pl.col("timestamp").cast(pl.Datetime("us")) <= panel.timestamps[-1].item()
    started = table["timestamp"].cast(pl.Datetime("us")).to_numpy() <= panel.timestamps[0]
    if np.any(started):
        in_span &= pl.col("timestamp") >= table.filter(started)["timestamp"].max()
    held = table.filter(in_span, pl.col("weight") != 0)["symbol"]
    # What is not invested is in cash anyway.
    if strangers := sorted(s for s in set(held) - set(panel.symbols) if _loosely(s) != "CASH"):
        message = f"{source.path} has weights in symbols that have no prices: {listing(strangers)}."
        if not narrowed:
            raise InputError(f"{message} Spell them as the prices do, or remove their rows.")
        warn(f"{message} Their weight stays in cash.")
