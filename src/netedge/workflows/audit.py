"""`bt audit`: every check of the verdict, and a search for look-ahead."""

from collections.abc import Sequence
from dataclasses import asdict, replace

import polars as pl

from netedge.backtest.paths import path_studies
from netedge.backtest.prepare import prepare, read_inputs
from netedge.backtest.result import backtest
from netedge.backtest.runner import Runner
from netedge.backtest.study import Study
from netedge.config.load import Config
from netedge.store.run import Run
from netedge.verdict.leakage import Finding, LeakageIC, findings_in, leakage_ics
from netedge.verdict.truncation import changes_when_cut, cut_bars, features_read
from netedge.workflows.options import Options, resources_for
from netedge.workflows.run import judge_results

_NAMED = {"kind": pl.String(), "name": pl.String()}
_TAINTS = {"strategies": pl.List(pl.String)}
_FINDINGS = {**_NAMED, "value": pl.Float64(), "text": pl.String(), **_TAINTS}
_LEAKAGE_ICS = {
    **_NAMED,
    **dict.fromkeys(("form", "against"), pl.String()),
    **dict.fromkeys(("ic", "t"), pl.Float64()),
    **_TAINTS,
    "is_implausible": pl.Boolean(),
}


def audit(config: Config, options: Options) -> Run:
    """Its `findings` table is empty if all is well."""
    progress = options.progress
    with config.locating_errors(), resources_for(options) as resources:
        study = prepare(config.experiment, read_inputs(config.experiment, progress), progress.warn)
        paths = path_studies(study)
        runner = Runner(paths[0], resources)
        results = backtest(runner)
        # Combinatorial folds train on later bars by design, so the cuts are made walking forward.
        walking = _walking_forward(study)
        walked = backtest(runner.on(walking)) if len(paths) > 1 else results
        cuts = cut_bars(study)
        changed: dict[tuple[str, str], Finding] = {}
        with progress.stage("cutting off the future"):
            for done, stop in enumerate(cuts, start=1):
                for finding in changes_when_cut(walking, walked, stop, resources.executor):
                    changed.setdefault((finding.kind, finding.name), finding)
                progress.on_progress(done, len(cuts))
        with progress.stage("judging"):
            measured = leakage_ics(runner.study, results, thorough=True)
            findings = [*changed.values(), *findings_in(measured)]
            judged = judge_results(runner, paths, results, findings, options, thorough=True)
    findings += [
        Finding("level", name, None, f"'{name}': {doubt['text']} {doubt['cure']}", (name,))
        for name, verdict in zip(
            study.experiment.strategies, judged.verdict["strategies"], strict=True
        )
        for doubt in verdict["doubts"]
        if doubt["name"] == "price_levels"
    ]
    judged.tables["findings"] = _table(findings, _FINDINGS)
    judged.tables["closeness"] = _table(measured, _LEAKAGE_ICS)
    judged.facts["audit"] = {
        "cuts": [study.panel.when(stop - 1) for stop in cuts],
        "features": len(features_read(walking, walked)),
    }
    return judged.published("audit", study.experiment.written_out(), options)


def _walking_forward(study: Study) -> Study:
    evaluation = study.experiment.evaluation.model_copy(update={"scheme": "walk_forward"})
    return replace(study, experiment=study.experiment.model_copy(update={"evaluation": evaluation}))


def _table(rows: Sequence[Finding | LeakageIC], schema: dict[str, pl.DataType]) -> pl.DataFrame:
    return pl.DataFrame([asdict(row) for row in rows], schema)
