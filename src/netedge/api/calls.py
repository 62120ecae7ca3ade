"""The functions that run studies."""

import warnings
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import date
from os import PathLike
from pathlib import Path
from typing import Any, TypedDict, Unpack

from numpy.typing import NDArray
from pydantic import RootModel

from netedge.api.results import Results
from netedge.api.values import plain
from netedge.config.experiment import Experiment
from netedge.config.load import Config, ConfigSource, Override, load_config
from netedge.config.problems import validate
from netedge.config.variation import split_key
from netedge.core.errors import InputError, StudyWarning
from netedge.core.progress import Progress
from netedge.core.settings import Moment
from netedge.data.settings import Source
from netedge.store.runs_folder import RunsFolder
from netedge.verdict.thresholds import MetricThreshold, parse_thresholds
from netedge.workflows.options import Options

Overrides = Mapping[str, Any] | Sequence[Override | str]
"""Dotted keys and their values, or `KEY=VALUE` as `--set` takes it."""


class How(TypedDict, total=False):
    """Where a study's work and results go. None of this changes its numbers."""

    out: str | Path | None
    runs_dir: str | Path | None
    cache: bool
    scheduler: str | None
    progress: Progress
    """Hears of stages and warnings. By default, warnings are raised as `StudyWarning`."""


def run(
    config: ConfigSource,
    *,
    prices: Any = None,
    overrides: Overrides = (),
    fail_under: Iterable[str] = (),
    **how: Unpack[How],
) -> Results:
    """Backtest the strategies of a config: a path, a dict or an `Experiment`.

    `prices`, and any path in the config, may be a Polars or pandas frame, and any model an
    estimator object. What misses a floor of `fail_under`, such as `dsr=0.95`, is listed in the
    results' `shortfalls`. Bad input raises `InputError`.
    """
    from netedge.workflows.run import run

    loaded = _loaded(config, prices, overrides)
    thresholds = _thresholds(fail_under, loaded.experiment.strategies)
    return Results(run(loaded, _options(how)).path, thresholds)


def sweep(
    config: ConfigSource,
    grid: Mapping[str, Any] | None = None,
    *,
    cost_bps: Sequence[float] | NDArray[Any] | None = None,
    where: str | None = None,
    prices: Any = None,
    overrides: Overrides = (),
    fail_under: Iterable[str] = (),
    **how: Unpack[How],
) -> Results:
    """Run a config at each cost level, and over a grid such as `{"portfolio.n": [5, 10]}`."""
    from netedge.workflows.sweep import sweep

    loaded = _loaded(config, prices, overrides)
    thresholds = _thresholds(fail_under, loaded.experiment.strategies)
    keys = {**(grid or {}), **({} if cost_bps is None else {"costs.bps": cost_bps})}
    return Results(sweep(loaded, plain(keys), _options(how), where).path, thresholds)


def audit(
    config: ConfigSource,
    *,
    prices: Any = None,
    overrides: Overrides = (),
    fail_under: Iterable[str] = (),
    **how: Unpack[How],
) -> Results:
    """Search for look-ahead, and run every test of the verdict. A finding is a shortfall."""
    from netedge.workflows.audit import audit

    loaded = _loaded(config, prices, overrides)
    thresholds = _thresholds(fail_under, loaded.experiment.strategies)
    return Results(audit(loaded, _options(how)).path, thresholds)


def holdout(
    config: ConfigSource,
    strategy: str | None = None,
    *,
    prices: Any = None,
    overrides: Overrides = (),
    fail_under: Iterable[str] = (),
    **how: Unpack[How],
) -> Results:
    """Test one strategy on the holdout. Every look is recorded."""
    from netedge.workflows.holdout import holdout

    loaded = _loaded(config, prices, overrides)
    thresholds = _thresholds(fail_under, [strategy] if strategy else loaded.experiment.strategies)
    return Results(holdout(loaded, strategy, _options(how)).path, thresholds)


def orders(
    config: ConfigSource,
    strategy: str | None = None,
    *,
    capital: float,
    holdings: Any = None,
    as_of: str | date | None = None,
    rebalance_now: bool = False,
    lot: float = 1.0,
    prices: Any = None,
    overrides: Overrides = (),
    **how: Unpack[How],
) -> Results:
    """One strategy's `targets` and `orders` tables. `holdings` is a path or a frame."""
    from netedge.workflows.orders import Account, orders

    moment = validate(RootModel[Moment | None], as_of, ("--as-of",)).root
    held = None if holdings is None else validate(Source, holdings, ("--holdings",))
    loaded, account = _loaded(config, prices, overrides), Account(capital, held, lot)
    options = _options(how)
    placed = orders(loaded, strategy, account, options, as_of=moment, rebalance_now=rebalance_now)
    return Results(placed.path)


def factors(
    source: Any,
    *,
    target: str | None = None,
    method: str | None = None,
    lags: int | None = None,
    split: str | None = None,
    normalize: bool | None = None,
    prices: Any = None,
    overrides: Overrides = (),
    **how: Unpack[How],
) -> Results:
    """Screen features. `source` is a config, or a panel (a path or a frame) with a `target`."""
    from netedge.workflows.factors import screen

    keys = {
        "target": target,
        "method": method,
        "lags": lags,
        "split": split,
        "normalize": normalize,
    }
    changes = _changes(prices, overrides)
    return Results(screen(plain(source), _options(how), changes, **plain(keys)).path)


def load_run(run: str | Path = "latest", *, runs_dir: str | Path | None = None) -> Results:
    """A past run: its directory, the start of its id, or `latest`."""
    return Results(RunsFolder.at(runs_dir).find(run).path)


def _loaded(config: ConfigSource, prices: Any, overrides: Overrides) -> Config:
    if not isinstance(config, str | PathLike | Mapping | Experiment):
        raise InputError(
            f"config must be a path, a dict or an Experiment; got a {type(config).__name__}. "
            "A frame of prices goes in prices=."
        )
    return load_config(plain(config), _changes(prices, overrides))


def _thresholds(fail_under: Iterable[str], strategies: Collection[str]) -> list[MetricThreshold]:
    return parse_thresholds([fail_under] if isinstance(fail_under, str) else fail_under, strategies)


def _changes(prices: Any, overrides: Overrides) -> list[Override]:
    if isinstance(overrides, Mapping):
        overrides = [
            Override(split_key(key), value, "overrides") for key, value in plain(overrides).items()
        ]
    first = (
        [] if prices is None else [Override(("data", "prices"), prices, "prices", replaces=True)]
    )
    return [*first, *(Override.parse(one) if isinstance(one, str) else one for one in overrides)]


class _WarningProgress(Progress):
    def on_warning(self, message: str) -> None:
        warnings.warn_explicit(message, StudyWarning, "netedge", 0)


def _options(how: How) -> Options:
    if unknown := how.keys() - How.__annotations__:
        raise TypeError(f"unexpected keyword argument '{min(unknown)}'")
    out = how.get("out")
    return Options(
        out=Path(out).expanduser() if out else None,
        runs_folder=RunsFolder.at(how.get("runs_dir")),
        use_cache=how.get("cache", True),
        scheduler=how.get("scheduler"),
        progress=how.get("progress") or _WarningProgress(),
    )
