"""Charts of how well the scores ranked, and of what the models learnt."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import polars as pl

from netedge.core.errors import listing
from netedge.core.formats import number, percent
from netedge.report.html import chart as ch
from netedge.report.html.chart import Chart
from netedge.report.html.performance import strategy_colours
from netedge.store.run import Run

_FEATURES = 20
_GROUP_RAMP = np.array([[179, 71, 0], [176, 180, 186], [8, 88, 158]])


def rolling_ic(run: Run) -> Iterator[Chart]:
    if (
        not run.has("ranking")
        or (table := run.table("ranking").drop_nulls("rolling_ic")).is_empty()
    ):
        return
    colours = strategy_colours(run)
    yield Chart(
        "How well the scores ranked over time: mean IC of the last 12 rebalances",
        "Above zero, higher scores were followed by higher labels.",
        [
            ch.through_time(name, rows["timestamp"], rows["rolling_ic"], colours[name])
            for name, rows in ch.by_strategy(table).items()
        ],
        {"xaxis": ch.DATES, "yaxis": ch.axis("rank correlation"), "showlegend": True},
    )


def ic_against_sharpe(run: Run) -> Iterator[Chart]:
    table, colours = (
        run.table("summary").drop_nulls(["ic_mean", "sharpe_net"]),
        strategy_colours(run),
    )
    if table.is_empty():
        return
    traces = []
    for name, ic, gross, net in table[
        "strategy", "ic_mean", "sharpe_gross", "sharpe_net"
    ].iter_rows():
        marker = {"symbol": ["circle-open", "circle"], "size": 10}
        shape = {"mode": "lines+markers", "marker": marker, "hovertext": ["gross", "net"]}
        traces.append(
            ch.dots(name, [ic, ic], np.array([gross, net], float), colours[name], **shape)
        )
    yield Chart(
        "Ranking well against earning well: mean IC and Sharpe",
        "The ring is the Sharpe ratio before costs and the dot after, so the line between them is "
        "what trading took.",
        traces,
        {
            "xaxis": ch.axis("mean IC (rank correlation)", rangemode="tozero"),
            "yaxis": ch.axis("Sharpe (yearly)", rangemode="tozero"),
            "showlegend": True,
        },
    )


def ic_decay(run: Run) -> Iterator[Chart]:
    if not run.has("ic_decay") or (table := run.table("ic_decay").drop_nulls("ic_mean")).is_empty():
        return
    colours = strategy_colours(run)
    yield Chart(
        "How long the scores stay useful: mean IC by horizon",
        "Each point sets the scores against the return over that many bars. A signal that lasts "
        "can be traded more slowly.",
        [
            ch.line(
                name,
                rows["horizon"].to_list(),
                rows["ic_mean"],
                colours[name],
                mode="lines+markers",
            )
            for name, rows in ch.by_strategy(table).items()
        ],
        {
            "xaxis": ch.axis("horizon (bars)"),
            "yaxis": ch.axis("mean IC", rangemode="tozero"),
            "showlegend": True,
        },
    )


def score_groups(run: Run) -> Iterator[Chart]:
    if not run.has("score_groups"):
        return
    cards = ch.by_strategy(run.table("scorecard"))
    groups, sharing = ch.by_strategy(run.table("score_groups")), defaultdict(list)
    for name, rows in groups.items():  # one signal, traded in several ways, is drawn once
        sharing[rows["cumulative"].to_numpy().tobytes()].append(name)
    for names in list(sharing.values())[: ch.MOST_PANELS]:
        rows = groups[names[0]]
        top, traces = run.config["scorecard"]["groups"], []
        for (group,), own in rows.sort("group", maintain_order=True).group_by(
            "group", maintain_order=True
        ):
            shade = [np.interp(group, [1, (top + 1) / 2, top], part) for part in _GROUP_RAMP.T]
            words = {1: "1 (lowest)", top: f"{top} (highest)"}.get(group, str(group))
            style = {"width": 2.2 if group in (1, top) else 1.1, "points": max(2400 // top, 60)}
            colour = "rgb({:.0f},{:.0f},{:.0f})".format(*shade)
            traces.append(
                ch.through_time(words, own["timestamp"], own["cumulative"], colour, **style)
            )
        card = cards[names[0]].row(0, named=True)
        yield Chart(
            f"Cumulative return of each score group of {listing(names)}, before costs",
            f"The groups' mean returns are {'in' if card['groups_in_order'] else 'out of'} order. "
            f"Highest less lowest compounds to {percent(card['top_minus_bottom'], 0)}.",
            traces,
            {"xaxis": ch.DATES, "yaxis": ch.axis("cumulative return", ",.0%")},
        )


def feature_weights(run: Run) -> Iterator[Chart]:
    if not run.has("feature_weights"):
        return
    for name, rows in list(ch.by_strategy(run.table("feature_weights")).items())[: ch.MOST_PANELS]:
        sizes = rows.group_by("feature", maintain_order=True).agg(pl.col("weight").abs().mean())
        largest = sizes.sort("weight", descending=True, maintain_order=True).head(_FEATURES)
        shown = rows.filter(pl.col("feature").is_in(largest["feature"].implode()))
        folds, features, weights = ch.grid_of(shown, "fold", "feature", pl.first("weight"), 120)
        order = [features.index(feature) for feature in largest["feature"]]
        feature, size = largest.row(0)
        yield Chart(
            f"The weight of each feature in {name}, by fold",
            f"Coefficients of standardised features, or importances: the {largest.height} largest "
            f"of {sizes.height}, led by {feature} at {number(size, 3)}. A row that changes colour "
            "is a weight that changed sign.",
            [ch.heat_map(folds, largest["feature"].to_list(), weights[order], "weight", ".2~g")],
            {
                "xaxis": ch.categories("fold", nticks=12),
                "yaxis": ch.categories(autorange="reversed", dtick=1),
            },
            height=90 + 16 * max(largest.height, 8),
        )
