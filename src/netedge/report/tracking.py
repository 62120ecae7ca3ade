"""How a portfolio stood beside its benchmark: its tracking error, and how much of it was cash."""

from collections.abc import Iterator

import polars as pl

from netedge.core import formats as fmt
from netedge.core.errors import listing
from netedge.core.formats import Column, percent
from netedge.report.blocks import Block, Remark, Table
from netedge.report.doubts import portfolios
from netedge.report.strategies import ranked, with_rows
from netedge.store.run import Run

_MOSTLY_CASH = 0.5
_FAR_OVER = 1.5
_FIGURES = ("budget", "predicted", "realised")


def _pooled(name: str) -> pl.Expr:
    """Variances add up over bars."""
    return (
        ((pl.col(name) ** 2 * pl.col("bars")).sum() / pl.col("bars").sum()).sqrt().replace(0, None)
    )


def _by(rows: pl.DataFrame, *keys: str | pl.Expr) -> pl.DataFrame:
    return rows.group_by(keys, maintain_order=True).agg(map(_pooled, _FIGURES))


def _columns() -> list[Column]:
    return [Column(name, name, fmt.digits(2, percent)) for name in _FIGURES]


def tracking_error(run: Run) -> Iterator[Block]:
    if not (parts := [rows for _, rows in with_rows(run, "tracking")]):
        return
    table = _by(pl.concat(parts), "strategy")
    reading = "The yearly volatility of the return less the benchmark's, before costs."
    yield Table(table, [fmt.STRATEGY, *_columns()], "Tracking error", reading, wide=False)
    over = table.filter(pl.col("realised") > _FAR_OVER * pl.col("budget"))["strategy"]
    if over.len():
        yield Remark(f"The tracking error of {listing(over)} was far over budget.", is_warning=True)


def tracking_error_by_year(run: Run) -> Iterator[Block]:
    if parts := [rows for _, rows in with_rows(run, "tracking")]:
        year = pl.col("timestamp").dt.year().cast(pl.String).alias("year")
        columns = [fmt.STRATEGY, fmt.text_column("year"), *_columns()]
        title, reading = "Tracking error by year", "Each decision counts in the year it was taken."
        yield Table(_by(pl.concat(parts), "strategy", year), columns, title, reading, wide=False)


def mostly_in_cash(run: Run) -> Iterator[Block]:
    """Such a strategy has less return and less risk than its picks, which is easily misread."""
    invested = {one.name: one.figures.get("mean_exposure") for one in ranked(run)}
    low = {
        name: part for name, part in invested.items() if part is not None and part < _MOSTLY_CASH
    }
    if not low:
        return
    text = "Mostly in cash, with this much invested on average: "
    text += listing(f"{name} {percent(part, int(0 < part < 0.01))}" for name, part in low.items())
    settings = [portfolios(run).get(name, {}) for name in low]
    if any(one.get("rule") == "optimize" and one.get("long_only", True) for one in settings):
        text += (
            ". The optimiser buys only what it expects to repay its risk and costs; with "
            "tracking_error it stays fully invested"
        )
    yield Remark(f"{text}.")
