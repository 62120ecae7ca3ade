"""Recompute a study with the future cut off. Whatever changes before the cut had seen past it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import fields, is_dataclass, replace
from typing import Any

import numpy as np

from netedge.backtest.prepare import prepare
from netedge.backtest.result import Result, backtest
from netedge.backtest.runner import Resources, Runner
from netedge.backtest.simulation import Simulation
from netedge.backtest.study import Study
from netedge.core.arrays import Bools, Floats, Ints, as_slice, slices
from netedge.core.progress import Progress
from netedge.data.joins import Joined
from netedge.data.panel import Panel
from netedge.data.sessions import cut_short
from netedge.execution.reasons import END
from netedge.features.catalog import PRICE_FIELDS
from netedge.features.expression import ExpressionError
from netedge.features.node import Node
from netedge.runtime.cache import MemoryCache
from netedge.runtime.tasks import Executor, seed_from
from netedge.signals.signal import fitted_in
from netedge.verdict.leakage import Finding

CUTS = 4
_FEATURE_BARS = 100  # the last so many before a cut, and as many from all the bars before those
_FEATURE_CELLS = 20_000_000
_TOLERANCE = 1e-6  # of the values' own size: sums may be added up in another order


def cut_bars(study: Study) -> list[int]:
    """The first bar that each cut removes: one at random in each part of the validation bars.

    Not on the folds' edges, where a fit that reads its whole test window would go unseen.
    """
    bars = study.validation
    # A study that is cut before anything is eligible has nothing to compare, and is refused.
    idle = int(study.eligible[as_slice(bars)].any(axis=1).argmax())
    start, stop = bars.start + idle + 2, bars.stop
    allowed = np.setdiff1d(np.arange(start, stop), [fold.test.start + 1 for fold in study.folds])
    rng = np.random.default_rng(seed_from(study.experiment.seed, "cuts"))
    parts = np.array_split(allowed[~study.panel.thin[allowed - 1]], CUTS)
    return [int(rng.choice(part)) for part in parts if part.size]


def features_read(study: Study, results: Sequence[Result]) -> dict[str, Node]:
    """By name: the models' features, and those in scores."""
    named: dict[str, Node] = {}
    for result in (one for whole in results for one in whole.with_members):
        strategy = study.experiment.strategies[result.name]
        for name in strategy.names_read(study.experiment.features.define) - {*PRICE_FIELDS}:
            with suppress(ExpressionError):  # it is a parameter, or takes one
                named[name] = study.dataset.catalog.feature(name)
        for signal in fitted_in(segment.variants[0].signal for segment in result.schedule.segments):
            named |= signal.features
    return dict(sorted(named.items()))


def changes_when_cut(
    study: Study, results: Sequence[Result], stop: int, executor: Executor
) -> Iterator[Finding]:
    """`results` are of the whole study, walking forward. Bars from `stop` on are removed."""
    short = _cut_study(study, stop)
    everyone = tuple(result.name for result in results)

    def finding(kind: str, name: str, bars: Ints, differs: Bools, whom: tuple[str, ...]) -> Finding:
        row, column = np.argwhere(differs)[0]
        what = {
            "universe": "Who is eligible",
            "feature": f"Feature '{name}'",
            "score": f"The scores of '{name}'",
            "target": f"The target weights of '{name}'",
        }
        text = (
            f"{what[kind]} changed when the data was cut off after {study.panel.when(stop - 1)}, "
            f"first for {study.panel.symbols[column]} on {study.panel.when(bars[row])}."
        )
        return Finding(kind, name, None, text, whom)

    if (differs := study.eligible[:stop] != short.eligible).any():
        yield finding("universe", "universe", np.arange(stop), differs, everyone)
    for name, bars, differs in _changed_features(study, short, features_read(study, results)):
        readers = tuple(r.name for r in results if name in features_read(study, [r]))
        yield finding("feature", name, bars, differs, readers)
    # No cache, so that everything is really computed again; its warnings have been given once.
    again = backtest(Runner(short, Resources(executor, MemoryCache(None), Progress())))
    for whole, part in zip(results, again, strict=True):
        for kind, compare in (("score", _changed_scores), ("target", _changed_targets)):
            bars, differs = compare(whole.simulation, part.simulation)
            if differs.any():
                yield finding(kind, whole.name, bars, differs, (whole.name,))


def _cut_study(study: Study, stop: int) -> Study:
    folds = (replace(f, test=range(f.test.start, min(f.test.stop, stop))) for f in study.folds)
    inputs, predictions, weights = _cut_inputs(study, stop)
    short = prepare(study.experiment, inputs, Progress().warn, tuple(f for f in folds if f.test))
    return replace(short, dataset=replace(short.dataset, predictions=predictions, weights=weights))


def _cut_inputs(study: Study, stop: int) -> tuple[Any, ...]:
    """Not read again: later listings keep their columns, and files their usual interval."""

    def cut(value: Any) -> Any:
        if isinstance(value, Panel):
            return cut_short(value, stop, study.experiment.evaluation.calendar)
        if isinstance(value, Joined):
            return replace(
                value, row=value.row[:stop], arrivals=value.arrivals[value.arrivals < stop]
            )
        if isinstance(value, np.ndarray):
            return value[:stop] if len(value) == study.panel.n_bars else value
        if isinstance(value, tuple):
            return tuple(map(cut, value))
        if isinstance(value, dict):
            return {key: cut(item) for key, item in value.items()}
        if is_dataclass(value) and not isinstance(value, type):
            return replace(value, **{f.name: cut(getattr(value, f.name)) for f in fields(value)})
        return value

    return tuple(map(cut, (study.inputs, study.dataset.predictions, study.dataset.weights)))


def differ(whole: Floats, part: Floats) -> Bools:
    known = np.abs(whole[~np.isnan(whole)])
    size = np.median(known) if known.size else 0.0
    return ~np.isclose(whole, part, _TOLERANCE, _TOLERANCE * size + 1e-12, equal_nan=True)


def _changed_features(
    study: Study, short: Study, features: dict[str, Node]
) -> Iterator[tuple[str, Ints, Bools]]:
    stop, names = short.panel.n_bars, list(features)
    spread = np.linspace(0, stop - 1, _FEATURE_BARS).astype(np.int64)
    bars = np.union1d(spread, np.arange(max(stop - _FEATURE_BARS, 0), stop))
    engines = [one.dataset.scorer.engine(range(one.panel.n_bars)) for one in (study, short)]
    for part in slices(len(names), _FEATURE_CELLS // (len(bars) * len(study.panel.symbols))):
        nodes = [features[name] for name in names[part]]
        grids = (engine.grids(nodes, bars) for engine in engines)
        for name, whole, cut in zip(names[part], *grids, strict=True):
            if (differs := differ(whole, cut)).any():
                yield name, bars, differs


def _changed_scores(whole: Simulation, part: Simulation) -> tuple[Ints, Bools]:
    # The last bar before a cut may seem to end a period, and so be a decision in one alone.
    bars, here, there = np.intersect1d(whole.decisions, part.decisions, return_indices=True)
    return bars, differ(whole.scores[0, here], part.scores[0, there])


def _changed_targets(whole: Simulation, part: Simulation) -> tuple[Ints, Bools]:
    """The weights after each fill, up to the bar before the last.

    Telling a halt from an ending takes hindsight, which the account is allowed. So the comparison
    stops where the cut makes it take a held symbol for the other.
    """
    stop = part.study.panel.n_bars - 1
    traded = np.unique(whole.log("fills")["symbol"]).astype(np.int64)
    for long, short in zip(whole.windows, part.windows, strict=False):
        markets = whole.study.market(long.bars), part.study.market(short.bars)
        ends = [np.minimum(np.take(market.ends_on, traded), short.bars.stop) for market in markets]
        stop = int(np.minimum(*ends)[ends[0] != ends[1]].min(initial=stop))
    fills = [_fills_before(simulation, stop) for simulation in (whole, part)]
    bars = np.union1d(fills[0][0], fills[1][0])
    weights = np.full((2, len(bars), len(part.study.panel.symbols)), np.nan)
    for grid, (own, after) in zip(weights, fills, strict=True):
        grid[np.searchsorted(bars, own)] = after
    return bars, differ(*weights)


def _fills_before(simulation: Simulation, stop: int) -> tuple[Ints, Floats]:
    """The bars on which it traded, and the weights after. A window's last exit is no target."""
    fills = simulation.log("fills")
    bars = np.unique(fills["bar"][(fills["bar"] < stop) & (fills["reason"] != END)]).astype(
        np.int64
    )
    return bars, simulation.holdings[np.searchsorted(simulation.bars, bars)]
