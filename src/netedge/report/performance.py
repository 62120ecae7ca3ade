"""What one strategy earned, and at what risk."""

import calendar
from collections.abc import Iterator

import numpy as np
import polars as pl

from netedge.core.arrays import Floats, Ints, divide
from netedge.core.formats import Column, digits, moment, money, number, percent, plural
from netedge.report import charts as ch
from netedge.report.blocks import Block, Table
from netedge.report.charts import Axis, Chart
from netedge.report.strategies import (
    Curve,
    StrategyView,
    benchmark_label,
    benchmark_line,
    by_strategy,
    curve,
    once_per_run,
    periods_per_year,
    points,
    ranked,
    times,
)
from netedge.store.run import Run

PERCENT = Axis(unit="percent", zero=True)
_AT_PEAK = -1e-14  # a drawdown that is only rounding
_LEAST_WINDOW = 12
_ROLLING_POINTS = 400


@once_per_run
def benchmark_growth(run: Run) -> ch.Mark:
    return benchmark_line(run, times(run), curve(run, None).growth)


@once_per_run
def benchmark_drawdown(run: Run) -> ch.Mark:
    return benchmark_line(run, times(run), curve(run, None).drawdown)


@once_per_run
def growth(run: Run, name: str) -> Chart:
    strategy = next(one for one in ranked(run) if one.name == name)
    net, market, most = curve(run, name).growth, curve(run, None).growth, points(run)
    gross = Curve(by_strategy(run, "returns")[name]["gross"]).growth
    marks = [ch.line(f"{name}, after costs", times(run), net, strategy.colour, most, width=2.2)]
    before = ""
    if gross[-1] != net[-1]:
        faint = f"color-mix(in oklab, {strategy.colour} 45%, var(--paper))"
        marks.append(ch.line("before costs", times(run), gross, faint, most, width=1, dashed=True))
        before = f", and {number(gross[-1])} before them"
    marks.append(benchmark_growth(run))
    return Chart(
        "Growth of 1",
        f"It ends at {number(net[-1])} after costs{before}. The benchmark ends at "
        f"{number(market[-1])}.",
        marks,
        y=ch.log_if_wide(mark["y"] for mark in marks),
        height=300,
        wide=True,
    )


def best_growth(run: Run) -> Iterator[Block]:
    yield growth(run, ranked(run)[0].name)


def drawdowns(run: Run, strategy: StrategyView, most: int = 5) -> Iterator[Block]:
    depth, when = curve(run, strategy.name).drawdown, run.table("benchmark")["timestamp"]
    if not (deepest := _deepest(depth, most)):
        return
    own = ch.line(strategy.name, times(run), depth, strategy.colour, points(run), filled=True)
    below = percent((depth < _AT_PEAK).mean(), 0)
    reading = f"It was below an earlier peak on {below} of the bars."
    yield Chart("Drawdown", reading, [own, benchmark_drawdown(run)], y=PERCENT, height=200)
    rows = [
        (
            depth[trough],
            moment(when[max(peak, 0)]),
            moment(when[trough]),
            moment(when[end]) if end < len(depth) else "not yet",
            min(end, len(depth) - 1) - peak,
        )
        for peak, trough, end in deepest
    ]
    dates = [Column(key, key, str) for key in ("peak", "trough", "recovery")]
    columns = [Column("depth", "depth", percent), *dates, Column("bars", "bars", digits(0))]
    yield Table(
        pl.DataFrame(rows, [column.key for column in columns], orient="row"),
        columns,
        "The deepest drawdowns",
        "Their length runs from the peak to the recovery.",
        wide=False,
    )


def _deepest(depth: Floats, most: int) -> list[tuple[int, int, int]]:
    """The bars of each one's peak (-1 for the start), trough and recovery (or past the end)."""
    edges = np.flatnonzero(np.diff(depth < _AT_PEAK, prepend=False, append=False))
    starts, ends = edges[::2], edges[1::2]
    if not starts.size:
        return []
    order = np.fmin.reduceat(depth, starts).argsort(kind="stable")[:most]
    spans = zip(starts[order].tolist(), ends[order].tolist(), strict=True)
    return [(start - 1, start + int(depth[start:end].argmin()), end) for start, end in spans]


def _years(run: Run, strategy: StrategyView) -> pl.DataFrame:
    periods = by_strategy(run, "period_returns")[strategy.name]
    return periods.filter(periods["month"].is_null())


def monthly_returns(run: Run, strategy: StrategyView, latest: int | None = None) -> Iterator[Block]:
    years, periods = _years(run, strategy), by_strategy(run, "period_returns")[strategy.name]
    months = periods.filter(periods["month"].is_not_null())
    net, names = months["net"].to_numpy(), calendar.month_abbr[1:]
    grid = np.full((12, years.height), np.nan)
    grid[months["month"].to_numpy() - 1, years["year"].search_sorted(months["year"])] = net
    rows = years.hstack(
        [pl.Series(*one, nan_to_null=True) for one in zip(names, grid, strict=True)]
    )
    reach = float(np.sort(np.abs(np.nan_to_num(net)))[int(0.97 * (len(net) - 1))])
    show = lambda value: "" if value is None else number(100 * value, 1)  # noqa: E731
    columns = [
        Column("year", "", str, is_text=True),
        *(Column(name, name, show, shade=reach) for name in names),
        Column("net", "year", percent),
        Column("benchmark", "bench-\nmark", percent),
    ]
    yield Table(
        rows.tail(latest) if latest else rows,
        columns,
        "Monthly returns after costs, in percent",
        f"{percent((net > 0).mean(), 0)} of the months were up. The first and last years count "
        "only the bars of the study.",
    )


def yearly_returns(run: Run, strategy: StrategyView) -> Iterator[Block]:
    years = _years(run, strategy)
    series = [
        (strategy.name, years["net"], strategy.colour),
        (benchmark_label(run), years["benchmark"], ch.FAINT),
    ]
    ahead = (years["net"] > years["benchmark"]).sum()
    yield Chart(
        "Yearly returns after costs",
        f"It returned more than the benchmark in {ahead} of {plural(years.height, 'year')}.",
        ch.columns(series, "percent"),
        ch.names(map(str, years["year"])),
        PERCENT,
        height=200,
    )


def _window(run: Run) -> int:
    """A year, or a quarter of a short study."""
    return min(round(periods_per_year(run)), len(times(run)) // 4)


@once_per_run
def _rolling(run: Run, name: str | None) -> tuple[Ints, Floats, Floats]:
    """Some bars, and the Sharpe ratio and volatility of the window that ends at each."""
    net, window = curve(run, name).returns, _window(run)
    ends = window + ch.spread(len(net) - window + 1, min(_ROLLING_POINTS, points(run)))

    def moments(values: Floats) -> tuple[Floats, Floats]:
        sums = (np.concatenate([[0], series.cumsum()]) for series in (values, values * values))
        total, squares = (one[ends] - one[ends - window] for one in sums)
        variance = (squares - total * total / window) / (window - 1)
        # What is left of long sums after subtraction is rounding, where nothing moved.
        return total / window, np.sqrt(np.where(variance > 1e-14, variance, 0))

    cash, root = run.table("benchmark")["risk_free"].to_numpy(), periods_per_year(run) ** 0.5
    mean, deviation = moments(net - cash)
    volatility = moments(net)[1] if cash.any() else deviation
    return ends - 1, root * divide(mean, deviation), root * volatility


def rolling(run: Run, strategy: StrategyView) -> Iterator[Block]:
    if (window := _window(run)) < _LEAST_WINDOW:
        return
    (bars, *own), (_, *market) = _rolling(run, strategy.name), _rolling(run, None)
    span = "year" if window == round(periods_per_year(run)) else plural(window, "bar")
    kinds = {"Rolling Sharpe ratio": Axis(zero=True), "Rolling volatility": PERCENT}
    for (title, axis), values, beside in zip(kinds.items(), own, market, strict=True):
        when = times(run)[bars]
        marks = [ch.line(strategy.name, when, values, strategy.colour)]
        marks.append(benchmark_line(run, when, beside))
        yield Chart(title, f"Over the past {span}, after costs.", marks, y=axis, height=200)


def exposure(run: Run, strategy: StrategyView) -> Iterator[Block]:
    rows, most = by_strategy(run, "returns")[strategy.name], points(run) // 2
    held = rows["exposure"].to_numpy()
    marks = [ch.line("positions", times(run), held, strategy.colour, most, filled=True, width=1.2)]
    if "cash" in rows:
        cash = divide(rows["cash"].to_numpy(), rows["equity"].to_numpy())
        marks.append(ch.line("cash", times(run), cash, ch.BENCHMARK, most, width=1.2))
    yield Chart(
        "Exposure" + " and cash" * ("cash" in rows),
        f"As shares of equity. Longs and shorts together average {percent(held.mean(), 0)}.",
        marks,
        y=PERCENT,
        height=200,
    )


def turnover(run: Run, strategy: StrategyView) -> Iterator[Block]:
    traded = by_strategy(run, "returns")[strategy.name]["traded"].to_numpy() / 2
    if not (fills := np.flatnonzero(traded)).size:
        return
    shown = fills[ch.thinned(traded[fills], points(run) // 4)]
    when, values = times(run)[shown], traded[shown]
    told: ch.Facts = {"date": ("time", when), "turnover": ("percent", values)}
    yield Chart(
        "Turnover of each rebalance",
        f"It traded on {plural(fills.size, 'bar')}. 100% is the whole portfolio replaced.",
        [ch.boxes("turnover", (when, when), (0 * values, values), strategy.colour, told)],
        y=PERCENT,
        height=200,
    )


def account(run: Run, strategy: StrategyView) -> Iterator[Block]:
    """Where money is paid in or taken out, the growth of 1 is not what the account holds."""
    rows = by_strategy(run, "returns")[strategy.name]
    if "deposit" not in rows or not (deposits := rows["deposit"].to_numpy()).any():
        return
    paid, most = run.config["capital"] + deposits.cumsum(), points(run)
    yield Chart(
        "The account, in money",
        f"It ends at {money(rows['equity'][-1])}, of which {money(paid[-1])} was paid in, net of "
        "withdrawals. All returns on this page are time-weighted, so deposits do not move them.",
        [
            ch.line("equity", times(run), rows["equity"], strategy.colour, most, width=2),
            ch.line("paid in", times(run), paid, ch.BENCHMARK, most, filled=True, width=1.2),
        ],
        y=Axis(unit="count", zero=True),
        wide=True,
    )
