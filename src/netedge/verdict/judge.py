"""The verdict on one strategy: which tests are run, and what they add up to."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from netedge.analytics.summary import deflated_sharpe, residual_moments
from netedge.backtest.result import Result
from netedge.backtest.runner import Runner
from netedge.backtest.trading import trade
from netedge.costs.pricing import CostModel
from netedge.metrics.performance import Performance
from netedge.stats.ranking import IMPLAUSIBLE
from netedge.verdict import checks
from netedge.verdict.checks import Check
from netedge.verdict.leakage import Finding
from netedge.verdict.permutation import DRAWS, has_cross_section, no_skill_draws, solves
from netedge.verdict.trials import TrialHistory

# The slow tests are run by the size of the job, in cells valued by the ledger, never by the clock.
_SMALL_JOB = 3_000_000
_WORTH_A_WAIT = 1_000_000_000
"""For a strategy that has passed all else, so that only these stand between it and a pass."""
_CELLS_A_SCORE = 12
_CELLS_A_CALL = 200_000


@dataclass(frozen=True, eq=False)
class Case:
    """A strategy's result, and all that is needed to try it again in other ways."""

    runner: Runner
    result: Result
    cost_model: CostModel
    findings: Sequence[Finding] = ()
    paths: pl.DataFrame | None = None
    settings: Mapping[str, Any] | None = None
    row: int | None = None
    """In a sweep, the grid's values and the table's row."""
    pbo: float | None = None


@dataclass(frozen=True, eq=False)
class Verdict:
    case: Case
    checks: list[Check]
    draws: pl.DataFrame | None

    @property
    def outcome(self) -> str:
        statuses = {check.status for check in self.checks} - {"not applicable"}
        if "fail" in statuses:
            return "fail"
        return "pass" if statuses == {"pass"} else "not enough evidence"

    def plain(self) -> dict[str, Any]:
        return {
            "strategy": self.case.result.name,
            "outcome": self.outcome,
            "settings": self.case.settings,
            "row": self.case.row,
            "pbo": self.case.pbo,
            "checks": [asdict(check) for check in self.checks],
        }


def judge(case: Case, history: TrialHistory, *, thorough: bool = False) -> Verdict:
    """`thorough` runs the slow tests whatever their size."""
    result, moments = case.result, residual_moments(case.result.performance)
    against = [checks.ranks(result), checks.beats_benchmark(result)]
    costs, rest = checks.doubled_costs(result), [checks.without_best_year(result)]
    if case.paths is not None:
        rest.append(checks.every_path(case.paths["residual_sharpe"].to_numpy()))
    if case.findings:
        text = " ".join(finding.text for finding in case.findings[:2])
        rest.append(Check("look_ahead", "fail", case.findings[0].value, IMPLAUSIBLE, text))

    # By this run's own trials, so that the record cannot change which tests a run makes.
    contends = (deflated_sharpe(moments, history.alone)[0] or 0) >= checks.CONFIDENCE and all(
        check.status in ("pass", "not applicable") for check in (*against, costs, *rest)
    )
    draws, random, delay = None, checks.not_run("random"), checks.not_run("delay")
    in_sweep = case.row is not None
    if thorough or _size(result) <= (_WORTH_A_WAIT if contends else 0 if in_sweep else _SMALL_JOB):
        if _has_baseline(result):
            draws = no_skill_draws(case.runner, result, case.cost_model)
        random, delay = checks.beats_no_skill(result, draws), checks.delay(_delayed(case))
    trial_count = history.trial_count
    tries = checks.number_of_tries(deflated_sharpe(moments, trial_count)[0], trial_count.n_trials)
    return Verdict(case, [*against, random, costs, delay, *rest, tries], draws)


def verdict_files(
    verdicts: Sequence[Verdict], history: TrialHistory
) -> tuple[dict[str, Any], dict[str, pl.DataFrame], dict[str, Any]]:
    """The content of `verdict.json`, the tables that go with it, and facts for the manifest."""
    evaluation = verdicts[0].case.runner.study.experiment.evaluation
    document = {
        "n_trials": history.trial_count.n_trials,
        "prior_trials": history.trial_count.prior_trials,
        "earlier_runs": len(history.earlier),
        "hurdle_t": history.trial_count.hurdle,
        "holdout_looks": history.looks_from(evaluation.holdout_start),
        "strategies": [verdict.plain() for verdict in verdicts],
    }
    named = {
        "baseline": [(v, v.draws.with_row_index("draw")) for v in verdicts if v.draws is not None],
        "paths": [(v, v.case.paths) for v in verdicts if v.case.paths is not None],
    }
    tables = {
        name: pl.concat(
            rows.select(pl.lit(verdict.case.result.name).alias("strategy"), pl.all())
            for verdict, rows in parts
        )
        for name, parts in named.items()
        if parts
    }
    outcomes = dict(Counter(verdict.outcome for verdict in verdicts))
    return document, tables | history.tables, {"outcomes": outcomes, **history.facts}


def _has_baseline(result: Result) -> bool:
    simulation = result.simulation
    ranks_nothing = has_cross_section(simulation) and np.isnan(simulation.scores).all()
    return bool(simulation.traded.any() and not ranks_nothing)


def _size(result: Result) -> float:
    if solves(result):
        return math.inf
    simulation, n_symbols = result.simulation, len(result.simulation.study.panel.symbols)
    permuted = len(simulation.decisions) if has_cross_section(simulation) else 0
    calls = max(len(simulation.ledgers), len(result.schedule.segments))
    cells = (len(simulation.bars) + _CELLS_A_SCORE * permuted) * (n_symbols + 2)
    return DRAWS * cells + _CELLS_A_CALL * calls


def _delayed(case: Case) -> Performance:
    """The same scores and choices, ordered one bar later."""
    study, segments = case.runner.study, case.result.schedule.segments
    execution = study.experiment.execution
    later = execution.model_copy(update={"delay": execution.delay + 1})
    slower = replace(study, experiment=study.experiment.model_copy(update={"execution": later}))
    simulation = trade(
        slower, segments, study.windows, case.cost_model, case.runner.fits_of(segments)
    )
    return simulation.performance
