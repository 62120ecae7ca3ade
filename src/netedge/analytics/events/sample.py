"""Which bars are events, from a condition or from a file."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from netedge.backtest.dataset import Dataset
from netedge.config.events import Events
from netedge.core.arrays import Bools, Floats, Ints
from netedge.core.errors import ConfigError, InputError, Problem, listing
from netedge.core.progress import Warn
from netedge.data.inputs import Inputs
from netedge.data.joins import Joined, columns_of, history, join, no_symbol_matches, read_dated
from netedge.data.readers.files import fingerprint
from netedge.data.readers.names import KEYS
from netedge.data.readers.tables import Request, symbols_of
from netedge.data.settings import DatedSource
from netedge.features.expression import ExpressionError
from netedge.features.node import COLUMN, in_order


@dataclass(frozen=True, eq=False)
class EventSample:
    """(events,) each, in order of bar and then symbol."""

    bars: Ints
    columns: Ints
    values: Floats
    """Of `by`; missing without it."""

    def __len__(self) -> int:
        return len(self.bars)

    def where(self, kept: Bools) -> EventSample:
        return EventSample(self.bars[kept], self.columns[kept], self.values[kept])


def with_event_file(inputs: Inputs, source: DatedSource, warn: Warn) -> Inputs:
    """With the file as the last of its features, so that expressions can read its columns."""
    panel = inputs.panel
    table = read_dated(source, Request(["timestamp"]), panel, warn)
    if "symbol" in table.collect_schema():
        symbols = symbols_of(table)
        if not (found := columns_of(symbols, panel)):
            raise InputError(no_symbol_matches(source.path, symbols, panel))
        if unpriced := [symbol for symbol in symbols if symbol not in found]:
            warn(f"{source.path} has events of symbols that have no prices: {listing(unpriced)}.")
    elif len(panel.own_symbols()) > 1:
        warn(f"{source.path} has no symbol column, so each row is an event for every symbol.")
    # Two announcements on one day are one event, however their texts differ.
    table = table.select(~pl.selectors.string() | pl.selectors.by_name(KEYS, require_all=False))
    file = join(table, history(source), panel, exact=False)
    others = [other for other in inputs.features if other.source.path != source.path]
    if twice := {name for other in others for name in other.columns} & set(file.columns):
        raise InputError(f"Both {source.path} and data.features have {listing(sorted(twice))}.")
    hashes = {**inputs.hashes, source.path: fingerprint(source)}
    return replace(inputs, features=(*others, file), hashes=hashes)


def find_events(dataset: Dataset, settings: Events) -> EventSample:
    happens = dataset.eligible.copy()
    if settings.file:
        happens &= _is_new(dataset.inputs.features[-1])
    if settings.when:
        values, files = _evaluated(dataset, settings.when, "when")
        holds = np.nan_to_num(values) != 0
        happens &= holds
        if files and not settings.file:  # a row that is only carried forward is no new event
            is_news = np.logical_or.reduce([_is_new(file) for file in files])
            happens[1:] &= is_news[1:] | ~holds[:-1]
    happens[0] = False  # it has no return, and a file's older rows all arrive on it
    if settings.cooldown:
        _space_out(happens, settings.cooldown)
    bars, columns = np.nonzero(happens)
    if not bars.size:
        panel = dataset.panel
        cause = f"{settings.when} never holds" if settings.when else "the file has no row"
        raise InputError(
            f"There are no events: from {panel.when(0)} to {panel.when(-1)}, {cause} for an "
            "eligible symbol" + " on the bar of a row" * bool(settings.file and settings.when) + "."
        )
    if not settings.by:
        return EventSample(bars, columns, np.full(len(bars), np.nan))
    return EventSample(bars, columns, _evaluated(dataset, settings.by, "by")[0][happens])


def _evaluated(dataset: Dataset, expression: str, key: str) -> tuple[Floats, list[Joined]]:
    """(bars, symbols) values, and the files that they read."""
    try:
        nodes = in_order([dataset.catalog.parse(expression)])
    except ExpressionError as error:
        raise ConfigError(Problem(("events", key), str(error))) from None
    read = {node.options[0] for node in nodes if node.operator == COLUMN}
    files = [file for file in dataset.inputs.features if read & set(file.columns)]
    bars = range(dataset.panel.n_bars)
    root = dataset.catalog.parse(expression)
    return dataset.scorer.engine(bars).grids([root], np.arange(len(bars)))[0], files


def _is_new(file: Joined) -> Bools:
    """(bars, symbols) where a row arrives."""
    arrives: Bools = (file.row >= 0) & (np.diff(file.row, axis=0, prepend=-1) != 0)
    return arrives


def _space_out(happens: Bools, cooldown: int) -> None:
    """In place. An event that is dropped starts no cooldown of its own."""
    free_from = np.zeros(happens.shape[1], int)
    for bar in np.flatnonzero(happens.any(axis=1)).tolist():
        happens[bar] &= free_from <= bar
        free_from[happens[bar]] = bar + min(cooldown, len(happens)) + 1
