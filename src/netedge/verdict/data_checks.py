"""The cheap checks of the data that every run makes."""

from collections.abc import Sequence

import numpy as np

from netedge.backtest.benchmark import benchmark_name
from netedge.backtest.result import Result
from netedge.backtest.study import Study
from netedge.core.arrays import Bools, Ints
from netedge.core.progress import DOUBT, Warn
from netedge.data.panel import Panel
from netedge.data.quality import PriceIssue
from netedge.data.readers.names import names_the_future
from netedge.verdict.doubts import data_doubts

_SHOWN = 3


def check_data(study: Study, results: Sequence[Result], warn: Warn) -> None:
    """Warn of suspect prices, and say when one falls in a position that a strategy holds."""
    _check_other_files(study, warn)
    if study.inputs.simulated:
        return
    panel = study.panel
    findings = study.dataset.price_issues
    for finding in findings:
        if not len(finding.bars):
            if not study.experiment.universe.complete:
                warn(DOUBT * bool(data_doubts(study)) + f"{finding.title}. {finding.advice}")
        elif finding.is_fault:
            cases = _cases(finding, panel)
            warn(f"{finding.title}: {_listed(cases, len(finding.bars))}. See bt check.")
    holders: dict[str, list[str]] = {}
    for result in results:
        held = [f.only(_held(result, f.bars, f.columns)) for f in findings]
        if count := sum(len(finding.bars) for finding in held):
            cases = [case for finding in held for case in _cases(finding, panel, named=True)]
            holders.setdefault(_listed(cases, count), []).append(result.name)
    for listed, names in holders.items():
        warn(f"Suspect prices fall in positions held by {', '.join(names)}: {listed}.")


def _cases(finding: PriceIssue, panel: Panel, *, named: bool = False) -> list[str]:
    kind = f"{finding.kind.replace('_', ' ')}, " * named
    cases = finding.cases(panel, _SHOWN)
    return [f"{case['symbol']} on {case['timestamp']} ({kind}{case['detail']})" for case in cases]


def _listed(cases: list[str], count: int) -> str:
    return ", ".join(cases[:_SHOWN]) + f" and {count - _SHOWN:,} more" * (count > _SHOWN)


def _held(result: Result, bars: Ints, columns: Ints) -> Bools:
    """Which of these cells were held into their bar, or bought on it."""
    trips = result.simulation.log("round_trips")
    n_bars = result.simulation.study.panel.n_bars
    # A symbol's round trips follow each other, so only the last to begin by then can cover a cell.
    starts = trips["symbol"] * n_bars + trips["entry"]
    order = np.argsort(starts, kind="stable")
    ends = np.append((trips["symbol"] * n_bars + trips["exit"])[order], -1)
    cells = columns * n_bars + bars
    held: Bools = ends[np.searchsorted(starts[order], cells, "right") - 1] >= cells
    return held


def _check_other_files(study: Study, warn: Warn) -> None:
    experiment, inputs = study.experiment, study.inputs
    if (first := study.dataset.benchmark_span.start) > study.folds[0].test.start:
        name, since = benchmark_name(inputs), study.panel.when(first)
        fault = (
            f"({name}) lacks data before {since}, and what it cannot hold counts"
            if inputs.benchmark_mix
            else f"{name} has no price before {since} and counts"
        )
        warn(f"The benchmark {fault} as cash until then. Choose another, or set data.start.")
    harmless = {experiment.label.column, *experiment.features.exclude}
    for file in study.inputs.features:
        for name in (n for n in file.columns if names_the_future(n) and n not in harmless):
            warn(
                f"{file.source.path}: {name} is named like a future return, and is offered as a "
                f"feature. If it is one, make it label.column, or set ignore: {name}."
            )
