"""Charts of what the strategies earned, and what trading cost them."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import polars as pl

from netedge.core.arrays import Floats, divide
from netedge.core.formats import bps, has_other_costs, number, percent, plural
from netedge.report.html import chart as ch
from netedge.report.html.chart import Chart, Spec
from netedge.stats.returns import drawdown
from netedge.store.run import Run

_ALL_POINTS = 24_000  # shared by the lines of one chart


def strategy_colours(run: Run) -> dict[str, str]:
    return ch.colours(run.config["strategies"])


def _points(lines: int) -> int:
    return int(np.clip(_ALL_POINTS // lines, 60, 1200))


def growth(run: Run) -> Iterator[Chart]:
    colours, returns = strategy_colours(run), ch.by_strategy(run.table("returns"))
    benchmark, points = run.table("benchmark"), _points(3 * len(returns))
    times, market = benchmark["timestamp"], _compounded(benchmark["benchmark"])
    traces = []
    ends = {}
    for name, rows in returns.items():
        colour, group = colours[name], {"legendgroup": name, "points": points}
        gross, net = _compounded(rows["gross"]), _compounded(rows["net"])
        ends[name] = net[-1]
        traces.append(ch.through_time(name, times, gross, colour, **group))
        hidden = {**group, "showlegend": False}
        traces.append(ch.through_time(f"{name}, net", times, net, colour, dash="dash", **hidden))
        fills = rows.filter(pl.col("traded") > 0)
        on_fills = {
            "mode": "markers",
            "marker": {"size": 4},
            "cliponaxis": False,
            "yaxis": "y2",
            **hidden,
        }
        turnover = fills["traded"] / 2
        traces.append(
            ch.through_time(f"{name}, turnover", fills["timestamp"], turnover, colour, **on_fills)
        )
    traces.append(ch.through_time("benchmark", times, market, ch.BENCHMARK, width=1.2, dash="dot"))
    best = max(ends, key=lambda name: ends[name])
    drawn = np.array([y for trace in traces if "yaxis" not in trace for y in trace["y"]], float)
    span = float(np.nanmax(drawn)) / max(float(np.nanmin(drawn)), 1e-300)
    # A ruined strategy is at zero, which a log scale cannot show.
    scale = {"type": "log", "dtick": "D2" if span < 1e3 else None} if 8 < span < 1e100 else {}
    yield Chart(
        "Growth of 1 before and after costs, and the turnover behind the gap",
        f"Solid is gross and dashed is net. After costs {best} ends{' highest,' * (len(ends) > 1)}"
        f" at {number(ends[best])}; the benchmark ends at {number(market[-1])}. Beneath, each "
        "dot is one rebalance's one-sided turnover.",
        traces,
        {
            "xaxis": ch.DATES | {"anchor": "y2", "range": ch.moments(times.gather([0, -1]))},
            "yaxis": ch.axis(f"value of 1{' (log scale)' * bool(scale)}", domain=[0.3, 1], **scale)
            | {"tickformat": "~g"},
            "yaxis2": ch.axis("turnover", ".0%", domain=[0, 0.23], rangemode="tozero"),
        },
        height=540,
        wide=True,
    )


def _compounded(returns: pl.Series) -> Floats:
    with np.errstate(over="ignore"):
        return np.cumprod(1 + returns.to_numpy(), dtype=np.float64)


def drawdowns(run: Run) -> Iterator[Chart]:
    colours, returns = strategy_colours(run), ch.by_strategy(run.table("returns"))
    worst = run.table("summary").sort("max_drawdown_net", nulls_last=True).row(0, named=True)
    traces = [
        ch.through_time(
            name,
            rows["timestamp"],
            drawdown(rows["net"].to_numpy()),
            colours[name],
            width=1.2,
            points=_points(len(returns)),
        )
        for name, rows in returns.items()
    ]
    yield Chart(
        "How far each strategy fell from its peak, after costs",
        f"The deepest fall is {percent(worst['max_drawdown_net'])}, by {worst['strategy']}.",
        traces,
        {"xaxis": ch.DATES, "yaxis": ch.axis("below the peak", ".0%")},
    )


def cost_curves(run: Run) -> Iterator[Chart]:
    colours, config = strategy_colours(run), run.config
    charged, summary = config["costs"]["bps"], run.table("summary").drop_nulls("sharpe_gross")
    if summary.is_empty():
        return
    # Wide enough for the active strategies' break-even points, but not for buy and hold's.
    evens = summary.filter(pl.col("breakeven_bps") > 0)["breakeven_bps"].to_numpy()
    near = evens[evens <= 4 * evens.min()] if evens.size else np.zeros(1)
    levels = np.linspace(0, max(3 * charged, min(1.15 * near.max(), 1000), 10), 41)
    returns, cash = ch.by_strategy(run.table("returns")), run.table("benchmark")["risk_free"]
    traces: list[Spec] = []
    for name, even in summary["strategy", "breakeven_bps"].iter_rows():
        sharpes = (
            _sharpe_at(returns[name], cash, levels)
            * config["evaluation"]["periods_per_year"] ** 0.5
        )
        traces.append(ch.line(name, ch.numbers(levels), sharpes, colours[name], legendgroup=name))
        if even and 0 < even <= levels[-1]:
            at = np.interp([even], levels, sharpes)
            marked = {
                "marker": {"symbol": "diamond", "size": 9},
                "showlegend": False,
                "legendgroup": name,
            }
            traces.append(ch.dots(f"{name}, break-even", [even], at, colours[name], **marked))
    flat = not has_other_costs(config)
    where = (
        f"The dotted line is the {bps(charged)} bps charged."
        if flat
        else "One flat cost stands here for all the terms that were charged."
    )
    first = f" The first comes at {bps(evens.min())} bps." if evens.size else ""
    yield Chart(
        "Net Sharpe as the cost of the same trades rises",
        f"{where} A diamond marks break-even, where costs take the whole return.{first}",
        traces,
        {
            "xaxis": ch.axis("cost a side (bps)"),
            "yaxis": ch.axis("net Sharpe (yearly)"),
            "shapes": [ch.rule_at(charged)] * flat,
        },
    )


def _sharpe_at(rows: pl.DataFrame, cash: pl.Series, levels: Floats) -> Floats:
    """Per bar. Net returns are linear in the level, so two series' moments give every point."""
    gross = pl.col("gross")
    series = rows.select(free=gross - cash, drag=(1 + gross) * pl.col("traded"))
    values, mix = series.to_numpy(), np.stack([np.ones_like(levels), -levels / 10_000])
    variance = np.einsum("il,ij,jl->l", mix, np.cov(values, rowvar=False), mix)
    return divide(values.mean(axis=0) @ mix, np.sqrt(variance.clip(0)))


def holdings(run: Run) -> Iterator[Chart]:
    if len(run.table("holdings")["symbol"].unique()) < 2:
        return
    for name, rows in list(ch.by_strategy(run.table("holdings")).items())[: ch.MOST_PANELS]:
        sizes = rows.group_by("symbol").agg(size=pl.col("weight").abs().sum())
        largest = sizes.sort("size", "symbol", descending=[True, False])["symbol"].head(25)
        fills = rows["timestamp"].unique().sort()
        shown = fills.gather_every(-(-len(fills) // 200))
        cells = rows.filter(pl.col("timestamp").is_in(shown.implode()))
        row = cells["symbol"].cast(pl.Enum(largest), strict=False).to_physical()
        cells = cells.with_columns(row=row).drop_nulls("row")
        weights = np.zeros((len(largest), len(shown)))
        at = cells["row"].to_numpy(), shown.search_sorted(cells["timestamp"]).to_numpy()
        weights[at] = cells["weight"].to_numpy()
        if weights.min() > 0.5 * weights.max():
            continue  # all of them, alike, all the time: a chart of one colour
        has_shorts = bool(weights.min() < 0)
        own_scale = [[0, "#F7F7F7"], [1, strategy_colours(run)[name]]]
        scale = {} if has_shorts else {"colorscale": own_scale, "zmin": 0, "zmax": weights.max()}
        some = f", at {len(shown)} of its {len(fills):,} fills" * (len(shown) < len(fills))
        yield Chart(
            f"What {name} held over time",
            f"The {len(largest)} largest of the {plural(sizes.height, 'symbol')} that it ever "
            f"held{some}." + " Blue is long and orange short." * has_shorts,
            [ch.heat_map(ch.moments(shown), largest.to_list(), weights, "weight", ".1~%", **scale)],
            {"xaxis": ch.DATES, "yaxis": ch.categories(autorange="reversed", dtick=1)},
            height=90 + 15 * max(len(largest), 8),
        )


def positions(run: Run) -> Iterator[Chart]:
    if not run.has("prices"):
        return
    prices, colours = run.table("prices"), strategy_colours(run)
    symbol, close = prices["symbol"][0], prices["close"].to_numpy()
    keep = ch.thinned(close)
    scale = {"type": "log", "dtick": "D2"} if np.nanmax(close) > 8 * np.nanmin(close) else {}
    for name, trades in list(ch.by_strategy(run.table("trades")).items())[: ch.MOST_PANELS]:
        held = prices.join_asof(trades["timestamp", "weight_after"], on="timestamp")["weight_after"]
        side = np.sign(held.fill_null(0).to_numpy())
        traces = [ch.through_time(symbol, prices["timestamp"], close, ch.BENCHMARK, width=1)]
        for word, sign, colour, mark in (
            ("long", 1, colours[name], "triangle-up"),
            ("short", -1, "#000000", "triangle-down-open"),
        ):
            at = keep[side[keep] == sign]
            marker = {"symbol": mark, "size": 6}
            traces.append(
                ch.dots(
                    word,
                    ch.moments(prices["timestamp"].gather(at)),
                    close[at],
                    colour,
                    marker=marker,
                )
            )
        yield Chart(
            f"The price of {symbol}, and where {name} was long or short",
            f"It was long on {percent((side > 0).mean(), 0)} of the bars and short on "
            f"{percent((side < 0).mean(), 0)}. Unmarked stretches are flat.",
            traces,
            {
                "xaxis": ch.DATES,
                "yaxis": ch.axis("close" + " (log scale)" * bool(scale), "~g", **scale),
            },
            wide=True,
        )


def folds(run: Run) -> Iterator[Chart]:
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
    parts = [("training", training, ch.FAINT), ("purged", purged, "#E69F00")]
    parts.append(("validation", tested, "#39414A"))
    yield Chart(
        "What each fold trained on, what was purged, and what it was judged on",
        f"{plural(table.height, 'fold')}. {purging}",
        [_spans(name, rows, colour) for name, rows, colour in parts if rows is not None],
        {
            "barmode": "overlay",
            "xaxis": ch.DATES,
            "yaxis": ch.fold_axis(table.height, autorange="reversed"),
        },
    )


def _fits_a_model(strategy: Spec) -> bool:
    return "model" in strategy or "model" in strategy.get("tune", {}).get("grid", ())


def _spans(name: str, rows: pl.DataFrame, colour: str) -> Spec:
    starts, ends = ch.moments(rows["start"]), ch.moments(rows["end"])
    lengths = (rows["end"] - rows["start"]).dt.total_milliseconds().clip(0).to_list()
    texts = [f"{start} to {end}" for start, end in zip(starts, ends, strict=True)]
    shape = {"base": starts, "orientation": "h", "hovertext": texts, "hoverinfo": "text+name"}
    return ch.bars(name, lengths, rows["fold"].to_list(), colour, **shape)
