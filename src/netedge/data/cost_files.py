"""Spreads and funding rates as (bars, symbols) grids, missing where a file gives none."""

from datetime import datetime

import numpy as np
import polars as pl

from netedge.core.arrays import Bools, Floats
from netedge.core.errors import InputError
from netedge.core.panel import Panel
from netedge.data.figures import FOR_GOOD, read_figures
from netedge.data.joins import join
from netedge.data.settings import DatedSource

_SPREAD = "half_spread_bps"
_MOST_FUNDING = 0.5


def read_spreads(source: DatedSource, panel: Panel) -> Floats:
    """A half-spread stands until the symbol's next, or until it is older than `max_age`."""
    table = read_figures(source, ["symbol"], _SPREAD)
    if (table[_SPREAD] < 0).any():
        raise InputError(f"{source.path} has a negative {_SPREAD}. Correct or remove those rows.")
    if "timestamp" not in table.columns:
        table = table.with_columns(timestamp=datetime(1800, 1, 1))
    standing = source.model_copy(update={"max_age": source.max_age or FOR_GOOD})
    return join(table.lazy(), standing, panel, exact=False).grid(_SPREAD)


def read_funding(source: DatedSource, panel: Panel) -> Floats:
    """The sum of the payments within each bar: 0 between two payments, and missing in a gap."""
    keys = ["timestamp", "symbol"] if len(panel.symbols) > 1 else ["timestamp"]
    table = read_figures(source, keys, "rate")
    if source.lag:
        raise InputError(f"{source.path}: funding is paid at its own time, so it takes no lag.")
    if (table["rate"].abs() > _MOST_FUNDING).any():
        raise InputError(
            f"{source.path} has a rate beyond {_MOST_FUNDING:.0%} of the position. Each must be "
            "one payment as a fraction, such as 0.0001, and not percent or basis points."
        )
    times = table["timestamp"] if panel.intraday else table["timestamp"].cast(pl.Date)
    if panel.intraday and times.dtype == pl.Date:  # a day's payment falls due when the day is over
        times = times.dt.offset_by("1d")
    moments = times.cast(pl.Datetime("us")).to_numpy()
    bar = np.searchsorted(panel.timestamps, moments)
    inside = (bar < panel.n_bars) & (moments > panel.timestamps[0] - panel.spacing)
    by_bar = (
        table.filter(inside)
        .with_columns(timestamp=panel.timestamps[bar[inside]], bar=bar[inside])
        .group_by(pl.exclude("rate"), maintain_order=True)
        .agg(pl.sum("rate"))
    )
    if by_bar.is_empty():
        raise InputError(
            f"No payment of {source.path} falls within the bars ({panel.when(0)} to "
            f"{panel.when(-1)}). Check its dates."
        )
    joined = join(by_bar.lazy(), source, panel, exact=False)
    due: Bools = joined.grid("bar") == np.arange(panel.n_bars)[:, None]
    return joined.grid("rate") * due
