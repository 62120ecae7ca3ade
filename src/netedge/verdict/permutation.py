"""What the strategy's own way of trading earns with no skill.

Among enough symbols, each draw permutes the strategy's scores among them, the same way on every
bar. The scores keep their size and persistence, so the same rule trades about as much, but they
say nothing of the symbol that gets them. Among a few, or where entries and exits, a book's
members or the user's own code choose the trades, its positions are shifted round in time.
"""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from netedge.backtest.result import Result
from netedge.backtest.runner import Runner
from netedge.backtest.simulation import Simulation
from netedge.backtest.study import Study
from netedge.backtest.trading import Segment, trade
from netedge.core.arrays import Bools, Floats, Ints, last_true, slices
from netedge.execution.cost_model import CostModel
from netedge.execution.market import Market
from netedge.execution.reasons import END
from netedge.execution.simulate import Accounts
from netedge.metrics.performance import Performance
from netedge.metrics.registry import METRICS
from netedge.portfolio.python_rule import is_python
from netedge.runtime.tasks import seed_from
from netedge.signals.scoring import Fits
from netedge.stats.ranking import IC_MIN_SYMBOLS

DRAWS = 200
_SOLVED_DRAWS = 20  # each is a whole backtest through a solver; beating all 20 is still a 5% test
_BATCH_CELLS = 2_000_000


def has_cross_section(simulation: Simulation) -> bool:
    eligible = simulation.study.eligible[simulation.decisions]
    return bool(eligible.sum(axis=1).max(initial=0) >= IC_MIN_SYMBOLS)


def permutes_scores(result: Result) -> bool:
    """Whether its draws are random rankings, and not shifts in time."""
    rule = result.schedule.variant(0).portfolio.rule
    is_ranked = rule != "entries" and not is_python(rule) and not result.members
    return is_ranked and has_cross_section(result.simulation)


def solves(result: Result) -> bool:
    return any(segment.variants[0].portfolio.solves for segment in result.schedule.segments)


def no_skill_draws(
    runner: Runner, result: Result, cost_model: CostModel, draws: int = DRAWS
) -> pl.DataFrame:
    """A row for each draw: `sharpe_net`, `ann_turnover`, `ruined`."""
    study, simulation, segments = runner.study, result.simulation, result.schedule.segments
    rng = np.random.default_rng(seed_from(study.experiment.seed, "baseline"))
    n_bars, n_symbols = len(simulation.bars), len(study.panel.symbols)
    if permutes_scores(result):
        draws = min(_SOLVED_DRAWS, draws) if solves(result) else draws
        permutations = rng.permuted(np.tile(np.arange(n_symbols), (draws, 1)), axis=1)
        fits, cells = (
            runner.fits_of(segments),
            max(len(simulation.decisions) * simulation.sampled_every * n_symbols, n_bars),
        )
        parts = slices(draws, min(_BATCH_CELLS // cells, draws // 4))
        return pl.concat(
            runner.map(
                _permuted,
                [_Permutations(segments, fits, cost_model, permutations[part]) for part in parts],
            )
        )
    shifts, positions = rng.integers(1, n_bars, draws), _Positions.of(simulation)
    parts = slices(draws, _BATCH_CELLS // (n_bars * n_symbols))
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
    def shuffle(scores: Floats, bars: Ints) -> Floats:
        return permuted_scores(scores, study.eligible[bars], draws.permutations)

    copies = tuple(
        replace(s, variants=s.variants * len(draws.permutations)) for s in draws.segments
    )
    costs = [draws.cost_model]
    (simulation,) = trade(study, copies, study.windows, costs, draws.fits, shuffle=shuffle)
    return _figures(simulation.performance)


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
        fills, windows = simulation.log("fills"), [window.bars for window in simulation.windows]
        kept = fills["reason"] != END
        columns, column = np.unique(fills["symbol"][kept].astype(np.int64), return_inverse=True)
        bars = np.concatenate([np.array(window) for window in windows])
        weights = np.full((len(bars), len(columns)), np.nan)
        weights[np.searchsorted(bars, [window.start for window in windows])] = 0
        weights[np.searchsorted(bars, fills["bar"][kept]), column] = fills["weight_after"][kept]
        return cls(columns, weights, last_true(~np.isnan(weights)).astype(np.int64))


@dataclass(frozen=True, eq=False)
class _Shift:
    positions: _Positions
    cost_model: CostModel
    shifts: Ints


def _shifted(study: Study, shift: _Shift) -> pl.DataFrame:
    windows, first = [], 0
    capital = np.full((1, len(shift.shifts)), shift.cost_model.capital)
    for window in study.windows:
        market = study.market(window.bars)
        accounts = Accounts(market, [shift.cost_model], capital, study.account_terms())
        accounts.follow_weights(*_shifted_weights(study, market, first, shift))
        windows += accounts.finish()
        capital, first = windows[-1].equity[None], first + len(window.bars)
    return _figures(Simulation.unscored(study, tuple(windows)).performance)


def _shifted_weights(
    study: Study, market: Market, first: int, shift: _Shift
) -> tuple[Ints, Floats]:
    """The decision bars and targets of one window, which starts at bar `first` of the positions."""
    positions, bars = shift.positions, market.full_bars
    fills = market.later(bars, market.execution.bars_to_fill) - market.first
    source = (first + fills - shift.shifts[:, None]) % len(positions.weights)
    # Nothing is bought before a symbol is first eligible: it may have no price or costs yet.
    begun = np.logical_or.accumulate(study.eligible[: market.last + 1, positions.columns])
    set_on = np.where(begun[bars], positions.set_on[source], -1)
    changed = np.diff(set_on, axis=1, prepend=-1) != 0
    weights = positions.weights[set_on, np.arange(len(positions.columns))]
    targets = np.full((*source.shape, len(study.panel.symbols)), np.nan)
    targets[..., positions.columns] = np.where(changed, weights, np.nan)
    return bars, targets
