"""Each strategy's net excess return, regressed on a file of factor returns."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from netedge.backtest.result import Result
from netedge.backtest.study import Study
from netedge.core.arrays import Floats, Ints, Times
from netedge.core.errors import listing
from netedge.data.panel import DAY, usual_gap
from netedge.data.sources.factor_returns import FactorReturns, factor_file_error
from netedge.stats.inference import newey_west_lags
from netedge.stats.moments import Growth
from netedge.stats.regression import regress
from netedge.stats.returns import compounded


def loadings_table(study: Study, results: Sequence[Result], file: FactorReturns) -> pl.DataFrame:
    dates, factors = file.dates, file.factors
    simulation, panel = results[0].simulation, study.panel
    bars = simulation.bars
    bar_edges, row_edges = _shared_periods(panel.timestamps, bars, dates)

    def by_period(returns: Floats, edges: Ints) -> Floats:
        return compounded(returns[..., : edges[-1]], edges[:-1])

    if len(bar_edges) < 2:
        raise factor_file_error(
            f"its dates ({_day(dates[0])} to {_day(dates[-1])}) share no whole period with the "
            f"validation bars ({panel.when(bars[0])} to {panel.when(bars[-1])})"
        )
    if file.risk_free is None:
        cash = by_period(simulation.risk_free, bar_edges)
    else:
        cash = by_period(file.risk_free, row_edges)
    x = by_period(np.array(list(factors.values())), row_edges)
    known = ~np.isnan(x.sum(axis=0) + cash)
    n_periods, a_year = int(known.sum()), study.periods_per_year / np.diff(bar_edges).mean()
    if n_periods <= len(factors) + 1:
        raise factor_file_error(
            f"it shares {n_periods:,} whole period(s) with the validation bars, and {len(factors)} "
            f"factor(s) need {len(factors) + 2}. Use fewer factors, or a file with shorter periods"
        )
    rows = []
    for result in results:
        excess = by_period(result.performance.net[0], bar_edges) - cash
        lags = newey_west_lags(n_periods)
        if not (fit := regress(excess[known], x[:, known], lags)):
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
    used = np.flatnonzero(known)
    start, end = panel.time_column(bars[[bar_edges[used[0]], bar_edges[used[-1] + 1] - 1]])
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
