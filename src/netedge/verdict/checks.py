"""The lines of a verdict: each is a question, a figure, a threshold and an answer.

A figure on the wrong side fails. One on the right side that luck could well explain is not enough
evidence. All but the first three are about the residual: net returns less beta times the benchmark.
"""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl

from netedge.backtest.result import Result
from netedge.core.arrays import Floats
from netedge.core.formats import number, percent, plural
from netedge.metrics.performance import Performance
from netedge.metrics.registry import METRICS
from netedge.runtime.tasks import seed_from
from netedge.stats import returns
from netedge.stats.bootstrap import resampled_sharpe_differences
from netedge.verdict.permutation import has_cross_section

Status = Literal["pass", "fail", "not enough evidence", "not run", "not applicable"]

CONFIDENCE = 0.95
LEAST_IC_T = 2.0
LEAST_ICS = 12
"""With fewer that do not overlap, a Newey-West error can be far too small."""
CLOSE_TO_BENCHMARK = 0.5
"""Below this correlation the interval is mostly the benchmark's own noise."""


@dataclass(frozen=True)
class Check:
    name: str
    status: Status
    value: float | None
    threshold: float
    text: str
    interval: tuple[float, float] | None = None


def _status(*, passes: bool, fails: bool) -> Status:
    return "pass" if passes else "fail" if fails else "not enough evidence"


def _beside(value: float, limit: float, digits: int) -> str:
    """With as many digits as it takes not to read as the limit that it misses."""
    while value < limit <= round(value, digits) and digits < 6:
        digits += 1
    return number(value, digits)


def _undefined(name: str, threshold: float, why: str) -> Check:
    return Check(name, "not enough evidence", None, threshold, why)


def not_run(name: str) -> Check:
    threshold = CONFIDENCE if name == "random" else 0.0
    return Check(name, "not run", None, threshold, "Not run here; bt audit runs it.")


def _metric(name: str, performance: Performance) -> float:
    return float(METRICS[name].of(performance)[0])


def ranks(result: Result) -> Check:
    if not has_cross_section(result.simulation):
        return Check("ranks", "not applicable", None, LEAST_IC_T, "Too few symbols to rank.")
    mean, t = (_metric(name, result.performance) for name in ("ic_mean", "ic_t"))
    if math.isnan(t):
        return _undefined("ranks", LEAST_IC_T, "It has no IC.")
    simulation, study = result.simulation, result.simulation.study
    covered = float(np.mean(~np.isnan(simulation.ic[0])))
    apart = round(covered * min(len(simulation.decisions), len(simulation.bars) / study.purge))
    is_long = apart >= LEAST_ICS
    text = (
        f"Mean IC {number(mean, 3)} over {plural(study.experiment.label.horizon or 1, 'bar')}, "
        f"t {_beside(t, LEAST_IC_T, 1)}; needs a t of {LEAST_IC_T:g}"
        f"{'' if is_long else f' and {LEAST_ICS} labels that do not overlap (it has {apart})'}."
    )
    status = _status(passes=t >= LEAST_IC_T and is_long, fails=t <= 0)
    return Check("ranks", status, t, LEAST_IC_T, text)


def beats_benchmark(result: Result) -> Check:
    performance, year = result.performance, result.performance.periods_per_year
    if performance.ruined[0]:
        return Check("benchmark", "fail", None, 0.0, "It lost everything.")
    own, benchmark = performance.excess[0], performance.above_cash(result.simulation.benchmark)
    sharpe, to_beat = (float(returns.sharpe(series, year)) for series in (own, benchmark))
    if math.isnan(lead := sharpe - to_beat):
        return _undefined("benchmark", 0.0, "Its returns, or the benchmark's, do not vary.")
    seed = seed_from(result.simulation.study.experiment.seed, "bootstrap")
    leads = resampled_sharpe_differences(own, benchmark, seed) * year**0.5
    # A resample in which either never moved has no Sharpe ratio, and shows no lead.
    low, high = np.quantile(np.nan_to_num(leads), [1 - CONFIDENCE, CONFIDENCE]).tolist()
    is_clear, needs = low > 0, "the interval above 0"
    if not is_clear and np.corrcoef(own, benchmark)[0, 1] < CLOSE_TO_BENCHMARK:
        psr = _metric("psr", performance)
        is_clear = psr >= CONFIDENCE
        needs = (
            f"only a lead and a PSR of {CONFIDENCE:g} (it has {_beside(psr, CONFIDENCE, 2)}), "
            "as it does not track the benchmark"
        )
    text = (
        f"Net Sharpe {number(sharpe)} against {number(to_beat)}: a lead of {number(lead)} "
        f"(90% interval {number(low)} to {number(high)}); needs {needs}."
    )
    status = _status(passes=lead > 0 and is_clear, fails=lead <= 0)
    return Check("benchmark", status, lead, 0.0, text, (low, high))


def beats_no_skill(result: Result, draws: pl.DataFrame | None) -> Check:
    sharpe = _metric("sharpe_net", result.performance)
    if draws is None or math.isnan(sharpe):
        why = "It has no Sharpe ratio." if math.isnan(sharpe) else "It has no ranking to test."
        return _undefined("random", CONFIDENCE, why)
    # A draw without a Sharpe ratio either was ruined or stayed in cash.
    theirs = np.where(draws["ruined"], -np.inf, draws["sharpe_net"].fill_null(0))
    ties = np.isclose(theirs, sharpe, rtol=0, atol=1e-9)
    share = float(np.where(ties, 0.5, theirs < sharpe).mean())
    what = "random rankings" if has_cross_section(result.simulation) else "shifts in time"
    turnover = float(np.median(draws["ann_turnover"].to_numpy()))
    median = float(np.median(theirs))
    typical = f"their median {number(median)}" if median > -math.inf else "most of them ruined"
    text = (
        f"Its net Sharpe beats {percent(share, 1)} of {draws.height} {what} ({typical}, "
        f"at {percent(turnover, 0)} turnover); "
        f"needs more than {percent(CONFIDENCE, 0)}."
    )
    status = _status(passes=share > CONFIDENCE, fails=share < 0.5)
    return Check("random", status, share, CONFIDENCE, text)


def _survives(name: str, sharpe: float, under: str) -> Check:
    if math.isnan(sharpe):
        return _undefined(name, 0.0, f"It has no residual Sharpe {under}.")
    text = f"Residual Sharpe {number(sharpe)} {under}; needs more than 0."
    return Check(name, "pass" if sharpe > 0 else "fail", sharpe, 0.0, text)


def _survives_as(name: str, performance: Performance, under: str) -> Check:
    if performance.ruined[0]:
        return Check(name, "fail", None, 0.0, f"It loses everything {under}.")
    return _survives(name, _metric("residual_sharpe", performance), under)


def doubled_costs(result: Result) -> Check:
    return _survives_as("costs", result.performance.at_multiple(2), "at twice the costs")


def delay(delayed: Performance) -> Check:
    return _survives_as("delay", delayed, "with one more bar of delay")


def without_best_year(result: Result) -> Check:
    performance, year = result.performance, result.performance.periods_per_year
    residual = performance.residual[0]
    if math.isnan(_metric("residual_sharpe", performance)):
        return _undefined("best_year", 0.0, "It has no residual Sharpe.")
    times = result.simulation.study.panel.timestamps[result.simulation.bars]
    years = times.astype("datetime64[Y]").astype(np.int64) + 1970
    starts = np.flatnonzero(np.diff(years, prepend=0))
    best = years[starts[np.add.reduceat(residual, starts).argmax()]]
    if len(rest := residual[years != best]) < year / 2:
        return _undefined("best_year", 0.0, f"Under half a year is left without {best}.")
    return _survives("best_year", float(returns.sharpe(rest, year)), f"without {best}")


def every_path(sharpes: Floats) -> Check:
    if np.isnan(sharpes).any():
        return _undefined("paths", 0.0, "Some paths have no residual Sharpe.")
    worst, middle = float(sharpes.min()), float(np.median(sharpes))
    text = (
        f"Residual Sharpe {number(worst)} on the worst of {len(sharpes)} paths and "
        f"{number(middle)} at the median; needs more than 0 on all."
    )
    return Check("paths", _status(passes=worst > 0, fails=middle <= 0), worst, 0.0, text)


def number_of_tries(dsr: float | None, n_trials: int) -> Check:
    if dsr is None:
        return _undefined("tries", CONFIDENCE, "It has no residual Sharpe to deflate.")
    text = (
        f"Deflated Sharpe ratio {_beside(dsr, CONFIDENCE, 3)} after {plural(n_trials, 'trial')}; "
        f"needs {CONFIDENCE:g}."
    )
    return Check("tries", _status(passes=dsr >= CONFIDENCE, fails=dsr < 0.5), dsr, CONFIDENCE, text)
