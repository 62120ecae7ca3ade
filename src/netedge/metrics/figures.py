"""The scorecard's figures. A new one is one entry in `FIGURES`, and its formula in the docs.

Those that the summary has too are taken from `METRICS`, so that a fold and the whole agree.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from operator import attrgetter
from statistics import NormalDist
from typing import Any, Literal

import numpy as np

from netedge.metrics.registry import METRICS
from netedge.metrics.subperiod import Subperiod
from netedge.stats import returns
from netedge.stats.inference import sharpe_variance_factor
from netedge.stats.quantiles import cumulative
from netedge.stats.series import mean, ratio

Unit = Literal["count", "money", "fraction", "number", "bars", "years", "time", "flag"]
"""A fraction is shown in percent. A time is computed as a bar, and saved as its timestamp."""


@dataclass(frozen=True)
class Figure:
    label: str
    unit: Unit
    compute: Callable[[Subperiod], Any]
    """Gives None or NaN where it is undefined."""
    why_undefined: str = "it is too large to state"
    void_on_ruin: bool = False
    section: str = ""


_FLAT = "the returns do not vary"
_NO_TRIPS = "no round trip ended"
_NO_FALL = "equity never fell, or is too large to state"
_NO_CALLS = "no score has a label that resolved"
_ONE_WAY = "all calls, or all labels, go one way"
_FEW = "too few symbols have scores that differ, or too few labels resolved"
_NO_BENCHMARK = "the benchmark does not vary"


def _metric(name: str, label: str, unit: Unit, why_undefined: str = _FLAT) -> dict[str, Figure]:
    void = METRICS[name].void_on_ruin is not None
    return {
        name: Figure(label, unit, lambda s: METRICS[name].of(s.performance)[0], why_undefined, void)
    }


def _mean_return(s: Subperiod, sign: int) -> float:
    return mean(np.extract(sign * s.trips.net_return > 0, s.trips.net_return))


def _profit_factor(s: Subperiod) -> float:
    return ratio(np.maximum(s.trips.pnl, 0).sum(), -np.minimum(s.trips.pnl, 0).sum())


def _drawdown_bar(place: int) -> Callable[[Subperiod], int | None]:
    def bar(s: Subperiod) -> int | None:
        found = s.drawdown[place] if s.drawdown else None
        return None if found is None else s.first + max(found, 0)

    return bar


def _drawdown_length(s: Subperiod) -> int | None:
    if not s.drawdown:
        return None
    peak, _, recovery = s.drawdown
    return (len(s.net) - 1 if recovery is None else recovery) - peak


def _sharpe_bound(s: Subperiod, sign: int) -> float:
    variance = ratio(sharpe_variance_factor(*s.sharpe_moments).item(), len(s.net) - 1)
    margin = NormalDist().inv_cdf((1 + s.confidence) / 2) * math.sqrt(max(variance, 0))
    return float((s.sharpe_moments[0] + sign * margin) * s.performance.periods_per_year**0.5)


def track_record(
    sharpe: Any, skew: Any, kurtosis: Any, confidence: float, hurdle: float = 0.0
) -> float:
    """The bars that it takes for a Sharpe ratio a bar to be above `hurdle` with this confidence."""
    if not sharpe > hurdle:
        return math.nan
    z = NormalDist().inv_cdf(confidence)
    return float(1 + sharpe_variance_factor(sharpe, skew, kurtosis) * (z / (sharpe - hurdle)) ** 2)


def _min_track_record(s: Subperiod) -> float:
    return track_record(*s.sharpe_moments, s.confidence) / s.performance.periods_per_year


def _top_minus_bottom(s: Subperiod) -> float | None:
    spread = s.predictions.quantiles.top_minus_bottom
    return None if np.isnan(spread).all() else float(cumulative(spread)[-1])


def _direction(name: str, label: str, unit: Unit, why_undefined: str) -> dict[str, Figure]:
    return {name: Figure(label, unit, attrgetter(f"direction.{name}"), why_undefined)}


_SECTIONS: dict[str, dict[str, Figure]] = {
    "Size": {
        "mean_holdings": Figure("Mean holdings", "number", lambda s: s.account.holdings.mean()),
        "max_holdings": Figure("Most holdings", "count", lambda s: s.account.holdings.max()),
        "mean_aum": Figure("Mean assets", "money", lambda s: s.account.equity.mean()),
        "mean_exposure": Figure(
            "Mean gross exposure", "fraction", lambda s: s.performance.before_costs.exposure.mean()
        ),
        **_metric("peak_exposure", "Peak gross exposure", "fraction"),
        "time_in_market": Figure(
            "Time in the market", "fraction", lambda s: (s.account.holdings > 0).mean()
        ),
        "mean_holding_bars": Figure(
            "Mean holding period",
            "bars",
            lambda s: ratio(s.trips.bars_held.sum(), len(s.trips.side)),
            _NO_TRIPS,
        ),
        **_metric("ann_turnover", "Turnover a year", "fraction"),
    },
    "Return": {
        "total_return": Figure("Total return", "fraction", lambda s: returns.total_return(s.net)),
        "pnl": Figure("PnL", "money", lambda s: s.account.pnl.sum()),
        "fees": Figure("Fees paid", "money", lambda s: s.account.fees.sum()),
        "interest": Figure("Interest on cash", "money", lambda s: s.account.interest.sum()),
        **_metric("ann_return_net", "Mean return a year", "fraction"),
        **_metric("cagr", "Compound growth a year", "fraction", "it is too large to state"),
    },
    "Trades": {
        "n_trades": Figure("Round trips", "count", lambda s: len(s.trips.side)),
        "n_open_trades": Figure("Still open", "count", lambda s: s.trips.is_open.sum()),
        "win_rate": Figure(
            "Win rate",
            "fraction",
            lambda s: ratio((s.trips.net_return > 0).sum(), len(s.trips.side)),
            _NO_TRIPS,
        ),
        "mean_win": Figure(
            "Mean return of wins", "fraction", lambda s: _mean_return(s, 1), "no round trip won"
        ),
        "mean_loss": Figure(
            "Mean return of losses", "fraction", lambda s: _mean_return(s, -1), "no round trip lost"
        ),
        "profit_factor": Figure("Profit factor", "number", _profit_factor, "no round trip lost"),
    },
    "Risk": {
        **_metric("ann_vol", "Volatility", "fraction", "it takes two bars"),
        **_metric("max_drawdown_net", "Greatest drawdown", "fraction", "equity is too large"),
        "drawdown_peak": Figure("Its peak", "time", _drawdown_bar(0), _NO_FALL),
        "drawdown_trough": Figure("Its trough", "time", _drawdown_bar(1), _NO_FALL),
        "drawdown_recovery": Figure(
            "Its recovery", "time", _drawdown_bar(2), "no fall was made good by the end"
        ),
        "drawdown_bars": Figure("Its length", "bars", _drawdown_length, _NO_FALL),
        "skew": Figure("Skew", "number", lambda s: s.shape[0], _FLAT),
        "kurtosis": Figure("Kurtosis (normal is 3)", "number", lambda s: s.shape[1], _FLAT),
        "value_at_risk": Figure("Value at risk a bar", "fraction", lambda s: s.tail[0]),
        "expected_shortfall": Figure("Expected shortfall a bar", "fraction", lambda s: s.tail[1]),
    },
    "Ratios": {
        **_metric("sharpe_gross", "Sharpe before costs", "number"),
        **_metric("sharpe_net", "Sharpe", "number"),
        "sharpe_low": Figure(
            "Sharpe, lower bound", "number", lambda s: _sharpe_bound(s, -1), _FLAT, True
        ),
        "sharpe_high": Figure(
            "Sharpe, upper bound", "number", lambda s: _sharpe_bound(s, 1), _FLAT, True
        ),
        **_metric("sortino", "Sortino", "number", "no bar lost money"),
        **_metric("calmar", "Calmar", "number", "there is no drawdown, or no growth rate"),
        **_metric(
            "information_ratio", "Information ratio", "number", "the returns are the benchmark's"
        ),
        **_metric("psr", "Probabilistic Sharpe", "fraction"),
        "min_track_record": Figure(
            "Minimum track record",
            "years",
            _min_track_record,
            "the Sharpe ratio is not above zero",
            True,
        ),
        **_metric("alpha", "Alpha a year", "fraction", _NO_BENCHMARK),
        "alpha_t": Figure(
            "Alpha's t",
            "number",
            lambda s: s.capm.t[0] if s.capm else None,
            "the benchmark explains all of the returns, or does not vary",
            True,
        ),
        **_metric("beta", "Beta", "number", _NO_BENCHMARK),
    },
    "Direction": {
        "n_calls": Figure("Calls", "count", lambda s: s.direction.predictions),
        **_direction("accuracy", "Accuracy", "fraction", _NO_CALLS),
        **_direction("base_rate", "Base rate", "fraction", _NO_CALLS),
        **_direction("precision", "Precision", "fraction", "no rise was called"),
        **_direction("recall", "Recall", "fraction", "no label is a rise"),
        **_direction("f1", "F1", "number", "no rise was called, and none came"),
        **_direction("auc", "AUC", "number", "the labels do not go both ways"),
        **_direction("matthews", "Matthews correlation", "number", _ONE_WAY),
    },
    "Ranking": {
        **_metric("ic_mean", "Mean IC", "number", _FEW),
        **_metric("ic_t", "IC's t", "number", _FEW),
        "score_autocorrelation": Figure(
            "Score autocorrelation", "number", lambda s: mean(s.predictions.autocorrelation), _FEW
        ),
        "top_minus_bottom": Figure("Top less bottom group", "fraction", _top_minus_bottom, _FEW),
        "group_order": Figure(
            "Order of the groups", "number", lambda s: s.predictions.quantiles.order, _FEW
        ),
        "groups_in_order": Figure(
            "Groups in order", "flag", lambda s: s.predictions.quantiles.in_order, _FEW
        ),
    },
}

FIGURES: dict[str, Figure] = {
    name: replace(figure, section=section)
    for section, figures in _SECTIONS.items()
    for name, figure in figures.items()
}
"""By column of the scorecard, in order."""

OF_SCORES = ("Direction", "Ranking")
"""The sections that judge the signal, whatever became of the portfolio."""
