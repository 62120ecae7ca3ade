"""The risk-free rate, bar by bar."""

import numpy as np
import polars as pl

from netedge.core.arrays import Floats, Times
from netedge.core.errors import InputError, listing
from netedge.core.progress import Warn
from netedge.data.joins import moments
from netedge.data.panel import DAY, Panel, usual_gap
from netedge.data.readers.names import FRED_YIELD, key_of
from netedge.data.readers.tables import LongTable, Request, read, refuse_conflicts
from netedge.data.settings import RateSource, RateUnit


def read_rates(risk_free: float | RateSource | None, panel: Panel, warn: Warn) -> Floats:
    """(bars,) the yearly rate earned into each bar: the latest that the bar before it knew."""
    if not isinstance(risk_free, RateSource):
        return np.full(panel.n_bars, risk_free or 0.0)
    source, path = risk_free, risk_free.path
    table = read(source, Request(["timestamp"], ["rate"]))
    column, unit = _column_and_unit(table, source)
    rate = pl.selectors.by_name(column).cast(pl.Float64).fill_nan(None).alias("rate")
    rows = table.rows.select("timestamp", rate).drop_nulls().sort("timestamp").collect()
    refuse_conflicts(rows, source)
    known, bar_times = moments(rows["timestamp"], None, source, panel)
    count = int(np.searchsorted(known, bar_times[-1], side="right"))
    if not count:
        raise InputError(f"{path} has no rate on or before the last bar, {panel.when(-1)}.")
    known, rates = known[:count], rows["rate"].to_numpy()[:count]
    if unit.startswith("percent") and column not in table.percents:
        rates = rates / 100
    if unit.endswith("period"):
        rates = rates * _periods_a_year(known)
    if (largest := np.abs(rates).max()) >= 1:
        raise InputError(
            f"{path}: read as {unit}, {column} reaches {largest:.0%} a year. Beside the path, set "
            "unit, such as unit: percent_a_year."
        )
    if largest > 0.25 and not source.unit:
        warn(f"{path}: read as {unit}, {column} reaches {largest:.0%} a year. If wrong, set unit.")
    just_before = bar_times[0] - np.timedelta64(1, "us")
    latest = np.searchsorted(known, np.append(just_before, bar_times[:-1]), side="right") - 1
    if (latest[1:] < 0).any():
        first = min(int(np.count_nonzero(latest < 0)), panel.n_bars - 1)
        warn(f"{path} starts after the prices, so cash earns 0 before {panel.when(first)}.")
    if bar_times[-1] - known[-1] > max(3 * usual_gap(np.diff(known)), 31 * DAY) and count > 1:
        warn(f"{path} has no rate after {rows['timestamp'][count - 1]}, so that one is kept.")
    return np.where(latest >= 0, rates[latest], 0.0)


def _column_and_unit(table: LongTable, source: RateSource) -> tuple[str, RateUnit]:
    """By names alone. Sizes cannot tell: 0.05 was a yield in percent for years."""
    names = table.rows.select(pl.selectors.numeric()).collect_schema().names()
    candidates = (
        [n for n in names if n == "rate"] or [n for n in names if key_of(n) == "rf"] or names
    )
    if len(candidates) != 1:
        raise InputError(
            f"{source.path} needs one column of rates; it has {listing(table.header, 12)}. "
            "Beside the path, set columns: {rate: NAME}."
        )
    (column,) = candidates
    called = table.columns.get(column, column)
    if source.unit:
        return column, source.unit
    if FRED_YIELD.fullmatch(called.upper()) or column in table.percents or "%" in called:
        return column, "percent_a_year"
    if key_of(called) == "rf" and "Mkt-RF" in table.header:
        return column, "percent_a_period"
    if called.strip().lower() == "rate":
        return column, "fraction_a_year"
    raise InputError(
        f"{source.path} does not say what unit {called} is in. Beside the path, set unit to "
        "percent_a_year, fraction_a_year, percent_a_period or fraction_a_period."
    )


def _periods_a_year(times: Times) -> float:
    days_apart = float(usual_gap(np.diff(times)) / DAY)
    if days_apart == 1 and np.is_busday(times.astype("datetime64[D]")).mean() > 0.85:
        return 252
    return max(round(365 / days_apart), 1)
