"""What models learn and scores are judged against. The only values that look ahead."""

import numpy as np

from netedge.core.arrays import Bools, Floats, divide
from netedge.core.errors import ConfigError, Problem, suggest
from netedge.data.inputs import Inputs
from netedge.data.panel import Panel
from netedge.features import crosssection
from netedge.features.engine import Engine
from netedge.features.node import FIELD, Node
from netedge.features.settings import DEFAULT_HORIZON, Label


def forward_returns(panel: Panel, horizon: int, delay: int = 0, *, at_open: bool = False) -> Floats:
    """(bars, symbols) the return over `horizon` bars, starting `delay` bars later.

    Where prices stop on the way it runs to the last one. It is missing where it would resolve
    after the panel's last bar.
    """
    price = panel.last_value()
    if at_open:
        price = np.where(panel.priced & (panel.fields["open"] > 0), panel.fields["open"], price)
    out = np.full(price.shape, np.nan)
    resolved = max(panel.n_bars - delay - horizon, 0)
    out[:resolved] = divide(price[delay + horizon :], price[delay : delay + resolved]) - 1
    return out


def make_labels(
    inputs: Inputs, eligible: Bools, label: Label, delay: int, *, at_open: bool
) -> Floats:
    """(bars, symbols), missing where not eligible. `delay` is the bars from decision to start."""
    panel, horizon = inputs.panel, label.horizon or DEFAULT_HORIZON
    if label.column:
        values = _column(inputs, label.column)
        values[-(horizon + delay) :] = np.nan  # these resolve in the holdout, if there is one
    else:
        values = forward_returns(panel, horizon, delay, at_open=at_open)
    values[~eligible] = np.nan
    if label.kind == "demeaned":
        return crosssection.demean(values)
    if label.kind == "rank":
        return crosssection.rank(values)
    if label.kind == "vol_scaled":
        returns = Node("ret", (Node(FIELD, options=("close",)),), (1,))
        volatility = Node("std", (returns,), (label.vol_window,))
        engine = Engine(inputs, eligible, range(panel.n_bars))
        return divide(values, engine.grids([volatility], np.arange(panel.n_bars))[0] * horizon**0.5)
    return values


def _column(inputs: Inputs, name: str) -> Floats:
    for file in inputs.features:
        if name in file.columns:
            return file.grid(name)
    if name in inputs.panel.fields:
        return inputs.panel.fields[name].copy()
    known = [*inputs.panel.fields, *(c for file in inputs.features for c in file.columns)]
    message = f"neither data.features nor the prices have a column '{name}'.{suggest(name, known)}"
    raise ConfigError(Problem(("label", "column"), message))
