"""How a strategy's scores fared, whatever its rule made of them."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from netedge.core.arrays import Floats, Ints
from netedge.features.labels import forward_returns
from netedge.stats.inference import overlap
from netedge.stats.ranking import IC_MIN_SYMBOLS, information_coefficient
from netedge.stats.series import Estimate
from netedge.stats.strata import Strata, cumulative
from netedge.stats.stretch import Calls
from netedge.studies.backtest.outcome import Outcome
from netedge.studies.backtest.result import Result
from netedge.studies.backtest.study import Study

ROLLING_IC = 12
"""Rebalances in the rolling mean."""
_HORIZON_MULTIPLES = (1, 2, 3, 6, 12)


def calls_of(result: Result) -> Calls:
    outcome, study = result.outcome, result.outcome.study
    scores, decisions = outcome.scores[0], outcome.decisions
    n_groups = study.experiment.scorecard.groups
    autocorrelation = np.full(len(scores), np.nan)
    if _is_ranked(outcome, min(n_groups, IC_MIN_SYMBOLS)):
        autocorrelation[1:] = information_coefficient(scores[1:], scores[:-1])
        strata = Strata.of(scores, _until_next_fill(outcome), n_groups)
    else:
        strata = Strata.none(len(scores))
    return Calls(
        bars=decisions - outcome.bars[0],
        scores=_centred(result),
        labels=outcome.labels,
        ic=outcome.ic[0],
        autocorrelation=autocorrelation,
        strata=strata,
        overlap=overlap(decisions, study.purge),
    )


def _is_ranked(outcome: Outcome, least: int = IC_MIN_SYMBOLS) -> bool:
    return outcome.scores.shape[-1] >= least and not np.isnan(outcome.scores).all()


def _centred(result: Result) -> Floats:
    """The scores, less 0.5 wherever they are probabilities."""
    scores, decisions = result.outcome.scores[0], result.outcome.decisions
    is_probability = np.zeros(len(decisions), bool)
    for stint in result.plan.stints:
        if stint.variants[0].signal.is_probability:
            bars = stint.bars or range(result.outcome.study.panel.n_bars)
            is_probability |= (decisions >= bars.start) & (decisions < bars.stop)
    centred: Floats = scores - 0.5 * is_probability[:, None] if is_probability.any() else scores
    return centred


def _until_next_fill(outcome: Outcome) -> Floats:
    """(decisions, symbols) the return from each decision's fill to the next one's, or the end."""
    earned = np.full(outcome.scores.shape[1:], np.nan)
    for market in (ledger.market for ledger in outcome.ledgers):
        first, stop = np.searchsorted(outcome.decisions, [market.bars.start, market.bars.stop])
        rows = market.fill_row[outcome.decisions[first:stop] - market.bars.start]
        rows = np.append(rows[rows >= 0], market.final_row)  # dropped orders are the last ones
        prices = market.quotes[rows] * market.account[rows, None]
        held = np.where(market.tradable[rows[:-1]], prices[1:] / prices[:-1] - 1, np.nan)
        earned[first : first + len(held)] = held
    return earned


def ranking_table(times: pl.Series, calls: Calls) -> pl.DataFrame | None:
    """A row for each decision at which something was ranked. `times` has one for each bar."""
    series = {"ic": calls.ic, "autocorrelation": calls.autocorrelation}
    spread = calls.strata.top_minus_bottom
    if all(np.isnan(values).all() for values in (*series.values(), spread)):
        return None
    rolling, known = np.full(len(calls.ic), np.nan), np.flatnonzero(~np.isnan(calls.ic))
    rolling[known] = pl.Series(calls.ic[known]).rolling_mean(ROLLING_IC).to_numpy()
    return pl.DataFrame(
        {
            "timestamp": times.gather(calls.bars),
            **series,
            "rolling_ic": rolling,
            "top_minus_bottom": spread,
            "cumulative_top_minus_bottom": cumulative(spread),
        }
    )


def groups_table(times: pl.Series, bars: Ints, strata: Strata) -> pl.DataFrame:
    """A row for each group in each period that has any. `bars` are their places in `times`."""
    periods = np.flatnonzero(strata.counts.any(axis=1))
    n_groups = strata.counts.shape[1]
    return pl.DataFrame(
        {
            "timestamp": times.gather(np.repeat(bars[periods], n_groups)),
            "group": np.tile(np.arange(1, n_groups + 1), len(periods)),
            "count": strata.counts[periods].ravel(),
            "return": strata.returns[periods].ravel(),
            "cumulative": cumulative(strata.returns[periods]).ravel(),
        }
    )


def decay_table(study: Study, results: Sequence[Result]) -> pl.DataFrame:
    """Each strategy's mean IC against plain forward returns of several lengths."""
    label, ranked = study.experiment.label, [r for r in results if _is_ranked(r.outcome)]
    horizon = label.horizon or 1
    horizons = study.experiment.scorecard.horizons or [horizon * n for n in _HORIZON_MULTIPLES]
    bars, (delay, at_open) = study.validation, study.label_start
    panel = study.panel.window(bars)

    rows = []
    for length in sorted({n for n in horizons if ranked and n + delay < len(bars)}):
        ahead = forward_returns(panel, length, delay, at_open=at_open)
        for result in ranked:
            decisions, scores = result.outcome.decisions, result.outcome.scores[0]
            series = information_coefficient(scores, ahead[decisions - bars.start])
            if (ic := Estimate.of(series, overlap(decisions, length + delay))).periods:
                rows.append((result.name, length, ic.mean, ic.t_nw, ic.periods))
    order = {result.name: place for place, result in enumerate(ranked)}
    rows.sort(key=lambda row: order[row[0]])
    return pl.DataFrame(rows, ["strategy", "horizon", "ic_mean", "ic_t", "n_periods"], orient="row")
