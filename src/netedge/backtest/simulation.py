"""What trading a batch of variants gave, over all of its windows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from netedge.backtest.study import Study
from netedge.core.arrays import Floats, Ints, as_slice, forward_fill, joined
from netedge.execution.reasons import END
from netedge.execution.simulate import Traded
from netedge.execution.terms import TERMS
from netedge.metrics.performance import Performance
from netedge.portfolio.rule import FAILED_SOLVE
from netedge.stats.inference import newey_west_lags, newey_west_t, overlap
from netedge.stats.ranking import IC_MIN_SYMBOLS, information_coefficient


@dataclass(frozen=True, eq=False)
class Simulation:
    """Series are (variants, bars), with the windows joined end to end."""

    study: Study
    windows: tuple[Traded, ...]
    decisions: Ints
    """(decisions,) their bars."""
    scores: Floats
    """(signals, decisions, symbols)"""
    signal: Ints
    """(variants,) which signal each variant read."""

    sampled_every: int = 1
    """If above 1, `decisions` and `scores` are only of every so many."""

    @classmethod
    def unscored(cls, study: Study, windows: tuple[Traded, ...]) -> Simulation:
        """Of trades that no scores led to."""
        signal = np.zeros(len(windows[0].loops), int)
        return cls(study, windows, signal[:0], np.empty((1, 0, len(study.panel.symbols))), signal)

    @property
    def performance(self) -> Performance:
        """Not kept, since it refers back to this, and a cycle would hold a batch's memory."""
        terms = (term for term in TERMS if term in self.windows[0].series)
        return Performance(self, {term: self._series(term) for term in terms})

    @property
    def periods_per_year(self) -> float:
        return self.study.periods_per_year

    @cached_property
    def bars(self) -> Ints:
        return np.concatenate([np.arange(bars.start, bars.stop) for bars in self._earning])

    @cached_property
    def gross(self) -> Floats:
        return self._series("gross")

    @cached_property
    def traded(self) -> Floats:
        return self._series("traded")

    @cached_property
    def exposure(self) -> Floats:
        return self._series("exposure")

    @cached_property
    def benchmark(self) -> Floats:
        held = tuple(self.study.benchmark(window.bars) for window in self.windows)
        gross: Floats = Simulation.unscored(self.study, held).gross[0]
        return gross

    @cached_property
    def risk_free(self) -> Floats:
        return joined([self.study.risk_free[as_slice(bars)] for bars in self._earning])

    @cached_property
    def failed_solves(self) -> Ints:
        """(variants,) the decisions on which each kept its holdings for want of a solution."""
        counts = np.zeros(len(self.signal), np.int64)
        for events in (events for window in self.windows for events in window.events):
            if events.kind == FAILED_SOLVE:
                np.add.at(counts, events.variant[events.variant < len(counts)], 1)
        return counts

    def log(self, name: str) -> dict[str, Floats]:
        """One of the `Records` of its only variant, by column. Bars are the panel's."""
        tables = [getattr(window.loops[0].account.records, name).table() for window in self.windows]
        return {column: joined([table[column] for table in tables]) for column in tables[0]}

    @cached_property
    def holdings(self) -> Floats:
        """(bars, symbols) each weight as its latest fill left it, at each close but the last."""
        fills, n_symbols = self.log("fills"), len(self.study.panel.symbols)
        weights = np.full((len(self.bars), n_symbols), np.nan)
        weights[np.searchsorted(self.bars, [bars.start for bars in self._earning])] = 0
        kept = fills["reason"] != END
        rows = np.searchsorted(self.bars, fills["bar"][kept])
        weights[rows, fills["symbol"][kept].astype(np.int64)] = fills["weight_after"][kept]
        return forward_fill(weights)

    @cached_property
    def labels(self) -> Floats:
        """(decisions, symbols) those that resolve by the last window's end."""
        labels = self.study.labels_on(self.decisions)
        labels[self.decisions + self.study.purge >= self.windows[-1].bars.stop] = np.nan
        return labels

    @cached_property
    def ic(self) -> Floats:
        """(signals, decisions)"""
        if self.scores.shape[-1] < IC_MIN_SYMBOLS:  # and then no label is worked out
            return np.broadcast_to(np.nan, self.scores.shape[:-1])
        return information_coefficient(self.scores, self.labels)

    @cached_property
    def ic_summary(self) -> tuple[Floats, Floats]:
        mean, t = np.full((2, len(self.ic)), np.nan)
        spanned = overlap(self.decisions, self.study.purge)
        for index in np.flatnonzero(~np.isnan(self.ic).all(axis=1)):
            series = self.ic[index, ~np.isnan(self.ic[index])]
            mean[index] = series.mean()
            t[index] = newey_west_t(series, newey_west_lags(len(series), spanned))
        return mean[self.signal], t[self.signal]

    @cached_property
    def _earning(self) -> list[range]:
        """Forward returns have a row for each bar but a window's first, which only decides."""
        return [window.bars[self.study.panel.from_forward_returns :] for window in self.windows]

    def _series(self, name: str) -> Floats:
        parts = [window.series[name] for window in self.windows]
        if self.study.panel.from_forward_returns:
            parts = [_without_first_bar(name, window) for window in self.windows]
        return joined(parts)


def _without_first_bar(name: str, window: Traded) -> Floats:
    """What was traded and paid on it counts in the next."""
    first, rest = window.series[name][:, 0], window.series[name][:, 1:].copy()
    if name in TERMS:
        rest[:, :1] *= 1 - sum(window.series[t][:, :1] for t in TERMS if t in window.series)
    if name in (*TERMS, "traded"):
        rest[:, :1] += first[:, None]
    return rest
