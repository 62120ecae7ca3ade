"""`bt run`: every strategy of a config, over its validation bars."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from netedge.analytics.edge import expectations
from netedge.analytics.scorecard import scorecard_tables
from netedge.analytics.summary import residual_moments, summarise, with_verdict_columns
from netedge.analytics.tables import run_tables
from netedge.backtest.paths import path_folds_table, path_studies, paths_table
from netedge.backtest.prepare import prepare
from netedge.backtest.result import Result, backtest
from netedge.backtest.runner import Runner
from netedge.backtest.study import Study
from netedge.config.load import Config
from netedge.stats.overfitting import overfitting_probability
from netedge.store.run import Run
from netedge.verdict.case import Case
from netedge.verdict.data_checks import check_data
from netedge.verdict.judge import judge, verdict_files
from netedge.verdict.leakage import Finding, quick_findings
from netedge.verdict.trials import (
    Identities,
    TrialHistory,
    key_columns,
    sample_of,
    trials_table,
)
from netedge.workflows.options import Options, resources_for
from netedge.workflows.publish import input_tables, publish, study_facts
from netedge.workflows.used_inputs import read_used_inputs


@dataclass(frozen=True, eq=False)
class Judged:
    """All that a run directory says of some results."""

    tables: dict[str, pl.DataFrame]
    facts: dict[str, Any]
    verdict: dict[str, Any]
    history: TrialHistory

    def published(self, kind: str, config: dict[str, Any], options: Options) -> Run:
        return publish(kind, config, self.tables, self.facts, options, {"verdict": self.verdict})


def run(config: Config, options: Options) -> Run:
    progress = options.progress
    with config.locating_errors(), resources_for(options) as resources:
        inputs = read_used_inputs(config.experiment, progress)
        study = prepare(config.experiment, inputs, progress.warn)
        paths = path_studies(study)
        runner = Runner(paths[0], resources)
        results = backtest(runner)
        with progress.stage("judging"):
            findings = quick_findings(runner.study, results, progress.doubt)
            judged = judge_results(runner, paths, results, findings, options)
    return judged.published("run", study.experiment.written_out(), options)


def judge_results(
    runner: Runner,
    paths: list[Study],
    results: Sequence[Result],
    findings: Sequence[Finding],
    options: Options,
    *,
    thorough: bool = False,
) -> Judged:
    """`results` are on the first of `paths`. `thorough` makes the slow checks too."""
    study, cost_model = runner.study, runner.study.cost_model()
    names = pl.Series("strategy", [result.name for result in results])
    summary = pl.concat(summarise(r.simulation, r.performance) for r in results).insert_column(
        0, names
    )
    moments = pl.concat(residual_moments(result.performance) for result in results)
    cases = [
        Case(
            runner,
            result,
            cost_model,
            [finding for finding in findings if result.name in finding.strategies],
            paths_table(
                runner, paths, result, study.experiment.strategies[result.name], cost_model
            ),
            pbo=_pbo(result),
        )
        for result in results
    ]
    runner.done_fitting()
    edges = pl.concat(case.edge for case in cases)
    trials = _trials(study, results, summary.hstack(moments).hstack(edges))
    history = TrialHistory(
        options.trial_log(), sample_of(study), trials, study.experiment.prior_trials
    )
    verdicts = [judge(case, history, thorough=thorough) for case in cases]
    verdict, tables, facts = verdict_files(verdicts, history)
    tables |= {
        "summary": with_verdict_columns(
            summary, moments, history.trial_count, expectations(edges, history.luck)
        ),
        **run_tables(runner, results),
    }
    tables |= scorecard_tables(study, results) | input_tables(study.experiment)
    if len(paths) > 1:
        tables["path_folds"] = path_folds_table(paths)
    check_data(study, results, runner.progress.warn)
    sampled = {r.name: every for r in results if (every := r.simulation.sampled_every) > 1}
    facts |= {"sampled_every": sampled}
    return Judged(tables, study_facts(study) | facts, verdict, history)


def _trials(study: Study, results: Sequence[Result], figures: pl.DataFrame) -> pl.DataFrame:
    """A row for each strategy, then one for each variant that tuning displays."""
    identities, cost_model = Identities(study), study.cost_model()
    keys = [identities.of_schedule(result.schedule, cost_model) for result in results]
    tables = [figures.hstack(key_columns(keys, [{}] * len(keys)))]
    for result, (_, grid) in zip(results, keys, strict=True):
        if tuning := result.schedule.tuning:
            variants = [identities.of_variant(variant, cost_model) for variant in tuning.variants]
            rows = key_columns(variants, tuning.choices)
            tables.append(
                rows.with_columns(
                    grid=pl.lit(grid),
                    strategy=pl.lit(result.name),
                    period=pl.lit(study.periods.unit),
                    first_period=pl.lit(study.periods.numbers[0], pl.Int64),
                    series=pl.Series(study.periods.packed(tuning.period_sums)),
                )
            )
    return pl.concat(map(trials_table, tables))


def _pbo(result: Result) -> float | None:
    tuning = result.schedule.tuning
    pbo = overfitting_probability(tuning.block_sums) if tuning else math.nan
    return None if math.isnan(pbo) else pbo
