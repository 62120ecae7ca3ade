"""A pass may not rest on what the user never stated. Each doubt has a test, and a cure.

Where a default is flattering, the strategy is traded again with a harsher figure in its place, and
must still pass. Where the data is at fault, no figure would do, and the pass is withheld.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from netedge.analytics.edge import Hedge
from netedge.backtest.study import Study
from netedge.core.arrays import as_slice
from netedge.core.errors import listing
from netedge.core.formats import number, percent, plural
from netedge.data.quality import survivors_until
from netedge.features.expression import ExpressionError
from netedge.stats.luck import Luck
from netedge.verdict.case import Case, Evidence
from netedge.verdict.reads import nodes_of
from netedge.verdict.rescaling import reads_levels
from netedge.verdict.stale import staleness
from netedge.verdict.trials import Identities, TrialHistory

RISK_FREE, DELISTING_RETURN, BORROW_BPS = 0.04, -0.3, 50.0

_MANY_SYMBOLS = 10
_BY_CHANCE = 1e-4
_ADD_THE_REST = "Add those that closed or failed; if none did, set universe.complete: true."
_LEVERED = 1.001
_MOST_OF_THE_EDGE = 2 / 3
_NEARLY_ALL = 0.8  # of the screened features: to read more of them is no choice


@dataclass(frozen=True)
class Doubt:
    name: str
    text: str
    cure: str
    withholds: bool = True


def data_doubts(study: Study) -> list[Doubt]:
    """Those that hold for the whole run, whatever its strategies earn."""
    if not _may_be_survivors(study):
        return []
    traded = study.eligible[as_slice(study.validation)].any(axis=0)
    if (bar := survivors_until(study.panel, traded)) is None:
        return []
    when = "ever end" if bar == study.panel.n_bars else f"end before {study.panel.when(bar)}"
    text = (
        f"Of {plural(int(traded.sum()), 'symbol')} over years, none has prices that {when}. That "
        "looks like a list of survivors, in which any risky pick seems to have paid."
    )
    return [Doubt("survivors", text, _ADD_THE_REST, withholds=False)]


def _may_be_survivors(study: Study) -> bool:
    is_complete = study.inputs.simulated and not study.dataset.survivors_only
    return not (is_complete or study.experiment.universe.complete)


def price_levels(case: Case) -> Iterator[Doubt]:
    """This is look-ahead, so it is tried whether or not the strategy would pass."""
    if not case.study.inputs.levels_as_traded and (what := reads_levels(case)):
        yield Doubt(
            "price_levels",
            f"{what} when each symbol's prices are rescaled. The prices may be adjusted for later "
            "splits, and then a level knows the future.",
            "Give unadjusted closes beside the adjusted ones, or use ratios such as "
            "close / sma(close, 200). If the prices are as traded, set "
            "data.prices.adjusted: false.",
        )


def doubts_of_a_pass(case: Case, history: TrialHistory) -> Iterator[Doubt]:
    yield from _survivors(case)
    for test in (_risk_free, _delistings, _borrow, _short_benchmark, _stale_prices, _bad_prices):
        yield from test(case, history.luck)
    yield from _screened_features(case, history)


def _survivors(case: Case) -> Iterator[Doubt]:
    study, simulation = case.study, case.result.simulation
    scored = ~np.isnan(simulation.scores[0]).all(axis=0)
    # One that trades a few named symbols did not pick them from the list.
    if (scored | simulation.holdings.any(axis=0)).sum() < _MANY_SYMBOLS:
        return
    if doubts := data_doubts(study):
        yield from (replace(doubt, withholds=True) for doubt in doubts)
        return
    # The prices may be complete, while a file of features or predictions has only survivors.
    ended = study.panel.ended[study.eligible[as_slice(study.validation)].any(axis=0)]
    is_odd = (1 - ended.mean()) ** scored.sum() < _BY_CHANCE
    if is_odd and _may_be_survivors(study) and not study.panel.ended[scored].any():
        text = (
            f"It scores {plural(int(scored.sum()), 'symbol')}, and none of the {ended.sum():,} "
            "whose prices end. What it reads seems to cover only survivors."
        )
        yield Doubt("survivors", text, _ADD_THE_REST)


def _unless_proven(
    name: str, row: pl.DataFrame, luck: Luck, assumed: str, cure: str
) -> Iterator[Doubt]:
    if not (evidence := Evidence.of(row, luck)).is_proven:
        left = "no edge is left"
        if evidence.edge is not None and evidence.edge > 0:
            left = f"the edge is {number(evidence.edge)}, which luck could explain"
        yield Doubt(name, f"{assumed}, {left}.", cure)


def _risk_free(case: Case, luck: Luck) -> Iterator[Doubt]:
    if case.study.experiment.data.risk_free is None:
        inputs = case.study.inputs
        yield from _unless_proven(
            "risk_free",
            case.edge_with(replace(inputs, risk_free=np.full_like(inputs.risk_free, RISK_FREE))),
            luck,
            f"No risk-free rate is given. If cash earned {percent(RISK_FREE, 0)} a year",
            "Set data.risk_free to a yearly rate, or to a file of rates.",
        )


def _delistings(case: Case, luck: Luck) -> Iterator[Doubt]:
    inputs, panel, simulation = case.study.inputs, case.study.panel, case.result.simulation
    silent = np.flatnonzero(panel.ended & np.isnan(panel.delisting_return))
    if held := int((simulation.holdings[:, silent] > 0).any(axis=0).sum()):
        harsher = replace(inputs, panel=panel.with_delisting_returns(DELISTING_RETURN))
        yield from _unless_proven(
            "delistings",
            case.edge_with(harsher),
            luck,
            f"It held {plural(held, 'symbol')} whose prices end with no delisting return. If each "
            f"such ending lost {percent(-DELISTING_RETURN, 0)}",
            "Give the prices a delisting_return column, or set universe.delisting_return.",
        )


def _borrow(case: Case, luck: Luck) -> Iterator[Doubt]:
    experiment, costs = case.study.experiment, case.cost_model.costs
    held = case.result.simulation.holdings
    used = {
        "borrow_bps": held.min() < 0,
        "financing_bps": held.clip(min=0).sum(axis=1).max() > _LEVERED,
    }
    unstated = [key for key in used if used[key] and getattr(costs, key) is None]
    # Perpetual futures pay funding in place of both.
    if unstated and not experiment.costs.funding:
        dearer = costs.model_copy(update=dict.fromkeys(unstated, BORROW_BPS))
        changes = {"costs": dearer, "capital": case.cost_model.capital}
        cost_model = case.study.cost_model(experiment.model_copy(update=changes))
        yield from _unless_proven(
            "borrow",
            case.edge_in(case.study, cost_model),
            luck,
            f"It borrows shares or cash for free. At {BORROW_BPS:g} bps a year",
            f"Set {' and '.join(f'costs.{key}' for key in unstated)}.",
        )


def _short_benchmark(case: Case, luck: Luck) -> Iterator[Doubt]:
    """Where the benchmark has no price it counts as cash, and mere beta would be an edge."""
    study, simulation = case.study, case.result.simulation
    span = study.dataset.benchmark_span
    first, last = span.start, span.stop - 1
    if not (covered := (simulation.bars >= first) & (simulation.bars <= last)).all():
        performance = simulation.performance
        yield from _unless_proven(
            "short_benchmark",
            Hedge.of(simulation).rows(performance.excess * covered, performance.ruined),
            luck,
            f"The benchmark has prices only from {study.panel.when(first)} to "
            f"{study.panel.when(last)}, so nothing is hedged on the other dates. Without those",
            "Choose a benchmark that covers all the dates, or set data.start and data.end.",
        )


def _stale_prices(case: Case, luck: Luck) -> Iterator[Doubt]:
    simulation, execution = case.result.simulation, case.study.experiment.execution
    if not (stale := staleness(simulation)):
        return
    wait = stale.lasts - execution.delay - (execution.fill == "next_close")
    if wait > 0 and (stale.is_strong or _fades(case, wait, luck)):
        yield Doubt(
            "stale_prices",
            f"{stale.text}. Smoothed or stale prices are easy to predict, and cannot be traded at.",
            f"Use prices at which trades took place, or set execution.delay: "
            f"{execution.delay + wait}, which outlasts the effect.",
        )
        return
    performance = simulation.performance
    yield from _unless_proven(
        "stale_prices",
        Hedge.of(simulation, stale.lasts).rows(performance.excess, performance.ruined),
        luck,
        f"{stale.text}, and stale prices hide part of their beta. With that hedged too",
        "Use prices at which trades took place, or a benchmark that is priced in the same way.",
    )


def _fades(case: Case, bars: int, luck: Luck) -> bool:
    later = Evidence.of(case.edge_delayed(bars), luck)
    return not later.is_proven and (later.edge or 0) < _MOST_OF_THE_EDGE * case.edge["edge"][0]


def _bad_prices(case: Case, luck: Luck) -> Iterator[Doubt]:
    if suspect := case.suspect_prices:
        yield from _unless_proven(
            "bad_prices",
            case.edge_with(replace(case.study.inputs, panel=suspect.mended)),
            luck,
            f"Some prices look like bad ticks or unadjusted splits: {suspect.named}. Without those",
            "Correct them, and the others that bt check lists.",
        )


def _screened_features(case: Case, history: TrialHistory) -> Iterator[Doubt]:
    """To choose one feature is a try, and is counted. To combine the best is far more than that."""
    read = set(nodes_of(case.result))
    _, variant = Identities(case.study).of_schedule(case.result.schedule, case.cost_model)
    for run, ranked in history.screenings_before(variant):
        picked = {}
        for rank, name in enumerate(ranked):
            with suppress(ExpressionError):  # it is no feature of this study
                if case.study.dataset.catalog.feature(name) in read:
                    picked[name] = rank
        leading = [name for name, rank in picked.items() if rank < len(ranked) / 2]
        if (
            len(leading) > 1
            and len(picked) / 2 < len(leading)
            and (len(picked) <= _NEARLY_ALL * len(ranked))
        ):
            yield Doubt(
                "screened_features",
                f"It reads {len(picked):,} of the {len(ranked):,} features that bt factors ranked "
                f"on these dates in run {run}, among them {listing(leading, 3)}. The best few of "
                "many look good together even if all are noise.",
                "Give a model all the features with select, which picks them in each fold's "
                "training rows, or judge it on other dates.",
            )
            return
