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

from netedge.core.arrays import Bools, Floats, Ints, as_slice, last_true, slices
from netedge.core.tasks import seed_from
from netedge.costs.pricing import Pricing
from netedge.features.engine import Engine
from netedge.folds.fold import Window
from netedge.ledger.ledger import Ledger
from netedge.ledger.simulate import Leg, simulate
from netedge.portfolio.rule import Decisions, Orders, Rule
from netedge.signals.scoring import Fits, Scorer
from netedge.signals.signal import Signal
from netedge.stats.metrics import METRICS
from netedge.stats.performance import Performance
from netedge.stats.ranking import IC_MIN_SYMBOLS
from netedge.studies.backtest.outcome import Outcome
from netedge.studies.backtest.result import Result
from netedge.studies.backtest.runner import Runner, altered, unscored
from netedge.studies.backtest.study import Study
from netedge.studies.backtest.trading import Stint, trade

DRAWS = 200
_SOLVED_DRAWS = 20  # each is a whole backtest through a solver; beating all 20 is still a 5% test
_BATCH_CELLS = 2_000_000


def has_cross_section(outcome: Outcome) -> bool:
    eligible = outcome.study.eligible[outcome.decisions]
    return bool(eligible.sum(axis=1).max(initial=0) >= IC_MIN_SYMBOLS)


def solves(result: Result) -> bool:
    return any(stint.variants[0].portfolio.solves for stint in result.plan.stints)


def no_skill_draws(runner: Runner, result: Result, pricing: Pricing) -> pl.DataFrame:
    """A row for each draw: `sharpe_net`, `ann_turnover`, `ruined`."""
    study, outcome, stints = runner.study, result.outcome, result.plan.stints
    rng = np.random.default_rng(seed_from(study.experiment.seed, "baseline"))
    n_bars, n_symbols = len(outcome.bars), len(study.panel.symbols)
    if has_cross_section(outcome):
        draws = _SOLVED_DRAWS if solves(result) else DRAWS
        donors = rng.permuted(np.tile(np.arange(n_symbols), (draws, 1)), axis=1)
        fits, cells = runner.fits_of(stints), max(len(outcome.decisions) * n_symbols, n_bars)
        parts = slices(draws, min(_BATCH_CELLS // cells, draws // 4))
        return pl.concat(
            runner.map(_dealt, [_Deal(stints, fits, pricing, donors[part]) for part in parts])
        )
    shifts, positions = rng.integers(1, n_bars, DRAWS), _Positions.of(outcome)
    parts = slices(DRAWS, _BATCH_CELLS // (n_bars * len(positions.columns) + 1))
    return pl.concat(
        runner.map(_shifted, [_Shift(positions, pricing, shifts[part]) for part in parts])
    )


def _figures(performance: Performance) -> pl.DataFrame:
    figures = {name: METRICS[name].of(performance) for name in ("sharpe_net", "ann_turnover")}
    return pl.DataFrame({**figures, "ruined": performance.ruined}, nan_to_null=True)


@dataclass(frozen=True, eq=False)
class _Deal:
    stints: tuple[Stint, ...]
    fits: Fits
    pricing: Pricing
    donors: Ints
    """(draws, symbols) whose score each symbol gets."""


def _dealt(study: Study, deal: _Deal) -> pl.DataFrame:
    def copies(stint: Stint) -> Stint:
        (variant,) = stint.variants
        keys = (f"{variant.signal.key}/{draw}" for draw in range(len(deal.donors)))
        signals = (replace(variant.signal, key=key) for key in keys)
        return replace(stint, variants=tuple(replace(variant, signal=one) for one in signals))

    dealing = altered(study, scorer=_Dealer(study.scorer, deal.donors))
    stints = tuple(map(copies, deal.stints))
    outcome = trade(dealing, stints, study.windows, deal.pricing, deal.fits)
    return _figures(outcome.performance(deal.pricing))


class _Dealer(Scorer):
    """Is asked for copies of one signal, keyed `KEY/DRAW`, and deals its scores afresh for each."""

    def __init__(self, scorer: Scorer, donors: Ints) -> None:
        super().__init__(scorer.inputs, scorer.eligible)
        self._scorer, self._donors = scorer, donors

    def engine(self, view: range) -> Engine:
        return self._scorer.engine(view)

    def scores(self, signals: Sequence[Signal], window: Window, bars: Ints, fits: Fits) -> Floats:
        original = replace(signals[0], key=signals[0].key.rpartition("/")[0])
        scores = self._scorer.scores([original], window, bars, fits)[0]
        return dealt_scores(scores, self.eligible[bars], self._donors)


def dealt_scores(scores: Floats, eligible: Bools, donors: Ints) -> Floats:
    """From (bars, symbols) to (draws, bars, symbols). Having no score is dealt like a score.

    Where a donor is not eligible, its own donor steps in, and so on round the permutation's cycle.
    So each bar's scores are dealt once each, and a listing or an ending disturbs one other symbol.
    """
    dealt = np.ascontiguousarray(scores[:, donors].swapaxes(0, 1))
    bar, draw, symbol = np.nonzero(~eligible[:, donors] & eligible[:, None])
    donor = donors[draw, symbol]
    while draw.size:
        donor = donors[draw, donor]
        dealt[draw, bar, symbol] = scores[bar, donor]
        waiting = ~eligible[bar, donor]
        draw, bar, symbol, donor = draw[waiting], bar[waiting], symbol[waiting], donor[waiting]
    dealt[:, ~eligible] = np.nan
    return dealt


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
    def of(cls, outcome: Outcome) -> "_Positions":
        columns = np.flatnonzero(np.any([w.changes.any(axis=0) for w in outcome.ledgers], axis=0))
        windows = []
        for ledger in outcome.ledgers:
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
    pricing: Pricing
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
    outcome = unscored(study, tuple(ledgers))
    return _figures(outcome.performance(shift.pricing))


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

    rule = _Replay((), study.context(window, shift.pricing))
    rule.orders = Orders(draw, decision, target, keep_gross=False)
    eligible, signal = study.eligible[rows + bars.start], np.zeros(len(shift.shifts), int)
    no_scores = np.broadcast_to(np.nan, (1, *eligible.shape))
    return simulate(
        market, [Leg(rule, rows + bars.start, no_scores, signal, eligible)], len(signal)
    )
