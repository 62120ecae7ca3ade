"""Everything that a study reads, on one grid of bars and symbols."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from datetime import datetime, time, timedelta

import numpy as np
import polars as pl

from netedge.core.arrays import Bools, Floats
from netedge.core.errors import ConfigError, InputError, Problem, listing, suggest
from netedge.core.progress import Warn
from netedge.data.joins import Joined
from netedge.data.panel import Panel, usual_gap
from netedge.data.prices import Prices, read_prices
from netedge.data.readers import yahoo
from netedge.data.readers.files import fingerprint
from netedge.data.readers.tables import every_field
from netedge.data.samples.markets import is_simulated
from netedge.data.settings import CASH, BenchmarkMix, BenchmarkSource, Data, Universe, sources_in
from netedge.data.sources.benchmark import with_benchmark
from netedge.data.sources.feature_files import read_features
from netedge.data.sources.groups import Groups, read_groups
from netedge.data.sources.rates import read_rates
from netedge.data.universe import read_membership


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
    benchmark_mix: BenchmarkMix | None = None
    """The benchmark, if it is a portfolio. Cash is one with no weights."""

    @property
    def benchmark_is_cash(self) -> bool:
        return self.benchmark_mix is not None and self.benchmark_mix.weights == {}

    @property
    def levels_as_traded(self) -> bool:
        return self.panel.levels_as_traded


def load_inputs(
    data: Data,
    universe: Universe,
    stop: datetime | None,
    warn: Warn,
    progress: yahoo.OnProgress = lambda done, total: None,
    uses: Callable[[str], bool] = every_field,
) -> Inputs:
    """Read the sources. Bars at or after `stop` are dropped here, so nothing later can see them."""
    prices = load_prices(data, universe, stop, warn, progress, uses)
    return with_prices(prices, data, universe, stop, warn)


def load_prices(
    data: Data,
    universe: Universe,
    stop: datetime | None,
    warn: Warn,
    progress: yahoo.OnProgress,
    uses: Callable[[str], bool] = every_field,
) -> Prices:
    """The price table alone. A download that is missing is made first."""
    if yahoo.is_missing(data.prices):
        warn(f"{data.prices.path} is missing or holds another list, so it is fetched from Yahoo.")
        yahoo.fetch(data.prices, progress)

    def choose(symbols: list[str]) -> list[str]:
        return [*_traded(symbols, universe), *universe.exclude, *_in_benchmark(data, symbols)]

    within = _within(data.start, data.end, stop)
    return read_prices(data.prices, warn, within, choose if universe.max_symbols else None, uses)


def with_prices(
    prices: Prices, data: Data, universe: Universe, stop: datetime | None, warn: Warn
) -> Inputs:
    """Read the other sources onto the bars and symbols of the prices."""
    _check_names(prices, universe, data, warn)
    panel = _without_thin_end(_before_holdout(prices.panel, stop), warn)
    if universe.delisting_return is not None:
        panel = panel.with_delisting_returns(universe.delisting_return)
    traded = _traded(list(panel.symbols), universe)
    if not traded:
        raise ConfigError(Problem(("universe",), "no symbol is left to trade."))
    mix, benchmark = _mix(data, panel.symbols), None
    if isinstance(data.benchmark, BenchmarkSource):
        panel = with_benchmark(panel, data.benchmark, _within(None, data.end, stop), warn)
        benchmark = panel.outside
    elif isinstance(data.benchmark, str) and not mix:
        benchmark = panel.symbols.index(data.benchmark)
    features = read_features(data.features, data.prices, panel, warn)
    members = panel.priced & np.isin(panel.symbols, traded)
    if panel.implied is not None:
        members &= ~panel.implied
    for source, joined in zip(data.features, features, strict=True):
        if source.sets_universe:
            members &= joined.row >= 0
    if universe.membership:
        members &= read_membership(universe.membership, panel, warn)
    return Inputs(
        panel=panel,
        members=members,
        features=features,
        groups=read_groups(data.groups, panel, warn) if data.groups else {},
        benchmark=benchmark,
        risk_free=read_rates(data.risk_free, panel, warn),
        simulated=is_simulated([data.prices.path], panel.symbols),
        hashes={source.path: fingerprint(source) for source in sources_in([data, universe])},
        benchmark_mix=mix,
    )


def _mix(data: Data, symbols: Collection[str]) -> BenchmarkMix | None:
    if data.benchmark == CASH and CASH not in symbols:
        return BenchmarkMix.model_construct(weights={})
    return data.benchmark if isinstance(data.benchmark, BenchmarkMix) else None


def _in_benchmark(data: Data, symbols: Collection[str]) -> list[str]:
    """The symbols that it names."""
    if mix := _mix(data, symbols):
        return list(mix.weights or ())
    return [data.benchmark] if isinstance(data.benchmark, str) else []


def _within(start: datetime | None, end: datetime | None, stop: datetime | None) -> pl.Expr:
    moment, keep = pl.col("timestamp").cast(pl.Datetime("us")), pl.lit(True)
    if start:
        keep &= moment >= start
    if end:
        keep &= moment < end + timedelta(days=1) if end.time() == time() else moment <= end
    if stop:
        keep &= moment < stop
    return keep


def _traded(symbols: list[str], universe: Universe) -> list[str]:
    chosen = set(symbols) & set(universe.symbols or symbols)
    return sorted(chosen - set(universe.exclude))[: universe.max_symbols]


def _check_names(prices: Prices, universe: Universe, data: Data, warn: Warn) -> None:
    benchmark = _in_benchmark(data, prices.panel.symbols)
    named = [
        (("universe", "symbols"), universe.symbols or (), prices.named),
        (("universe", "exclude"), universe.exclude, prices.named),
        (("data", "benchmark"), benchmark, prices.panel.symbols),
    ]
    problems = [
        Problem(key, f"'{name}' has no prices.{suggest(name, known)}")
        for key, names, known in named
        for name in sorted(set(names) - set(known))
    ]
    if problems:
        raise ConfigError(*problems)
    absent = sorted(set(universe.symbols or ()) - set(prices.panel.symbols))
    if absent and not universe.max_symbols:
        warn(f"Of universe.symbols, {listing(absent)} had no prices in the dates that are read.")


def _before_holdout(panel: Panel, stop: datetime | None) -> Panel:
    """Without the bar that earns the last forward return, if that may lie in the holdout."""
    if not panel.from_forward_returns or stop is None:
        return panel
    if panel.timestamps[-2] + usual_gap(np.diff(panel.timestamps), 1.0) < np.datetime64(stop):
        return panel
    if panel.n_bars == 2:
        raise InputError("The only forward return before holdout_start is earned after it.")
    return panel.window(range(panel.n_bars - 1))


def _without_thin_end(panel: Panel, warn: Warn) -> Panel:
    stop = panel.n_bars - int(panel.thin[::-1].argmin())
    if stop < panel.n_bars:
        warn(
            f"Dropped {panel.n_bars - stop} thin bars from {panel.when(stop)} on: under half of "
            "the live symbols are priced on them."
        )
    return panel.window(range(stop))
