"""Whether a feature still predicts within groups, and beside other features."""

import numpy as np
import polars as pl

from netedge.analytics.screening.estimates import mean_columns
from netedge.analytics.screening.sample import RowGroups, ScreeningSample
from netedge.core.arrays import Floats, Ints, divide
from netedge.core.progress import Warn
from netedge.runtime.tasks import on_threads
from netedge.stats.fama_macbeth import cross_section
from netedge.stats.ranking import IC_MIN_SYMBOLS, information_coefficient
from netedge.stats.screening import Batch, batches
from netedge.stats.series import mean

_OF_A_GROUP = ("ic_mean", "ic_ir", "t_nw", "t_ewc", "n_periods", "p_value", "p_holm", "significant")


def within_groups(
    sample: ScreeningSample, groups: RowGroups, warn: Warn
) -> dict[str, pl.DataFrame]:
    """Each feature's IC in each group, and the mean of those, weighted by the groups' rows."""
    names, n_periods = list(sample.features), len(sample.screened)
    period = np.repeat(np.arange(n_periods), np.diff(sample.first_row))
    codes = np.where(sample.screened[period] & ~np.isnan(sample.target), groups.codes, -1)
    totals, weights = np.zeros((2, len(names), n_periods))
    series, keys = [], []
    for code, group in enumerate(groups.names):
        rows = np.flatnonzero(codes == code)
        ic, counts = _ics(sample, rows, np.bincount(period[rows], minlength=n_periods))
        totals += np.nan_to_num(ic) * counts
        weights += ~np.isnan(ic) * counts
        for feature in np.flatnonzero(~np.isnan(ic).all(axis=1)):
            series.append(ic[feature])
            keys.append((names[feature], group))
    if not series:
        warn(f"No group has {IC_MIN_SYMBOLS} rows in a period, so there is no IC within groups.")
        return {}
    by_group = pl.DataFrame(keys, ["feature", "group"], orient="row")
    return {
        "factor_groups": by_group.hstack(mean_columns(sample, series)[_OF_A_GROUP]),
        "factor_within": pl.DataFrame({"feature": names}).hstack(
            mean_columns(sample, divide(totals, weights))[_OF_A_GROUP]
        ),
    }


def _ics(sample: ScreeningSample, rows: Ints, sizes: Ints) -> tuple[Floats, Floats]:
    """(features, periods) over these rows alone: the ICs, and the rows that each rests on."""
    columns, method = list(sample.features.values()), sample.config.factors.method
    ic, counts = np.full((len(columns), len(sizes)), np.nan), np.zeros((len(columns), len(sizes)))

    def work(batch: Batch) -> None:
        own = rows[batch.rows]
        values = batch.grid(np.array([column[own] for column in columns], np.float64))
        ic[:, batch.periods] = information_coefficient(
            values, batch.grid(sample.target[own]), method
        )
        counts[:, batch.periods] = np.count_nonzero(~np.isnan(values), axis=-1)

    list(on_threads(work, batches(np.append(0, sizes.cumsum()), len(columns), sample.screened)))
    return ic, counts


def fama_macbeth(sample: ScreeningSample) -> pl.DataFrame:
    """A row for each feature, with its slope beside the controls; and one for each control."""
    numbers = {n: c for n, c in sample.controls.items() if not isinstance(c, RowGroups)}
    groups = [control for control in sample.controls.values() if isinstance(control, RowGroups)]
    features = {name: column for name, column in sample.features.items() if name not in numbers}
    columns = features | numbers

    def regress(period: int) -> tuple[Floats, Floats]:
        batch = Batch.of(sample.first_row, period, period + 1)
        values = batch.stacked(list(columns.values()))
        controls = np.vstack(
            [values[len(features) :], *(_dummies(g.codes[batch.rows]) for g in groups)]
        )
        slopes, scale = cross_section(sample.target[batch.rows], values[: len(features)], controls)
        return slopes[: len(columns)], scale[: len(columns)]

    fits = list(on_threads(regress, np.flatnonzero(sample.screened).tolist()))
    slopes, scales = np.transpose(fits, (1, 2, 0))
    table = pl.DataFrame(
        {
            "feature": list(columns),
            "is_control": [name in numbers for name in columns],
            "per_deviation": pl.Series(list(map(mean, slopes * scales)), nan_to_null=True),
        }
    ).hstack(mean_columns(sample, slopes).rename({"ic_mean": "coefficient"}))
    shown = ("coefficient", "per_deviation", "t_iid", "t_nw", "t_ewc", "n_periods", "p_value")
    table = table.select("feature", "is_control", *shown, "p_holm", "significant")
    return table.sort(pl.col("t_ewc").abs(), descending=True, nulls_last=True, maintain_order=True)


def _dummies(codes: Ints) -> Floats:
    """(groups - 1, rows), and a row that is missing for those without a group."""
    dummies = codes == np.unique(codes[codes >= 0])[1:, None]
    return np.vstack([dummies, np.where(codes < 0, np.nan, 0)])
