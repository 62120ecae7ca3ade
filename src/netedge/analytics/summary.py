"""The summary's rows, with a reason for whatever is undefined in them."""

import numpy as np
import polars as pl

from netedge.backtest.simulation import Simulation
from netedge.metrics.performance import Performance
from netedge.metrics.registry import SUMMARY_METRICS
from netedge.stats.inference import probabilistic_sharpe
from netedge.stats.ranking import IC_MIN_SYMBOLS
from netedge.store.trial_log import TrialCount

MOMENTS = ("residual_t", "residual_bars", "residual_skew", "residual_kurtosis")


def summarise(simulation: Simulation, performance: Performance) -> pl.DataFrame:
    """A row for each variant: every metric, then `notes`."""
    metrics = {name: metric.of(performance) for name, metric in SUMMARY_METRICS.items()}
    undefined = np.isnan(np.array([*metrics.values(), metrics["residual_sharpe"]])).T
    names = np.array([*metrics, "dsr"])
    notes = [
        _reasons(set(names[missing]), simulation, performance, variant) if missing.any() else None
        for variant, missing in enumerate(undefined)
    ]
    return pl.DataFrame({**metrics, "notes": pl.Series(notes, dtype=pl.String)}, nan_to_null=True)


def residual_moments(performance: Performance) -> pl.DataFrame:
    """A row for each variant, with all that its `dsr` needs once the trials are counted."""
    residual = performance.residual_moments
    sharpe = np.where(performance.ruined, np.nan, residual.sharpe())
    bars = np.full(len(sharpe), float(residual.bars))
    moments = (sharpe * np.sqrt(bars - 1), bars, residual.skew, residual.kurtosis)
    return pl.DataFrame(dict(zip(MOMENTS, moments, strict=True)), nan_to_null=True)


def deflated_sharpe(moments: pl.DataFrame, trial_count: TrialCount) -> pl.Series:
    """The probability that the true residual Sharpe ratio is above the best that luck gives."""
    t, bars, skew, kurtosis = (moments[name].to_numpy() for name in MOMENTS)
    root = np.sqrt(bars - 1)
    dsr = probabilistic_sharpe(t / root, bars, skew, kurtosis, trial_count.hurdle / root)
    return pl.Series("dsr", dsr, nan_to_null=True)


def with_verdict_columns(
    summary: pl.DataFrame, moments: pl.DataFrame, trial_count: TrialCount, expected: pl.DataFrame
) -> pl.DataFrame:
    """With those that depend on all the tries, after `psr`."""
    at = summary.get_column_index("psr") + 1
    count = pl.Series("n_trials", np.full(summary.height, trial_count.n_trials))
    columns, dsr = summary.get_columns(), deflated_sharpe(moments, trial_count)
    return pl.DataFrame([*columns[:at], dsr, count, *expected, *columns[at:]])


def _reasons(
    missing: set[str], simulation: Simulation, performance: Performance, variant: int
) -> str:
    reasons = []
    if "ic_mean" in missing:
        reasons.append(f"IC is undefined: {_why_no_ic(simulation, variant)}.")
    elif "ic_t" in missing:
        reasons.append("The t of IC is undefined: it needs two ICs that differ.")
    missing = missing - {"ic_mean", "ic_t"}
    if performance.ruined[variant]:
        when = simulation.study.panel.when(simulation.bars[performance.net[variant].argmin()])
        reasons.append(f"Ruined on {when}: equity fell to zero, so ratios are undefined.")
    elif missing and not simulation.traded[variant].any():
        reasons.append("It never trades, so its ratios are undefined.")
    else:
        for columns, reason in _OTHER_REASONS:
            if found := [name for name in columns if name in missing]:
                reasons.append(f"No {', '.join(found)}: {reason}.")
                missing -= set(found)
        if missing:
            reasons.append(f"No {', '.join(sorted(missing))}: the returns do not vary.")
    return " ".join(reasons)


_OTHER_REASONS = (
    (("sortino",), "no bar lost money"),
    (("cagr",), "growth is too large to state"),
    (("calmar",), "there is no drawdown, or no growth rate"),
    (("beta",), "the benchmark does not vary"),
    (("residual_sharpe", "dsr"), "no return is left that can be told from the benchmark's"),
    (("information_ratio",), "the returns are the benchmark's"),
    (
        [name for name in SUMMARY_METRICS if name.endswith(("_2x", "_3x"))],
        "such costs would be ruin",
    ),
)


def _why_no_ic(simulation: Simulation, variant: int) -> str:
    scored = ~np.isnan(simulation.scores[simulation.signal[variant]])
    if not scored.any():
        return "it has no scores"
    if scored.sum(axis=1).max() < IC_MIN_SYMBOLS:
        return f"no decision has the {IC_MIN_SYMBOLS} scored symbols that it needs"
    if (scored & ~np.isnan(simulation.labels)).sum(axis=1).max() < IC_MIN_SYMBOLS:
        return "no decision's labels resolve before the data ends"
    return "scores or labels are the same for all symbols"
