"""Every operator of the expression language. A new one is one entry in `OPERATORS`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import bottleneck
import numpy as np

from netedge.core.arrays import Floats, divide, finite
from netedge.features import crosssection, timeseries


@dataclass(frozen=True)
class Number:
    """An argument that is a constant: a window, or a share."""

    name: str
    least: float
    most: float = 1e9
    whole: bool = True
    default: float | None = None


@dataclass(frozen=True)
class Operator:
    reach: Literal["cell", "past", "bar"]
    """What one value depends on: its own cell, its symbol's past, or its bar's symbols."""
    inputs: tuple[str, ...]
    numbers: tuple[Number, ...]
    definition: Callable[..., Any] | str
    """A function of the inputs and numbers, or an expression in them."""
    description: str

    def signature(self, name: str) -> str:
        return f"{name}({', '.join([*self.inputs, *(number.name for number in self.numbers)])})"


def _cell(inputs: str, definition: Callable[..., Any] | str, description: str = "") -> Operator:
    return Operator("cell", tuple(inputs.split()), (), definition, description)


def _past(
    inputs: str, least: int, definition: Callable[..., Any] | str, description: str, *more: Number
) -> Operator:
    numbers = (Number("n", least), *more)
    return Operator("past", tuple(inputs.split()), numbers, definition, description)


def _state(inputs: str, definition: Callable[..., Any] | str, description: str) -> Operator:
    return Operator("past", tuple(inputs.split()), (), definition, description)


def _bar(definition: Callable[..., Any], description: str, *numbers: Number) -> Operator:
    return Operator("bar", ("x",), numbers, definition, description)


def _test(holds: Callable[[Floats, Floats], Any]) -> Operator:
    """1 or 0, and missing where either side is."""
    return _cell("x y", lambda x, y: np.where(np.isnan(x) | np.isnan(y), np.nan, holds(x, y)))


def _bounded(function: Callable[..., Any]) -> Callable[..., Floats]:
    return lambda *inputs: finite(np.asarray(function(*inputs)))


def _where(condition: Floats, a: Floats, b: Floats) -> Floats:
    return np.where(np.isnan(condition), np.nan, np.where(condition != 0, a, b))


def _power(x: Floats, y: Floats) -> Floats:
    return np.where(np.isnan(x) | np.isnan(y), np.nan, np.power(x, y))


_TRUE_RANGE = "maximum(high, lag(close, 1)) - minimum(low, lag(close, 1))"

OPERATORS: dict[str, Operator] = {
    "+": _cell("x y", np.add),
    "-": _cell("x y", np.subtract),
    "*": _cell("x y", np.multiply),
    "/": _cell("x y", divide),
    "**": _cell("x y", _bounded(_power)),
    "<": _test(np.less),
    "<=": _test(np.less_equal),
    ">": _test(np.greater),
    ">=": _test(np.greater_equal),
    "==": _test(np.equal),
    "!=": _test(np.not_equal),
    "and": _test(np.logical_and),
    "or": _test(np.logical_or),
    "where": _cell("condition a b", _where, "`a` where the condition holds, else `b`."),
    "abs": _cell("x", np.abs, "Absolute value."),
    "log": _cell("x", _bounded(np.log), "Natural logarithm; missing at zero and below."),
    "exp": _cell("x", _bounded(np.exp), "The exponential function."),
    "sqrt": _cell("x", np.sqrt, "Square root; missing below zero."),
    "sign": _cell("x", np.sign, "-1, 0 or 1."),
    "clip": _cell("x low high", np.clip, "`x`, kept between two bounds."),
    "minimum": _cell("x y", np.minimum, "The smaller of two values."),
    "maximum": _cell("x y", np.maximum, "The larger of two values."),
    "fill": _cell(
        "x y", lambda x, y: np.where(np.isnan(x), y, x), "`x`, or `y` where it is missing."
    ),
    "lag": _past("x", 0, timeseries.lag, "The value `n` bars ago."),
    "ret": _past("x", 1, timeseries.ret, "`x / lag(x, n) - 1`."),
    "sma": _past("x", 1, timeseries.sma, "Mean."),
    "ema": _past(
        "x", 1, timeseries.ema, "Exponential mean: weight 2 / (n + 1), from the first value."
    ),
    "wilder": _past("x", 1, timeseries.wilder, "The same with weight 1 / n."),
    "std": _past("x", 2, timeseries.std, "Standard deviation, ddof 1."),
    "sum": _past("x", 1, timeseries.total, "Sum."),
    "min": _past("x", 1, bottleneck.move_min, "Least value."),
    "max": _past("x", 1, bottleneck.move_max, "Greatest value."),
    "zscore": _past("x", 2, "(x - sma(x, n)) / std(x, n)", "Deviations from the window's mean."),
    "ts_rank": _past("x", 1, timeseries.ts_rank, "Rank in the window over `n`; ties averaged."),
    "quantile": _past(
        "x", 1, timeseries.quantile, "Quantile, linearly interpolated.", Number("q", 0, 1, False)
    ),
    "argmax": _past("x", 1, bottleneck.move_argmax, "Bars since the latest greatest value."),
    "argmin": _past("x", 1, bottleneck.move_argmin, "Bars since the latest least value."),
    "cov": _past("x y", 2, timeseries.cov, "Covariance, ddof 1."),
    "corr": _past("x y", 2, "cov(x, y, n) / (std(x, n) * std(y, n))", "Pearson correlation."),
    "beta": _past("x y", 2, "cov(x, y, n) / (std(y, n) * std(y, n))", "Slope of `x` on `y`."),
    "slope": _past("x", 2, timeseries.slope, "Least-squares change per bar."),
    "skew": _past("x", 3, timeseries.skew, "Skewness, corrected for bias."),
    "rsi": _past(
        "x",
        1,
        "100 * wilder(maximum(x - lag(x, 1), 0), n) / wilder(abs(x - lag(x, 1)), n)",
        "Relative strength index, 0 to 100, with `wilder` means.",
    ),
    "atr": _past("", 1, f"wilder({_TRUE_RANGE}, n)", "`wilder` mean of the true range."),
    "cross_above": _state(
        "x y", "x > y and lag(x <= y, 1)", "1 where `x` is above `y`, and was not a bar ago."
    ),
    "cross_below": _state(
        "x y", "x < y and lag(x >= y, 1)", "1 where `x` is below `y`, and was not a bar ago."
    ),
    "rank": _bar(crosssection.rank, "(rank - 1) / (n - 1) - 0.5; ties averaged; 0 for one symbol."),
    "demean": _bar(crosssection.demean, "`x` less its mean."),
    "cs_mean": _bar(crosssection.cs_mean, "The mean."),
    "cs_zscore": _bar(crosssection.cs_zscore, "`demean(x)` over its deviation, ddof 1."),
    "winsorize": _bar(
        crosssection.winsorize,
        "`x`, kept between its `share` and 1 - `share` quantiles (default 0.05).",
        Number("share", 0, 0.5, False, 0.05),
    ),
    "top": _bar(crosssection.top, "1 for the `n` largest, else 0; ties by name.", Number("n", 1)),
}
