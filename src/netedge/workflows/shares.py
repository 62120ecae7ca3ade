"""From wanted weights to orders in whole lots, and what they would cost."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from netedge.backtest.study import Study
from netedge.execution.account import SERIES, Account
from netedge.execution.broker import Broker
from netedge.execution.cost_model import latest
from netedge.execution.fees import Fees
from netedge.execution.market import Market
from netedge.execution.reasons import REBALANCE
from netedge.execution.terms import IMPACT, TERMS
from netedge.workflows.target_portfolio import TargetPortfolio

_NEAR_ENOUGH = 0.1  # of its target, for a position that the strategy leaves alone


def in_shares(
    study: Study,
    target: TargetPortfolio,
    holdings: Mapping[str, float],
    capital: float,
    lot: float,
    *,
    rebalances: bool,
) -> pl.DataFrame:
    """A row for each symbol that is wanted or held."""
    panel, bar, window = study.panel, target.bar, range(target.bar, target.bar + 1)
    execution = study.experiment.execution.model_copy(update={"drift": True})
    market = Market(panel, window, execution, np.zeros(panel.n_bars), study.dataset.suspended)
    fees = Fees(study.cost_model(), market)
    account = Account(market, fees, capital, np.zeros((len(SERIES) + len(TERMS), 1)), None)
    broker = Broker(account, lot)
    broker.orders.gross = target.variant.portfolio.most_exposure

    held = np.array([holdings.get(symbol, 0.0) for symbol in panel.symbols])
    columns = np.flatnonzero((target.weights != 0) | (held != 0))
    held, weight = held[columns], target.weights[columns]
    close = latest(panel.close[: bar + 1, columns])[-1]
    as_traded = np.array([market.as_traded(bar, column) for column in columns.tolist()])
    price = close * as_traded
    exact = weight * capital / price
    is_off = np.abs(held - exact) > _NEAR_ENOUGH * np.abs(exact)
    account.start_bar(bar)
    for place, column in enumerate(columns.tolist()):
        if held[place]:
            account.take_over(column, held[place] * as_traded[place], close[place])
        if target.changed[column] or (rebalances and is_off[place]):
            broker.orders.add(column, weight[place], REBALANCE)
    account.mark_to_market(False)
    broker.fill_market_orders()
    order = (np.asarray(account.positions.units)[columns] / as_traded - held).round(8) + 0.0

    costs = {f"cost_{TERMS[term]}": np.zeros(len(columns)) for term in fees.terms if term <= IMPACT}
    for place in np.flatnonzero(order).tolist():
        fees.of_trade(bar, columns[place], abs(order[place]) * price[place], close[place], True)
        for term, cost in costs.items():
            cost[place] = fees.parts[TERMS.index(term.removeprefix("cost_"))]
    fees.require_data()
    priced = np.array([market.can_trade(bar, column) for column in columns.tolist()], bool)
    return pl.DataFrame(
        {
            "timestamp": panel.time_column(np.full(len(columns), bar)),
            "symbol": panel.symbol_column(columns),
            "weight": weight,
            "price": price,
            "priced": priced,
            "shares_before": held,
            "shares_after": (held + order).round(10),
            "shares": order,
            "value": order * price,
            "cost": sum(costs.values()),
            **costs,
        }
    )
