"""The tables of an event study."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from netedge.analytics.events.abnormal import OWN_MEAN, AbnormalReturns
from netedge.analytics.events.sample import EventSample
from netedge.config.events import Events
from netedge.core.arrays import Bools, Floats, Ints, divide
from netedge.core.errors import ConfigError, Problem
from netedge.data.panel import Panel
from netedge.stats.event_study import EventMeans, blocks_of
from netedge.stats.ranking import average_ranks
from netedge.stats.significance import student_p_value

ALL, SPREAD = "all", "top_minus_bottom"
BEFORE, EVENT, AFTER, WHOLE = "before", "event", "after", "whole"


@dataclass(frozen=True, eq=False)
class _Group:
    """All the events, a quantile of them, or one quantile less another."""

    name: str
    members: Bools
    """(events,)"""
    counts: Ints
    """(offsets,) the members that have a return."""
    means: EventMeans
    """(offsets,)"""


def event_tables(
    panel: Panel, events: EventSample, abnormal: AbnormalReturns, settings: Events, level: float
) -> dict[str, pl.DataFrame]:
    """`level` is the confidence of the intervals."""
    offsets, quantile = settings.offsets, _quantiles(events.values, settings)
    parts, blocks = _parts(offsets), blocks_of(panel.n_bars)
    n_blocks, n_quantiles = blocks[-1] + 1, quantile.max() + 1
    sums, counts = np.zeros((2, n_quantiles, len(offsets), n_blocks))
    each = {name: np.full(len(events), np.nan) for name in parts}
    for row, offset in enumerate(offsets):
        values = abnormal.at(events, offset)
        known = ~np.isnan(values)
        cells = quantile[known] * n_blocks + blocks[events.bars[known] + offset]
        for totals, weights in ((sums, values[known]), (counts, None)):
            totals[:, row] = np.bincount(cells, weights, n_quantiles * n_blocks).reshape(
                -1, n_blocks
            )
        for name in (name for name, part in parts.items() if offset in part):
            each[name][known] = np.nan_to_num(each[name][known]) + values[known]

    drift = _drift_influence(abnormal, blocks) if settings.against == OWN_MEAN else None

    def group(name: str, members: Bools, sums: Floats, counts: Floats) -> _Group:
        means = EventMeans.of(sums, counts)
        if drift is not None:
            shares = np.bincount(events.columns[members], minlength=len(drift)) / members.sum()
            means = replace(means, influence=means.influence - shares @ drift)
        return _Group(name, members, counts.sum(axis=1).astype(int), means)

    groups = [group(ALL, quantile >= 0, sums.sum(axis=0), counts.sum(axis=0))]
    for number in np.unique(quantile[quantile > 0]).tolist():
        groups.append(group(str(number), quantile == number, sums[number], counts[number]))
    if len(groups) > 2:
        bottom, top = groups[1], groups[-1]
        both = top.members | bottom.members, top.counts + bottom.counts
        groups.append(_Group(SPREAD, *both, top.means - bottom.means))
    listed = {
        "timestamp": panel.time_column(events.bars),
        "symbol": panel.symbol_column(events.columns),
        "value": events.values,
        "quantile": pl.Series(quantile).replace(0, None),
        **each,
    }
    summary = [row for one in groups for row in _summary(one, events, each, offsets, level)]
    tables = {
        "event_summary": pl.DataFrame(summary),
        "event_returns": pl.concat(_path(one, offsets, level) for one in groups),
        "event_list": pl.DataFrame(listed),
    }
    return {name: table.fill_nan(None) for name, table in tables.items()}


def _quantiles(values: Floats, settings: Events) -> Ints:
    """(events,) from 1 for the lowest; 0 without a value. Equal values share one."""
    if not settings.by:
        return np.zeros(len(values), int)
    if len(np.unique(known := values[~np.isnan(values)])) < 2:
        message = f"this {'is the same for every event' if known.size else 'has no value'}"
        raise ConfigError(Problem(("events", "by"), f"{message}, so the events cannot be split"))
    quantiles = (average_ranks(values) - 0.5) * settings.quantiles // len(known) + 1
    return np.nan_to_num(quantiles).astype(int)


def _parts(offsets: range) -> dict[str, range]:
    """Those that the window has. Only what comes after the event's close could be traded."""
    first, stop = offsets.start, offsets.stop
    parts = {
        BEFORE: range(first, min(stop, 0)),
        EVENT: range(max(first, 0), min(stop, 1)),
        AFTER: range(max(first, 1), stop),
        WHOLE: offsets,
    }
    return {name: part for name, part in parts.items() if part}


def _drift_influence(abnormal: AbnormalReturns, blocks: Ints) -> Floats:
    """(symbols, blocks) each block's part in the error of a symbol's own mean return."""
    residuals = abnormal.returns - abnormal.normal
    sums = np.add.reduceat(np.nan_to_num(residuals), np.flatnonzero(np.diff(blocks, prepend=-1)))
    influence: Floats = (sums / np.maximum((~np.isnan(residuals)).sum(axis=0), 1)).T
    return influence


def _summed(means: EventMeans, offsets: range, part: range) -> EventMeans:
    return means[part.start - offsets.start : part.stop - offsets.start].cumulative()


def _path(group: _Group, offsets: range, level: float) -> pl.DataFrame:
    columns: dict[str, Any] = {"offset": offsets, "events": group.counts}
    columns["abnormal"] = group.means.mean
    parts = _parts(offsets)
    for name, part in (("cumulative", offsets), (AFTER, parts.get(AFTER, range(0)))):
        figures = np.full((3, len(offsets)), np.nan)
        if part:
            means = _summed(group.means, offsets, part)
            figures[:, -len(part) :] = means.mean, *means.interval(level)
        columns |= zip((name, f"{name}_low", f"{name}_high"), figures, strict=True)
    return pl.DataFrame(columns).select(pl.lit(group.name).alias("group"), pl.all())


def _summary(
    group: _Group, events: EventSample, each: dict[str, Floats], offsets: range, level: float
) -> Iterator[dict[str, Any]]:
    values = events.values[group.members]
    for name, part in _parts(offsets).items():
        means = _summed(group.means, offsets, part)[-1:]
        (low,), (high,) = means.interval(level)
        t, degrees = divide(means.mean, means.error).item(), means.degrees.item()
        counted = group.members & ~np.isnan(each[name])
        own = each[name][counted] if group.name != SPREAD else np.empty(0)
        yield {
            "group": group.name,
            "part": name,
            "first": part[0],
            "last": part[-1],
            "events": int(counted.sum()),
            "dates": len(np.unique(events.bars[counted])),
            "mean": means.mean.item(),
            "low": low,
            "high": high,
            "t": t,
            "degrees": degrees,
            "p_value": student_p_value(t, degrees),
            "median": np.median(own) if own.size else np.nan,
            "share_positive": np.mean(own > 0) if own.size else np.nan,
            "value_min": np.fmin.reduce(values),
            "value_max": np.fmax.reduce(values),
        }
