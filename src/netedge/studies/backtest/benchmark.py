"""The benchmark, held through the same ledger as the strategies, from the same first fill."""

import numpy as np

from netedge.core.arrays import as_slice
from netedge.ledger.ledger import Ledger
from netedge.ledger.simulate import Leg, simulate
from netedge.portfolio.ranked import All
from netedge.portfolio.rule import Context
from netedge.portfolio.schedule import ON_SIGNAL, decision_bars
from netedge.portfolio.settings import Portfolio
from netedge.studies.backtest.study import Study


def benchmark_column(study: Study) -> int | None:
    """The symbol that is bought and held, unless the benchmark is all of them."""
    return 0 if len(study.panel.symbols) == 1 else study.inputs.benchmark


def benchmark_name(study: Study) -> str:
    column = benchmark_column(study)
    return "all eligible symbols, equally" if column is None else study.panel.symbols[column]


def benchmark_ledger(study: Study, bars: range) -> Ledger:
    return study.remembered(("benchmark", bars), lambda: _simulated(study, bars))


def _simulated(study: Study, bars: range) -> Ledger:
    market, panel, portfolio = study.market(bars), study.panel, study.experiment.portfolio
    if (column := benchmark_column(study)) is None:
        rebalance = "monthly" if portfolio.schedule == ON_SIGNAL else portfolio.schedule
        decisions = decision_bars(panel, bars, rebalance)
        eligible = study.eligible[decisions]
    else:
        can_buy = market.tradable[market.fill_row, column] & ~panel.thin[as_slice(bars)]
        decisions = np.flatnonzero(can_buy)[:1] + bars.start
        eligible = np.tile(np.arange(len(panel.symbols)) == column, (len(decisions), 1))
    rule = All([Portfolio.model_construct(rule="all")], Context(study.inputs, 0, study.pricing()))
    no_scores = np.broadcast_to(np.nan, (1, *eligible.shape))
    return simulate(market, [Leg(rule, decisions, no_scores, np.zeros(1, int), eligible)], 1)
