"""How we write what other tools call by another name, for messages about unknown names.

The dialects are the 101 formulaic alphas (Kakushadze, 2016), qlib, pandas and charting programs.
"""

import re
from collections.abc import Iterable

from netedge.core.errors import suggest

_FUNCTIONS = {
    "lag(x, n)": "delay ts_delay ref shift",
    "delta(x, n)": "ts_delta diff change mom",
    "ret(x, n)": "pct_change roc returns",
    "sma(x, n)": "mean ts_mean ma avg average rolling_mean",
    "ema(x, n)": "ewm ewma",
    "wilder(x, n)": "rma smma",
    "decay_linear(x, n)": "wma ts_decay_linear decaylinear",
    "std(x, n)": "stddev stdev ts_std ts_stddev ts_std_dev",
    "var(x, n)": "variance",
    "sum(x, n)": "ts_sum",
    "sum(1 - is_missing(x), n)": "count",
    "product(x, n)": "prod ts_product",
    "min(x, n)": "ts_min tsmin lowest llv",
    "max(x, n)": "ts_max tsmax highest hhv",
    "n - argmax(x, n), since argmax counts back from the latest bar": "ts_argmax idxmax",
    "n - argmin(x, n), since argmin counts back from the latest bar": "ts_argmin idxmin",
    "ts_rank(x, n)": "tsrank percentrank",
    "median(x, n)": "med ts_median",
    "zscore(x, n)": "ts_zscore",
    "corr(x, y, n)": "correlation ts_corr",
    "cov(x, y, n)": "covariance ts_cov ts_covariance",
    "r_squared(x, n)": "rsquare rsqr r2",
    "residual(x, n)": "resi resid",
    "skew(x, n)": "skewness ts_skew",
    "kurt(x, n)": "kurtosis ts_kurt",
    "signed_power(x, y)": "signedpower",
    "x ** y": "power pow",
    "log(x)": "ln",
    "maximum(x, y)": "greater",
    "minimum(x, y)": "less",
    "where(condition, a, b)": "if iff iif if_else ifelse",
    "fill(x, y)": "fillna nz",
    "is_missing(x)": "isna isnan is_nan na",
    "cross_above(x, y)": "crossover cross",
    "cross_below(x, y)": "crossunder",
    "bars_since(condition)": "barssince barslast",
    "value_when(condition, x)": "valuewhen",
    "pct_rank(x)": "cs_rank csrank",
    "bucket(x, n)": "qcut ntile",
    "neutralize(x, by=sector)": "indneutralize group_neutralize neutralise",
    "rank(x, by=sector)": "group_rank",
    "cs_mean(x, by=sector)": "group_mean",
    "sma(close * volume, n)": "adv",
}
_OURS = {name: ours for ours, names in _FUNCTIONS.items() for name in names.split()}

_NAMES = {
    "returns": " Write ret(close, 1).",
    "vwap": " The prices have no such column; (high + low + close) / 3 is the usual stand-in.",
    "cap": " Market values must come from a column of your own, in data.features.",
}

_SIGNS = {
    r"\$": " Write close, not $close.",
    r"\?|\bif\b": " Write where(condition, a, b) for a choice between two values.",
    r"&": " Write 'and', not &.",
    r"\|": " Write 'or', not |.",
    r"\^": " Write **, not ^, for a power.",
    r"\[\s*\d": " Write lag(x, n) for an earlier value.",
}


def function_hint(name: str, known: Iterable[str]) -> str:
    """A sentence, led by a space."""
    if name == "Rank":
        return " qlib's Rank(x, n) is ts_rank(x, n) here, and rank(x) goes across symbols."
    if ours := _OURS.get(name.lower()):
        return f" Write {ours}."
    return suggest(name, known)


def name_hint(name: str, known: Iterable[str]) -> str:
    if days := re.fullmatch(r"adv(\d+)", name):
        return f" Write sma(close * volume, {days[1]})."
    return _NAMES.get(name) or suggest(name, known)


def syntax_hint(text: str) -> str:
    return next((hint for sign, hint in _SIGNS.items() if re.search(sign, text)), "")
