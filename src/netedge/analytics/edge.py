"""The edge: the Sharpe ratio of net excess returns, less their exposure to what anyone can hold.

That is the benchmark, and the factors of `scorecard.factor_file`. Each variant is reduced to one
row, which is all that the verdict's test needs of it.
"""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
import polars as pl

from netedge.analytics.attribution import FactorPeriods
from netedge.backtest.simulation import Simulation
from netedge.core.arrays import Bools, Floats, divide
from netedge.metrics.performance import Performance
from netedge.stats.luck import LEVEL, Luck
from netedge.stats.periods import MISSING, Periods, unpacked

SERIES = ("period", "first_period", "series")
"""What the trial log keeps. The series is empty for a try that could never win, null if unknown."""
EDGE_ROW = ("edge", "edge_error", "edge_periods", "edge_years", "is_reference", *SERIES)
EXPECTATIONS = ("edge", "p_adjusted", "edge_shrunk", "edge_low", "edge_high", "years_needed")
FEWEST_PERIODS = 10

_ONE_TRY = NormalDist().inv_cdf(1 - LEVEL)
_AS_THE_BENCHMARK = 0.01  # the most tracking error before costs, as a share of its volatility
_ROUNDING = 1e-12  # of a sum of squares


def edge_rows(simulation: Simulation, performance: Performance) -> pl.DataFrame:
    """A row for each variant, with the columns of `EDGE_ROW`."""
    return Hedge.of(simulation).rows(performance.excess, performance.ruined)


@dataclass(frozen=True, eq=False)
class Hedge:
    """What is taken out of a simulation's returns. A step is a bar, or a factor file's period."""

    exposures: Floats
    """(exposures, steps)"""
    periods: Periods
    steps_a_year: float
    factors: FactorPeriods | None = None
    is_reference: Bools | np.bool_ = np.False_
    """(variants,) which are the benchmark itself, but for costs."""

    @classmethod
    def of(cls, simulation: Simulation, lags: int = 0) -> Hedge:
        """With `lags`, also the benchmark's earlier bars, which stale prices follow."""
        study, market = simulation.study, simulation.benchmark - simulation.risk_free
        times = study.panel.timestamps[simulation.bars]
        exposures = np.array([np.pad(market, (lag, 0))[: len(market)] for lag in range(lags + 1)])
        same = _is_reference(simulation.gross, simulation.benchmark)
        if not (file := study.dataset.factor_returns):
            return cls(exposures, Periods.of(times), study.periods_per_year, None, same)
        shared = FactorPeriods.of(simulation, file)
        exposures = np.concatenate([shared.compounded(exposures), shared.factors])
        return cls(exposures, Periods.of(times[shared.ends]), shared.a_year, shared, same)

    def rows(self, excess: Floats, ruined: Bools) -> pl.DataFrame:
        """From (variants, bars) of net returns above cash."""
        returns = self.factors.compounded(excess) if self.factors else excess
        steps, means = returns.shape[1], self.exposures.mean(axis=1)
        centred = self.exposures - means[:, None]
        centred[centred.std(axis=1) < _ROUNDING] = 0
        inverse, products = np.linalg.pinv(centred @ centred.T, _ROUNDING), returns @ centred.T
        slopes = products @ inverse
        squares = np.einsum("vt,vt->v", returns, returns)
        left = squares - returns.sum(axis=1) ** 2 / steps - (slopes * products).sum(axis=1)
        is_reference = np.broadcast_to(self.is_reference, len(returns))
        is_idle = (left <= _ROUNDING * squares) | is_reference
        deviation = np.sqrt(divide(np.where(is_idle | ruined, np.nan, left), steps - 1))

        sums = self.periods.sums(returns) - slopes @ self.periods.sums(self.exposures)
        count, to_edge = sums.shape[1], self.steps_a_year**0.5 / steps / deviation
        # The slopes are estimates too, which tells where the steps are few.
        widening = divide((1 + steps * means @ inverse @ means) * steps, steps - 1 - len(means))
        variance = divide(sums.var(axis=1) * count**2, count - 1) * np.maximum(widening, 1)
        series = [
            None if lost else b"" if idle else own
            for own, idle, lost in zip(self.periods.packed(sums), is_idle, ruined, strict=True)
        ]
        alike = {
            "edge_periods": count,
            "edge_years": steps / self.steps_a_year,
            "period": self.periods.unit,
            "first_period": int(self.periods.numbers[0]),
        }
        own = {
            "edge": sums.sum(axis=1) * to_edge,
            "edge_error": np.sqrt(variance) * to_edge,
            "is_reference": is_reference,
            "series": pl.Series(series, dtype=pl.Binary),
        }
        constant = {k: pl.Series([v]).new_from_index(0, len(sums)) for k, v in alike.items()}
        return pl.DataFrame(own | constant, nan_to_null=True)


def _is_reference(gross: Floats, benchmark: Floats) -> Bools:
    own = benchmark @ benchmark
    apart = np.einsum("vt,vt->v", gross, gross) - 2 * (gross @ benchmark) + own
    same: Bools = apart < _AS_THE_BENCHMARK**2 * own
    return same


def pooled(rows: pl.DataFrame) -> pl.DataFrame:
    """One row for the mean of several variants on the same bars, such as one rule's offsets."""
    known = rows.drop_nulls(["edge", "edge_error"])
    if rows["series"].has_nulls():  # one of them was ruined
        return rows.filter(pl.col("series").is_null()).head(1)
    if known.height < 2:
        return (known if known.height else rows).head(1)
    cells = unpacked(known["series"].to_list())
    priced = np.flatnonzero(cells[0] != MISSING)
    values = cells[:, priced].astype(float)
    errors = known["edge_error"].to_numpy() / np.maximum(values.std(axis=1), 1e-9)
    mean = (values * errors[:, None]).mean(axis=0, keepdims=True)
    (series,) = Periods("", priced, priced).packed(mean)
    return known.head(1).with_columns(
        edge=known["edge"].mean(), edge_error=mean.std(), series=pl.lit(series)
    )


def expectations(rows: pl.DataFrame, luck: Luck) -> pl.DataFrame:
    """The columns of `EXPECTATIONS`, for rows of `edge_rows`.

    The interval's low end allows for all the tries, and so is above 0 just where the test is
    passed. Its high end does not: an edge among many tries need not have been lucky.
    """
    edge, error, periods, years = (rows[name].to_numpy() for name in EDGE_ROW[:4])
    p, median, needed = np.full((3, rows.height), np.nan)
    t = divide(edge, error)
    for count in {int(count) for count in periods if count >= FEWEST_PERIODS}:
        at = (periods == count) & ~np.isnan(t)
        p[at], needed[at] = luck.p_value(t[at], count), luck.t_at(LEVEL, count)
        median[at] = 0 if luck.is_one_try else luck.t_at(0.5, count)
    shrunk = edge - median * error
    high = np.where(np.isnan(p), np.nan, edge + _ONE_TRY * error)
    to_settle = np.where(shrunk > 0, years * divide(_ONE_TRY * error, shrunk) ** 2, np.nan)
    columns = (edge, p, shrunk, edge - needed * error, high, to_settle)
    return pl.DataFrame(dict(zip(EXPECTATIONS, columns, strict=True)), nan_to_null=True)
