"""Fit, tune and trade a study's strategies, each to a result."""

from dataclasses import dataclass

import numpy as np

from netedge.core.errors import ConfigError, Problem, listing
from netedge.core.memory import require_memory
from netedge.stats.performance import Performance
from netedge.studies.backtest.outcome import Outcome
from netedge.studies.backtest.plans import Plan, Planner, tuned_parts
from netedge.studies.backtest.runner import Runner
from netedge.studies.backtest.study import Study
from netedge.studies.backtest.trading import schedule
from netedge.studies.backtest.variants import Variant

_BYTES_A_DECIDED_CELL = 150  # scores, fills, the scorecard's work and the tables, as measured


@dataclass(frozen=True, eq=False)
class Result:
    """One strategy over the validation bars: a batch of one variant."""

    name: str
    plan: Plan
    outcome: Outcome
    performance: Performance


def backtest(runner: Runner, names: list[str] | None = None) -> list[Result]:
    """Fit, tune and trade the study's strategies, or those named."""
    study, journal = runner.study, runner.journal
    pricing, experiment = study.pricing(), study.experiment
    planner = Planner(runner, pricing)
    strategies = {name: experiment.strategies[name] for name in names or experiment.strategies}
    tuned = [name for name, s in strategies.items() if s.tune or tuned_parts(experiment, s)]
    problems: list[Problem] = []
    fixed = []
    for name in (name for name in strategies if name not in tuned):
        try:
            fixed.append(planner.of(name).variant(0))
        except ConfigError as error:
            problems += error.problems
    if problems:
        raise ConfigError(*problems)
    _require_room_to_trade(study, fixed)
    with journal.stage("fitting"):
        runner.fit(fixed, study.windows)  # together, so that they share the cores
    for name in tuned:
        with journal.stage("tuning"):
            planner.of(name)
    runner.done_fitting()
    results = []
    with journal.stage("simulating"):
        for name in strategies:
            outcome = runner.follow(planner.of(name).stints, pricing)
            results.append(Result(name, planner.of(name), outcome, outcome.performance(pricing)))
            _warn_of_idle_decisions(runner, results[-1])
            _warn_of_ties(runner, results[-1])
    return results


def _require_room_to_trade(study: Study, variants: list[Variant]) -> None:
    decisions = sum(len(schedule(study, v, w.bars)) for v in variants for w in study.windows)
    require_memory(
        _BYTES_A_DECIDED_CELL * decisions * len(study.panel.symbols),
        f"Trading {len(study.panel.symbols):,} symbols at {decisions:,} decisions",
        "Rebalance less often, or use fewer strategies, symbols or validation years.",
    )


def _warn_of_idle_decisions(runner: Runner, result: Result) -> None:
    study, outcome = runner.study, result.outcome
    cure = " If data.features has rows only now and then, give it a max_age and a lag."
    if (empty := outcome.decisions[~study.eligible[outcome.decisions].any(axis=1)]).size:
        runner.journal.warn(
            f"No symbol is eligible on {empty.size:,} of {outcome.decisions.size:,} decision bars "
            f"({listing(map(study.panel.when, empty[:3]))}{'...' * (empty.size > 3)}), so "
            "portfolios go to cash there." + cure * bool(study.inputs.features)
        )
    needs_scores = result.plan.variant(0).portfolio.rule_class.needs_scores
    if needs_scores and not result.plan.tuning and np.isnan(outcome.scores).all():
        runner.journal.warn(f"{result.name} has no score on any decision bar, so it never trades.")


def _warn_of_ties(runner: Runner, result: Result) -> None:
    scores = result.outcome.scores[0]
    if "n" not in result.plan.variant(0).portfolio.keys_read or scores.shape[1] < 2:
        return
    tied = np.fmax.reduce(scores, axis=1) == np.fmin.reduce(scores, axis=1)
    if count := np.count_nonzero((~np.isnan(scores[tied])).sum(axis=1) > 1):
        runner.journal.warn(
            f"{result.name} gives every symbol the same score on {count:,} of {len(scores):,} "
            "decision bars, so its holdings there go by the symbols' names."
        )
