"""The rows to screen, from a panel's file."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from netedge.analytics.screening.sample import (
    ALL,
    TRAIN,
    VALIDATION,
    RowGroups,
    ScreeningSample,
    calendar_of,
    require_room,
)
from netedge.config.screening import PanelScreening
from netedge.core.arrays import Bools, Floats, Ints, finite
from netedge.core.errors import ConfigError, InputError, Key, Problem, listing, suggest
from netedge.core.progress import Warn
from netedge.data.readers.files import fingerprint, reading
from netedge.data.readers.tables import Request, read, refuse_conflicts
from netedge.data.settings import Source
from netedge.folds.walk_forward import walk_forward
from netedge.runtime.tasks import on_threads

_MAX_SPLITS = 20
_MAX_GROUPS = 500


def sample_of_panel(config: PanelScreening, warn: Warn) -> ScreeningSample:
    settings, evaluation = config.factors, config.evaluation
    source = settings.panel
    assert source
    understood = read(source, Request(["timestamp"]))
    for warning in understood.warnings:
        warn(warning)
    table = understood.rows
    schema = table.collect_schema()
    split = next((name for name in schema if name.strip().lower() == "split"), None)
    keys = [name for name in ("timestamp", "symbol", split) if name and name in schema]
    types = {name: dtype for name, dtype in schema.items() if name not in keys}
    target, names, categorical = _columns(config, types, warn)
    controls = settings.controls or ()
    numbers = dict.fromkeys([target, *names, *(c for c in controls if c not in categorical)])
    with reading(source.path):
        index, order = _rows_in_order(table, keys, source, config)
        require_room(len(numbers) - 1, index.height, 8)
        columns = dict(
            zip(numbers, on_threads(lambda n: _numbers(table, n, order), numbers), strict=True)
        )
        groups = {name: _groups(table, name, order) for name in categorical}
    moments = index["timestamp"].to_numpy().astype("datetime64[us]")
    starts = np.flatnonzero(np.append(True, moments[1:] != moments[:-1]))
    calendar = calendar_of(moments[starts], intraday=index["timestamp"].dtype != pl.Date)
    horizon = config.label.horizon or 1
    folds = walk_forward(calendar, evaluation, horizon) if evaluation.has_folds else ()

    periods = np.arange(len(starts))
    if split:
        labels = _split_of_periods(index["timestamp"], index[split], source)
    elif folds:
        labels = pl.Series("split", np.where(periods < folds[0].test.start, TRAIN, VALIDATION))
    else:
        labels = pl.repeat(ALL, len(starts), eager=True).alias("split")
    screened = np.ones(len(starts), bool)
    if settings.split == TRAIN and (split or folds):
        screened = _training(labels, horizon, source)
        screened &= periods < (folds[0].test.start - horizon if folds else len(starts))
    if not screened.any():
        message = f"no training period's target resolves in time, {horizon:,} periods ahead"
        raise ConfigError(Problem(("label", "horizon"), message))
    return ScreeningSample(
        config=config.model_copy(
            update={"label": config.label.model_copy(update={"horizon": horizon})}
        ),
        calendar=calendar,
        first_row=np.append(starts, index.height),
        target=columns[target],
        features={name: columns[name] for name in names},
        controls={name: groups.get(name) or columns[name] for name in controls},
        groups=groups[settings.by] if settings.by else None,
        prices=None,
        symbols=index.get_column("symbol", default=None),
        split=labels,
        screened=screened,
        folds=folds[-(evaluation.max_folds or len(folds)) :],
        hashes={source.path: fingerprint(source)},
    )


def _columns(
    config: PanelScreening, types: Mapping[str, pl.DataType], warn: Warn
) -> tuple[str, list[str], set[str]]:
    """The target, the features, and the columns of categories."""
    settings = config.factors
    numeric = [name for name, dtype in types.items() if dtype.is_numeric() or dtype == pl.Boolean]
    if not settings.target:
        raise InputError(
            "Say which column is to be predicted, with --target or factors.target. "
            f"The panel has {listing(numeric, 16)}."
        )
    controls = settings.controls or ()
    categorical = {name for name in controls if name not in numeric} | {settings.by or ""}
    categorical &= types.keys()
    named: dict[Key, Sequence[str]] = {
        ("factors", "target"): [settings.target],
        ("factors", "features"): settings.features or (),
        ("factors", "controls"): [name for name in controls if name not in categorical],
        ("factors", "by"): [settings.by] if settings.by and settings.by not in types else [],
        ("features", "exclude"): [n for n in config.features.exclude if n not in types],
    }
    problems = [
        Problem(key, f"the panel has no column '{name}'.{suggest(name, types)}")
        if name not in types
        else Problem(key, f"the column '{name}' has cells that are not numbers")
        for key, names in named.items()
        for name in names
        if name not in numeric
    ]
    if settings.target in (*controls, settings.by):
        key = "controls" if settings.target in controls else "by"
        problems.append(Problem(("factors", key), f"'{settings.target}' is the target"))
    if problems:
        raise ConfigError(*problems)
    left_out = {settings.target, *categorical, *config.features.exclude}
    if not settings.features and (text := sorted(types.keys() - numeric - left_out)):
        warn(f"Left out, since not all of their cells are numbers: {listing(text)}.")
    if not (names := [n for n in dict.fromkeys(settings.features or numeric) if n not in left_out]):
        raise InputError(f"The panel has no column of numbers to screen besides {settings.target}.")
    return settings.target, names, categorical


def _rows_in_order(
    table: pl.LazyFrame, keys: list[str], source: Source, config: PanelScreening
) -> tuple[pl.DataFrame, Ints | None]:
    """The keys of the rows to use, and where those are in the file, unless it is all in order."""
    index = table.select(keys).with_row_index("row").collect()
    n_rows, order = index.height, [name for name in ("timestamp", "symbol") if name in keys]
    if "symbol" in keys and (twice := index.select(order).is_duplicated()).any():
        refuse_conflicts(table.filter(twice).collect(), source)
        index = index.unique(order, keep="first", maintain_order=True)
    if holdout := config.evaluation.holdout_start:
        index = index.filter(pl.col("timestamp").cast(pl.Datetime("us")) < holdout)
        # The last labels resolve in the holdout.
        if index.height < n_rows:
            kept = index["timestamp"].unique().sort()[: -(config.label.horizon or 1)]
            index = index.filter(pl.col("timestamp") <= kept.max()) if len(kept) else index.clear()
    if index.is_empty():
        cause = " before evaluation.holdout_start" if n_rows else ""
        raise InputError(f"{source.path} has no rows{cause}.")
    if index.height == n_rows and index["timestamp"].is_sorted():
        return index, None
    index = index.sort("timestamp", maintain_order=True)
    return index, index["row"].cast(pl.Int64).to_numpy()


def _numbers(table: pl.LazyFrame, name: str, order: Ints | None) -> Floats:
    column = table.select(pl.selectors.by_name(name).cast(pl.Float64)).collect().to_series()
    values = column.to_numpy(writable=True)
    return finite(values if order is None else values[order])


def _groups(table: pl.LazyFrame, name: str, order: Ints | None) -> RowGroups:
    column = table.select(pl.selectors.by_name(name)).collect().to_series()
    column = column if order is None else column.gather(order)
    column = column.fill_nan(None) if column.dtype.is_float() else column
    text = column.cast(pl.String).str.strip_chars().str.strip_suffix(".0").replace("", None)
    names = text.drop_nulls().unique().sort()
    if len(names) > _MAX_GROUPS:
        raise InputError(
            f"The column '{name}' has {len(names):,} different values, too many for groups "
            f"({_MAX_GROUPS} at most). If it should hold numbers, some of its cells do not."
        )
    codes = text.cast(pl.Enum(names)).to_physical().cast(pl.Int64).fill_null(-1)
    return RowGroups(names.to_list(), codes.to_numpy())


def _split_of_periods(times: pl.Series, split: pl.Series, source: Source) -> pl.Series:
    name = pl.col("split").cast(pl.String).str.strip_chars().str.to_lowercase()
    pairs = pl.DataFrame({"timestamp": times, "split": split}).unique()
    pairs = pairs.with_columns(name.replace("training", TRAIN).fill_null("none")).unique()
    if (mixed := pairs["timestamp"].filter(pairs["timestamp"].is_duplicated())).len():
        raise InputError(
            f"{source.path} has rows of {mixed.min()!s} in more than one split. Rows of one period "
            "share their shocks, so a split must go by time. Mend the column, or leave it out "
            f"with factors.panel: {{path: ..., ignore: {split.name}}}."
        )
    if pairs["split"].n_unique() > _MAX_SPLITS:
        raise InputError(
            f"{source.path} has over {_MAX_SPLITS} splits; expected train, valid, test."
        )
    return pairs.sort("timestamp")["split"]


def _training(split: pl.Series, horizon: int, source: Source) -> Bools:
    """The training periods whose labels do not overlap those of another split's."""
    if TRAIN not in split:
        raise InputError(
            f"The split column of {source.path} has {listing(split.unique(maintain_order=True))}, "
            "and no 'train' to rank on. Rename one, or rank on everything with --split all."
        )
    others, period = np.append(0, (split != TRAIN).to_numpy().cumsum()), np.arange(len(split))
    ahead, behind = (period + horizon).clip(max=len(split)), (period + 1 - horizon).clip(min=0)
    apart: Bools = others[ahead] == others[behind]
    return apart
