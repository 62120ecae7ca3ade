"""Fit, tune and trade a study's strategies, each to a result."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from netedge.backtest.runner import Runner
from netedge.backtest.schedule import ParameterSchedule, Tuner, tuned_parts
from netedge.backtest.simulation import Simulation
from netedge.backtest.statement import statement_of
from netedge.backtest.study import Study
from netedge.backtest.trading import decisions_of
from netedge.backtest.variants import Variant
from netedge.core.errors import ConfigError, Problem, listing
from netedge.execution.cost_model import CostModel
from netedge.execution.fills import has_ranges
from netedge.execution.reasons import LIMIT, STOP_ENTRY, STOP_LOSS, TAKE_PROFIT, TRAILING_STOP
from netedge.metrics.performance import Performance
from netedge.metrics.statement import Statement
from netedge.portfolio.ranked import TopNSettings
from netedge.runtime.memory import require_memory

_BYTES_A_DECIDED_CELL = 150  # scores, fills, the scorecard's work and the tables, as measured
_BYTES_A_TIMED_CELL = 40  # whose scores are only sampled


@dataclass(frozen=True, eq=False)
class Result:
    """One strategy over the validation bars: a batch of one variant."""

    name: str
    schedule: ParameterSchedule
    simulation: Simulation
    members: tuple[Result, ...] = ()
    """Of a book: each one traded by itself."""

    @property
    def with_members(self) -> list[Result]:
        """Itself, its members, and theirs."""
        return [self, *(one for member in self.members for one in member.with_members)]

    @cached_property
    def performance(self) -> Performance:
        return self.simulation.performance

    @cached_property
    def statement(self) -> Statement:
        return statement_of(self.simulation)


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
    results: list[Result] = []
    traded: dict[str, Result] = {}
    with progress.stage("simulating"):
        for name in strategies:
            results.append(result_of(runner, name, tuner.of(name), cost_model, traded))
            _refuse_overdraft(results[-1])
            _warn_of_idle_decisions(runner, results[-1])
            _warn_of_ties(runner, results[-1])
            _warn_of_late_fills(runner, results[-1])
    return results


def result_of(
    runner: Runner,
    name: str,
    schedule: ParameterSchedule,
    cost_model: CostModel,
    traded: dict[str, Result],
    simulation: Simulation | None = None,
) -> Result:
    """What is in `traded` is not traded again, and what is traded here is added to it."""
    if name not in traded:
        members = {m.name: m.schedule for s in schedule.segments for m in s.variants[0].members}
        traded[name] = Result(
            name,
            schedule,
            simulation or runner.follow(schedule.segments, cost_model),
            tuple(result_of(runner, *member, cost_model, traded) for member in members.items()),
        )
    return traded[name]


def _refuse_overdraft(result: Result) -> None:
    for window in result.simulation.windows:
        if (bar := window.loops[0].overdrawn_on) >= 0:
            message = (
                f"the withdrawal on {result.simulation.study.panel.when(bar)} is more than the "
                f"equity that {result.name} has left. Withdraw less, or start with more capital."
            )
            raise ConfigError(Problem(("account", "deposit", "amount"), message))


def _require_room_to_trade(study: Study, variants: list[Variant]) -> None:
    counts = [sum(len(decisions_of(study, v, w.bars)) for w in study.windows) for v in variants]
    each = [
        _BYTES_A_TIMED_CELL if v.portfolio.trades_by_symbol else _BYTES_A_DECIDED_CELL
        for v in variants
    ]
    decisions = sum(counts)
    require_memory(
        int(np.dot(counts, each)) * len(study.panel.symbols),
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
    needs_scores = result.schedule.variant(0).portfolio.needs_scores
    if needs_scores and not result.schedule.tuning and np.isnan(simulation.scores).all():
        runner.progress.warn(f"{result.name} has no score on any decision bar, so it never trades.")
    elif (lot := study.experiment.account.lot) and not simulation.traded.any():
        cheapest = lot * np.nanmin(study.panel.fields["raw_close"][study.eligible], initial=np.inf)
        if study.experiment.capital / 100 < cheapest < np.inf:  # else lots are hardly the cause
            runner.progress.warn(
                f"{result.name} never trades. An order for less than one account.lot is not "
                f"placed, and a lot costs at least {cheapest:,.2f}, against capital of "
                f"{study.experiment.capital:,.0f}."
            )


def _warn_of_late_fills(runner: Runner, book: Result) -> None:
    for member in book.members:
        study, within_a_bar = runner.study, [LIMIT, STOP_ENTRY]
        if study.experiment.execution.stops != "close" and has_ranges(study.panel):
            within_a_bar += [STOP_LOSS, TRAILING_STOP, TAKE_PROFIT]
        if count := np.isin(member.simulation.log("fills")["reason"], within_a_bar).sum():
            runner.progress.warn(
                f"{book.name}: {member.name} makes {count:,} trade(s) within a bar, at a stop or a "
                "limit. The book follows each at its next fill, and so at another price."
            )


def _warn_of_ties(runner: Runner, result: Result) -> None:
    scores = result.simulation.scores[0]
    portfolio = result.schedule.variant(0).portfolio
    if not isinstance(portfolio, TopNSettings) or scores.shape[1] < 2:
        return
    best = np.fmax.reduce(scores, axis=1)
    tied = best == np.fmin.reduce(scores, axis=1)
    # A tie decides nothing where no score is good enough to be held, or there is room for all.
    if portfolio.min_score is not None:
        tied &= best >= portfolio.min_score
    if portfolio.weighting == "score":
        tied &= best > 0
    room = portfolio.n if portfolio.rule == "top_n" and not portfolio.quantile else 1
    if count := np.count_nonzero((~np.isnan(scores[tied])).sum(axis=1) > room):
        runner.progress.warn(
            f"{result.name} gives every symbol the same score on {count:,} of {len(scores):,} "
            "decision bars, so its holdings there go by the symbols' names."
        )
