"""Folds, and the windows that are simulated over them. All are ranges of bars."""

from collections.abc import Sequence
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Fold:
    train: tuple[range, ...]
    """The bars that a model may be fitted on, after purging. Empty where there are none."""
    test: range
    in_sample: range
    """The training window before purging, on which variants are compared."""


@dataclass(frozen=True)
class Window:
    """A range of bars that one portfolio trades from flat, and what it may see."""

    bars: range
    folds: tuple[Fold, ...]
    """The folds whose models score these bars."""
    views: tuple[range, ...]
    """Features are computed within each view apart. The last one holds `bars`."""

    def folds_within(self, bars: range | None) -> Window:
        """With only the folds that are tested on `bars`, unless that is None."""
        folds = tuple(fold for fold in self.folds if bars is None or fold.test.start in bars)
        return replace(self, folds=folds)


def tested_bars(folds: Sequence[Fold]) -> range:
    return range(folds[0].test.start, folds[-1].test.stop)


def validation_windows(folds: Sequence[Fold], n_bars: int, *, isolated: bool) -> tuple[Window, ...]:
    """One window over all the folds, or one for each where they are isolated."""
    if isolated:
        return tuple(Window(fold.test, (fold,), (fold.in_sample, fold.test)) for fold in folds)
    bars = tested_bars(folds)
    return (Window(bars, tuple(folds), (range(n_bars),)),)
