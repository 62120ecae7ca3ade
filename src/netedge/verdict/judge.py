"""The verdict on one strategy.

One test decides whether its edge is more than the luck of all the tries. An edge that is must also
survive doubled costs and a bar's delay, and must not rest on anything that the user never stated.
The other checks describe it, and decide nothing.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

import polars as pl

from netedge.analytics.summary import deflated_sharpe, residual_moments
from netedge.verdict import checks, diagnostics, wording
from netedge.verdict.case import Case, Evidence
from netedge.verdict.checks import Check
from netedge.verdict.doubts import Doubt, data_doubts, doubts_of_a_pass, price_levels
from netedge.verdict.permutation import no_skill_draws
from netedge.verdict.trials import TrialHistory

Outcome = Literal["pass", "not enough evidence", "fail", "cannot judge", "reference"]


@dataclass(frozen=True, eq=False)
class Verdict:
    case: Case
    outcome: Outcome
    evidence: Evidence
    checks: list[Check]
    doubts: list[Doubt]
    draws: pl.DataFrame | None
    owed_to_faults: str | None

    def plain(self, tries: int) -> dict[str, Any]:
        case, outcome, evidence = self.case, self.outcome, self.evidence
        headline = wording.headline(case, outcome, evidence, self.checks, self.doubts, tries)
        return {
            "strategy": case.result.name,
            "outcome": outcome,
            "headline": " ".join(filter(None, [self.owed_to_faults, headline])),
            **asdict(evidence),
            "expectation": wording.expectation(outcome, evidence),
            "trade_off": wording.trade_off(case.result.simulation),
            "offsets": wording.offsets(case),
            "doubts": list(map(asdict, self.doubts)),
            "settings": case.settings,
            "row": case.row,
            "pbo": case.pbo,
            "checks": list(map(asdict, self.checks)),
        }


def judge(case: Case, history: TrialHistory, *, thorough: bool = False) -> Verdict:
    """`thorough` also makes the slow checks where they cannot change the outcome."""
    result, trial_count = case.result, history.trial_count
    evidence, doubts = Evidence.of(case.edge, history.luck), list(price_levels(case))
    looks_ahead = bool(case.findings or doubts)
    costs = checks.doubled_costs(case)
    contends = evidence.is_proven and not looks_ahead
    delay = checks.delay(case) if contends or thorough else checks.delay_not_run()

    outcome: Outcome
    if looks_ahead:
        outcome = "cannot judge"
    elif case.edge["is_reference"][0]:
        outcome = "reference"
    elif evidence.edge is None or evidence.edge <= 0:
        outcome = "fail"
    elif contends and costs.status == delay.status == "pass":
        doubts = list(doubts_of_a_pass(case, history))
        outcome = "cannot judge" if doubts else "pass"
    else:
        outcome = "not enough evidence"

    draws, random = None, diagnostics.no_skill_not_run(result)
    if thorough and not diagnostics.is_too_slow_to_draw(result):
        if diagnostics.has_baseline(result):
            draws = no_skill_draws(
                case.runner, result, case.cost_model, diagnostics.draws_for(result)
            )
        random = diagnostics.beats_no_skill(result, draws)
    dsr = deflated_sharpe(residual_moments(result.performance), trial_count)[0]
    made = [
        checks.edge(case, evidence, trial_count.n_trials),
        costs,
        delay,
        *checks.look_ahead(case.findings),
        diagnostics.ranks(result),
        diagnostics.beats_benchmark(result),
        random,
        diagnostics.without_best_year(result),
        *diagnostics.every_path(case.paths),
        diagnostics.number_of_tries(dsr, trial_count.n_trials),
    ]
    return Verdict(case, outcome, evidence, made, doubts, draws, wording.owed_to_faults(case))


def verdict_files(
    verdicts: Sequence[Verdict], history: TrialHistory
) -> tuple[dict[str, Any], dict[str, pl.DataFrame], dict[str, Any]]:
    """The content of `verdict.json`, the tables that go with it, and facts for the manifest."""
    first, trial_count = verdicts[0].case, history.trial_count
    document = {
        "n_trials": trial_count.n_trials,
        "prior_trials": trial_count.prior_trials,
        "independent_trials": trial_count.without_series,
        "screened_features": trial_count.screened,
        "earlier_runs": len(history.earlier) + len(history.elsewhere),
        "unread_runs": list(map(str, history.log.unread)),
        "hurdle_t": trial_count.hurdle,
        "holdout_looks": history.looks_from(first.study.experiment.evaluation.holdout_start),
        "counting": wording.counting(history),
        "edge_is": wording.edge_is(first.result.simulation),
        "doubts": list(map(asdict, data_doubts(first.study))),
        "strategies": [verdict.plain(trial_count.n_trials) for verdict in verdicts],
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
