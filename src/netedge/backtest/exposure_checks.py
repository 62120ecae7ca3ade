"""Check `neutral`, `active` and the tracked benchmark against the data."""

from collections.abc import Callable
from difflib import get_close_matches

import numpy as np

from netedge.backtest.study import Study
from netedge.core.errors import ConfigError, Key, Problem, listing, suggest
from netedge.features.expression import ExpressionError
from netedge.features.node import Node
from netedge.portfolio.exposures import BETA
from netedge.portfolio.targets import NeutralSettings

_CURE = (
    "Leave data.benchmark out to track all eligible symbols equally, or give its members' weights, "
    "as in {weighting: mkt_cap} or {weights: {SPY: 0.6, AGG: 0.4}}."
)


def exposure_nodes(
    study: Study, settings: NeutralSettings, parse: Callable[[str], Node], at: Key
) -> dict[str, Node]:
    """The exposures that are expressions, by key. The rule itself finds groups and beta."""
    groups, nodes = study.inputs.groups, {}
    for key, name in settings.exposures():
        where = (*at, key.partition(".")[0])
        if name not in groups and (name != BETA or name in study.dataset.catalog.meanings):
            try:
                nodes[key] = parse(name)
            except ExpressionError as error:
                message = _not_a_group(study, name)
                if settings.hedges and not get_close_matches(name, groups):
                    message += f" Nor is it {BETA}, a column or an expression: {error}"
                raise ConfigError(Problem(where, message)) from None
        if not settings.hedges and name != settings.neutral_group(groups):
            message = (
                f"a portfolio without shorts can be balanced in one column of data.groups, but "
                f"cannot be neutral in '{name}'. Use rule long_short, or rule optimize with "
                "long_only: false or a tracking_error."
            )
            raise ConfigError(Problem(where, message))
    return nodes


def _not_a_group(study: Study, name: str) -> str:
    if groups := study.inputs.groups:
        return f"data.groups has no column '{name}'.{suggest(name, groups)}"
    return f"to be a group, '{name}' needs data.groups: a file of symbol and sector."


def require_trackable(study: Study, at: Key) -> None:
    """Active weights need a benchmark that is a portfolio of what the strategy may hold."""
    bars = study.dataset.decision_bars(study.validation, "monthly", 0, None)
    is_member = study.dataset.benchmark_weights(bars).any(axis=0)
    outside = study.panel.symbol_column(np.flatnonzero(is_member & ~study.eligible.any(axis=0)))
    if not study.eligible[bars].any():
        return
    if not is_member.any():
        fault = "this one is cash"
    elif is_member.sum() == 1:
        name = study.panel.symbols[int(is_member.argmax())]
        fault = f"this one is the single symbol {name}, and its prices do not say what it holds"
    elif len(outside):
        fault = f"this one holds {listing(outside)}, outside the universe"
    else:
        return
    message = f"the optimiser tracks a benchmark by the weights of its members, but {fault}."
    raise ConfigError(Problem(at, f"{message} {_CURE}"))
