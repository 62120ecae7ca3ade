"""A table of prices or returns as a Panel of total-return prices."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from netedge.core.arrays import Bools, Floats, divide, finite
from netedge.core.errors import InputError, listing
from netedge.core.journal import Warn
from netedge.core.panel import Panel
from netedge.data import adjust
from netedge.data.cells import WRITTEN_TIME
from netedge.data.grids import Grids, one_spelling, to_grids
from netedge.data.names import BAR_FIELDS, FRED_YIELD, KEYS, RETURNS, key_of
from netedge.data.settings import PriceSource
from netedge.data.tables import Request, Table, missing_column, read, refuse_conflicts

_ACTIONS = ("dividend", "split", "price_factor")
_REQUEST = Request(
    required=["timestamp"],
    optional=[*BAR_FIELDS, "raw_close", *RETURNS, "delisting_return", *_ACTIONS],
    wide_as="value",
    is_bars=True,
    lenient=True,
)
_CRSP_PRICES = ("prc", "dlyprc", "mthprc")
_NO_STAMP = "With no stamp set, a bar sees other files only up to its own timestamp."
_MISSING_CODES = [-55.0, -66.0, -77.0, -88.0, -99.0]  # CRSP's, among fractions
_MISSING_PERCENTS = [-99.99, -999.0]  # Ken French's


@dataclass(frozen=True, eq=False)
class Prices:
    panel: Panel
    first_return: Floats
    """(symbols,) the return into the first price, where the file gives one."""
    named: tuple[str, ...]
    """Every symbol of the file, whether or not it has a price in the panel."""
    columns: dict[str, str]
    """What the file calls each column that has a meaning."""
    notes: list[str]
    """How the file was understood."""

    def long_table(self) -> pl.DataFrame:
        """A row for each price. A symbol's last `ret` includes its delisting return."""
        panel = self.panel
        returns = adjust.simple_returns(panel.close)
        every = np.arange(len(panel.symbols))
        returns[panel.priced.argmax(axis=0), every] = self.first_return
        fields = {"close": panel.close, "ret": returns, **panel.fields}
        if (ended := np.flatnonzero(~np.isnan(panel.delisting_return))).size:
            last, loss = (panel.last_priced[ended], ended), panel.delisting_return[ended]
            returns[last] = (1 + np.nan_to_num(returns[last])) * (1 + loss) - 1
            fields["delisting_return"] = np.full(returns.shape, np.nan)
            fields["delisting_return"][last] = loss
        if panel.forward_return is not None:
            fields["fwd_ret"] = panel.forward_return
        bars, columns = np.nonzero(panel.priced)
        keys = {"timestamp": panel.time_column(bars), "symbol": panel.symbol_column(columns)}
        values = {name: grid[panel.priced] for name, grid in fields.items()}
        return pl.DataFrame({**keys, **values}, nan_to_null=True)


def read_prices(
    source: PriceSource,
    warn: Warn,
    within: pl.Expr | None = None,
    choose: Callable[[list[str]], Collection[str]] | None = None,
) -> Prices:
    """Only rows `within` some dates are looked at. `choose` picks among their symbols."""
    table = read(source, _REQUEST)
    for warning in table.warnings:
        warn(warning)
    rows, basis = _with_basis(table, source)
    named = _symbols(rows)
    if usual := one_spelling(rows, named, source.path, warn):
        rows = rows.with_columns(pl.col("symbol").cast(pl.String).replace(usual))
        named = sorted(set(named) - set(usual))
    valued = [name for name in ("close", "adj_close", basis) if name in rows.columns]
    has_value = pl.any_horizontal(pl.col(set(valued)).is_not_nan().fill_null(False))
    if unpriced := sorted(set(named) - set(_symbols(rows, has_value))):
        if len(unpriced) == len(named):
            raise InputError(f"{source.path} has no prices: the column for them is empty.")
        warn(f"{source.path} names symbols that have no prices: {listing(unpriced)}.")
    rows = _kept(rows, within)
    if choose:
        rows = _kept(rows, pl.col("symbol").is_in(list(choose(_symbols(rows, has_value)))))
    endings = _delisting_returns(rows, source)
    rows = _kept(rows, has_value).drop("delisting_return", strict=False)
    if rows.is_empty():
        raise InputError(
            f"{source.path} has no prices to use. Check data.start, data.end and "
            "evaluation.holdout_start against its dates."
        )
    intraday, complete_at = rows.schema["timestamp"] != pl.Date, None
    if WRITTEN_TIME in rows.columns:
        earliest = rows.group_by("timestamp").agg(pl.min(WRITTEN_TIME)).sort("timestamp")
        complete_at, rows = earliest[WRITTEN_TIME].to_numpy(), rows.drop(WRITTEN_TIME)
    grids = to_grids(rows, source)
    del rows
    if grids.merged:
        table.notes.append(f"{grids.merged:,} rows repeat others exactly, and were merged.")
    panel = Panel(
        timestamps=grids.timestamps,
        intraday=intraday,
        symbols=grids.symbols,
        fields=grids.fields,
        delisting_return=np.full(len(grids.symbols), np.nan),
        complete_at=complete_at,
        zone=table.zone,
    )
    _refuse_impossible(panel, basis, table, source)
    given = grids.fields.get("ret") if basis == "ret" else None
    fields, forward = _total_return(grids, basis, table, source, warn)
    panel = _with_endings(replace(panel, fields=fields, forward_return=forward), endings)
    first = np.full(len(panel.symbols), np.nan)
    if given is not None:
        first = adjust.first_values(given, panel.close)
    return Prices(_stamped(panel, table, source), first, tuple(named), table.columns, table.notes)


def _symbols(rows: pl.DataFrame, condition: pl.Expr | None = None) -> list[str]:
    symbols = _kept(rows, condition).lazy().select(pl.col("symbol").unique()).collect()
    return symbols["symbol"].cast(pl.String).sort().to_list()


def _kept(rows: pl.DataFrame, condition: pl.Expr | None) -> pl.DataFrame:
    """As `filter`, but with no copy where every row passes."""
    if condition is None or rows.lazy().select(condition.all()).collect().item():
        return rows
    return rows.filter(condition)


def _with_basis(table: Table, source: PriceSource) -> tuple[pl.DataFrame, str]:
    """The numeric columns, and the one that decides returns: `close`, `ret` or `fwd_ret`."""
    keys = pl.selectors.by_name(*KEYS, WRITTEN_TIME, require_all=False)
    rows = table.rows.select(keys | pl.selectors.numeric() | pl.selectors.boolean()).collect()
    table.rows = pl.LazyFrame()  # so that the rows can be freed once they are in arrays
    as_returns = source.values in ("returns", "percent_returns")
    if table.has_unnamed:
        _refuse_rates(rows, table, source)
        name = "ret" if as_returns else "close"
        merged = pl.coalesce(pl.selectors.by_name(name, "value", require_all=False)).alias(name)
        rows = rows.with_columns(merged).drop("value")
        table.percents |= {name} if "value" in table.percents else set()
        table.notes.append(f"Its values are taken as {source.values or 'prices'}.")
    is_crsp = key_of(table.columns.get("close", "")) in _CRSP_PRICES
    if is_crsp:  # negative for a bid-ask midpoint, and zero for none
        prices = pl.selectors.by_name("open", "high", "low", "close", require_all=False)
        rows = rows.with_columns(prices.abs().replace(0, None))
    has_prices = bool({"close", "adj_close"} & set(rows.columns))
    returns = [name for name in RETURNS if name in rows.columns]
    if has_prices and not as_returns and not (is_crsp and "ret" in returns and not source.values):
        return rows, "close"
    if not returns or source.values == "prices":
        wanted = "ret" if as_returns else "close"
        raise InputError(missing_column(wanted, source.path, table.header))
    for name in returns:
        in_percent = source.values == "percent_returns" and name not in table.percents
        codes = _MISSING_PERCENTS if in_percent else _MISSING_CODES
        value = pl.col(name).cast(pl.Float64).replace(codes, None)
        rows = rows.with_columns(value / 100 if in_percent else value)
    return rows, returns[0 if has_prices else -1]


def _refuse_rates(rows: pl.DataFrame, table: Table, source: PriceSource) -> None:
    if source.values:
        return
    if "value" in table.percents:
        raise InputError(
            f"{source.path} has percent signs, so it cannot hold prices. If it holds returns, set "
            "values: percent_returns beside the path."
        )
    if yields := [symbol for symbol in _symbols(rows) if FRED_YIELD.fullmatch(symbol)]:
        raise InputError(
            f"{source.path}: {yields[0]} is FRED's name for an interest rate, which is no price. "
            "Give it as data.risk_free or data.features; if it is a price, set values: prices."
        )


def _refuse_impossible(panel: Panel, basis: str, table: Table, source: PriceSource) -> None:
    def named(grid: Floats, bad: Bools) -> str:
        cells = np.argwhere(bad)
        some = (f"{panel.symbols[s]} on {panel.when(b)} ({grid[b, s]:g})" for b, s in cells[:5])
        return ", ".join(some) + (f" and {len(cells) - 5:,} more" if len(cells) > 5 else "")

    for name in ("close", "adj_close"):
        grid = panel.fields.get(name)
        if grid is None or not (bad := (grid <= 0) | (grid == np.inf)).any():
            continue
        cure = "Correct those rows, or remove them to leave a gap."
        if table.has_unnamed or 10 * bad.sum() > np.count_nonzero(~np.isnan(grid)):
            cure += (
                " If these are not prices but returns, set values: returns or values: "
                "percent_returns beside the path (for bt check, --values)."
            )
        raise InputError(
            f"{source.path} has a close of zero or less, or an infinite one: "
            f"{named(grid, bad)}. {cure}"
        )
    if basis == "close":
        return
    grid = panel.fields[basis]
    if (bad := (grid < -1) | np.isinf(grid)).any():
        cure = "If they are in percent, set values: percent_returns beside the path."
        raise InputError(
            f"{source.path} has returns below -100%, or infinite ones: {named(grid, bad)}. "
            + ("Correct those rows." if source.values == "percent_returns" else cure)
        )
    if (bad := (adjust.previous(np.where(grid == -1, grid, np.nan)) == -1) & ~np.isnan(grid)).any():
        raise InputError(
            f"{source.path} has returns after one of -100%, which leaves nothing to earn them: "
            f"{named(grid, bad)}. If they are in percent, set values: percent_returns."
        )


def _total_return(
    grids: Grids, basis: str, table: Table, source: PriceSource, warn: Warn
) -> tuple[dict[str, Floats], Floats | None]:
    """The panel's fields, and its forward returns. No return is left among the fields."""
    fields, forward = dict(grids.fields), None
    returns = {name: fields.pop(name) for name in RETURNS if name in fields}
    actions = {name: fields.pop(name) for name in _ACTIONS if name in fields}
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
    table: Table,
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


def _delisting_returns(rows: pl.DataFrame, source: PriceSource) -> pl.DataFrame | None:
    if "delisting_return" not in rows.columns:
        return None
    loss = pl.col("delisting_return").cast(pl.Float64).fill_nan(None).replace(_MISSING_CODES, None)
    loss = loss / 100 if source.values == "percent_returns" else loss
    endings = rows.select("timestamp", pl.col("symbol").cast(pl.String), loss).drop_nulls()
    refuse_conflicts(endings, source)
    if (bad := endings.filter(~pl.col("delisting_return").is_between(-1, 1e6))).height:
        when, symbol, value = bad.sort(KEYS).row(0)
        raise InputError(
            f"{source.path}: the delisting return of {symbol} on {when} is {value:g}. Give it as "
            "a fraction of -1 or more."
        )
    return endings.sort("timestamp").with_columns(pl.col("timestamp").cast(pl.Datetime("us")))


def _with_endings(panel: Panel, endings: pl.DataFrame | None) -> Panel:
    """A delisting return counts if no price follows it. A return of -100% is one too."""
    losses = panel.delisting_return
    if (worthless := panel.close == 0).any():
        losses[worthless.any(axis=0)] = -1
        for grid in panel.fields.values():
            grid[worthless] = np.nan
    columns = {symbol: column for column, symbol in enumerate(panel.symbols)}
    for when, symbol, loss in endings.rows() if endings is not None else ():
        column = columns.get(symbol)
        if column is not None and when >= panel.timestamps[panel.last_priced[column]]:
            losses[column] = -1 if losses[column] == -1 else loss
    return panel


def _stamped(panel: Panel, table: Table, source: PriceSource) -> Panel:
    if not panel.intraday:
        return panel
    at_open = key_of(table.columns["timestamp"]) == "opentime"
    stamp = source.stamp or ("open" if at_open else None)
    zone = " They name no zone, so they are taken as UTC; see timezone." * (table.zone == "none")
    marks = f"They mark each bar's {stamp}." if stamp else _NO_STAMP
    table.notes.append(f"Times are kept in UTC.{zone} {marks}")
    return (
        replace(panel, complete_at=panel.timestamps + panel.spacing) if stamp == "open" else panel
    )
