"""An experiment with its data read and its defaults settled: what every variant shares."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np

from netedge.config.experiment import Experiment
from netedge.config.feature_sets import read_sets
from netedge.config.problems import SettingsT
from netedge.config.strategy import Predictions
from netedge.core.arrays import Bools, Floats, Ints, as_slice
from netedge.core.errors import ConfigError, InputError, Problem, listing
from netedge.core.journal import Journal, Warn
from netedge.core.panel import Panel
from netedge.core.tasks import content_key
from netedge.costs.pricing import Pricing
from netedge.data.factor_returns import FactorReturns, read_factor_returns
from netedge.data.files import fingerprint
from netedge.data.inputs import Inputs, load_inputs
from netedge.data.joins import Joined
from netedge.data.predictions import read_predictions
from netedge.data.samples import SURVIVORS_ONLY, has_survivors_only, is_simulated
from netedge.data.settings import DatedSource, sources_in
from netedge.data.weights import read_weights
from netedge.features.catalog import Catalog
from netedge.features.engine import Engine
from netedge.features.expression import ExpressionError
from netedge.features.labels import make_labels
from netedge.features.settings import BUILT_IN_SETS, DEFAULT_HORIZON
from netedge.folds.fold import Fold, Window, tested_bars, validation_windows
from netedge.folds.frequency import periods_per_year
from netedge.folds.walk_forward import DEFAULT_VAL_SIZE, walk_forward
from netedge.ledger.market import Market, check_fill, default_fill, make_market
from netedge.portfolio.rule import Context
from netedge.signals.code_key import own_code
from netedge.signals.scoring import Scorer
from netedge.stats.ranking import IC_MIN_SYMBOLS
from netedge.studies.backtest.cost_data import CostData

Kept = TypeVar("Kept")

_RECENT_CELLS = 2_000_000  # each thing that is kept may be as large as the panel


@dataclass(frozen=True, eq=False)
class Study:
    experiment: Experiment
    """With the defaults that depend on the data filled in."""
    inputs: Inputs
    eligible: Bools
    """(bars, symbols)"""
    catalog: Catalog
    predictions: Mapping[Predictions, Joined]
    hashes: dict[str, str]
    """The content hash of every input, by path. A level of costs adds its files as it is made."""
    purge: int
    """The bars that a label takes to resolve."""
    folds: tuple[Fold, ...]
    weights: Mapping[DatedSource, Joined] = field(default_factory=dict)
    """The files of the strategies that have `weights`."""
    factor_returns: FactorReturns | None = None
    _recent: dict[Hashable, Any] = field(default_factory=dict, repr=False)

    @property
    def panel(self) -> Panel:
        return self.inputs.panel

    @property
    def periods_per_year(self) -> float:
        return self.experiment.evaluation.periods_per_year or 0.0

    @property
    def simulated(self) -> bool:
        return is_simulated(self.hashes, self.panel.symbols)

    @property
    def survivors_only(self) -> bool:
        return any(map(has_survivors_only, self.hashes))

    @cached_property
    def windows(self) -> tuple[Window, ...]:
        """The validation bars, as they are traded."""
        isolated = self.experiment.evaluation.isolate_windows
        return validation_windows(self.folds, self.panel.n_bars, isolated=isolated)

    @cached_property
    def labels(self) -> Floats:
        """(bars, symbols)"""
        label, (delay, at_open) = self.experiment.label, self.label_start
        return make_labels(self.inputs, self.eligible, label, delay, at_open=at_open)

    @property
    def label_start(self) -> tuple[int, bool]:
        """How many bars after its decision a label starts, and whether at that bar's open."""
        label, fill = self.experiment.label, self.experiment.execution.fill
        return self.purge - (label.horizon or 0), label.start == "fill" and fill == "next_open"

    @property
    def validation(self) -> range:
        return tested_bars(self.folds)

    @cached_property
    def scorer(self) -> Scorer:
        return Scorer(self.inputs, self.eligible)

    @cached_property
    def cost_data(self) -> CostData:
        return CostData(self.catalog)

    @cached_property
    def risk_free(self) -> Floats:
        """(bars,) what cash earns on each bar."""
        return self.inputs.risk_free / self.periods_per_year

    @cached_property
    def inputs_key(self) -> str:
        """Stands for all that a fit depends on, besides its model, features and fold."""
        experiment = self.experiment
        settings = experiment.data.model_dump_json(
            exclude={"risk_free", "benchmark"}, warnings=False
        )
        for path, content in sorted(self.inputs.hashes.items(), key=lambda item: -len(item[0])):
            settings = settings.replace(path, content)
        fill = experiment.execution.fill if experiment.label.start == "fill" else None
        return content_key(
            own_code(),
            settings,
            sorted(self.inputs.hashes.values()),
            experiment.universe,
            self.panel.symbols,
            self.panel.n_bars,
            content_key(np.packbits(self.eligible).tobytes().hex()),
            (experiment.label, self.purge, fill),
        )

    def pricing(
        self, experiment: Experiment | None = None, warn: Warn = lambda message: None
    ) -> Pricing:
        """Its own level of costs, or that of a variation on the experiment."""
        experiment = experiment or self.experiment
        costs, capital = experiment.costs, experiment.capital
        pricing = self.cost_data.pricing(costs, capital, self.periods_per_year, warn)
        for source in sources_in(costs):
            if source.path not in self.hashes:
                self.hashes[source.path] = fingerprint(source)
        return pricing

    def context(self, window: Window, pricing: Pricing) -> Context:
        """What a rule may read in this window."""
        view = window.views[-1]
        return Context(self.inputs, view.start, pricing, partial(self._series, view))

    def _series(self, view: range, expression: str, bars: Ints) -> Floats:
        def whole() -> Floats:
            node, every_bar = self.catalog.parse(expression), np.arange(view.start, view.stop)
            values: Floats = self.scorer.engine(view).grids([node], every_bar)[0]
            return values

        return self.remembered((expression, view), whole)[bars - view.start]

    def market(self, bars: range) -> Market:
        execution = self.experiment.execution
        return self.remembered(
            bars, lambda: make_market(self.panel, bars, execution, self.risk_free)
        )

    def remembered(self, key: Hashable, make: Callable[[], Kept]) -> Kept:
        """Keeps the few latest things that many batches need."""
        kept: Kept | None = self._recent.get(key)
        if kept is None:
            kept = make()
            room = min(max(_RECENT_CELLS // self.panel.close.size, 8), 64)
            for stale in list(self._recent)[:-room]:
                self._recent.pop(stale, None)
            self._recent[key] = kept
        return kept


def read_inputs(experiment: Experiment, journal: Journal) -> Inputs:
    with journal.stage("reading data"):
        stop = experiment.evaluation.holdout_start
        return load_inputs(experiment.data, experiment.universe, stop, journal.warn)


def with_symbols_of(inputs: Inputs, experiment: Experiment) -> Experiment:
    """For reading on past `inputs`: under `max_symbols`, no later listing takes another's place."""
    if not experiment.universe.max_symbols:
        return experiment
    traded = np.compress(inputs.members.any(axis=0), inputs.panel.symbols).tolist()
    return _with(experiment, universe=_with(experiment.universe, symbols=tuple(traded)))


def prepare(
    experiment: Experiment, inputs: Inputs, warn: Warn, folds: tuple[Fold, ...] = ()
) -> Study:
    """`folds` are taken as they are, in place of those of `evaluation`."""
    _warn_of_default_horizon(experiment, inputs.panel, warn)
    experiment = _with_defaults(experiment, inputs.panel)
    sets = experiment.features.sets or ()
    in_sets = read_sets([*(name for name in BUILT_IN_SETS[-1:] if name not in sets), *sets])
    catalog = Catalog(inputs, experiment.features.define, in_sets, experiment.label.column)
    label, evaluation = experiment.label, experiment.evaluation
    purge = (label.horizon or 0) + (
        experiment.execution.bars_to_fill if label.start == "fill" else 0
    )
    whole = folds or walk_forward(inputs.panel, evaluation, purge)
    if evaluation.has_folds:
        experiment = _with(experiment, evaluation=_with(evaluation, n_splits=len(whole)))
    sources = {s.predictions: None for s in experiment.strategies.values() if s.predictions}
    predictions = {source: read_predictions(source, inputs.panel, warn) for source in sources}
    narrowed = bool(experiment.universe.symbols or experiment.universe.max_symbols)
    weights = {
        source: read_weights(source, inputs.panel, warn, narrowed=narrowed)
        for source in {s.weights: None for s in experiment.strategies.values() if s.weights}
    }
    imported = [*predictions.values(), *weights.values()]
    folds = folds or _shared_part(whole, imported, inputs.panel, warn)
    factors = experiment.scorecard.factor_file
    files = filter(None, (*sources, *weights, factors))
    study = Study(
        experiment=experiment,
        inputs=inputs,
        eligible=_eligible(inputs, catalog, experiment.universe.where),
        catalog=catalog,
        predictions=predictions,
        hashes={**inputs.hashes, **{source.path: fingerprint(source) for source in files}},
        purge=purge,
        folds=folds[-(evaluation.max_folds or len(folds)) :],
        weights=weights,
        factor_returns=read_factor_returns(factors, factors.values) if factors else None,
    )
    _check_validation_bars(study, warn)
    study.pricing(warn=warn)  # so that a fault in the costs shows before any fitting
    if study.survivors_only:
        warn(SURVIVORS_ONLY)
    return study


def _warn_of_default_horizon(experiment: Experiment, panel: Panel, warn: Warn) -> None:
    scored = any(strategy.has_scores for strategy in experiment.strategies.values())
    has_ic = scored and len(panel.symbols) >= IC_MIN_SYMBOLS
    if has_ic and not panel.is_daily and not experiment.label.horizon:
        warn(
            f"IC is measured against the return over {DEFAULT_HORIZON} bars, which is the default "
            "for daily bars, and these are not daily. Set label.horizon to the bars that you hold."
        )


def _with(settings: SettingsT, **values: Any) -> SettingsT:
    return settings.model_copy(update=values)


def _with_defaults(experiment: Experiment, panel: Panel) -> Experiment:
    label, evaluation, features = experiment.label, experiment.evaluation, experiment.features
    fits = any(
        s.model or (s.tune and "model" in s.tune.grid) for s in experiment.strategies.values()
    )
    if fits and not panel.is_daily and not label.horizon:
        message = "the bars are not daily, so fitting needs label.horizon: how many bars ahead."
        raise ConfigError(Problem(("label", "horizon"), message))
    fill = experiment.execution.fill or default_fill(panel)
    check_fill(panel, fill)
    default_sets = () if experiment.data.features else ("price",)
    return _with(
        experiment,
        label=_with(label, horizon=label.horizon or DEFAULT_HORIZON),
        features=_with(features, sets=default_sets if features.sets is None else features.sets),
        execution=_with(experiment.execution, fill=fill),
        evaluation=_with(
            evaluation,
            periods_per_year=evaluation.periods_per_year or periods_per_year(panel),
            val_size=(evaluation.val_size or DEFAULT_VAL_SIZE) if evaluation.has_folds else None,
        ),
    )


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


def _shared_part(
    folds: tuple[Fold, ...], predictions: list[Joined], panel: Panel, warn: Warn
) -> tuple[Fold, ...]:
    """The folds, cut to the bars that every file of predictions or weights covers."""
    whole = tested_bars(folds)
    start, stop = whole.start, whole.stop
    for joined in predictions:
        covered: Ints = np.flatnonzero((joined.row >= 0).any(axis=1))
        start, stop = max(start, int(covered[0])), min(stop, int(covered[-1]) + 1)
    what = "predictions" if all(isinstance(j.source, Predictions) for j in predictions) else "files"
    if start >= stop:
        paths = listing(joined.source.path for joined in predictions)
        raise InputError(
            f"The {what} ({paths}) share no bar with each other and the validation span, "
            f"{panel.when(whole.start)} to {panel.when(whole.stop - 1)}."
        )
    if range(start, stop) != whole:
        warn(
            f"The {what} cover only {panel.when(start)} to {panel.when(stop - 1)} of the "
            f"validation span ({panel.when(whole.start)} to {panel.when(whole.stop - 1)}). "
            "All strategies are judged on that part."
        )
    cut = (replace(f, test=range(max(f.test.start, start), min(f.test.stop, stop))) for f in folds)
    return tuple(fold for fold in cut if fold.test)


def _check_validation_bars(study: Study, warn: Warn) -> None:
    panel, bars = study.panel, study.validation
    span = f"{panel.when(bars.start)} to {panel.when(bars.stop - 1)}"
    if len(bars) < 2:
        raise InputError(f"Too little history: one bar ({span}) gives no return to judge.")
    if not study.eligible[as_slice(bars)].any():
        raise InputError(
            f"No symbol is eligible on any validation bar ({span}). Check universe, and that "
            "data.features covers those dates."
        )
    if (thin := np.flatnonzero(panel.thin[as_slice(bars)]) + bars.start).size:
        warn(
            f"{thin.size:,} thin bar(s), with under half of the live symbols priced: "
            f"{listing(map(panel.when, thin), 3)}. Decisions move to the full bar before, and "
            "fills to the one after."
        )
