"""What the strategy's own way of trading earns with no skill.

Among enough symbols, each draw deals the strategy's scores to other symbols, the same way on every
bar. The scores keep their size and persistence, so the same rule trades about as much, but they
say nothing of the symbol that gets them. Among a few, its positions are shifted round in time.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from netedge.backtest.result import Result
from netedge.backtest.runner import Runner, unscored
from netedge.backtest.simulation import Simulation
from netedge.backtest.study import Study
from netedge.backtest.trading import Segment, trade
from netedge.core.arrays import Bools, Floats, Ints, as_slice, last_true, slices
from netedge.costs.pricing import CostModel
from netedge.features.engine import Engine
from netedge.folds.fold import Window
from netedge.ledger.ledger import Ledger
from netedge.ledger.simulate import Leg, simulate
from netedge.metrics.performance import Performance
from netedge.metrics.registry import METRICS
from netedge.portfolio.rule import Decisions, Orders, Rule
from netedge.runtime.tasks import seed_from
from netedge.signals.scoring import Fits, Scorer
from netedge.signals.signal import Signal
from netedge.stats.ranking import IC_MIN_SYMBOLS

DRAWS = 200
_SOLVED_DRAWS = 20  # each is a whole backtest through a solver; beating all 20 is still a 5% test
_BATCH_CELLS = 2_000_000


def has_cross_section(simulation: Simulation) -> bool:
    eligible = simulation.study.eligible[simulation.decisions]
    return bool(eligible.sum(axis=1).max(initial=0) >= IC_MIN_SYMBOLS)


def solves(result: Result) -> bool:
    return any(segment.variants[0].portfolio.solves for segment in result.schedule.segments)


def no_skill_draws(runner: Runner, result: Result, cost_model: CostModel) -> pl.DataFrame:
    """A row for each draw: `sharpe_net`, `ann_turnover`, `ruined`."""
    study, simulation, segments = runner.study, result.simulation, result.schedule.segments
    rng = np.random.default_rng(seed_from(study.experiment.seed, "baseline"))
    n_bars, n_symbols = len(simulation.bars), len(study.panel.symbols)
    if has_cross_section(simulation):
        draws = _SOLVED_DRAWS if solves(result) else DRAWS
        permutations = rng.permuted(np.tile(np.arange(n_symbols), (draws, 1)), axis=1)
        fits, cells = runner.fits_of(segments), max(len(simulation.decisions) * n_symbols, n_bars)
        parts = slices(draws, min(_BATCH_CELLS // cells, draws // 4))
        return pl.concat(
            runner.map(
                _permuted,
                [_Permutations(segments, fits, cost_model, permutations[part]) for part in parts],
            )
        )
    shifts, positions = rng.integers(1, n_bars, DRAWS), _Positions.of(simulation)
    parts = slices(DRAWS, _BATCH_CELLS // (n_bars * len(positions.columns) + 1))
    return pl.concat(
        runner.map(_shifted, [_Shift(positions, cost_model, shifts[part]) for part in parts])
    )


def _figures(performance: Performance) -> pl.DataFrame:
    figures = {name: METRICS[name].of(performance) for name in ("sharpe_net", "ann_turnover")}
    return pl.DataFrame({**figures, "ruined": performance.ruined}, nan_to_null=True)


@dataclass(frozen=True, eq=False)
class _Permutations:
    segments: tuple[Segment, ...]
    fits: Fits
    cost_model: CostModel
    permutations: Ints
    """(draws, symbols) whose score each symbol gets."""


def _permuted(study: Study, draws: _Permutations) -> pl.DataFrame:
    def copies(segment: Segment) -> Segment:
        (variant,) = segment.variants
        keys = (f"{variant.signal.key}/{draw}" for draw in range(len(draws.permutations)))
        signals = (replace(variant.signal, key=key) for key in keys)
        return replace(segment, variants=tuple(replace(variant, signal=one) for one in signals))

    scorer = _PermutedScorer(study.dataset.scorer, draws.permutations)
    segments = tuple(map(copies, draws.segments))
    simulation = trade(study, segments, study.windows, draws.cost_model, draws.fits, scorer)
    return _figures(simulation.performance)


class _PermutedScorer(Scorer):
    """Is asked for copies of one signal, keyed `KEY/DRAW`, and deals its scores afresh for each."""

    def __init__(self, scorer: Scorer, permutations: Ints) -> None:
        super().__init__(scorer.inputs, scorer.eligible)
        self._scorer, self._permutations = scorer, permutations

    def engine(self, view: range) -> Engine:
        return self._scorer.engine(view)

    def scores(self, signals: Sequence[Signal], window: Window, bars: Ints, fits: Fits) -> Floats:
        original = replace(signals[0], key=signals[0].key.rpartition("/")[0])
        scores = self._scorer.scores([original], window, bars, fits)[0]
        return permuted_scores(scores, self.eligible[bars], self._permutations)


def permuted_scores(scores: Floats, eligible: Bools, permutations: Ints) -> Floats:
    """From (bars, symbols) to (draws, bars, symbols). Having no score is dealt like a score.

    Where a donor is not eligible, its own donor steps in, and so on round the permutation's cycle.
    So each bar's scores are dealt once each, and a listing or an ending disturbs one other symbol.
    """
    permuted = np.ascontiguousarray(scores[:, permutations].swapaxes(0, 1))
    bar, draw, symbol = np.nonzero(~eligible[:, permutations] & eligible[:, None])
    source = permutations[draw, symbol]
    while draw.size:
        source = permutations[draw, source]
        permuted[draw, bar, symbol] = scores[bar, source]
        waiting = ~eligible[bar, source]
        draw, bar, symbol, source = draw[waiting], bar[waiting], symbol[waiting], source[waiting]
    permuted[:, ~eligible] = np.nan
    return permuted


@dataclass(frozen=True, eq=False)
class _Positions:
    """What a strategy traded to, over its windows joined end to end."""

    columns: Ints
    """The symbols that it ever traded."""
    weights: Floats
    """(bars, columns) the weight after each trade."""
    set_on: Ints
    """(bars, columns) the bar of the latest trade, or else the first of the window."""

    @classmethod
    def of(cls, simulation: Simulation) -> _Positions:
        columns = np.flatnonzero(
            np.any([w.changes.any(axis=0) for w in simulation.ledgers], axis=0)
        )
        windows = []
        for ledger in simulation.ledgers:
            fills, final = ledger.fills, ledger.market.final_row
            weights = np.full((final + 1, len(columns)), np.nan)
            weights[0] = 0
            fill, column = np.nonzero(ledger.changes[:, columns])
            weights[fills.row[fill], column] = fills.after[fill, columns[column]]
            windows.append(weights[:final])
        joined = np.concatenate(windows)
        return cls(columns, joined, last_true(~np.isnan(joined)).astype(np.int64))


@dataclass(frozen=True, eq=False)
class _Shift:
    positions: _Positions
    cost_model: CostModel
    shifts: Ints


class _Replay(Rule[Any]):
    description = "Orders that were worked out beforehand."
    orders: Orders

    def decide(self, decisions: Decisions, held: Floats | None) -> Orders:
        return self.orders


def _shifted(study: Study, shift: _Shift) -> pl.DataFrame:
    ledgers, first = [], 0
    for window in study.windows:
        ledgers.append(_replayed(study, window, first, shift))
        first += len(window.bars)
    simulation = unscored(study, tuple(ledgers), shift.cost_model)
    return _figures(simulation.performance)


def _replayed(study: Study, window: Window, first: int, shift: _Shift) -> Ledger:
    """One window, which starts at bar `first` of the positions."""
    bars = window.bars
    market, positions, n_symbols = study.market(bars), shift.positions, len(study.panel.symbols)
    rows = np.flatnonzero((market.fill_row >= 0) & ~study.panel.thin[as_slice(bars)])
    source = (first + market.fill_row[rows] - shift.shifts[:, None]) % len(positions.weights)
    # Nothing is bought before a symbol is first eligible: it may have no price or costs yet.
    begun = np.logical_or.accumulate(study.eligible[: bars.stop, positions.columns])
    set_on = np.where(begun[rows + bars.start], positions.set_on[source], -1)
    changed = np.diff(set_on, axis=1, prepend=-1) != 0
    draw, decision = np.nonzero(changed.any(axis=2))
    weights = np.take_along_axis(positions.weights, set_on[draw, decision], axis=0)
    target = np.full((len(draw), n_symbols), np.nan)
    target[:, positions.columns] = np.where(changed[draw, decision], weights, np.nan)

    rule = _Replay((), study.context(window, shift.cost_model))
    rule.orders = Orders(draw, decision, target, keep_gross=False)
    eligible, signal = study.eligible[rows + bars.start], np.zeros(len(shift.shifts), int)
    no_scores = np.broadcast_to(np.nan, (1, *eligible.shape))
    return simulate(
        market, [Leg(rule, rows + bars.start, no_scores, signal, eligible)], len(signal)
    )
