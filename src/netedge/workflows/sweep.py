"""`bt sweep`: every combination of some settings. What variants share is computed once."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import polars as pl

from netedge.analytics.edge import EDGE_ROW
from netedge.analytics.summary import MOMENTS, with_verdict_columns
from netedge.analytics.tables import benchmark_table, choice_columns, folds_table, stacked
from netedge.backtest.paths import path_studies, paths_table
from netedge.backtest.prepare import prepare
from netedge.backtest.runner import Resources, Runner
from netedge.backtest.study import Study
from netedge.backtest.warmup import WarmUp
from netedge.config.checks import cross_checks
from netedge.config.experiment import Experiment
from netedge.config.load import Config
from netedge.config.sweep_grid import BPS, SweepGrid, sweep_grid
from netedge.core.errors import ConfigError
from netedge.core.progress import Progress, Warn
from netedge.data.inputs import Inputs
from netedge.metrics.registry import SUMMARY_METRICS
from netedge.stats.luck import Luck
from netedge.stats.overfitting import BLOCKS, overfitting_probability
from netedge.store.run import Run
from netedge.store.trial_log import Sample
from netedge.verdict.case import Case
from netedge.verdict.data_checks import check_data
from netedge.verdict.judge import judge, verdict_files
from netedge.verdict.leakage import quick_findings
from netedge.verdict.trials import TrialHistory, joined_samples, sample_of
from netedge.workflows.options import Options, resources_for
from netedge.workflows.publish import input_tables, publish, study_facts
from netedge.workflows.sweep_rows import StudyRows
from netedge.workflows.sweep_tries import OFFSET, SweepTries
from netedge.workflows.used_inputs import read_used_inputs

_ORDER = ["study", "variation", "level"]
_WORKING_COLUMNS = [*_ORDER, *MOMENTS, *EDGE_ROW, "block_sums", "trial", "variant", "settings"]


class _Studies:
    """Prepares a sweep's studies, and holds one at a time."""

    def __init__(self, grid: SweepGrid, resources: Resources) -> None:
        self._grid, self._resources = grid, resources
        self._inputs: dict[object, Inputs] = {}
        self._held: tuple[StudyRows, list[Study]] | None = None

    def get(self, number: int) -> tuple[StudyRows, list[Study]]:
        """Its rows, and its paths."""
        if not self._held or self._held[0].number != number:
            self._held = None
            experiment = self._grid.studies[number][1]
            not_before = self._warm_ups.get(_asked_start(experiment))
            paths = path_studies(
                self._prepared(experiment, self._resources.progress.warn, not_before)
            )
            self._held = StudyRows(Runner(paths[0], self._resources), self._grid, number), paths
        return self._held

    @cached_property
    def _warm_ups(self) -> dict[object, WarmUp]:
        """The longest among the studies that are asked to start on the same date."""
        longest: dict[object, WarmUp] = {}
        for _, experiment in self._grid.studies if len(self._grid.studies) > 1 else ():
            start = _asked_start(experiment)
            if wait := self._prepared(experiment, Progress().warn, longest.get(start)).warm_up:
                longest[start] = wait
        return longest

    def _prepared(self, experiment: Experiment, warn: Warn, not_before: WarmUp | None) -> Study:
        if problems := list(cross_checks(experiment)):
            raise ConfigError(*problems)
        source = (experiment.data, experiment.universe, experiment.evaluation.holdout_start)
        progress = self._resources.progress
        inputs = self._inputs.get(source) or read_used_inputs(
            experiment, progress, self._grid.values
        )
        self._inputs = {source: inputs}
        variants = {name: [one for _, one in own] for name, own in self._grid.strategies.items()}
        return prepare(experiment, inputs, warn, strategies=variants, not_before=not_before)


def _asked_start(experiment: Experiment) -> object:
    return experiment.data.start, experiment.evaluation.start


def sweep(
    config: Config, grid: Mapping[str, Any], options: Options, where: str | None = None
) -> Run:
    """`grid` maps dotted keys to values as `tune.grid` does; `costs.bps` gives the cost levels."""
    progress, base = options.progress, config.experiment
    swept = sweep_grid(base, grid, where)
    parts: dict[str, list[pl.DataFrame]] = {name: [] for name in base.strategies}
    sample: Sample | None = None
    with config.locating_errors(), resources_for(options) as resources:
        studies = _Studies(swept, resources)
        for number, (choice, _) in enumerate(swept.studies):
            own = studies.get(number)[0]
            study = own.runner.study
            if not sample:
                # Defaults that a swept key decides stay open in the saved config.
                settings = (base if choice else study.experiment).written_out()
                facts, folds = study_facts(study), folds_table(study)
                for _, level in swept.levels:
                    facts["inputs"] |= study.dataset.cost_data.hashes(level.costs)
                first_span = _span(study)
            elif (span := _span(study)) != first_span:
                progress.warn(
                    f"The rows are judged on different dates ({first_span}; {span}), so their "
                    "figures differ for that reason too. The heading gives the first."
                )
            sample = joined_samples(sample, sample_of(study)) if sample else sample_of(study)
            with progress.stage("sweeping"):
                for name, tables in parts.items():
                    tables += own.of(name)
        assert sample
        ordered = [pl.concat(own, how="diagonal_relaxed").sort(_ORDER) for own in parts.values()]
        rows = stacked(ordered, ["strategy", "cost_bps"], [*SUMMARY_METRICS, "notes"])
        with progress.stage("judging"):
            tries = SweepTries(rows, swept)
            history = TrialHistory(options.trial_log(), sample, tries.trials(), base.prior_trials)
            overfitting = _overfitting(rows)
            cases = _best_cases(studies, tries, history.luck, overfitting)
            verdicts = [judge(case, history) for case in cases]
            verdict, judged, recorded = verdict_files(verdicts, history)

    judged["sweep"] = with_verdict_columns(
        rows.drop(_WORKING_COLUMNS), rows, history.trial_count, tries.expected(history.luck)
    )
    costs = pl.DataFrame(choice_columns([choice for choice, _ in swept.levels])).drop(BPS)
    overfitting = overfitting.hstack([column[overfitting["level"]] for column in costs])
    judged |= {"folds": folds, "overfitting": overfitting.drop("level"), **input_tables(base)}
    if len(swept.studies) == 1:  # or else each may have other dates, or another benchmark
        judged["benchmark"] = benchmark_table(verdicts[0].case.result.simulation)
    facts |= {"sweep": {"grid": swept.values, "where": where}, **recorded}
    return publish("sweep", settings, judged, facts, options, {"verdict": verdict})


def _span(study: Study) -> str:
    return " to ".join(map(study.panel.when, (study.validation[0], study.validation[-1])))


def _overfitting(rows: pl.DataFrame) -> pl.DataFrame:
    """PBO at each level of costs: of each strategy's variants, and (null) of all together."""
    rows = rows[["strategy", "level", "cost_bps", "residual_bars", "block_sums"]]
    together = [rows.with_columns(strategy=None)] * (rows["strategy"].n_unique() > 1)
    found = []
    for table in (rows, *together):
        for group in table.partition_by("strategy", "level"):
            # Studies on other dates have other blocks, and cannot be compared.
            is_comparable = group["residual_bars"].n_unique() == 1
            sums = group["block_sums"].to_numpy().reshape(group.height, -1, BLOCKS)
            pbo = overfitting_probability(sums) if is_comparable else None
            found.append((*group.row(0)[:3], group.height, pbo))
    kinds = {"strategy": str, "level": int, "cost_bps": float, "variants": int, "pbo": float}
    return pl.DataFrame(found, kinds, orient="row").fill_nan(None)


def _best_cases(
    studies: _Studies, tries: SweepTries, luck: Luck, overfitting: pl.DataFrame
) -> Iterator[Case]:
    """Each strategy's best try at the judged level of costs, traded again by itself."""
    grid, rows = tries.grid, tries.rows
    for name, variations in grid.strategies.items():
        places = tries.judged(name, luck)
        number, members = rows["study"][places[0]], rows["variation"].gather(places)
        (own, paths), (choice, strategy) = studies.get(number), variations[members[0]]
        runner, cost_model = own.runner, own.judged_cost_model
        result, *others = (own.judged_result(name, variation) for variation in members)
        if others:
            choice = {key: value for key, value in choice.items() if key != OFFSET}
        check_data(runner.study, [result], runner.progress.warn)
        yield Case(
            runner,
            result,
            cost_model,
            quick_findings(runner.study, [result], runner.progress.doubt),
            paths_table(runner, paths, result, strategy, cost_model),
            settings=grid.studies[number][0] | choice | grid.levels[grid.judged_level][0],
            row=places[0],
            offsets=[result, *others] if others else (),
            pbo=overfitting.filter(strategy=name, level=grid.judged_level)["pbo"].item(),
        )
