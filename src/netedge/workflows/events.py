"""Measure abnormal returns around events, and write the run directory."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from netedge.analytics.events.abnormal import BETA, AbnormalReturns, default_model
from netedge.analytics.events.sample import EventSample, find_events, with_event_file
from netedge.analytics.events.tables import event_tables
from netedge.backtest.benchmark import benchmark_name
from netedge.backtest.dataset import Dataset, load_dataset
from netedge.backtest.prepare import read_inputs
from netedge.config.events import MAX_OFFSET, Events
from netedge.config.load import ConfigSource, Override, document_of, located
from netedge.config.research import load_research, section_overrides
from netedge.core.arrays import Bools, Ints
from netedge.core.errors import InputError, listing
from netedge.core.progress import Warn
from netedge.data.samples.markets import SURVIVORS_ONLY
from netedge.store.run import Run
from netedge.store.runs_folder import require_free
from netedge.workflows.options import Options
from netedge.workflows.publish import input_tables, publish


def study_events(
    source: ConfigSource, options: Options, overrides: Sequence[Override] = (), **keys: Any
) -> Run:
    """`keys` are those of the `events` section, such as `when`. None leaves one as it is."""
    document = document_of(source, [*section_overrides("events", keys), *overrides])
    progress = options.progress
    with located(document):
        config = load_research(document)
        settings = config.events
        if not (settings.when or settings.file):
            raise InputError(
                'Say what an event is: a condition, as in --when "ret(close, 1) < -0.05", or a '
                "file of dates and symbols, as in --file earnings.csv."
            )
        if options.out:
            require_free(options.out)
        inputs = read_inputs(config, progress)  # which end before the holdout
        if settings.file:
            inputs = with_event_file(inputs, settings.file, progress.warn)
        dataset = load_dataset(config, inputs, progress.warn)
        with progress.stage("measuring events"):
            events = find_events(dataset, settings)
            model = settings.against or default_model(dataset, events)
            settings = settings.model_copy(update={"against": model})
            abnormal = AbnormalReturns.of(dataset, events, settings)
            level = config.scorecard.confidence
            tables = event_tables(dataset.panel, events, abnormal, settings, level)
    measured = tables["event_list"]["whole"].is_not_null().to_numpy()
    _warn_of_gaps(settings, ~measured, progress.warn)
    _warn_of_prices(dataset, events, settings.offsets, progress.warn)
    written = config.model_copy(update={"events": settings}).written_out()
    facts = _facts(dataset, events.bars[measured], events.columns[measured])
    return publish("events", written, tables | input_tables(config), facts, options)


def _warn_of_gaps(settings: Events, unmeasured: Bools, warn: Warn) -> None:
    cause = "too few earlier returns for a beta" if settings.against == BETA else "no return"
    if unmeasured.all():
        raise InputError(f"Every event has {cause} with the window {settings.window}.")
    if unmeasured.any():
        warn(f"Left out {unmeasured.sum():,} of {len(unmeasured):,} events, which have {cause}.")


def _warn_of_prices(dataset: Dataset, events: EventSample, offsets: range, warn: Warn) -> None:
    """A bad price is just what a condition on large moves picks out."""
    stride = dataset.panel.n_bars + 2 * MAX_OFFSET
    cells = np.sort(events.columns * stride + events.bars)
    for issue in () if dataset.simulated else dataset.price_issues:
        at = issue.columns * stride + issue.bars
        first, last = min(offsets.start, 0), max(offsets[-1], 0)
        inside = cells.searchsorted(at - last) < cells.searchsorted(at - first, "right")
        if issue.is_fault and inside.any():
            cases = issue.only(inside).cases(dataset.panel, 3)
            named = listing(f"{case['symbol']} on {case['timestamp']}" for case in cases)
            warn(f"{issue.title}, {inside.sum():,} in events' windows, as {named}. See bt check.")
    if dataset.survivors_only:
        warn(SURVIVORS_ONLY)


def _facts(dataset: Dataset, bars: Ints, columns: Ints) -> dict[str, Any]:
    """What the manifest says of the events that were measured."""
    panel = dataset.panel
    return {
        "simulated": dataset.simulated,
        "inputs": dict(dataset.hashes),
        "events": {
            "events": len(bars),
            "symbols": len(np.unique(columns)),
            "dates": len(np.unique(bars)),
            "start": panel.when(bars[0]),
            "end": panel.when(bars[-1]),
            "last_bar": panel.when(-1),
            "benchmark": benchmark_name(dataset.inputs),
        },
    }
