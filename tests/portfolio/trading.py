"""One strategy through the study and the loop, without the judging that follows in a run."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from netedge.backtest.prepare import prepare, read_inputs
from netedge.backtest.result import Result, backtest
from netedge.backtest.runner import Runner
from netedge.config.load import load_config
from netedge.execution.reasons import END, NAMES
from netedge.workflows.options import Options, resources_for
from tests.support import config_of, long_table, random_closes, saved

AT_CLOSE = {"fill": "same_close"}
FROM_THE_FIRST_BAR = {"start": "1900-01-01"}


@dataclass
class Traded:
    result: Result
    warnings: list[str]

    def __post_init__(self):
        self.simulation = self.result.simulation
        self.costs = {name: cost[0] for name, cost in self.result.performance.cost_terms.items()}
        self.gross, self.traded = self.simulation.gross[0], self.simulation.traded[0]
        study, fills = self.simulation.study, self.simulation.log("fills")
        market, kept = study.market(self.simulation.windows[0].bars), fills["reason"] != END
        bars, symbols = (fills[name][kept].astype(int) for name in ("bar", "symbol"))
        decided = self.simulation.decisions
        placed = decided[market.later(decided, market.delay) <= market.last_order_bar]
        # Each bar with a fill or an order due, and the weights around it, but for the last exit.
        rows = np.union1d(bars, market.later(placed, market.execution.bars_to_fill))
        shares = np.zeros(study.panel.close.shape)
        np.add.at(shares, (bars, symbols), fills["shares"][kept])
        equity = self.simulation.log("statements")["equity"][rows - market.first, None]
        values = (shares.cumsum(axis=0) * np.nan_to_num(study.panel.last_value))[rows]
        self.rows, self.after = rows - market.first, (values / equity).round(14)
        self.before, cells = self.after.copy(), (np.searchsorted(rows, bars), symbols)
        self.before[cells], self.after[cells] = (
            fills[name][kept].round(14) for name in ("weight_before", "weight_after")
        )

    def events(self) -> list[tuple]:
        noted = self.simulation.log("events")
        own = zip(noted["bar"], noted["reason"], noted["symbol"], strict=True)
        of_rules = (one for window in self.simulation.windows for one in window.events)
        return sorted(
            [(int(bar), NAMES[int(reason)], int(symbol)) for bar, reason, symbol in own]
            + [(int(bar), events.kind, None) for events in of_rules for bar in events.bar]
        )


def traded(prices, portfolio=None, *, strategy=None, execution=AT_CLOSE, **sections) -> Traded:
    """By default it scores by the column `x`, and trades at every close for free."""
    sections.setdefault("costs", {"bps": 0})
    strategy = {"score": "x"} if strategy is None else strategy
    shared = {"rebalance": "every_bar"} | (portfolio or {})
    sections["evaluation"] = FROM_THE_FIRST_BAR | sections.get("evaluation", {})
    config = config_of(prices, {"s": strategy}, portfolio=shared, execution=execution, **sections)
    experiment, options = load_config(config).experiment, Options(use_cache=False)
    with resources_for(options) as resources:
        progress = options.progress
        study = prepare(experiment, read_inputs(experiment, progress), progress.warn)
        return Traded(backtest(Runner(study, resources))[0], progress.warnings)


def steady(scores, **grids) -> pl.DataFrame:
    """Prices that never move, with a row of scores for each bar and one bar more to end on."""
    scores = np.array([*scores, scores[-1]], float)
    others = {name: np.broadcast_to(grid, scores.shape) for name, grid in grids.items()}
    return long_table(close=np.full(scores.shape, 100.0), x=scores, **others)


def market(seed, bars=160, symbols=12, *, ragged=False) -> dict[str, np.ndarray]:
    """Grids for `long_table`, with scores that persist and are the size of returns."""
    rng = np.random.default_rng(seed)
    close = random_closes(seed, bars, symbols, ragged=ragged) ** np.linspace(0.5, 1.5, symbols)
    noise = rng.normal(size=close.shape)
    return {
        "close": close,
        "open": close * np.exp(rng.normal(0, 0.005, close.shape)),
        "volume": rng.uniform(1e5, 1e6, close.shape),
        "x": 0.01 * (noise + 0.3 * noise.cumsum(axis=0)),
    }


def sectors(*names: str) -> dict[str, str]:
    symbols = [f"S{index:02}" for index in range(len(names))]
    return {"groups": saved(pl.DataFrame({"symbol": symbols, "sector": names}))}
