"""The user's own features, joined to the panel."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from netedge.core.errors import InputError, listing
from netedge.core.progress import Warn
from netedge.data.joins import (
    Joined,
    columns_of,
    is_bar,
    join,
    moments,
    no_symbol_matches,
    own_spacing,
    read_dated,
)
from netedge.data.panel import DAY, Panel
from netedge.data.readers.names import KEYS, RETURNS, meaning
from netedge.data.readers.tables import Request, symbols_of
from netedge.data.settings import DatedSource, FeatureSource, Source

_SAMPLED_SYMBOLS = 100  # enough to tell how far apart a file's rows are


def read_features(
    sources: Sequence[FeatureSource], prices: Source, panel: Panel, warn: Warn
) -> tuple[Joined, ...]:
    files = [_read_one(source, prices, panel, warn) for source in sources]
    owners: dict[str, Joined] = {}
    for file in files:
        for name in file.columns:
            if (other := owners.setdefault(name, file)) is not file:
                raise InputError(
                    f"{other.source.path} and {file.source.path} both have a column '{name}'. "
                    f"Beside one path, rename it with columns: {{{name}_2: {name}}}, or set "
                    f"ignore: {name}."
                )
    return tuple(files)


def _read_one(source: FeatureSource, prices: Source, panel: Panel, warn: Warn) -> Joined:
    table = read_dated(source, Request(["timestamp"]), panel, warn)
    if source.path == prices.path:
        table = table.drop(name for name in table.collect_schema() if meaning(name) in RETURNS)
    schema = table.collect_schema()
    values = [name for name, kind in schema.items() if kind.is_numeric() or kind == pl.Boolean]
    if not values:
        raise InputError(f"{source.path} has no column of numbers to use as a feature.")
    if words := [name for name in schema if name not in (*KEYS, *values)]:
        warn(
            f"{source.path}: not numbers, so not features: {listing(words)}. Categories go in "
            "data.groups; to leave a column out quietly, name it in ignore."
        )
    if source.lag is None:
        _require_lag_if_slow(table, source, panel)
    exact = source.lag is None and source.max_age is None
    if "symbol" not in schema and not exact:  # an empty row, on a holiday, replaces nothing
        present = pl.selectors.by_name(values).cast(pl.Float64).is_not_nan()
        table = table.filter(pl.any_horizontal(present))
    stamps = table.select(pl.col("timestamp").unique().sort()).collect().to_series()
    if _is_slower(stamps, source, panel):
        warn(
            f"{source.path} has longer bars than the prices and no stamp, so each row waits until "
            "its bar is over. If its times mark each bar's close, set stamp: close."
        )
        source = source.model_copy(update={"stamp": "open"})
    joined = join(table, source, panel, exact=exact)
    if exact:
        _require_bars(stamps, joined, panel, warn)
    if not joined.arrivals.size:
        raise InputError(_no_match(joined, stamps, panel))
    if "symbol" in schema and (without := panel.own_symbols(joined.row.max(axis=0) < 0)):
        symbols = symbols_of(table)
        if strangers := sorted(set(symbols) - set(columns_of(symbols, panel))):
            never = ", which are never eligible," * source.sets_universe
            warn(
                f"{source.path} has no row for {listing(without)}{never} and "
                f"has {listing(strangers)}, which have no prices. Check their spelling."
            )
    return replace(joined, columns=tuple(values))


def _require_lag_if_slow(table: pl.LazyFrame, source: DatedSource, panel: Panel) -> None:
    """Figures for a month or a quarter are stamped with its end, and published weeks later."""
    keys = table.select(pl.selectors.by_name(*KEYS, require_all=False))
    columns = None
    if "symbol" in keys.collect_schema():
        keys = keys.filter(pl.col("symbol").is_in(symbols_of(table)[:_SAMPLED_SYMBOLS]))
    rows = keys.collect()
    if "symbol" in rows.columns:
        columns = rows["symbol"].cast(pl.Categorical).to_physical().to_numpy()
    times = rows["timestamp"].cast(pl.Datetime("us")).to_numpy()
    spacing = own_spacing(times, columns, times.max())
    if spacing >= max(28 * DAY, panel.spacing * 1.2):
        raise InputError(
            f"{source.path} has rows about {spacing // DAY} days apart. Such figures are often "
            "stamped with the period that they cover, and published weeks later. Beside the path, "
            "set lag to that delay, such as lag: 45D, or lag: 0 if each is known on its own date."
        )


def _is_slower(stamps: pl.Series, source: DatedSource, panel: Panel) -> bool:
    """Whether the rows are intraday bars of their own, which may be stamped at their opens."""
    if source.stamp or source.lag or not panel.intraday or stamps.dtype == pl.Date:
        return False
    spacing = own_spacing(stamps.to_numpy(), None, panel.timestamps[-1])
    return bool(panel.spacing * 1.2 < spacing < DAY)


def _require_bars(stamps: pl.Series, joined: Joined, panel: Panel, warn: Warn) -> None:
    """An exact join quietly loses each row whose date is no bar."""
    times, bar_times = moments(stamps, None, joined.source, panel)
    times = times[(times >= bar_times[0]) & (times <= bar_times[-1])]
    if not (between := np.count_nonzero(~is_bar(times, bar_times))):
        return
    span = slice(*np.searchsorted(bar_times, [times[0], times[-1]]) + np.array([0, 1]))
    bare = joined.row[span].max(axis=1) < 0
    message = (
        f"{joined.source.path}: {between:,} of its {len(times):,} timestamps are not bars of the "
        f"prices, and {bare.sum():,} of the {len(bare):,} bars in its span get no row. To use each "
        "row from the next bar on, give it a max_age, such as max_age: 45D, and a lag if rows are "
        "published late."
    )
    if stamps.dtype != pl.Date and not panel.intraday:
        message += " If its times mark each day's close, set stamp: close."
    if 10 * between > len(times) and bare.mean() > 0.5:
        raise InputError(message)
    if bare.any():
        warn(message)


def _no_match(joined: Joined, stamps: pl.Series, panel: Panel) -> str:
    path, table = joined.source.path, joined.table
    if "symbol" in table.collect_schema() and not columns_of(symbols_of(table), panel):
        return no_symbol_matches(path, symbols_of(table), panel)
    return (
        f"No row of {path} ({stamps.min()!s} to {stamps.max()!s}) is current on a bar of the "
        f"prices ({panel.when(0)} to {panel.when(-1)}). Check its dates, lag and max_age."
    )
