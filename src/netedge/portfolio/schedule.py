"""On which bars decisions are taken."""

from typing import Annotated, Any

import numpy as np
import polars as pl
from pydantic import PlainValidator, WithJsonSchema

from netedge.core.arrays import Ints, as_slice, last_true
from netedge.core.errors import suggest
from netedge.core.panel import Panel
from netedge.core.span import Span, positive_span

ON_SIGNAL = "on_signal"
_PERIODS = {
    "every_bar": Span(1),
    "daily": Span(1, "D"),
    "weekly": Span(1, "W"),
    "monthly": Span(1, "M"),
    "quarterly": Span(3, "M"),
    "yearly": Span(1, "Y"),
}
_NAMES = (*_PERIODS, ON_SIGNAL)


def _rebalance(value: Any) -> int | str:
    try:
        return str(value) if value in _NAMES else positive_span(value).plain()
    except ValueError:
        hint = suggest(str(value), _NAMES) if isinstance(value, str) else ""
        raise ValueError(
            f"expected {', '.join(_NAMES)}, a span such as 4H, or a number of bars; "
            f"got {value!r}.{hint if 'Did you' in hint else ''}"
        ) from None


Rebalance = Annotated[
    int | str,
    PlainValidator(_rebalance),
    WithJsonSchema({"type": ["integer", "string"], "examples": [*_NAMES, "4H", 10]}),
]


def decision_bars(
    panel: Panel, bars: range, rebalance: int | str, arrivals: Ints | None = None
) -> Ints:
    """The first of `bars`, then the last of each period; `arrivals` are a signal's own dates."""
    full = np.flatnonzero(~panel.thin[as_slice(bars)]) + bars.start
    if not full.size:
        return full
    if rebalance == ON_SIGNAL:
        assert arrivals is not None
        # Forward, not back: the signal is not known on the bar before.
        later = np.searchsorted(full, arrivals[arrivals >= bars.start])
        due = full[later[later < len(full)]]
    else:
        ends = _period_ends(panel, bars, _PERIODS.get(str(rebalance)) or Span.parse(rebalance))
        due = last_true(~panel.thin)[ends].astype(np.int64)
    chosen = np.zeros(bars.stop, bool)
    chosen[due[due >= full[0]]] = chosen[full[0]] = True
    return np.flatnonzero(chosen)


def _period_ends(panel: Panel, bars: range, period: Span) -> Ints:
    if not period.unit:
        return np.arange(bars.start, bars.stop, period.count)
    # One bar more, to tell whether the window's last bar ends its period.
    times = pl.Series(panel.timestamps[bars.start : bars.stop + 1])
    starts = times.dt.truncate(period.duration()).to_numpy()
    ends = np.append(starts[1:] != starts[:-1], True)[: len(bars)]
    return np.flatnonzero(ends) + bars.start
