"""The keyword arguments that the API's functions share. A new one is an entry here."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, TypedDict

from netedge.api.values import plain
from netedge.config.experiment import Experiment
from netedge.config.load import Config, ConfigSource, Override, load_config
from netedge.config.variation import split_key
from netedge.core.errors import InputError, StudyWarning
from netedge.core.progress import Progress
from netedge.store.runs_folder import RunsFolder, require_writable
from netedge.verdict.thresholds import MetricThreshold, parse_thresholds
from netedge.workflows.options import Options


class StudyKeywords(TypedDict, total=False):
    prices: Any
    """A path or a frame, in place of the config's."""
    overrides: Mapping[str, Any] | Sequence[Override | str]
    """Dotted keys and their values, or `KEY=VALUE` as `--set` takes it."""
    out: str | Path | None
    runs_dir: str | Path | None
    cache: bool
    scheduler: str | None
    progress: Progress
    """Hears of stages and warnings. By default, warnings are raised as `StudyWarning`."""


class BacktestKeywords(StudyKeywords, total=False):
    fail_under: Iterable[str]
    """Thresholds such as `dsr=0.95`. What misses one is listed in the results' `shortfalls`."""


def warn(message: str) -> None:
    warnings.warn_explicit(message, StudyWarning, "netedge", 0)


class _WarningProgress(Progress):
    def on_warning(self, message: str) -> None:
        warn(message)


def options_of(keywords: StudyKeywords, known: type = StudyKeywords) -> Options:
    """Where the work and the results go. A keyword that `known` lacks is refused."""
    if unknown := keywords.keys() - known.__annotations__:
        raise TypeError(f"unexpected keyword argument '{min(unknown)}'")
    out = keywords.get("out")
    return Options(
        out=Path(out).expanduser() if out else None,
        runs_folder=RunsFolder.at(keywords.get("runs_dir")),
        use_cache=keywords.get("cache", True),
        scheduler=keywords.get("scheduler"),
        progress=keywords.get("progress") or _WarningProgress(),
    )


def overrides_of(keywords: StudyKeywords) -> list[Override]:
    prices, overrides = keywords.get("prices"), keywords.get("overrides", ())
    if isinstance(overrides, Mapping):
        overrides = [
            Override(split_key(key), value, "overrides") for key, value in plain(overrides).items()
        ]
    first = (
        [] if prices is None else [Override(("data", "prices"), prices, "prices", replaces=True)]
    )
    return [*first, *(Override.parse(one) if isinstance(one, str) else one for one in overrides)]


def source_of(config: ConfigSource) -> ConfigSource:
    if not isinstance(config, str | PathLike | Mapping | Experiment):
        raise InputError(
            f"config must be a path, a dict or an Experiment; got a {type(config).__name__}. "
            "A frame of prices goes in prices=."
        )
    source: ConfigSource = plain(config)
    return source


def config_of(config: ConfigSource, keywords: StudyKeywords) -> Config:
    return load_config(source_of(config), overrides_of(keywords))


def backtest_of(
    config: ConfigSource, keywords: BacktestKeywords, strategy: str | None = None
) -> tuple[Config, Options, list[MetricThreshold]]:
    """All that a backtest is asked for, checked before any work is done."""
    options, loaded = options_of(keywords, BacktestKeywords), config_of(config, keywords)
    texts = keywords.get("fail_under", ())
    strategies = [strategy] if strategy else loaded.experiment.strategies
    thresholds = parse_thresholds([texts] if isinstance(texts, str) else texts, strategies)
    # The trial log is told of a run there, even of one that is written elsewhere.
    require_writable(options.runs_folder.root / loaded.experiment.name)
    return loaded, options, thresholds
