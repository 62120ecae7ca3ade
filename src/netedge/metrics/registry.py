"""Every metric, by its column. A new one is an entry here, and its formula in docs/metrics.md.

The summary, the scorecard, `tune.metric` and `--fail-under` all draw on these.
"""

from operator import attrgetter

from netedge.core.arrays import divide
from netedge.metrics import formulas
from netedge.metrics.metric import Metric, Unit
from netedge.stats.moments import Growth, Moments
from netedge.stats.series import mean, ratio

_FLAT = "the returns do not vary"
_NO_TRIPS = "no round trip ended"
_NO_DRAWDOWN = "there is no drawdown, or equity is too large to state"
_NO_PREDICTIONS = "no score has a label that resolved"
_FEW = "too few symbols have scores that differ, or too few labels resolved"
_NO_BENCHMARK = "the benchmark does not vary"


def _at_multiples(name: str, label: str, unit: Unit) -> dict[str, Metric]:
    def at(multiple: int) -> Metric:
        return Metric(
            f"{label} at {multiple}x costs",
            unit,
            f"`{name}` of the same trades at {multiple} times the cost.",
            lambda p: METRICS[name].of(p.at_multiple(multiple)),
            void_on_ruin="net",
            in_scorecard=False,
        )

    return {f"{name}_{multiple}x": at(multiple) for multiple in (2, 3)}


def _direction(name: str, label: str, unit: Unit, description: str, why: str) -> dict[str, Metric]:
    read = attrgetter(f"direction.{name}")
    return {name: Metric(label, unit, description, single=read, why_undefined=why)}


# fmt: off
_SIZE = {
    "mean_holdings": Metric(
        "Mean holdings", "number", "The mean number of symbols held at a bar's end.",
        single=lambda s: s.statement.holdings.mean(),
    ),
    "max_holdings": Metric(
        "Most holdings", "count", "The greatest number of symbols held at a bar's end.",
        single=lambda s: s.statement.holdings.max(),
    ),
    "mean_aum": Metric(
        "Mean assets", "money", "Mean equity at a bar's end.",
        single=lambda s: s.statement.equity.mean(),
    ),
    "mean_exposure": Metric(
        "Mean gross exposure", "fraction", "The mean sum of absolute weights at a bar's end.",
        single=lambda s: s.performance.before_costs.exposure.mean(),
    ),
    "peak_exposure": Metric(
        "Peak gross exposure", "fraction", "The greatest sum of absolute weights at a bar's end.",
        batch=lambda p: p.before_costs.exposure.max(axis=-1), lower_is_better=True,
    ),
    "time_in_market": Metric(
        "Time in the market", "fraction", "The share of bars that end with a holding.",
        single=lambda s: (s.statement.holdings > 0).mean(),
    ),
    "mean_holding_bars": Metric(
        "Mean holding period", "bars", "The mean length of the round trips.",
        single=lambda s: ratio(s.trips.bars_held.sum(), len(s.trips.side)), why_undefined=_NO_TRIPS,
    ),
    "ann_turnover": Metric(
        "Turnover a year", "fraction", "One-sided: mean `traded` / 2, times the bars in a year.",
        batch=lambda p: p.mean_traded * p.periods_per_year / 2, lower_is_better=True,
    ),
}

_RETURN = {
    "total_return": Metric(
        "Total return", "fraction", "Net returns, compounded.",
        single=lambda s: s.performance.growth.total_return[0],
    ),
    "money_weighted_return": Metric(
        "Money-weighted return a year", "fraction",
        "The yearly rate at which the capital and the deposits grew to the final equity.",
        single=lambda s: s.statement.money_weighted_return(s.performance.periods_per_year),
    ),
    "pnl": Metric(
        "PnL", "money", "What was made or lost, after costs.",
        single=lambda s: s.statement.pnl.sum(),
    ),
    "fees": Metric(
        "Fees paid", "money", "All costs together.", single=lambda s: s.statement.fees.sum(),
    ),
    "interest": Metric(
        "Interest on cash", "money", "What cash earned at the risk-free rate.",
        single=lambda s: s.statement.interest.sum(),
    ),
    "ann_return_gross": Metric(
        "Mean return before costs", "fraction", "Mean gross return times the bars in a year.",
        batch=lambda p: formulas.yearly_return(p, p.gross_moments),
        void_on_ruin="gross", in_scorecard=False,
    ),
    "ann_return_net": Metric(
        "Mean return a year", "fraction", "Mean net return times the bars in a year.",
        batch=lambda p: formulas.yearly_return(p, p.excess_moments), void_on_ruin="net",
    ),
    **_at_multiples("ann_return_net", "Mean return", "fraction"),
    "cagr": Metric(
        "Compound growth a year", "fraction", "Compound yearly growth, after costs.",
        batch=lambda p: p.growth.cagr(p.periods_per_year), void_on_ruin="net",
    ),
    "breakeven_bps": Metric(
        "Break-even cost (bps)", "number", "The cost a side that takes all the gross return.",
        batch=formulas.breakeven, void_on_ruin="gross", in_scorecard=False,
    ),
    "breakeven_vs_benchmark_bps": Metric(
        "Break-even against the benchmark (bps)", "number",
        "The cost a side that takes the lead over the benchmark; negative where there is no lead.",
        batch=lambda p: formulas.breakeven(p, p.before_costs.benchmark),
        void_on_ruin="gross", in_scorecard=False,
    ),
}

_TRADES = {
    "n_trades": Metric(
        "Round trips", "count", "How often a symbol was held on one side without a break.",
        single=lambda s: len(s.trips.side),
    ),
    "n_open_trades": Metric(
        "Still open", "count", "Round trips that had not been closed by the last bar.",
        single=lambda s: s.trips.is_open.sum(),
    ),
    "win_rate": Metric(
        "Win rate", "fraction", "The share of round trips that made money after fees.",
        single=lambda s: ratio((s.trips.net_return > 0).sum(), len(s.trips.side)),
        why_undefined=_NO_TRIPS,
    ),
    "mean_win": Metric(
        "Mean return of wins", "fraction", "The mean return of the round trips that made money.",
        single=lambda s: formulas.mean_return(s, 1), why_undefined="no round trip won",
    ),
    "mean_loss": Metric(
        "Mean return of losses", "fraction", "The mean return of the round trips that lost money.",
        single=lambda s: formulas.mean_return(s, -1), why_undefined="no round trip lost",
    ),
    "profit_factor": Metric(
        "Profit factor", "number", "Money won over money lost, by round trip.",
        single=formulas.profit_factor, why_undefined="no round trip lost",
    ),
}

_RISK = {
    "ann_vol": Metric(
        "Volatility", "fraction", "The sample deviation of net returns, annualised.",
        batch=lambda p: p.net_moments.deviation * p.periods_per_year**0.5,
        why_undefined="it takes two bars", void_on_ruin="net", lower_is_better=True,
    ),
    "max_drawdown_gross": Metric(
        "Greatest drawdown before costs", "fraction", "`max_drawdown_net` of gross returns.",
        batch=lambda p: Growth(p.before_costs.gross).max_drawdown, in_scorecard=False,
    ),
    "max_drawdown_net": Metric(
        "Greatest drawdown", "fraction",
        "The most that equity lost from a peak. Starting capital is the first peak.",
        batch=lambda p: p.growth.max_drawdown,
    ),
    "drawdown_peak": Metric(
        "Its peak", "time", "When the greatest drawdown began.",
        single=lambda s: formulas.drawdown_bar(s, 0), why_undefined=_NO_DRAWDOWN,
    ),
    "drawdown_trough": Metric(
        "Its trough", "time", "When the greatest drawdown was deepest.",
        single=lambda s: formulas.drawdown_bar(s, 1), why_undefined=_NO_DRAWDOWN,
    ),
    "drawdown_recovery": Metric(
        "Its recovery", "time", "When equity was back at that peak.",
        single=lambda s: formulas.drawdown_bar(s, 2),
        why_undefined="no drawdown was made good by the end",
    ),
    "drawdown_bars": Metric(
        "Its length", "bars", "Bars from that peak to the recovery, or to the end.",
        single=formulas.drawdown_length, why_undefined=_NO_DRAWDOWN,
    ),
    "skew": Metric(
        "Skew", "number", "Of net returns. Below 0, the largest moves are losses.",
        single=lambda s: s.performance.net_moments.skew[0], why_undefined=_FLAT,
    ),
    "kurtosis": Metric(
        "Kurtosis (normal is 3)", "number", "Of net returns. The higher, the fatter the tails.",
        single=lambda s: s.performance.net_moments.kurtosis[0], why_undefined=_FLAT,
    ),
    "value_at_risk": Metric(
        "Value at risk a bar", "fraction", "The `1 - confidence` quantile of net returns.",
        single=lambda s: s.tail[0],
    ),
    "expected_shortfall": Metric(
        "Expected shortfall a bar", "fraction", "The mean net return up to that quantile.",
        single=lambda s: s.tail[1],
    ),
}

_RATIOS = {
    "sharpe_gross": Metric(
        "Sharpe before costs", "number", "`sharpe_net` of gross returns.",
        batch=lambda p: p.gross_moments.sharpe(p.periods_per_year),
        why_undefined=_FLAT, void_on_ruin="gross",
    ),
    "sharpe_net": Metric(
        "Sharpe", "number", "Mean net excess return over its sample deviation, annualised.",
        batch=lambda p: p.excess_moments.sharpe(p.periods_per_year),
        why_undefined=_FLAT, void_on_ruin="net",
    ),
    **_at_multiples("sharpe_net", "Sharpe", "number"),
    "sharpe_low": Metric(
        "Sharpe, lower bound", "number", "The lower end of the Sharpe ratio's confidence interval.",
        single=lambda s: formulas.sharpe_bound(s, -1), why_undefined=_FLAT, void_on_ruin="net",
    ),
    "sharpe_high": Metric(
        "Sharpe, upper bound", "number", "The upper end of the Sharpe ratio's confidence interval.",
        single=lambda s: formulas.sharpe_bound(s, 1), why_undefined=_FLAT, void_on_ruin="net",
    ),
    "residual_sharpe": Metric(
        "Residual Sharpe", "number",
        "The Sharpe ratio of net excess returns less `beta` times the benchmark's.",
        batch=lambda p: p.residual_moments.sharpe(p.periods_per_year),
        void_on_ruin="net", in_scorecard=False,
    ),
    "sortino": Metric(
        "Sortino", "number",
        "Mean net excess return over the root mean square of its losses, annualised.",
        batch=lambda p: p.excess_moments.sortino(p.periods_per_year),
        why_undefined="no bar lost money", void_on_ruin="net",
    ),
    "calmar": Metric(
        "Calmar", "number", "`cagr` over the size of `max_drawdown_net`.",
        batch=lambda p: divide(p.growth.cagr(p.periods_per_year), -p.growth.max_drawdown),
        why_undefined="there is no drawdown, or no growth rate", void_on_ruin="net",
    ),
    "information_ratio": Metric(
        "Information ratio", "number",
        "Mean over sample deviation of net less benchmark returns, annualised.",
        batch=lambda p: Moments(p.net, p.before_costs.benchmark).sharpe(p.periods_per_year),
        why_undefined="the returns are the benchmark's", void_on_ruin="net",
    ),
    "psr": Metric(
        "Probabilistic Sharpe", "fraction",
        "The probability that the true net Sharpe ratio is above zero.",
        batch=formulas.psr, why_undefined=_FLAT, void_on_ruin="net",
    ),
    "min_track_record": Metric(
        "Minimum track record", "years", "How long it takes to tell this Sharpe ratio from zero.",
        single=formulas.min_track_record,
        why_undefined="the Sharpe ratio is not above zero", void_on_ruin="net",
    ),
    "alpha": Metric(
        "Alpha a year", "fraction",
        "Mean net excess return less `beta` times the benchmark's, compounded over a year.",
        batch=formulas.alpha, why_undefined=_NO_BENCHMARK, void_on_ruin="net",
    ),
    "alpha_t": Metric(
        "Alpha's t", "number", "The Newey-West t-statistic of alpha.",
        single=lambda s: s.capm.t[0] if s.capm else None, void_on_ruin="net",
        why_undefined="the benchmark explains all of the returns, or does not vary",
    ),
    "beta": Metric(
        "Beta", "number", "The slope of net excess returns on the benchmark's.",
        batch=lambda p: p.beta, why_undefined=_NO_BENCHMARK, void_on_ruin="net",
    ),
}

_DIRECTION = {
    "n_calls": Metric(
        "Predictions", "count", "The scores whose labels resolved.",
        single=lambda s: s.direction.predictions,
    ),
    **_direction(
        "accuracy", "Accuracy", "fraction",
        "The share of predictions that had the direction right.", _NO_PREDICTIONS,
    ),
    **_direction(
        "base_rate", "Base rate", "fraction",
        "The accuracy of always predicting a rise.", _NO_PREDICTIONS,
    ),
    **_direction(
        "precision", "Precision", "fraction",
        "The share of predicted rises that came.", "no rise was predicted",
    ),
    **_direction(
        "recall", "Recall", "fraction",
        "The share of rises that were predicted.", "no label is a rise",
    ),
    **_direction(
        "f1", "F1", "number",
        "The harmonic mean of precision and recall.", "no rise was predicted, and none came",
    ),
    **_direction(
        "auc", "AUC", "number",
        "The chance that a rise had a higher score than a fall.", "the labels do not go both ways",
    ),
    **_direction(
        "matthews", "Matthews correlation", "number",
        "The correlation of predicted and true direction.",
        "all predictions, or all labels, go one way",
    ),
}

_RANKING = {
    "ic_mean": Metric(
        "Mean IC", "number",
        "Mean Spearman correlation of score and label, on decision bars with at least 5 symbols.",
        batch=lambda p: p.before_costs.ic_summary[0], why_undefined=_FEW,
    ),
    "ic_t": Metric(
        "IC's t", "number", "The Newey-West t-statistic of the mean IC.",
        batch=lambda p: p.before_costs.ic_summary[1], why_undefined=_FEW,
    ),
    "score_autocorrelation": Metric(
        "Score autocorrelation", "number",
        "Mean Spearman correlation of the scores with those of the decision before.",
        single=lambda s: mean(s.predictions.autocorrelation), why_undefined=_FEW,
    ),
    "top_minus_bottom": Metric(
        "Top less bottom group", "fraction",
        "The return of the best-scored group less that of the worst, compounded.",
        single=formulas.top_minus_bottom, why_undefined=_FEW,
    ),
    "group_order": Metric(
        "Order of the groups", "number",
        "The Spearman correlation of the groups' numbers and their mean returns.",
        single=lambda s: s.predictions.quantiles.order, why_undefined=_FEW,
    ),
    "groups_in_order": Metric(
        "Groups in order", "flag", "Whether each group's mean return is above the one below.",
        single=lambda s: s.predictions.quantiles.in_order, why_undefined=_FEW,
    ),
}

# Programs read summary.csv by position, so these keep their places and a new metric comes last.
_FIRST_COLUMNS = (
    "sharpe_gross", "sharpe_net", "ann_return_gross", "ann_return_net", "ann_vol",
    "max_drawdown_gross", "max_drawdown_net", "ann_turnover", "breakeven_bps", "ic_mean", "ic_t",
    "cagr", "sortino", "calmar", "alpha", "beta", "information_ratio", "psr", "residual_sharpe",
    "breakeven_vs_benchmark_bps", "sharpe_net_2x", "sharpe_net_3x", "ann_return_net_2x",
    "ann_return_net_3x", "peak_exposure",
)
# fmt: on

_SECTIONS = {
    "Size": _SIZE,
    "Return": _RETURN,
    "Trades": _TRADES,
    "Risk": _RISK,
    "Ratios": _RATIOS,
    "Direction": _DIRECTION,
    "Ranking": _RANKING,
}

OF_SCORES = ("Direction", "Ranking")
"""The sections that judge the signal, whatever became of the portfolio."""

METRICS: dict[str, Metric] = {
    name: metric._replace(section=section)
    for section, metrics in _SECTIONS.items()
    for name, metric in metrics.items()
}

SUMMARY_METRICS = {
    name: METRICS[name] for name in (*_FIRST_COLUMNS, *METRICS) if METRICS[name].batch
}
SCORECARD_METRICS = {name: metric for name, metric in METRICS.items() if metric.in_scorecard}
