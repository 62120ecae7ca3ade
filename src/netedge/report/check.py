"""What `bt check` says."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

import numpy as np

from netedge.core.errors import listing
from netedge.core.formats import SIMULATED, plural
from netedge.data.panel import DAY, Panel
from netedge.data.prices import Prices
from netedge.data.quality import PriceIssue
from netedge.report.blocks import Block, Bullets, Heading, Remark

_SHOWN, _IN_JSON = 5, 1000


@dataclass(frozen=True, eq=False)
class Checked:
    path: str
    prices: Prices
    findings: Sequence[PriceIssue]
    warnings: Sequence[str]
    """What came up while reading."""
    simulated: bool

    @property
    def has_faults(self) -> bool:
        return any(finding.is_fault for finding in self.findings)

    def plain(self) -> dict[str, Any]:
        """For JSON."""
        panel = self.prices.panel
        return {
            "path": self.path,
            "simulated": self.simulated,
            "symbols": len(panel.symbols),
            "bars": panel.n_bars,
            "prices": int(panel.priced.sum()),
            "start": panel.when(0),
            "end": panel.when(-1),
            "frequency": frequency(panel),
            "columns": self.prices.columns,
            "fields": list(panel.fields),
            "notes": self.prices.notes,
            "warnings": list(self.warnings),
            "has_faults": self.has_faults,
            "findings": [
                {
                    "kind": finding.kind,
                    "severity": "fault" if finding.is_fault else "warning",
                    "title": finding.title,
                    "advice": finding.advice,
                    "count": len(finding.bars),
                    "cases": finding.cases(panel, _IN_JSON),
                }
                for finding in self.findings
            ],
        }


def frequency(panel: Panel) -> str:
    if panel.intraday:
        return f"{panel.spacing / np.timedelta64(1, 'm'):g}-minute"
    days = panel.spacing / DAY
    names = {4: "daily", 10: "weekly", 25: f"{days:g}-day", 45: "monthly", 120: "quarterly"}
    return next((name for most, name in names.items() if days < most), "yearly")


def extent(panel: Panel) -> str:
    bars = plural(panel.n_bars, f"{frequency(panel)} bar")
    return f"{plural(len(panel.symbols), 'symbol')}, {bars}, {panel.when(0)} to {panel.when(-1)}"


def check_blocks(checked: Checked) -> Iterator[Block]:
    prices, panel = checked.prices, checked.prices.panel
    if checked.simulated:
        yield Remark(SIMULATED, is_warning=True)
    yield Heading(f"{PurePath(checked.path).name}: {extent(panel)}")
    yield Bullets([*_contents(prices), *prices.notes])
    for finding in checked.findings:
        count = f" ({len(finding.bars):,})" if len(finding.bars) else ""
        yield Heading(f"{'FAULT' if finding.is_fault else 'Warning'}: {finding.title}{count}")
        cases = [
            f"{' '.join(filter(None, (case['symbol'], case['timestamp'])))}: {case['detail']}"
            for case in finding.cases(panel, _SHOWN)
        ]
        rest = len(finding.bars) - _SHOWN
        yield Bullets([*cases, *[f"and {rest:,} more; --json lists them"] * (rest > 0)])
        yield Remark(finding.advice)
    faults = sum(finding.is_fault for finding in checked.findings)
    warnings = len(checked.findings) - faults + len(checked.warnings)
    yield Heading(
        f"{plural(faults, 'kind')} of fault, {plural(warnings, 'warning')}."
        if faults
        else f"No faults, {plural(warnings, 'warning')}."
    )


def _contents(prices: Prices) -> Iterator[str]:
    panel = prices.panel
    yield f"Symbols: {listing(panel.symbols, 8)}."
    yield f"Prices: {panel.priced.sum():,}. Symbols that end early: {panel.ended.sum():,}."
    if delisted := int(np.count_nonzero(~np.isnan(panel.delisting_return))):
        yield f"Symbols with a delisting return: {delisted:,}."
    named = (
        name
        if name == called.lower() or called.startswith("unnamed_")
        else f"{name} from '{called}'"
        for name, called in prices.columns.items()
    )
    yield f"Columns: {', '.join(named)}."
    if others := [
        name for name in panel.fields if name not in (*prices.columns, "close", "raw_close")
    ]:
        yield f"Also there for expressions: {listing(others, 12)}."
