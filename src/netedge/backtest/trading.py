"""Score, decide and simulate one batch of variants. This is the task that executors run."""

from dataclasses import dataclass

import numpy as np

from netedge.backtest.simulation import Simulation
from netedge.backtest.study import Study
from netedge.backtest.variants import Variant
from netedge.core.arrays import Floats, Ints
from netedge.costs.pricing import CostModel
from netedge.folds.fold import Window
from netedge.ledger.simulate import Leg, simulate
from netedge.portfolio.schedule import ON_SIGNAL, decision_bars
from netedge.signals.scoring import Fits, Scorer
from netedge.signals.signal import Imported


@dataclass(frozen=True, eq=False)
class Segment:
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
    segments: tuple[Segment, ...],
    windows: tuple[Window, ...],
    cost_model: CostModel,
    fits: Fits,
    scorer: Scorer | None = None,
) -> Simulation:
    """`scorer` takes the place of the dataset's own."""
    ledgers, decisions, scores = [], [], []
    for window in windows:
        legs = []
        for segment in segments:
            if (bars := segment.own(decisions_of(study, segment.variants[0], window.bars))).size:
                leg, raw_scores = leg_of(
                    study, segment.variants, window, bars, cost_model, fits, scorer
                )
                legs.append(leg)
                decisions.append(bars)
                scores.append(raw_scores)
        ledgers.append(simulate(study.market(window.bars), legs, len(segments[0].variants)))
    signal = _signal_index(segments[0].variants)
    if not scores:  # every bar is thin
        decisions, scores = (
            [signal[:0]],
            [np.empty((signal.max() + 1, 0, len(study.panel.symbols)))],
        )
    all_scores = scores[0] if len(scores) == 1 else np.concatenate(scores, axis=1)
    return Simulation(
        study, tuple(ledgers), np.concatenate(decisions), all_scores, signal, cost_model
    )


def decisions_of(
    study: Study, variant: Variant, bars: range, following: np.datetime64 | None = None
) -> Ints:
    """The bars on which a variant decides, in a window of `bars`."""
    rebalance, offset, signal = variant.portfolio.schedule, variant.portfolio.offset, variant.signal
    if rebalance == ON_SIGNAL and isinstance(signal, Imported):
        arrivals = signal.predictions.arrivals
        return decision_bars(study.panel, bars, rebalance, arrivals, offset=offset)
    return study.dataset.decision_bars(bars, rebalance, offset, following)


def leg_of(
    study: Study,
    variants: tuple[Variant, ...],
    window: Window,
    bars: Ints,
    cost_model: CostModel,
    fits: Fits,
    scorer: Scorer | None = None,
) -> tuple[Leg, Floats]:
    """The leg, and its scores as they are saved."""
    signals, index = list(dict.fromkeys(v.signal for v in variants)), _signal_index(variants)
    context, scorer = study.context(window, cost_model), scorer or study.dataset.scorer
    rule = variants[0].portfolio.rule_class([variant.portfolio for variant in variants], context)
    centre = np.array([0.5 * (s.is_probability and rule.centres_probability) for s in signals])

    def as_the_rule_reads(scores: Floats) -> Floats:
        return scores - centre[:, None, None] if centre.any() else scores

    def history(count: int) -> Floats:
        earlier = np.arange(max(bars[0] - count, context.visible_from), bars[0])
        if not earlier.size:
            return np.empty((len(variants), 0, len(study.panel.symbols)))
        return as_the_rule_reads(scorer.scores(signals, window, earlier, fits))[index]

    rule.warm_up(history)
    scores = scorer.scores(signals, window, bars, fits)
    return Leg(rule, bars, as_the_rule_reads(scores), index, study.eligible[bars]), scores


def _signal_index(variants: tuple[Variant, ...]) -> Ints:
    seen: dict[str, int] = {}
    return np.array([seen.setdefault(variant.signal.key, len(seen)) for variant in variants])
