"""The end of every command that writes a run directory."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from netedge.backtest.benchmark import benchmark_name
from netedge.backtest.study import Study
from netedge.core.arrays import as_slice
from netedge.core.settings import Settings
from netedge.data.settings import frames_in
from netedge.report.pages import write_pages
from netedge.store import files
from netedge.store.run import Run
from netedge.store.runs_folder import new_run_id, staged
from netedge.workflows.options import Options


def study_facts(study: Study) -> dict[str, Any]:
    """What the manifest says of a study."""
    panel, bars = study.panel, study.validation
    eligible = study.eligible[as_slice(bars)]
    return {
        "simulated": study.dataset.simulated,
        "inputs": dict(study.hashes),
        "study": {
            "prices": study.experiment.data.prices.path,
            "symbols": int(np.count_nonzero(eligible.any(axis=0))),
            "most_eligible": int(eligible.sum(axis=1).max()),
            "mean_eligible": float(eligible.sum(axis=1).mean()),
            "warm_up": study.warm_up
            and {"until": panel.when(bars.start), "cause": study.warm_up.cause},
            "bars": len(bars),
            "start": panel.when(bars.start),
            "end": panel.when(bars.stop - 1),
            "folds": len(study.folds),
            "benchmark": benchmark_name(study.inputs),
        },
    }


def input_tables(config: Settings) -> dict[str, pl.DataFrame]:
    """The frames that stood for files, saved where the written config looks for them."""
    return {path.removesuffix(".parquet"): rows for path, rows in frames_in(config).items()}


def publish(
    kind: str,
    config: Mapping[str, Any],
    tables: Mapping[str, pl.DataFrame],
    facts: Mapping[str, Any],
    options: Options,
    documents: Mapping[str, Mapping[str, Any]] = {},
) -> Run:
    """Write a run directory, whole or not at all.

    `facts` go into its manifest, and each of `documents` into `NAME.json`.
    """
    progress, name, run_id = options.progress, config["name"], new_run_id()
    # Orders have a folder of their own and no entry, so that they are never taken for a backtest.
    is_orders = kind == "orders"
    destination = options.out or options.runs_folder.root / name / ("orders" * is_orders) / run_id
    with staged(destination) as folder:
        with progress.stage("writing"):
            files.write_config(folder, config)
            written = files.write_tables(folder, tables)
            for document, values in documents.items():
                files.write_json(folder / f"{document}.json", values)
        seconds = {stage: round(spent, 3) for stage, spent in progress.seconds.items()}
        head = {"kind": kind, "name": name, "id": run_id}
        files.write_manifest(
            folder, {**head, **facts, "warnings": progress.warnings, "seconds": seconds}
        )
        write_pages(Run(folder, written))
        if options.out and not is_orders:
            options.runs_folder.note_elsewhere(Run(folder), destination)
    return Run(destination)
