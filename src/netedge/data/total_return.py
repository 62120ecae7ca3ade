"""Which of a file's prices, returns and corporate actions make its total-return prices."""

import numpy as np

from netedge.core.arrays import Floats, divide, finite
from netedge.core.errors import InputError, listing
from netedge.core.progress import Warn
from netedge.data import adjust
from netedge.data.grids import Grids
from netedge.data.readers.names import RETURNS, key_of
from netedge.data.readers.tables import LongTable
from netedge.data.settings import PriceSource

ACTIONS = ("dividend", "split", "price_factor")


def total_return(
    grids: Grids, basis: str, table: LongTable, source: PriceSource, warn: Warn
) -> tuple[dict[str, Floats], Floats | None]:
    """The panel's fields, and its forward returns. No return is left among the fields."""
    fields, forward = dict(grids.fields), None
    returns = {name: fields.pop(name) for name in RETURNS if name in fields}
    actions = {name: fields.pop(name) for name in ACTIONS if name in fields}
    raw, adjusted = fields.pop("close", None), fields.pop("adj_close", None)
    split_free = raw
    if raw is not None and "price_factor" in actions:
        split_free = finite(
            raw / np.where(actions["price_factor"] > 0, actions["price_factor"], np.nan)
        )
    if basis == "fwd_ret":
        forward = returns["fwd_ret"]
        close, how = adjust.from_forward_returns(forward), "the forward returns, compounded"
        if "ret" in returns and _share_apart(returns["ret"], adjust.simple_returns(close)) > 0.5:
            raise InputError(
                f"{source.path}: fwd_ret is not the next row's ret, so they cannot both be one "
                "bar's return. Beside the path, set ignore: fwd_ret or ignore: ret."
            )
    elif basis == "ret":
        close, how = adjust.from_returns(returns["ret"], split_free), "the returns, compounded"
    else:
        if split_free is not raw:
            actions.pop("split", None)
        plain = adjusted if split_free is None else split_free
        assert plain is not None
        close, how = _adjusted(plain, adjusted, actions, grids.symbols, table, source, warn)
        _warn_of_unused(returns, close, source, warn)
    table.notes.append(f"Total-return prices are {how}.")
    if raw is None:
        raw = close
    elif close is not raw:
        factor = divide(close, raw)
        for name in fields.keys() & {"open", "high", "low"}:
            fields[name] *= factor
    for grid in fields.values():
        finite(grid)
    return {"close": close, **fields, "raw_close": fields.get("raw_close", raw)}, forward


def _adjusted(
    close: Floats,
    adjusted: Floats | None,
    actions: dict[str, Floats],
    symbols: tuple[str, ...],
    table: LongTable,
    source: PriceSource,
    warn: Warn,
) -> tuple[Floats, str]:
    """Symbol by symbol, since a download that fails leaves an empty adjusted close."""
    has_own = np.zeros(len(symbols), bool) if adjusted is None else ~np.isnan(adjusted).all(axis=0)
    if adjusted is not None and has_own.all():
        return adjusted, "the adjusted close, with open, high and low scaled to match"
    how = "the close, taken as already adjusted"
    if "dividend" in actions:
        from_yfinance = key_of(table.columns.get("split", "")) == "stocksplits"
        if source.adjusted is None and not from_yfinance and (actions["dividend"] > 0).any():
            raise InputError(
                f"{source.path} has dividends but no adjusted close, so its close may or may not "
                "allow for them. Beside the path, set adjusted: false to add them, or adjusted: "
                "true if they are in it."
            )
        if source.adjusted is not False:
            del actions["dividend"]
    if actions and (total := adjust.with_actions(close, actions)) is not close:
        close, how = total, "the close, adjusted for the file's splits or dividends"
    if adjusted is not None and has_own.any():
        without = listing(symbols[column] for column in np.flatnonzero(~has_own))
        warn(f"{source.path} has no adjusted close for {without}, so their close is used.")
        return np.where(has_own, adjusted, close), "the adjusted close where there is one"
    return close, how


def _share_apart(returns: Floats, others: Floats) -> float:
    """Of the cells that both have, the share that differ by more than rounding."""
    apart = np.abs(returns - others)
    return int((apart > 1e-3).sum()) / max(int((~np.isnan(apart)).sum()), 1)


def _warn_of_unused(
    returns: dict[str, Floats], close: Floats, source: PriceSource, warn: Warn
) -> None:
    if source.values or not returns:
        return
    name = next(iter(returns))
    # A last return may include a delisting, which no price shows.
    last = np.isnan(adjust.previous(close[::-1])[::-1])
    own = adjust.simple_returns(close)
    own = np.where(last, np.nan, own if name == "ret" else np.roll(own, -1, axis=0))
    if _share_apart(returns[name], own):
        warn(
            f"{source.path}: {name} differs from the return of its prices, and the prices are "
            "used. Beside the path, set values: returns to use it, or values: prices."
        )
