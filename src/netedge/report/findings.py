"""What a run's summary shows, in sentences that are computed from it."""

from collections.abc import Callable, Iterator
from typing import Any

import polars as pl

from netedge.core.errors import listing
from netedge.core.formats import has_other_costs, moment, number, percent, plural
from netedge.portfolio.exposures import neutral_names
from netedge.portfolio.rule import LACKED_DATA, NOT_ELIGIBLE
from netedge.report.blocks import Block, Bullets, Heading
from netedge.report.doubts import fragilities, portfolios
from netedge.report.strategies import ranked, with_rows
from netedge.store.run import Run

_ENDS = 3
_STOPS = ("stop_loss", "trailing_stop", "take_profit", "max_hold")


def findings(run: Run) -> Iterator[Block]:
    summary = run.table("summary")
    found = [
        *_ranking(summary),
        *_cost_terms(run),
        *_higher_costs(summary),
        *_group_exposure(run),
        *_events(run),
        *(text for one in ranked(run)[1:] for text in fragilities(run, one)),
        *_loadings(run),
        *caveats(summary),
    ]
    if found:
        yield Heading("Findings")
        yield Bullets(found)


def _each(rows: pl.DataFrame, show: Callable[[dict[str, Any]], str]) -> str:
    """Of a long list, both ends: the summary has the rest."""
    each = [f"{row['strategy']} {show(row)}" for row in rows.iter_rows(named=True)]
    if len(each) > 3 * _ENDS:
        each[_ENDS:-_ENDS] = [f"then {len(each) - 2 * _ENDS:,} more"]
    return ", ".join(each)


def _ranking(summary: pl.DataFrame) -> Iterator[str]:
    scored = summary.drop_nulls("ic_mean").sort("ic_mean", descending=True, maintain_order=True)
    if scored.is_empty():
        return
    listed = _each(scored, lambda row: f"{number(row['ic_mean'], 3)} (t {number(row['ic_t'], 1)})")
    unclear = (scored["ic_t"].abs() < 2).fill_null(False).all()
    yield (
        f"Rank correlation of the scores with what followed: {listed}."
        + " None is clearly different from zero." * unclear
    )
    earners = scored.drop_nulls("sharpe_net").sort(
        "sharpe_net", descending=True, maintain_order=True
    )
    if earners.height > 1 and earners["ic_mean"][0] != scored["ic_mean"][0]:
        ranker, earner = scored.row(0, named=True), earners.row(0, named=True)
        yield (
            f"Ranking best is not earning most: {ranker['strategy']} ranks best and has a Sharpe "
            f"ratio of {number(ranker['sharpe_net'])}, while {earner['strategy']} has "
            f"{number(earner['sharpe_net'])}."
        )


def _cost_terms(run: Run) -> Iterator[str]:
    if not has_other_costs(run.config):
        return
    a_year = pl.selectors.starts_with("cost").mean() * run.config["evaluation"]["periods_per_year"]
    costs = run.table("returns").group_by("strategy", maintain_order=True).agg(a_year)
    for row in costs.iter_rows(named=True):
        name, total = row.pop("strategy"), row.pop("cost")
        terms = ", ".join(f"{key.removeprefix('cost_')} {percent(v, 2)}" for key, v in row.items())
        yield f"Costs a year of {name}, {percent(total, 2)} of equity: {terms}."
    is_sized = {"cost_impact", "cost_commission"} & set(costs.columns)
    if is_sized and "equity" not in run.table("returns"):  # as format 1 sized them
        yield f"Trades are sized at a constant capital of {run.config['capital']:,.0f}."


def _group_exposure(run: Run) -> Iterator[str]:
    """Said of the strategies that control it. The table has it for all."""
    for name, portfolio in portfolios(run).items():
        if not (portfolio.keys() & {"neutral", "max_group_weight"} and run.has("group_exposure")):
            continue
        rows = run.table("group_exposure").filter(strategy=name).drop_nulls("group")
        named = neutral_names(portfolio.get("group") or portfolio.get("neutral"))
        if named:
            rows = rows.filter(by=next((name for name in named if name in rows["by"]), ""))
        means = rows.group_by("group", maintain_order=True).agg(pl.mean("long", "short"))
        largest = means.sort(pl.col("short") - pl.col("long"), maintain_order=True)
        sides = (
            f"{group} {percent(long, 0)}" + f" / {percent(short, 0)}" * (short < 0)
            for group, long, short in largest.iter_rows()
        )
        if rows.height:
            yield f"Mean exposure of {name} by {rows['by'][0]}, after trading: {listing(sides, 8)}."


def _events(run: Run) -> Iterator[str]:
    for one, rows in with_rows(run, "events"):
        counts = dict(rows["event"].value_counts().iter_rows())
        if stops := [f"{kind} {counts[kind]:,}" for kind in _STOPS if kind in counts]:
            yield f"Positions of {one.name} that were stopped: {', '.join(stops)}."
        if (lacking := rows.filter(event=LACKED_DATA)["timestamp"]).len():
            yield (
                f"On {plural(len(lacking), 'decision')}, {one.name} passed over symbols that "
                f"lacked the history, size or group that it needs: {listing(lacking, 3)}."
            )
        if (refused := rows.filter(event=NOT_ELIGIBLE)["timestamp"]).len():
            yield (
                f"On {plural(len(refused), 'decision')}, {one.name} asked for symbols that were "
                "outside the universe or had no price, and did not get them: "
                f"{listing(refused, 3)}."
            )


def _loadings(run: Run) -> Iterator[str]:
    for one, table in with_rows(run, "factor_loadings"):
        alpha, *factors = table.to_dicts()
        listed = ", ".join(f"{row['term']} {number(row['estimate'])}" for row in factors)
        yield (
            f"{one.name} against the factors, {alpha['n_periods']:,} periods to "
            f"{moment(alpha['end'])}: alpha {percent(alpha['ann_alpha'])} a year "
            f"(t {number(alpha['t'], 1)}); {listed}."
        )


def _higher_costs(summary: pl.DataFrame) -> Iterator[str]:
    charged = summary.filter(pl.col("ann_return_net") != pl.col("ann_return_gross"))
    if charged.is_empty():
        return
    # Returns that never vary have no Sharpe ratio, but can earn.
    earned = pl.coalesce("sharpe_gross", "ann_return_gross") > 0
    left, left_at_2x = (
        pl.coalesce(f"sharpe_net{level}", f"ann_return_net{level}", 0) for level in ("", "_2x")
    )
    gone = charged.filter(earned, left_at_2x <= 0).with_columns(left=left)
    for rows, words in ((gone["left"] <= 0, "as charged"), (gone["left"] > 0, "if doubled")):
        if (names := gone["strategy"].filter(rows)).len():
            yield f"Costs {words} take the whole return of {listing(names)}."


def caveats(summary: pl.DataFrame) -> Iterator[str]:
    """What a reader of these rows must know: why figures are undefined, and leverage."""
    notes = summary.drop_nulls("notes").filter(
        pl.col("notes") != "IC is undefined: it has no scores."
    )
    grouped = notes.group_by("notes", maintain_order=True).agg(
        pl.col("strategy").unique(maintain_order=True), pl.len()
    )
    for note, names, count in grouped.head(8).iter_rows():
        some = count < summary["strategy"].is_in(names).sum()  # of a sweep's rows
        yield f"{plural(count, 'row')} of " * some + f"{listing(names)}: {note}"
    peaks = summary.group_by("strategy", maintain_order=True).agg(pl.col("peak_exposure").max())
    if (peaks := peaks.filter(pl.col("peak_exposure") > 1.005)).height:
        yield f"Peak gross exposure: {_each(peaks, lambda row: percent(row['peak_exposure'], 0))}."
