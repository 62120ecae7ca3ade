"""The features that `bt factors` ranked, as trials."""

import polars as pl

from netedge.analytics.screening.sample import ScreeningSample
from netedge.store.price_fingerprint import price_fingerprint
from netedge.store.trial_log import FINGERPRINT_SCHEMA, Sample, TrialLog
from netedge.verdict.trials import TrialHistory, trial_key, trials_table


def screened_history(
    log: TrialLog, sample: ScreeningSample, factors: pl.DataFrame, target: str
) -> TrialHistory:
    """They are kept with the strongest first."""
    periods, prices = sample.calendar.timestamps[sample.screened], sample.prices
    fingerprint = price_fingerprint(prices) if prices else FINGERPRINT_SCHEMA.to_frame()
    files = sorted(sample.hashes.values())
    ranked = factors.filter(pl.col("t_nw").is_finite()).sort(pl.col("t_nw").abs(), descending=True)
    rows = ranked.select(strategy="feature", settings=pl.lit(f"screened against {target}"))
    keys = pl.Series("trial", [trial_key(name, target) for name in ranked["feature"]], pl.String)
    dates = Sample(sample.simulated, files, fingerprint, str(periods[0]), str(periods[-1]))
    return TrialHistory(log, dates, trials_table(rows.with_columns(keys)), 0)
