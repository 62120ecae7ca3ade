"""How often the verdict's test passes luck, and how often a real edge, on simulated returns.

    python -m benchmarks.error_rates [--markets 2000] [--seed 1]

The returns go straight into the code that hedges and tests them, with no backtest before it, so
that the counts can be large. benchmarks/calibration.py makes a smaller count through `bt` itself.
"""

import argparse
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.signal import lfilter

from netedge.analytics.edge import Hedge, expectations
from netedge.stats.luck import LEVEL, Luck, Tries
from netedge.stats.periods import Periods, unpacked

YEAR = 252
BARS = 8 * YEAR
RATIOS = (0.0, 0.5, 1.0)
PERIODS = Periods.of(np.busday_offset("2010-01-04", np.arange(BARS)))


@dataclass(frozen=True)
class Design:
    tries: int = 1
    neighbours: float = 0.0
    """The correlation of each try with the next."""
    market_sharpe: float = 0.5
    beta: float = 1.0
    autocorrelation: float = 0.0


DESIGNS = {
    "One": Design(),
    "10 independent, one real": Design(10),
    "100 independent, one real": Design(100),
    "100 on a smooth grid": Design(100, neighbours=0.99),
    "One, hedged; the market's Sharpe is 1": Design(market_sharpe=1.0, beta=0.0),
    "One; autocorrelation 0.3": Design(autocorrelation=0.3),
}


def persistent(shocks: np.ndarray, keep: float, axis: int = 0) -> np.ndarray:
    """AR(1) paths of unit variance, from independent shocks of unit variance."""
    if not keep:
        return shocks
    start = (1 - np.sqrt(1 - keep**2)) * shocks.take([0], axis)
    return lfilter([np.sqrt(1 - keep**2)], [1, -keep], shocks, axis, start)[0]


def shocks(rng: np.random.Generator, series: int, bars: int) -> np.ndarray:
    """(series, bars) of unit variance, with fat tails and one clustered volatility for all."""
    volatility = np.exp(0.4 * persistent(rng.standard_normal(bars), 0.98) - 0.4**2)
    return volatility * rng.standard_t(5, (series, bars)) * np.sqrt(3 / 5)


def tested(design: Design, rng: np.random.Generator) -> pl.DataFrame:
    """The best try's row at each of `RATIOS`, with its `true` edge."""
    market, *own = shocks(rng, 1 + design.tries, BARS)
    market = 0.16 * (market / YEAR**0.5 + design.market_sharpe / YEAR)
    noise = persistent(persistent(np.array(own), design.neighbours), design.autocorrelation, 1)
    # The middle try has the edge, and the others share it as far as they are correlated with it.
    share = design.neighbours ** np.abs(np.arange(design.tries) - design.tries // 2)
    true = np.outer(RATIOS, share).ravel()
    returns = 0.1 * (np.tile(noise, (len(RATIOS), 1)) / YEAR**0.5 + true[:, None] / YEAR)
    rows = Hedge(market[None], PERIODS, YEAR).rows(
        returns + design.beta * market, np.zeros(len(true), bool)
    )
    series = unpacked(rows["series"][: design.tries].to_list())
    luck = Luck.of([Tries(PERIODS.unit, int(PERIODS.numbers[0]), series)])
    t = (rows["edge"] / rows["edge_error"]).to_numpy().reshape(len(RATIOS), -1)
    best = t.argmax(axis=1) + design.tries * np.arange(len(RATIOS))
    return expectations(rows[best], luck).with_columns(true=true[best], ratio=np.array(RATIOS))


def rates(design: Design, markets: int, seed: int) -> tuple[list[float], float]:
    """The share of markets with a pass at each of `RATIOS`; and that whose interval is right."""
    rng = np.random.default_rng(seed)
    rows = pl.concat(tested(design, rng) for _ in range(markets))
    passes = (rows["p_adjusted"] <= LEVEL).to_numpy().reshape(markets, -1).mean(axis=0)
    covered = rows.select(pl.col("true").is_between("edge_low", "edge_high").mean()).item()
    return passes.tolist(), covered


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--markets", type=int, default=2000, help="for each row")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    print(f"SIMULATED DATA: {arguments.markets} markets a row, seed {arguments.seed}.\n")
    print("| Tries | False passes | Power at 0.5 | Power at 1 | Interval holds the truth |")
    print(f"| --- |{' ---: |' * 4}")
    for number, (name, design) in enumerate(DESIGNS.items()):
        passes, covered = rates(design, arguments.markets, 100 * arguments.seed + number)
        print(f"| {name} | {' | '.join(f'{x:.1%}' for x in [*passes, covered])} |", flush=True)


if __name__ == "__main__":
    main()
