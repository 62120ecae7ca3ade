"""What trading a batch of variants gave, over all of its windows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from netedge.backtest.study import Study
from netedge.core.arrays import Floats, Ints, as_slice
from netedge.costs.pricing import CostModel
from netedge.costs.terms import price
from netedge.ledger.ledger import Ledger
from netedge.metrics.performance import Performance
from netedge.portfolio.rule import FAILED_SOLVE
from netedge.stats.inference import newey_west_lags, newey_west_t, overlap
from netedge.stats.ranking import information_coefficient
from netedge.stats.returns import end_at_ruin


@dataclass(frozen=True, eq=False)
class Simulation:
    """Series are (variants, bars), with the windows joined end to end."""

    study: Study
    ledgers: tuple[Ledger, ...]
    """One for each window."""
    decisions: Ints
    """(decisions,) their bars."""
    scores: Floats
    """(signals, decisions, symbols)"""
    signal: Ints
    """(variants,) which signal each variant read."""

    cost_model: CostModel

    @property
    def holdings(self) -> Floats:
        """(bars, symbols) the weights that the only variant holds at each close."""
        return np.concatenate([w.fills.after[w._latest[0]] for w in self.ledgers])

    @cached_property
    def performance(self) -> Performance:
        by_window = [price(ledger, self.cost_model) for ledger in self.ledgers]
        return Performance(
            self, {name: _joined([w[name] for w in by_window]) for name in by_window[0]}
        )

    @property
    def periods_per_year(self) -> float:
        return self.study.periods_per_year

    @cached_property
    def bars(self) -> Ints:
        return np.concatenate([np.arange(w.start, w.stop) for w in self._windows])

    @cached_property
    def gross(self) -> Floats:
        gross = self._series(lambda ledger: ledger.gross)
        return end_at_ruin(gross) if len(self.ledgers) > 1 else gross

    @cached_property
    def traded(self) -> Floats:
        return self._series(lambda ledger: ledger.traded)

    @cached_property
    def exposure(self) -> Floats:
        return self._series(lambda ledger: ledger.exposure)

    @cached_property
    def failed_solves(self) -> Ints:
        """(variants,) the decisions on which each kept its holdings for want of a solution."""
        counts = np.zeros(len(self.signal), np.int64)
        for events in (events for ledger in self.ledgers for events in ledger.events):
            if events.kind == FAILED_SOLVE:
                np.add.at(counts, events.variant, 1)
        return counts

    @cached_property
    def benchmark(self) -> Floats:
        return _joined([self.study.benchmark(bars).gross[0] for bars in self._windows])

    @cached_property
    def risk_free(self) -> Floats:
        return _joined([self.study.risk_free[as_slice(bars)] for bars in self._windows])

    @cached_property
    def labels(self) -> Floats:
        """(decisions, symbols) those that resolve by the last window's end."""
        labels = self.study.labels[self.decisions]
        labels[self.decisions + self.study.purge >= self._windows[-1].stop] = np.nan
        return labels

    @cached_property
    def ic(self) -> Floats:
        """(signals, decisions)"""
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

    @property
    def _windows(self) -> list[range]:
        return [ledger.market.bars for ledger in self.ledgers]

    def _series(self, read: Callable[[Ledger], Floats]) -> Floats:
        return _joined([read(ledger) for ledger in self.ledgers])


def _joined(parts: list[Floats]) -> Floats:
    return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=-1)
