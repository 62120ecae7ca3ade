"""The user's own features and groups, joined to the panel."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import polars as pl

from netedge.core.arrays import Ints
from netedge.core.errors import InputError, listing
from netedge.core.journal import Warn
from netedge.core.panel import DAY, Panel
from netedge.data.files import DAMAGED, NOT_UTF8
from netedge.data.joins import (
    Joined,
    columns_of,
    for_good,
    join,
    moments,
    own_spacing,
    read_dated,
)
from netedge.data.names import KEYS, RETURNS, meaning, symbol_key
from netedge.data.settings import DatedSource, Source
from netedge.data.tables import Request


@dataclass(frozen=True, eq=False)
class Groups:
    """One category column, such as sector."""

    names: tuple[str, ...]
    codes: Ints
    """(bars, symbols) an index into `names`, or -1."""


def read_features(
    sources: Sequence[DatedSource], prices: Source, panel: Panel, warn: Warn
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


def _read_one(source: DatedSource, prices: Source, panel: Panel, warn: Warn) -> Joined:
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
        symbols = _symbols(table)
        if strangers := sorted(set(symbols) - set(columns_of(symbols, panel))):
            warn(
                f"{source.path} has no row for {listing(without)}, which are never eligible, and "
                f"has {listing(strangers)}, which have no prices. Check their spelling."
            )
    return replace(joined, columns=tuple(values))


def _symbols(table: pl.LazyFrame) -> list[str]:
    return sorted(table.select(pl.col("symbol").unique().cast(pl.String)).collect()["symbol"])


def _is_slower(stamps: pl.Series, source: DatedSource, panel: Panel) -> bool:
    """Whether the rows are intraday bars of their own, which may be stamped at their opens."""
    if source.stamp or source.lag or not panel.intraday or stamps.dtype == pl.Date:
        return False
    spacing = own_spacing(stamps.to_numpy(), None, panel.timestamps[-1])
    return bool(panel.spacing * 1.2 < spacing < DAY)


def _require_bars(stamps: pl.Series, joined: Joined, panel: Panel, warn: Warn) -> None:
    """An exact join quietly loses each row whose date is no bar, and the bar's eligibility."""
    times, bar_times = moments(stamps, None, joined.source, panel)
    times = times[(times >= bar_times[0]) & (times <= bar_times[-1])]
    if not (between := np.count_nonzero(~np.isin(times, bar_times))):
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
    if "symbol" in table.collect_schema() and not columns_of(_symbols(table), panel):
        return no_symbol_matches(path, _symbols(table), panel)
    return (
        f"No row of {path} ({stamps.min()!s} to {stamps.max()!s}) is current on a bar of the "
        f"prices ({panel.when(0)} to {panel.when(-1)}). Check its dates, lag and max_age."
    )


def no_symbol_matches(path: str, symbols: Sequence[str], panel: Panel) -> str:
    return (
        f"No symbol of {path} ({listing(symbols)}) is in the price table "
        f"({listing(panel.symbols)}). Spell them the same in both."
    )


def read_groups(source: Source, panel: Panel, warn: Warn) -> dict[str, Groups]:
    table = read_dated(source, Request(["symbol"], as_text=True), panel, warn).collect()
    if "timestamp" not in table.columns:
        table = table.with_columns(timestamp=date(1800, 1, 1))
    text = pl.exclude(KEYS).cast(pl.String).str.normalize("NFKC").str.strip_chars()
    table = table.with_columns(text.str.replace(r"^(\d+)\.0$", "$1").replace("", None))
    if table.width == len(KEYS):
        raise InputError(f"{source.path} has no column of categories, such as sector.")
    symbols = _symbols(table.lazy())
    if not columns_of(symbols, panel):
        raise InputError(no_symbol_matches(source.path, symbols, panel))
    row = join(table.lazy(), for_good(source), panel, exact=False).row
    if without := panel.own_symbols((row < 0).all(axis=0)):
        warn(f"{source.path} has no row for {len(without):,} symbols: {listing(without)}.")
    groups = {}
    for column in map(_one_spelling, table.drop(KEYS)):
        names = (
            column.gather(np.flatnonzero(np.bincount(row[row >= 0]))).drop_nulls().unique().sort()
        )
        if damaged := [name for name in (column.name, *names) if DAMAGED in name]:
            raise InputError(f"The group '{damaged[0]}' is damaged: {source.path} {NOT_UTF8}")
        codes = column.cast(pl.Enum(names), strict=False).to_physical().cast(pl.Int64)
        groups[column.name] = Groups(tuple(names), np.append(codes.fill_null(-1), -1)[row])
    return groups


def _one_spelling(column: pl.Series) -> pl.Series:
    """`Energy` and `ENERGY` are one group, under the commoner spelling."""
    counts = column.drop_nulls().alias("name").value_counts()
    counts = counts.sort("count", "name", descending=[False, True])
    usual = {symbol_key(name): name for name in counts["name"]}
    return column.replace({name: usual[symbol_key(name)] for name in counts["name"]})
