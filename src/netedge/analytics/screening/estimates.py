"""The means of many series through time, such as each feature's ICs, and how sure they are."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import polars as pl

from netedge.analytics.screening.sample import ScreeningSample
from netedge.core.arrays import Floats
from netedge.stats.series import Estimate, ratio
from netedge.stats.significance import SIGNIFICANCE, CosineTest, corrected_p_values


def mean_columns(sample: ScreeningSample, series: Iterable[Floats]) -> pl.DataFrame:
    """A row for each series. They count as one family of tests."""
    series, lags = list(series), sample.config.factors.lags
    estimates = [Estimate.of(one, sample.horizon, lags) for one in series]
    # As the lags pass the series' length, its variance shrinks to nothing.
    estimates = [e if e.lags < e.periods else replace(e, t_nw=np.nan) for e in estimates]
    tests = [CosineTest.of(one, sample.horizon) for one in series]
    plain = np.array([test.p_value for test in tests])
    holm, false_discovery = corrected_p_values(plain)
    columns = {
        "ic_mean": [estimate.mean for estimate in estimates],
        "ic_std": [estimate.deviation for estimate in estimates],
        "t_iid": [estimate.t_iid for estimate in estimates],
        "t_nw": [estimate.t_nw for estimate in estimates],
        "n_periods": [estimate.periods for estimate in estimates],
        "lags": [estimate.lags for estimate in estimates],
        "ic_ir": [ratio(estimate.mean, estimate.deviation) for estimate in estimates],
        "t_ewc": [test.t for test in tests],
        "degrees": [test.degrees for test in tests],
        "p_value": plain,
        "p_holm": holm,
        "q_value": false_discovery,
        "significant": pl.Series(holm, nan_to_null=True) < SIGNIFICANCE,
    }
    return pl.DataFrame(columns).fill_nan(None)
