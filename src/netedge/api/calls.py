"""The functions that run studies. Each imports its workflow when it is called."""

from collections.abc import Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import Any, Unpack

from numpy.typing import NDArray
from pydantic import RootModel

from netedge.api.keywords import (
    BacktestKeywords,
    StudyKeywords,
    backtest_of,
    config_of,
    options_of,
    overrides_of,
    source_of,
    warn,
)
from netedge.api.results import Results
from netedge.api.values import plain
from netedge.config.load import ConfigSource
from netedge.config.problems import validate
from netedge.core.settings import Moment
from netedge.data.settings import Source
from netedge.store.runs_folder import RunsFolder


def run(config: ConfigSource, **keywords: Unpack[BacktestKeywords]) -> Results:
    """Backtest the strategies of a config: a path, a dict or an `Experiment`.

    The keywords are `prices`, `overrides`, `fail_under`, `out`, `runs_dir`, `cache` and
    `scheduler`. `prices`, and any path in the config, may be a Polars or pandas frame, and any
    model an estimator object. What misses a threshold of `fail_under`, such as `dsr=0.95`, is
    listed in the results' `shortfalls`. Bad input raises `InputError`.
    """
    from netedge.workflows.run import run

    loaded, options, thresholds = backtest_of(config, keywords)
    return Results(run(loaded, options).path, thresholds)


def sweep(
    config: ConfigSource,
    grid: Mapping[str, Any] | None = None,
    *,
    cost_bps: Sequence[float] | NDArray[Any] | None = None,
    where: str | None = None,
    **keywords: Unpack[BacktestKeywords],
) -> Results:
    """Run a config at each cost level, and over a grid such as `{"portfolio.n": [5, 10]}`."""
    from netedge.workflows.sweep import sweep

    loaded, options, thresholds = backtest_of(config, keywords)
    keys = {**(grid or {}), **({} if cost_bps is None else {"costs.bps": cost_bps})}
    return Results(sweep(loaded, plain(keys), options, where).path, thresholds)


def audit(config: ConfigSource, **keywords: Unpack[BacktestKeywords]) -> Results:
    """Search for look-ahead, and run every test of the verdict. A finding is a shortfall."""
    from netedge.workflows.audit import audit

    loaded, options, thresholds = backtest_of(config, keywords)
    return Results(audit(loaded, options).path, thresholds)


def holdout(
    config: ConfigSource, strategy: str | None = None, **keywords: Unpack[BacktestKeywords]
) -> Results:
    """Test one strategy on the holdout. Every look is recorded."""
    from netedge.workflows.holdout import holdout

    loaded, options, thresholds = backtest_of(config, keywords, strategy)
    return Results(holdout(loaded, strategy, options).path, thresholds)


def orders(
    config: ConfigSource,
    strategy: str | None = None,
    *,
    capital: float | None = None,
    cash: float | None = None,
    holdings: Any = None,
    as_of: str | date | None = None,
    rebalance_now: bool = False,
    lot: float | None = None,
    **keywords: Unpack[StudyKeywords],
) -> Results:
    """One strategy's `targets`, `orders` and `stops`. `holdings` is a path or a frame."""
    from netedge.workflows.orders import Account, orders

    moment = validate(RootModel[Moment | None], as_of, ("--as-of",)).root
    held = None if holdings is None else validate(Source, holdings, ("--holdings",))
    options, loaded = options_of(keywords), config_of(config, keywords)
    account = Account(capital, held, lot, cash)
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
    by: str | None = None,
    controls: Sequence[str] | None = None,
    **keywords: Unpack[StudyKeywords],
) -> Results:
    """Screen features. `source` is a config, or a panel (a path or a frame) with a `target`."""
    from netedge.workflows.factors import screen

    keys = {
        "target": target,
        "method": method,
        "lags": lags,
        "split": split,
        "normalize": normalize,
        "by": by,
        "controls": controls,
    }
    options, overrides = options_of(keywords), overrides_of(keywords)
    return Results(screen(plain(source), options, overrides, **plain(keys)).path)


def events(
    config: ConfigSource,
    *,
    when: str | None = None,
    file: Any = None,
    window: str | tuple[int, int] | None = None,
    by: str | None = None,
    quantiles: int | None = None,
    against: str | None = None,
    **keywords: Unpack[StudyKeywords],
) -> Results:
    """Mean abnormal returns around events: bars `when` a condition holds, or the rows of a `file`.

    `file` is a path or a frame, and `window` the first and last bar, such as `(-5, 60)`. The tables
    are `event_summary`, `event_returns` and `event_list`.
    """
    from netedge.workflows.events import study_events

    keys = {
        "when": when,
        "file": file,
        "window": window,
        "by": by,
        "quantiles": quantiles,
        "against": against,
    }
    options, overrides = options_of(keywords), overrides_of(keywords)
    return Results(study_events(source_of(config), options, overrides, **plain(keys)).path)


def load_run(run: str | Path = "latest", *, runs_dir: str | Path | None = None) -> Results:
    """A past run: its directory, the start of its id, or `latest`."""
    return Results(RunsFolder.at(runs_dir).find(run, warn).path)
