"""The data of a study, on one grid of bars and symbols, and what is computed from it alone."""

import threading
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
from cachetools import LRUCache, cachedmethod, keys

from netedge.backtest.benchmark import fixed_weights, hold_benchmark, in_proportion
from netedge.config.experiment import Experiment
from netedge.config.feature_sets import read_sets
from netedge.config.strategy import PredictionsSource
from netedge.core.arrays import Bools, Floats, Ints
from netedge.core.errors import ConfigError, Problem
from netedge.core.progress import Warn
from netedge.data.inputs import Inputs
from netedge.data.joins import Joined
from netedge.data.panel import Panel
from netedge.data.quality import PriceIssue, cheap_findings
from netedge.data.readers.files import fingerprint
from netedge.data.samples.markets import has_survivors_only, is_simulated
from netedge.data.settings import DatedSource
from netedge.data.sources.factor_returns import FactorReturns, read_factor_returns
from netedge.data.sources.predictions import read_predictions
from netedge.data.sources.weights import read_weights
from netedge.execution.cost_data import CostData
from netedge.execution.fills import suspensions
from netedge.execution.market import Market
from netedge.execution.settings import Execution
from netedge.execution.simulate import Traded
from netedge.features.catalog import Catalog
from netedge.features.engine import Engine
from netedge.features.expression import ExpressionError
from netedge.features.node import Node
from netedge.features.settings import BUILT_IN_SETS
from netedge.portfolio.schedule import decision_bars
from netedge.signals.scoring import Scorer

_WEIGHTING = ("data", "benchmark", "weighting")
_KEPT = 128  # none has more than a few numbers for each bar
_KEPT_LOCK = threading.Lock()


def _kept[**P, Value](method: Callable[P, Value]) -> Callable[P, Value]:
    """Many batches ask a dataset for the same few things, so it keeps the latest answers."""

    def key(_: object, *arguments: Hashable, **named: Hashable) -> Hashable:
        return keys.hashkey(method, *arguments, **named)

    return cachedmethod(lambda dataset: dataset._latest, key, lambda _: _KEPT_LOCK)(method)


@dataclass(frozen=True, eq=False)
class Dataset:
    """Studies that differ only in their folds or their way of trading share one."""

    inputs: Inputs
    eligible: Bools
    """(bars, symbols)"""
    catalog: Catalog
    predictions: Mapping[PredictionsSource, Joined]
    weights: Mapping[DatedSource, Joined]
    """The files of the strategies that have `weights`."""
    factor_returns: FactorReturns | None
    hashes: Mapping[str, str]
    """The content hash of each of these files, by path."""

    def __getstate__(self) -> dict[str, Any]:
        """What is computed from it is not sent to other machines."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @property
    def panel(self) -> Panel:
        return self.inputs.panel

    @property
    def simulated(self) -> bool:
        return is_simulated(self.hashes, self.panel.symbols)

    @property
    def survivors_only(self) -> bool:
        return any(map(has_survivors_only, self.hashes))

    @cached_property
    def scorer(self) -> Scorer:
        return Scorer(self.inputs, self.eligible)

    @cached_property
    def cost_data(self) -> CostData:
        return CostData(self.catalog)

    @cached_property
    def price_issues(self) -> list[PriceIssue]:
        return cheap_findings(self.panel)

    @cached_property
    def suspended(self) -> Bools:
        return suspensions(self.panel)

    @cached_property
    def _latest(self) -> LRUCache[Hashable, Any]:
        return LRUCache(_KEPT)

    @_kept
    def decision_bars(
        self, bars: range, rebalance: int | str, offset: int, following: np.datetime64 | None
    ) -> Ints:
        return decision_bars(self.panel, bars, rebalance, offset=offset, following=following)

    @_kept
    def market(self, bars: range, execution: Execution, periods_per_year: float) -> Market:
        interest = self.inputs.risk_free / periods_per_year
        return Market(self.panel, bars, execution, interest, self.suspended)

    @_kept
    def benchmark(
        self, bars: range, execution: Execution, periods_per_year: float, rebalance: int | str
    ) -> Traded:
        market = self.market(bars, execution, periods_per_year)
        return hold_benchmark(self.inputs, self.benchmark_weights, market, rebalance)

    def benchmark_weights(self, bars: Ints) -> Floats:
        """(bars, symbols) what the benchmark would be rebalanced to at these closes."""
        if (fixed := fixed_weights(self.inputs)) is not None:
            return np.tile(fixed, (len(bars), 1))
        if (size := _benchmark_size(self.inputs, self.catalog)) and bars.size:
            return in_proportion(
                self.scorer.engine(range(self.panel.n_bars)).grids([size], bars)[0]
            )
        return in_proportion(self.eligible[bars] * 1.0)

    @cached_property
    def benchmark_span(self) -> range:
        """The bars on which the benchmark has all that it needs. On others, some of it is cash."""
        panel = self.panel
        if (fixed := fixed_weights(self.inputs)) is not None:
            held = fixed != 0
            first = panel.priced[:, held].argmax(axis=0).max(initial=0)
            return range(first, panel.last_priced[held].min(initial=panel.n_bars - 1) + 1)
        if not self.inputs.benchmark_mix:
            return range(panel.n_bars)
        sized = np.flatnonzero(self.benchmark_weights(np.arange(panel.n_bars)).any(axis=1))
        if not sized.size:
            message = "it is never above zero for an eligible symbol."
            raise ConfigError(Problem(_WEIGHTING, message))
        return range(sized[0], sized[-1] + 1)


def load_dataset(experiment: Experiment, inputs: Inputs, warn: Warn) -> Dataset:
    """`inputs`, and the files that the experiment's strategies and scorecard name."""
    sets = experiment.features.sets or ()
    in_sets = read_sets([*(name for name in BUILT_IN_SETS[-1:] if name not in sets), *sets])
    features, calendar = experiment.features, experiment.evaluation.calendar
    catalog = Catalog(
        inputs, features.define, in_sets, experiment.label.column, features.functions, calendar
    )
    sources = {s.predictions: None for s in experiment.strategies.values() if s.predictions}
    predictions = {source: read_predictions(source, inputs.panel, warn) for source in sources}
    narrowed = bool(experiment.universe.symbols or experiment.universe.max_symbols)
    weights = {
        source: read_weights(source, inputs.panel, warn, narrowed=narrowed)
        for source in dict.fromkeys(s.weights_file for s in experiment.strategies.values())
        if source
    }
    _benchmark_size(inputs, catalog)  # so that a fault in it shows before any work
    factors = experiment.scorecard.factor_file
    funding = experiment.costs.funding
    made_up = funding if funding and is_simulated([funding.path], ()) else None
    if made_up and not inputs.simulated:
        warn(
            f"costs.funding is {made_up.path}, so the whole run counts as simulated. Give the "
            "exchange's own payments, or leave them out with --set costs.funding=null."
        )
    files = filter(None, (*sources, *weights, factors, made_up))
    return Dataset(
        inputs=inputs,
        eligible=_eligible(inputs, catalog, experiment.universe.where),
        catalog=catalog,
        predictions=predictions,
        weights=weights,
        factor_returns=read_factor_returns(factors, factors.values) if factors else None,
        hashes={**inputs.hashes, **{source.path: fingerprint(source) for source in files}},
    )


def _benchmark_size(inputs: Inputs, catalog: Catalog) -> Node | None:
    """What the benchmark is weighted by."""
    if not (inputs.benchmark_mix and inputs.benchmark_mix.weighting):
        return None
    try:
        return catalog.feature(inputs.benchmark_mix.weighting)
    except ExpressionError as error:
        raise ConfigError(Problem(_WEIGHTING, str(error))) from None


def _eligible(inputs: Inputs, catalog: Catalog, where: str | None) -> Bools:
    if not where:
        return inputs.members
    try:
        node = catalog.parse(where)
    except ExpressionError as error:
        raise ConfigError(Problem(("universe", "where"), str(error))) from None
    bars = range(inputs.panel.n_bars)
    passes = Engine(inputs, inputs.members, bars).grids([node], np.arange(len(bars)))[0]
    eligible: Bools = np.nan_to_num(passes, copy=False) != 0
    return eligible
