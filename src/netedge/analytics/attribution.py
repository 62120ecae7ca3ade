"""Each strategy's net excess return, regressed on a file of factor returns."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from netedge.backtest.result import Result
from netedge.backtest.simulation import Simulation
from netedge.backtest.study import Study
from netedge.core.arrays import Bools, Floats, Ints, Times
from netedge.core.errors import listing
from netedge.data.panel import DAY, usual_gap
from netedge.data.sources.factor_returns import FactorReturns, factor_file_error
from netedge.stats.inference import newey_west_lags
from netedge.stats.moments import Growth
from netedge.stats.regression import regress
from netedge.stats.returns import compounded


@dataclass(frozen=True, eq=False)
class FactorPeriods:
    """The periods for which both a simulation and a factor file have whole returns."""

    edges: Ints
    """Where the shared periods begin and end, in the simulation's bars."""
    known: Bools
    """Those of them in which no factor is missing. All else is of these alone."""
    factors: Floats
    """(factors, periods)"""
    cash: Floats
    a_year: float

    @classmethod
    def of(cls, simulation: Simulation, file: FactorReturns) -> FactorPeriods:
        dates, panel, bars = file.dates, simulation.study.panel, simulation.bars
        bar_edges, row_edges = _shared_periods(panel.timestamps, bars, dates)
        if len(bar_edges) < 2:
            raise factor_file_error(
                f"its dates ({_day(dates[0])} to {_day(dates[-1])}) share no whole period with the "
                f"validation bars ({panel.when(bars[0])} to {panel.when(bars[-1])})"
            )
        if file.risk_free is None:
            cash = _by_period(simulation.risk_free, bar_edges)
        else:
            cash = _by_period(file.risk_free, row_edges)
        factors = _by_period(np.array(list(file.factors.values())), row_edges)
        known = ~np.isnan(factors.sum(axis=0) + cash)
        if (count := int(known.sum())) <= len(factors) + 1:
            raise factor_file_error(
                f"it shares {count:,} whole period(s) with the validation bars, and {len(factors)} "
                f"factor(s) need {len(factors) + 2}. Use fewer factors, or a file with shorter "
                "periods"
            )
        a_year = simulation.periods_per_year / np.diff(bar_edges).mean()
        return cls(bar_edges, known, factors[:, known], cash[known], a_year)

    @property
    def start(self) -> int:
        """The first period's first bar."""
        return int(self.edges[self.known.argmax()])

    @property
    def ends(self) -> Ints:
        """Each period's last bar."""
        return self.edges[1:][self.known] - 1

    def compounded(self, returns: Floats) -> Floats:
        """(..., periods) from (..., bars)"""
        return _by_period(returns, self.edges)[..., self.known]


def _by_period(returns: Floats, edges: Ints) -> Floats:
    return compounded(returns[..., : edges[-1]], edges[:-1])


def loadings_table(study: Study, results: Sequence[Result], file: FactorReturns) -> pl.DataFrame:
    simulation, factors = results[0].simulation, file.factors
    shared = FactorPeriods.of(simulation, file)
    n_periods, a_year = len(shared.cash), shared.a_year
    rows = []
    for result in results:
        excess = shared.compounded(result.performance.net[0]) - shared.cash
        lags = newey_west_lags(n_periods)
        if not (fit := regress(excess, shared.factors, lags)):
            raise factor_file_error(
                f"the {n_periods:,} periods that it shares with the validation bars cannot tell "
                f"{listing(factors)} apart. Leave out any that repeat others, with ignore"
            )
        figures = {"estimate": fit.coefficients, "error": fit.errors, "t": fit.t}
        figures["ann_alpha"] = Growth(fit.coefficients[:1]).cagr(a_year) + np.zeros(len(fit.t))
        figures["r_squared"] = np.full(len(fit.t), fit.r_squared)
        if not result.performance.ruined[0]:
            terms = {"strategy": [result.name] * len(fit.t), "term": ["alpha", *factors]}
            rows.append(pl.DataFrame({**terms, **figures}))
    start, end = study.panel.time_column(simulation.bars[[shared.start, shared.ends[-1]]])
    span = {"n_periods": pl.lit(n_periods, pl.Int64), "start": pl.lit(start), "end": pl.lit(end)}
    return pl.concat(rows).with_columns(**span) if rows else pl.DataFrame()


def _shared_periods(timestamps: Times, bars: Ints, dates: Times) -> tuple[Ints, Ints]:
    """Where the periods that both calendars cover in full begin and end, in `bars` and `dates`.

    Returns are compounded from one shared date to the next, so that none is lost on a day that
    only one side has. With a monthly side, a month's last bar and last date count as shared.
    """
    gaps = usual_gap(np.diff(timestamps)), usual_gap(np.diff(dates))
    unit = "us" if gaps[1] < DAY else "D"
    if gaps[1] >= 28 * DAY or (gaps[0] >= 28 * DAY and _at_month_ends(timestamps)):
        unit = "M"
    first = max(int(bars[0]) - 1, 0)  # the close from which the first return runs
    ours, theirs = timestamps[first : bars[-1] + 1], dates
    if unit == "M" and not _at_month_ends(ours[-1:]):
        ours = ours[ours < ours[-1].astype("datetime64[M]")]
    if unit == "M" and gaps[1] < 28 * DAY and not _at_month_ends(theirs[-1:]):
        theirs = theirs[theirs < theirs[-1].astype("datetime64[M]")]
    ours, theirs = (times.astype(f"datetime64[{unit}]") for times in (ours, theirs))
    shared = np.intersect1d(ours, theirs)
    ends = first + np.searchsorted(ours, shared, "right")
    return np.searchsorted(bars, ends), np.searchsorted(theirs, shared, "right")


def _at_month_ends(times: Times) -> bool:
    """Weekends and holidays allowed for."""
    return bool(((times + 4 * DAY).astype("datetime64[M]") > times.astype("datetime64[M]")).all())


def _day(moment: np.datetime64) -> str:
    return str(moment.astype("datetime64[D]"))
