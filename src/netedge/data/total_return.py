"""Which of a file's prices, returns and corporate actions make its total-return prices."""

from dataclasses import dataclass

import numpy as np

from netedge.core.arrays import Floats, divide, finite, forward_fill
from netedge.core.errors import InputError, listing
from netedge.core.progress import Warn
from netedge.data import adjust
from netedge.data.actions import Actions
from netedge.data.grids import Grids
from netedge.data.readers.names import RETURNS
from netedge.data.settings import PriceSource

FACTORS = ("price_factor", "adj_factor", "pre_close")
"""Columns that tell how a close as traded is to be adjusted."""

_WITHIN_BAR = ("open", "high", "low")
_SPLITS = np.log([1.5, *range(2, 11), 15, 20, 25, 30, 40, 50, 100])


@dataclass(frozen=True, eq=False)
class TotalReturn:
    fields: dict[str, Floats]
    """Open, high, low and close share one factor on each bar. `raw_close` is as traded."""
    forward: Floats | None
    """A `fwd_ret` file's returns, which no field holds."""
    levels_as_traded: bool
    how: str


def total_return(
    grids: Grids, basis: str, actions: Actions, source: PriceSource, warn: Warn, *, intraday: bool
) -> TotalReturn:
    """`basis` is the column that decides returns: `close`, `ret` or `fwd_ret`."""
    fields = dict(grids.fields)
    returns = {name: fields.pop(name) for name in RETURNS if name in fields}
    factors = {name: fields.pop(name) for name in FACTORS if name in fields}
    plain, adjusted = fields.pop("close", None), fields.pop("adj_close", None)
    by_factor = None if plain is None else _by_factor(plain, factors, source, warn)
    adds_dividends = source.adjusted is False or (actions.from_yahoo and intraday)
    if basis != "close":
        close = _compounded(basis, returns, plain if by_factor is None else by_factor, source)
        how = "the returns, compounded"
    elif adjusted is not None and (plain is None or not np.isnan(adjusted).all(axis=0).any()):
        close, how = adjusted, "the adjusted close, with open, high and low scaled to match"
    else:
        assert plain is not None
        close = plain if by_factor is None else by_factor
        if by_factor is None and actions.splits is not None:
            close = plain * actions.shown_splits(grids, plain, source)
        # CRSP's factor is for splits alone. The others allow for dividends too.
        if actions.dividends is not None and (by_factor is None or "price_factor" in factors):
            close = close * _for_dividends(plain, grids, actions, source, adds=adds_dividends)
        how = "the close, adjusted for the file's splits or dividends"
        if close is plain or np.array_equal(close, plain, equal_nan=True):
            close, how = plain, "the close, taken as already adjusted"
        if adjusted is not None and (has_own := ~np.isnan(adjusted).all(axis=0)).any():
            without = listing(grids.symbols[column] for column in np.flatnonzero(~has_own))
            warn(f"{source.path} has no adjusted close for {without}, so their close is used.")
            close, how = np.where(has_own, adjusted, close), "the adjusted close where there is one"
    if basis == "close":
        _warn_of_unused(returns, close, source, warn)

    traded = fields.pop("raw_close", None)
    as_traded = source.adjusted is False or traded is not None or by_factor is not None
    if plain is None:
        as_traded |= adjusted is None  # returns alone, which start from 1
        _drop_unadjusted(fields, close, source, warn)
        plain = close
    elif traded is None and by_factor is None:
        if (later := actions.later_splits(grids, plain)) is not None:
            traded = plain * later
            if "volume" in fields:
                fields["volume"] /= later
        pays = actions.dividends is not None and actions.dividends.height > 0
        holds_dividends = pays and adjusted is None and basis == "close" and not adds_dividends
        if actions.splits is not None:
            as_traded |= not holds_dividends
        as_traded = as_traded or (close is not plain and _shows_a_split(plain, close))
    traded = plain if traded is None else traded
    if close is not traded:
        close = adjust.anchored(close, traded)
        factor = divide(close, plain)
        for name in fields.keys() & _WITHIN_BAR:
            fields[name] *= factor
    for grid in fields.values():
        finite(grid)
    forward = returns["fwd_ret"] if basis == "fwd_ret" else None
    return TotalReturn({"close": close, **fields, "raw_close": traded}, forward, as_traded, how)


def _compounded(
    basis: str, returns: dict[str, Floats], close: Floats | None, source: PriceSource
) -> Floats:
    if basis == "ret":
        return adjust.from_returns(returns["ret"], close)
    close = adjust.from_forward_returns(returns["fwd_ret"])
    if "ret" in returns and _share_apart(returns["ret"], adjust.simple_returns(close)) > 0.5:
        raise InputError(
            f"{source.path}: fwd_ret is not the next row's ret, so they cannot both be one "
            "bar's return. Beside the path, set ignore: fwd_ret or ignore: ret."
        )
    return close


def _by_factor(
    close: Floats, factors: dict[str, Floats], source: PriceSource, warn: Warn
) -> Floats | None:
    """The close as one of `FACTORS` adjusts it. None if the file has none that is of use."""
    for name, given in factors.items():
        factor = np.where(given > 0, given, np.nan)
        if np.isnan(factor).all():
            continue
        if name == "pre_close":  # the close before, less what went ex on this bar
            steps = np.nan_to_num(divide(adjust.previous(close), factor), nan=1.0)
            if np.count_nonzero(np.abs(steps - 1) > 1e-3) <= max(np.isfinite(close).sum() / 2, 2):
                return close * steps.cumprod(axis=0)
            warn(f"{source.path}: pre_close is seldom the close of the row before, so is not used.")
            continue
        factor = forward_fill(factor)
        factor = np.where(np.isnan(factor), adjust.first_values(factor, factor), factor)
        factor = np.nan_to_num(1 / factor if name == "price_factor" else factor, nan=1.0)
        splits = np.abs(np.log1p(adjust.simple_returns(factor))) > _SPLITS[0] / 2
        before, after = (np.abs(adjust.simple_returns(x)[splits]) for x in (close, close * factor))
        if np.nansum(after) <= np.nansum(before):
            return close * factor
        warn(f"{source.path}: its close already allows for {name}, which is not applied again.")
    return None


def _for_dividends(
    close: Floats, grids: Grids, actions: Actions, source: PriceSource, *, adds: bool
) -> Floats | float:
    """What the close is multiplied by. Yahoo adjusts its daily closes, but not intraday ones."""
    if not (paid := actions.dividend_grid(grids, close)).any():
        return 1.0
    if adds:
        return adjust.reinvested(paid, close, grids.fields.get("open"))
    if source.adjusted is None and not actions.from_yahoo:
        raise InputError(
            f"{source.path} has dividends but no adjusted close, so its close may or may not "
            "allow for them. Beside the path, set adjusted: false to add them, or adjusted: "
            "true if they are in it."
        )
    return 1.0


def _drop_unadjusted(
    fields: dict[str, Floats], close: Floats, source: PriceSource, warn: Warn
) -> None:
    """With no plain close to scale them by, they stay only if the range shows them adjusted."""
    if not (names := [name for name in _WITHIN_BAR if name in fields]):
        return
    if "high" in fields and "low" in fields:
        outside = (close > fields["high"] * 1.0001) | (close < fields["low"] * 0.9999)
        if (outside.sum(axis=0) <= 0.01 * np.isfinite(close).sum(axis=0)).all():
            return
    for name in names:
        del fields[name]
    warn(
        f"{source.path} has no plain close by which to adjust its {listing(names)}, so only closes "
        "are used. Add that column; or, if they are adjusted already, call the adjusted close "
        "close."
    )


def _shows_a_split(plain: Floats, adjusted: Floats) -> bool:
    """Whether the plain close ever falls by a split. If not, it may be adjusted for splits too."""
    steps = adjust.simple_returns(divide(adjusted, plain))
    sizes = np.abs(np.log1p(steps[(np.abs(steps) > 0.3) & (steps > -1)]))
    return bool((np.abs(sizes[:, None] - _SPLITS) < 0.005).any())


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
