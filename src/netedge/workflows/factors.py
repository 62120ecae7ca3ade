"""Screen features, compare models, and write the run directory."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from netedge.analytics.screening.from_panel import sample_of_panel
from netedge.analytics.screening.from_prices import sample_of_prices
from netedge.analytics.screening.sample import ScreeningSample
from netedge.analytics.screening.tables import normalize, profiles_of, screening_tables
from netedge.config.load import Override, located
from netedge.config.research import section_overrides
from netedge.config.screening import PanelScreening, load_screening
from netedge.store.run import Run
from netedge.verdict.screened import screened_history
from netedge.workflows.options import Options, resources_for
from netedge.workflows.publish import input_tables, publish


def screen(
    source: Any, options: Options, overrides: Sequence[Override] = (), **settings: Any
) -> Run:
    """`source` is a config (YAML file, mapping or experiment) or a panel (path or frame).

    `settings` are keys of the `factors` section, such as `target`. None leaves one as it is.
    """
    config, document = load_screening(source, [*section_overrides("factors", settings), *overrides])
    progress = options.progress
    with located(document), resources_for(options) as resources:
        if isinstance(config, PanelScreening):
            with progress.stage("reading data"):
                sample = sample_of_panel(config, progress.warn)
        else:
            sample = sample_of_prices(config, progress)
        # The periods already fill the cores, and BLAS's own threads would only spin.
        with progress.stage("screening"), threadpool_limits(1):
            profiles = profiles_of(sample)
            if config.factors.normalize:
                normalize(sample, profiles)
            tables = screening_tables(sample, profiles, progress.warn)
        if config.factors.models:
            from netedge.analytics.screening.models import model_tables

            with progress.stage("fitting"):
                tables |= model_tables(sample, resources)
    facts = _facts(sample)
    target = facts["screening"]["target"]
    history = screened_history(options.trial_log(), sample, tables["factors"], target)
    tables |= input_tables(config) | history.tables
    return publish("factors", sample.config.written_out(), tables, facts | history.facts, options)


def _facts(sample: ScreeningSample) -> dict[str, Any]:
    """What the manifest says of the screened rows."""
    periods, config = np.flatnonzero(sample.screened), sample.config
    label = config.label
    target = config.factors.target or label.column or f"the {label.horizon}-bar return"
    return {
        "simulated": sample.simulated,
        "inputs": dict(sample.hashes),
        "screening": {
            "target": target + (f" ({label.kind})" if label.kind != "return" else ""),
            "features": len(sample.features),
            "rows": int(np.diff(sample.first_row)[periods].sum()),
            "periods": len(periods),
            "start": sample.calendar.when(periods[0]),
            "end": sample.calendar.when(periods[-1]),
            "splits": list(sample.splits),
        },
    }
