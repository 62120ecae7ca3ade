"""The record of trials, read from the runs folder.

A run's manifest says which prices and dates it was judged on, and its `trials` table what it
showed. Manifests are small, and a table that several runs have alike is read once.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from netedge.core.progress import Warn
from netedge.stats.deflation import highest_hurdle
from netedge.store.price_fingerprint import same_market
from netedge.store.runs_folder import Entry, RunsFolder

TRIALS_SCHEMA = pl.Schema(
    {
        "trial": pl.String(),
        "variant": pl.String(),
        "grid": pl.String(),
        "strategy": pl.String(),
        "settings": pl.String(),
        "sharpe_net": pl.Float64(),
        "residual_t": pl.Float64(),
    }
)
"""`variant` stands for a signal and a portfolio, and `trial` for those with all else that shapes
their trades. `grid` is set on the variants that a tuned strategy displayed, and names it."""


@dataclass(frozen=True, eq=False)
class Sample:
    """The prices and dates on which a run is judged."""

    simulated: bool
    files: Sequence[str]
    """The content hashes of the prices."""
    fingerprint: pl.DataFrame
    start: str
    end: str
    """ISO times, which sort as text."""


@dataclass(frozen=True, eq=False)
class TrialCount:
    trials: pl.DataFrame
    """Each trial once, with the `run` that first showed it and that run's place in `order`."""
    prior_trials: int

    @classmethod
    def of(cls, shown: Sequence[tuple[str, pl.DataFrame]], prior_trials: int) -> Self:
        """From runs' ids and their tables of trials, oldest first."""
        order = np.repeat(np.arange(len(shown)), [table.height for _, table in shown])
        rows = pl.concat(table for _, table in shown).hstack(
            [pl.Series("order", order), pl.Series("run", [run for run, _ in shown])[order]]
        )
        displayed = rows["grid"].is_not_null()
        trials = rows.filter(~displayed).filter(pl.col("trial").is_first_distinct())
        if len(shown) > 1 and displayed.any():
            trials = _with_grids_picked_from(trials, rows.filter(displayed))
        return cls(trials, prior_trials)

    @property
    def n_trials(self) -> int:
        return self.trials.height + self.prior_trials

    @cached_property
    def hurdle(self) -> float:
        """The t-statistic that luck would give the best of them.

        It is the highest that the record has had after any run: of all the trials, or of one for
        each strategy. So a large sweep of near copies cannot hide the tries that differed.
        """
        ideas = self.trials.filter(pl.struct("order", "strategy").is_first_distinct())
        return max(
            highest_hurdle(
                rows["residual_t"].to_numpy(),
                np.flatnonzero(np.diff(rows["order"].to_numpy(), append=-1)) + 1,
                self.prior_trials,
            )
            for rows in (self.trials, ideas)
        )


def _with_grids_picked_from(trials: pl.DataFrame, grids: pl.DataFrame) -> pl.DataFrame:
    """Fixing a variant after tuning has displayed it is a choice among that whole grid."""
    fixed = trials.select("variant", picked="order")
    picks = grids.join(fixed, "variant").filter(pl.col("picked") > pl.col("order"))
    picked = picks.group_by("grid").agg(pl.min("picked"))
    whole = grids.join(picked, "grid", maintain_order="left").filter(
        pl.col("picked") > pl.col("order"), ~pl.col("trial").is_in(trials["trial"].implode())
    )
    added = whole.unique("trial", keep="first", maintain_order=True).with_columns(order="picked")
    return pl.concat([trials, added.drop("picked")]).sort("order", maintain_order=True)


class TrialLog:
    """The runs folder as it stood when this was made."""

    def __init__(self, folder: RunsFolder, warn: Warn) -> None:
        self.entries = [entry for entry in folder.entries() if "record" in entry.manifest][::-1]
        self._warn = warn
        self._tables: dict[tuple[str, str], pl.DataFrame] = {}

    def sample_of(self, entry: Entry) -> Sample:
        head, fingerprint = entry.manifest["record"], self._table(entry, "price_marks")
        return Sample(
            entry.manifest["simulated"], head["files"], fingerprint, head["start"], head["end"]
        )

    def sharing(self, sample: Sample) -> list[Entry]:
        """The runs on the same prices whose dates overlap the sample's, oldest first."""
        alike: dict[str, bool] = {}

        def shares(entry: Entry) -> bool:
            head = entry.manifest["record"]
            if entry.manifest["simulated"] != sample.simulated:
                return False
            if head["end"] < sample.start or sample.end < head["start"]:
                return False
            if not set(head["files"]).isdisjoint(sample.files):
                return True
            if (key := head["price_marks"]) not in alike:
                alike[key] = same_market(sample.fingerprint, self._table(entry, "price_marks"))
            return alike[key]

        return list(filter(shares, self.entries))

    def trials_of(self, entry: Entry) -> pl.DataFrame:
        return self._table(entry, "trials")

    def trial_count(
        self, entries: Sequence[Entry], new: pl.DataFrame | None = None, prior_trials: int = 0
    ) -> TrialCount:
        """The trials of these runs and of a `new` one. The most declared by any of them stands."""
        heads = [entry.manifest["record"] for entry in entries]
        firsts: dict[str, Entry] = {}
        for head, entry in zip(heads, entries, strict=True):
            firsts.setdefault(head["trials"], entry)
        shown = [(entry.id, self.trials_of(entry)) for entry in firsts.values()]
        declared = max([prior_trials, *(head["prior_trials"] for head in heads)])
        return TrialCount.of(shown if new is None else [*shown, ("", new)], declared)

    def _table(self, entry: Entry, name: str) -> pl.DataFrame:
        key = (name, entry.manifest["record"][name])
        if key not in self._tables:
            try:
                self._tables[key] = pl.read_parquet(entry.record_table(name).read_bytes())
            except OSError, pl.exceptions.PolarsError:
                self._warn(f"{entry.record_table(name)} cannot be read, so n_trials may be short.")
                return _EMPTY[name].to_frame()
        return self._tables[key]


_EMPTY = {
    "trials": TRIALS_SCHEMA,
    "price_marks": pl.Schema({"period": pl.Int64(), "mark": pl.UInt64()}),
}
