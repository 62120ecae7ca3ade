"""Score, decide and simulate one batch of variants. This is the task that executors run."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from netedge.backtest.simulation import Simulation
from netedge.backtest.study import Study
from netedge.backtest.variants import Variant
from netedge.core.arrays import Floats, Ints
from netedge.execution.cost_model import CostModel
from netedge.execution.fees import Fees
from netedge.execution.simulate import Accounts, Traded
from netedge.folds.fold import Window
from netedge.portfolio.combined import COMBINE
from netedge.portfolio.rule import Context, Decisions, Rule
from netedge.portfolio.schedule import ON_SIGNAL, decision_bars
from netedge.portfolio.settings import rule_class
from netedge.signals.scoring import Fits
from netedge.signals.signal import NO_SIGNAL, Computed, Imported

Shuffle = Callable[[Floats, Ints], Floats]
"""From one signal's (bars, symbols) scores on some bars, to (variants, bars, symbols) others."""


@dataclass(frozen=True, eq=False)
class Segment:
    """Variants that can be asked together, and the bars on which they decide."""

    variants: tuple[Variant, ...]
    bars: range | None = None
    """None for all. A tuned strategy has a segment for each fold."""

    def own(self, decisions: Ints) -> Ints:
        if self.bars is None:
            return decisions
        return decisions[(decisions >= self.bars.start) & (decisions < self.bars.stop)]


def trade(
    study: Study,
    segments: tuple[Segment, ...],
    windows: tuple[Window, ...],
    cost_models: Sequence[CostModel],
    fits: Fits,
    *,
    keep_records: bool = False,
    shuffle: Shuffle | None = None,
) -> list[Simulation]:
    """At each level of costs. A rule that decides by costs reads those of the first.

    Each window starts flat, with the equity that the one before it ended on.
    """
    n_variants, n_symbols = len(segments[0].variants), len(study.panel.symbols)
    every = _sampled_every(study, segments, windows)
    terms = study.account_terms(holdings_every=every * keep_records)
    capital = np.array([[model.capital] * n_variants for model in cost_models])
    signal = np.arange(n_variants) if shuffle else _signal_index(segments[0].variants)
    decided, scores = [signal[:0]], [np.empty((signal.max() + 1, 0, n_symbols))]
    by_window: list[list[Traded]] = []
    for window in windows:
        accounts = Accounts(study.market(window.bars), cost_models, capital, terms)
        for segment in (ready_to_ask(study, s, window, cost_models[0], fits) for s in segments):
            if (bars := segment.own(decisions_of(study, segment.variants[0], window.bars))).size:
                asked = ask(study, segment.variants, window, bars, cost_models, fits, shuffle)
                accounts.follow_rule(asked.rule, asked.decisions)
                decided.append(bars[::every])
                scores.append(asked.scores if every == 1 else asked.scores[:, ::every].copy())
        by_window.append(accounts.finish())
        capital = np.array([level.equity for level in by_window[-1]])
    all_scores = scores[1] if len(scores) == 2 else np.concatenate(scores, axis=1)
    return [
        Simulation(study, traded, np.concatenate(decided), all_scores, signal, every)
        for traded in zip(*by_window, strict=True)
    ]


def ready_to_ask(
    study: Study, segment: Segment, window: Window, cost_model: CostModel, fits: Fits
) -> Segment:
    """The segment itself, unless it is a book's, whose members must be traded first."""
    if not segment.variants[0].members:
        return segment
    from netedge.backtest.books import with_members_traded

    return with_members_traded(study, segment, window, cost_model, fits)


def decisions_of(
    study: Study, variant: Variant, bars: range, following: np.datetime64 | None = None
) -> Ints:
    """The bars on which a variant decides, in a window of `bars`."""
    rebalance, offset = variant.portfolio.schedule, variant.portfolio.schedule_offset
    if variant.members:
        return _decisions_of_book(study, variant, bars, following)
    if rebalance == ON_SIGNAL and isinstance(signal := variant.signal, Imported):
        arrivals = signal.predictions.arrivals
        return decision_bars(study.panel, bars, rebalance, arrivals, offset=offset)
    return study.dataset.decision_bars(bars, rebalance, offset, following)


def _decisions_of_book(
    study: Study, book: Variant, bars: range, following: np.datetime64 | None
) -> Ints:
    """Where a member trades, and its own dates. Until they are traded: where a member decides."""
    if not book.followed:
        inner = (one for one in book.with_members if not one.members)
        return np.unique(np.concatenate([decisions_of(study, one, bars) for one in inner]))
    is_due, portfolio = book.followed.has_trade, book.portfolio
    if portfolio.schedule != ON_SIGNAL:
        offset = portfolio.schedule_offset
        own = study.dataset.decision_bars(bars, portfolio.schedule, offset, following)
        is_due = is_due | np.isin(book.followed.bars, own)
    return book.followed.bars[is_due]


@dataclass(frozen=True, eq=False)
class Asked:
    """A rule, and all that it needs for some decisions."""

    rule: Rule[Any]
    decisions: Decisions
    scores: Floats
    """As they are saved: a probability is not centred."""


def ask(
    study: Study,
    variants: tuple[Variant, ...],
    window: Window,
    bars: Ints,
    cost_models: Sequence[CostModel],
    fits: Fits,
    shuffle: Shuffle | None = None,
) -> Asked:
    signals = list(dict.fromkeys(variant.signal for variant in variants))
    index = np.arange(len(variants)) if shuffle else _signal_index(variants)
    if variants[0].portfolio.reads_book:  # and each level of costs has a book of its own
        variants, index = variants * len(cost_models), np.tile(index, len(cost_models))
    fees = Fees(cost_models[0], study.market(window.bars))
    view, dataset = window.views[-1], study.dataset
    engine = dataset.scorer.engine(view)
    context = Context(
        study.inputs,
        view.start,
        study.periods_per_year,
        fees,
        dataset.benchmark_weights,
        dataset.catalog,
        engine,
    )
    rule = rule_class(variants[0].portfolio.rule)(
        [variant.portfolio for variant in variants], context
    )
    centre = np.array([0.5 * (s.is_probability and rule.centres_probability) for s in signals])

    def computed(bars: Ints, others: Sequence[Computed] = ()) -> tuple[Floats, Floats]:
        """The scores and other expressions in one pass, since they often share their windows."""
        scored = [] if signals == [NO_SIGNAL] else signals
        grids = study.dataset.scorer.scores([*scored, *others], window, bars, fits)
        scores = grids[: len(scored)] if scored else np.broadcast_to(np.nan, (1, *grids.shape[1:]))
        return shuffle(scores[0], bars) if shuffle else scores, grids[len(scored) :]

    def centred(scores: Floats) -> Floats:
        return scores - centre[:, None, None] if centre.any() else scores

    def history(count: int) -> Floats:
        earlier = np.arange(max(bars[0] - count, context.visible_from), bars[0])
        if not earlier.size:
            return np.empty((len(variants), 0, len(study.panel.symbols)))
        return centred(computed(earlier)[0])[index]

    rule.warm_up(history)
    nodes = list(dict.fromkeys(n for variant in variants for n in variant.expressions.values()))
    scores, grids = computed(bars, [Computed(node.key, node) for node in nodes])
    place = {node: number for number, node in enumerate(nodes)}
    values = {}
    for key in variants[0].expressions:
        rows = [place[variant.expressions[key]] for variant in variants]
        values[key] = grids[rows] if len(set(rows)) > 1 else grids[rows[0], None]
    if followed := variants[0].followed:
        values[COMBINE] = followed.weights[None, np.searchsorted(followed.bars, bars)]
    rows_of = _rows(bars)
    eligible, priced = study.eligible[rows_of], study.panel.priced[rows_of]
    return Asked(rule, Decisions(bars, centred(scores), index, eligible, priced, values), scores)


def _rows(bars: Ints) -> Ints | slice:
    """A slice where every bar decides, which saves a copy of the panel."""
    return slice(bars[0], bars[-1] + 1) if bars[-1] - bars[0] == len(bars) - 1 else bars


def _sampled_every(study: Study, segments: tuple[Segment, ...], windows: tuple[Window, ...]) -> int:
    """Ranking and saving each bar's scores would take far longer than trading them."""
    if not any(segment.variants[0].portfolio.trades_by_symbol for segment in segments):
        return 1
    due = (s.own(decisions_of(study, s.variants[0], w.bars)) for s in segments for w in windows)
    cells = sum(map(len, due)) * len(study.panel.symbols)
    return max(math.ceil(cells / study.experiment.scorecard.max_scores), 1)


def _signal_index(variants: tuple[Variant, ...]) -> Ints:
    seen: dict[str, int] = {}
    return np.array([seen.setdefault(variant.signal.key, len(seen)) for variant in variants])
