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
from netedge.backtest.variants import Variant
from netedge.core.arrays import Floats
from netedge.core.progress import Progress
from netedge.features.node import CONSTANT, FIELD, Node, in_order
from netedge.portfolio.entries import CONDITIONS, EntrySettings
from netedge.portfolio.python_rule import is_python
from netedge.signals.signal import Computed, fitted_in
from netedge.verdict.case import Case
from netedge.verdict.reads import asked_by, expressions_of, signals_of
from netedge.verdict.truncation import differ

_POWERS = {**dict.fromkeys(("open", "high", "low", "close", "raw_close", "vwap"), 1), "volume": -1}
# Powers of two leave ratios exactly as they were, so no tie is broken by rounding.
# The furthest apart come first, for the sake of a few symbols.
_SCALES = 2.0 ** np.array([-3, 3, -2, 2, -1, 1])
_MOVED = 0.01  # of the holdings: less is rounding
_FEATURE_BARS = 50

_ORDER_PRICES = ("limit", "stop_entry")
_ANY_UNIT = range(-9, 10)

_CONDITIONAL = ("where", "value_when")  # whose first input only holds or does not
# Operators whose inputs share a unit: those that keep it, and those that lose it.
_ALIKE = {"+", "-", "minimum", "maximum", "fill", "clip", "abs", "lag", "delta", "ffill", "sma"}
_ALIKE |= {"ema", "wilder", "decay_linear", "std", "mad", "sum", "min", "max"}
_ALIKE |= {"quantile", "slope", "residual", "daily", "weekly", "monthly", *_CONDITIONAL}
_UNITLESS = {"<", "<=", ">", ">=", "==", "!=", "ret", "sign"}
_UNITLESS |= {"zscore", "skew", "kurt", "r_squared", "ts_rank", "argmax", "argmin"}


def reads_levels(case: Case) -> str | None:
    """What changes when the symbols are rescaled, if anything does."""
    study, result = case.study, case.result
    features = {n: f for model in fitted_in(signals_of(result)) for n, f in model.features.items()}
    suspects = with_units(features.values())
    retrade = _may_move_trades(case) or _runs_own_code(case)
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
        held = _held(case, study) if study.experiment.account.lot else result.simulation.holdings
        again = _held(case, rescaled)
        if np.abs(again - held).sum() > _MOVED * np.abs(held).sum():
            return "Its picks change"
    return None


def _held(case: Case, study: Study) -> Floats:
    """In fractions of shares, since lots round differently at other prices."""
    account = study.experiment.account.model_copy(update={"lot": None})
    study = replace(study, experiment=study.experiment.model_copy(update={"account": account}))
    return case.runner.on(study).follow(case.result.schedule.segments, case.cost_model).holdings


def _may_move_trades(case: Case) -> bool:
    """Whether it computes anything in a unit that its use does not allow."""
    study, result = case.study, case.result
    units = _units(expressions_of(result))
    for variant in result.schedule.variants:
        own, signal = variant.expressions, variant.signal
        for key, node in own.items():
            if units[node] not in (_ANY_UNIT if key in CONDITIONS else [int(key in _ORDER_PRICES)]):
                return True
        is_sign = isinstance(signal, Computed) and _ignores_size(variant, study)
        scores = (leaf.node for leaf in signal.leaves if isinstance(leaf, Computed))
        if any(units[node] not in (_ANY_UNIT if is_sign else [0]) for node in scores):
            return True
    where = study.experiment.universe.where
    others = [*asked_by(result), *([study.dataset.catalog.parse(where)] if where else [])]
    return any(units[node] != 0 for node in others)


def _ignores_size(variant: Variant, study: Study) -> bool:
    """A crossover reads only a score's sign, and one symbol is first whatever its score."""
    portfolio = variant.portfolio
    ranks = portfolio.rule == "top_n" and getattr(portfolio, "min_score", None) is None
    is_alone = len(study.panel.symbols) == 1 and (ranks or isinstance(portfolio, EntrySettings))
    return portfolio.rule == "crossover" or is_alone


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
    powers = _units(roots)
    return [root for root in roots if powers[root] != 0]


def _units(roots: Iterable[Node]) -> dict[Node, int | None]:
    powers: dict[Node, int | None] = {}
    for node in in_order(roots):
        powers[node] = _power(node, powers)
    return powers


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
    if node.operator == "var":
        return 2 * powers[0]
    if node.operator in ("corr", "and", "or"):
        return 0
    inputs = node.inputs[node.operator in _CONDITIONAL :]
    # Zero is the same in any unit.
    shared = {known[one] for one in inputs if one.operator != CONSTANT or one.number}
    if len(shared) != 1:
        return None
    return shared.pop() if node.operator in _ALIKE else 0 if node.operator in _UNITLESS else None
