"""The rows that are screened, whether they come from a panel's file or from an experiment."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from netedge.backtest.prepare import prepare, read_inputs
from netedge.backtest.variants import Resolver
from netedge.config.experiment import Experiment
from netedge.config.screening import PanelScreening
from netedge.config.strategy import Strategy
from netedge.core.arrays import Bools, Floats, Ints, Times, finite, slices
from netedge.core.errors import ConfigError, InputError, Key, Problem, listing, suggest
from netedge.core.progress import Progress, Warn
from netedge.data.panel import Panel
from netedge.data.readers.files import fingerprint, reading
from netedge.data.readers.tables import Request, read, refuse_conflicts
from netedge.data.samples.markets import is_simulated
from netedge.data.settings import Source
from netedge.folds.fold import Fold
from netedge.folds.walk_forward import walk_forward
from netedge.runtime.memory import require_memory
from netedge.signals.signal import Fitted
from netedge.stats.screening import Column

MAX_FEATURES = 2_000
"""The correlation matrix grows with their square."""
TRAIN, VALIDATION, ALL = "train", "validation", "all"
_MAX_SPLITS = 20
_COLUMNS_AT_ONCE = 8  # so that the file's own copy of them stays small
_SMALLER = "Name fewer in factors.features."


@dataclass(frozen=True, eq=False)
class ScreeningSample:
    """Rows are in order of period, and every period has some."""

    config: Experiment | PanelScreening
    """With the defaults that depend on the data filled in."""
    calendar: Panel
    """The periods as bars, without symbols."""
    first_row: Ints
    """(periods + 1,)"""
    features: Mapping[str, Column]
    target: Floats
    symbols: pl.Series | None
    """(rows,) where a panel names them."""
    split: pl.Series
    """(periods,) the name of each one's split."""
    screened: Bools
    """(periods,) those that features are ranked on."""
    folds: tuple[Fold, ...]
    """Walk-forward folds of periods, if the config has any."""
    hashes: Mapping[str, str]

    @property
    def horizon(self) -> int:
        return self.config.label.horizon or 1

    @property
    def simulated(self) -> bool:
        return is_simulated(self.hashes, self.calendar.symbols)

    @cached_property
    def times(self) -> pl.Series:
        return self.calendar.time_column(np.arange(self.calendar.n_bars))

    @cached_property
    def splits(self) -> dict[str, Bools]:
        """The periods of each split, in the order in which they begin."""
        names = self.split.unique(maintain_order=True)
        return {name: (self.split == name).to_numpy() for name in names}


def sample_of_prices(experiment: Experiment, progress: Progress) -> ScreeningSample:
    """The experiment's features and labels on every bar. Validation bars are left unread."""
    inputs, settings = read_inputs(experiment, progress), experiment.factors
    # The folds that max_folds drops are validation data all the same.
    evaluation = experiment.evaluation.model_copy(update={"max_folds": None})
    study = prepare(
        experiment.model_copy(update={"evaluation": evaluation}),
        inputs,
        progress.warn,
        strategies={},
    )
    validation = min(fold.test.start for fold in study.folds)
    stop = study.panel.n_bars if settings.split == ALL else max(validation - study.purge, 0)
    counts = study.eligible[:stop].sum(axis=1)
    if not (bars := np.flatnonzero(counts)).size:
        raise InputError(
            "No label resolves before the first validation bar, so screening would spend the "
            "validation data. Set some aside, as with evaluation: {train_size: 5Y, val_size: 1Y}, "
            "or screen everything with --split all."
        )
    as_a_model = Strategy(model="ridge", features=settings.features)
    try:
        signal = Resolver(study, progress.warn).variant("", as_a_model, study.cost_model()).signal
    except ConfigError as error:
        raise ConfigError(*map(_in_factors, error.problems)) from None
    assert isinstance(signal, Fitted)
    _require_room(len(signal.features), int(counts.sum()), 4)
    with progress.stage("computing features"):
        values = study.dataset.scorer.engine(range(stop)).rows(list(signal.features.values()))
    return ScreeningSample(
        config=study.experiment,
        calendar=_calendar(study.panel.timestamps[bars], intraday=study.panel.intraday),
        first_row=np.append(0, counts[bars].cumsum()),
        features=dict(zip(signal.features, values, strict=True)),
        target=study.labels[:stop][study.eligible[:stop]],
        symbols=None,
        split=pl.Series("split", np.where(bars < validation, TRAIN, VALIDATION)),
        screened=np.ones(len(bars), bool),
        folds=(),
        hashes=study.hashes,
    )


def _in_factors(problem: Problem) -> Problem:
    if problem.key[0] != "strategies":
        return problem
    return Problem(("factors", "features"), problem.message.replace("the model has", "there are"))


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
    target, names = _columns(config, {n: t for n, t in schema.items() if n not in keys}, warn)
    with reading(source.path):
        index, order = _rows_in_order(table, keys, source, config)
        _require_room(len(names), index.height, 8)
        columns = _numbers(table, [target, *names], order)
    moments = index["timestamp"].to_numpy().astype("datetime64[us]")
    starts = np.flatnonzero(np.append(True, moments[1:] != moments[:-1]))
    calendar = _calendar(moments[starts], intraday=index["timestamp"].dtype != pl.Date)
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
        target=columns.pop(target),
        features=columns,
        symbols=index.get_column("symbol", default=None),
        split=labels,
        screened=screened,
        folds=folds[-(evaluation.max_folds or len(folds)) :],
        hashes={source.path: fingerprint(source)},
    )


def _calendar(timestamps: Times, *, intraday: bool) -> Panel:
    no_prices = {"close": np.empty((len(timestamps), 0))}
    return Panel(timestamps, intraday, symbols=(), fields=no_prices, delisting_return=np.empty(0))


def _columns(
    config: PanelScreening, types: Mapping[str, pl.DataType], warn: Warn
) -> tuple[str, list[str]]:
    """The target, and the features."""
    settings = config.factors
    numeric = [name for name, dtype in types.items() if dtype.is_numeric() or dtype == pl.Boolean]
    if not settings.target:
        raise InputError(
            "Say which column is to be predicted, with --target or factors.target. "
            f"The panel has {listing(numeric, 16)}."
        )
    named: dict[Key, Sequence[str]] = {
        ("factors", "target"): [settings.target],
        ("factors", "features"): settings.features or (),
        ("features", "exclude"): [n for n in config.features.exclude if n not in types],
    }
    problems = [
        Problem(key, f"the panel has no column '{name}'.{suggest(name, numeric)}")
        if name not in types
        else Problem(key, f"the column '{name}' has cells that are not numbers")
        for key, names in named.items()
        for name in names
        if name not in numeric
    ]
    if problems:
        raise ConfigError(*problems)
    left_out = {settings.target, *config.features.exclude}
    if not settings.features and (text := sorted(types.keys() - numeric - left_out)):
        warn(f"Left out, since not all of their cells are numbers: {listing(text)}.")
    if not (names := [n for n in dict.fromkeys(settings.features or numeric) if n not in left_out]):
        raise InputError(f"The panel has no column of numbers to screen besides {settings.target}.")
    return settings.target, names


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


def _numbers(table: pl.LazyFrame, names: list[str], order: Ints | None) -> dict[str, Any]:
    columns = {}
    for part in slices(len(names), _COLUMNS_AT_ONCE):
        for column in table.select(pl.selectors.by_name(names[part]).cast(pl.Float64)).collect():
            values = column.to_numpy(writable=True)
            columns[column.name] = finite(values if order is None else values[order])
    return columns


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


def _require_room(n_features: int, n_rows: int, cell_bytes: int) -> None:
    if n_features > MAX_FEATURES:
        raise InputError(
            f"{n_features:,} features are over the limit of {MAX_FEATURES:,}. {_SMALLER}"
        )
    work = f"Screening {n_rows:,} rows x {n_features:,} features"
    require_memory(n_rows * (cell_bytes * n_features + 100), work, _SMALLER)
