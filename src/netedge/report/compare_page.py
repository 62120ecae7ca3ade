"""The page of two runs side by side."""

from collections.abc import Iterator

import polars as pl

from netedge.core import formats as fmt
from netedge.report import charts as ch
from netedge.report.blocks import Block, Section, Table, Tabs
from netedge.report.charts import Chart
from netedge.report.compare import Comparison, causes, opening, results
from netedge.report.html.page import page
from netedge.report.overview import HEADLINE
from netedge.report.performance import PERCENT
from netedge.report.strategies import StrategyView, benchmark_line, curve, points, ranked, times
from netedge.store.run import Run

_PAGE_ROWS = 1000


def comparison_page(comparison: Comparison) -> bytes:
    a, b = comparison.a.manifest, comparison.b.manifest
    sections = [
        Section("Overview", [*opening(comparison), *_curves(comparison.a, comparison.b)]),
        Section("What differs", list(causes(comparison))),
        Section("Results", list(results(comparison, _PAGE_ROWS))),
    ]
    names = " and ".join(dict.fromkeys((a["name"], b["name"])))
    footer = f"netedge, runs {a['id']} and {b['id']}"
    return page("Two runs compared", names, sections, footer)


def _sharpe(strategy: StrategyView) -> float:
    return float(strategy.figures["sharpe_net"] or 0)


def _curves(a: Run, b: Run) -> Iterator[Block]:
    """Of each strategy that both have; where they share none, of the best of each."""
    if not (a.has("returns") and b.has("returns")):
        return
    first, second = ({one.name: one for one in ranked(run)} for run in (a, b))
    pairs = [(first[name], one) for name, one in second.items() if name in first]
    pairs.sort(key=lambda pair: -abs(_sharpe(pair[1]) - _sharpe(pair[0])))  # as the answer does
    panels: dict[str, list[Block]] = {}
    for pair in pairs or [(ranked(a)[0], ranked(b)[0])]:
        growth, drawdown, rows = [], [], []
        for letter, run, one, colour in zip("AB", (a, b), pair, (ch.AMBER, ch.ACCENT), strict=True):
            own, name = curve(run, one.name), f"{letter}: {one.name}"
            growth.append(ch.line(name, times(run), own.growth, colour, points(run), width=2))
            drawdown.append(ch.line(name, times(run), own.drawdown, colour, points(run)))
            rows.append(one.figures | {"strategy": name, "outcome": one.outcome})
        growth.append(benchmark_line(b, times(b), curve(b, None).growth))
        scale = ch.log_if_wide(mark["y"] for mark in growth)
        reading = "Each starts at its own first bar. The benchmark is that of B."
        panels[pair[1].name] = [
            Table(pl.DataFrame(rows), [fmt.STRATEGY, *HEADLINE, fmt.TURNOVER, fmt.OUTCOME]),
            Chart("Growth of 1 after costs", reading, growth, y=scale, height=300, wide=True),
            Chart("Drawdown", "", drawdown, y=PERCENT, height=180, wide=True),
        ]
    yield Tabs("Strategy", panels)
