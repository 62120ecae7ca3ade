"""What a result owes to prices that look like faults.

No price is mended for the results themselves, since only hindsight tells a bad tick from a crash.
But where one could matter, the strategy is traded again with it mended, and the verdict says so.
"""

from dataclasses import dataclass, replace

import numpy as np

from netedge.backtest.benchmark import fixed_weights
from netedge.backtest.simulation import Simulation
from netedge.core.arrays import Floats, Ints, divide
from netedge.core.errors import listing
from netedge.data.adjust import previous
from netedge.data.panel import Panel
from netedge.data.quality import PriceIssue, far_fills

_WORTH_TRADING_AGAIN = 0.01  # of equity
_OF_THE_CLOSE = ("bad_tick", "unadjusted_split")
_RANGE = ("open", "high", "low")


@dataclass(frozen=True, eq=False)
class SuspectPrices:
    named: str
    """The symbols and dates that matter most."""
    mended: Panel


def suspect_prices(simulation: Simulation) -> SuspectPrices | None:
    """None unless they could have moved the strategy, or its benchmark."""
    study, panel = simulation.study, simulation.study.panel
    fills = simulation.log("fills")
    cells = fills["bar"].astype(np.int64), fills["symbol"].astype(np.int64)
    prices = fills["price"] * divide(panel.close[cells], panel.fields["raw_close"][cells])
    found = [*study.dataset.price_issues, *far_fills(panel, *cells, prices)]
    if not (issues := [one for one in found if one.is_fault]):
        return None
    stakes = np.concatenate([_at_stake(simulation, one) for one in issues])
    if stakes.sum() < _WORTH_TRADING_AGAIN:
        return None
    order = np.argsort(-stakes, kind="stable")[: np.count_nonzero(stakes)]
    bars, columns = np.hstack([(one.bars, one.columns) for one in issues])[:, order]
    names = (f"{panel.symbols[c]} on {panel.when(b)}" for b, c in zip(bars, columns, strict=True))
    return SuspectPrices(listing(dict.fromkeys(names), 2), _mended(panel, issues))


def _at_stake(simulation: Simulation, issue: PriceIssue) -> Floats:
    """For each case, roughly the share of equity that it can have made or lost."""
    study, bars, columns = simulation.study, issue.bars, issue.columns
    fills, width = simulation.log("fills"), len(study.panel.symbols)
    cells, filled = bars * width + columns, fills["bar"] * width + fills["symbol"]
    traded = dict.fromkeys(cells.tolist(), 0.0)
    for row in np.flatnonzero(np.isin(filled, cells)):
        traded[int(filled[row])] += abs(fills["weight_after"][row] - fills["weight_before"][row])
    weights = np.array([traded[cell] for cell in cells.tolist()])
    rows = np.searchsorted(simulation.bars, bars).clip(max=len(simulation.bars) - 1)
    if issue.kind in _OF_THE_CLOSE:
        weights += np.abs(simulation.holdings[np.maximum(rows - 1, 0), columns])
        weights += _in_benchmark(simulation, bars, columns)
    elif study.experiment.execution.fill == "next_open":
        held = tuple(study.benchmark(window.bars) for window in simulation.windows)
        rebalanced = Simulation.unscored(study, held).traded[0, rows] > 0
        weights += _in_benchmark(simulation, bars, columns) * rebalanced
    sizes = np.maximum(np.abs(issue.sizes), np.abs(divide(issue.sizes, 1 + issue.sizes)))
    stakes: Floats = np.nan_to_num(weights * sizes) * (simulation.bars[rows] == bars)
    return stakes


def _in_benchmark(simulation: Simulation, bars: Ints, columns: Ints) -> Floats:
    study = simulation.study
    if (fixed := fixed_weights(study.inputs)) is not None:
        return np.abs(fixed[columns])
    eligible = study.eligible[np.maximum(bars - 1, 0)]
    return divide(eligible[np.arange(len(bars)), columns] * 1.0, eligible.sum(axis=1) * 1.0)


def _mended(panel: Panel, issues: list[PriceIssue]) -> Panel:
    """Splits are undone, a bad close is the one before it, and other prices lie between closes."""
    ranges = [name for name in _RANGE if name in panel.fields]
    fields = {name: panel.fields[name].copy() for name in ("close", "raw_close", *ranges)}
    for issue in issues:
        for bar, column, size in zip(issue.bars, issue.columns, issue.sizes, strict=True):
            if issue.kind == "unadjusted_split":
                for name in ("close", *ranges):
                    fields[name][bar:, column] /= 1 + size
            elif issue.kind == "bad_tick":
                for name in ("close", "raw_close"):
                    fields[name][bar, column] /= 1 + size
    cells = tuple(np.hstack([(one.bars, one.columns) for one in issues]))
    closes = fields["close"][cells], previous(fields["close"])[cells]
    for name in ranges:
        fields[name][cells] = fields[name][cells].clip(np.fmin(*closes), np.fmax(*closes))
    return replace(panel, fields={**panel.fields, **fields})
