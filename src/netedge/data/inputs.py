"""Everything that a study reads, on one grid of bars and symbols."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, time, timedelta

import numpy as np
import polars as pl

from netedge.core.arrays import Bools, Floats, Ints
from netedge.core.errors import ConfigError, InputError, Problem, suggest
from netedge.core.journal import Warn
from netedge.core.panel import Panel
from netedge.core.span import Span
from netedge.data.joins import Joined, join
from netedge.data.prices import read_prices, to_panel
from netedge.data.samples import is_simulated
from netedge.data.settings import Data, DatedSource, Source, Universe
from netedge.data.tables import fingerprint, read_table

_FOR_GOOD = Span(900, "Y")


@dataclass(frozen=True, eq=False)
class Groups:
    """One category column, such as sector."""

    names: tuple[str, ...]
    codes: Ints
    """(bars, symbols) an index into `names`, or -1."""


@dataclass(frozen=True, eq=False)
class Inputs:
    panel: Panel
    members: Bools
    """(bars, symbols) eligible, but for `universe.where`."""
    features: tuple[Joined, ...]
    groups: Mapping[str, Groups]
    benchmark: int | None
    """The benchmark's column in the panel."""
    risk_free: Floats
    """(bars,) the yearly rate that cash earns into each bar."""
    simulated: bool
    hashes: Mapping[str, str]
    """The content hash of each source, by path."""


def load_inputs(data: Data, universe: Universe, stop: datetime | None, warn: Warn) -> Inputs:
    """Read the sources. Bars at or after `stop` are dropped here, so nothing later can see them."""
    table = _within_dates(read_prices(data.prices), data, stop)
    symbols = table["symbol"].unique().sort().to_list()
    assert data.benchmark is None or isinstance(data.benchmark, str)
    traded = _traded_symbols(symbols, universe, data.benchmark)
    if universe.max_symbols:
        table = table.filter(pl.col("symbol").is_in([*traded, *universe.exclude, data.benchmark]))
    panel = _without_thin_end(to_panel(table, data.prices), warn)
    features = tuple(_read_features(source, panel) for source in data.features)
    members = panel.priced & np.isin(panel.symbols, traded)
    for joined in features:
        members &= joined.row >= 0
    sources = (data.prices, *data.features, data.groups, data.risk_free)
    return Inputs(
        panel=panel,
        members=members,
        features=features,
        groups=_read_groups(data.groups, panel) if data.groups else {},
        benchmark=panel.symbols.index(data.benchmark) if data.benchmark else None,
        risk_free=_read_rates(data.risk_free, panel),
        simulated=is_simulated(data.prices.path),
        hashes={s.path: fingerprint(s) for s in sources if isinstance(s, Source)},
    )


def _within_dates(table: pl.DataFrame, data: Data, stop: datetime | None) -> pl.DataFrame:
    moment = pl.col("timestamp").cast(pl.Datetime("us"))
    keep = pl.lit(True)
    if data.start:
        keep &= moment >= data.start
    if data.end:
        whole_day = data.end.time() == time()
        keep &= moment < data.end + timedelta(days=1) if whole_day else moment <= data.end
    if stop:
        keep &= moment < stop
    if (kept := table.filter(keep)).is_empty():
        raise InputError(
            f"{data.prices.path} has no prices to use. Check data.start, data.end and "
            "evaluation.holdout_start against its dates."
        )
    return kept


def _traded_symbols(symbols: list[str], universe: Universe, benchmark: str | None) -> list[str]:
    named = {
        ("universe", "symbols"): universe.symbols or (),
        ("universe", "exclude"): universe.exclude,
        ("data", "benchmark"): [benchmark] if benchmark else [],
    }
    problems = [
        Problem(key, f"'{name}' has no prices.{suggest(name, symbols)}")
        for key, names in named.items()
        for name in sorted(set(names) - set(symbols))
    ]
    if problems:
        raise ConfigError(*problems)
    return sorted(set(universe.symbols or symbols) - set(universe.exclude))[: universe.max_symbols]


def _without_thin_end(panel: Panel, warn: Warn) -> Panel:
    stop = panel.n_bars - int(panel.thin[::-1].argmin())
    if stop < panel.n_bars:
        warn(
            f"Dropped {panel.n_bars - stop} thin bars from {panel.when(stop)} on: under half of "
            "the live symbols are priced on them."
        )
    return panel.window(range(stop))


def _read_features(source: DatedSource, panel: Panel) -> Joined:
    exact = source.lag is None and source.max_age is None
    joined = join(read_table(source, ["timestamp"]), source, panel, exact=exact)
    if not joined.arrivals.size:
        raise InputError(
            f"No row of {source.path} matches a symbol and bar of the price table. Check its "
            "symbols and dates; if its dates are not bars, give it a max_age."
        )
    return joined


def _read_groups(source: Source, panel: Panel) -> dict[str, Groups]:
    table = read_table(source, ["symbol"]).collect()
    if "timestamp" not in table.columns:
        table = table.with_columns(timestamp=datetime(1800, 1, 1))
    row = join(
        table.lazy(), DatedSource(path=source.path, max_age=_FOR_GOOD), panel, exact=False
    ).row
    groups = {}
    for column in table.drop("timestamp", "symbol").cast(pl.String):
        names = column.drop_nulls().unique().sort()
        codes = column.cast(pl.Enum(names)).to_physical().cast(pl.Int64).fill_null(-1).to_numpy()
        groups[column.name] = Groups(tuple(names), np.append(codes, -1)[row])
    return groups


def _read_rates(risk_free: float | Source | None, panel: Panel) -> Floats:
    if not isinstance(risk_free, Source):
        return np.full(panel.n_bars, risk_free or 0.0)
    dated = DatedSource(path=risk_free.path, max_age=_FOR_GOOD)
    joined = join(read_table(risk_free, ["timestamp", "rate"]), dated, panel, exact=False)
    return np.nan_to_num(joined.grid("rate")[:, 0])
