"""The arithmetic between prices, returns and corporate actions.

Arrays are (bars, symbols). What is adjusted here is adjusted forward from the first bar, so that a
later split or dividend changes no earlier price.
"""

import numpy as np

from netedge.core.arrays import Floats, divide, forward_fill


def previous(values: Floats) -> Floats:
    """Each symbol's latest value before each bar."""
    before = np.full(values.shape, np.nan)
    before[1:] = forward_fill(values)[:-1]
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


def reinvested(dividends: Floats, close: Floats, opens: Floats | None) -> Floats:
    """The shares that one share becomes when each dividend buys more on its ex-date.

    They are bought at the open, so that both a seller and a buyer at that open get their due.
    """
    price = close if opens is None else np.where(opens > 0, opens, close)
    shares: Floats = (1 + np.nan_to_num(divide(dividends, price))).cumprod(axis=0)
    return shares


def anchored(close: Floats, traded: Floats) -> Floats:
    """Scaled to each symbol's first price as traded, so that no level knows of a later split."""
    ratio = divide(traded, close)
    return close * np.nan_to_num(first_values(ratio, ratio), nan=1.0)


def _compounded(returns: Floats) -> Floats:
    return np.where(np.isnan(returns), np.nan, np.nancumprod(1 + returns, axis=0))
