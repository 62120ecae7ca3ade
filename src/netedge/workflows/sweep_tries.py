"""A sweep's rows as tries: what the trial log is given, and which row is judged.

Rows that differ only in `offset` show the luck of the rebalance date, which is no search. They
are one try, whose edge is their mean.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from netedge.analytics.edge import EDGE_ROW, expectations, pooled
from netedge.config.sweep_grid import SweepGrid
from netedge.core.arrays import Ints
from netedge.stats.luck import LEVEL, Luck
from netedge.verdict.trials import trial_key, trials_table

OFFSET = "portfolio.offset"


@dataclass(frozen=True, eq=False)
class SweepTries:
    rows: pl.DataFrame
    """As `StudyRows` gives them."""
    grid: SweepGrid

    @cached_property
    def _try_of(self) -> Ints:
        """(rows,) each one's place in `_tries`."""
        if OFFSET not in self.rows.columns:
            return np.arange(self.rows.height)
        keys = [key for key in self.grid.values if key != OFFSET and key in self.rows.columns]
        first = pl.col("row").first().over("strategy", "study", "level", *keys)
        places = self.rows.with_row_index("row").select(first.rank("dense") - 1)
        return places.to_series().cast(pl.Int64).to_numpy()

    @cached_property
    def _tries(self) -> pl.DataFrame:
        """A row for each try at each level of costs."""
        if OFFSET not in self.rows.columns:
            return self.rows
        kept = ["strategy", "level", "trial", "variant", "settings", "sharpe_net", "residual_t"]
        rows = self.rows[[*kept, *EDGE_ROW]].with_columns(place=self._try_of)
        return pl.concat(map(_mean_try, rows.partition_by("place")))

    def trials(self) -> pl.DataFrame:
        """Each trial once, with its figures at the judged level of costs if it has a row there."""
        tries, rows = self._tries, self.rows
        table = trials_table(tries)
        if tries.height < rows.height:
            rows = rows.with_columns(grid=tries["trial"][self._try_of])
            offsets = rows.filter(pl.col("grid") != pl.col("trial"))
            table = pl.concat([table, trials_table(offsets)])
            levels = pl.concat([tries["level"], offsets["level"]])
        else:
            levels = tries["level"]
        order = np.argsort((levels != self.grid.judged_level).to_numpy(), kind="stable")
        return table[order].filter(pl.col("trial").is_first_distinct())

    def expected(self, luck: Luck) -> pl.DataFrame:
        """For each row, its own edge and the test of its try."""
        return expectations(self._tries, luck)[self._try_of].with_columns(self.rows["edge"])

    def judged(self, strategy: str, luck: Luck) -> list[int]:
        """The rows of a strategy's best try, with the one nearest to their mean first.

        That is the best by net Sharpe ratio; or, if it fails the test and another does not, that.
        """
        at = self._tries["strategy"].eq(strategy) & self._tries["level"].eq(self.grid.judged_level)
        tries = self._tries.filter(at)
        p = expectations(tries, luck)["p_adjusted"].fill_null(1)
        best = tries["sharpe_net"].arg_max() or 0
        if p[best] > LEVEL and (p <= LEVEL).any():
            best = (tries["edge"] / tries["edge_error"]).fill_nan(None).arg_max() or 0
        members = np.flatnonzero(self._try_of == at.arg_true()[best])
        apart = np.abs(self.rows["edge"].to_numpy()[members] - (tries["edge"][best] or 0))
        return [int(row) for row in members[np.argsort(apart, kind="stable")]]


def _mean_try(rows: pl.DataFrame) -> pl.DataFrame:
    if rows.height == 1:
        return rows
    return pooled(rows).with_columns(
        trial=pl.lit(trial_key(rows["trial"].to_list())),
        variant=pl.lit(trial_key(rows["variant"].to_list())),
        settings=pl.col("settings").str.replace(rf"{OFFSET}=\d+", "the mean of its offsets"),
        sharpe_net=pl.lit(rows["sharpe_net"].mean(), pl.Float64),
        residual_t=pl.lit(rows["residual_t"].mean(), pl.Float64),
    )
