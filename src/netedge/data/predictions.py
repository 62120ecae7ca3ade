"""An outside model's scores."""

import numpy as np
import polars as pl

from netedge.core.errors import InputError, listing
from netedge.core.journal import Warn
from netedge.core.panel import Panel
from netedge.data.joins import Joined, join
from netedge.data.settings import DatedSource
from netedge.data.tables import read_table


def read_predictions(source: DatedSource, panel: Panel, warn: Warn) -> Joined:
    """Join `timestamp, symbol, score` to the panel. A single asset needs no symbol column."""
    keys = ["timestamp", "symbol"] if len(panel.symbols) > 1 else ["timestamp"]
    table = read_table(source, [*keys, "score"]).collect()
    table = table.select(
        pl.selectors.by_name("timestamp", "symbol", require_all=False),
        pl.col("score").cast(pl.Float64, strict=False),
    )
    bad = table.filter(~pl.col("score").is_finite().fill_null(False))
    if bad.height:
        rows = listing(" ".join(map(str, row)) for row in bad.drop("score").rows())
        raise InputError(
            f"{source.path} has {bad.height:,} missing, NaN or infinite scores: {rows}. "
            "Give each a number, or remove its row."
        )
    joined = join(table.lazy(), source, panel, exact=False)
    _report_unmatched(table, joined, panel, warn)
    return joined


def _report_unmatched(table: pl.DataFrame, joined: Joined, panel: Panel, warn: Warn) -> None:
    path = joined.source.path
    symbols = set(table["symbol"]) if "symbol" in table.columns else set(panel.symbols)
    strangers = sorted(symbols - set(panel.symbols))
    if len(strangers) == len(symbols):
        raise InputError(
            f"No symbol of {path} ({listing(strangers)}) is in the price table "
            f"({listing(panel.symbols)}). Spell them the same in both."
        )
    if not joined.arrivals.size:
        raise InputError(
            f"No prediction of {path} ({table['timestamp'].min()!s} to "
            f"{table['timestamp'].max()!s}) falls on or within max_age of a bar "
            f"({panel.when(0)} to {panel.when(-1)}). Check the dates, or raise max_age."
        )
    if strangers:
        warn(f"{path}: {len(strangers):,} of its symbols have no prices: {listing(strangers)}.")
    covered = (joined.row >= 0) & panel.priced
    if (unscored := np.flatnonzero(~covered.any(axis=0))).size:
        names = listing(panel.symbols[column] for column in unscored)
        warn(f"{path} has no prediction for {unscored.size:,} of the priced symbols: {names}.")
    span = covered[joined.arrivals[0] : joined.arrivals[-1] + 1].any(axis=1)
    if span.mean() < 0.5:
        warn(
            f"{path} has a current prediction on only {span.sum():,} of the {span.size:,} bars "
            "in its span. Raise max_age, or use rebalance: on_signal."
        )
    stamps = table["timestamp"].unique().cast(pl.Datetime("us")).to_numpy()
    stamps = stamps[(stamps >= panel.timestamps[0]) & (stamps <= panel.timestamps[-1])]
    if 2 * (between := np.count_nonzero(~np.isin(stamps, panel.timestamps))) > stamps.size:
        warn(
            f"{path}: {between:,} of its {stamps.size:,} timestamps are not bars of the price "
            "table. Each of those counts from the next bar."
        )
