"""What a run's summary shows, in sentences that are computed from it."""

from collections.abc import Callable, Iterator
from typing import Any

import polars as pl

from netedge.core.errors import listing
from netedge.core.formats import bps, has_other_costs, number, percent, plural
from netedge.data.samples.markets import SURVIVORS_ONLY, has_survivors_only
from netedge.portfolio.rule import FAILED_SOLVE, LACKED_DATA
from netedge.store.run import Run

_OTHER_CUTS = {"quantile", "min_score"}
_ENDS = 3


def findings(run: Run) -> list[str]:
    summary = run.table("summary")
    return [
        *_ranking(summary),
        *_trading(summary, all_terms=has_other_costs(run.config)),
        *_cost_terms(run),
        *_higher_costs(summary),
        *_group_exposure(run),
        *_events(run),
        *caveats(run, summary),
    ]


def _each(rows: pl.DataFrame, show: Callable[[dict[str, Any]], str]) -> str:
    """Of a long list, both ends: the summary has the rest."""
    each = [f"{row['strategy']} {show(row)}" for row in rows.iter_rows(named=True)]
    if len(each) > 3 * _ENDS:
        each[_ENDS:-_ENDS] = [f"then {len(each) - 2 * _ENDS:,} more"]
    return ", ".join(each)


def _ranking(summary: pl.DataFrame) -> Iterator[str]:
    ranked = summary.drop_nulls("ic_mean").sort("ic_mean", descending=True, maintain_order=True)
    if ranked.is_empty():
        return
    listed = _each(ranked, lambda row: f"{number(row['ic_mean'], 3)} (t {number(row['ic_t'], 1)})")
    unclear = (ranked["ic_t"].abs() < 2).fill_null(False).all()
    yield f"Mean IC by signal: {listed}." + " None is clearly different from zero." * unclear
    earners = summary.drop_nulls("sharpe_net").sort(
        "sharpe_net", descending=True, maintain_order=True
    )
    if earners.height < 2 or (ranked.height > 1 and ranked["ic_mean"].n_unique() == 1):
        return  # one signal, traded in several ways
    ranker, earner = ranked.row(0, named=True), earners.row(0, named=True)
    if ranker["ic_mean"] == earner["ic_mean"]:
        yield (
            f"{earner['strategy']} has both the best IC and the best net Sharpe "
            f"({number(earner['sharpe_net'])})."
        )
    else:
        yield (
            f"The best IC is not the best net Sharpe: {ranker['strategy']} ranks best and earns "
            f"{number(ranker['sharpe_net'])}, while {earner['strategy']} earns "
            f"{number(earner['sharpe_net'])}."
        )


def _trading(summary: pl.DataFrame, *, all_terms: bool) -> Iterator[str]:
    by_turnover = summary.sort("ann_turnover", maintain_order=True)
    listed = _each(by_turnover, lambda row: percent(row["ann_turnover"], 0))
    yield f"Turnover a year, lowest first: {listed}."
    rows = by_turnover.drop_nulls(["sharpe_gross", "sharpe_net"])
    if (rows["sharpe_gross"] != rows["sharpe_net"]).any():
        listed = _each(rows, lambda row: number(row["sharpe_gross"] - row["sharpe_net"], 3))
        yield f"Sharpe given up to costs: {listed}."
    if (rows := by_turnover.drop_nulls("breakeven_bps")).height:
        together = ", all terms together" * all_terms
        yield f"Break-even cost a side{together}: {_each(rows, _breakeven)}."


def _breakeven(row: dict[str, Any]) -> str:
    if row["breakeven_bps"] <= 0:
        return "none (it loses before costs)"
    lead = row["breakeven_vs_benchmark_bps"]
    beside = (
        f"lead over the benchmark gone at {bps(lead)}"
        if lead >= 0.05
        else "no lead over the benchmark"
    )
    return f"{bps(row['breakeven_bps'])} bps ({beside})"


def _cost_terms(run: Run) -> Iterator[str]:
    if not has_other_costs(run.config):
        return
    a_year = pl.selectors.starts_with("cost").mean() * run.config["evaluation"]["periods_per_year"]
    costs = run.table("returns").group_by("strategy", maintain_order=True).agg(a_year)
    for row in costs.iter_rows(named=True):
        name, total = row.pop("strategy"), row.pop("cost")
        terms = ", ".join(f"{key.removeprefix('cost_')} {percent(v, 2)}" for key, v in row.items())
        yield f"Costs a year of {name}, {percent(total, 2)} of equity: {terms}."
    if {"cost_impact", "cost_commission"} & set(costs.columns):
        yield f"Trades are sized at a constant capital of {run.config['capital']:,.0f}."


def _portfolios(run: Run) -> dict[str, dict[str, Any]]:
    strategies = run.config["strategies"].items()
    return {name: run.config["portfolio"] | own.get("portfolio", {}) for name, own in strategies}


def _group_exposure(run: Run) -> Iterator[str]:
    """Said of the strategies that control it. The table has it for all."""
    for name, portfolio in _portfolios(run).items():
        if not (portfolio.keys() & {"neutral", "max_group_weight"} and run.has("group_exposure")):
            continue
        rows = run.table("group_exposure").filter(strategy=name).drop_nulls("group")
        if by := portfolio.get("group") or portfolio.get("neutral"):
            rows = rows.filter(by=by)
        means = rows.group_by("group", maintain_order=True).agg(pl.mean("long", "short"))
        largest = means.sort(pl.col("short") - pl.col("long"), maintain_order=True)
        sides = (
            f"{group} {percent(long, 0)}" + f" / {percent(short, 0)}" * (short < 0)
            for group, long, short in largest.iter_rows()
        )
        if rows.height:
            yield f"Mean exposure of {name} by {rows['by'][0]}, after trading: {listing(sides, 8)}."


def _events(run: Run) -> Iterator[str]:
    if not run.has("events"):
        return
    for (name,), rows in run.table("events").group_by("strategy", maintain_order=True):
        stops = rows.drop_nulls("symbol").group_by("event").len().sort("event")
        if stops.height:
            counts = ", ".join(f"{kind} {count:,}" for kind, count in stops.iter_rows())
            yield f"Positions of {name} that were stopped: {counts}."
        if (lacking := rows.filter(event=LACKED_DATA)["timestamp"]).len():
            yield (
                f"On {plural(len(lacking), 'decision')}, {name} passed over symbols that lacked "
                f"the history, size or group that it needs: {listing(lacking, 3)}."
            )
        if (failed := rows.filter(event=FAILED_SOLVE)["timestamp"]).len():
            yield (
                f"The solver failed on {plural(len(failed), 'decision')} of {name}, which kept its "
                f"holdings there: {listing(failed, 3)}."
            )


def _higher_costs(summary: pl.DataFrame) -> Iterator[str]:
    charged = summary.filter(pl.col("ann_return_net") != pl.col("ann_return_gross"))
    if charged.is_empty():
        return
    listed = _each(
        charged, lambda row: f"{number(row['sharpe_net_2x'])} and {number(row['sharpe_net_3x'])}"
    )
    yield f"Net Sharpe of the same trades at 2x and 3x the costs: {listed}."
    # Returns that never vary have no Sharpe ratio, but can have an edge.
    had_edge = pl.coalesce("sharpe_gross", "ann_return_gross") > 0
    left, left_at_2x = (
        pl.coalesce(f"sharpe_net{level}", f"ann_return_net{level}", 0) for level in ("", "_2x")
    )
    for row in charged.filter(had_edge, left_at_2x <= 0).with_columns(left=left).to_dicts():
        already = ", and already at 1x" * (row["left"] <= 0)
        yield f"The edge of {row['strategy']} is gone at 2x its costs{already}."


def caveats(run: Run, summary: pl.DataFrame) -> Iterator[str]:
    """What a reader of these rows must know: undefined figures, and rules without effect."""
    config, most = run.config, run.manifest["study"]["most_eligible"]
    swept = run.manifest.get("sweep", {}).get("grid", {})
    if any(map(has_survivors_only, run.manifest["inputs"])):
        yield SURVIVORS_ONLY
    everything, portfolios = [], _portfolios(run)
    for name, strategy in config["strategies"].items():
        portfolio = portfolios[name]
        varied = "portfolio.n" in swept | strategy.get("tune", {}).get("grid", {})
        only_n = (
            portfolio.get("weighting", "equal") == "equal" and not portfolio.keys() & _OTHER_CUTS
        )
        if portfolio["rule"] == "top_n" and portfolio.get("n", 0) >= most and only_n and not varied:
            everything.append(name)
    if everything:
        yield (
            f"n covers every symbol (at most {most} are eligible), so these hold everything "
            f"and their ranking has no effect: {', '.join(everything)}."
        )
    notes = summary.drop_nulls("notes").filter(
        pl.col("notes") != "IC is undefined: it has no scores."
    )
    grouped = notes.group_by("notes", maintain_order=True).agg(
        pl.col("strategy").unique(maintain_order=True), pl.len()
    )
    for note, names, count in grouped.head(8).iter_rows():
        some = count < summary["strategy"].is_in(names).sum()  # of a sweep's rows
        yield f"{plural(count, 'row')} of " * some + f"{', '.join(names)}: {note}"
    peaks = summary.group_by("strategy", maintain_order=True).agg(pl.col("peak_exposure").max())
    if (peaks := peaks.filter(pl.col("peak_exposure") > 1.005)).height:
        yield f"Peak gross exposure: {_each(peaks, lambda row: percent(row['peak_exposure'], 0))}."
