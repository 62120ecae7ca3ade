"""`bt run`: every strategy of a config, over its validation bars."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from netedge.config.load import Config
from netedge.stats.overfitting import overfitting_probability
from netedge.store.run import Run
from netedge.studies.backtest.paths import path_folds_table, path_studies, paths_table
from netedge.studies.backtest.result import Result, backtest
from netedge.studies.backtest.runner import Runner
from netedge.studies.backtest.study import Study, prepare, read_inputs
from netedge.studies.judging.data_checks import check_data
from netedge.studies.judging.leaks import Finding, quick_findings
from netedge.studies.judging.summary import deflated, residual_moments, summarise
from netedge.studies.judging.trials import (
    Identities,
    Standing,
    key_columns,
    sample_of,
    trials_table,
)
from netedge.studies.judging.verdict import Case, judge, verdict_files
from netedge.studies.options import Options, resources_for
from netedge.studies.publish import input_tables, publish, study_facts
from netedge.studies.scorecard.tables import scorecard_tables
from netedge.studies.tables import run_tables


@dataclass(frozen=True, eq=False)
class Judged:
    """All that a run directory says of some results."""

    tables: dict[str, pl.DataFrame]
    facts: dict[str, Any]
    verdict: dict[str, Any]
    standing: Standing

    def published(self, kind: str, config: dict[str, Any], options: Options) -> Run:
        return publish(kind, config, self.tables, self.facts, options, {"verdict": self.verdict})


def run(config: Config, options: Options) -> Run:
    journal = options.journal
    with config.locating_errors(), resources_for(options) as resources:
        study = prepare(config.experiment, read_inputs(config.experiment, journal), journal.warn)
        paths = path_studies(study)
        runner = Runner(paths[0], resources)
        results = backtest(runner)
        with journal.stage("judging"):
            findings = quick_findings(runner.study, results, journal.warn)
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
    """`results` are on the first of `paths`. `thorough` runs the slow tests at any size."""
    study, pricing = runner.study, runner.study.pricing()
    names = pl.Series("strategy", [result.name for result in results])
    summary = pl.concat(summarise(r.outcome, r.performance) for r in results).insert_column(
        0, names
    )
    moments = pl.concat(residual_moments(result.performance) for result in results)
    trials = _trials(study, results, summary.hstack(moments))
    standing = Standing.of(options, sample_of(study), trials, study.experiment.prior_trials)
    cases = [
        Case(
            runner,
            result,
            pricing,
            [finding for finding in findings if result.name in finding.strategies],
            paths_table(runner, paths, result, study.experiment.strategies[result.name], pricing),
            pbo=_pbo(result),
        )
        for result in results
    ]
    runner.done_fitting()
    verdicts = [judge(case, standing, thorough=thorough) for case in cases]
    verdict, tables, facts = verdict_files(verdicts, standing)
    tables |= {"summary": deflated(summary, moments, standing.tally), **run_tables(runner, results)}
    tables |= scorecard_tables(study, results) | input_tables(study.experiment)
    if len(paths) > 1:
        tables["path_folds"] = path_folds_table(paths)
    check_data(study, results, runner.journal.warn)
    return Judged(tables, study_facts(study) | facts, verdict, standing)


def _trials(study: Study, results: Sequence[Result], figures: pl.DataFrame) -> pl.DataFrame:
    """A row for each strategy, then one for each variant that tuning displays."""
    identities, pricing = Identities(study), study.pricing()
    keys = [identities.of_plan(result.plan, pricing) for result in results]
    tables = [figures.hstack(key_columns(keys, [{}] * len(keys)))]
    for result, (_, grid) in zip(results, keys, strict=True):
        if tuning := result.plan.tuning:
            variants = [identities.of_variant(variant, pricing) for variant in tuning.variants]
            rows = key_columns(variants, tuning.choices)
            tables.append(rows.with_columns(grid=pl.lit(grid), strategy=pl.lit(result.name)))
    return pl.concat(map(trials_table, tables))


def _pbo(result: Result) -> float | None:
    tuning = result.plan.tuning
    pbo = overfitting_probability(tuning.block_sums) if tuning else math.nan
    return None if math.isnan(pbo) else pbo
