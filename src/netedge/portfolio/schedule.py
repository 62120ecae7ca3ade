"""On which bars decisions are taken."""

from typing import Annotated, Any

import numpy as np
from pydantic import PlainValidator, WithJsonSchema

from netedge.core.arrays import Ints
from netedge.core.errors import suggest
from netedge.core.span import Span, positive_span
from netedge.data.panel import Panel
from netedge.data.sessions import period_ends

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
    panel: Panel,
    bars: range,
    rebalance: int | str,
    arrivals: Ints | None = None,
    *,
    offset: int = 0,
    following: np.datetime64 | None = None,
) -> Ints:
    """The first of `bars`, then the last of each period, or `offset` full bars after that.

    `arrivals` are a signal's own dates. `following` is when the bar after the panel's last is due;
    without it, the last bar ends its period.
    """
    full = np.flatnonzero(~panel.thin[: bars.stop])
    if (first := int(np.searchsorted(full, bars.start))) == len(full):
        return full[:0]
    period = None if rebalance == ON_SIGNAL else _period(rebalance)
    if period is None:
        assert arrivals is not None
        # Forward, not back: the signal is not known on the bar before.
        due = np.searchsorted(full, arrivals) + offset
    elif period.unit:
        # A period that ended before the window may be due within it.
        since = range(int(full[max(first - offset, 0)]), bars.stop)
        due = np.searchsorted(full, period_ends(panel, since, period, following)) + offset
    else:
        ends = np.arange(bars.start, bars.stop, period.count)
        due = np.searchsorted(full, ends, "right") - 1 + offset % period.count
    chosen = np.zeros(len(full), bool)
    chosen[due[(due >= first) & (due < len(full))]] = chosen[first] = True
    return full[chosen]


def last_bars(panel: Panel, every: int | str, first: int, following: np.datetime64) -> Ints:
    """The last bar of each whole period. Periods of so many bars are counted from bar `first`."""
    period = _period(every)
    if period.unit:
        return period_ends(panel, range(panel.n_bars), period, following)
    return np.arange((first - 1) % period.count, panel.n_bars, period.count)


def _period(rebalance: int | str) -> Span:
    return _PERIODS.get(str(rebalance)) or Span.parse(rebalance)
