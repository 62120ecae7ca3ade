"""`bt holdout`: one strategy on the bars that were kept back, and a record of the look."""

from typing import Any

import numpy as np
import polars as pl

from netedge.backtest.prepare import prepare, read_inputs, with_symbols_of
from netedge.backtest.result import backtest
from netedge.backtest.runner import Runner
from netedge.config.experiment import Experiment
from netedge.config.load import Config
from netedge.core.errors import ConfigError, InputError, Problem
from netedge.core.progress import Progress
from netedge.data.inputs import Inputs
from netedge.folds.settings import HoldoutEvaluation
from netedge.store.run import Run
from netedge.verdict.leakage import quick_findings
from netedge.verdict.trials import TrialHistory
from netedge.workflows.options import Options, resources_for
from netedge.workflows.run import judge_results

_LOOKS = {"look": pl.Int64, "run": pl.String, "strategy": pl.String, "sharpe_net": pl.Float64}


def holdout(config: Config, strategy: str | None, options: Options) -> Run:
    """`strategy` may be left out where the config has only one."""
    progress, given = options.progress, config.experiment
    if not given.evaluation.holdout_start:
        raise InputError(
            "The config keeps no holdout. Set evaluation.holdout_start before trying strategies: "
            "bars that results have been seen on cannot become one."
        )
    name = given.one_strategy(strategy)
    with config.locating_errors(), resources_for(options) as resources:
        inputs = _through_holdout(given, progress)
        walking = {"scheme": "walk_forward", "max_folds": None}
        evaluation = HoldoutEvaluation.model_validate(dict(given.evaluation) | walking)
        strategies = {one: given.strategies[one] for one in _with_parts(given, name)}
        # Tries that were made elsewhere were made on the validation bars.
        changes = {"evaluation": evaluation, "strategies": strategies, "prior_trials": 0}
        study = prepare(given.model_copy(update=changes), inputs, progress.warn)
        runner = Runner(study, resources)
        results = backtest(runner, [name])
        with progress.stage("judging"):
            findings = quick_findings(study, results, progress.doubt)
            judged = judge_results(runner, [study], results, findings, options, thorough=True)
            judged.tables["looks"] = looks = _looks(judged.history)
            judged.facts["holdout"] = _facts(judged.history, name, looks.height)
            judged.verdict["holdout_looks"] = looks.height
    return judged.published("holdout", _written_out(given, study.experiment), options)


def _written_out(given: Experiment, used: Experiment) -> dict[str, Any]:
    """With the defaults that the data settled, but the validation folds that were given."""
    settled = {key: getattr(used.evaluation, key) for key in ("val_size", "periods_per_year")}
    evaluation = given.evaluation.model_copy(update=settled)
    restored = {"evaluation": evaluation, "prior_trials": given.prior_trials}
    return used.model_copy(update=restored).written_out()


def _with_parts(experiment: Experiment, name: str) -> list[str]:
    """It, and the strategies that it blends or combines."""
    parts = experiment.strategies[name].parts
    return [name, *(one for part in parts for one in _with_parts(experiment, part))]


def _through_holdout(experiment: Experiment, progress: Progress) -> Inputs:
    if experiment.universe.max_symbols:
        experiment = with_symbols_of(read_inputs(experiment, Progress()), experiment)
    data, evaluation = experiment.data, experiment.evaluation
    end = min(filter(None, (data.end, evaluation.holdout_end)), default=None)
    opened = {
        "data": data.model_copy(update={"end": end}),
        "evaluation": evaluation.model_copy(update={"holdout_start": None}),
    }
    inputs = read_inputs(experiment.model_copy(update=opened), progress)
    panel = inputs.panel
    if (bars := panel.n_bars - panel.bar_at(np.datetime64(evaluation.holdout_start, "us"))) < 2:
        message = (
            f"the holdout has {bars} bar(s), and a return takes two: the prices that are read end "
            f"on {panel.when(-1)}. Add later prices, or move holdout_end or data.end."
        )
        raise ConfigError(Problem(("evaluation", "holdout_start"), message))
    return inputs


def _looks(history: TrialHistory) -> pl.DataFrame:
    """Every look at these dates so far. This one is last, and has no `run` yet."""
    earlier = [entry for entry in history.earlier if entry.manifest["kind"] == "holdout"]
    rows: list[tuple[Any, ...]] = [
        (entry.id, entry.manifest["holdout"]["strategy"], entry.manifest["holdout"]["sharpe_net"])
        for entry in earlier
    ]
    rows.append((None, *history.trials["strategy", "sharpe_net"].row(0)))
    return pl.DataFrame([(n, *row) for n, row in enumerate(rows, 1)], _LOOKS, orient="row")


def _facts(history: TrialHistory, name: str, look: int) -> dict[str, Any]:
    return {
        "strategy": name,
        "look": look,
        "sharpe_net": history.trials["sharpe_net"][0],
        "validation_sharpe_net": _in_validation(history),
        "other_runs": len(history.earlier) - (look - 1),
    }


def _in_validation(history: TrialHistory) -> float | None:
    """The net Sharpe ratio in the latest run that showed this variant before the holdout."""
    same = (pl.col("variant") == history.trials["variant"][0]) & pl.col("grid").is_null()
    for entry in reversed(history.on_dates("0000", history.sample.start)):
        if entry in history.earlier or history.log.trials_of(entry).filter(same).is_empty():
            continue
        # Its own table, since one with the same trials may have been at other costs.
        if (rows := history.log.read(entry, "trials")) is not None:
            return next(iter(rows.filter(same)["sharpe_net"]), None)
    return None
