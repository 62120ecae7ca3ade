"""Purged walk-forward folds."""

from dataclasses import dataclass
from itertools import count, pairwise

import numpy as np

from netedge.core.errors import ConfigError, Problem
from netedge.core.panel import DAY, Panel, usual_gap
from netedge.core.span import Span
from netedge.folds.fold import Fold
from netedge.folds.settings import Evaluation

DEFAULT_VAL_SIZE = Span(1, "Y")


@dataclass(frozen=True)
class _Edge:
    """Where a window starts or stops: a moment, and the first bar at or after it."""

    moment: np.datetime64
    bar: int
    inside: bool
    """Whether the data reaches this far, weekends and holidays aside."""


class _Calendar:
    def __init__(self, panel: Panel) -> None:
        self.panel = panel
        # The longest ordinary gap: data that starts on 3 January covers the whole year.
        self.slack = usual_gap(np.diff(panel.timestamps), 0.99)
        self.first = panel.timestamps[0]
        self.stop = panel.timestamps[-1] + (panel.spacing if panel.intraday else DAY)

    def edge(self, moment: np.datetime64) -> _Edge:
        inside = self.first - self.slack < moment <= self.panel.timestamps[-1] + self.slack
        return _Edge(moment, self.panel.bar_at(moment), bool(inside))

    def step(self, edge: _Edge, span: Span, times: int) -> _Edge:
        if span.unit:
            return self.edge(span.shift(np.array([edge.moment]), times)[0])
        wanted = edge.bar + span.count * times
        bar = min(max(wanted, 0), self.panel.n_bars)
        moment = self.panel.timestamps[bar] if bar < self.panel.n_bars else self.stop
        return _Edge(moment, bar, bar == wanted)


def walk_forward(panel: Panel, evaluation: Evaluation, purge: int) -> tuple[Fold, ...]:
    """The folds, oldest first. `purge` is how many bars a training label takes to resolve."""
    if not evaluation.has_folds:
        return (Fold((), range(panel.n_bars), range(0)),)
    calendar = _Calendar(panel)
    edges = (_forward if evaluation.anchor == "start" else _backward)(calendar, evaluation)
    if len(edges) - 1 < (evaluation.n_splits or 1):
        raise _too_little(panel, evaluation, max(len(edges) - 1, 0))
    folds = []
    for start, stop in pairwise(edges):
        if start.bar == stop.bar:
            raise _fault(
                f"the validation window from {start.moment.astype('datetime64[D]')} has no bars; "
                f"the prices run from {panel.when(0)} to {panel.when(-1)}. "
                "Lengthen val_size or move holdout_start."
            )
        size = evaluation.train_size
        in_sample = range(calendar.step(start, size, -1).bar if size else 0, start.bar)
        folds.append(_purged(calendar, in_sample, range(start.bar, stop.bar), purge, evaluation))
    return tuple(folds)


def inner_folds(
    panel: Panel, evaluation: Evaluation, purge: int, outer: Fold, n_splits: int
) -> tuple[Fold, ...]:
    """Cut a fold's training window into `n_splits + 1` parts, and test on all but the first."""
    calendar, bars = _Calendar(panel), outer.in_sample
    edges = [bars.start + len(bars) * part // (n_splits + 1) for part in range(1, n_splits + 2)]
    return tuple(
        _purged(calendar, range(bars.start, start), range(start, stop), purge, evaluation)
        for start, stop in pairwise(edges)
    )


def _purged(
    calendar: _Calendar, in_sample: range, test: range, purge: int, evaluation: Evaluation
) -> Fold:
    end = calendar.edge(calendar.panel.timestamps[max(test.start - purge, 0)])
    train = range(in_sample.start, calendar.step(end, evaluation.embargo, -1).bar)
    return Fold((train,) if train else (), test, in_sample)


def _backward(calendar: _Calendar, evaluation: Evaluation) -> list[_Edge]:
    size = evaluation.val_size or DEFAULT_VAL_SIZE
    holdout = evaluation.holdout_start
    edges = [calendar.edge(np.datetime64(holdout, "us") if holdout else calendar.stop)]
    for times in count(1):
        start = calendar.step(edges[0], size, -times)
        if evaluation.n_splits:  # training may be cut short by the data's start, but not to nothing
            fits = times <= evaluation.n_splits and start.bar > 0
        else:
            fits = start.bar > 0 and (
                calendar.step(start, evaluation.train_size or size, -1).inside
                or start.bar == calendar.panel.n_bars
            )
        if not fits:
            break
        edges.append(start)
        if start.bar == edges[-2].bar:
            break
    return edges[::-1]


def _forward(calendar: _Calendar, evaluation: Evaluation) -> list[_Edge]:
    size = evaluation.val_size or DEFAULT_VAL_SIZE
    first = calendar.step(calendar.edge(calendar.first), evaluation.train_size or size, 1)
    edges = [first]
    while len(edges) - 1 != evaluation.n_splits and edges[-1].bar < calendar.panel.n_bars:
        if not (stop := calendar.step(first, size, len(edges))).inside:
            break
        edges.append(stop)
        if stop.bar == edges[-2].bar:
            break
    return edges


def _too_little(panel: Panel, evaluation: Evaluation, fitting: int) -> ConfigError:
    size = evaluation.val_size or DEFAULT_VAL_SIZE
    asked = f"{evaluation.n_splits} folds" if evaluation.n_splits else "a fold"
    training = f" after {evaluation.train_size} of training" if evaluation.train_size else ""
    return _fault(
        f"too little history for {asked} of {size}{training}: the {panel.n_bars:,} bars from "
        f"{panel.when(0)} to {panel.when(-1)} hold {fitting}. "
        "Lower n_splits, val_size or train_size, or use longer data."
    )


def _fault(message: str) -> ConfigError:
    return ConfigError(Problem(("evaluation",), message))
