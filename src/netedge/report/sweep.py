"""A sweep, one level of costs at a time."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from netedge.core import formats as fmt
from netedge.core.formats import Column, digits, number, percent, plural, setting
from netedge.report import charts as ch
from netedge.report.all_strategies import BREAK_EVEN, COST_COLUMNS_MEAN, LEAD_ENDS
from netedge.report.blocks import Block, Bullets, Heading, Remark, Table, Tabs
from netedge.report.charts import Axis, Chart
from netedge.report.findings import caveats
from netedge.report.overview import HEADLINE, blank, is_cost_key, short_key
from netedge.report.strategies import (
    StrategyView,
    benchmark_figures,
    benchmark_label,
    ranked,
    standings,
    with_costs,
)
from netedge.store.run import Run

_LEVELS = 8
_ROWS, _DOTS, _CELLS = 400, 6000, 100_000  # of all the levels together
_MAP_SIDE = 60
_SHARPE = Axis("Sharpe ratio after costs")


def grid_keys(run: Run) -> list[str]:
    """The swept keys, besides the cost in basis points."""
    return [key for key in run.manifest["sweep"]["grid"] if key != "costs.bps"]


def _judged(run: Run) -> float:
    return float(ranked(run)[0].figures["cost_bps"])


def _levels(run: Run) -> list[float]:
    """Those that are shown, which include the one that is judged."""
    levels = run.table("sweep")["cost_bps"].unique().sort()
    return sorted({*levels.gather(ch.spread(len(levels), _LEVELS)), _judged(run)})


def _settings(run: Run) -> list[Column]:
    return [Column(key, short_key(key), setting) for key in grid_keys(run)]


def _best_first(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.sort("sharpe_net", descending=True, nulls_last=True, maintain_order=True)


def leaders(run: Run) -> Iterator[Block]:
    """Each strategy's judged row."""
    figures = map(blank, [fmt.GROWTH, fmt.SHARPE, LEAD_ENDS])
    settings = [*map(blank, _settings(run))]
    yield Table(standings(run), [fmt.STRATEGY, *settings, *figures, fmt.OUTCOME])


def by_cost(run: Run) -> Iterator[Block]:
    table, levels = run.table("sweep"), _levels(run)
    variants = table.filter(cost_bps=levels[0]).height
    best = table.filter(pl.col("cost_bps").is_in(levels)).group_by("cost_bps")
    rows = best.agg(best=pl.max("sharpe_net"), median=pl.median("sharpe_net")).sort("cost_bps")
    listed = [
        f"{number(top)}{f' ({number(middle)})' * (variants > 1)} at {setting(cost)} bps"
        for cost, top, middle in rows.iter_rows()
    ]
    which = f"Best (and median) Sharpe of {variants:,} variants" if variants > 1 else "Sharpe"
    offsets = (ranked(run)[0].verdict.get("offsets") or {}).get("text", "")
    yield Remark(f"{which}: {', '.join(listed)}. {offsets}".strip())
    for key in filter(is_cost_key, grid_keys(run)):
        at_judged = table.filter(cost_bps=_judged(run)).group_by(key, maintain_order=True)
        curve = at_judged.agg(pl.max("sharpe_net"))
        shown = curve[ch.spread(curve.height, _LEVELS)].iter_rows()
        listed = [f"{number(sharpe)} at {setting(value)}" for value, sharpe in shown]
        yield Remark(f"Best Sharpe by {key}: {', '.join(listed)}.")


def cost_curves(run: Run) -> Iterator[Block]:
    table = run.table("sweep")
    if table["cost_bps"].n_unique() > 1:
        yield _curves(run, table, "cost_bps", "Sharpe ratio as costs rise", wide=True)


def findings(run: Run) -> Iterator[Block]:
    """The overfitting is that of a choice among all strategies. Each one's is in its verdict."""
    rows = run.table("overfitting").filter(pl.col("strategy").is_null()).drop_nulls("pbo")
    rows = rows.unique("cost_bps", keep="first", maintain_order=True).head(_LEVELS)
    listed = [f"{percent(p, 0)} at {setting(c)} bps" for p, c in rows["pbo", "cost_bps"].rows()]
    overfitting = (
        f"Probability of backtest overfitting, over all rows: {', '.join(listed)}. A blind pick "
        "has 50%."
    )
    if found := [*[overfitting] * bool(listed), *caveats(run.table("sweep"))]:
        yield Heading("Findings")
        yield Bullets(found)


def each_level(run: Run) -> Iterator[Block]:
    table, levels, panels = with_costs(run, run.table("sweep")), _levels(run), {}
    reach = table.select(pl.col("sharpe_net").abs().quantile(0.98)).item()
    for level in levels:
        rows, share = table.filter(cost_bps=level), 1 / len(levels)
        at = f"at {setting(level)} bps"
        panels[f"{setting(level)} bps" + " (judged)" * (level == _judged(run))] = [
            *_heat_maps(run, rows, at, reach, share),
            *(
                _curves(run, rows.drop_nulls(key), key, f"Sharpe ratio by {short_key(key)}, {at}")
                for key in _varied(rows, grid_keys(run))
            ),
            *_against_turnover(run, rows, at, int(_DOTS * share)),
            _rows(run, rows, at, min(int(_ROWS * share), 150)),
        ]
    yield Tabs("Cost a side", panels, next(name for name in panels if "judged" in name))


def _varied(rows: pl.DataFrame, keys: list[str]) -> list[str]:
    return [key for key in keys if rows[key].n_unique() > 1]


def _each(run: Run, rows: pl.DataFrame) -> list[tuple[StrategyView, pl.DataFrame]]:
    parts = rows.partition_by("strategy", as_dict=True)
    return [(one, parts[one.name,]) for one in ranked(run) if (one.name,) in parts]


def _benchmark(run: Run) -> list[ch.Mark]:
    sharpe = benchmark_figures(run).get("sharpe_net")
    return [] if sharpe is None else [ch.rule(benchmark_label(run), y=sharpe)]


def _curves(run: Run, table: pl.DataFrame, key: str, title: str, *, wide: bool = False) -> Chart:
    order, sharpe, marks = ch.in_order(table[key]), pl.col("sharpe_net"), []
    name = "cost a side (bps)" if key == "cost_bps" else short_key(key)
    along = ch.names(order, name)
    if order.dtype.is_numeric():
        along = Axis(name, log=0 < 200 * order[0] < order[-1])
    spreads = table.group_by("strategy", key).agg(
        low=sharpe.min(), middle=sharpe.median(), high=sharpe.max()
    )
    spreads = spreads.with_columns(at=ch.places(spreads[key], order) if along.names else key)
    for one, spread in _each(run, spreads.sort("at")):
        spread = spread[ch.thinned(spread["high"].to_numpy(), 400)]
        if not spread["low"].equals(spread["high"]):
            marks.append(
                ch.band(one.label, spread["at"], spread["low"], spread["high"], one.colour)
            )
        marks.append(one.line(spread["at"], spread["middle"], dotted=spread.height < 40, width=2))
    reading = "A line for each strategy."
    if any(mark["kind"] == "band" for mark in marks):
        reading = "A line is a strategy's median variant, and its band runs from worst to best."
    return Chart(title, reading, [*marks, *_benchmark(run)], along, _SHARPE, 280, wide)


def _heat_maps(
    run: Run, table: pl.DataFrame, at: str, reach: float, share: float
) -> Iterator[Block]:
    side = int(np.clip((_CELLS * share / len(ranked(run))) ** 0.5, 8, _MAP_SIDE))
    for one, rows in _each(run, table):
        if len(keys := _varied(rows, grid_keys(run))) < 2:
            continue
        orders = (ch.in_order(rows[key]) for key in keys[:2])
        across, down = (order.gather(ch.spread(len(order), side)) for order in orders)
        values = ch.grid_of(rows, pl.median("sharpe_net"), down, across)
        others = ", ".join(map(short_key, keys[2:]))
        yield Chart(
            f"Sharpe ratio of {one.name}, {at}",
            "A broad patch is more believable than a lone bright cell. All maps have one scale."
            + f" Each cell is the median over {others}." * bool(others),
            [ch.heat("Sharpe", values, reach=reach)],
            ch.names(across, short_key(across.name)),
            ch.names(down, short_key(down.name)),
            height=30 + min(34 * len(down), 280),
        )


def _against_turnover(run: Run, table: pl.DataFrame, at: str, most: int) -> Iterator[Block]:
    table = table.drop_nulls("sharpe_net").sort("ann_turnover")
    if table.is_empty():
        return
    best = _best_first(table).row(0, named=True)
    shown, marks = table[ch.thinned(table["sharpe_net"].to_numpy(), most)], _benchmark(run)
    size = round(float(np.clip(22 / shown.height**0.4, 2, 5)), 1)
    for one, rows in _each(run, shown):
        keys = [key for key in grid_keys(run) if not rows[key].has_nulls()]
        told: ch.Facts = {short_key(key): ("text", map(setting, rows[key])) for key in keys}
        x, y = rows["ann_turnover"], rows["sharpe_net"]
        marks.append(ch.dots(one.label, x, y, one.colour, told, size=size))
    yield Chart(
        f"Sharpe ratio against turnover, {at}",
        f"Each dot is a variant. The best has {number(best['sharpe_net'])}, and turns over "
        f"{percent(best['ann_turnover'], 0)} a year.",
        marks,
        Axis("turnover a year", "percent", zero=True),
        _SHARPE,
        280,
    )


def _rows(run: Run, table: pl.DataFrame, at: str, most: int) -> Table:
    table, title = _best_first(table), f"{plural(table.height, 'variant')} {at}"
    if table.height > most:
        edge = most // 6
        title = f"The best {most - edge} and the worst {edge} of {title}; sweep.csv has them all"
        table = pl.concat([table.head(most - edge), table.tail(edge)])
    columns = [
        *(fmt.STRATEGY, *_settings(run), *HEADLINE, fmt.TURNOVER, fmt.GROSS_SHARPE),
        *(BREAK_EVEN, blank(LEAD_ENDS), fmt.RANK_CORRELATION),
        Column("p_adjusted", "p after\nall tries", digits(3)),
        Column("dsr", "deflated\nSharpe"),
    ]
    return Table(table, columns, title, COST_COLUMNS_MEAN, sortable=True)
