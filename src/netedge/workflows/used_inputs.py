"""An experiment's inputs, without the price columns that it has no use for."""

from collections.abc import Mapping
from typing import Any

from netedge.backtest.price_fields import used_fields
from netedge.config.experiment import Experiment
from netedge.core.progress import Progress
from netedge.data.inputs import Inputs, load_inputs


def read_used_inputs(
    experiment: Experiment, progress: Progress, grid: Mapping[str, Any] | None = None
) -> Inputs:
    """`grid` has the keys and values of a sweep."""
    with progress.stage("reading data"):
        stop, uses = experiment.evaluation.holdout_start, used_fields(experiment, grid)
        return load_inputs(experiment.data, experiment.universe, stop, progress.warn, uses=uses)
