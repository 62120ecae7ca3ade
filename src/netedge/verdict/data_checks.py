"""The cheap checks of the data that every run makes."""

from collections.abc import Sequence

import numpy as np

from netedge.backtest.benchmark import benchmark_name, fixed_weights
from netedge.backtest.result import Result
from netedge.backtest.study import Study
from netedge.core.arrays import Bools, Ints
from netedge.core.progress import DOUBT, Warn
from netedge.data.panel import Panel
from netedge.data.quality import PriceIssue, survivors_until
from netedge.data.readers.names import names_the_future
from netedge.features.node import OF, in_order
from netedge.verdict.doubts import data_doubts
from netedge.verdict.reads import asked_by, nodes_of

_SHOWN = 3


def check_data(study: Study, results: Sequence[Result], warn: Warn) -> None:
    """Warn of suspect prices, and say when one falls in a position that a strategy holds."""
    _check_other_files(study, warn)
    if study.inputs.simulated:
        return
    panel = study.panel
    findings, members = study.dataset.price_issues, study.inputs.members.any(axis=0)
    used = members | _used_besides(study, results)
    for finding in findings:
        if not len(finding.bars):
            if survivors_until(panel, members) and not study.experiment.universe.complete:
                warn(DOUBT * bool(data_doubts(study)) + f"{finding.title}. {finding.advice}")
        elif finding.is_fault and len((own := finding.only(used[finding.columns])).bars):
            warn(f"{own.title}: {_listed(_cases(own, panel), len(own.bars))}. See bt check.")
    holders: dict[str, list[str]] = {}
    for result in results:
        held = [f.only(_held(result, f.bars, f.columns)) for f in findings]
        if count := sum(len(finding.bars) for finding in held):
            cases = [case for finding in held for case in _cases(finding, panel, named=True)]
            holders.setdefault(_listed(cases, count), []).append(result.name)
    for listed, names in holders.items():
        warn(f"Suspect prices fall in positions held by {', '.join(names)}: {listed}.")


def _used_besides(study: Study, results: Sequence[Result]) -> Bools:
    """(symbols,) those whose prices count, even if they are outside the universe."""
    inputs, everyone = study.inputs, [one for result in results for one in result.with_members]
    if any(asked_by(one) for one in everyone):  # a rule in Python is shown every symbol
        return np.ones(len(inputs.panel.symbols), bool)
    nodes = [node for one in everyone for node in nodes_of(one)]
    if where := study.experiment.universe.where:
        nodes += in_order([study.dataset.catalog.parse(where)])
    read = [str(node.options[0]) for node in nodes if node.operator == OF]
    used = np.isin(inputs.panel.symbols, read)
    if (benchmark := fixed_weights(inputs)) is not None:
        used |= benchmark != 0
    for one in everyone:
        used[one.simulation.log("round_trips")["symbol"].astype(np.int64)] = True
    return used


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
