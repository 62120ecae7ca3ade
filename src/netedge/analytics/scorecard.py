"""The scorecard's tables."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl

from netedge.analytics.attribution import loadings_table
from netedge.analytics.predictions import decay_table, groups_table, predictions_of, ranking_table
from netedge.analytics.tables import reason_column
from netedge.backtest.result import Result
from netedge.backtest.statement import profits_by_fill
from netedge.backtest.study import Study
from netedge.core.arrays import Floats, Ints, finite
from netedge.data.panel import MONTH
from netedge.metrics.metric import Metric
from netedge.metrics.registry import OF_SCORES, SCORECARD_METRICS
from netedge.metrics.statement import Statement
from netedge.metrics.subperiod import Subperiod
from netedge.stats.returns import compounded

_TYPES = {"count": pl.Int64, "time": pl.Int64, "flag": pl.Boolean}


@np.errstate(over="ignore", invalid="ignore")  # money that is too large to state is missing
def scorecard_tables(study: Study, results: Sequence[Result]) -> dict[str, pl.DataFrame]:
    """A table that would have no rows is left out."""
    bars = results[0].simulation.bars
    times = study.panel.time_column(bars)
    folds = [slice(*np.searchsorted(bars, [f.test.start, f.test.stop])) for f in study.folds]
    calendar = _calendar(study, bars)
    parts: defaultdict[str, list[pl.DataFrame]] = defaultdict(list)
    overall, by_fold = [], []
    for result in results:
        statement = result.statement
        predictions, confidence = predictions_of(result), study.experiment.scorecard.confidence
        whole = Subperiod(0, result.performance, statement, predictions, confidence)
        ruin = int(whole.net.argmin()) if result.performance.ruined[0] else math.inf
        overall.append({"strategy": result.name, **_metrics(whole, ruin)})
        for number, fold in enumerate(folds):
            row = _metrics(whole.during(fold), ruin) if len(folds) > 1 else overall[-1]
            by_fold.append({"strategy": result.name, "fold": number, **row})
        tables = {
            "period_returns": _period_returns(whole, calendar),
            "round_trips": _round_trips(study, times, statement),
            "symbol_profits": _symbol_profits(study, statement),
            "group_profits": _group_profits(study, result),
            "ranking": ranking_table(times, predictions),
            "score_groups": groups_table(times, predictions.bars, predictions.quantiles),
        }
        for name, table in tables.items():
            if table is not None and table.height:
                strategy = pl.repeat(result.name, table.height, eager=True).alias("strategy")
                parts[name].append(table.insert_column(0, strategy))
    whole_tables = {
        "scorecard": _scorecard(overall, times),
        "scorecard_folds": _scorecard(by_fold, times),
        **{name: pl.concat(tables) for name, tables in parts.items()},
        "ic_decay": decay_table(study, results),
    }
    if study.dataset.factor_returns:
        whole_tables["factor_loadings"] = loadings_table(
            study, results, study.dataset.factor_returns
        )
    return {name: table for name, table in whole_tables.items() if table.height}


def _metrics(subperiod: Subperiod, ruin: float) -> dict[str, Any]:
    """Every metric, with the reason for each that is undefined. `ruin` is its bar, if any."""
    last = subperiod.first + len(subperiod.net) - 1
    row: dict[str, Any] = {"start": subperiod.first, "end": last}
    has_scores = not np.isnan(subperiod.predictions.scores).all()
    is_idle = not subperiod.statement.holdings.any()

    def ruled_out(metric: Metric) -> str | None:
        if metric.section in OF_SCORES:
            return None if has_scores else "there are no scores"
        if ruin < subperiod.first:
            return "the strategy was ruined earlier"
        return "the strategy was ruined" if metric.void_on_ruin and ruin <= last else None

    undefined = defaultdict(list)
    for name, metric in SCORECARD_METRICS.items():
        value = None if (reason := ruled_out(metric)) else metric.over(subperiod)
        row[name] = None
        if value is not None and math.isfinite(value):
            row[name] = value.item() if hasattr(value, "item") else value
        elif is_idle and not reason and metric.section not in OF_SCORES:
            undefined["nothing was held"].append(name)
        else:
            undefined[reason or metric.why_undefined].append(name)
    notes = (f"No {', '.join(names)}: {reason}." for reason, names in undefined.items())
    return {**row, "notes": " ".join(notes) or None}


def _scorecard(rows: list[dict[str, Any]], times: pl.Series) -> pl.DataFrame:
    units = {"start": "time", "end": "time", "fold": "count"}
    units |= {name: metric.unit for name, metric in SCORECARD_METRICS.items()}

    def column(name: str) -> pl.Series:
        dtype = _TYPES.get(units[name], pl.Float64) if name in units else pl.String
        values = pl.Series(name, [row[name] for row in rows], dtype)
        return times.gather(values).alias(name) if units.get(name) == "time" else values

    return pl.DataFrame([column(name) for name in rows[0]])


def _calendar(study: Study, bars: Ints) -> list[tuple[Ints, dict[str, Any]]]:
    """For years and then months: where each starts among the bars, and its columns."""
    times = study.panel.timestamps[bars]
    first, last = times[[0, -1]].astype("datetime64[M]")
    months = np.arange(first, last + MONTH, MONTH)
    starts = np.searchsorted(times, months.astype(times.dtype))
    has_bars = np.diff(starts, append=len(times)) > 0
    starts, (year, month) = starts[has_bars], np.divmod(months[has_bars].astype(np.int64), 12)
    new_year = np.diff(year, prepend=year[0] - 1) > 0
    no_month = pl.Series([None] * int(new_year.sum()), dtype=pl.Int64)
    return [
        (starts[new_year], {"year": year[new_year] + 1970, "month": no_month}),
        (starts, {"year": year + 1970, "month": month + 1}),
    ]


def _period_returns(whole: Subperiod, calendar: list[tuple[Ints, dict[str, Any]]]) -> pl.DataFrame:
    before_costs, statement = whole.performance.before_costs, whole.statement
    return pl.concat(
        pl.DataFrame(
            {
                **columns,
                "bars": np.diff(starts, append=len(whole.net)),
                "net": compounded(whole.net, starts),
                "gross": compounded(before_costs.gross[0], starts),
                "benchmark": compounded(before_costs.benchmark, starts),
                "pnl": finite(np.add.reduceat(statement.pnl, starts)),
                "fees": np.add.reduceat(statement.fees, starts),
            }
        )
        for starts, columns in calendar
    )


def _round_trips(study: Study, times: pl.Series, statement: Statement) -> pl.DataFrame:
    trips = statement.trips
    return pl.DataFrame(
        {
            "symbol": study.panel.symbol_column(trips.symbol),
            "side": trips.side,
            "entry": study.panel.time_column(trips.entry),
            "exit": times.gather(trips.exit),
            "bars": trips.bars_held,
            "open": trips.is_open,
            "entry_price": trips.entry_price,
            "exit_price": trips.exit_price,
            "exit_reason": reason_column(trips.exit_reason),
            "fees": trips.fees,
            "pnl": trips.pnl,
            "return": trips.net_return,
        }
    )


def _profits_by(code: Ints, profit: Floats, fees: Floats) -> tuple[Ints, dict[str, Any]]:
    """The codes that occur, the most profitable first, and their columns."""
    made, paid = np.bincount(code, profit), np.bincount(code, fees)
    codes = np.flatnonzero(np.bincount(code))
    codes = codes[np.argsort((paid - made)[codes], kind="stable")]
    return codes, {"profit": made[codes], "fees": paid[codes], "pnl": (made - paid)[codes]}


def _symbol_profits(study: Study, statement: Statement) -> pl.DataFrame:
    trips = statement.trips
    symbols, money = _profits_by(trips.symbol, trips.profit, trips.fees)
    n_trades = np.bincount(trips.symbol)[symbols]
    return pl.DataFrame(
        {"symbol": study.panel.symbol_column(symbols), **money, "n_trades": n_trades}
    )


def _group_profits(study: Study, result: Result) -> pl.DataFrame | None:
    def tables() -> Iterator[pl.DataFrame]:
        bar, symbol, profit, fees = profits_by_fill(result.simulation)
        for category, groups in study.inputs.groups.items():
            codes, money = _profits_by(groups.codes[bar, symbol] + 1, profit, fees)
            names = pl.Series([None, *groups.names], dtype=pl.String).gather(codes)
            yield pl.DataFrame({"category": [category] * len(codes), "group": names, **money})

    return pl.concat(tables()) if study.inputs.groups else None
