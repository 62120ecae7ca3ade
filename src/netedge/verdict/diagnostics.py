"""The checks that describe a strategy, and decide nothing.

A figure on the right side that luck could well explain is not enough evidence.
"""

import math
from collections.abc import Iterator

import numpy as np
import polars as pl

from netedge.backtest.result import Result
from netedge.core.formats import number, percent, plural
from netedge.metrics.performance import Performance
from netedge.metrics.registry import METRICS
from netedge.runtime.tasks import seed_from
from netedge.stats import returns
from netedge.stats.bootstrap import resampled_sharpe_differences
from netedge.stats.inference import overlap
from netedge.stats.significance import SIGNIFICANCE, CosineTest
from netedge.verdict.checks import Check, beside, p_text, status_of
from netedge.verdict.permutation import DRAWS, has_cross_section, permutes_scores, solves

CONFIDENCE = 0.95
_USUAL_T = 2.0
_MOST_SOLVED_WEIGHTS = 1_000
_DRAWN_CELLS, _FEWEST_DRAWS = 30_000_000, 20


def _undefined(name: str, threshold: float, why: str) -> Check:
    return Check(name, "not enough evidence", None, threshold, why)


def no_skill_not_run(result: Result) -> Check:
    text = "Not run here; bt audit runs it."
    if is_too_slow_to_draw(result):
        text = "Not run, since each draw would go through the optimiser again."
    return Check("random", "not run", None, CONFIDENCE, text)


def is_too_slow_to_draw(result: Result) -> bool:
    """Each draw through a solver costs as much as the run, for a figure that decides nothing."""
    simulation = result.simulation
    weights = len(simulation.decisions) * len(simulation.study.panel.symbols)
    return solves(result) and weights > _MOST_SOLVED_WEIGHTS


def draws_for(result: Result) -> int:
    """Fewer for a large job. To beat all of the fewest is still a test at 5%."""
    cells = len(result.simulation.bars) * len(result.simulation.study.panel.symbols)
    return min(max(_DRAWN_CELLS // cells, _FEWEST_DRAWS), DRAWS)


def has_baseline(result: Result) -> bool:
    simulation = result.simulation
    ranks_nothing = permutes_scores(result) and np.isnan(simulation.scores).all()
    return bool(simulation.traded.any() and not ranks_nothing)


def _metric(name: str, performance: Performance) -> float:
    return float(METRICS[name].of(performance)[0])


def ranks(result: Result) -> Check:
    """Its figure is the summary's `ic_t`, but its answer is that of a test that holds its size."""
    simulation, study = result.simulation, result.simulation.study
    if not has_cross_section(simulation):
        return Check("ranks", "not applicable", None, _USUAL_T, "Too few symbols to rank.")
    if math.isnan(t := _metric("ic_t", result.performance)):
        return Check(
            "ranks", "not applicable", None, _USUAL_T, "It has no scores that rank the symbols."
        )
    test = CosineTest.of(simulation.ic[0], overlap(simulation.decisions, study.purge))
    odds = "too few labels that do not overlap to test it"
    if not math.isnan(test.p_value):
        odds = f"p {p_text(test.p_value)}"
    text = (
        f"Their rank correlation with the return of the next "
        f"{plural(study.experiment.label.horizon or 1, 'bar')} averages {number(test.mean, 3)}, "
        f"with {odds}."
    )
    status = status_of(passes=t > 0 and test.p_value <= SIGNIFICANCE, fails=t <= 0)
    return Check("ranks", status, t, _USUAL_T, text)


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
    text = (
        f"Net Sharpe {number(sharpe)} against {number(to_beat)}: a lead of {number(lead)} "
        f"(90% interval {number(low)} to {number(high)})."
    )
    status = status_of(passes=lead > 0 and low > 0, fails=lead <= 0)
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
    what = "random rankings" if permutes_scores(result) else "shifts in time"
    turnover = float(np.median(draws["ann_turnover"].to_numpy()))
    median = float(np.median(theirs))
    typical = f"their median {number(median)}" if median > -math.inf else "most of them ruined"
    text = (
        f"Its net Sharpe beats {percent(share, 1)} of {draws.height} {what} ({typical}, "
        f"at {percent(turnover, 0)} turnover)."
    )
    status = status_of(passes=share > CONFIDENCE, fails=share < 0.5)
    return Check("random", status, share, CONFIDENCE, text)


def without_best_year(result: Result) -> Check:
    performance, year = result.performance, result.performance.periods_per_year
    residual = performance.residual[0]
    if math.isnan(_metric("residual_sharpe", performance)):
        return _undefined("best_year", 0.0, "It has no edge.")
    times = result.simulation.study.panel.timestamps[result.simulation.bars]
    years = times.astype("datetime64[Y]").astype(np.int64) + 1970
    starts = np.flatnonzero(np.diff(years, prepend=0))
    best = years[starts[np.add.reduceat(residual, starts).argmax()]]
    if len(rest := residual[years != best]) < year / 2:
        return _undefined("best_year", 0.0, f"Under half a year is left without {best}.")
    if math.isnan(sharpe := float(returns.sharpe(rest, year))):
        return _undefined("best_year", 0.0, f"It has no edge without {best}.")
    text = f"Without {best}, its Sharpe ratio after hedging the benchmark is {number(sharpe)}."
    return Check("best_year", "pass" if sharpe > 0 else "fail", sharpe, 0.0, text)


def every_path(paths: pl.DataFrame | None) -> Iterator[Check]:
    if paths is None:
        return
    if np.isnan(sharpes := paths["residual_sharpe"].to_numpy()).any():
        yield _undefined("paths", 0.0, "Some paths have no edge.")
        return
    worst, middle = float(sharpes.min()), float(np.median(sharpes))
    text = (
        f"After hedging the benchmark, its Sharpe ratio is {number(worst)} on the worst of "
        f"{len(sharpes)} paths, and {number(middle)} at the median."
    )
    yield Check("paths", status_of(passes=worst > 0, fails=middle <= 0), worst, 0.0, text)


def number_of_tries(dsr: float | None, n_trials: int) -> Check:
    if dsr is None:
        return _undefined("tries", CONFIDENCE, "It has no edge to deflate.")
    text = (
        f"It is {beside(dsr, CONFIDENCE, 3)} after {plural(n_trials, 'trial')}, on a scale of 0 to "
        f"1 where {CONFIDENCE} is high."
    )
    return Check(
        "tries", status_of(passes=dsr >= CONFIDENCE, fails=dsr < 0.5), dsr, CONFIDENCE, text
    )
