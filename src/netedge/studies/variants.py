"""From a strategy's settings to something that can be traded: a signal and a portfolio."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from netedge.config.feature_sets import read_sets
from netedge.config.strategy import Strategy
from netedge.core.errors import ConfigError, Key, Problem, listing, suggest
from netedge.core.journal import Warn
from netedge.core.tasks import content_key
from netedge.costs.terms import Pricing
from netedge.features.expression import ExpressionError
from netedge.features.node import Node
from netedge.portfolio.settings import Portfolio
from netedge.signals.signal import NO_SIGNAL, Blended, Computed, Fitted, Imported, Signal
from netedge.studies.study import Study

_NAMED_IN_DAYS = re.compile(r"_\d+d(_|$)")


@dataclass(frozen=True, eq=False)
class Variant:
    """One strategy with every setting fixed."""

    signal: Signal
    portfolio: Portfolio


FLAT = Variant(NO_SIGNAL, Portfolio.model_construct(rule="top_n", rebalance="every_bar"))
"""The top of no scores is cash."""


class ThresholdsError(ConfigError):
    """`exit` is above `enter`. A grid skips such a variant, where a fixed strategy is refused."""


class Resolver:
    def __init__(self, study: Study, warn: Warn) -> None:
        self._study = study
        self._warn = warn

    def variant(
        self, name: str, strategy: Strategy, pricing: Pricing, chosen: Mapping[str, Signal] = {}
    ) -> Variant:
        """`chosen` gives the signals of the tuned strategies that it may blend."""
        key = ("strategies", name)
        signal = self._signal(strategy, key, chosen)
        portfolio = self._study.experiment.portfolio_of(strategy)
        if "enter" in portfolio.keys_read:
            self._check_threshold(name, signal, portfolio, pricing.costs.bps)
        try:
            return Variant(signal, portfolio.at_cost(pricing.costs.bps))
        except ValueError as error:
            raise ThresholdsError(Problem((*key, "portfolio"), str(error))) from None

    def _signal(self, strategy: Strategy, key: Key, chosen: Mapping[str, Signal]) -> Signal:
        study = self._study
        if strategy.score is not None:
            self._warn_of_days(strategy.names_read(study.experiment.features.define))
            try:
                node = study.catalog.parse(strategy.score, strategy.params)
            except ExpressionError as error:
                raise ConfigError(Problem((*key, "score"), str(error))) from None
            return Computed(node.key, node)
        if strategy.model:
            features = self._default_features
            if strategy.features:
                features = self._features(strategy.features, (*key, "features"))
            if not features:
                raise ConfigError(Problem(key, "the model has no features to learn from"))
            model = strategy.fitted_model()
            return Fitted(content_key(model.key, list(features.values())), model, features)
        if source := strategy.predictions:
            if source not in study.predictions:
                message = "predictions cannot be varied in a grid; give each file its own strategy"
                raise ConfigError(Problem((*key, "predictions"), message))
            content = content_key(study.hashes[source.path], source.model_dump(exclude={"path"}))
            return Imported(content, study.predictions[source], source.kind == "probability")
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

    @cached_property
    def _default_features(self) -> dict[str, Node]:
        experiment, catalog = self._study.experiment, self._study.catalog
        settings = experiment.features
        names = [*catalog.columns, *read_sets(settings.sets or ()), *settings.define]
        for name in sorted(set(settings.exclude) - set(names)):
            message = f"unknown feature '{name}'.{suggest(name, names)}"
            raise ConfigError(Problem(("features", "exclude"), message))
        left_out = {*settings.exclude, experiment.label.column}
        return self._features([name for name in names if name not in left_out], None)

    def _features(self, names: Iterable[str], key: Key | None) -> dict[str, Node]:
        nodes, problems = {}, []
        defined = self._study.experiment.features.define
        for name in names:
            try:
                nodes[name] = self._study.catalog.feature(name)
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
            computed = (name for name in names if name not in study.catalog.columns)
            if in_days := sorted(filter(_NAMED_IN_DAYS.search, computed)):
                self._warn(
                    "The bars are not daily, and features that are named in days count bars: "
                    f"{listing(in_days, 3)}."
                )

    def _check_threshold(self, name: str, signal: Signal, portfolio: Portfolio, bps: float) -> None:
        label = self._study.experiment.label
        in_return_units = not (signal.is_probability or isinstance(signal, Blended)) and not (
            isinstance(signal, Fitted)
            and (signal.model.ranks or label.kind in ("rank", "vol_scaled"))
        )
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
