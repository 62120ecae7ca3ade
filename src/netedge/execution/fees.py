"""What a trade or a holding costs, in money. The loop, the optimiser and `bt orders` share it."""

import cython
import numpy as np

from netedge.core.arrays import Floats, Ints
from netedge.execution.cost_model import CostModel
from netedge.execution.market import Market
from netedge.execution.terms import BORROW, BPS, COMMISSION, FUNDING, IMPACT, SPREAD, TERMS

if cython.compiled:
    from cython.cimports.libc.math import isnan, sqrt
else:
    from math import isnan, sqrt


_BP = 10_000
_NO_GRID = np.zeros((1, 1))


class Fees:
    """A figure that is missing counts as 0 at first, and `require_data` then refuses the run."""

    def __init__(self, model: CostModel, market: Market) -> None:
        costs, a_year = model.costs, _BP * model.periods_per_year
        self.model = model
        self.market = market
        self.flat_rate = costs.bps / _BP
        self.per_share = costs.per_share or 0.0
        self.min_commission = costs.min_commission or 0.0
        self.impact = costs.impact or 0.0
        self.financing_rate = (costs.financing_bps or 0.0) / a_year
        self.bps_a_bar = 1 / a_year

        self.has_spread = model.half_spread_bps is not None
        self.has_commission = costs.per_share is not None or costs.min_commission is not None
        self.has_impact = model.illiquidity is not None
        self.has_borrow = model.borrow_bps is not None
        self.has_funding = model.funding is not None
        has_financing = costs.financing_bps is not None
        self.on_holdings = self.has_borrow or has_financing or self.has_funding
        in_use = [True, self.has_spread, self.has_commission, self.has_impact]
        in_use += [self.has_borrow, has_financing, self.has_funding]
        self.terms = np.flatnonzero(in_use).tolist()

        self.half_spread_bps: Floats = _or_none(model.half_spread_bps)
        self.illiquidity: Floats = _or_none(model.illiquidity)
        self.borrow_bps: Floats = _or_none(model.borrow_bps)
        self.funding: Floats = _or_none(model.funding)
        self.parts: Floats = np.zeros(len(TERMS))
        """The latest trade's cost, term by term."""
        self.missing_term = self.missing_bar = self.missing_symbol = -1

    def of_trade(self, bar: int, symbol: int, value: float, price: float, at_close: bool) -> float:
        """The cost of trading this `value`. Before its close, a bar's own data is unknown."""
        known = bar if at_close else bar - 1
        self.parts[BPS] = value * self.flat_rate
        if self.has_spread:
            self.parts[SPREAD] = value * self._spread_rate(known, symbol)
        if self.has_commission:
            commission = value * self._commission_rate(bar, symbol, price)
            self.parts[COMMISSION] = max(commission, self.min_commission)
        if self.has_impact:
            self.parts[IMPACT] = value * sqrt(value) * self._impact_rate(known, symbol)
        parts = self.parts[BPS] + self.parts[SPREAD] + self.parts[COMMISSION] + self.parts[IMPACT]
        return float(parts)

    def borrow_rate(self, bar: int, symbol: int) -> float:
        """What a short costs for one bar, as a share of its value."""
        if not self.has_borrow:
            return 0.0
        return self._known(self.borrow_bps[bar, symbol], BORROW, bar, symbol) * self.bps_a_bar

    def funding_rate(self, bar: int, symbol: int) -> float:
        """What a long pays in this bar, and a short receives."""
        if not self.has_funding:
            return 0.0
        return self._known(self.funding[bar, symbol], FUNDING, bar, symbol)

    def trading_rates(self, bar: int, symbols: Ints) -> tuple[Floats, Floats]:
        """Trading `value` at this close costs `linear * value + impact * value ** 1.5`.

        That leaves out the minimum commission, which is not convex.
        """
        linear, impact = np.full(len(symbols), self.flat_rate), np.zeros(len(symbols))
        for place, symbol in enumerate(symbols.tolist()):
            price = self.market.price(bar, symbol, False)
            linear[place] += self._commission_rate(bar, symbol, price)
            linear[place] += self._spread_rate(bar, symbol) if self.has_spread else 0.0
            impact[place] = self._impact_rate(bar, symbol) if self.has_impact else 0.0
        self.require_data()
        return linear, impact

    def require_data(self) -> None:
        if self.missing_term >= 0:
            term = TERMS[self.missing_term]
            raise self.model.missing_data(term, self.missing_bar, self.missing_symbol)

    def _spread_rate(self, bar: int, symbol: int) -> float:
        return self._known(self.half_spread_bps[bar, symbol], SPREAD, bar, symbol) / _BP

    def _commission_rate(self, bar: int, symbol: int, price: float) -> float:
        return self.per_share / (price * self.market.as_traded(bar, symbol))

    def _impact_rate(self, bar: int, symbol: int) -> float:
        return self.impact * self._known(self.illiquidity[bar, symbol], IMPACT, bar, symbol)

    def _known(self, figure: float, term: int, bar: int, symbol: int) -> float:
        if not isnan(figure):
            return figure
        if self.missing_term < 0:
            self.missing_term, self.missing_bar, self.missing_symbol = term, bar, symbol
        return 0.0


def _or_none(grid: Floats | None) -> Floats:
    return _NO_GRID if grid is None else grid
