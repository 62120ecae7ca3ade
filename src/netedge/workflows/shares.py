"""From wanted weights to orders in whole lots, and what they would cost."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from netedge.backtest.study import Study
from netedge.core.arrays import Bools, Floats
from netedge.costs.terms import tariffs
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
    panel, bar = study.panel, target.bar
    cost_model = study.cost_model(study.experiment.model_copy(update={"capital": capital}))
    held = np.array([holdings.get(symbol, 0.0) for symbol in panel.symbols])
    columns = np.flatnonzero((target.weights != 0) | (held != 0))
    held, weight, price = (
        held[columns],
        target.weights[columns],
        cost_model.share_price[bar, columns],
    )
    exact, priced = weight * capital / price, panel.priced[bar, columns]
    is_off = np.abs(held - exact) > _NEAR_ENOUGH * np.abs(exact)
    order = _in_lots(exact, held, lot, priced & (target.changed[columns] | rebalances & is_off))

    trades = np.flatnonzero(order)
    costs = {}
    for term, tariff in tariffs(cost_model, np.full(len(trades), bar), columns[trades]).items():
        costs[f"cost_{term}"] = cost = np.zeros(len(columns))
        cost[trades] = capital * tariff.of(np.abs(order * price)[trades] / capital)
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


def _in_lots(exact: Floats, held: Floats, lot: float, trades: Bools) -> Floats:
    """Whole lots that leave no position larger than `exact`. A closing order is for all of it."""
    side = np.sign(exact)
    order = side * np.floor(side * (exact - held) / lot + 1e-9) * lot
    order = np.where(side * (held + order) > 0, order.round(10), -held)
    orders: Floats = np.where(trades, order, 0) + 0.0
    return orders
