"""The benchmark, held through the same loop as the strategies, from the same first fill."""

from itertools import compress, islice

import numpy as np

from netedge.core.arrays import Bools
from netedge.data.inputs import Inputs
from netedge.execution.cost_model import CostModel
from netedge.execution.cost_settings import Costs
from netedge.execution.market import Market
from netedge.execution.simulate import Accounts, AccountTerms, Traded
from netedge.portfolio.schedule import ON_SIGNAL, decision_bars


def benchmark_column(inputs: Inputs) -> int | None:
    """The symbol that is bought and held, unless the benchmark is all of them."""
    return 0 if len(inputs.panel.symbols) == 1 else inputs.benchmark


def benchmark_name(inputs: Inputs) -> str:
    column = benchmark_column(inputs)
    return "all eligible symbols, equally" if column is None else inputs.panel.symbols[column]


def hold_benchmark(inputs: Inputs, eligible: Bools, market: Market, rebalance: int | str) -> Traded:
    panel, bars = inputs.panel, market.bars
    if (column := benchmark_column(inputs)) is None:
        decisions = decision_bars(panel, bars, "monthly" if rebalance == ON_SIGNAL else rebalance)
        held = eligible[decisions]
    else:
        fills = market.later(market.full_bars, market.execution.bars_to_fill).tolist()
        can_buy = (bar in bars and market.can_trade(bar, column) for bar in fills)
        decisions = np.array(list(islice(compress(market.full_bars, can_buy), 1)), np.int64)
        held = np.tile(np.arange(len(panel.symbols)) == column, (len(decisions), 1))
    free = CostModel(Costs.model_construct(bps=0.0), 1.0, panel, 1.0)
    accounts = Accounts(market, [free], np.ones((1, 1)), AccountTerms())
    accounts.follow_weights(
        decisions, (held / np.maximum(held.sum(axis=1, keepdims=True), 1))[None]
    )
    return accounts.finish()[0]
