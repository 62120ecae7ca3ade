"""Gets any number of variants traded: models are fitted once, and batches bound the memory."""

import copy
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

import numpy as np

from netedge.core.arrays import slices
from netedge.core.cache import Cache
from netedge.core.journal import Journal
from netedge.core.tasks import Executor
from netedge.costs.pricing import Pricing
from netedge.folds.fold import Window
from netedge.ledger.ledger import Ledger
from netedge.portfolio.schedule import ON_SIGNAL
from netedge.signals.fitting import Fitter
from netedge.signals.scoring import FitId, Fits, FoldScores, Scorer
from netedge.signals.signal import fitted_in
from netedge.studies.backtest.outcome import Outcome
from netedge.studies.backtest.study import Study
from netedge.studies.backtest.trading import Stint, schedule, trade
from netedge.studies.backtest.variants import Resolver, Variant

Item = TypeVar("Item")
Result = TypeVar("Result")

_BATCH_CELLS = 600_000  # of the largest array: small enough to stay near the processor
_FIT_CELLS = 40_000_000  # of the fitted scores that are held at once


@dataclass(frozen=True)
class Resources:
    """What a command works with, beyond its config."""

    executor: Executor
    cache: Cache
    journal: Journal


@dataclass(frozen=True, eq=False)
class _Batch(Generic[Result]):
    stints: tuple[Stint, ...]
    windows: tuple[Window, ...]
    pricing: Pricing
    fits: Fits
    reduce: Callable[[Outcome], Result]


def _run_batch(study: Study, batch: _Batch[Result]) -> Result:
    return batch.reduce(trade(study, batch.stints, batch.windows, batch.pricing, batch.fits))


def altered(study: Study, scorer: Scorer | None = None, **fields: Any) -> Study:
    """The same data with other folds or settings. Features are not computed again."""
    other = replace(study, _recent={}, **fields)
    vars(other)["scorer"] = scorer or study.scorer  # where its cached property looks first
    return other


def unscored(study: Study, ledgers: tuple[Ledger, ...]) -> Outcome:
    """The outcome of trades that no scores led to."""
    no_scores = np.empty((1, 0, len(study.panel.symbols)))
    signal = np.zeros(ledgers[0].n_variants, int)
    return Outcome(study, ledgers, signal[:0], no_scores, signal)


class Runner:
    def __init__(self, study: Study, resources: Resources) -> None:
        self.study = study
        self.journal = resources.journal
        self.resolver = Resolver(study, resources.journal.warn)
        self._executor = resources.executor
        self._fitter = Fitter(
            study.scorer,
            lambda: study.labels,
            seed=study.experiment.seed,
            inputs_key=lambda: study.inputs_key,
            executor=resources.executor,
            cache=resources.cache,
            journal=resources.journal,
        )

    def on(self, study: Study) -> "Runner":
        """For the same data with other folds. The two share their feature rows and fits."""
        other = copy.copy(self)
        other.study = study
        return other

    def map(self, task: Callable[[Study, Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        """`task(study, item)` for each item, in order, wherever work is run."""
        for done, result in enumerate(self._executor.map(task, self.study, items), start=1):
            self.journal.on_progress(done, len(items))
            yield result

    def fit(self, variants: Sequence[Variant], windows: Sequence[Window]) -> Fits:
        return self._fitter.fit(fitted_in(variant.signal for variant in variants), windows)

    def done_fitting(self) -> None:
        self._fitter.release()

    def follow(self, stints: tuple[Stint, ...], pricing: Pricing) -> Outcome:
        """One strategy over the validation bars."""
        return trade(self.study, stints, self.study.windows, pricing, self.fits_of(stints))

    def fits_of(self, stints: tuple[Stint, ...]) -> Fits:
        fits: dict[FitId, FoldScores] = {}
        for stint in stints:
            windows = [window.folds_within(stint.bars) for window in self.study.windows]
            fits |= self.fit(stint.variants, windows)
        return fits

    def measure(
        self,
        variants: Sequence[Variant],
        spans: Sequence[tuple[Window, ...]],
        pricing: Pricing,
        reduce: Callable[[Outcome], Result],
    ) -> Iterator[tuple[int, list[int], Result]]:
        """Trade every variant over each span of windows, and reduce each batch's outcome.

        Yields the span's index, the indices of the batch's variants, and what `reduce` gave.
        `reduce` must be picklable.
        """
        windows = [window for span in spans for window in span]
        for group in self._fit_groups(variants, windows):
            fits = self.fit([variants[index] for index in group], windows)
            alike: defaultdict[tuple[str, str], list[int]] = defaultdict(list)
            for index in group:
                portfolio, signal = variants[index].portfolio, variants[index].signal
                own_dates = signal.key if portfolio.schedule == ON_SIGNAL else ""
                alike[portfolio.batch_key(), own_dates].append(index)
            places, batches = [], []
            for number, span in enumerate(spans):
                for indices in alike.values():
                    for part in slices(len(indices), self._batch_size(variants[indices[0]], span)):
                        members = tuple(variants[index] for index in indices[part])
                        needed = _fits_of(members, span, fits)
                        places.append((number, indices[part]))
                        batches.append(_Batch((Stint(members),), span, pricing, needed, reduce))
            for place, result in zip(places, self.map(_run_batch, batches), strict=True):
                yield *place, result

    def _fit_groups(self, variants: Sequence[Variant], windows: list[Window]) -> list[list[int]]:
        """The variants' indices by signal, in groups whose fitted scores fit in memory."""
        by_signal: defaultdict[str, list[int]] = defaultdict(list)
        for index, variant in enumerate(variants):
            by_signal[variant.signal.key].append(index)
        cells = sum(len(window.bars) for window in windows) * len(self.study.panel.symbols)
        groups: list[list[int]] = [[]]
        held = 0
        for indices in by_signal.values():
            needs = cells * len(fitted_in([variants[indices[0]].signal]))
            if held and held + needs > _FIT_CELLS:
                groups.append([])
                held = 0
            groups[-1] += indices
            held += needs
        return groups

    def _batch_size(self, variant: Variant, span: tuple[Window, ...]) -> int:
        rows = sum(len(schedule(self.study, variant, window.bars)) for window in span)
        if variant.portfolio.rule_class.reads_history:
            rows += (span[-1].bars.start - span[-1].views[-1].start) // 8
        bars = sum(len(window.bars) for window in span)
        return _BATCH_CELLS // max(rows * len(self.study.panel.symbols), bars)


def _fits_of(variants: Sequence[Variant], span: tuple[Window, ...], fits: Fits) -> Fits:
    """Only what a batch reads, since it may be sent to another machine."""
    if not fits:
        return fits
    signals = fitted_in(variant.signal for variant in variants)
    wanted = ((s.key, fold, w.views) for s in signals for w in span for fold in w.folds)
    return {fit_id: fits[fit_id] for fit_id in wanted}
