"""From a strategy's settings to something that can be traded: a signal and a portfolio."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import compress
from typing import TYPE_CHECKING

import numpy as np

from netedge.backtest.allocation import by_symbol, check_symbols
from netedge.backtest.exposure_checks import exposure_nodes, require_trackable
from netedge.backtest.study import Study
from netedge.config.feature_sets import read_sets
from netedge.config.strategy import PredictionsSource, Strategy, expression_key
from netedge.core.arrays import Bools, Floats, Ints
from netedge.core.errors import ConfigError, Key, Problem, listing, suggest
from netedge.core.progress import Warn
from netedge.data.joins import Joined
from netedge.data.settings import DatedSource
from netedge.execution.cost_model import CostModel
from netedge.execution.fills import has_ranges
from netedge.features.expression import ExpressionError
from netedge.features.node import Node
from netedge.portfolio.entries import EntrySettings
from netedge.portfolio.optimize_settings import OptimizeSettings
from netedge.portfolio.positions import ThresholdSettings
from netedge.portfolio.python_rule import PythonSettings
from netedge.portfolio.rule_settings import RuleSettings
from netedge.portfolio.settings import settings_of
from netedge.portfolio.targets import NeutralSettings, TargetSettings
from netedge.portfolio.weighting import WEIGHTINGS
from netedge.runtime.tasks import content_key
from netedge.signals.signal import NO_SIGNAL, Blended, Combined, Computed, Fitted, Imported, Signal

if TYPE_CHECKING:
    from netedge.backtest.schedule import ParameterSchedule

_NAMED_IN_DAYS = re.compile(r"_\d+d(_|$)")


@dataclass(frozen=True, eq=False)
class Member:
    """One of a book's strategies."""

    name: str
    share: float
    schedule: ParameterSchedule


@dataclass(frozen=True, eq=False)
class Followed:
    """What a book's members hold in one window, for each bar on which the book could decide."""

    bars: Ints
    weights: Floats
    """(bars, symbols) the weighted sum."""
    has_trade: Bools
    """(bars,) whether any member trades."""


@dataclass(frozen=True, eq=False)
class Variant:
    """One strategy with every setting fixed."""

    signal: Signal
    portfolio: RuleSettings
    expressions: Mapping[str, Node] = field(default_factory=dict)
    """All that it reads besides its scores, by key: entries, stops, a weighting..."""
    members: tuple[Member, ...] = ()
    followed: Followed | None = None
    """Of a book whose members have been traded."""

    @property
    def with_members(self) -> list[Variant]:
        """Itself, and every variant that a member of it trades, however deep."""
        segments = (segment for member in self.members for segment in member.schedule.segments)
        return [self, *(one for segment in segments for one in segment.variants[0].with_members)]


FLAT = Variant(NO_SIGNAL, settings_of("top_n", {"rebalance": "every_bar"}))
"""The top of no scores is cash."""


class ThresholdsError(ConfigError):
    """`exit` is above `enter`. A grid skips such a variant, where a fixed strategy is refused."""


def _combined(members: tuple[Member, ...]) -> Combined:
    """Within a study, at one level of costs, a name stands for one strategy."""
    segments = (segment for member in members for segment in member.schedule.segments)
    key = content_key([(member.name, member.share) for member in members])
    return Combined(key, tuple(segment.variants[0].signal for segment in segments))


class Resolver:
    def __init__(self, study: Study, warn: Warn) -> None:
        self._study = study
        self._warn = warn
        self._parse = study.dataset.catalog.parse
        self._checked_weights: set[DatedSource] = set()

    def variant(
        self,
        name: str,
        strategy: Strategy,
        cost_model: CostModel,
        chosen: Mapping[str, Signal] = {},
        schedules: Mapping[str, ParameterSchedule] = {},
    ) -> Variant:
        """`chosen` has the signals of the tuned strategies that it blends, and `schedules` those
        that it combines."""
        key = ("strategies", name)
        shares = (strategy.combine or {}).items()
        members = tuple(Member(part, share, schedules[part]) for part, share in shares if share)
        signal = _combined(members) if members else self._signal(strategy, key, chosen)
        portfolio = self._study.experiment.portfolio_of(strategy)
        if isinstance(portfolio, ThresholdSettings):
            self._check_threshold(name, signal, portfolio, cost_model.costs.bps)
        portfolio = self._settled(portfolio, signal, (*key, "portfolio"))
        expressions = self._expressions(name, strategy, portfolio)
        if isinstance(portfolio, PythonSettings):
            portfolio = self._bound(portfolio, strategy, key)
        try:
            return Variant(signal, portfolio.at_cost(cost_model.costs.bps), expressions, members)
        except ValueError as error:
            raise ThresholdsError(Problem((*key, "portfolio"), str(error))) from None

    def _bound(self, settings: PythonSettings, strategy: Strategy, key: Key) -> RuleSettings:
        params = {} if strategy.model else strategy.params
        try:
            return settings.bound(params, strategy.numbers, self._study.dataset.catalog)
        except TypeError as error:
            raise ConfigError(Problem((*key, "params"), str(error))) from None

    def _expressions(
        self, name: str, strategy: Strategy, settings: RuleSettings
    ) -> dict[str, Node]:
        nodes, params = {}, strategy.numbers
        texts = dict([*strategy.conditions(), *settings.expressions()])
        parse = partial(self._parse, params=params)
        if isinstance(settings, NeutralSettings):
            nodes = exposure_nodes(self._study, settings, parse, ("strategies", name, "portfolio"))
            texts = {key: texts[key] for key in texts if key not in dict(settings.exposures())}
        for key, text in texts.items():
            try:
                nodes[key] = parse(text)
            except ExpressionError as error:
                expected = f"expected {', '.join(WEIGHTINGS)}, or a column: " * (key == "weighting")
                raise ConfigError(
                    Problem(expression_key(name, key), f"{expected}{error}")
                ) from None
        return nodes

    def _settled(self, portfolio: RuleSettings, signal: Signal, key: Key) -> RuleSettings:
        """Checked against the data, and with the defaults that depend on the study."""
        kind = portfolio.kind if isinstance(portfolio, EntrySettings) else "market"
        if kind != "market" and not has_ranges(self._study.panel):
            message = "it is filled within a bar, which needs open, high and low in the prices."
            raise ConfigError(Problem((*key, kind), message))
        groups = self._study.inputs.groups
        neutral = (
            portfolio.neutral_group(groups) if isinstance(portfolio, NeutralSettings) else None
        )
        if cash := getattr(portfolio, "cash_symbol", None):
            check_symbols(self._study.inputs, {(*key, "cash_symbol"): cash})
        if isinstance(portfolio, TargetSettings) and portfolio.max_group_weight:
            group = self._group(portfolio.group or neutral, (*key, "group"))
            portfolio = portfolio.model_copy(update={"group": group})
        if isinstance(portfolio, OptimizeSettings):
            if portfolio.tracks:
                require_trackable(self._study, key)
            if portfolio.ic is None and not self._in_return_units(signal):
                message = (
                    "these scores are not returns, so the optimiser cannot weigh them against "
                    "costs. Give ic, their expected correlation with returns, such as 0.05."
                )
                raise ConfigError(Problem(key, message))
            horizon = portfolio.horizon or self._study.experiment.label.horizon
            portfolio = portfolio.model_copy(update={"horizon": horizon})
        return portfolio

    def _group(self, name: str | None, key: Key) -> str:
        """A column of `data.groups`; by default the only one."""
        groups = self._study.inputs.groups
        if not groups:
            raise ConfigError(Problem(key, "this needs data.groups: a file of symbol and sector"))
        if name is None and len(groups) > 1:
            message = f"say which column max_group_weight limits: {listing(groups)}"
            raise ConfigError(Problem(key, message))
        if name is not None and name not in groups:
            message = f"data.groups has no column '{name}'.{suggest(name, groups)}"
            raise ConfigError(Problem(key, message))
        return name or next(iter(groups))

    def _imported(self, source: DatedSource, joined: Joined | None, key: Key) -> Imported:
        if joined is None:
            message = f"{key[-1]} cannot be varied in a grid; give each file its own strategy"
            raise ConfigError(Problem(key, message))
        content = content_key(self._study.hashes[source.path], source.model_dump(exclude={"path"}))
        is_probability = isinstance(source, PredictionsSource) and source.kind == "probability"
        return Imported(content, joined, is_probability)

    def _warn_of_ineligible(self, weights: Joined) -> None:
        study, bars = self._study, weights.arrivals
        bars = bars[(bars >= study.folds[0].test.start) & ~study.panel.thin[bars]]
        lost = (np.abs(weights.grid("score")[bars]) > 0) & ~study.eligible[bars]
        if (cells := np.argwhere(lost)).size:
            panel = study.panel
            named = (f"{panel.symbols[c]} on {panel.when(bars[row])}" for row, c in cells[:3])
            self._warn(
                f"{weights.source.path}: {len(cells):,} weight(s) are not traded, since the symbol "
                f"has no price or is outside the universe that day: {listing(named)}."
            )

    def _in_return_units(self, signal: Signal) -> bool:
        if isinstance(signal, Fitted):
            kind = self._study.experiment.label.kind
            return not (
                signal.is_probability or signal.model.ranks or kind in ("rank", "vol_scaled")
            )
        return not (signal.is_probability or isinstance(signal, Blended))

    def _signal(self, strategy: Strategy, key: Key, chosen: Mapping[str, Signal]) -> Signal:
        study = self._study
        if strategy.score is not None:
            self._warn_of_days(strategy.names_read(study.experiment.features.define))
            try:
                node = self._parse(strategy.score, strategy.numbers)
            except ExpressionError as error:
                raise ConfigError(Problem((*key, "score"), str(error))) from None
            return Computed(node.key, node)
        if strategy.model:
            own = strategy.features
            features = self.features(own, (*key, "features")) if own else self.default_features
            if not features:
                raise ConfigError(Problem(key, "the model has no features to learn from"))
            weight = None
            if text := strategy.sample_weight:
                weight = self.features([text], (*key, "sample_weight"))[text]
            return Fitted.of(strategy.fitted_model(), features, weight)
        if source := strategy.predictions:
            return self._imported(
                source, study.dataset.predictions.get(source), (*key, "predictions")
            )
        if strategy.allocation:
            return self._allocation(strategy, (*key, "weights"))
        if file := strategy.weights_file:
            signal = self._imported(file, study.dataset.weights.get(file), (*key, "weights"))
            if file not in self._checked_weights:  # once, and not for each variant of a grid
                self._checked_weights.add(file)
                self._warn_of_ineligible(signal.predictions)
            return signal
        if strategy.blend:
            others = study.experiment.strategies
            parts = tuple(
                (
                    chosen.get(name) or self._signal(others[name], ("strategies", name), chosen),
                    weight,
                )
                for name, weight in strategy.blend.items()
            )
            return Blended(content_key([(part.key, weight) for part, weight in parts]), parts)
        return NO_SIGNAL

    def _allocation(self, strategy: Strategy, key: Key) -> Computed:
        check_symbols(
            self._study.inputs, {(*key, s): s for s in strategy.allocation}, self._members
        )
        self._warn_of_days(strategy.names_read(self._study.experiment.features.define))
        weights = {}
        for symbol, text in strategy.allocation.items():
            try:
                weights[symbol] = self._parse(text, strategy.numbers)
            except ExpressionError as error:
                raise ConfigError(Problem((*key, symbol), str(error))) from None
        node = by_symbol(weights)
        return Computed(node.key, node)

    @cached_property
    def _members(self) -> set[str]:
        """The symbols that are in the universe on any bar."""
        inputs = self._study.inputs
        return set(compress(inputs.panel.symbols, inputs.members.any(axis=0)))

    @cached_property
    def default_features(self) -> dict[str, Node]:
        experiment, catalog = self._study.experiment, self._study.dataset.catalog
        settings = experiment.features
        names = [*catalog.columns, *read_sets(settings.sets or ()), *settings.define]
        for name in sorted(set(settings.exclude) - set(names)):
            message = f"unknown feature '{name}'.{suggest(name, names)}"
            raise ConfigError(Problem(("features", "exclude"), message))
        left_out = {*settings.exclude, experiment.label.column}
        return self.features([name for name in names if name not in left_out], None)

    def features(self, names: Iterable[str], key: Key | None) -> dict[str, Node]:
        """Names or expressions. `key` is where they were listed."""
        nodes, problems = {}, []
        defined = self._study.experiment.features.define
        for name in names:
            try:
                nodes[name] = self._study.dataset.catalog.feature(name)
            except ExpressionError as error:
                at = ("features", "define", name) if name in defined else ("features", "sets")
                problems.append(Problem(key or at, str(error)))
        if problems:
            raise ConfigError(*problems[:5])
        self._warn_of_days(nodes)
        return nodes

    def _warn_of_days(self, names: Iterable[str]) -> None:
        study = self._study
        if not study.panel.is_daily:
            computed = (name for name in names if name not in study.dataset.catalog.columns)
            if in_days := sorted(filter(_NAMED_IN_DAYS.search, computed)):
                self._warn(
                    "The bars are not daily, and features that are named in days count bars: "
                    f"{listing(in_days, 3)}."
                )

    def _check_threshold(
        self, name: str, signal: Signal, portfolio: ThresholdSettings, bps: float
    ) -> None:
        in_return_units = self._in_return_units(signal)
        round_trip = 2 * bps / 10_000
        if portfolio.enter == "round_trip" and not in_return_units:
            message = (
                "these scores are not returns, so enter cannot default to the round-trip cost. "
                "Give it; a probability is centred first, so 0.05 means 55% or more."
            )
            raise ConfigError(Problem(("strategies", name, "portfolio"), message))
        if in_return_units and portfolio.enter != "round_trip" and portfolio.enter < round_trip:
            self._warn(
                f"{name}: enter is below the round-trip cost of {round_trip:g}, so even a correct "
                "prediction of that size loses."
            )
        if isinstance(signal, Imported) and not signal.probabilities:
            scores = signal.predictions.grid("score")
            if np.nanmin(scores) >= 0 and np.nanmax(scores) <= 1 and np.nanmean(scores) > 0.2:
                self._warn(
                    f"{name}: every prediction is between 0 and 1. If they are probabilities, say "
                    "predictions: {path: ..., kind: probability}, so that they are centred."
                )
