"""How often the verdict passes luck, and how often it passes skill, on simulated markets.

    python -m benchmarks.calibration [--markets 100] [--seed 1]

Every market is written to a file and goes through `sweep` or `run` with a runs folder of its own,
as a user's would. benchmarks/error_rates.py makes a larger count of the test alone.
docs/verdict.md has the design and the results.
"""

import argparse
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import NormalDist, fmean

import numpy as np
import polars as pl

from benchmarks.error_rates import persistent, shocks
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
ENDINGS = 8  # symbols that are taken over, at their last price
PLANTED_RATIO, PLANTED_BPS = 1.0, 10
PILOTS = 6
ONE_SIDED_5_PERCENT = NormalDist().inv_cdf(0.95)

Seed = tuple[int, ...]


def market(seed: Seed, rankings: int, strength: float = 0.0) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Prices, and monthly rankings `r0`, `r1`... of which only `r0` can predict.

    One unit of `r0` adds `strength` a year to a symbol's return until the next ranking.
    """
    rng = np.random.default_rng(seed)
    moves = shocks(rng, 1 + SYMBOLS, BARS).T / YEAR**0.5
    beta, own = rng.uniform(0.5, 1.5, SYMBOLS), rng.uniform(0.15, 0.35, SYMBOLS)
    returns = beta * (0.08 / YEAR + 0.16 * moves[:, :1]) + own * moves[:, 1:]
    scores = persistent(rng.standard_normal((BARS // MONTH, SYMBOLS, rankings)), 0.8)
    returns[1:] += strength / YEAR * scores[:, :, 0].repeat(MONTH, axis=0)[:-1]

    days = np.busday_offset("2010-01-04", np.arange(BARS))
    symbols = [f"S{number:02}" for number in range(SYMBOLS)]

    def table(times: np.ndarray, **columns: np.ndarray) -> pl.DataFrame:
        keys = {"timestamp": times.repeat(SYMBOLS), "symbol": symbols * len(times)}
        return pl.DataFrame(keys | {name: grid.ravel() for name, grid in columns.items()})

    named = {f"r{number}": scores[:, :, number] for number in range(rankings)}
    close = 100 * np.cumprod(1 + np.maximum(returns, -0.9), axis=0)
    for column, end in enumerate(rng.integers(YEAR, BARS - MONTH, ENDINGS)):
        close[end:, column] = np.nan
    return table(days, close=close).drop_nans(), table(days[::MONTH], **named)


@contextmanager
def study(
    seed: Seed,
    strategy: dict,
    *,
    rankings: int = 1,
    strength: float = 0.0,
    bps: float = 0,
    stated: bool = True,
):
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
        if stated:
            config["data"]["risk_free"] = config["costs"]["borrow_bps"] = 0
            config["costs"]["financing_bps"] = 0
            config["universe"] = {"delisting_return": 0}
        yield load_config(config), Options(runs_folder=RunsFolder(folder / "runs"), use_cache=False)


@dataclass(frozen=True)
class Trial:
    """What was said of one market's strategy, or of the best row of its sweep."""

    outcome: str
    doubts: list[str]
    naive_t: float
    """The mean net return over its standard error."""
    edge: float

    @classmethod
    def of(cls, result: Run) -> Trial:
        (verdict,) = result.verdict["strategies"]
        table = result.table("sweep" if result.has("sweep") else "summary")
        row = table.row(verdict["row"] or 0, named=True)
        doubts = [doubt["name"] for doubt in verdict["doubts"]]
        t = row["sharpe_net"] * JUDGED_YEARS**0.5
        return cls(verdict["outcome"], doubts, t, row["edge"])


# Markets without skill trade for free, since costs would only make a false pass rarer.
def best_unrelated(seed: Seed) -> Trial:
    with study(seed, {"score": "r0"}, rankings=VARIANTS) as (config, options):
        return Trial.of(sweep(config, {"score": [f"r{n}" for n in range(VARIANTS)]}, options))


def best_related(seed: Seed) -> Trial:
    momentum = {"score": "ret(close, lookback)", "params": {"lookback": 12}}
    grid = {"params.lookback": "12..240:12", "portfolio.n": "4..12:2"}
    with study(seed, momentum) as (config, options):
        return Trial.of(sweep(config, grid, options))


def single(
    seed: Seed, strength: float = 0.0, bps: float = 0, *, rule: str = "top_n", stated: bool = True
) -> Trial:
    strategy = {"score": "r0", "portfolio": {"rule": rule}}
    with study(seed, strategy, strength=strength, bps=bps, stated=stated) as (config, options):
        return Trial.of(run(config, options))


def planted_strength(seed: int, pilots: int = PILOTS) -> float:
    """The strength that gives a true net edge of 1, from markets of their own.

    A market's luck is its edge with none planted and no costs, which is taken off. What is left
    is all but a straight line in the strength.
    """
    seeds = [(seed, 0, number) for number in range(pilots)]
    luck = fmean(single(one).edge for one in seeds)
    low, high = 0.04, 0.08
    at_low, at_high = (
        fmean(single(one, strength, PLANTED_BPS).edge for one in seeds) - luck
        for strength in (low, high)
    )
    return low + (high - low) * (PLANTED_RATIO - at_low) / (at_high - at_low)


def calibrate(markets: int, seed: int, pilots: int = PILOTS) -> Iterator[tuple[str, list[Trial]]]:
    planted = partial(single, strength=planted_strength(seed, pilots), bps=PLANTED_BPS)
    cases: dict[str, Callable[[Seed], Trial]] = {
        "No skill: best of 100 unrelated rankings": best_unrelated,
        "No skill: best of 100 momentum settings": best_related,
        "No skill: one trial": single,
        "An edge of 1, with all stated": planted,
        "The same, with nothing stated": partial(planted, stated=False),
        "The same signal long and short, with nothing stated": partial(
            planted, rule="long_short", stated=False
        ),
    }
    for case, (name, trial) in enumerate(cases.items(), start=1):
        # The rows with an edge share their markets, so that only the doubts differ.
        yield name, [trial((seed, min(case, 4), number)) for number in range(markets)]


def table_row(name: str, trials: list[Trial]) -> str:
    outcomes = [trial.outcome for trial in trials]
    doubts = Counter(name for trial in trials for name in trial.doubts)
    cells = [
        name,
        *map(outcomes.count, ("pass", "not enough evidence", "fail", "cannot judge")),
        ", ".join(f"`{name}` {count}" for name, count in doubts.most_common()) or "none",
        sum(trial.naive_t > ONE_SIDED_5_PERCENT for trial in trials),
        f"{fmean(trial.edge for trial in trials):.2f}",
    ]
    return f"| {' | '.join(map(str, cells))} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--markets", type=int, default=100, help="for each row")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    print(f"SIMULATED DATA: {arguments.markets} markets a row, seed {arguments.seed}.\n")
    outcomes = "Pass | Not enough evidence | Fail | Cannot judge"
    print(f"| Markets | {outcomes} | Doubts | Naive t-test | Mean edge |")
    print(f"| --- |{' ---: |' * 7}")
    for name, trials in calibrate(arguments.markets, arguments.seed):
        print(table_row(name, trials))
        sys.stdout.flush()


if __name__ == "__main__":
    main()
