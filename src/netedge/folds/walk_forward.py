"""Purged walk-forward folds."""

from dataclasses import replace
from itertools import count, pairwise

import numpy as np

from netedge.core.errors import ConfigError, Problem
from netedge.core.span import Span
from netedge.data.panel import Panel
from netedge.folds.calendar import Calendar, Edge
from netedge.folds.fold import Fold
from netedge.folds.settings import Evaluation, HoldoutEvaluation

DEFAULT_VAL_SIZE = Span(1, "Y")


def walk_forward(panel: Panel, evaluation: Evaluation, purge: int) -> tuple[Fold, ...]:
    """The folds, oldest first. `purge` is how many bars a training label takes to resolve."""
    if isinstance(evaluation, HoldoutEvaluation):
        return folds_past_holdout(panel, evaluation, purge)
    if not evaluation.has_folds:
        return (Fold((), range(panel.n_bars), range(0)),)
    calendar = Calendar(panel)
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
        end = replace(stop, bar=panel.n_bars) if stop.bar == calendar.n_rows else stop
        folds.append(_fold(calendar, start, end, purge, evaluation))
    return tuple(folds)


def folds_past_holdout(panel: Panel, evaluation: Evaluation, purge: int) -> tuple[Fold, ...]:
    """The refit schedule carried on from `holdout_start` to the panel's last bar.

    Each fold trains on what came before it, and the last may be short.
    """
    assert evaluation.holdout_start
    calendar = Calendar(panel)
    edges = [calendar.edge(np.datetime64(evaluation.holdout_start, "us"))]
    if not evaluation.has_folds:
        bars = range(edges[0].bar, panel.n_bars)
        return (Fold((), bars, range(0)),) if bars else ()
    while edges[-1].bar < calendar.n_rows:
        edges.append(calendar.step(edges[0], evaluation.val_size or DEFAULT_VAL_SIZE, len(edges)))
    edges[-1] = replace(edges[-1], bar=panel.n_bars)
    windows = ((start, stop) for start, stop in pairwise(edges) if start.bar < stop.bar)
    return tuple(_fold(calendar, start, stop, purge, evaluation) for start, stop in windows)


def inner_folds(
    panel: Panel, evaluation: Evaluation, purge: int, outer: Fold, n_splits: int
) -> tuple[Fold, ...]:
    """Cut a fold's training window into `n_splits + 1` parts, and test on all but the first."""
    calendar, bars = Calendar(panel), outer.in_sample
    edges = [bars.start + len(bars) * part // (n_splits + 1) for part in range(1, n_splits + 2)]
    return tuple(
        _purged(calendar, range(bars.start, start), range(start, stop), purge, evaluation)
        for start, stop in pairwise(edges)
    )


def _fold(calendar: Calendar, start: Edge, stop: Edge, purge: int, evaluation: Evaluation) -> Fold:
    size = evaluation.train_size
    in_sample = range(calendar.step(start, size, -1).bar if size else 0, start.bar)
    return _purged(calendar, in_sample, range(start.bar, stop.bar), purge, evaluation)


def _purged(
    calendar: Calendar, in_sample: range, test: range, purge: int, evaluation: Evaluation
) -> Fold:
    train = range(in_sample.start, calendar.bar_from(test.start - purge, evaluation.embargo, -1))
    return Fold((train,) if train else (), test, in_sample)


def _backward(calendar: Calendar, evaluation: Evaluation) -> list[Edge]:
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


def _forward(calendar: Calendar, evaluation: Evaluation) -> list[Edge]:
    size = evaluation.val_size or DEFAULT_VAL_SIZE
    first = calendar.step(calendar.edge(calendar.first), evaluation.train_size or size, 1)
    edges = [first]
    while len(edges) - 1 != evaluation.n_splits and edges[-1].bar < calendar.n_rows:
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
