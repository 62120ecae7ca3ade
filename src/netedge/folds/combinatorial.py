"""Combinatorial purged cross-validation, after Lopez de Prado.

The groups are the walk-forward validation windows. A split keeps some of them out, and trains on
the others and on the first fold's training window. Every window is kept out by the same number of
splits, and path `p` takes the `p`-th of them in each window.
"""

import math
from collections.abc import Iterable, Sequence
from itertools import combinations, pairwise

from netedge.core.errors import ConfigError, Problem
from netedge.data.panel import Panel
from netedge.folds.calendar import Calendar
from netedge.folds.fold import Fold
from netedge.folds.settings import Evaluation

MOST_PATHS = 200


def combinatorial_paths(
    panel: Panel, evaluation: Evaluation, purge: int, walk: Sequence[Fold]
) -> list[tuple[Fold, ...]]:
    """Each path's folds, with the same test bars as the walk-forward folds in `walk`."""
    _check_size(len(walk), evaluation.test_windows)
    calendar = Calendar(panel)
    whole = range(walk[0].in_sample.start, walk[-1].test.stop)
    # Labels before a window reach into it, and its own labels reach past its end.
    barred = [
        range(f.test.start - purge, calendar.bar_from(f.test.stop + purge, evaluation.embargo, 1))
        for f in walk
    ]
    by_window: list[list[Fold]] = [[] for _ in walk]
    for split in combinations(range(len(walk)), evaluation.test_windows):
        train = _without(whole, (barred[window] for window in split))
        for window in split:
            by_window[window].append(Fold(train, walk[window].test, walk[window].in_sample))
    return list(zip(*by_window, strict=True))


def inner_combinatorial_folds(outer: Fold, purge: int, n_splits: int) -> tuple[Fold, ...]:
    """Cut a fold's training bars into `n_splits + 1` parts, and test on all but the first.

    Each trains on the parts before it. A part that spans a gap gives a fold on either side.
    """
    total = sum(map(len, outer.train))
    cuts = [total * part // (n_splits + 1) for part in range(1, n_splits + 2)]
    folds, passed = [], 0
    for bars in outer.train:
        for start, stop in pairwise(cuts):
            if len(test := bars[max(start - passed, 0) : max(stop - passed, 0)]) > 1:
                before = (range(r.start, min(r.stop, test.start - purge)) for r in outer.train)
                folds.append(Fold(tuple(filter(None, before)), test, range(0)))
        passed += len(bars)
    return tuple(folds)


def _without(whole: range, gaps: Iterable[range]) -> tuple[range, ...]:
    """`gaps` are in order, and may overlap."""
    kept, start = [], whole.start
    for gap in gaps:
        kept.append(range(start, gap.start))
        start = gap.stop
    return tuple(filter(None, [*kept, range(start, whole.stop)]))


def _check_size(windows: int, tested: int) -> None:
    if windows <= tested:
        message = (
            f"cpcv needs more validation windows than test_windows ({tested}), and there are "
            f"{windows}. Raise n_splits or max_folds, or shorten val_size."
        )
    elif (paths := math.comb(windows - 1, tested - 1)) > MOST_PATHS:
        message = (
            f"cpcv on {windows} windows, {tested} at a time, has {paths:,} paths, past the limit "
            f"of {MOST_PATHS}. Lower n_splits or test_windows."
        )
    else:
        return
    raise ConfigError(Problem(("evaluation",), message))
