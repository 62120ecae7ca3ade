"""A run's strategies, best first, with what the sections of a report all need of them."""

import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, wraps
from itertools import takewhile
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl

from netedge.core.arrays import Floats
from netedge.report import charts
from netedge.stats import returns
from netedge.stats.moments import Growth, Moments
from netedge.store.run import Run

type Values = dict[str, Any]

_ALL_POINTS = 24_000  # shared by all the strategies, for each kind of line
_LONG_NAME = 24
_TOLD_BY_COLOUR = 5  # more strategies than this are numbered too


def once_per_run[T, *Keys](compute: Callable[[Run, *Keys], T]) -> Callable[[Run, *Keys], T]:
    """Keeps results for as long as their run lives, so they must not refer to it."""
    kept = WeakKeyDictionary[Run, dict[tuple[*Keys], T]]()

    @wraps(compute)
    def cached(run: Run, *keys: *Keys) -> T:
        if keys not in (results := kept.setdefault(run, {})):
            results[keys] = compute(run, *keys)
        return results[keys]

    return cached


@dataclass(frozen=True, eq=False)
class StrategyView:
    name: str
    label: str
    """In a chart of them all: its name, less what long names have in common."""
    colour: str
    tag: str
    """Its place, where there are too many strategies to tell by colour."""
    figures: Values
    """Its row of the summary and of the scorecard; in a sweep, the row that was judged."""
    verdict: Values

    @property
    def outcome(self) -> str:
        return str(self.verdict["outcome"])

    def line(self, x: charts.Values, y: charts.Values, **style: Any) -> charts.Mark:
        """Its line in a chart of all the strategies."""
        return charts.line(self.label, x, y, self.colour, tag=self.tag, **style)


@once_per_run
def ranked(run: Run) -> list[StrategyView]:
    """By net Sharpe ratio; those that have none come last. Empty for a run without a verdict."""
    verdicts = {one["strategy"]: one for one in run.verdict.get("strategies", ())}
    rows: dict[str, Values] = {}
    if run.has("sweep"):
        rows = {name: run.table("sweep").row(v["row"], named=True) for name, v in verdicts.items()}
    for table in filter(run.has, ("scorecard", "summary")):
        for row in run.table(table).iter_rows(named=True):
            rows[row["strategy"]] = rows.get(row["strategy"], {}) | row

    def merit(name: str) -> list[float]:
        figures = (rows[name][key] for key in ("sharpe_net", "cagr"))
        return [-math.inf if value is None else value for value in figures]

    colours = charts.colours(sorted(verdicts, key=merit, reverse=True))
    is_numbered = len(colours) > _TOLD_BY_COLOUR
    labels = _shortened(list(colours)) if is_numbered else {}
    return [
        StrategyView(
            name,
            labels.get(name, name),
            colour,
            str(place) * is_numbered,
            rows[name],
            verdicts[name],
        )
        for place, (name, colour) in enumerate(colours.items(), start=1)
    ]


def _shortened(names: list[str]) -> dict[str, str]:
    """Long names without the words that they all start and end with, but for one at each end."""
    words = {name: re.split(r"(?<=[_ -])", name) for name in names if len(name) > _LONG_NAME}
    if len(words) < 2:
        return {}

    def shared(rows: Iterable[Iterable[str]]) -> int:
        alike = takewhile(lambda column: len(set(column)) == 1, zip(*rows, strict=False))
        return max(len(list(alike)) - 1, 0)

    head = shared(words.values())
    tail = shared(reversed(one[head + 1 :]) for one in words.values())
    return {
        name: "…" * bool(head) + "".join(one[head : len(one) - tail]) + "…" * bool(tail)
        for name, one in words.items()
    }


@once_per_run
def by_strategy(run: Run, table: str) -> dict[str, pl.DataFrame]:
    """A table's rows for each strategy that has any."""
    if not run.has(table):
        return {}
    rows = run.table(table)
    lengths, names = rows["strategy"].rle().struct.unnest()
    if names.n_unique() < len(names):
        return {part["strategy"][0]: part for part in rows.partition_by("strategy")}
    starts = lengths.cum_sum() - lengths  # slices copy nothing, and tables can be long
    return {n: rows.slice(s, size) for n, s, size in zip(names, starts, lengths, strict=True)}


def with_rows(run: Run, table: str) -> list[tuple[StrategyView, pl.DataFrame]]:
    """The strategies that have rows in a table, best first, and those rows."""
    parts = by_strategy(run, table)
    return [(one, parts[one.name]) for one in ranked(run) if one.name in parts]


def points(run: Run) -> int:
    """How many a strategy's line may have, so that the page stays small."""
    return min(max(_ALL_POINTS // len(ranked(run)), 60), charts.POINTS)


def periods_per_year(run: Run) -> float:
    return float(run.config["evaluation"]["periods_per_year"])


class Curve:
    """A series of returns, and what is drawn from it."""

    def __init__(self, values: pl.Series) -> None:
        self.returns: Floats = values.to_numpy()

    @cached_property
    def growth(self) -> Floats:
        with np.errstate(over="ignore", invalid="ignore"):
            return np.cumprod(1 + self.returns, dtype=np.float64)

    @cached_property
    def drawdown(self) -> Floats:
        return returns.drawdown(self.returns)


@once_per_run
def curve(run: Run, strategy: str | None) -> Curve:
    """A strategy's net returns, or the benchmark's."""
    if strategy is None:
        return Curve(run.table("benchmark")["benchmark"])
    return Curve(by_strategy(run, "returns")[strategy]["net"])


@once_per_run
def times(run: Run) -> np.ndarray[Any, Any]:
    return run.table("benchmark")["timestamp"].to_numpy()


def benchmark_label(run: Run) -> str:
    return "(benchmark)" if "benchmark" in run.config["strategies"] else "benchmark"


def benchmark_line(run: Run, x: charts.Values, y: charts.Values) -> charts.Mark:
    return charts.line(benchmark_label(run), x, y, charts.BENCHMARK, width=1.2)


@once_per_run
def benchmark_figures(run: Run) -> Values:
    """Under the names that a strategy's have. What is unknown or undefined is left out."""
    if not run.has("benchmark") or "periods_per_year" not in run.config["evaluation"]:
        return _from_the_verdict(run)
    own, year = curve(run, None).returns, periods_per_year(run)
    growth, cash = Growth(own), run.table("benchmark")["risk_free"].to_numpy()
    figures = {
        "total_return": growth.total_return,
        "cagr": growth.cagr(year),
        "sharpe_net": Moments(own, cash).sharpe(year),
        "ann_vol": Moments(own).deviation * year**0.5,
        "max_drawdown_net": growth.max_drawdown,
    }
    return {name: float(value) for name, value in figures.items() if math.isfinite(value)}


def _from_the_verdict(run: Run) -> Values:
    """A sweep may have no returns of the benchmark, but its verdict has the lead over them."""
    for one in ranked(run):
        for check in one.verdict["checks"]:
            if check["name"] == "benchmark" and check["value"] is not None:
                return {"sharpe_net": one.figures["sharpe_net"] - check["value"]}
    return {}


def with_costs(run: Run, rows: pl.DataFrame) -> pl.DataFrame:
    """Rows of a summary or a sweep, with their `costs` a year and where their `lead_ends`.

    The lead is always that of the Sharpe ratio over the benchmark's. It ends at the cost a side, in
    basis points, that takes it all, were volatility to stay as it is.
    """
    to_beat = pl.lit(benchmark_figures(run).get("sharpe_net"), pl.Float64)
    lead, traded = pl.col("sharpe_gross") - to_beat, 2 * pl.col("ann_turnover")
    ends = 10_000 * lead * pl.col("ann_vol") / traded
    return rows.with_columns(
        costs=pl.col("ann_return_gross") - pl.col("ann_return_net"),
        lead_ends=pl.when(lead >= 0.005, traded > 0).then(ends),
    )


@once_per_run
def standings(run: Run) -> pl.DataFrame:
    """A row for each strategy, best first, and then the benchmark's."""
    rows = [one.figures | {"outcome": one.outcome} for one in ranked(run)]
    if benchmark := benchmark_figures(run):
        rows.append({"strategy": benchmark_label(run), "outcome": "", **benchmark})
    table = pl.DataFrame(rows, infer_schema_length=None)
    return with_costs(run, table.with_columns(pl.selectors.by_dtype(pl.Null).cast(pl.Float64)))
