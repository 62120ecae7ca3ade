"""The functions that run studies."""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypedDict, Unpack

from netedge.api.results import Results
from netedge.config.load import ConfigSource, Override, load_config
from netedge.config.variation import split_key
from netedge.core.errors import StudyWarning
from netedge.core.journal import Journal
from netedge.store.runs_folder import RunsFolder
from netedge.studies.options import Options

Overrides = Mapping[str, Any] | Sequence[Override]
"""Dotted keys and their values, as `--set` gives them."""


class How(TypedDict, total=False):
    """Where a study's work and results go. None of this changes its numbers."""

    out: str | Path | None
    runs_dir: str | Path | None
    cache: bool
    scheduler: str | None
    journal: Journal
    """Hears of stages and warnings. By default, warnings are raised as `StudyWarning`."""


def run(
    config: ConfigSource, *, prices: Any = None, overrides: Overrides = (), **how: Unpack[How]
) -> Results:
    """Backtest the strategies of a config: a path, a dict or an `Experiment`.

    `prices`, and any path in the config, may be a Polars or pandas frame, and any model an
    estimator object. Bad input raises `InputError`.
    """
    from netedge.studies.run import run

    return Results(run(load_config(config, _changes(prices, overrides)), _options(how)).path)


def sweep(
    config: ConfigSource,
    grid: Mapping[str, Any] | None = None,
    *,
    cost_bps: Sequence[float] | None = None,
    where: str | None = None,
    prices: Any = None,
    overrides: Overrides = (),
    **how: Unpack[How],
) -> Results:
    """Run a config at each cost level, and over a grid such as `{"portfolio.n": [5, 10]}`."""
    from netedge.studies.sweep import sweep

    keys = {**(grid or {}), **({} if cost_bps is None else {"costs.bps": cost_bps})}
    return Results(
        sweep(load_config(config, _changes(prices, overrides)), keys, _options(how), where).path
    )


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
    from netedge.studies.factors.screen import screen

    keys = {
        "target": target,
        "method": method,
        "lags": lags,
        "split": split,
        "normalize": normalize,
    }
    return Results(screen(source, _options(how), _changes(prices, overrides), **keys).path)


def load_run(run: str | Path = "latest", *, runs_dir: str | Path | None = None) -> Results:
    """A past run: its directory, the start of its id, or `latest`."""
    return Results(RunsFolder.at(runs_dir).find(run).path)


def _changes(prices: Any, overrides: Overrides) -> list[Override]:
    if isinstance(overrides, Mapping):
        overrides = [
            Override(split_key(key), value, "overrides") for key, value in overrides.items()
        ]
    first = (
        [] if prices is None else [Override(("data", "prices"), prices, "prices", replaces=True)]
    )
    return [*first, *overrides]


class _WarningJournal(Journal):
    def on_warning(self, message: str) -> None:
        warnings.warn_explicit(message, StudyWarning, "netedge", 0)


def _options(how: How) -> Options:
    if unknown := how.keys() - How.__annotations__:
        raise TypeError(f"unexpected keyword argument '{min(unknown)}'")
    out = how.get("out")
    return Options(
        out=Path(out) if out else None,
        runs_folder=RunsFolder.at(how.get("runs_dir")),
        use_cache=how.get("cache", True),
        scheduler=how.get("scheduler"),
        journal=how.get("journal") or _WarningJournal(),
    )
