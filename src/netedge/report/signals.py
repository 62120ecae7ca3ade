"""How well the scores ranked, and what the models learnt."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import polars as pl

from netedge.core.formats import number, percent, plural
from netedge.report import charts as ch
from netedge.report.blocks import Block, Tabs
from netedge.report.charts import Axis, Chart
from netedge.report.strategies import StrategyView, Values, by_strategy, points, ranked, with_rows
from netedge.store.run import Run

_FEATURES, _FOLDS = 20, 120
_IC = Axis("rank correlation", zero=True)


def rolling_ic(run: Run) -> Iterator[Block]:
    marks = [
        one.line(rows["timestamp"], rows["rolling_ic"], points=points(run) // 2)
        for one, rows in with_rows(run, "ranking")
        if rows["rolling_ic"].null_count() < rows.height
    ]
    if marks:
        yield Chart(
            "How well the scores ranked over time",
            "The rank correlation of scores with what followed, known as the information "
            "coefficient, over the last 12 rebalances. Above zero, higher scores did better.",
            marks,
            y=_IC,
            wide=True,
        )


def ic_against_sharpe(run: Run) -> Iterator[Block]:
    marks = []
    for one in ranked(run):
        ic, gross, net = (one.figures[key] for key in ("ic_mean", "sharpe_gross", "sharpe_net"))
        if ic is not None and net is not None:
            marks += [
                ch.dots(one.label, [ic], [gross], one.colour, shape="ring", unlisted=True),
                ch.dots(one.label, [ic], [net], one.colour, tag=one.tag),
            ]
    if marks:
        yield Chart(
            "Ranking well against earning well",
            "The ring is the Sharpe ratio before costs and the dot after, so the gap between them "
            "is what trading took.",
            marks,
            _IC,
            Axis("Sharpe ratio", zero=True),
        )


def ic_decay(run: Run) -> Iterator[Block]:
    marks = [
        one.line(rows["horizon"], rows["ic_mean"], dotted=True)
        for one, rows in with_rows(run, "ic_decay")
        if rows["ic_mean"].null_count() < rows.height
    ]
    if marks:
        yield Chart(
            "How long the scores stay useful",
            "Each point sets the scores against the return over that many bars. A signal that "
            "lasts can be traded more slowly.",
            marks,
            Axis("horizon (bars)", "count"),
            _IC,
        )


def each_signal(run: Run) -> Iterator[Block]:
    panels = {s.name: [*_score_groups(run, s), *_feature_weights(run, s)] for s in ranked(run)}
    if panels := {name: blocks for name, blocks in panels.items() if blocks}:
        yield Tabs("Strategy", panels)


def _score_groups(run: Run, strategy: StrategyView) -> Iterator[Block]:
    if (rows := by_strategy(run, "score_groups").get(strategy.name)) is None:
        return
    top, marks = run.config["scorecard"]["groups"], []
    groups, when, values = (rows[key].to_numpy() for key in ("group", "timestamp", "cumulative"))
    for group in np.unique(groups)[::-1]:
        tilt = 2 * (group - 1) / (top - 1) - 1
        end = ch.GAIN if tilt > 0 else ch.LOSS
        colour = f"color-mix(in oklab, {end} {abs(tilt):.0%}, {ch.FAINT})"
        words = {1: "1 (lowest)", top: f"{top} (highest)"}.get(group, str(group))
        own, width = groups == group, 2.2 if group in (1, top) else 1.1
        most = max(points(run) // top, 30)
        marks.append(ch.line(words, when[own], values[own], colour, most, width=width))
    card = strategy.figures
    yield Chart(
        f"Cumulative return of each score group of {strategy.name}, before costs",
        f"The groups' mean returns are {'in' if card['groups_in_order'] else 'out of'} order. "
        f"Highest less lowest compounds to {percent(card['top_minus_bottom'], 0)}.",
        marks,
        y=Axis(unit="percent"),
        height=300,
    )


def _feature_weights(run: Run, strategy: StrategyView) -> Iterator[Block]:
    if (rows := by_strategy(run, "feature_weights").get(strategy.name)) is None:
        return
    sizes = rows.group_by("feature", maintain_order=True).agg(pl.col("weight").abs().mean())
    largest = sizes.sort("weight", descending=True, nulls_last=True, maintain_order=True)
    largest, folds = largest.head(_FEATURES), rows["fold"].unique().sort()
    folds = folds.gather(ch.spread(len(folds), _FOLDS))
    feature, size = largest.row(0)
    yield Chart(
        f"The weight of each feature in {strategy.name}, by fold",
        f"Coefficients of standardised features, or importances: the {largest.height} largest of "
        f"{sizes.height}, led by {feature} at {number(size, 3)}. A row that changes colour is a "
        "weight that changed sign.",
        [ch.heat("weight", ch.grid_of(rows, pl.first("weight"), largest["feature"], folds))],
        ch.names(folds, "fold"),
        ch.names(largest["feature"]),
        height=30 + 14 * max(largest.height, 5),
    )


def folds(run: Run) -> Iterator[Block]:
    table = run.table("folds").drop_nulls("train_start")
    if table.is_empty():
        return
    horizon = plural(run.config["label"]["horizon"], "bar")
    if run.has("path_folds"):
        ranges = run.table("path_folds").filter(path=0)
        training, purged, tested = ranges.filter(role="train"), None, ranges.filter(role="test")
        purging = (
            "Training lies on both sides of validation. The gaps are the split's other test "
            f"windows, the purge of {horizon} and the embargo."
        )
    elif not any(map(_fits_a_model, run.config["strategies"].values())):
        training, purged = table.select("fold", start="train_start", end="val_start"), None
        tested = table.select("fold", start="val_start", end="val_end")
        purging = "No model is fitted, so nothing needs purging: tuning uses the whole window."
    else:
        training, purged, tested = (
            table.select("fold", start=start, end=end)
            for start, end in pairwise(("train_start", "train_end", "val_start", "val_end"))
        )
        purging = (
            f"Training stops early enough that its last label, {horizon} long, resolves before "
            "validation."
        )
    parts = [("training", training, ch.FAINT), ("purged", purged, ch.AMBER)]
    parts.append(("validation", tested, ch.ACCENT))
    count = run.table("folds").height
    yield Chart(
        "What each fold trained on, what was purged, and what it was judged on",
        f"{plural(table.height, 'fold')}. {purging}",
        [_spans(name, rows, colour) for name, rows, colour in parts if rows is not None],
        y=ch.names(f"fold {fold}" for fold in range(count)),
        height=30 + min(18 * count, 320),
        wide=True,
    )


def _fits_a_model(strategy: Values) -> bool:
    return "model" in strategy or "model" in strategy.get("tune", {}).get("grid", ())


def _spans(name: str, rows: pl.DataFrame, colour: str) -> ch.Mark:
    fold, start, end = rows["fold"].to_numpy(), rows["start"], rows["end"]
    told: ch.Facts = {"from": ("time", start), "to": ("time", end)}
    return ch.boxes(name, (start, end), (fold - 0.3, fold + 0.3), colour, told)
