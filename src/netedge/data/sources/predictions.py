"""An outside model's scores."""

import numpy as np
import polars as pl

from netedge.core.errors import InputError, listing
from netedge.core.progress import Warn
from netedge.data.joins import Joined, columns_of, is_bar, join, moments, no_symbol_matches
from netedge.data.panel import DAY, Panel
from netedge.data.readers.dated_values import dated_request, read_complete
from netedge.data.settings import DatedSource


def read_predictions(source: DatedSource, panel: Panel, warn: Warn) -> Joined:
    """Join `timestamp, symbol, score` to the panel. A single asset needs no symbol column."""
    table = read_complete(source, dated_request("score", panel), panel, warn)
    joined = join(table.lazy(), source, panel, exact=False)
    _report_unmatched(table, joined, panel, warn)
    return joined


def _report_unmatched(table: pl.DataFrame, joined: Joined, panel: Panel, warn: Warn) -> None:
    path = joined.source.path
    if "symbol" in table.columns:
        firsts = table.group_by("symbol").agg(pl.min("timestamp"))
        known = columns_of(firsts["symbol"], panel)
        if not known:
            hint = " If that is its column of scores, set columns: {score: NAME} beside the path."
            message = no_symbol_matches(path, sorted(firsts["symbol"]), panel)
            raise InputError(message + hint * (firsts.height == 1))
        in_time = firsts["timestamp"].cast(pl.Datetime("us")).to_numpy() <= panel.timestamps[-1]
        if strangers := sorted(set(firsts["symbol"].filter(in_time)) - set(known)):
            warn(f"{path}: {len(strangers):,} of its symbols have no prices: {listing(strangers)}.")
    covered = (joined.row >= 0) & panel.priced
    if not covered.any():
        raise InputError(
            f"No prediction of {path} ({table['timestamp'].min()!s} to "
            f"{table['timestamp'].max()!s}) falls on or within max_age of a bar "
            f"({panel.when(0)} to {panel.when(-1)}). Check the dates, or raise max_age."
        )
    if unscored := panel.own_symbols(~covered.any(axis=0)):
        warn(f"{path} has no prediction for {listing(unscored)}.")
    span = covered[joined.arrivals[0] : joined.arrivals[-1] + 1].any(axis=1)
    if span.mean() < 0.5:
        warn(
            f"{path} has a current prediction on only {span.sum():,} of the {span.size:,} bars "
            "in its span. Raise max_age, or use rebalance: on_signal."
        )
    stamps, bar_times = moments(table["timestamp"].sort().unique(), None, joined.source, panel)
    stamps = stamps[
        (stamps >= bar_times[0]) & (stamps < bar_times[-1] + DAY * (not panel.intraday))
    ]
    if 2 * (between := np.count_nonzero(~is_bar(stamps, bar_times))) > stamps.size:
        has_clock = table.schema["timestamp"] != pl.Date and not panel.intraday
        warn(
            f"{path}: {between:,} of its {stamps.size:,} timestamps are not bars of the price "
            "table. Each of those counts from the next bar."
            + " If they mark each day's close, set stamp: close."
            * has_clock
        )
