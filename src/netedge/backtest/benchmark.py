"""The benchmark, held through the same ledger as the strategies, from the same first fill."""

import numpy as np

from netedge.core.arrays import Bools, as_slice
from netedge.costs.pricing import CostModel
from netedge.costs.settings import CostRates
from netedge.data.inputs import Inputs
from netedge.ledger.ledger import Ledger
from netedge.ledger.market import Market
from netedge.ledger.simulate import Leg, simulate
from netedge.portfolio.ranked import All
from netedge.portfolio.rule import Context
from netedge.portfolio.schedule import ON_SIGNAL, decision_bars
from netedge.portfolio.settings import Portfolio


def benchmark_column(inputs: Inputs) -> int | None:
    """The symbol that is bought and held, unless the benchmark is all of them."""
    return 0 if len(inputs.panel.symbols) == 1 else inputs.benchmark


def benchmark_name(inputs: Inputs) -> str:
    column = benchmark_column(inputs)
    return "all eligible symbols, equally" if column is None else inputs.panel.symbols[column]


def hold_benchmark(inputs: Inputs, eligible: Bools, market: Market, rebalance: int | str) -> Ledger:
    panel, bars = inputs.panel, market.bars
    if (column := benchmark_column(inputs)) is None:
        rebalance = "monthly" if rebalance == ON_SIGNAL else rebalance
        decisions = decision_bars(panel, bars, rebalance)
        eligible = eligible[decisions]
    else:
        can_buy = market.tradable[market.fill_row, column] & ~panel.thin[as_slice(bars)]
        decisions = np.flatnonzero(can_buy)[:1] + bars.start
        eligible = np.tile(np.arange(len(panel.symbols)) == column, (len(decisions), 1))
    rule = All(
        [Portfolio.model_construct(rule="all")],
        Context(inputs, 0, CostModel(CostRates(), 1, panel, 1)),
    )
    no_scores = np.broadcast_to(np.nan, (1, *eligible.shape))
    return simulate(market, [Leg(rule, decisions, no_scores, np.zeros(1, int), eligible)], 1)
