"""Fit, tune and trade a study's strategies, each to a result."""

from dataclasses import dataclass

import numpy as np

from netedge.backtest.runner import Runner
from netedge.backtest.schedule import ParameterSchedule, Tuner, tuned_parts
from netedge.backtest.simulation import Simulation
from netedge.backtest.study import Study
from netedge.backtest.trading import decisions_of
from netedge.backtest.variants import Variant
from netedge.core.errors import ConfigError, Problem, listing
from netedge.metrics.performance import Performance
from netedge.runtime.memory import require_memory

_BYTES_A_DECIDED_CELL = 150  # scores, fills, the scorecard's work and the tables, as measured


@dataclass(frozen=True, eq=False)
class Result:
    """One strategy over the validation bars: a batch of one variant."""

    name: str
    schedule: ParameterSchedule
    simulation: Simulation

    @property
    def performance(self) -> Performance:
        return self.simulation.performance


def backtest(runner: Runner, names: list[str] | None = None) -> list[Result]:
    """Fit, tune and trade the study's strategies, or those named."""
    study, progress = runner.study, runner.progress
    cost_model, experiment = study.cost_model(), study.experiment
    tuner = Tuner(runner, cost_model)
    strategies = {name: experiment.strategies[name] for name in names or experiment.strategies}
    tuned = [name for name, s in strategies.items() if s.tune or tuned_parts(experiment, s)]
    problems: list[Problem] = []
    fixed = []
    for name in (name for name in strategies if name not in tuned):
        try:
            fixed.append(tuner.of(name).variant(0))
        except ConfigError as error:
            problems += error.problems
    if problems:
        raise ConfigError(*problems)
    _require_room_to_trade(study, fixed)
    with progress.stage("fitting"):
        runner.fit(fixed, study.windows)  # together, so that they share the cores
    for name in tuned:
        with progress.stage("tuning"):
            tuner.of(name)
    runner.done_fitting()
    results = []
    with progress.stage("simulating"):
        for name in strategies:
            simulation = runner.follow(tuner.of(name).segments, cost_model)
            results.append(Result(name, tuner.of(name), simulation))
            _warn_of_idle_decisions(runner, results[-1])
            _warn_of_ties(runner, results[-1])
    return results


def _require_room_to_trade(study: Study, variants: list[Variant]) -> None:
    decisions = sum(len(decisions_of(study, v, w.bars)) for v in variants for w in study.windows)
    require_memory(
        _BYTES_A_DECIDED_CELL * decisions * len(study.panel.symbols),
        f"Trading {len(study.panel.symbols):,} symbols at {decisions:,} decisions",
        "Rebalance less often, or use fewer strategies, symbols or validation years.",
    )


def _warn_of_idle_decisions(runner: Runner, result: Result) -> None:
    study, simulation = runner.study, result.simulation
    cure = " If data.features has rows only now and then, give it a max_age and a lag."
    if (empty := simulation.decisions[~study.eligible[simulation.decisions].any(axis=1)]).size:
        runner.progress.warn(
            f"No symbol is eligible on {empty.size:,} of {simulation.decisions.size:,} decision "
            f"bars ({listing(map(study.panel.when, empty[:3]))}{'...' * (empty.size > 3)}), so "
            "portfolios go to cash there." + cure * bool(study.inputs.features)
        )
    needs_scores = result.schedule.variant(0).portfolio.rule_class.needs_scores
    if needs_scores and not result.schedule.tuning and np.isnan(simulation.scores).all():
        runner.progress.warn(f"{result.name} has no score on any decision bar, so it never trades.")


def _warn_of_ties(runner: Runner, result: Result) -> None:
    scores = result.simulation.scores[0]
    if "n" not in result.schedule.variant(0).portfolio.keys_read or scores.shape[1] < 2:
        return
    tied = np.fmax.reduce(scores, axis=1) == np.fmin.reduce(scores, axis=1)
    if count := np.count_nonzero((~np.isnan(scores[tied])).sum(axis=1) > 1):
        runner.progress.warn(
            f"{result.name} gives every symbol the same score on {count:,} of {len(scores):,} "
            "decision bars, so its holdings there go by the symbols' names."
        )
