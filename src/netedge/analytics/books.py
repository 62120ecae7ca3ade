"""What a book's members did by themselves, and what trading them in one account saved."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from netedge.backtest.result import Result
from netedge.core.arrays import Floats
from netedge.metrics.performance import Performance
from netedge.metrics.registry import METRICS

_MEMBER_METRICS = ("cagr", "sharpe_net", "ann_vol", "ann_turnover")


def book_tables(results: Sequence[Result]) -> dict[str, pl.DataFrame]:
    if not (books := [result for result in results if result.members]):
        return {}
    makers = {"members": _members, "member_correlations": _correlations, "netting": _netting}
    return {name: pl.concat(map(make, books)).fill_nan(None) for name, make in makers.items()}


def _shares(book: Result) -> Floats:
    """(members, bars). Those of a tuned book change with the fold."""
    names, bars = [member.name for member in book.members], book.simulation.bars
    shares = np.zeros((len(names), len(bars)))
    for segment in book.schedule.segments:
        own = np.searchsorted(bars, segment.own(bars))
        for member in segment.variants[0].members:
            shares[names.index(member.name), own] = member.share
    return shares


def _members(book: Result) -> pl.DataFrame:
    figures = {
        name: [METRICS[name].of(member.performance)[0] for member in book.members]
        for name in _MEMBER_METRICS
    }
    named = {"strategy": book.name, "member": [member.name for member in book.members]}
    return pl.DataFrame({**named, "share": _shares(book).mean(axis=1), **figures})


def _correlations(book: Result) -> pl.DataFrame:
    """Of net returns above cash. Missing for a member that stayed in cash."""
    names = [member.name for member in book.members]
    returns = np.array([member.performance.excess[0] for member in book.members])
    varies = np.array([m.performance.excess_moments.deviation[0] > 0 for m in book.members])
    with np.errstate(all="ignore"):
        correlations = np.where(np.outer(varies, varies), np.corrcoef(returns), np.nan)
    return pl.DataFrame(
        {
            "strategy": book.name,
            "member": np.repeat(names, len(names)),
            "other": np.tile(names, len(names)),
            "correlation": correlations.ravel(),
        }
    )


def _netting(book: Result) -> pl.DataFrame:
    """Yearly shares of equity: the members' own at their shares of the book, and the book's."""
    a_year, sizes = book.performance.periods_per_year, np.abs(_shares(book))
    members = np.array([_turnover_and_cost(member.performance) for member in book.members])
    turnover_apart, cost_apart = (sizes[:, None] * members).sum(axis=0).mean(axis=1) * a_year
    turnover, cost = _turnover_and_cost(book.performance).mean(axis=1) * a_year
    return pl.DataFrame(
        {
            "strategy": [book.name],
            "turnover_apart": turnover_apart,
            "turnover": turnover,
            "cost_apart": cost_apart,
            "cost": cost,
            "cost_saved": cost_apart - cost,
        }
    )


def _turnover_and_cost(performance: Performance) -> Floats:
    """(2, bars)"""
    return np.array([performance.before_costs.traded[0] / 2, performance.cost[0]])
