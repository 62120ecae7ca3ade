"""The arithmetic between prices, returns and corporate actions.

Arrays are (bars, symbols). What is adjusted here is adjusted forward from the first bar, so that a
later split or dividend changes no earlier price.
"""

from collections.abc import Mapping

import numpy as np

from netedge.core.arrays import Floats, divide, forward_fill


def previous(values: Floats) -> Floats:
    """Each symbol's latest value before each bar."""
    before = np.full(values.shape, np.nan)
    before[1:] = forward_fill(values, ~np.isnan(values))[:-1]
    return before


def simple_returns(close: Floats) -> Floats:
    """From each symbol's previous price, across any gap."""
    return divide(close, previous(close)) - 1


def returns_ahead(close: Floats) -> Floats:
    """To each symbol's next price."""
    return divide(previous(close[::-1])[::-1], close) - 1


def first_values(values: Floats, present: Floats) -> Floats:
    """(symbols,) the value on the first bar on which `present` is not missing."""
    first: Floats = values[(~np.isnan(present)).argmax(axis=0), np.arange(values.shape[1])]
    return first


def from_returns(returns: Floats, close: Floats | None) -> Floats:
    """Where a return is missing, the change in `close` stands in. Its first value is the start."""
    if close is None:
        return _compounded(returns)
    returns = np.where(np.isnan(returns), simple_returns(close), returns)
    level = _compounded(np.where(np.isnan(returns) & ~np.isnan(close), 0, returns))
    return level * np.nan_to_num(first_values(divide(close, level), close), nan=1.0)


def from_forward_returns(returns: Floats) -> Floats:
    """A row's own forward return is not yet part of its close."""
    before = np.nan_to_num(previous(_compounded(returns)), nan=1.0)
    return np.where(np.isnan(returns), np.nan, before)


def with_actions(close: Floats, actions: Mapping[str, Floats]) -> Floats:
    """`close` with its `dividend`s reinvested, and each `split` undone that still shows in it.

    A price of 100 and then 51 shows a split of 2; one of 50 and then 51 already allows for it.
    """
    growth = np.ones(close.shape)
    if "split" in actions:
        ratio = np.where(actions["split"] > 0, actions["split"], 1.0)
        move = np.log1p(simple_returns(close))
        shows = np.abs(move + np.log(ratio)) < np.abs(move)
        growth[shows] = ratio[shows]
    if "dividend" in actions:
        growth *= 1 + np.nan_to_num(divide(actions["dividend"], close))
    return close * growth.cumprod(axis=0) if (growth != 1).any() else close


def _compounded(returns: Floats) -> Floats:
    return np.where(np.isnan(returns), np.nan, np.nancumprod(1 + returns, axis=0))
