"""One strategy over some of its bars: all that the scorecard's figures are computed from."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from netedge.core.arrays import Bools, Floats, Ints
from netedge.metrics.performance import Performance
from netedge.stats import returns
from netedge.stats.direction import Direction
from netedge.stats.inference import newey_west_lags
from netedge.stats.quantiles import QuantilePortfolios
from netedge.stats.regression import Regression, regress
from netedge.stats.series import Estimate


@dataclass(frozen=True, eq=False)
class Trips:
    """Round trips: one symbol, held on one side without a break. Bars count from the first."""

    symbol: Ints
    side: NDArray[np.int8]
    entry: Ints
    exit: Ints
    bars_held: Ints
    is_open: Bools
    profit: Floats
    """In money, before fees."""
    fees: Floats
    net_return: Floats
    """Profit less fees, over the money that was put in."""

    @classmethod
    def joined(cls, parts: list[Trips]) -> Trips:
        """In order of exit."""
        columns = (np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls))
        whole = cls(*columns) if parts[1:] else parts[0]
        in_order = (whole.exit[1:] >= whole.exit[:-1]).all()
        return whole if in_order else whole.only(np.argsort(whole.exit, kind="stable"))

    def only(self, index: slice | Ints) -> Trips:
        return Trips(*(getattr(self, field.name)[index] for field in fields(self)))

    @cached_property
    def pnl(self) -> Floats:
        return self.profit - self.fees


@dataclass(frozen=True, eq=False)
class Account:
    """The strategy in money. Series are (bars,)."""

    equity: Floats
    """At each bar's end."""
    pnl: Floats
    fees: Floats
    interest: Floats
    holdings: Ints
    trips: Trips
    """In order of exit."""

    def during(self, bars: slice) -> Account:
        series = self.equity, self.pnl, self.fees, self.interest
        equity, pnl, fees, interest = (values[bars] for values in series)
        trips = self.trips.only(_within(self.trips.exit, bars))
        return Account(equity, pnl, fees, interest, self.holdings[bars], trips)


@dataclass(frozen=True, eq=False)
class Predictions:
    """What a signal said at each decision, and what followed."""

    bars: Ints
    """(decisions,) counted from the first."""
    scores: Floats
    """(decisions, symbols) with probabilities centred."""
    labels: Floats
    ic: Floats
    """(decisions,)"""
    autocorrelation: Floats
    quantiles: QuantilePortfolios
    overlap: int
    """How many decisions a label spans."""

    def during(self, bars: slice) -> Predictions:
        at = _within(self.bars, bars)
        series = (v[at] for v in (self.scores, self.labels, self.ic, self.autocorrelation))
        scores, labels, ic, autocorrelation = series
        quantiles = self.quantiles.during(at)
        return Predictions(
            self.bars[at], scores, labels, ic, autocorrelation, quantiles, self.overlap
        )


@dataclass(frozen=True, eq=False)
class _Part:
    """Some bars of a `BeforeCosts`."""

    gross: Floats
    traded: Floats
    exposure: Floats
    benchmark: Floats
    risk_free: Floats
    periods_per_year: float
    ic_summary: tuple[Floats, Floats]


@dataclass(frozen=True, eq=False)
class Subperiod:
    first: int
    """Its first bar, counted from the first of the whole."""
    performance: Performance
    """Of one variant."""
    account: Account
    predictions: Predictions
    confidence: float

    def during(self, bars: slice) -> Subperiod:
        """A part of the whole."""
        whole, predictions = self.performance.before_costs, self.predictions.during(bars)
        ic = Estimate.of(predictions.ic, predictions.overlap)
        part = _Part(
            whole.gross[:, bars],
            whole.traded[:, bars],
            whole.exposure[:, bars],
            whole.benchmark[bars],
            whole.risk_free[bars],
            whole.periods_per_year,
            (np.array([ic.mean]), np.array([ic.t_nw])),
        )
        performance = Performance(part, {"all": self.performance.cost[:, bars]})
        return Subperiod(
            bars.start, performance, self.account.during(bars), predictions, self.confidence
        )

    @property
    def net(self) -> Floats:
        net: Floats = self.performance.net[0]
        return net

    @property
    def trips(self) -> Trips:
        return self.account.trips

    @cached_property
    def direction(self) -> Direction:
        return Direction.of(self.predictions.scores, self.predictions.labels)

    @cached_property
    def drawdown(self) -> tuple[int, int, int | None] | None:
        return returns.deepest_drawdown(self.net)

    @cached_property
    def tail(self) -> tuple[float, float]:
        return returns.tail_risk(self.net, round(1 - self.confidence, 12))

    @cached_property
    def shape(self) -> tuple[Floats, Floats]:
        return returns.skew_and_kurtosis(self.net)

    @cached_property
    def sharpe_moments(self) -> tuple[Any, Any, Any]:
        """The Sharpe ratio a bar, and the skew and kurtosis, of excess returns."""
        excess = self.performance.excess[0]
        earns_cash = self.performance.before_costs.risk_free.any()
        shape = returns.skew_and_kurtosis(excess) if earns_cash else self.shape
        return returns.sharpe(excess), *shape

    @cached_property
    def capm(self) -> Regression | None:
        performance = self.performance
        benchmark = performance.above_cash(performance.before_costs.benchmark)
        return regress(performance.excess[0], benchmark[None], newey_west_lags(len(benchmark)))


def _within(ascending: Ints, bars: slice) -> slice:
    return slice(*np.searchsorted(ascending, [bars.start, bars.stop]).tolist())
