"""One strategy over some of its bars: all that the scorecard's metrics are computed from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from netedge.core.arrays import Floats, Ints
from netedge.metrics.performance import Performance
from netedge.metrics.statement import RoundTrips, Statement, within
from netedge.stats import returns
from netedge.stats.direction import Direction
from netedge.stats.inference import newey_west_lags
from netedge.stats.quantiles import QuantilePortfolios
from netedge.stats.regression import Regression, regress
from netedge.stats.series import Estimate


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
        at = within(self.bars, bars)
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
    statement: Statement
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
            bars.start, performance, self.statement.during(bars), predictions, self.confidence
        )

    @property
    def net(self) -> Floats:
        net: Floats = self.performance.net[0]
        return net

    @property
    def trips(self) -> RoundTrips:
        return self.statement.trips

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
    def capm(self) -> Regression | None:
        excess, market = self.performance.excess[0], self.performance.market
        return regress(excess, market[None], newey_west_lags(len(market)))
