"""The tracking error that the optimiser predicted, beside the one that followed."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from netedge.backtest.result import Result


def tracking_rows(result: Result) -> Iterator[pl.DataFrame]:
    """A row for each decision, which answers for the bars from its fill to the next one's.

    Both figures are yearly, and `realised` is a root mean square, so that rows can be pooled.
    """
    simulation, study = result.simulation, result.simulation.study
    active = simulation.gross[0] - simulation.benchmark
    execution = study.experiment.execution
    for window in simulation.windows:
        if not (forecasts := [one for one in window.forecasts if one.variant == 0]):
            continue
        decided = np.array([one.bar for one in forecasts])
        filled = study.market(window.bars).later(decided, execution.bars_to_fill)
        first_earned = filled + (execution.fill != "next_open")
        edges = np.searchsorted(simulation.bars, [*first_earned, window.bars.stop])
        edges = edges.clip(max=edges[-1])
        squares = np.diff(np.concatenate([[0], np.cumsum(active**2)])[edges])
        bars = np.diff(edges)
        yield pl.DataFrame(
            {
                "timestamp": study.panel.time_column(decided),
                "strategy": [result.name] * len(decided),
                "budget": pl.Series([one.budget for one in forecasts], dtype=pl.Float64),
                "predicted": [one.predicted for one in forecasts],
                "realised": np.sqrt(squares / np.maximum(bars, 1) * study.periods_per_year),
                "bars": bars,
            }
        ).filter(pl.col("bars") > 0)
