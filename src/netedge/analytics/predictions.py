"""How a strategy's scores fared, whatever its rule made of them."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from netedge.backtest.result import Result
from netedge.backtest.simulation import Simulation
from netedge.backtest.study import Study
from netedge.core.arrays import Floats, Ints
from netedge.features.labels import forward_returns
from netedge.metrics.subperiod import Predictions
from netedge.stats.inference import overlap
from netedge.stats.quantiles import QuantilePortfolios, cumulative
from netedge.stats.ranking import IC_MIN_SYMBOLS, information_coefficient
from netedge.stats.series import Estimate

ROLLING_IC = 12
"""Rebalances in the rolling mean."""
_HORIZON_MULTIPLES = (1, 2, 3, 6, 12)


def predictions_of(result: Result) -> Predictions:
    simulation, study = result.simulation, result.simulation.study
    scores, decisions = simulation.scores[0], simulation.decisions
    n_groups = study.experiment.scorecard.groups
    autocorrelation = np.full(len(scores), np.nan)
    if _is_ranked(simulation, min(n_groups, IC_MIN_SYMBOLS)):
        autocorrelation[1:] = information_coefficient(scores[1:], scores[:-1])
        quantiles = QuantilePortfolios.of(scores, _until_next_fill(simulation), n_groups)
    else:
        quantiles = QuantilePortfolios.none(len(scores))
    return Predictions(
        bars=np.searchsorted(simulation.bars, decisions + study.panel.from_forward_returns).clip(
            max=len(simulation.bars) - 1
        ),
        scores=_centred(result),
        labels=simulation.labels,
        ic=simulation.ic[0],
        autocorrelation=autocorrelation,
        quantiles=quantiles,
        overlap=overlap(decisions, study.purge),
    )


def _is_ranked(simulation: Simulation, least: int = IC_MIN_SYMBOLS) -> bool:
    return simulation.scores.shape[-1] >= least and not np.isnan(simulation.scores).all()


def _centred(result: Result) -> Floats:
    """The scores, less 0.5 wherever they are probabilities."""
    scores, decisions = result.simulation.scores[0], result.simulation.decisions
    is_probability = np.zeros(len(decisions), bool)
    for segment in result.schedule.segments:
        if segment.variants[0].signal.is_probability:
            bars = segment.bars or range(result.simulation.study.panel.n_bars)
            is_probability |= (decisions >= bars.start) & (decisions < bars.stop)
    centred: Floats = scores - 0.5 * is_probability[:, None] if is_probability.any() else scores
    return centred


def _until_next_fill(simulation: Simulation) -> Floats:
    """(decisions, symbols) the return from each decision's fill to the next one's, or the end."""
    earned = np.full(simulation.scores.shape[1:], np.nan)
    study, execution = simulation.study, simulation.study.experiment.execution
    for window in (window.bars for window in simulation.windows):
        market, panel = study.market(window), study.panel.window(window)
        first, stop = np.searchsorted(simulation.decisions, [window.start, window.stop])
        bars = simulation.decisions[first:stop]
        bars = bars[market.later(bars, execution.delay) <= market.last_order_bar]
        rows, values = market.later(bars, execution.bars_to_fill) - window.start, panel.last_value
        prices = values[np.append(rows, -1)]
        if execution.fill == "next_open":
            opens = panel.fields["open"][rows]
            np.copyto(prices[:-1], opens, where=panel.priced[rows] & (opens > 0))
        held = np.where(panel.priced[rows], prices[1:] / prices[:-1] - 1, np.nan)
        earned[first : first + len(held)] = held
    return earned


def ranking_table(times: pl.Series, predictions: Predictions) -> pl.DataFrame | None:
    """A row for each decision at which something was ranked. `times` has one for each bar."""
    series = {"ic": predictions.ic, "autocorrelation": predictions.autocorrelation}
    spread = predictions.quantiles.top_minus_bottom
    if all(np.isnan(values).all() for values in (*series.values(), spread)):
        return None
    rolling, known = np.full(len(predictions.ic), np.nan), np.flatnonzero(~np.isnan(predictions.ic))
    rolling[known] = pl.Series(predictions.ic[known]).rolling_mean(ROLLING_IC).to_numpy()
    return pl.DataFrame(
        {
            "timestamp": times.gather(predictions.bars),
            **series,
            "rolling_ic": rolling,
            "top_minus_bottom": spread,
            "cumulative_top_minus_bottom": cumulative(spread),
        }
    )


def groups_table(times: pl.Series, bars: Ints, quantiles: QuantilePortfolios) -> pl.DataFrame:
    """A row for each group in each period that has any. `bars` are their places in `times`."""
    periods = np.flatnonzero(quantiles.counts.any(axis=1))
    n_groups = quantiles.counts.shape[1]
    return pl.DataFrame(
        {
            "timestamp": times.gather(np.repeat(bars[periods], n_groups)),
            "group": np.tile(np.arange(1, n_groups + 1), len(periods)),
            "count": quantiles.counts[periods].ravel(),
            "return": quantiles.returns[periods].ravel(),
            "cumulative": cumulative(quantiles.returns[periods]).ravel(),
        }
    )


def decay_table(study: Study, results: Sequence[Result]) -> pl.DataFrame:
    """Each strategy's mean IC against plain forward returns of several lengths."""
    label, ranked = study.experiment.label, [r for r in results if _is_ranked(r.simulation)]
    horizon = label.horizon or 1
    horizons = study.experiment.scorecard.horizons or [horizon * n for n in _HORIZON_MULTIPLES]
    bars, (delay, at_open) = study.validation, study.label_start
    panel = study.panel.window(bars)

    rows = []
    for length in sorted({n for n in horizons if ranked and n + delay < len(bars)}):
        for result in ranked:
            decisions, scores = result.simulation.decisions, result.simulation.scores[0]
            ahead = forward_returns(panel, decisions - bars.start, length, delay, at_open=at_open)
            series = information_coefficient(scores, ahead)
            if (ic := Estimate.of(series, overlap(decisions, length + delay))).periods:
                rows.append((result.name, length, ic.mean, ic.t_nw, ic.periods))
    order = {result.name: place for place, result in enumerate(ranked)}
    rows.sort(key=lambda row: order[row[0]])
    return pl.DataFrame(rows, ["strategy", "horizon", "ic_mean", "ic_t", "n_periods"], orient="row")
