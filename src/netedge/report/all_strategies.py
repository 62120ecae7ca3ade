"""The strategies of a run, side by side."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from netedge.core import formats as fmt
from netedge.core.arrays import Floats, divide
from netedge.core.formats import Column, bps, has_other_costs, number, percent
from netedge.report import charts as ch
from netedge.report.blocks import Block, Table
from netedge.report.charts import Axis, Chart
from netedge.report.overview import COSTS, blank, headline_columns
from netedge.report.performance import PERCENT, benchmark_drawdown, benchmark_growth
from netedge.report.strategies import (
    benchmark_figures,
    benchmark_label,
    by_strategy,
    curve,
    periods_per_year,
    points,
    ranked,
    standings,
    times,
    with_rows,
)
from netedge.store.run import Run

BREAK_EVEN = Column(
    "breakeven_bps", "break-even,\nbps", lambda v: bps(v) if v and v > 0 else "none"
)
LEAD_ENDS = Column("lead_ends", "lead ends,\nbps", bps)
COST_COLUMNS_MEAN = (
    "Break-even is the cost a side that would take the whole return. The lead is that of the "
    "Sharpe ratio over the benchmark's, and ends at about the cost shown."
)


def table(run: Run) -> Iterator[Block]:
    own = [fmt.TURNOVER, COSTS, fmt.GROSS_SHARPE, BREAK_EVEN, LEAD_ENDS]
    yield Table(
        standings(run),
        [fmt.STRATEGY, *headline_columns(run), *map(blank, own), fmt.OUTCOME],
        "After costs, the best Sharpe ratio first",
        f"Growth is compound. {COST_COLUMNS_MEAN}",
        sortable=True,
    )


def curves(run: Run) -> Iterator[Block]:
    if len(strategies := ranked(run)) < 2:
        return
    when, most = times(run), points(run)
    marks = [one.line(when, curve(run, one.name).growth, points=most) for one in strategies]
    marks[0]["width"] = 2.2
    highest = max(strategies, key=lambda one: curve(run, one.name).growth[-1]).name
    yield Chart(
        "Growth of 1 after costs",
        f"The highest strategy is {highest}, at {number(curve(run, highest).growth[-1])}. "
        "Point at a name to "
        "pick its line out, and click to hide it.",
        [*marks, benchmark_growth(run)],
        y=ch.log_if_wide(mark["y"] for mark in [*marks, benchmark_growth(run)]),
        height=340,
        wide=True,
    )
    worst = min(strategies, key=lambda one: one.figures["max_drawdown_net"] or 0)
    marks = [s.line(when, curve(run, s.name).drawdown, points=most, width=1.1) for s in strategies]
    yield Chart(
        "Drawdowns after costs",
        f"The deepest is {percent(worst.figures['max_drawdown_net'])}, by {worst.name}.",
        [*marks, benchmark_drawdown(run)],
        y=PERCENT,
    )


def cost_curves(run: Run) -> Iterator[Block]:
    strategies = [one for one in ranked(run) if one.figures["sharpe_gross"] is not None]
    if not strategies:
        return
    charged, cash = run.config["costs"]["bps"], run.table("benchmark")["risk_free"].to_numpy()
    # Wide enough for the active strategies' break-even points, but not for buy and hold's.
    evens = np.array([one.figures["breakeven_bps"] or 0 for one in strategies], float)
    near = evens[(evens > 0) & (evens <= 4 * evens[evens > 0].min(initial=np.inf))]
    levels = np.linspace(0, max(3 * charged, min(1.15 * near.max(initial=0), 1000), 10), 41)
    marks = []
    for one, even in zip(strategies, evens.tolist(), strict=True):
        rows = by_strategy(run, "returns")[one.name]
        sharpes = _sharpe_at(rows, cash, levels) * periods_per_year(run) ** 0.5
        marks.append(one.line(levels, sharpes))
        if 0 < even <= levels[-1]:
            at = np.interp([even], levels, sharpes)
            marks.append(ch.dots(one.label, [even], at, one.colour, shape="diamond", unlisted=True))
    if (to_beat := benchmark_figures(run).get("sharpe_net")) is not None:
        marks.append(ch.rule(benchmark_label(run), y=to_beat))
    reading = "A diamond marks break-even, where costs take the whole return."
    if has_other_costs(run.config):
        reading += " One flat cost stands here for all the terms that were charged."
    else:
        marks.append(ch.rule("charged", x=charged))
    along = Axis("cost a side (bps)")
    yield Chart("Sharpe ratio as the cost of the same trades rises", reading, marks, along)


def _sharpe_at(rows: pl.DataFrame, cash: Floats, levels: Floats) -> Floats:
    """Per bar. Net returns are linear in the level, so two series' moments give every point."""
    gross, traded = rows["gross"].to_numpy(), rows["traded"].to_numpy()
    values = np.stack([gross - cash, (1 + gross) * traded])
    mix = np.stack([np.ones_like(levels), -levels / 10_000])
    variance = np.einsum("il,ij,jl->l", mix, np.cov(values), mix)
    return divide(values.mean(axis=1) @ mix, np.sqrt(variance.clip(0)))


def by_year(run: Run) -> Iterator[Block]:
    if len(ranked(run)) < 2:
        return
    years = [rows.filter(rows["month"].is_null()) for _, rows in with_rows(run, "period_returns")]
    values = np.array([*(one["net"].to_numpy() for one in years), years[0]["benchmark"].to_numpy()])
    names = [*(f"{one.tag} {one.label}".strip() for one in ranked(run)), benchmark_label(run)]
    reach = float(np.quantile(np.abs(np.nan_to_num(values)), 0.95))
    yield Chart(
        "Yearly returns after costs",
        "The first and last years count only the bars of the study.",
        [ch.heat("return", values, "percent", reach)],
        ch.names(map(str, years[0]["year"])),
        ch.names(names),
        height=30 + (26 if len(names) < 16 else 18) * len(names),
        wide=True,
    )
