"""The bars that an engine works on: the panel's own, or days, weeks or months made of them."""

from collections.abc import Iterator, Sequence
from typing import Protocol

import numpy as np

from netedge.core.arrays import Bools, Floats, Ints, Times, as_slice, last_true
from netedge.core.errors import InputError
from netedge.core.span import Span
from netedge.data.inputs import Inputs
from netedge.data.panel import DAY
from netedge.data.sessions import period_ends, upcoming_bars
from netedge.features.node import COLUMN, FIELD, GROUP, MEMBER, SYMBOL, Node
from netedge.features.operators import OPERATORS

PERIODS = {
    "daily": (Span(1, "D"), DAY),
    "weekly": (Span(1, "W"), 7 * DAY),
    "monthly": (Span(1, "M"), 31 * DAY),
}
"""Each one's span, and the most that it lasts."""

_THREE_MONTHS = 94 * DAY  # from one quarter's last trading day to the next one's, at most


class Bars(Protocol):
    symbols: tuple[str, ...]
    times: Times
    priced: Bools
    eligible: Bools
    """(bars, symbols), as `priced` is. What is eligible is priced."""
    longest_gap: np.timedelta64
    """A symbol's past is forgotten when more than this passes between two of its bars."""

    def read(self, leaf: Node) -> Floats:
        """(bars, symbols)"""


class PanelBars:
    """The bars of `view`."""

    def __init__(self, inputs: Inputs, eligible: Bools, view: range) -> None:
        panel = inputs.panel
        self.inputs, self.view = inputs, view
        self.symbols = panel.symbols
        self.times = panel.timestamps[as_slice(view)]
        self.priced = panel.priced[as_slice(view)]
        self.eligible = eligible[as_slice(view)]
        # The usual time between bars is no gap, so that yearly bars have a past too.
        self.longest_gap = _THREE_MONTHS + panel.spacing

    def read(self, leaf: Node) -> Floats:
        panel, rows, shape = self.inputs.panel, as_slice(self.view), self.priced.shape
        name, *wanted = leaf.options
        if leaf.operator == FIELD:
            return panel.fields[str(name)][rows]
        if leaf.operator == COLUMN:
            return next(self.columns([str(name)], np.arange(self.priced.size)))[1].reshape(shape)
        if leaf.operator == MEMBER and name == SYMBOL:
            return np.broadcast_to([float(symbol in wanted) for symbol in self.symbols], shape)
        if leaf.operator in (MEMBER, GROUP):
            groups = self.inputs.groups[str(name)]
            each = (
                [group in wanted for group in groups.names] if wanted else range(len(groups.names))
            )
            return np.array([*each, np.nan])[groups.codes[rows]]
        of_time = OPERATORS[leaf.operator].definition
        assert callable(of_time)
        return np.broadcast_to(of_time(panel, name)[rows, None], shape)

    def columns(self, names: Sequence[str], cells: Ints) -> Iterator[tuple[str, Floats]]:
        """File columns, at flat cells of the view."""
        cells = cells + self.view.start * len(self.symbols)
        for file in self.inputs.features:
            own = [name for name in file.columns if name in names]
            yield from zip(own, file.values(own, cells), strict=True)


class PeriodBars:
    """One bar for each period that has ended. It ends where a rebalance of that period falls."""

    def __init__(self, short: PanelBars, period: str, calendar: str | None) -> None:
        panel, view, (span, length) = short.inputs.panel, short.view, PERIODS[period]
        if panel.spacing > length and not panel.is_daily:
            days = round(float(panel.spacing / DAY))
            raise InputError(
                f"{period}() cannot be worked out from bars that are {days} days apart."
            )
        ends = period_ends(panel, range(panel.n_bars), span, upcoming_bars(panel, calendar)[0])
        self._short = short
        self._ends = ends[(ends >= view.start) & (ends < view.stop)] - view.start
        self._starts = np.append(0, self._ends + 1)[:-1]
        self._last = last_true(short.priced)[self._ends]
        """(periods, symbols) the last priced bar."""
        self.symbols = short.symbols
        self.times = short.times[self._ends]
        self.priced = self._last >= self._starts[:, None]
        self.eligible = self.priced & np.take_along_axis(short.eligible, self._last, axis=0)
        self.longest_gap = _THREE_MONTHS + length

    def read(self, leaf: Node) -> Floats:
        values = self._short.read(leaf)[: self._ends[-1] + 1]
        field = leaf.options[0] if leaf.operator == FIELD else None
        if field in ("open", "high", "low", "volume"):
            values = self._merged(str(field), values)
        elif leaf.operator in (FIELD, COLUMN):
            values = np.take_along_axis(values, self._last, axis=0)
        else:
            values = values[self._ends]
        return np.where(self.priced, values, np.nan)

    def _merged(self, field: str, values: Floats) -> Floats:
        known = self._short.priced[: len(values)] & ~np.isnan(values)
        if field == "open":
            bars = np.where(known, np.arange(len(values))[:, None], len(values) - 1)
            merged = np.take_along_axis(values, np.minimum.reduceat(bars, self._starts), axis=0)
        else:
            merge, blank = {"high": (np.fmax, np.nan), "low": (np.fmin, np.nan)}.get(
                field, (np.add, 0.0)
            )
            merged = merge.reduceat(np.where(known, values, blank), self._starts)
        return np.where(np.logical_or.reduceat(known, self._starts), merged, np.nan)

    def spread(self, values: Floats) -> Floats:
        """From (periods, symbols) to the short bars: each symbol's latest value, until a gap."""
        short = self._short
        latest = np.take_along_axis(values, last_true(self.priced), axis=0)
        period = np.searchsorted(self._ends, np.arange(len(short.times)), "right") - 1
        expiry = np.searchsorted(short.times, short.times[self._last] + short.longest_gap, "right")
        expiry[self._last < 0] = 0
        is_current = np.arange(len(period))[:, None] < expiry[period]
        return np.where(is_current & (period >= 0)[:, None], latest[period], np.nan)
