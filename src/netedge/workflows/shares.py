"""From a target portfolio to one real account's orders, in whole lots that it can pay for."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from netedge.backtest.study import Study
from netedge.core.arrays import Bools, Floats, Ints, forward_fill
from netedge.execution.account import SERIES, Account
from netedge.execution.fees import Fees
from netedge.execution.market import Market
from netedge.execution.orders import Orders
from netedge.execution.reasons import LIMIT, NAMES, REBALANCE
from netedge.execution.sizing import size
from netedge.execution.terms import IMPACT, TERMS
from netedge.workflows.target_portfolio import TargetPortfolio

CATCH_UP = "catch_up"
"""The reason for an order that the backtest does not place, since it is already there."""

_NEAR_ENOUGH = 0.1  # of its target, for a position that the strategy leaves alone


class Ticket:
    """Orders are added to it kind by kind, and `shares` and `cash` follow as if they were filled.

    Arrays have an entry for every symbol. Shares and prices are as traded.
    """

    def __init__(
        self, study: Study, target: TargetPortfolio, holdings: Mapping[str, float], lot: float
    ) -> None:
        self._panel, self._target, self._lot = study.panel, target, lot
        # The account is as it stands at this close: it earns no interest, and has drifted.
        panel, window = study.panel, range(target.bar, target.bar + 1)
        execution = study.experiment.execution.model_copy(update={"drift": True})
        interest = np.zeros(panel.n_bars)
        self._market = Market(panel, window, execution, interest, study.dataset.suspended)
        self._fees = Fees(study.cost_model(), self._market)
        bar, columns = target.bar, range(len(study.panel.symbols))
        self.as_traded = np.array([self._market.as_traded(bar, column) for column in columns])
        self.price = forward_fill(study.panel.close[: bar + 1])[-1] * self.as_traded
        self.can_trade = np.array([self._market.can_trade(bar, column) for column in columns])
        self.held = np.array([holdings.get(symbol, 0.0) for symbol in study.panel.symbols])
        self.shares, self.cash = self.held.copy(), 0.0

    @property
    def worth(self) -> float:
        """Of the positions, with shorts negative."""
        return float(np.nansum(self.shares * self.price))

    def market_orders(self, *, rebalances: bool) -> pl.DataFrame:
        target, paper = self._target, self._target.paper
        reasons = dict(target.reasons)
        for column in np.flatnonzero(self.held).tolist():  # its stop may not have been placed
            if paper.stops.was_just_stopped(column, int(np.sign(self.held[column]))):
                reasons.setdefault(column, CATCH_UP)
        exact = target.weights * (self.cash + self.worth) / self.price
        trades = rebalances & (np.abs(self.held - exact) > _NEAR_ENOUGH * np.abs(exact))
        trades[list(reasons)] = True

        # Today's own orders come last, so they are the ones that give way where room is short.
        involved = np.flatnonzero((target.weights != 0) | (self.held != 0)).tolist()
        columns = np.array([*(c for c in involved if c not in reasons), *reasons], np.int64)
        orders = Orders(len(self.held))
        orders.gross, orders.caps_gross = paper.orders.gross, paper.orders.caps_gross
        orders.keeps_gross = not orders.caps_gross  # so what is left alone takes its room
        prices = np.where(trades & self.can_trade, self.price, np.nan)
        why = [reasons.get(column, CATCH_UP) for column in columns.tolist()]
        table = self._placed(orders, columns, target.weights * target.affordable, prices, why)
        table = table.with_columns(type=pl.lit("market"), good_for=pl.lit(None, pl.Int64))
        return table.sort(pl.col("shares") > 0, "symbol")

    def resting_orders(self) -> pl.DataFrame:
        """Limit and stop entries, sized so that all of them can be filled together."""
        resting = self._target.paper.resting
        columns = np.array(resting.symbols[: resting.count])
        weights, levels = np.array(resting.weight), np.array(resting.level) * self.as_traded
        is_limit, sides = np.equal(resting.reason, LIMIT), np.sign(weights)
        # A stop entry that the price has already passed is filled at once.
        prices = np.where(is_limit, levels, sides * np.fmax(sides * levels, sides * self.price))
        orders = Orders(len(self.held))
        orders.gross, orders.caps_gross = resting.gross, True
        why = [NAMES[resting.reason[column]] for column in columns.tolist()]
        prices[self.shares != 0] = np.nan
        table = self._placed(orders, columns, weights, prices, why)
        own = table["column"].to_numpy()
        return table.with_columns(
            price=pl.Series(levels[own]),
            type=pl.col("reason").replace({"stop_entry": "stop"}),
            good_for=pl.Series(np.array(resting.bars_left)[own]),
        )

    def targets(self) -> pl.DataFrame:
        """A row for each symbol that is wanted or held."""
        columns = np.flatnonzero((self._target.weights != 0) | (self.held != 0))
        return self.rows(
            columns,
            weight=self._target.weights,
            price=self.price,
            priced=self.can_trade,
            shares_before=self.held,
            shares_after=self.shares.round(10),
        )

    def rows(self, columns: Ints, **fields: Floats | Ints | Bools) -> pl.DataFrame:
        """Some symbols' entries of each field, after their date and name."""
        return pl.DataFrame(
            {
                "timestamp": self._panel.time_column(np.full(len(columns), self._target.bar)),
                "symbol": self._panel.symbol_column(columns),
                **{name: values[columns] for name, values in fields.items()},
            }
        )

    def _placed(
        self, orders: Orders, columns: Ints, weights: Floats, prices: Floats, why: Sequence[str]
    ) -> pl.DataFrame:
        """Size them as the backtest would, and pay for them. A price of NaN is no order."""
        for column in columns.tolist():
            orders.add(column, weights[column], REBALANCE)
            orders.price[column] = prices[column] / self.as_traded[column]
        if (account := self._account()).equity > 0:
            size(account, orders, self._lot)
        shares = np.nan_to_num(orders.units / self.as_traded).round(8) + 0.0
        values, costs = np.nan_to_num(shares * prices), np.zeros((len(TERMS), len(shares)))
        for column in np.flatnonzero(shares).tolist():
            self._fees.of_trade(
                account.bar, column, abs(values[column]), orders.price[column], True
            )
            costs[:, column] = self._fees.parts
        self._fees.require_data()
        self.shares = (self.shares + shares).round(8)
        self.cash -= float(values.sum() + costs.sum())

        terms = {f"cost_{TERMS[term]}": costs[term] for term in self._fees.terms if term <= IMPACT}
        table = self.rows(
            columns, shares=shares, price=prices, value=values, cost=costs.sum(axis=0), **terms
        )
        table = table.with_columns(
            reason=pl.Series(why, dtype=pl.String), column=pl.Series(columns)
        )
        return table.filter(pl.col("shares") != 0).insert_column(2, side_of("shares"))

    def _account(self) -> Account:
        returns = np.zeros((len(SERIES) + len(TERMS), 1))
        account = Account(self._market, self._fees, self.cash + self.worth, returns, None)
        account.start_bar(self._target.bar)
        for column in np.flatnonzero(self.shares).tolist():
            as_traded = self.as_traded[column]
            account.take_over(
                column, self.shares[column] * as_traded, self.price[column] / as_traded
            )
        account.mark_to_market(False)
        return account


def side_of(shares: str) -> pl.Expr:
    return pl.when(pl.col(shares) > 0).then(pl.lit("buy")).otherwise(pl.lit("sell")).alias("side")
