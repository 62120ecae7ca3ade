"""A table of prices or returns as a Panel of total-return prices."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from netedge.core.arrays import Bools, Floats, last_true
from netedge.core.errors import InputError, listing
from netedge.core.progress import Warn
from netedge.data import adjust
from netedge.data.actions import EVENTS, read_actions
from netedge.data.bar_periods import dated_at_ends, require_shared_dates
from netedge.data.forward_returns import as_bars
from netedge.data.grids import one_spelling, to_grids
from netedge.data.panel import Panel
from netedge.data.readers.names import BAR_FIELDS, FRED_YIELD, FRENCH_MISSING, KEYS, RETURNS, key_of
from netedge.data.readers.rows import WRITTEN_TIME
from netedge.data.readers.tables import (
    LongTable,
    Request,
    missing_column,
    read,
    refuse_conflicts,
    symbols_of,
)
from netedge.data.settings import PriceSource
from netedge.data.total_return import FACTORS, total_return

_REQUEST = Request(
    required=["timestamp"],
    optional=[*BAR_FIELDS, "raw_close", *RETURNS, "delisting_return", *EVENTS, *FACTORS],
    wide_as="value",
    is_bars=True,
    lenient=True,
)
_ALWAYS_READ = {*KEYS, WRITTEN_TIME, "value", *_REQUEST.optional} - {"open", "high", "low"}
_CLOSES = {"close", "adj_close", "raw_close"}
_CRSP_PRICES = ("prc", "dlyprc", "mthprc")
_NO_STAMP = "With no stamp set, a bar sees other files only up to its own timestamp."
_MISSING_CODES = [-55.0, -66.0, -77.0, -88.0, -99.0]  # CRSP's, among fractions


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
        has_row = panel.priced
        if panel.implied is not None:
            has_row = has_row & ~panel.implied
            fields["fwd_ret"] = adjust.returns_ahead(panel.close)
        bars, columns = np.nonzero(has_row)
        keys = {"timestamp": panel.time_column(bars), "symbol": panel.symbol_column(columns)}
        values = {name: grid[has_row] for name, grid in fields.items()}
        return pl.DataFrame({**keys, **values}, nan_to_null=True)


def read_prices(
    source: PriceSource,
    warn: Warn,
    within: pl.Expr | None = None,
    choose: Callable[[list[str]], Collection[str]] | None = None,
    uses: Callable[[str], bool] = lambda field: True,
) -> Prices:
    """Only rows `within` some dates are looked at. `choose` picks among their symbols.

    Opens, highs, lows and the user's own columns are read only if the caller `uses` them.
    """

    def is_needed(name: str) -> bool:
        return name in _ALWAYS_READ or uses(name)

    table = read(source, replace(_REQUEST, is_needed=is_needed))
    table.rows = table.rows.select(name for name in table.rows.collect_schema() if is_needed(name))
    for warning in table.warnings:
        warn(warning)
    rows, basis = _with_basis(table, source)
    named = sorted(table.symbols)
    if usual := one_spelling(rows, named, source.path, warn):
        rows = rows.with_columns(pl.col("symbol").cast(pl.String).replace(usual))
        named = sorted(set(named) - set(usual))
    actions = read_actions(rows, table, source, warn)
    rows = rows.drop(EVENTS, strict=False)
    valued = [name for name in ("close", "adj_close", basis) if name in rows.columns]
    has_value = pl.any_horizontal(pl.col(set(valued)).is_not_nan().fill_null(False))
    priced = _kept(rows, has_value)
    symbols = named if priced is rows else symbols_of(priced)
    if unpriced := sorted(set(named) - set(symbols)):
        if len(unpriced) == len(named):
            raise InputError(f"{source.path} has no prices: the column for them is empty.")
        warn(f"{source.path} names symbols that have no prices: {listing(unpriced)}.")
    if (dated := _kept(priced, within)) is not priced:
        symbols = symbols_of(dated)
    wanted = pl.lit(True) if within is None else within
    if choose:
        symbols = sorted(set(symbols) & set(choose(symbols)))
        wanted &= pl.col("symbol").is_in(symbols)
    endings = _delisting_returns(rows, wanted, source)
    rows = (_kept(dated, wanted) if choose else dated).drop("delisting_return", strict=False)
    del priced, dated
    if rows.is_empty():
        raise InputError(
            f"{source.path} has no prices to use. Check data.start, data.end and "
            "evaluation.holdout_start against its dates."
        )
    intraday, complete_at = rows.schema["timestamp"] != pl.Date, None
    if WRITTEN_TIME in rows.columns:
        earliest = rows.group_by("timestamp").agg(pl.min(WRITTEN_TIME)).sort("timestamp")
        complete_at, rows = earliest[WRITTEN_TIME].to_numpy(), rows.drop(WRITTEN_TIME)
    grids = to_grids(rows, symbols, source)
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
        has_share_prices=bool(_CLOSES & grids.fields.keys()),
    )
    _refuse_impossible(panel, basis, table, source)
    given = grids.fields.get("ret") if basis == "ret" else None
    total = total_return(grids, basis, actions, source, warn, intraday=intraday)
    table.notes.append(f"Total-return prices are {total.how}.")
    as_traded = total.levels_as_traded or key_of(table.columns.get("close", "")) in _CRSP_PRICES
    panel = replace(panel, fields=total.fields, levels_as_traded=as_traded)
    panel = _with_endings(
        panel if total.forward is None else as_bars(panel, total.forward), endings
    )
    first = np.full(len(panel.symbols), np.nan)
    if given is not None:
        first = adjust.first_values(given, panel.close)
    panel = _stamped(panel, table, source) if intraday else _dated(panel, table, source, within)
    return Prices(panel, first, tuple(named), table.columns, table.notes)


def _kept(rows: pl.DataFrame, condition: pl.Expr | None) -> pl.DataFrame:
    """As `filter`, but with no copy where every row passes."""
    if condition is None or rows.lazy().select(condition.all()).collect().item():
        return rows
    return rows.filter(condition)


def _with_basis(table: LongTable, source: PriceSource) -> tuple[pl.DataFrame, str]:
    """The numeric columns, and the one that decides returns: `close`, `ret` or `fwd_ret`."""
    keys = pl.selectors.by_name(*KEYS, WRITTEN_TIME, require_all=False)
    rows = table.rows.select(keys | pl.selectors.numeric() | pl.selectors.boolean()).collect()
    table.rows = pl.LazyFrame()  # so that the rows can be freed once they are in arrays
    as_returns = source.values in ("returns", "percent_returns")
    if table.has_unnamed:
        _refuse_rates(table, source)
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
        codes = FRENCH_MISSING if in_percent else _MISSING_CODES
        value = pl.col(name).cast(pl.Float64).replace(codes, None)
        rows = rows.with_columns(value / 100 if in_percent else value)
    return rows, returns[0 if has_prices else -1]


def _refuse_rates(table: LongTable, source: PriceSource) -> None:
    if source.values:
        return
    if "value" in table.percents:
        raise InputError(
            f"{source.path} has percent signs, so it cannot hold prices. If it holds returns, set "
            "values: percent_returns beside the path."
        )
    if yields := [symbol for symbol in sorted(table.symbols) if FRED_YIELD.fullmatch(symbol)]:
        raise InputError(
            f"{source.path}: {yields[0]} is FRED's name for an interest rate, which is no price. "
            "Give it as data.risk_free or data.features; if it is a price, set values: prices."
        )


def _refuse_impossible(panel: Panel, basis: str, table: LongTable, source: PriceSource) -> None:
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


def _delisting_returns(
    rows: pl.DataFrame, wanted: pl.Expr, source: PriceSource
) -> pl.DataFrame | None:
    if "delisting_return" not in rows.columns:
        return None
    loss = pl.col("delisting_return").cast(pl.Float64).fill_nan(None).replace(_MISSING_CODES, None)
    loss = loss / 100 if source.values == "percent_returns" else loss
    endings = (
        rows.filter(wanted).select("timestamp", pl.col("symbol").cast(pl.String), loss).drop_nulls()
    )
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
    if (worthless := panel.close == 0).any():
        panel.delisting_return[worthless.any(axis=0)] = -1
        for grid in panel.fields.values():
            grid[worthless] = np.nan
    if endings is None:
        return panel
    last_row = panel.last_priced
    if panel.implied is not None:
        last_row = last_true(panel.priced & ~panel.implied)[-1].astype(np.int64)
    columns = {symbol: column for column, symbol in enumerate(panel.symbols)}
    losses = np.full(len(columns), np.nan)
    for when, symbol, loss in endings.rows():
        column = columns.get(symbol)
        if column is not None and when >= panel.timestamps[last_row[column]]:
            losses[column] = loss
    return panel.with_endings(np.where(panel.delisting_return == -1, np.nan, losses))


def _dated(panel: Panel, table: LongTable, source: PriceSource, within: pl.Expr | None) -> Panel:
    if source.stamp == "close" or panel.from_forward_returns:
        return panel
    if (moved := dated_at_ends(panel)) is panel:
        return panel
    table.notes.append(
        "Bars that are dated by the first day of their week or month hold its last close, and are "
        "dated by its last day. If the close is that of the written date, set stamp: close."
    )
    if not (n_bars := _kept(pl.DataFrame({"timestamp": moved.timestamps}), within).height):
        raise InputError(f"{source.path} has no bar that ends within the dates that are read.")
    return moved.window(range(n_bars))


def _stamped(panel: Panel, table: LongTable, source: PriceSource) -> Panel:
    require_shared_dates(panel, source.path)
    at_open = key_of(table.columns["timestamp"]) == "opentime"
    stamp = source.stamp or ("open" if at_open else None)
    zone = " They name no zone, so they are taken as UTC; see timezone." * (table.zone == "none")
    marks = f"They mark each bar's {stamp}." if stamp else _NO_STAMP
    table.notes.append(f"Times are kept in UTC.{zone} {marks}")
    return (
        replace(panel, complete_at=panel.timestamps + panel.spacing) if stamp == "open" else panel
    )
