"""Gets any number of variants traded: models are fitted once, and batches bound the memory."""

import copy
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from netedge.backtest.simulation import Simulation
from netedge.backtest.study import Study
from netedge.backtest.trading import Segment, decisions_of, trade
from netedge.backtest.variants import Resolver, Variant
from netedge.core.arrays import slices
from netedge.core.progress import Progress
from netedge.execution.cost_model import CostModel
from netedge.folds.fold import Window
from netedge.portfolio.schedule import ON_SIGNAL
from netedge.portfolio.settings import rule_class
from netedge.runtime.cache import Cache
from netedge.runtime.tasks import Executor
from netedge.signals.fitting import Fitter
from netedge.signals.scoring import FitId, Fits, FoldScores
from netedge.signals.signal import fitted_in
from netedge.signals.training_data import TrainingData

_BATCH_CELLS = 600_000  # of the largest array: small enough to stay near the processor
_FIT_CELLS = 40_000_000  # of the fitted scores that are held at once


@dataclass(frozen=True)
class Resources:
    """What a command works with, beyond its config."""

    executor: Executor
    cache: Cache
    progress: Progress

    def fitter(self, data: TrainingData, seed: int) -> Fitter:
        return Fitter(data, seed, self.executor, self.cache, self.progress)


@dataclass(frozen=True, eq=False)
class _Batch[Result]:
    segments: tuple[Segment, ...]
    windows: tuple[Window, ...]
    cost_models: Sequence[CostModel]
    fits: Fits
    reduce: Callable[..., Result]


def _run_batch[Result](study: Study, batch: _Batch[Result]) -> Result:
    return batch.reduce(*trade(study, batch.segments, batch.windows, batch.cost_models, batch.fits))


class Runner:
    def __init__(self, study: Study, resources: Resources) -> None:
        self.study = study
        self.progress = resources.progress
        self.resolver = Resolver(study, resources.progress.warn)
        self._executor = resources.executor
        self._fitter = resources.fitter(study.training_data(), study.experiment.seed)

    def on(self, study: Study) -> Runner:
        """For the same data with other folds. The two share their feature rows and fits."""
        other = copy.copy(self)
        other.study = study
        return other

    def map[Item, Result](
        self, task: Callable[[Study, Item], Result], items: Sequence[Item]
    ) -> Iterator[Result]:
        """`task(study, item)` for each item, in order, wherever work is run."""
        for done, result in enumerate(self._executor.map(task, self.study, items), start=1):
            self.progress.on_progress(done, len(items))
            yield result

    def fit(self, variants: Sequence[Variant], windows: Sequence[Window]) -> Fits:
        return self._fitter.fit(fitted_in(variant.signal for variant in variants), windows)

    def done_fitting(self) -> None:
        self._fitter.release()

    def follow(self, segments: tuple[Segment, ...], cost_model: CostModel) -> Simulation:
        """One strategy over the validation bars."""
        study, fits = self.study, self.fits_of(segments)
        return trade(study, segments, study.windows, [cost_model], fits, keep_records=True)[0]

    def fits_of(self, segments: tuple[Segment, ...]) -> Fits:
        fits: dict[FitId, FoldScores] = {}
        for segment in segments:
            for member in segment.variants[0].members:
                fits |= self.fits_of(member.schedule.segments)
            if not segment.variants[0].members:
                windows = [window.folds_within(segment.bars) for window in self.study.windows]
                fits |= self.fit(segment.variants, windows)
        return fits

    def measure[Result](
        self,
        variants: Sequence[Variant],
        spans: Sequence[tuple[Window, ...]],
        cost_models: Sequence[CostModel],
        reduce: Callable[..., Result],
    ) -> Iterator[tuple[int, list[int], Result]]:
        """Trade every variant over each span of windows, and reduce each batch's simulations.

        Yields the span's index, the indices of the batch's variants, and what `reduce` gave.
        `reduce` gets one simulation for each level of costs, and must be picklable.
        """
        windows = [window for span in spans for window in span]
        for group in self._fit_groups(variants, windows):
            fits = self.fit([variants[index] for index in group], windows)
            alike: defaultdict[tuple[str, ...], list[int]] = defaultdict(list)
            for index in group:
                portfolio, signal = variants[index].portfolio, variants[index].signal
                has_own_dates = portfolio.schedule == ON_SIGNAL or variants[index].members
                own_dates = signal.key if has_own_dates else ""
                alike[portfolio.batch_key(), own_dates, *variants[index].expressions].append(index)
            places, batches = [], []
            for number, span in enumerate(spans):
                for indices in alike.values():
                    for part in slices(len(indices), self._batch_size(variants[indices[0]], span)):
                        members = tuple(variants[index] for index in indices[part])
                        needed = _fits_of(members, span, fits)
                        places.append((number, indices[part]))
                        batches.append(
                            _Batch((Segment(members),), span, cost_models, needed, reduce)
                        )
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
        rows = sum(len(decisions_of(self.study, variant, window.bars)) for window in span)
        if rule_class(variant.portfolio.rule).reads_history:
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
