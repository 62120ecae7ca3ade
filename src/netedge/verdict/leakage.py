"""Imported features and predictions that know too much.

They were computed elsewhere, so they cannot be recomputed without the future. What can be seen is
whether they lie implausibly close to the label, or to the returns that come next. A slow series
that is stamped a bar early hides this in its level, but not in its change from bar to bar.
"""

import copy
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from netedge.backtest.result import Result
from netedge.backtest.study import Study
from netedge.core.arrays import Floats, Ints, divide
from netedge.core.progress import Warn
from netedge.data.joins import Joined
from netedge.features.catalog import PRICE_FIELDS
from netedge.features.node import COLUMN, FIELD
from netedge.signals.signal import Imported
from netedge.stats.inference import overlap
from netedge.stats.ranking import IC_MIN_SYMBOLS, IMPLAUSIBLE, LEAST_T, information_coefficient
from netedge.stats.significance import CosineTest
from netedge.verdict.reads import nodes_of, signals_of

_LEAST_BARS = 12
_FEW_BARS = 5  # a series that is stamped up to so many bars early shows it in their return
# A few symbols over a month are few bets, and can honestly have an IC that many could not.
_IMPLAUSIBLE_RATIO, _IMPLAUSIBLE_EACH_TIME = 5.0, 1.3
_NEVER_HONEST = 0.7
_QUICK_CELLS, _THOROUGH_CELLS = 4_000, 100_000
_SMALL_FILE_CELLS = 2_000_000


@dataclass(frozen=True)
class Finding:
    kind: str
    """feature, predictions, weights, score, target, universe or level"""
    name: str
    value: float | None
    text: str
    strategies: tuple[str, ...]
    """Those that it taints."""


@dataclass(frozen=True)
class LeakageIC:
    """The strongest sign of the future in one series."""

    kind: str
    name: str
    form: str
    """level or change"""
    against: str
    ic: float
    t: float
    strategies: tuple[str, ...]
    is_implausible: bool

    def finding(self) -> Finding:
        what = {"feature": "Feature", "score": "The scores of"}.get(
            self.kind, f"The {self.kind} in"
        )
        whose = "IC" if self.form == "level" else "IC of its change"
        text = (
            f"{what} '{self.name}': the {whose} with {self.against} is {self.ic:.2f}, "
            "which is implausible. Check its timestamps for look-ahead."
        )
        return Finding(self.kind, self.name, self.ic, text, self.strategies)


def leakage_ics(study: Study, results: Sequence[Result], *, thorough: bool) -> list[LeakageIC]:
    """Of each imported series. The quick form samples fewer bars and only what strategies read,
    and reads a large file again only if the scores that rest on it look wrong."""
    reads = {result.name: _imports(result) for result in results}
    if not (thorough or any(reads.values())):
        return []
    budget = _THOROUGH_CELLS if thorough else _QUICK_CELLS
    validation = np.arange(max(study.validation.start, 1), study.validation.stop)
    sample = _ForwardReturns(study, _thinned(study, validation, budget))

    def readers(source: object) -> tuple[str, ...]:
        return tuple(name for name, read in reads.items() if source in read)

    found = []
    for kind, files in (
        ("predictions", study.dataset.predictions),
        ("weights", study.dataset.weights),
    ):
        for joined in filter(readers, files.values()):
            ((_, values),) = sample.columns(joined, ["score"])
            renewed = sample.renewed_on(joined.arrivals)
            found += renewed.closest(kind, joined.source.path, values, readers(joined))
    traded = {one.name: one for result in results for one in result.with_members}
    for name, result in traded.items():
        if result.members or not any(isinstance(read, str) for read in _imports(result)):
            continue
        simulation = result.simulation
        taints = tuple(r.name for r in results if result in r.with_members)
        rows = _thinned(study, np.arange(len(simulation.decisions)), budget)
        scored = _ForwardReturns(study, simulation.decisions[rows]).renewed_on(simulation.decisions)
        found += scored.closest("score", name, [simulation.scores[0, rows]], taints)
    suspect = thorough or any(one.is_implausible for one in found)

    set_aside = {study.experiment.label.column, *study.experiment.features.exclude}
    for joined in study.inputs.features:
        columns = [c for c in joined.columns if readers(c) or (thorough and c not in set_aside)]
        if suspect or joined.n_rows * len(columns) <= _SMALL_FILE_CELLS:
            renewed = sample.renewed_on(joined.arrivals)
            for name, values in sample.columns(joined, columns):
                found += renewed.closest("feature", name, values, readers(name))
    for name, grid in study.panel.fields.items():
        if readers(name) and name not in study.dataset.catalog.columns:
            values = [grid[sample.bars], grid[sample.bars - 1]]
            found += sample.closest("feature", name, values, readers(name))
    return found


def quick_findings(study: Study, results: Sequence[Result], warn: Warn) -> list[Finding]:
    """The part of the audit that every run makes."""
    findings = findings_in(leakage_ics(study, results, thorough=False))
    for finding in findings:
        warn(finding.text)
    return findings


def findings_in(measured: Sequence[LeakageIC]) -> list[Finding]:
    """Scores are named only where no input of theirs explains them."""
    found = [one.finding() for one in measured if one.is_implausible]
    explained = {name for one in found if one.kind != "score" for name in one.strategies}
    return [one for one in found if one.kind != "score" or one.name not in explained]


def _imports(result: Result) -> set[str | Joined]:
    """The files of predictions, and the names of the columns, that a strategy's trades rest on."""
    names = {str(n.options[0]) for n in nodes_of(result) if n.operator in (COLUMN, FIELD)}
    files = (leaf.predictions for leaf in signals_of(result) if isinstance(leaf, Imported))
    return {*names.difference(PRICE_FIELDS), *files}


def _thinned(study: Study, items: Ints, cells: int) -> Ints:
    """Evenly spaced, so that about `cells` cells are read; but enough bars for a t-statistic."""
    wanted = max(cells // int(study.eligible.sum(axis=1).max()), 40)
    return items[:: max(len(items) // wanted, 1)]


class _ForwardReturns:
    """Some bars, and what came after each."""

    def __init__(self, study: Study, bars: Ints) -> None:
        self.bars, self._eligible = bars, study.eligible[bars]
        panel, execution = study.panel, study.experiment.execution
        fill_price = panel.fields["open"] if execution.fill == "next_open" else panel.close
        self._close = panel.close
        fills = bars + execution.bars_to_fill
        self._a_year = study.periods_per_year
        # Each with the number of bars that one of its values spans.
        self._futures: dict[str, tuple[Floats, float]] = {
            "the next bar's return": (_growth(panel.close, bars, bars + 1), 1),
            "the return that it trades": (_growth(fill_price, fills, fills + 1), 1),
            f"the next {_FEW_BARS} bars' return": (
                _growth(panel.close, bars, bars + _FEW_BARS),
                _FEW_BARS,
            ),
            "the label": (study.labels[bars], study.purge),
        }

    def renewed_on(self, renewals: Ints) -> _ForwardReturns:
        """For a series that gets new values only on these bars, whatever the label's horizon."""
        if len(renewals) < 2 or (gap := float(np.median(np.diff(renewals)))) < 2:
            return self
        ends = np.append(renewals, len(self._close))[np.searchsorted(renewals, self.bars, "right")]
        future = _growth(self._close, self.bars, ends), gap
        other = copy.copy(self)
        other._futures = self._futures | {"the return until its next value": future}
        return other

    def columns(self, joined: Joined, names: list[str]) -> Iterator[tuple[str, list[Floats]]]:
        """Each column on the sampled bars, and on the bars before them."""
        width = joined.row.shape[1]
        cells = np.stack([self.bars, self.bars - 1])[:, :, None] * width + np.arange(width)
        for name, values in zip(names, joined.values(names, cells.ravel()), strict=True):
            yield name, list(values.reshape(cells.shape))

    def closest(
        self, kind: str, name: str, values: list[Floats], strategies: tuple[str, ...]
    ) -> list[LeakageIC]:
        """`values` on the sampled bars, and maybe on the bars before. Empty if it has no IC."""
        level = np.where(self._eligible, values[0], np.nan)
        forms = {"level": level} | ({"change": level - values[1]} if len(values) > 1 else {})
        varies = (np.fmax.reduce(level, axis=1) > np.fmin.reduce(level, axis=1)).any()
        width = np.count_nonzero(~np.isnan(level), axis=1).max(initial=0)
        # Across symbols, the mean is no bet; along time, a series that all share is one.
        is_across = varies and width >= IC_MIN_SYMBOLS
        measure, bets = (_across, width - 1) if is_across else (_along, width if varies else 1)
        measured = []
        for against, (future, horizon) in self._futures.items():
            spanned = overlap(self.bars, horizon)
            for form, series in forms.items():
                ic, t = measure(series, future, spanned)
                is_leak = abs(ic) > IMPLAUSIBLE and abs(t) >= LEAST_T
                if is_leak and not _is_too_good(ic, int(bets), self._a_year / horizon):
                    # Where an honest series moves, it says less by its change than by its level.
                    moved = np.where(series != 0, level, np.nan)
                    is_leak = form == "change" and abs(ic) > abs(measure(moved, future, spanned)[0])
                measured.append(LeakageIC(kind, name, form, against, ic, t, strategies, is_leak))
        known = [one for one in measured if not math.isnan(one.ic)]
        return sorted(known, key=lambda one: (one.is_implausible, abs(one.ic)))[-1:]


def _is_too_good(ic: float, bets: int, times_a_year: float) -> bool:
    """By the information ratio that it implies, after Grinold's fundamental law."""
    if abs(ic) > _NEVER_HONEST:
        return True
    each_time = abs(ic) * math.sqrt(bets / (1 - ic**2))
    return each_time > _IMPLAUSIBLE_EACH_TIME or each_time * times_a_year**0.5 > _IMPLAUSIBLE_RATIO


def _growth(price: Floats, starts: Ints, ends: Ints) -> Floats:
    """(starts, symbols) the return between two bars; missing where it would end past the last."""
    change = divide(price.take(ends, 0, mode="clip"), price.take(starts, 0, mode="clip")) - 1
    return np.where((ends < len(price))[:, None], change, np.nan)


def _across(values: Floats, future: Floats, spanned: int) -> tuple[float, float]:
    """The mean IC over bars, and its t-statistic."""
    ic = information_coefficient(values, future)
    if len(ic := ic[~np.isnan(ic)]) < _LEAST_BARS:
        return math.nan, math.nan
    test = CosineTest.of(ic, spanned)
    # With few independent bars the estimated error can be far too small, so it has a floor.
    symbols = np.count_nonzero(~np.isnan(values + future)) / len(ic)
    most = abs(test.mean) * math.sqrt((symbols - 1) * len(ic) / spanned)
    return test.mean, math.copysign(np.fmin(abs(test.t), most), test.mean)


def _along(values: Floats, future: Floats, spanned: int) -> tuple[float, float]:
    """For a few symbols, or a series that all share: the mean rank correlation over time."""
    ic = information_coefficient(values.T, future.T)
    bars = np.count_nonzero(~np.isnan(values + future), axis=0)
    if not (known := ~np.isnan(ic) & (bars >= _LEAST_BARS)).any():
        return math.nan, math.nan
    mean = float(np.average(ic[known], weights=bars[known]))
    return mean, mean * math.sqrt(bars[known].mean() / spanned)
