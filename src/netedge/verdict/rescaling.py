"""Whether a strategy reads the level of a price, which a back-adjusted file gives with hindsight.

A later split divides all of a symbol's earlier prices, and multiplies its volumes. So each symbol
is rescaled in that way, and the strategy is traded again. Most expressions can be seen from their
form to be unchanged by it, and then nothing is computed.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from netedge.backtest.dataset import load_dataset
from netedge.backtest.study import Study
from netedge.core.progress import Progress
from netedge.features.node import CONSTANT, FIELD, Node, in_order
from netedge.portfolio.python_rule import is_python
from netedge.signals.signal import fitted_in
from netedge.verdict.case import Case
from netedge.verdict.reads import expressions_of, signals_of
from netedge.verdict.truncation import differ

_POWERS = {**dict.fromkeys(("open", "high", "low", "close", "raw_close", "vwap"), 1), "volume": -1}
# Powers of two leave ratios exactly as they were, so no tie is broken by rounding.
_SCALES = 2.0 ** np.array([-3, -2, -1, 1, 2, 3])
_MOVED = 0.01  # of the holdings: less is rounding
_FEATURE_BARS = 50

# Operators whose inputs share a unit: those that keep it, and those that lose it.
_ALIKE = {"+", "-", "minimum", "maximum", "fill", "clip", "abs", "lag", "delta", "ffill", "sma"}
_ALIKE |= {"ema", "wilder", "decay_linear", "std", "mad", "sum", "min", "max"}
_ALIKE |= {"quantile", "slope", "residual", "daily", "weekly", "monthly"}
_UNITLESS = {"<", "<=", ">", ">=", "==", "!=", "ret", "sign"}
_UNITLESS |= {"zscore", "skew", "kurt", "r_squared", "ts_rank", "argmax", "argmin"}


def reads_levels(case: Case) -> str | None:
    """What changes when the symbols are rescaled, if anything does."""
    study, result = case.study, case.result
    features = {n: f for model in fitted_in(signals_of(result)) for n, f in model.features.items()}
    suspects = with_units(features.values())
    retrade = with_units(expressions_of(result)) or _runs_own_code(case)
    if not (suspects or retrade):
        return None
    rescaled = _rescaled(study)
    if suspects:
        bars = np.unique(np.linspace(0, study.panel.n_bars - 1, _FEATURE_BARS).astype(np.int64))
        grids = (
            one.dataset.scorer.engine(range(one.panel.n_bars)).grids(suspects, bars)
            for one in (study, rescaled)
        )
        for node, before, after in zip(suspects, *grids, strict=True):
            if differ(before, after).mean() > _MOVED * (~np.isnan(before)).mean():
                name = next(name for name, feature in features.items() if feature == node)
                return f"Its model's feature '{name}' changes"
    if retrade:
        held = result.simulation.holdings
        again = case.runner.on(rescaled).follow(result.schedule.segments, case.cost_model).holdings
        if np.abs(again - held).sum() > _MOVED * np.abs(held).sum():
            return "Its picks change"
    return None


def _runs_own_code(case: Case) -> bool:
    return any(is_python(variant.portfolio.rule) for variant in case.result.schedule.variants)


def _rescaled(study: Study) -> Study:
    panel = study.panel
    scales = np.random.default_rng(0).permutation(np.resize(_SCALES, len(panel.symbols)))
    fields = {
        name: grid * scales ** _POWERS[name] if name in _POWERS else grid
        for name, grid in panel.fields.items()
    }
    inputs = replace(study.inputs, panel=replace(panel, fields=fields))
    return replace(study, dataset=load_dataset(study.experiment, inputs, Progress().warn))


def with_units(roots: Iterable[Node]) -> list[Node]:
    """Those that are not sure to be unchanged by a rescaling."""
    roots = list(roots)
    powers: dict[Node, int | None] = {}
    for node in in_order(roots):
        powers[node] = _power(node, powers)
    return [root for root in roots if powers[root] != 0]


def _power(node: Node, known: dict[Node, int | None]) -> int | None:
    """The power of its symbol's scale that a value is multiplied by; None if that is not known."""
    if node.operator == FIELD:
        return _POWERS.get(str(node.options[0]), 0)
    powers = [power for one in node.inputs if (power := known[one]) is not None]
    if len(powers) < len(node.inputs):
        return None
    if not any(powers):
        return 0
    if node.operator in ("*", "cov"):
        return sum(powers)
    if node.operator in ("/", "beta"):
        return powers[0] - powers[1]
    if node.operator == "corr":
        return 0
    # Zero is the same in any unit.
    shared = {known[one] for one in node.inputs if one.operator != CONSTANT or one.number}
    if len(shared) > 1:
        return None
    return shared.pop() if node.operator in _ALIKE else 0 if node.operator in _UNITLESS else None
