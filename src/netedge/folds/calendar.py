"""Steps along a panel's bars, by calendar spans or by counts of bars."""

from dataclasses import dataclass

import numpy as np

from netedge.core.span import Span
from netedge.data.panel import DAY, Panel, usual_gap


@dataclass(frozen=True)
class Edge:
    """Where a window starts or stops: a moment, and the first bar at or after it."""

    moment: np.datetime64
    bar: int
    inside: bool
    """Whether the data reaches this far, weekends and holidays aside."""


class Calendar:
    def __init__(self, panel: Panel) -> None:
        self.panel = panel
        # The longest ordinary gap: data that starts on 3 January covers the whole year.
        self.slack = usual_gap(np.diff(panel.timestamps), 0.99)
        self.first = panel.timestamps[0]
        # Windows are counted in the file's rows, so not from a bar that only earns their returns.
        self.n_rows = panel.n_bars - int(panel.ends_on_implied_bar)
        self.stop = panel.timestamps[self.n_rows - 1] + (panel.spacing if panel.intraday else DAY)

    def edge(self, moment: np.datetime64) -> Edge:
        inside = self.first - self.slack < moment <= self.panel.timestamps[-1] + self.slack
        return Edge(moment, self.panel.bar_at(moment), bool(inside))

    def step(self, edge: Edge, span: Span, times: int) -> Edge:
        if span.unit:
            return self.edge(span.shift(np.array([edge.moment]), times)[0])
        wanted = edge.bar + span.count * times
        bar = min(max(wanted, 0), self.panel.n_bars)
        moment = self.panel.timestamps[bar] if bar < self.panel.n_bars else self.stop
        return Edge(moment, bar, bar == wanted)

    def bar_from(self, bar: int, span: Span, times: int) -> int:
        """The first bar at or after a bar's own time, moved by a span."""
        if bar >= self.panel.n_bars:
            return self.panel.n_bars
        return self.step(self.edge(self.panel.timestamps[max(bar, 0)]), span, times).bar
