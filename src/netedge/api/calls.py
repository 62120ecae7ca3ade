"""The functions that run studies."""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypedDict, Unpack

from netedge.api.results import Results
from netedge.config.load import Config, ConfigSource, Override, load_config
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

    return Results(run(_loaded(config, prices, overrides), _options(how)).path)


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
    return Results(sweep(_loaded(config, prices, overrides), keys, _options(how), where).path)


def load_run(run: str | Path = "latest", *, runs_dir: str | Path | None = None) -> Results:
    """A past run: its directory, the start of its id, or `latest`."""
    return Results(RunsFolder.at(runs_dir).find(run).path)


def _loaded(config: ConfigSource, prices: Any, overrides: Overrides) -> Config:
    if isinstance(overrides, Mapping):
        overrides = [
            Override(split_key(key), value, "overrides") for key, value in overrides.items()
        ]
    first = (
        [] if prices is None else [Override(("data", "prices"), prices, "prices", replaces=True)]
    )
    return load_config(config, [*first, *overrides])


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
