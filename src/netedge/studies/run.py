"""`bt run`: every strategy of a config, over its validation bars."""

import numpy as np
import polars as pl

from netedge.config.load import Config
from netedge.core.errors import ConfigError, Problem, listing
from netedge.store.run import Run
from netedge.studies.data_checks import check_data
from netedge.studies.options import Options, resources_for
from netedge.studies.plans import Planner, tuned_parts
from netedge.studies.publish import publish, study_facts
from netedge.studies.runner import Runner
from netedge.studies.scorecard import scorecard_tables
from netedge.studies.study import prepare, read_inputs
from netedge.studies.summary import summarise
from netedge.studies.tables import Result, run_tables


def run(config: Config, options: Options) -> Run:
    journal = options.journal
    with config.locating_errors(), resources_for(options) as resources:
        study = prepare(config.experiment, read_inputs(config.experiment, journal), journal.warn)
        runner = Runner(study, resources)
        results = backtest(runner)
        with journal.stage("judging"):
            summary = pl.concat(
                summarise(r.outcome, r.performance).select(
                    pl.lit(r.name).alias("strategy"), pl.all()
                )
                for r in results
            )
            tables = {"summary": summary, **run_tables(runner, results)}
            tables |= scorecard_tables(study, results)
            check_data(study, results, journal.warn)
    return publish("run", study.experiment.written_out(), tables, study_facts(study), options)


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
    return results


def _warn_of_idle_decisions(runner: Runner, result: Result) -> None:
    study, outcome = runner.study, result.outcome
    if (empty := outcome.decisions[~study.eligible[outcome.decisions].any(axis=1)]).size:
        runner.journal.warn(
            f"No symbol is eligible on {empty.size:,} of {outcome.decisions.size:,} decision bars "
            f"({listing(map(study.panel.when, empty[:3]))}{'...' * (empty.size > 3)}), so "
            "portfolios go to cash there."
        )
    needs_scores = result.plan.variant(0).portfolio.rule_class.needs_scores
    if needs_scores and not result.plan.tuning and np.isnan(outcome.scores).all():
        runner.journal.warn(f"{result.name} has no score on any decision bar, so it never trades.")
