"""What models learn and scores are judged against. The only values that look ahead."""

import numpy as np

from netedge.core.arrays import Bools, Floats, Ints, divide
from netedge.core.errors import ConfigError, Problem, suggest
from netedge.data.inputs import Inputs
from netedge.data.panel import Panel
from netedge.features import crosssection
from netedge.features.engine import Engine
from netedge.features.node import FIELD, Node
from netedge.features.settings import DEFAULT_HORIZON, Label


def forward_returns(
    panel: Panel, bars: Ints, horizon: int, delay: int = 0, *, at_open: bool = False
) -> Floats:
    """(bars, symbols) the return over `horizon` bars, starting `delay` bars after each of `bars`.

    Where prices stop on the way it runs to the last one. It is missing where it would resolve
    after the panel's last bar.
    """
    values, resolved = panel.last_value, bars + delay + horizon < panel.n_bars

    def price(rows: Ints) -> Floats:
        if not at_open:
            return values.take(rows, axis=0)
        opens = panel.fields["open"][rows]
        return np.where(panel.priced[rows] & (opens > 0), opens, values[rows])

    starts = bars[resolved] + delay
    out = np.full((len(bars), len(panel.symbols)), np.nan)
    out[resolved] = divide(price(starts + horizon), price(starts)) - 1
    return out


def make_labels(
    inputs: Inputs, eligible: Bools, bars: Ints, label: Label, delay: int, *, at_open: bool
) -> Floats:
    """(bars, symbols), missing where not eligible. `delay` is the bars from decision to start."""
    panel, horizon = inputs.panel, label.horizon or DEFAULT_HORIZON
    if label.column:
        values = _column(inputs, label.column)[bars]
        values[bars + horizon + delay >= panel.n_bars] = np.nan  # these resolve in any holdout
    else:
        values = forward_returns(panel, bars, horizon, delay, at_open=at_open)
    values[~eligible[bars]] = np.nan
    if label.kind == "demeaned":
        return crosssection.demean(values)
    if label.kind == "rank":
        return crosssection.rank(values)
    if label.kind == "vol_scaled":
        returns = Node("ret", (Node(FIELD, options=("close",)),), (1,))
        volatility = Node("std", (returns,), (label.vol_window,))
        engine = Engine(inputs, eligible, range(panel.n_bars))
        return divide(values, engine.grids([volatility], bars)[0] * horizon**0.5)
    return values


def _column(inputs: Inputs, name: str) -> Floats:
    for file in inputs.features:
        if name in file.columns:
            return file.grid(name)
    if name in inputs.panel.fields:
        return inputs.panel.fields[name]
    known = [*inputs.panel.fields, *(c for file in inputs.features for c in file.columns)]
    message = f"neither data.features nor the prices have a column '{name}'.{suggest(name, known)}"
    raise ConfigError(Problem(("label", "column"), message))
