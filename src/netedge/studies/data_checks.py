"""The cheap checks of the data that every run makes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from netedge.core.arrays import Bools, Ints
from netedge.core.journal import Warn
from netedge.core.panel import Panel
from netedge.data.faults import Finding, cheap_findings
from netedge.data.names import meaning
from netedge.studies.study import Study
from netedge.studies.tables import Result

_SHOWN = 3


def check_data(study: Study, results: Sequence[Result], warn: Warn) -> None:
    """Warn of suspect prices, and say when one falls in a position that a strategy holds."""
    _check_other_files(study, warn)
    if study.inputs.simulated:
        return
    findings, panel = cheap_findings(study.panel), study.panel
    for finding in findings:
        if not len(finding.bars):
            warn(f"{finding.title}. {finding.advice}")
        elif finding.is_fault:
            warn(f"{finding.title}: {_cases(finding, panel)}. See bt check.")
    for finding in findings:
        holders: dict[str, list[str]] = {}
        for result in results if len(finding.bars) else ():
            if (held := _held(result, finding.bars, finding.columns)).any():
                part = {key: getattr(finding, key)[held] for key in ("bars", "columns", "sizes")}
                holders.setdefault(_cases(replace(finding, **part), panel), []).append(result.name)
        for cases, names in holders.items():
            warn(
                f"A suspect price ({finding.kind.replace('_', ' ')}) falls in a position held by "
                f"{', '.join(names)}: {cases}."
            )


def _cases(finding: Finding, panel: Panel) -> str:
    cases = ("{symbol} on {timestamp} ({detail})".format(**c) for c in finding.cases(panel, _SHOWN))
    rest = len(finding.bars) - _SHOWN
    return ", ".join(cases) + f" and {rest:,} more" * (rest > 0)


def _held(result: Result, bars: Ints, columns: Ints) -> Bools:
    """Which of these cells were held into their bar, or bought on it."""
    held = np.zeros(len(bars), bool)
    for ledger in result.outcome.ledgers:
        window = ledger.market.bars
        inside = (bars >= window.start) & (bars < window.stop)
        for side in ("left", "right"):
            fill = np.searchsorted(ledger.fill_bar, bars - window.start, side) - 1
            held |= inside & (fill >= 0) & (ledger.fills.after[fill, columns] != 0)
    return held


def _check_other_files(study: Study, warn: Warn) -> None:
    experiment, panel, benchmark = study.experiment, study.panel, study.inputs.benchmark
    if benchmark is not None:
        first = int(panel.priced[:, benchmark].argmax())
        if first > study.folds[0].test.start:
            warn(
                f"The benchmark {panel.symbols[benchmark]} has no price before {panel.when(first)} "
                "and counts as cash until then. Choose another, or set data.start."
            )
    harmless = {experiment.label.column, *experiment.features.exclude}
    for file in study.inputs.features:
        for name in (n for n in file.columns if meaning(n) == "fwd_ret" and n not in harmless):
            warn(
                f"{file.source.path}: {name} is named like a future return, and is offered as a "
                f"feature. If it is one, make it label.column, or set ignore: {name}."
            )
