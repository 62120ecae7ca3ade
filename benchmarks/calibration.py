"""How often the verdict passes luck, and how often it passes skill, on simulated markets.

    python -m benchmarks.calibration [--markets 200] [--seed 1]

Every market is written to a file and goes through `sweep` or `run` with a runs folder of its own,
as a user's would. docs/verdict.md has the design and the results.
"""

import argparse
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import NormalDist, fmean

import numpy as np
import polars as pl

from netedge.config.load import load_config
from netedge.store.run import Run
from netedge.store.runs_folder import RunsFolder
from netedge.workflows.options import Options
from netedge.workflows.run import run
from netedge.workflows.sweep import sweep

SYMBOLS, YEAR, MONTH = 40, 252, 21
JUDGED_YEARS = 8
BARS = (1 + JUDGED_YEARS) * YEAR  # the first year fills the features' windows
VARIANTS = 100
PLANTED_RATIO, PLANTED_BPS = 1.0, 10
PILOTS = 6
ONE_SIDED_5_PERCENT = NormalDist().inv_cdf(0.95)

Seed = tuple[int, ...]


def persistent(rng: np.random.Generator, shape: tuple[int, ...], keep: float) -> np.ndarray:
    """AR(1) paths of unit variance along the first axis."""
    paths = rng.standard_normal(shape)
    for step in range(1, len(paths)):
        paths[step] = keep * paths[step - 1] + np.sqrt(1 - keep**2) * paths[step]
    return paths


def market(seed: Seed, rankings: int, strength: float = 0.0) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Prices, and monthly rankings `r0`, `r1`... of which only `r0` can predict.

    One unit of `r0` adds `strength` a year to a symbol's return until the next ranking.
    """
    rng = np.random.default_rng(seed)
    volatility = np.exp(0.4 * persistent(rng, (BARS, 1), 0.98) - 0.4**2)
    shocks = volatility * rng.standard_t(5, (BARS, 1 + SYMBOLS)) * np.sqrt(3 / 5 / YEAR)
    beta, own = rng.uniform(0.5, 1.5, SYMBOLS), rng.uniform(0.15, 0.35, SYMBOLS)
    returns = beta * (0.08 / YEAR + 0.16 * shocks[:, :1]) + own * shocks[:, 1:]
    scores = persistent(rng, (BARS // MONTH, SYMBOLS, rankings), 0.8)
    returns[1:] += strength / YEAR * scores[:, :, 0].repeat(MONTH, axis=0)[:-1]

    days = np.busday_offset("2010-01-04", np.arange(BARS))
    symbols = [f"S{number:02}" for number in range(SYMBOLS)]

    def table(times: np.ndarray, **columns: np.ndarray) -> pl.DataFrame:
        keys = {"timestamp": times.repeat(SYMBOLS), "symbol": symbols * len(times)}
        return pl.DataFrame(keys | {name: grid.ravel() for name, grid in columns.items()})

    named = {f"r{number}": scores[:, :, number] for number in range(rankings)}
    close = 100 * np.cumprod(1 + np.maximum(returns, -0.9), axis=0)
    return table(days, close=close), table(days[::MONTH], **named)


@contextmanager
def study(seed: Seed, strategy: dict, *, rankings: int = 1, strength: float = 0.0, bps: float = 0):
    """The config and options of one market, in a folder that is then removed."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for file, table in zip(("prices", "ranks"), market(seed, rankings, strength), strict=True):
            table.write_parquet(folder / f"{file}.parquet")
        config = {
            "seed": seed[-1],
            "data": {
                "prices": str(folder / "prices.parquet"),
                "features": {"path": str(folder / "ranks.parquet"), "lag": 0, "max_age": MONTH},
            },
            "evaluation": {"n_splits": JUDGED_YEARS, "val_size": YEAR},
            "portfolio": {"rule": "top_n", "n": 8, "rebalance": MONTH},
            "costs": {"bps": bps},
            "strategies": {"tried": strategy},
        }
        yield load_config(config), Options(runs_folder=RunsFolder(folder / "runs"), use_cache=False)


@dataclass(frozen=True)
class Trial:
    """What was said of one market's strategy, or of the best row of its sweep."""

    outcome: str
    passed_checks: frozenset[str]
    naive_t: float
    """The mean net return over its standard error."""
    information_ratio: float

    @classmethod
    def of(cls, result: Run) -> Trial:
        (verdict,) = result.verdict["strategies"]
        table = result.table("sweep" if result.has("sweep") else "summary")
        row = table.row(verdict["row"] or 0, named=True)
        passed = frozenset(c["name"] for c in verdict["checks"] if c["status"] == "pass")
        t = row["sharpe_net"] * JUDGED_YEARS**0.5
        return cls(verdict["outcome"], passed, t, row["information_ratio"])


# Markets without skill trade for free, since costs would only make a false pass rarer.
def best_unrelated(seed: Seed) -> Trial:
    with study(seed, {"score": "r0"}, rankings=VARIANTS) as (config, options):
        return Trial.of(sweep(config, {"score": [f"r{n}" for n in range(VARIANTS)]}, options))


def best_related(seed: Seed) -> Trial:
    momentum = {"score": "ret(close, lookback)", "params": {"lookback": 12}}
    grid = {"params.lookback": "12..240:12", "portfolio.n": "4..12:2"}
    with study(seed, momentum) as (config, options):
        return Trial.of(sweep(config, grid, options))


def single(seed: Seed, strength: float = 0.0, bps: float = 0) -> Trial:
    with study(seed, {"score": "r0"}, strength=strength, bps=bps) as (config, options):
        return Trial.of(run(config, options))


def planted_strength(seed: int, pilots: int = PILOTS) -> float:
    """The strength that gives a true net information ratio of 1, from markets of their own.

    A market's luck is its ratio with no edge and no costs, so that is taken off. What is left is
    all but a straight line in the strength.
    """
    seeds = [(seed, 0, number) for number in range(pilots)]
    luck = fmean(single(one).information_ratio for one in seeds)
    low, high = 0.04, 0.08
    at_low, at_high = (
        fmean(single(one, strength, PLANTED_BPS).information_ratio for one in seeds) - luck
        for strength in (low, high)
    )
    return low + (high - low) * (PLANTED_RATIO - at_low) / (at_high - at_low)


def calibrate(markets: int, seed: int, pilots: int = PILOTS) -> Iterator[tuple[str, list[Trial]]]:
    strength = planted_strength(seed, pilots)
    cases: dict[str, Callable[[Seed], Trial]] = {
        "No skill: best of 100 unrelated rankings": best_unrelated,
        "No skill: best of 100 momentum settings": best_related,
        "No skill: one trial": single,
        "Planted net information ratio of 1: one trial": lambda s: single(s, strength, PLANTED_BPS),
    }
    for case, (name, trial) in enumerate(cases.items(), start=1):
        yield name, [trial((seed, case, number)) for number in range(markets)]


def table_row(name: str, trials: list[Trial]) -> str:
    outcomes = [trial.outcome for trial in trials]
    cells = [
        name,
        *map(outcomes.count, ("pass", "not enough evidence", "fail")),
        sum("tries" in trial.passed_checks for trial in trials),
        sum(trial.naive_t > ONE_SIDED_5_PERCENT for trial in trials),
        f"{fmean(trial.information_ratio for trial in trials):.2f}",
    ]
    return f"| {' | '.join(map(str, cells))} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--markets", type=int, default=200, help="for each row")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    print(f"SIMULATED DATA: {arguments.markets} markets a row, seed {arguments.seed}.\n")
    print("| Markets | Pass | Not enough evidence | Fail | DSR alone | Naive t-test | Mean IR |")
    print(f"| --- |{' ---: |' * 6}")
    for name, trials in calibrate(arguments.markets, arguments.seed):
        print(table_row(name, trials))
        sys.stdout.flush()


if __name__ == "__main__":
    main()
