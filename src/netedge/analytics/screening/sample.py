"""The rows that are screened, whether they come from a panel's file or from an experiment."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from netedge.config.experiment import Experiment
from netedge.config.screening import PanelScreening
from netedge.core.arrays import Bools, Floats, Ints, Times
from netedge.core.errors import InputError
from netedge.data.panel import Panel
from netedge.data.samples.markets import is_simulated
from netedge.folds.fold import Fold
from netedge.runtime.memory import require_memory
from netedge.stats.screening import Column

MAX_FEATURES = 2_000
"""The correlation matrix grows with their square."""
TRAIN, VALIDATION, ALL = "train", "validation", "all"
_SMALLER = "Name fewer in factors.features."


@dataclass(frozen=True, eq=False)
class RowGroups:
    """A column of categories, such as sector."""

    names: Sequence[str]
    codes: Ints
    """(rows,) an index into `names`, or -1."""


@dataclass(frozen=True, eq=False)
class ScreeningSample:
    """Rows are in order of period, and every period has some."""

    config: Experiment | PanelScreening
    """With the defaults that depend on the data filled in."""
    calendar: Panel
    """The periods as bars, without symbols."""
    first_row: Ints
    """(periods + 1,)"""
    features: Mapping[str, Column]
    target: Floats
    controls: Mapping[str, Column | RowGroups]
    groups: RowGroups | None
    """Of `factors.by`."""
    prices: Panel | None
    """What the rows were computed from, unless they came from a panel's file."""
    symbols: pl.Series | None
    """(rows,) where a panel names them."""
    split: pl.Series
    """(periods,) the name of each one's split."""
    screened: Bools
    """(periods,) those that features are ranked on."""
    folds: tuple[Fold, ...]
    """Walk-forward folds of periods, if the config has any."""
    hashes: Mapping[str, str]

    @property
    def horizon(self) -> int:
        return self.config.label.horizon or 1

    @property
    def simulated(self) -> bool:
        return is_simulated(self.hashes, self.calendar.symbols)

    @cached_property
    def times(self) -> pl.Series:
        return self.calendar.time_column(np.arange(self.calendar.n_bars))

    @cached_property
    def splits(self) -> dict[str, Bools]:
        """The periods of each split, in the order in which they begin."""
        names = self.split.unique(maintain_order=True)
        return {name: (self.split == name).to_numpy() for name in names}


def calendar_of(timestamps: Times, *, intraday: bool) -> Panel:
    no_prices = {"close": np.empty((len(timestamps), 0))}
    return Panel(timestamps, intraday, symbols=(), fields=no_prices, delisting_return=np.empty(0))


def require_room(n_features: int, n_rows: int, cell_bytes: int) -> None:
    if n_features > MAX_FEATURES:
        raise InputError(
            f"{n_features:,} features are over the limit of {MAX_FEATURES:,}. {_SMALLER}"
        )
    work = f"Screening {n_rows:,} rows x {n_features:,} features"
    require_memory(n_rows * (cell_bytes * n_features + 100), work, _SMALLER)
