"""The long tables of a run directory."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from netedge.analytics.books import book_tables
from netedge.analytics.fits import NamedFit, fit_tables
from netedge.analytics.tracking import tracking_rows
from netedge.analytics.traded_prices import prices_table
from netedge.backtest.result import Result
from netedge.backtest.runner import Runner
from netedge.backtest.simulation import Simulation
from netedge.backtest.study import Study
from netedge.backtest.tuning import Tuning
from netedge.config.grid import Choice
from netedge.core.arrays import Bools, Floats, Ints
from netedge.data.panel import Panel
from netedge.execution.reasons import NAMES
from netedge.signals.signal import Fitted


def run_tables(runner: Runner, results: Sequence[Result]) -> dict[str, pl.DataFrame]:
    study, first = runner.study, results[0].simulation
    by_strategy = {
        "scores": _scores,
        "trades": _trades,
        "returns": _returns,
        "holdings": _holdings,
        "ic": _ic,
    }
    tables = {name: pl.concat(map(make, results)) for name, make in by_strategy.items()}
    tables["benchmark"] = benchmark_table(first)
    tables["folds"] = folds_table(study)
    tables["prices"] = prices_table(study.panel, first.bars, tables["trades"])
    if tunings := [_tuning(r.name, r.schedule.tuning) for r in results if r.schedule.tuning]:
        tables["tuning"] = stacked(tunings, first=["strategy", "fold"], last=_TUNING_FIGURES)
    tables |= fit_tables("strategy", [fit for r in results for fit in _fits(runner, r)])
    if events := [table for result in results for table in _events(result)]:
        tables["events"] = pl.concat(events).sort("strategy", "timestamp", "symbol")
    if tracking := [table for result in results for table in tracking_rows(result)]:
        tables["tracking"] = pl.concat(tracking)
    if study.inputs.groups:
        tables["group_exposure"] = pl.concat(t for r in results for t in _group_exposure(r))
    return tables | book_tables(results)


def benchmark_table(simulation: Simulation) -> pl.DataFrame:
    times = simulation.study.panel.time_column(simulation.bars)
    return pl.DataFrame(
        {"timestamp": times, "benchmark": simulation.benchmark, "risk_free": simulation.risk_free}
    )


def folds_table(study: Study) -> pl.DataFrame:
    def times(bars: list[int | None]) -> pl.Series:
        known = pl.Series([bar is not None for bar in bars])
        column = study.panel.time_column(np.array([bar or 0 for bar in bars]))
        return pl.select(pl.when(known).then(column)).to_series()

    folds = study.folds
    return pl.DataFrame(
        {
            "fold": range(len(folds)),
            "train_start": times([f.train[0].start if f.train else None for f in folds]),
            "train_end": times([f.train[-1].stop - 1 if f.train else None for f in folds]),
            "val_start": times([fold.test.start for fold in folds]),
            "val_end": times([fold.test.stop - 1 for fold in folds]),
        }
    )


def choice_columns(choices: Sequence[Choice]) -> dict[str, pl.Series]:
    """A column for each key of a grid. Values of mixed or nested types become text."""

    def column(values: list[Any]) -> pl.Series:
        kinds = {type(value) for value in values} - {type(None)}
        if kinds in ({bool}, {int}):
            return pl.Series(values)
        if kinds <= {int, float}:
            return pl.Series(values, dtype=pl.Float64, strict=False)
        return pl.Series([str(v) if isinstance(v, str) else json.dumps(v) for v in values])

    return {key: column([choice[key] for choice in choices]) for key in choices[0]}


def stacked(tables: Sequence[pl.DataFrame], first: list[str], last: list[str]) -> pl.DataFrame:
    """Tables whose grid columns differ, with those between the `first` and `last` columns."""
    table = pl.concat(tables, how="diagonal_relaxed")
    middle = [name for name in table.columns if name not in {*first, *last}]
    return table[[*first, *middle, *last]]


def _long(
    panel: Panel, name: str, bars: Ints, keep: Bools, values: Mapping[str, Floats]
) -> pl.DataFrame:
    """A row for each kept cell of (len(bars), symbols) grids."""
    rows, columns = np.nonzero(keep)
    return pl.DataFrame(
        {
            "timestamp": panel.time_column(bars[rows]),
            "symbol": panel.symbol_column(columns),
            "strategy": _repeated(name, len(rows)),
            **{key: grid[keep] for key, grid in values.items()},
        }
    )


def _repeated(name: str, count: int) -> pl.Series:
    return pl.repeat(name, count, dtype=pl.String, eager=True)


def _scores(result: Result) -> pl.DataFrame:
    simulation = result.simulation
    values = {"score": simulation.scores[0], "label": simulation.labels}
    keep = ~np.isnan(simulation.scores[0])
    return _long(simulation.study.panel, result.name, simulation.decisions, keep, values)


def reason_column(reasons: Ints) -> pl.Series:
    return pl.Series([None, *NAMES[1:]], dtype=pl.String).gather(reasons)


def _logged(result: Result, name: str, *columns: str) -> pl.DataFrame:
    """A log of its account, with times and names in place of numbers."""
    log, panel = result.simulation.log(name), result.simulation.study.panel
    values = {column: log[column] for column in columns}
    table = pl.DataFrame(
        {
            "timestamp": panel.time_column(log["bar"].astype(np.int64)),
            "symbol": panel.symbol_column(log["symbol"].astype(np.int64)),
            "strategy": _repeated(result.name, len(log["bar"])),
            **values,
        }
    )
    if "reason" in log:
        return table.with_columns(reason=reason_column(log["reason"].astype(np.int64)))
    return table


def _trades(result: Result) -> pl.DataFrame:
    return _logged(result, "fills", "weight_before", "weight_after", "shares", "price", "fees")


def _holdings(result: Result) -> pl.DataFrame:
    listed = _logged(result, "holdings", "weight", "profit")
    return listed.sort("timestamp", "symbol", maintain_order=True)


def _returns(result: Result) -> pl.DataFrame:
    simulation, performance = result.simulation, result.performance
    statement = result.statement
    series = {
        "gross": simulation.gross,
        "net": performance.net,
        "traded": simulation.traded,
        "cost": performance.cost,
        "exposure": simulation.exposure,
        **{f"cost_{term}": values for term, values in performance.cost_terms.items()},
    }
    return pl.DataFrame(
        {
            "timestamp": simulation.study.panel.time_column(simulation.bars),
            "strategy": _repeated(result.name, len(simulation.bars)),
            **{key: values[0] for key, values in series.items()},
            "equity": statement.equity,
            "cash": statement.cash,
            "deposit": statement.deposits,
        }
    )


def _events(result: Result) -> Iterator[pl.DataFrame]:
    panel = result.simulation.study.panel
    if (logged := _logged(result, "events")).height:
        yield logged.rename({"reason": "event"})
    for events in (e for window in result.simulation.windows for e in window.events if e.bar.size):
        yield pl.DataFrame(panel.time_column(events.bar)).with_columns(
            symbol=pl.lit(None, pl.String), strategy=pl.lit(result.name), event=pl.lit(events.kind)
        )


def _group_exposure(result: Result) -> Iterator[pl.DataFrame]:
    """Each group's longs and shorts just after each fill, for each column of `data.groups`."""
    study, held = result.simulation.study, result.simulation.log("holdings")
    bar, symbol, weights = (
        held["bar"].astype(np.int64),
        held["symbol"].astype(np.int64),
        held["weight"],
    )
    bars, listing = np.unique(bar, return_inverse=True)
    for column, groups in study.inputs.groups.items():
        names = pl.Series([None, *groups.names], dtype=pl.String)
        cells = listing * len(names) + groups.codes[bar, symbol] + 1
        long, short = (
            np.bincount(cells, part, len(bars) * len(names)).astype(float)
            for part in (weights.clip(0), weights.clip(max=0))
        )
        fill, code = np.divmod(np.arange(len(long)), len(names))
        yield pl.DataFrame(
            {
                "timestamp": study.panel.time_column(bars[fill]),
                "strategy": _repeated(result.name, len(fill)),
                "by": _repeated(column, len(fill)),
                "group": names.gather(code),
                "long": long,
                "short": short,
                "net": long + short,
            }
        ).filter((code > 0) | (long != short))


def _ic(result: Result) -> pl.DataFrame:
    simulation = result.simulation
    defined = ~np.isnan(simulation.ic[0])
    return pl.DataFrame(
        {
            "timestamp": simulation.study.panel.time_column(simulation.decisions[defined]),
            "strategy": _repeated(result.name, int(defined.sum())),
            "ic": simulation.ic[0, defined],
        }
    )


_TUNING_FIGURES = [
    "in_sample",
    "out_of_sample",
    "chosen",
    "benchmark_in_sample",
    "benchmark_out_of_sample",
]


def _tuning(name: str, tuning: Tuning) -> pl.DataFrame:
    n_folds, n_variants = tuning.in_sample.shape
    fold, variant = np.divmod(np.arange(n_folds * n_variants), n_variants)
    chosen = np.array([tuning.chosen(number) for number in range(n_folds)], float)
    figures = (
        tuning.in_sample.ravel(),
        tuning.out_of_sample.ravel(),
        variant == chosen[fold],
        *tuning.benchmark[fold].T,
    )
    return pl.DataFrame(
        {
            "strategy": _repeated(name, len(fold)),
            "fold": fold,
            **{key: column[variant] for key, column in choice_columns(tuning.choices).items()},
            **dict(zip(_TUNING_FIGURES, figures, strict=True)),
        }
    )


def _fits(runner: Runner, result: Result) -> Iterator[NamedFit]:
    study = runner.study
    for number, fold in enumerate(study.folds):
        variant = result.schedule.variant(number)
        if isinstance(signal := variant.signal, Fitted):
            windows = [window.folds_within(fold.test) for window in study.windows]
            (fit,) = runner.fit([variant], windows).values()
            yield NamedFit(result.name, number, list(signal.features), fit)
