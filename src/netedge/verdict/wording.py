"""The verdict in plain sentences."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from netedge.analytics.edge import FEWEST_PERIODS, Hedge
from netedge.backtest.simulation import Simulation
from netedge.core.formats import number, percent, plural
from netedge.stats.moments import Growth
from netedge.verdict.case import Case, Evidence
from netedge.verdict.checks import Check, p_text, why_no_edge
from netedge.verdict.doubts import Doubt
from netedge.verdict.trials import TrialHistory

_CALMER = 0.85  # of the benchmark's volatility
_FOLLOWS = 0.4  # correlation with it
_A_LIFETIME = 100
_POINTS, _SHARE = 0.02, 0.1  # of final equity and of the return: a smaller change is not told

_RESTS_ON = {
    "risk_free": "a risk-free rate of zero",
    "delistings": "delistings that cost nothing",
    "borrow": "free borrowing",
    "survivors": "a list of survivors",
    "short_benchmark": "dates on which the benchmark has no price",
    "stale_prices": "smoothed or stale prices",
    "bad_prices": "prices that look like faults",
    "screened_features": "features that were picked on the same dates",
}
_VETOES = {"costs": "at doubled costs", "delay": "with one more bar of delay"}


def headline(
    case: Case,
    outcome: str,
    evidence: Evidence,
    checks: Sequence[Check],
    doubts: Sequence[Doubt],
    tries: int,
) -> str:
    if case.findings:
        return "It reads data from the future, so its figures mean nothing."
    if any(doubt.name == "price_levels" for doubt in doubts):
        return "It reads price levels that may know of later splits, so its figures may look ahead."
    if outcome == "reference":
        return "It is the benchmark itself, but for costs, so there is no edge to judge."
    if evidence.edge is None:
        return why_no_edge(case)
    edge, simulation = number(evidence.edge), case.result.simulation
    if outcome == "fail":
        return f"No edge is left after costs: it is {edge}."
    odds = f"adjusted p {p_text(evidence.p_adjusted or 0)} after {plural(tries, 'trial')}"
    vetoes = [_VETOES[c.name] for c in checks if c.role == "veto" and c.status == "fail"]
    if evidence.p_adjusted is None:
        said = f"Its edge is {edge}, but the test needs {FEWEST_PERIODS} periods of returns."
    elif not evidence.is_proven:
        said = f"Its edge of {edge} could be luck ({odds})."
    elif vetoes:
        said = f"Its edge of {edge} is more than luck ({odds}), but is gone {' and '.join(vetoes)}."
    elif doubts:
        causes = " and ".join(_RESTS_ON[doubt.name] for doubt in doubts)
        said = f"Its edge of {edge} would pass ({odds}), but may rest on {causes}."
    else:
        said = f"Its edge of {edge} is more than luck ({odds}), and survives costs and delay."
    if evidence.is_proven and simulation.study.inputs.benchmark_is_cash:
        said += " That is against cash, so the market's own return counts as edge."
    if (growth := simulation.performance.growth.cagr(simulation.periods_per_year)[0]) < 0:
        if simulation.performance.excess[0].mean() <= 0:
            return (
                f"The strategy itself lost {percent(-growth)} a year, and has an edge only after a "
                f"hedge that it does not trade. {said}"
            )
        return f"The strategy itself lost {percent(-growth)} a year, compounded. {said}"
    return said


def owed_to_faults(case: Case) -> str | None:
    """Where prices that look like faults change its return, or else the benchmark's, by much."""
    if not (suspect := case.suspect_prices):
        return None
    pair = case.result.simulation, case.traded_at(suspect.mended)
    series = {
        "it": [one.performance.net[0] for one in pair],
        "the benchmark": [one.benchmark for one in pair],
    }
    for who, returns in series.items():
        shown, mended = totals = Growth(np.array(returns)).total_return
        if abs(shown - mended) > max(_POINTS * (1 + totals.min()), _SHARE * np.abs(totals).min()):
            return (
                f"These figures rest on prices that look like faults ({suspect.named}): without "
                f"those, {who} returns about {percent(mended)} in all, not {percent(shown)}."
            )
    return None


def expectation(outcome: str, evidence: Evidence) -> str | None:
    if outcome not in ("pass", "not enough evidence") or evidence.edge_shrunk is None:
        return None
    said = (
        f"Allowing for the luck of the tries, expect an edge of about "
        f"{number(evidence.edge_shrunk)} (90% interval {number(evidence.edge_low)} to "
        f"{number(evidence.edge_high)})."
    )
    if evidence.is_proven:
        return said
    if (years := evidence.years_needed) is None:
        return f"{said} The best of so many tries usually does as well by luck."
    span = (
        f"over {_A_LIFETIME}" if years > _A_LIFETIME else f"about {number(years, int(years < 10))}"
    )
    return f"{said} An edge of that size takes {span} years of returns to prove."


def trade_off(simulation: Simulation) -> str | None:
    """For a strategy that follows the benchmark with less risk: what that gave, and cost."""
    own, benchmark = pair = simulation.performance.net[0], simulation.benchmark
    is_calmer = 1e-12 < own.std() < _CALMER * benchmark.std()
    if simulation.performance.ruined[0] or not is_calmer or np.corrcoef(*pair)[0, 1] < _FOLLOWS:
        return None
    risk = [percent(one.std(ddof=1) * simulation.periods_per_year**0.5) for one in pair]
    growth = Growth(np.array(pair))
    depth = [percent(-deepest) for deepest in growth.max_drawdown]
    mine, theirs = growth.cagr(simulation.periods_per_year)
    price = "That cost return" if mine < theirs else "That cost no return"
    return (
        f"It was less volatile than the benchmark, {risk[0]} against {risk[1]}, with a drawdown of "
        f"{depth[0]} against {depth[1]}. {price}: {percent(mine)} a year against {percent(theirs)}."
    )


def offsets(case: Case) -> dict[str, Any] | None:
    if not case.offsets or not (edges := case.edges["edge"].drop_nulls().to_numpy()).size:
        return None
    mean, low, high = float(edges.mean()), float(edges.min()), float(edges.max())
    text = (
        f"Over {plural(len(case.offsets), 'offset')} its edge runs from {number(low)} to "
        f"{number(high)}. That spread is the luck of the rebalance date, so their mean of "
        f"{number(mean)} is judged, as one trial."
    )
    return {"count": len(case.offsets), "mean": mean, "low": low, "high": high, "text": text}


def edge_is(simulation: Simulation) -> str:
    said = "The edge is the net Sharpe ratio that is left after hedging the"
    is_cash = simulation.study.inputs.benchmark_is_cash
    if not (factors := Hedge.of(simulation).factors):
        if is_cash:
            return (
                "The edge is the Sharpe ratio of net returns above cash. The benchmark is cash, so "
                "what came of merely holding the market counts as edge too."
            )
        return f"{said} benchmark."
    start, end = map(
        simulation.study.panel.when, simulation.bars[[factors.start, factors.ends[-1]]]
    )
    hedged = "factors" if is_cash else "benchmark and the factors"
    return f"{said} {hedged}, on the dates that those cover: {start} to {end}."


def counting(history: TrialHistory) -> str:
    count, runs = history.trial_count, len(history.earlier) + len(history.elsewhere)
    sources = "this run" + f" and {runs:,} before it" * bool(runs)
    said = f"{plural(count.n_trials, 'trial')} on these dates, from {sources}."
    if among := list(_among(history)):
        said += f" They include {', '.join(among)}."
    if unread := history.log.unread:
        said += f" {plural(len(unread), 'run')} could not be read, so the count may be short."
    return said


def _among(history: TrialHistory) -> Iterator[str]:
    count = history.trial_count
    if count.screened:
        yield f"{plural(count.screened, 'feature')} that bt factors ranked"
    if other := count.trials["run"].is_in([entry.id for entry in history.elsewhere]).sum():
        yield f"{other:,} of the same strategies on other prices"
    if count.prior_trials:
        yield f"{count.prior_trials:,} declared"
