"""Every operator of the expression language. A new one is one entry in `OPERATORS`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np

from netedge.core.arrays import Floats, divide, finite
from netedge.features import calendar, crosssection, timeseries

NEUTRALIZE = "neutralize"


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
    reach: Literal["cell", "past", "bar", "period", "clock", "countdown"]
    """What one value depends on: its own cell, its symbol's past, its bar's symbols, longer bars,
    its bar's time, or the times of the bars to come."""
    inputs: tuple[str, ...]
    numbers: tuple[Number, ...]
    definition: Callable[..., Any] | str
    """A function of the inputs and numbers, or an expression in them."""
    description: str

    def window(self, options: Sequence[object]) -> int:
        """The bars that a window holds, with these numbers; 0 if it has none."""
        has_window = self.numbers and self.numbers[0].name == "n"
        return options[0] if has_window and isinstance(options[0], int) else 0

    def signature(self, name: str) -> str:
        return f"{name}({', '.join([*self.inputs, *(number.name for number in self.numbers)])})"


def _cell(inputs: str, definition: Callable[..., Any] | str, description: str = "") -> Operator:
    return Operator("cell", tuple(inputs.split()), (), definition, description)


def _past(
    inputs: str, least: int, definition: Callable[..., Any] | str, description: str, *more: Number
) -> Operator:
    numbers = (Number("n", least), *more)
    return Operator("past", tuple(inputs.split()), numbers, definition, description)


def _state(
    inputs: str, definition: Callable[..., Any] | str, description: str, *numbers: Number
) -> Operator:
    return Operator("past", tuple(inputs.split()), numbers, definition, description)


def _bar(
    definition: Callable[..., Any], description: str, *numbers: Number, inputs: str = "x"
) -> Operator:
    return Operator("bar", tuple(inputs.split()), numbers, definition, description)


def _period(noun: str) -> Operator:
    description = f"`x`, worked out on bars of a {noun}. It changes on the {noun}'s last bar."
    return Operator("period", ("x",), (), "x", description)


def _clock(part: str, description: str) -> Operator:
    return Operator("clock", (), (), partial(calendar.part_of_time, part=part), description)


def _countdown(unit: str, description: str) -> Operator:
    return Operator("countdown", (), (), partial(calendar.left_in_month, unit=unit), description)


def _test(holds: Callable[[Floats, Floats], Any]) -> Operator:
    """1 or 0, and missing where either side is."""

    def test(x: Floats, y: Floats) -> Floats:
        out = np.array(holds(x, y), float)
        for side in (x, y):
            if (missing := np.isnan(side)).any():
                np.copyto(out, np.nan, where=missing)
        return out

    return _cell("x y", test)


def _bounded(function: Callable[..., Any]) -> Callable[..., Floats]:
    return lambda *inputs: finite(np.asarray(function(*inputs)))


def _where(condition: Floats, a: Floats, b: Floats) -> Floats:
    return np.where(np.isnan(condition), np.nan, np.where(condition != 0, a, b))


def _power(x: Floats, y: Floats) -> Floats:
    return np.where(np.isnan(x) | np.isnan(y), np.nan, np.power(x, y))


_SHARE = Number("q", 0, 1, False)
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
    "signed_power": _cell(
        "x y", _bounded(lambda x, y: np.sign(x) * _power(np.abs(x), y)), "`sign(x) * abs(x) ** y`."
    ),
    "floor": _cell("x", np.floor, "The whole number at or below `x`."),
    "clip": _cell("x low high", np.clip, "`x`, kept between two bounds."),
    "minimum": _cell("x y", np.minimum, "The smaller of two values."),
    "maximum": _cell("x y", np.maximum, "The larger of two values."),
    "fill": _cell(
        "x y", lambda x, y: np.where(np.isnan(x), y, x), "`x`, or `y` where it is missing."
    ),
    "is_missing": _cell("x", lambda x: np.isnan(x) * 1.0, "1 where `x` is missing, else 0."),
    "lag": _past("x", 0, timeseries.lag, "The value `n` bars ago."),
    "delta": _past("x", 1, "x - lag(x, n)", "`x - lag(x, n)`."),
    "ret": _past("x", 1, timeseries.ret, "`x / lag(x, n) - 1`."),
    "sma": _past("x", 1, timeseries.sma, "Mean."),
    "ema": _past(
        "x", 1, timeseries.ema, "Exponential mean: weight 2 / (n + 1), from the first value."
    ),
    "wilder": _past("x", 1, timeseries.wilder, "The same with weight 1 / n."),
    "decay_linear": _past(
        "x",
        1,
        timeseries.decay_linear,
        "Mean with weights 1, 2, ... `n`; the latest bar has the most.",
    ),
    "std": _past("x", 2, timeseries.std, "Standard deviation, ddof 1."),
    "var": _past("x", 2, timeseries.var, "Variance, ddof 1."),
    "mad": _past("x", 1, timeseries.mad, "Mean absolute deviation from the window's mean."),
    "sum": _past("x", 1, timeseries.total, "Sum."),
    "product": _past("x", 1, timeseries.product, "Product."),
    "min": _past("x", 1, timeseries.least, "Least value."),
    "max": _past("x", 1, timeseries.greatest, "Greatest value."),
    "zscore": _past("x", 2, timeseries.zscore, "`(x - sma(x, n)) / std(x, n)`."),
    "ts_rank": _past("x", 1, timeseries.ts_rank, "Rank in the window over `n`; ties averaged."),
    "median": _past("x", 1, "quantile(x, n, 0.5)", "Median."),
    "quantile": _past("x", 1, timeseries.quantile, "Quantile, linearly interpolated.", _SHARE),
    "argmax": _past("x", 1, timeseries.argmax, "Bars since the latest greatest value."),
    "argmin": _past("x", 1, timeseries.argmin, "Bars since the latest least value."),
    "cov": _past("x y", 2, partial(timeseries.comoment, statistic="cov"), "Covariance, ddof 1."),
    "corr": _past("x y", 2, partial(timeseries.comoment, statistic="corr"), "Pearson correlation."),
    "beta": _past("x y", 2, partial(timeseries.comoment, statistic="beta"), "Slope of `x` on `y`."),
    "slope": _past("x", 2, timeseries.slope, "Least-squares change per bar."),
    "r_squared": _past("x", 2, timeseries.r_squared, "The R-squared of that trend line."),
    "residual": _past("x", 3, timeseries.residual, "`x` less that line's latest value."),
    "skew": _past("x", 3, timeseries.skew, "Skewness, corrected for bias."),
    "kurt": _past("x", 4, timeseries.kurt, "Excess kurtosis, corrected for bias."),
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
    "bars_since": _state(
        "condition", timeseries.bars_since, "Bars since it last held; 0 on such a bar."
    ),
    "value_when": _state(
        "condition x", timeseries.value_when, "`x` on the last bar on which the condition held."
    ),
    "ffill": _state(
        "x",
        timeseries.ffill,
        "The last known value; at most `limit` bars old, if that is given.",
        Number("limit", 0, default=1e9),
    ),
    "latch": _state(
        "on off", timeseries.latch, "1 from `on` until `off`, else 0. If both hold, `off` wins."
    ),
    "rank": _bar(crosssection.rank, "(rank - 1) / (n - 1) - 0.5; ties averaged; 0 for one symbol."),
    "pct_rank": _bar(crosssection.pct_rank, "rank / n, as pandas gives it; ties averaged."),
    "bucket": _bar(
        crosssection.bucket,
        "1 to `n`: which of `n` equal parts holds the symbol's rank. Ties share one.",
        Number("n", 1),
    ),
    "top": _bar(crosssection.top, "1 for the `n` largest, else 0; ties by name.", Number("n", 1)),
    "demean": _bar(crosssection.demean, "`x` less its mean."),
    "cs_zscore": _bar(crosssection.zscore, "`demean(x) / cs_std(x)`."),
    "scale": _bar(
        crosssection.scale,
        "`x`, scaled so that its absolute values add up to `gross` (default 1).",
        Number("gross", 0, whole=False, default=1),
    ),
    "winsorize": _bar(
        crosssection.winsorize,
        "`x`, kept between its `share` and 1 - `share` quantiles (default 0.05).",
        Number("share", 0, 0.5, False, 0.05),
    ),
    NEUTRALIZE: _bar(
        crosssection.neutralize,
        "The residual of least squares on the exposures, with a constant for each group.",
        inputs="x *exposures",
    ),
    "cs_count": _bar(crosssection.count, "How many symbols have a value."),
    "cs_sum": _bar(crosssection.total, "The sum."),
    "cs_mean": _bar(crosssection.mean, "The mean."),
    "cs_weighted_mean": _bar(crosssection.weighted_mean, "The weighted mean.", inputs="x weight"),
    "cs_std": _bar(crosssection.std, "The standard deviation, ddof 1."),
    "cs_min": _bar(crosssection.least, "The least value."),
    "cs_max": _bar(crosssection.greatest, "The greatest value."),
    "cs_median": _bar(crosssection.median, "The median."),
    "cs_quantile": _bar(crosssection.quantile, "A quantile, linearly interpolated.", _SHARE),
    "daily": _period("day"),
    "weekly": _period("week"),
    "monthly": _period("month"),
    "year": _clock("year", "The year."),
    "month": _clock("month", "The month, 1 to 12."),
    "day": _clock("day", "The day of the month."),
    "weekday": _clock("weekday", "1 for Monday, to 7 for Sunday."),
    "hour": _clock("hour", 'The hour of the timestamp: UTC, or as in `hour("Europe/Paris")`.'),
    "minute": _clock("minute", "The minute of the timestamp."),
    "bars_to_month_end": _countdown("us", "The bars left in the month; 0 on its last."),
    "days_to_month_end": _countdown("D", "The trading days left in the month; 0 on its last."),
}
