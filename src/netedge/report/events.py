"""What is said of an event study."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import polars as pl

from netedge.core.formats import Column, digits, percent, plural, source_name, text_column
from netedge.report import charts as ch
from netedge.report.blocks import Answer, Block, Doubt, Doubts, Remark, Table
from netedge.report.charts import Axis, Chart
from netedge.store.run import Run

_ALL, _SPREAD = "all", "top_minus_bottom"
_FEW_DATES = 10
_ABOUT_THE_EVENT = {"before": "before", "event": "of", "after": "after", "whole": "around"}
_OFFSET = Axis("bars from the event")
_return = digits(2, percent)
_FIGURES = (
    Column("events", "events", digits(0)),
    Column("mean", "mean", _return),
    Column("low", "interval\nfrom", _return),
    Column("high", "\nto", _return),
    Column("p_value", "p", digits(3)),
    Column("share_positive", "above\nzero", digits(0, percent)),
)


def _main_rows(run: Run) -> pl.DataFrame:
    """Each group's return after the event, or over the whole window if that ends with it."""
    summary = run.table("event_summary")
    parts = summary["part"].unique(maintain_order=True)
    return summary.filter(part="after" if "after" in parts else parts[-1 if len(parts) > 2 else 0])


def _bars(row: Mapping[str, Any]) -> str:
    first, last = row["first"], row["last"]
    return f"bar {first}" if first == last else f"bars {first} to {last}"


def _level(run: Run) -> str:
    return f"{100 * run.config['scorecard']['confidence']:g}%"


def _normal(run: Run) -> str:
    against, benchmark = run.config["events"]["against"], run.manifest["events"]["benchmark"]
    return {
        "benchmark": f"less that of the benchmark ({benchmark})",
        "beta": f"less its beta times that of the benchmark ({benchmark})",
        "own_mean": "less its own mean over all the data",
        "zero": "with nothing taken off",
    }.get(against, f"less the mean of its {against}")


def _how_sure(run: Run, row: Mapping[str, Any]) -> str:
    if row["low"] is None:
        return "The events fall on too few dates to say whether that is luck."
    is_luck = row["low"] <= 0 <= row["high"]
    return (
        f"That {'could be luck' if is_luck else 'is more than luck would give'}: the {_level(run)} "
        f"interval is {_return(row['low'])} to {_return(row['high'])}."
    )


def answer(run: Run) -> Iterator[Block]:
    main, settings = _main_rows(run), run.config["events"]
    row = main.row(0, named=True)
    kind = "return" if settings["against"] == "zero" else "abnormal return"
    yield Answer(
        f"Over {_bars(row)} {_ABOUT_THE_EVENT[row['part']]} {plural(row['events'], 'event')}, the "
        f"mean {kind} was {_return(row['mean'])}.",
        reason=_how_sure(run, row),
    )
    for row in main.filter(group=_SPREAD).rows(named=True):
        yield Remark(
            f"Events in the top quantile of {settings['by']}, less those in the bottom one: "
            f"{_return(row['mean'])}. {_how_sure(run, row)}"
        )


def parts(run: Run) -> Iterator[Block]:
    rows = run.table("event_summary").filter(group=_ALL)
    rows = rows.unique(["first", "last"], keep="first", maintain_order=True)
    rows = rows.with_columns(bars=pl.Series(map(_bars, rows.rows(named=True))))
    yield Table(rows, [text_column("part", ""), text_column("bars", ""), *_FIGURES])


def quantiles(run: Run) -> Iterator[Block]:
    if (rows := _main_rows(run).filter(pl.col("group") != _ALL)).height:
        ranges = [
            "" if group == _SPREAD else f"{low:.3g} to {high:.3g}"
            for group, low, high in rows["group", "value_min", "value_max"].rows()
        ]
        yield Table(
            rows.with_columns(pl.col("group").replace(_SPREAD, "spread"), values=pl.Series(ranges)),
            [text_column("group", "quantile"), text_column("values"), *_FIGURES],
            f"By {run.config['events']['by']}, over {_bars(rows.row(0, named=True))}",
        )


def terms(run: Run) -> Iterator[Block]:
    facts, settings = run.manifest["events"], run.config["events"]
    what = f"a row of {source_name(settings['file']['path'])}" if "file" in settings else "a bar"
    what += f" on which {settings['when']}" if "when" in settings else ""
    holdout = run.config["evaluation"].get("holdout_start")
    yield Remark(
        f"An event is {what}. They fall on {plural(facts['dates'], 'date')} and "
        f"{plural(facts['symbols'], 'symbol')}, {facts['start']} to {facts['end']}. Each bar's "
        f"figure is the symbol's return {_normal(run)}, and bars are added up. An event is known "
        "at the close of bar 0, so only later bars could be traded. No cost is taken off."
        + f" The holdout, from {holdout}, was not read."
        * bool(holdout)
    )


def doubts(run: Run) -> Iterator[Block]:
    found, dates = [], run.manifest["events"]["dates"]
    if dates < _FEW_DATES:
        text = f"The events fall on only {plural(dates, 'date')}"
        found.append(Doubt(f"{text}, so whatever else happened then may be the cause."))
    counts = run.table("event_returns").filter(group=_ALL)["events"].to_numpy()
    if counts[-1] < 0.8 * counts.max():
        text = f"Only {counts[-1]:,} of {counts.max():,} events have a return on the last bar."
        found.append(Doubt(text, "Shorten the window, or add later prices."))
    yield Doubts(found)


def _path(run: Run, group: str, column: str) -> tuple[Any, ...]:
    """Offsets, and the sum with its interval. It starts from zero on the bar before."""
    rows = run.table("event_returns").filter(group=group).drop_nulls(column)
    figures = rows[column, f"{column}_low", f"{column}_high"]
    offsets = rows["offset"].to_numpy()
    start = offsets[:1] - 1
    return np.append(start, offsets), *(np.append(0.0 * start, one.to_numpy()) for one in figures)


def _with_band(run: Run, group: str, column: str, name: str) -> list[ch.Mark]:
    offsets, mean, low, high = _path(run, group, column)
    return [
        ch.band(f"{_level(run)} interval", offsets, low, high, ch.ACCENT),
        ch.line(name, offsets, mean, ch.ACCENT),
    ]


def paths(run: Run) -> Iterator[Block]:
    main, y = _main_rows(run), Axis("added up", "percent", zero=True)
    yield Chart(
        "The mean abnormal return through the window",
        "The band allows for events that share dates and for windows that overlap.",
        [*_with_band(run, _ALL, "cumulative", "all events"), ch.rule("event", x=0)],
        _OFFSET,
        y,
    )
    column = "after" if main["part"][0] == "after" else "cumulative"
    if column == "after" and run.table("event_returns")["offset"][0] < 1:
        yield Chart(
            "From the event's close: what could have been traded",
            "Where the band covers zero, the drift could be luck.",
            _with_band(run, _ALL, column, "all events"),
            _OFFSET,
            y,
        )
    if _SPREAD in main["group"]:
        by, groups = run.config["events"]["by"], ch.colours(main["group"][1:-1])
        lines = []
        for group, colour in groups.items():
            offsets, mean, _, _ = _path(run, group, column)
            lines.append(ch.line(f"quantile {group}", offsets, mean, colour))
        yield Chart(f"By quantile of {by}", "Quantile 1 has the lowest values.", lines, _OFFSET, y)
        yield Chart(
            "The top quantile less the bottom one",
            "Where the band covers zero, the difference could be luck.",
            _with_band(run, _SPREAD, column, "top less bottom"),
            _OFFSET,
            y,
        )


def through_time(run: Run) -> Iterator[Block]:
    events, part = run.table("event_list"), _main_rows(run).row(0, named=True)
    years = events.group_by(year=pl.col("timestamp").dt.year(), maintain_order=True).agg(
        events=pl.len(), dates=pl.col("timestamp").n_unique(), mean=pl.col(part["part"]).mean()
    )
    counts = (Column(name, name, digits(0)) for name in ("events", "dates"))
    columns = [Column("year", "year", str), *counts, Column("mean", "mean", _return)]
    yield Table(years, columns, f"By year, over {_bars(part)}")
    largest = events.top_k(10, by=pl.col(part["part"]).abs())
    returns = (Column(name, name, _return) for name in _ABOUT_THE_EVENT)
    yield Table(
        largest.sort(pl.col(part["part"]).abs(), descending=True, nulls_last=True),
        [text_column("timestamp", "date"), text_column("symbol"), *returns],
        "The largest moves",
        "A few events can make the whole mean. Check that these are real, and not bad prices.",
    )
