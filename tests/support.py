"""Small inputs, and ways to run the product on them. Files go to the test's own folder."""

import io
import itertools
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import numpy as np
import polars as pl
import yaml

from netedge.backtest.prepare import prepare, read_inputs
from netedge.backtest.study import Study
from netedge.cli.app import main
from netedge.config.load import load_config
from netedge.core.progress import Progress
from netedge.store.run import Run
from netedge.workflows.options import Options
from netedge.workflows.run import run

ROOT = Path(__file__).parent.parent
CONFIGS = ROOT / "configs"

_numbers = itertools.count()


def weekdays(count: int, start: str = "2020-01-01") -> np.ndarray:
    return np.busday_offset(start, np.arange(count), roll="forward")


def long_table(days=None, symbols=None, **grids) -> pl.DataFrame:
    """From (bars, symbols) grids. Cells where the first grid is NaN get no row."""
    grids = {name: np.asarray(grid, float).reshape(len(grid), -1) for name, grid in grids.items()}
    first = next(iter(grids.values()))
    days = weekdays(len(first)) if days is None else np.asarray(days)
    symbols = np.array(symbols or [f"S{i:02}" for i in range(first.shape[1])])
    bar, column = np.nonzero(~np.isnan(first))
    values = {name: grid[bar, column] for name, grid in grids.items()}
    return pl.DataFrame({"timestamp": days[bar], "symbol": symbols[column], **values})


def random_closes(seed: int, bars: int = 300, symbols: int = 8, *, ragged=False) -> np.ndarray:
    """Random walks. Ragged ones have gaps, a late listing, an ending and a final halt."""
    rng = np.random.default_rng(seed)
    close = 50 * np.exp(rng.normal(0.0003, 0.02, (bars, symbols)).cumsum(axis=0))
    if ragged:
        close[:, 0][rng.random(bars) < 0.15] = np.nan
        close[: bars // 3, 1] = np.nan
        close[bars // 2 : bars // 2 + 9, 1] = np.nan
        close[2 * bars // 3 :, 2] = np.nan
        close[-3:, 3] = np.nan
    return close


def saved(table: pl.DataFrame) -> str:
    path = Path(f"table{next(_numbers)}.parquet").absolute()
    table.write_parquet(path)
    return str(path)


def config_of(prices: pl.DataFrame | str, strategies: dict, **sections) -> dict:
    path = prices if isinstance(prices, str) else saved(prices)
    return {
        **sections,
        "data": {"prices": path, **sections.get("data", {})},
        "strategies": strategies,
    }


def backtest(prices: pl.DataFrame | str, strategies: dict, **sections) -> Run:
    return run(load_config(config_of(prices, strategies, **sections)), Options(use_cache=False))


def study_of(prices: pl.DataFrame | str, **sections) -> Study:
    config = config_of(prices, {"equal": {"portfolio": {"rule": "all"}}}, **sections)
    experiment, progress = load_config(config).experiment, Progress()
    return prepare(experiment, read_inputs(experiment, progress), progress.warn)


def rows_of(result: Run, table: str, strategy: str) -> pl.DataFrame:
    return result.table(table).filter(strategy=strategy)


def summary_of(result: Run, strategy: str) -> dict:
    return rows_of(result, "summary", strategy).row(0, named=True)


def write_config(config: dict | str, name: str = "study.yaml") -> str:
    text = config if isinstance(config, str) else yaml.safe_dump(config, sort_keys=False)
    Path(name).write_text(text, encoding="utf-8")
    return name


@dataclass
class Finished:
    status: int
    out: str
    err: str

    @property
    def said(self) -> str:
        """Both streams, without the line breaks of wrapping."""
        return " ".join(f"{self.out} {self.err}".split())


def bt(*arguments: object) -> Finished:
    """The command line, in this process."""
    out, err, status = io.StringIO(), io.StringIO(), 0
    argv = ["bt", *map(str, arguments)]
    with mock.patch("sys.argv", argv), redirect_stdout(out), redirect_stderr(err):
        try:
            main()
        except SystemExit as exit_:
            status = exit_.code or 0
    return Finished(status, out.getvalue(), err.getvalue())
