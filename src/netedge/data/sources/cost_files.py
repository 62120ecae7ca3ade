"""Spreads and funding rates as (bars, symbols) grids, missing where a file gives none."""

from datetime import datetime

import numpy as np
import polars as pl

from netedge.core.arrays import Bools, Floats
from netedge.core.errors import InputError
from netedge.core.progress import Warn
from netedge.data.joins import history, join, moments
from netedge.data.panel import Panel
from netedge.data.readers.dated_values import dated_request, distinct, read_figures
from netedge.data.readers.tables import Request
from netedge.data.settings import DatedSource

_SPREAD = "half_spread_bps"
_MOST_FUNDING = 0.5


def read_spreads(source: DatedSource, panel: Panel, warn: Warn) -> Floats:
    """A half-spread stands until the symbol's next, or until it is older than `max_age`."""
    request = Request(["symbol", _SPREAD], as_text=True)
    table = distinct(read_figures(source, request, panel, warn), source)
    if (table[_SPREAD] < 0).any():
        raise InputError(f"{source.path} has a negative {_SPREAD}. Correct or remove those rows.")
    if "timestamp" not in table.columns:
        table = table.with_columns(timestamp=datetime(1800, 1, 1))
    return join(table.lazy(), history(source), panel, exact=False).grid(_SPREAD)


def read_funding(source: DatedSource, panel: Panel, warn: Warn) -> Floats:
    """The sum of the payments within each bar: 0 between two payments, and missing in a gap."""
    table = distinct(read_figures(source, dated_request("rate", panel), panel, warn), source)
    if source.lag:
        raise InputError(f"{source.path}: funding is paid at its own time, so it takes no lag.")
    if (table["rate"].abs() > _MOST_FUNDING).any():
        raise InputError(
            f"{source.path} has a rate beyond {_MOST_FUNDING:.0%} of the position. Each must be "
            "one payment as a fraction, such as 0.0001, and not percent or basis points."
        )
    stamps = table["timestamp"] if panel.intraday else table["timestamp"].cast(pl.Date)
    # A payment is a moment, and belongs to the bar that closes at it or next after it.
    due, closes = moments(stamps, None, source.model_copy(update={"stamp": "close"}), panel)
    bar = np.searchsorted(closes, due)
    inside = (bar < panel.n_bars) & (due > closes[0] - panel.spacing)
    by_bar = (
        table.with_columns(bar=bar)
        .filter(inside)
        .group_by("bar", "symbol", maintain_order=True)
        .agg(pl.sum("rate"))
    )
    if by_bar.is_empty():
        raise InputError(
            f"No payment of {source.path} falls within the bars ({panel.when(0)} to "
            f"{panel.when(-1)}). Check its dates."
        )
    times = pl.Series("timestamp", panel.timestamps[by_bar["bar"].to_numpy()])
    by_bar = by_bar.with_columns(times if panel.intraday else times.cast(pl.Date))
    joined = join(by_bar.lazy(), source.model_copy(update={"stamp": None}), panel, exact=False)
    paid_now: Bools = joined.grid("bar") == np.arange(panel.n_bars)[:, None]
    return joined.grid("rate") * paid_now
