"""Score, decide and simulate one batch of variants. This is the task that executors run."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from netedge.core.arrays import Floats, Ints
from netedge.costs.pricing import Pricing
from netedge.folds.fold import Window
from netedge.ledger.simulate import Leg, simulate
from netedge.portfolio.schedule import ON_SIGNAL, decision_bars
from netedge.signals.scoring import Fits
from netedge.signals.signal import Imported
from netedge.studies.backtest.outcome import Outcome
from netedge.studies.backtest.study import Study
from netedge.studies.backtest.variants import Variant


@dataclass(frozen=True, eq=False)
class Stint:
    """Variants that can be asked together, and the bars on which they decide."""

    variants: tuple[Variant, ...]
    bars: range | None = None
    """None for all. A tuned strategy has a stint for each fold."""

    def own(self, decisions: Ints) -> Ints:
        if self.bars is None:
            return decisions
        return decisions[(decisions >= self.bars.start) & (decisions < self.bars.stop)]


def trade(
    study: Study,
    stints: tuple[Stint, ...],
    windows: tuple[Window, ...],
    pricing: Pricing,
    fits: Fits,
) -> Outcome:
    """`pricing` is for rules that read costs; the outcome can be priced at any level."""
    ledgers, decisions, scores = [], [], []
    for window in windows:
        legs = []
        for stint in stints:
            if (bars := stint.own(schedule(study, stint.variants[0], window.bars))).size:
                leg, raw_scores = leg_of(study, stint.variants, window, bars, pricing, fits)
                legs.append(leg)
                decisions.append(bars)
                scores.append(raw_scores)
        ledgers.append(simulate(study.market(window.bars), legs, len(stints[0].variants)))
    signal = _signal_index(stints[0].variants)
    if not scores:  # every bar is thin
        decisions, scores = (
            [signal[:0]],
            [np.empty((signal.max() + 1, 0, len(study.panel.symbols)))],
        )
    all_scores = scores[0] if len(scores) == 1 else np.concatenate(scores, axis=1)
    return Outcome(study, tuple(ledgers), np.concatenate(decisions), all_scores, signal)


def schedule(
    study: Study, variant: Variant, bars: range, following: np.datetime64 | None = None
) -> Ints:
    """The bars on which a variant decides, in a window of `bars`."""
    rebalance, offset, signal = variant.portfolio.schedule, variant.portfolio.offset, variant.signal
    due = partial(decision_bars, study.panel, bars, rebalance, offset=offset, following=following)
    if rebalance == ON_SIGNAL and isinstance(signal, Imported):
        return due(signal.predictions.arrivals)
    return study.remembered((bars, rebalance, offset, following), due)


def leg_of(
    study: Study,
    variants: tuple[Variant, ...],
    window: Window,
    bars: Ints,
    pricing: Pricing,
    fits: Fits,
) -> tuple[Leg, Floats]:
    """The leg, and its scores as they are saved."""
    signals, index = list(dict.fromkeys(v.signal for v in variants)), _signal_index(variants)
    context = study.context(window, pricing)
    rule = variants[0].portfolio.rule_class([variant.portfolio for variant in variants], context)
    centre = np.array([0.5 * (s.is_probability and rule.centres_probability) for s in signals])

    def as_the_rule_reads(scores: Floats) -> Floats:
        return scores - centre[:, None, None] if centre.any() else scores

    def history(count: int) -> Floats:
        earlier = np.arange(max(bars[0] - count, context.visible_from), bars[0])
        if not earlier.size:
            return np.empty((len(variants), 0, len(study.panel.symbols)))
        return as_the_rule_reads(study.scorer.scores(signals, window, earlier, fits))[index]

    rule.warm_up(history)
    scores = study.scorer.scores(signals, window, bars, fits)
    return Leg(rule, bars, as_the_rule_reads(scores), index, study.eligible[bars]), scores


def _signal_index(variants: tuple[Variant, ...]) -> Ints:
    seen: dict[str, int] = {}
    return np.array([seen.setdefault(variant.signal.key, len(seen)) for variant in variants])
