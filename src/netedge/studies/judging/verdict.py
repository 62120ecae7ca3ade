"""The verdict on one strategy: which tests are run, and what they add up to."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import polars as pl

from netedge.costs.pricing import Pricing
from netedge.stats.performance import Performance
from netedge.stats.ranking import IMPLAUSIBLE
from netedge.studies.backtest.result import Result
from netedge.studies.backtest.runner import Runner, altered
from netedge.studies.backtest.trading import trade
from netedge.studies.judging import checks
from netedge.studies.judging.baseline import DRAWS, has_cross_section, no_skill_draws, solves
from netedge.studies.judging.checks import Check
from netedge.studies.judging.leaks import Finding
from netedge.studies.judging.summary import deflated_sharpe, residual_moments
from netedge.studies.judging.trials import Standing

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
    pricing: Pricing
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


def judge(case: Case, standing: Standing, *, thorough: bool = False) -> Verdict:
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
    contends = (deflated_sharpe(moments, standing.alone)[0] or 0) >= checks.CONFIDENCE and all(
        check.status in ("pass", "not applicable") for check in (*against, costs, *rest)
    )
    draws, random, delay = None, checks.not_run("random"), checks.not_run("delay")
    in_sweep = case.row is not None
    if thorough or _size(result) <= (_WORTH_A_WAIT if contends else 0 if in_sweep else _SMALL_JOB):
        if _has_baseline(result):
            draws = no_skill_draws(case.runner, result, case.pricing)
        random, delay = checks.beats_no_skill(result, draws), checks.delay(_delayed(case))
    tally = standing.tally
    tries = checks.number_of_tries(deflated_sharpe(moments, tally)[0], tally.n_trials)
    return Verdict(case, [*against, random, costs, delay, *rest, tries], draws)


def verdict_files(
    verdicts: Sequence[Verdict], standing: Standing
) -> tuple[dict[str, Any], dict[str, pl.DataFrame], dict[str, Any]]:
    """The content of `verdict.json`, the tables that go with it, and facts for the manifest."""
    evaluation = verdicts[0].case.runner.study.experiment.evaluation
    document = {
        "n_trials": standing.tally.n_trials,
        "prior_trials": standing.tally.prior_trials,
        "earlier_runs": len(standing.earlier),
        "hurdle_t": standing.tally.hurdle,
        "holdout_looks": standing.looks_from(evaluation.holdout_start),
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
    return document, tables | standing.tables, {"outcomes": outcomes, **standing.facts}


def _has_baseline(result: Result) -> bool:
    outcome = result.outcome
    ranks_nothing = has_cross_section(outcome) and np.isnan(outcome.scores).all()
    return bool(outcome.traded.any() and not ranks_nothing)


def _size(result: Result) -> float:
    if solves(result):
        return math.inf
    outcome, n_symbols = result.outcome, len(result.outcome.study.panel.symbols)
    dealt = len(outcome.decisions) if has_cross_section(outcome) else 0
    calls = max(len(outcome.ledgers), len(result.plan.stints))
    cells = (len(outcome.bars) + _CELLS_A_SCORE * dealt) * (n_symbols + 2)
    return DRAWS * cells + _CELLS_A_CALL * calls


def _delayed(case: Case) -> Performance:
    """The same scores and choices, ordered one bar later."""
    study, stints = case.runner.study, case.result.plan.stints
    execution = study.experiment.execution
    later = execution.model_copy(update={"delay": execution.delay + 1})
    slower = altered(study, experiment=study.experiment.model_copy(update={"execution": later}))
    outcome = trade(slower, stints, study.windows, case.pricing, case.runner.fits_of(stints))
    return outcome.performance(case.pricing)
