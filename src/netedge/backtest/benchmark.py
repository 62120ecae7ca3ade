"""The benchmark, held through the same loop as the strategies, from the same first fill."""

from collections.abc import Callable
from itertools import compress, islice

import numpy as np

from netedge.core.arrays import Floats, Ints
from netedge.core.errors import listing
from netedge.data.inputs import Inputs
from netedge.execution.cost_model import CostModel
from netedge.execution.cost_settings import Costs
from netedge.execution.market import Market
from netedge.execution.simulate import Accounts, AccountTerms, Traded
from netedge.portfolio.grouping import share
from netedge.portfolio.schedule import ON_SIGNAL, decision_bars


def benchmark_column(inputs: Inputs) -> int | None:
    """The symbol that is bought and held, if the benchmark is one."""
    is_alone = len(inputs.panel.symbols) == 1 and not inputs.benchmark_mix
    return 0 if is_alone else inputs.benchmark


def benchmark_name(inputs: Inputs) -> str:
    if (column := benchmark_column(inputs)) is not None:
        return inputs.panel.symbols[column]
    if not (mix := inputs.benchmark_mix):
        return "all eligible symbols, equally"
    if mix.weights is None:
        return f"all eligible symbols, weighted by {mix.weighting}"
    parts = [f"{100 * weight:.4g}% {symbol}" for symbol, weight in mix.weights.items()]
    return listing(parts) if parts else "cash"


def fixed_weights(inputs: Inputs) -> Floats | None:
    """(symbols,) the benchmark's weights, unless they change with the universe."""
    symbols, mix = inputs.panel.symbols, inputs.benchmark_mix
    if (column := benchmark_column(inputs)) is not None:
        return np.asarray(np.arange(len(symbols)) == column, float)
    if mix and mix.weights is not None:
        return np.array([mix.weights.get(symbol, 0.0) for symbol in symbols])
    return None


def in_proportion(sizes: Floats) -> Floats:
    """(bars, symbols) weights that add up to 1 among the sizes above zero."""
    sizes = np.where(sizes > 0, sizes, 0.0)
    return share(sizes, sizes.sum(axis=1, keepdims=True))


def hold_benchmark(
    inputs: Inputs, weights_at: Callable[[Ints], Floats], market: Market, rebalance: int | str
) -> Traded:
    panel, bars = inputs.panel, market.bars
    if (column := benchmark_column(inputs)) is None:
        decisions = decision_bars(panel, bars, "monthly" if rebalance == ON_SIGNAL else rebalance)
    else:
        fills = market.later(market.full_bars, market.execution.bars_to_fill).tolist()
        can_buy = (bar in bars and market.can_trade(bar, column) for bar in fills)
        decisions = np.array(list(islice(compress(market.full_bars, can_buy), 1)), np.int64)
    free = CostModel(Costs.model_construct(bps=0.0), 1.0, panel, 1.0)
    accounts = Accounts(market, [free], np.ones((1, 1)), AccountTerms())
    accounts.follow_weights(decisions, weights_at(decisions)[None])
    return accounts.finish()[0]
