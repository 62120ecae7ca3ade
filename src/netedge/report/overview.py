"""What is said first of a backtest: the answer, the headline figures, and the table of all."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import polars as pl

from netedge.core import formats as fmt
from netedge.core.errors import listing
from netedge.core.formats import Column, number, percent, plural, setting
from netedge.report.blocks import Answer, Block, Remark, Table, Tile, Tiles
from netedge.report.strategies import StrategyView, benchmark_figures, ranked, standings
from netedge.report.verdict import headline
from netedge.stats.luck import LEVEL
from netedge.store.run import Run

COSTS = Column("costs", "costs\na year", percent)
HEADLINE = (fmt.GROWTH, fmt.SHARPE, fmt.VOLATILITY, fmt.DRAWDOWN)
_LEADERS = 10


def answer(run: Run) -> Iterator[Block]:
    best, *others = ranked(run)
    cost = "After costs"
    if run.has("sweep"):
        level = [f"{setting(best.figures['cost_bps'])} bps", *_settings(best, of_costs=True)]
        cost = f"Best at {' and '.join(level)}"
    elif others:
        cost = "Best after costs"
    elif run.manifest["kind"] == "holdout":
        cost = "On the holdout, after costs"
    reason = headline(best)
    years = best.verdict.get("years_needed")
    if best.outcome == "not enough evidence" and years and best.verdict["p_adjusted"] > LEVEL:
        span = f"about {plural(max(round(years), 1), 'year')}" if years < 100 else "over a century"
        reason += f" Proving it would take {span} of returns."
    if trade_off := best.verdict.get("trade_off"):
        reason += f" {trade_off}"
    if best.outcome != "pass" and (passed := [s.name for s in others if s.outcome == "pass"]):
        reason += f" With a lower Sharpe, these pass: {listing(passed, 3)}."
    yield Answer(f"{cost}: {described(best)}, {_earned(run, best)}.", best.outcome, reason)


def described(strategy: StrategyView) -> str:
    """Its name, and in a sweep the settings of its best row."""
    chosen = _settings(strategy, of_costs=False)
    return strategy.name + f" ({', '.join(chosen)})" * bool(chosen)


def _settings(strategy: StrategyView, *, of_costs: bool) -> list[str]:
    return [
        f"{short_key(key)} {setting(value)}"
        for key, value in (strategy.verdict["settings"] or {}).items()
        if key != "costs.bps" and is_cost_key(key) == of_costs
    ]


def is_cost_key(key: str) -> bool:
    """A sweep does not choose among the values of such a key. It is judged at one of them."""
    return key == "capital" or key.startswith("costs.")


def short_key(key: str) -> str:
    return key.removeprefix("portfolio.").removeprefix("params.")


def is_under_a_year(run: Run) -> bool:
    """Then growth a year would be a forecast, and not what was earned."""
    year = run.config["evaluation"].get("periods_per_year", 0)
    return bool(run.manifest["study"]["bars"] < 0.95 * year) and not run.has("sweep")


def _earned(run: Run, strategy: StrategyView) -> str:
    own, benchmark = strategy.figures, benchmark_figures(run)
    if own["max_drawdown_net"] == -1:
        return "which lost everything"
    if not own["ann_turnover"] and not own["peak_exposure"]:
        return "which never traded"
    key, span = "cagr", "a year"
    if is_under_a_year(run):
        key, span = "total_return", f"in {plural(run.manifest['study']['bars'], 'bar')}"
    words, whose = f"{percent(own[key])} {span}", "the benchmark's "
    if key in benchmark:
        words, whose = f"{words} against {whose}{percent(benchmark[key])}", ""
    if own["sharpe_net"] is not None:
        words += f", Sharpe {number(own['sharpe_net'])}"
        if "sharpe_net" in benchmark:
            words += f" against {whose}{number(benchmark['sharpe_net'])}"
    return words


def headline_columns(run: Run) -> list[Column]:
    total = Column("total_return", "total\nreturn", percent)
    return [total, *HEADLINE[1:]] if is_under_a_year(run) else [*HEADLINE]


def tiles(run: Run, strategy: StrategyView) -> Tiles:
    own, benchmark = strategy.figures, benchmark_figures(run)
    labels = {"sharpe_net": "Sharpe ratio", "max_drawdown_net": "Deepest drawdown"}
    items = [
        Tile(
            labels.get(column.key, column.title.capitalize()),
            column.show(own[column.key]),
            f"benchmark {column.show(benchmark.get(column.key))}" * (column.key in benchmark),
        )
        for column in headline_columns(run)
    ]
    if None not in (own["ann_return_gross"], own["ann_return_net"]):
        costs = percent(own["ann_return_gross"] - own["ann_return_net"])
        items.append(Tile("Costs a year", costs, f"gross Sharpe {number(own['sharpe_gross'])}"))
    held = own.get("mean_holdings") or 0
    beside = f"{number(held, 0)} holdings" * (held >= 1.5)
    return Tiles([*items, Tile("Turnover a year", percent(own["ann_turnover"], 0), beside)])


def best_tiles(run: Run) -> Iterator[Block]:
    yield tiles(run, ranked(run)[0])


def blank(column: Column) -> Column:
    """For a figure that the benchmark does not have."""
    return replace(column, show=lambda value: "" if value is None else column.show(value))


def leaders(run: Run, most: int = _LEADERS, more: Sequence[Column] = ()) -> Iterator[Block]:
    """The best strategies, and the benchmark."""
    count, place = len(ranked(run)), pl.int_range(pl.len())
    rows = standings(run).filter((place < most) | (place >= count))
    figures = headline_columns(run)
    if run.has("sweep"):  # whose benchmark may have only a Sharpe ratio
        figures = [*map(blank, figures)]
    yield Table(rows, [fmt.STRATEGY, *figures, *map(blank, [fmt.TURNOVER, *more]), fmt.OUTCOME])
    if count > most:
        yield Remark(f"These are the best {most} of {count:,} strategies.")
