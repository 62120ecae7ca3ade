"""The tables of a factor study."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import polars as pl

from netedge.analytics.screening.conditional import fama_macbeth, within_groups
from netedge.analytics.screening.estimates import mean_columns
from netedge.analytics.screening.sample import ScreeningSample
from netedge.core.arrays import Floats, finite, slices
from netedge.core.errors import InputError, listing
from netedge.core.progress import Warn
from netedge.features.crosssection import rank
from netedge.runtime.tasks import on_threads
from netedge.stats.ranking import IC_MIN_SYMBOLS, IMPLAUSIBLE, LEAST_T, information_coefficient
from netedge.stats.returns import skew_and_kurtosis
from netedge.stats.screening import Batch, Profile, batches, correlations, pair_sums
from netedge.stats.series import mean

STRONG_CORRELATION = 0.5
_OTHER = "other"
_BINS = 40
_BATCHES_A_TASK = 8
_NO_T = "No Newey-West t: it needs ICs that differ, and more periods than lags."
_NO_TEST = "No p-value: it needs ICs that differ, over 4 periods and 3 times the horizon or more."
_NO_IC = {
    "macro": "No IC for macro series, which are the same for all rows of a period.",
    "constant": "No IC for a constant.",
    "empty": "No IC without values.",
    "cross_sectional": f"No IC: no screened period has {IC_MIN_SYMBOLS} labelled rows that vary.",
}


def profiles_of(sample: ScreeningSample) -> list[Profile]:
    return list(on_threads(lambda c: Profile.of(c, sample.first_row), sample.features.values()))


def normalize(sample: ScreeningSample, profiles: Sequence[Profile]) -> None:
    """In place. Macro series are left as they are, since their ranks would all be 0."""
    kinds = zip(sample.features.values(), profiles, strict=True)
    columns = [column for column, profile in kinds if profile.kind == "cross_sectional"]

    def work(batch: Batch) -> None:
        ranks = rank(batch.grid(batch.stacked(columns)))[:, batch.cells]
        for column, values in zip(columns, ranks, strict=True):
            column[batch.rows] = values

    if columns:
        list(on_threads(work, batches(sample.first_row, len(columns), sample.screened)))


@dataclass(frozen=True, eq=False)
class Measures:
    ic: Floats
    """(features, periods)"""
    correlations: Floats
    """(features, features) over the screened rows."""

    @classmethod
    def of(cls, sample: ScreeningSample) -> Measures:
        """One pass over the rows, on all cores."""
        columns, method = list(sample.features.values()), sample.config.factors.method
        ic = np.empty((len(columns), len(sample.screened)))
        rows = np.flatnonzero(np.repeat(sample.screened, np.diff(sample.first_row)))
        some = rows[:: len(rows) // 1000 + 1]
        centre = np.nan_to_num([[mean(column[some].astype(float))] for column in columns])
        work = list(batches(sample.first_row, len(columns), sample.screened))

        def task(part: slice) -> Floats:
            sums = np.zeros((4, len(columns), len(columns)))
            for batch in work[part]:
                values, target = batch.stacked(columns), batch.grid(sample.target[batch.rows])
                ic[:, batch.periods] = information_coefficient(batch.grid(values), target, method)
                if sample.screened[batch.periods.start]:
                    values -= centre
                    sums += finite(pair_sums(values))
            return sums

        sums = sum(on_threads(task, slices(len(work), _BATCHES_A_TASK)))
        return cls(ic, correlations(np.asarray(sums)))


def screening_tables(
    sample: ScreeningSample, profiles: Sequence[Profile], warn: Warn
) -> dict[str, pl.DataFrame]:
    measures, names = Measures.of(sample), pl.Series("feature", list(sample.features))
    if np.isnan(measures.ic[:, sample.screened]).all():
        raise InputError(
            f"No screened period has {IC_MIN_SYMBOLS} rows over which both a feature and the "
            "target vary, so there is no cross-sectional IC. For one asset, or a few, bt run "
            "gives a signal's direction scores."
        )
    factors = _factors(sample, measures.ic, profiles, warn)
    _warn_of_leaks(factors, warn)
    feature, period = np.nonzero(~np.isnan(measures.ic))
    first, second = np.divmod(np.arange(len(names) ** 2), len(names))
    matrix = pl.DataFrame(
        {
            "feature": names.gather(first),
            "other": names.gather(second),
            "correlation": measures.correlations.ravel(),
        }
    )
    strong = (first < second) & (np.abs(measures.correlations.ravel()) > STRONG_CORRELATION)
    size = pl.col("correlation").abs()
    tables = {
        "factors": factors,
        "factor_ic": pl.DataFrame(
            {
                "timestamp": sample.times.gather(period),
                "feature": names.gather(feature),
                "ic": measures.ic[feature, period],
            }
        ),
        "factor_correlations": matrix,
        "factor_pairs": matrix.filter(strong).sort(size, descending=True, maintain_order=True),
        **_coverage(sample),
    }
    if sample.config.factors.categories:
        tables["factor_categories"] = _categories(factors)
    if sample.groups:
        tables |= within_groups(sample, sample.groups, warn)
    if sample.config.factors.controls is not None:
        tables["fama_macbeth"] = fama_macbeth(sample)
    return tables


def _factors(
    sample: ScreeningSample, ic: Floats, profiles: Sequence[Profile], warn: Warn
) -> pl.DataFrame:
    estimates = mean_columns(sample, ic[:, sample.screened])
    beside: dict[str, pl.Series] = {}
    for name, periods in sample.splits.items() if len(sample.splits) > 1 else ():
        in_split = mean_columns(sample, ic[:, periods])
        beside |= {f"{column}_{name}": in_split[column] for column in ("ic_mean", "t_nw")}
    category = _category_of(sample, warn)
    notes = map(_note, estimates.rows(named=True), profiles, strict=True)
    table = pl.DataFrame(
        {
            "feature": list(sample.features),
            **estimates.to_dict(),
            "category": [category.get(name, _OTHER) for name in sample.features],
            **beside,
            **pl.DataFrame(map(asdict, profiles)).to_dict(),
            "notes": pl.Series(notes, dtype=pl.String),
        }
    ).fill_nan(None)
    return table.sort(
        pl.col("ic_mean").abs(), descending=True, nulls_last=True, maintain_order=True
    )


def _warn_of_leaks(factors: pl.DataFrame, warn: Warn) -> None:
    is_sure = (pl.col("t_nw").abs() >= LEAST_T) | (pl.col("ic_std") == 0)
    if suspects := factors.filter(pl.col("ic_mean").abs() > IMPLAUSIBLE, is_sure).rows(named=True):
        named = (f"{row['feature']} ({row['ic_mean']:.2f})" for row in suspects)
        warn(
            f"A mean IC beyond {IMPLAUSIBLE} is implausible for returns: {listing(named)}. "
            "Check that the target lies in their future."
        )


def _note(ic: Mapping[str, Any], profile: Profile) -> str | None:
    if not ic["n_periods"]:
        return _NO_IC[profile.kind]
    if ic["p_value"] is None:
        return _NO_TEST
    return _NO_T if ic["t_nw"] is None else None


def _category_of(sample: ScreeningSample, warn: Warn) -> Mapping[str, str]:
    config = sample.config
    category = {n: c for c, names in config.factors.categories.items() for n in names}
    known = {*sample.features, *config.features.exclude}
    if not config.factors.features and (unknown := [n for n in category if n not in known]):
        warn(f"factors.categories names features that are not there: {listing(unknown)}.")
    return category


def _categories(factors: pl.DataFrame) -> pl.DataFrame:
    ic = pl.col("ic_mean")
    table = factors.group_by("category", maintain_order=True).agg(
        n_features=pl.len().cast(pl.Int64),
        n_significant=pl.col("significant").sum().cast(pl.Int64),
        ic_mean=ic.mean(),
        abs_ic_mean=ic.abs().mean(),
        strongest=pl.col("feature").filter(ic.is_not_null()).first(),
        strongest_ic=ic.first(),
    )
    return table.sort("abs_ic_mean", descending=True, nulls_last=True, maintain_order=True)


def _coverage(sample: ScreeningSample) -> dict[str, pl.DataFrame]:
    sizes, labelled = np.diff(sample.first_row), ~np.isnan(sample.target)
    by_period = {
        "timestamp": sample.times,
        "split": sample.split,
        "rows": sizes,
        "labelled": np.add.reduceat(labelled, sample.first_row[:-1], dtype=np.int64),
        "screened": sample.screened,
    }
    targets = {
        name: np.sort(sample.target[np.repeat(periods, sizes) & labelled])
        for name, periods in sample.splits.items()
    }
    # The tails would leave most bins empty, so the outer bins take them in.
    low, high = np.quantile(sample.target[labelled], [0.005, 0.995])
    edges = np.histogram_bin_edges([low, high], _BINS)
    splits, histograms = [], []
    for name, periods in sample.splits.items():
        times, values = sample.times.filter(periods), targets[name]
        head = {"split": name, "start": times[0], "end": times[-1], "periods": len(times)}
        splits.append({**head, "rows": int(sizes[periods].sum()), **_distribution(values)})
        counts = np.diff(values.searchsorted(edges[1:-1]), prepend=0, append=len(values))
        bins = {"low": edges[:-1], "high": edges[1:], "count": counts}
        histograms.append(pl.DataFrame({"split": [name] * _BINS, **bins}))
    return {
        "factor_coverage": pl.DataFrame(by_period),
        "factor_splits": pl.DataFrame(splits),
        "factor_histogram": pl.concat(histograms),
    }


def _distribution(ordered: Floats) -> dict[str, float]:
    quantiles = {"min": 0, "p01": 0.01, "p25": 0.25, "median": 0.5, "p75": 0.75, "p99": 0.99}
    quantiles["max"] = 1
    names = ["mean", "std", "skew", "kurtosis", "share_positive", *quantiles]
    figures = [np.nan] * len(names)
    if len(ordered) > 1:
        moments = [ordered.mean(), ordered.std(ddof=1), *map(float, skew_and_kurtosis(ordered))]
        figures = [*moments, (ordered > 0).mean(), *np.quantile(ordered, [*quantiles.values()])]
    return {"labelled": len(ordered), **dict(zip(names, map(float, figures), strict=True))}
