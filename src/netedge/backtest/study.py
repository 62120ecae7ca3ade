"""An experiment with its data read and its defaults settled: what every variant shares."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from netedge.backtest.dataset import Dataset
from netedge.backtest.warmup import WarmUp
from netedge.config.experiment import Experiment
from netedge.core.arrays import Bools, Floats, Ints, as_slice
from netedge.core.progress import Warn
from netedge.data.inputs import Inputs
from netedge.data.panel import Panel
from netedge.data.sessions import next_bar
from netedge.execution.cost_model import CostModel
from netedge.execution.market import Market
from netedge.execution.simulate import AccountTerms, Traded
from netedge.features.labels import make_labels
from netedge.folds.fold import Fold, Window, tested_bars, validation_windows
from netedge.portfolio.schedule import last_bars
from netedge.runtime.fingerprint import own_code
from netedge.runtime.tasks import content_key
from netedge.signals.training_data import TrainingData
from netedge.stats.periods import Periods


@dataclass(frozen=True, eq=False)
class Study:
    """Plain data. `dataclasses.replace` gives one with other folds or settings."""

    experiment: Experiment
    """With the defaults that depend on the data filled in."""
    dataset: Dataset
    purge: int
    """The bars that a label takes to resolve."""
    folds: tuple[Fold, ...]
    warm_up: WarmUp | None = None
    """Why the folds start later than they otherwise would."""

    @property
    def inputs(self) -> Inputs:
        return self.dataset.inputs

    @property
    def panel(self) -> Panel:
        return self.dataset.panel

    @property
    def eligible(self) -> Bools:
        """(bars, symbols)"""
        return self.dataset.eligible

    @property
    def periods_per_year(self) -> float:
        return self.experiment.evaluation.periods_per_year or 0.0

    @property
    def hashes(self) -> dict[str, str]:
        """The content hash of every input, by path."""
        return {**self.dataset.hashes, **self.dataset.cost_data.hashes(self.experiment.costs)}

    @cached_property
    def windows(self) -> tuple[Window, ...]:
        """The validation bars, as they are traded."""
        isolated = self.experiment.evaluation.isolate_windows
        return validation_windows(self.folds, self.panel.n_bars, isolated=isolated)

    @cached_property
    def labels(self) -> Floats:
        """(bars, symbols)"""
        return self.labels_on(np.arange(self.panel.n_bars))

    def labels_on(self, bars: Ints) -> Floats:
        """(bars, symbols). Only fitting needs all of them."""
        label, (delay, at_open) = self.experiment.label, self.label_start
        return make_labels(self.inputs, self.eligible, bars, label, delay, at_open=at_open)

    @property
    def label_start(self) -> tuple[int, bool]:
        """How many bars after its decision a label starts, and whether at that bar's open."""
        label, fill = self.experiment.label, self.experiment.execution.fill
        return self.purge - (label.horizon or 0), label.start == "fill" and fill == "next_open"

    @property
    def validation(self) -> range:
        return tested_bars(self.folds)

    @cached_property
    def periods(self) -> Periods:
        """The validation bars, in periods of about a month."""
        return Periods.of(self.panel.timestamps[as_slice(self.validation)])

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

    def training_data(self) -> TrainingData:
        return TrainingData(
            calendar=self.panel,
            eligible=self.eligible,
            symbols=np.array(self.panel.symbols),
            feature_rows=lambda nodes, view: self.dataset.scorer.engine(view).rows(nodes),
            labels=lambda: self.labels,
            purge=self.purge,
            key=lambda: self.inputs_key,
        )

    def cost_model(
        self, experiment: Experiment | None = None, warn: Warn = lambda message: None
    ) -> CostModel:
        """Its own level of costs, or that of a variation on the experiment."""
        experiment = experiment or self.experiment
        costs, capital = experiment.costs, experiment.capital
        return self.dataset.cost_data.cost_model(costs, capital, self.periods_per_year, warn)

    def account_terms(self, holdings_every: int = 0) -> AccountTerms:
        return AccountTerms(self.experiment.account.lot or 0.0, self._deposits, holdings_every)

    @cached_property
    def _deposits(self) -> Floats | None:
        """(bars,)"""
        if not (deposit := self.experiment.account.deposit):
            return None
        following = next_bar(self.panel, self.experiment.evaluation.calendar)
        deposits = np.zeros(self.panel.n_bars)
        deposits[last_bars(self.panel, deposit.every, self.validation.start, following)] = (
            deposit.amount
        )
        return deposits

    def market(self, bars: range) -> Market:
        return self.dataset.market(bars, self.experiment.execution, self.periods_per_year)

    @cached_property
    def _benchmark_schedule(self) -> int | str:
        portfolio = self.experiment.portfolio
        return portfolio.rebalance or portfolio.for_rule().schedule

    def benchmark(self, bars: range) -> Traded:
        execution, rebalance = self.experiment.execution, self._benchmark_schedule
        return self.dataset.benchmark(bars, execution, self.periods_per_year, rebalance)
