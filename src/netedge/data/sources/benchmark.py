"""A benchmark from a file of its own, as one more column of the panel."""

from bisect import bisect
from dataclasses import replace

import numpy as np
import polars as pl

from netedge.core.arrays import Floats
from netedge.core.errors import InputError, listing, suggest
from netedge.core.progress import Warn
from netedge.data.adjust import simple_returns
from netedge.data.joins import require_same_clock
from netedge.data.panel import HALT_BARS, Panel
from netedge.data.prices import Prices, read_prices
from netedge.data.settings import BenchmarkSource

_EXCESS, _RISK_FREE = "Mkt-RF", "RF"


def with_benchmark(panel: Panel, source: BenchmarkSource, within: pl.Expr, warn: Warn) -> Panel:
    """Each bar takes the benchmark's latest price, so its moves on other days are not lost."""
    prices = read_prices(source, warn, within)
    own, (name, close, opens) = prices.panel, _series(prices, source)
    priced = ~np.isnan(close)
    times, bar_times = own.timestamps[priced], panel.timestamps
    if own.spacing > panel.spacing * 1.2:
        raise InputError(
            f"{source.path} has longer bars than the prices, so its returns cannot be set against "
            "theirs. Use a benchmark with bars as short."
        )
    if own.intraday and panel.intraday:
        require_same_clock(own.zone, source, panel)
        if own.complete_at is not None and panel.complete_at is not None:
            times, bar_times = own.complete_at[priced], panel.complete_at
    elif own.intraday:
        times = times.astype("datetime64[D]").astype(times.dtype)
    if (
        np.count_nonzero(bar_times > times[-1] + own.spacing) > HALT_BARS
        or times[0] > bar_times[-1]
    ):
        first, last = np.flatnonzero(priced)[[0, -1]]
        raise InputError(
            f"The benchmark {source.path} runs from {own.when(first)} to {own.when(last)}, and "
            f"the prices to {panel.when(-1)}. Extend it, or set data.end."
        )
    latest = np.searchsorted(times, bar_times, side="right") - 1
    if panel.from_forward_returns and panel.is_daily and latest[-1] == latest[-2]:
        latest[-1] = min(latest[-1] + 1, len(times) - 1)  # the added bar fell on a holiday
    level = np.where(latest >= 0, close[priced][latest], np.nan)
    fields = {"close": level, "raw_close": level}
    if opens is not None and own.spacing * 1.2 > panel.spacing:
        same_bar = times[latest] == bar_times
        fields["open"] = np.where(same_bar, opens[priced][latest], np.nan)

    name += " (benchmark)" * (name in panel.symbols)
    column = bisect(panel.symbols, name)
    return replace(
        panel,
        symbols=(*panel.symbols[:column], name, *panel.symbols[column:]),
        fields={
            field: np.insert(grid, column, fields.get(field, np.nan), axis=1)
            for field, grid in panel.fields.items()
        },
        delisting_return=np.insert(panel.delisting_return, column, np.nan),
        implied=None if panel.implied is None else np.insert(panel.implied, column, False, axis=1),
        outside=column,
    )


def _series(prices: Prices, source: BenchmarkSource) -> tuple[str, Floats, Floats | None]:
    """The benchmark's name, closes and opens."""
    own, name = prices.panel, source.symbol
    if name in (None, _EXCESS) and {_EXCESS, _RISK_FREE} <= set(own.symbols):
        # Ken French's market return is in excess of the risk-free one.
        parts = own.close[:, [own.symbols.index(_EXCESS), own.symbols.index(_RISK_FREE)]]
        return "Mkt", np.nancumprod(1 + simple_returns(parts).sum(axis=1)), None
    if name is None and len(own.symbols) > 1:
        raise InputError(
            f"The benchmark {source.path} has several series: {listing(own.symbols)}. Beside the "
            "path, choose one with symbol: NAME."
        )
    name = name or own.symbols[0]
    if name not in own.symbols:
        raise InputError(f"{source.path} has no prices for '{name}'.{suggest(name, own.symbols)}")
    column, opens = own.symbols.index(name), own.fields.get("open")
    return name, own.close[:, column], None if opens is None else opens[:, column]
