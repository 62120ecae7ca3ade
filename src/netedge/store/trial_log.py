"""The trial log, read from the runs folder.

A run's manifest says which prices and dates it was judged on, and its `trials` table what it
showed. Manifests are small, and a table that several runs have alike is read once.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import itemgetter
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from netedge.core.progress import Warn
from netedge.stats.deflation import highest_hurdle
from netedge.stats.luck import Luck, Tries
from netedge.stats.periods import unpacked
from netedge.store.price_fingerprint import same_market
from netedge.store.runs_folder import Entry, RunsFolder, unread_warning

TRIALS_SCHEMA = pl.Schema(
    {
        "trial": pl.String(),
        "variant": pl.String(),
        "grid": pl.String(),
        "strategy": pl.String(),
        "settings": pl.String(),
        "sharpe_net": pl.Float64(),
        "residual_t": pl.Float64(),
        "period": pl.String(),
        "first_period": pl.Int64(),
        "series": pl.Binary(),
    }
)
"""`variant` stands for a signal and a portfolio, and `trial` for those with all else that shapes
their trades. `grid` is set on the variants that a tuned strategy displayed, or on a rule's
offsets, and names that trial. A feature that `bt factors` ranked has no `variant`. The last three
hold the hedged returns, as `Periods.packed` gives them."""
FINGERPRINT_SCHEMA = pl.Schema({"period": pl.Int64(), "mark": pl.UInt64()})

_SAME_SHARPE = 0.002  # format 1 booked costs a little differently
_SERIES = ["period", "first_period", "series"]
"""Runs of format 1 lack these."""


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
    columns: Sequence[str] = ()
    """The names of the imported features, by which a screened panel is recognised."""


@dataclass(frozen=True, eq=False)
class TrialCount:
    trials: pl.DataFrame
    """Each trial once, with the `run` that first showed it and that run's place in `order`."""
    prior_trials: int
    series: pl.DataFrame
    """The latest series of each trial that has one."""

    @classmethod
    def of(cls, shown: Sequence[tuple[str, pl.DataFrame]], prior_trials: int) -> Self:
        """From runs' ids and their tables of trials, oldest first."""
        order = np.repeat(np.arange(len(shown)), [table.height for _, table in shown])
        rows = pl.concat(table for _, table in shown).hstack(
            [pl.Series("order", order), pl.Series("run", [run for run, _ in shown])[order]]
        )
        if rows["period"].has_nulls():
            rows = _with_later_keys(rows)
        displayed = rows["grid"].is_not_null()
        trials = rows.filter(~displayed).filter(pl.col("trial").is_first_distinct())
        if len(shown) > 1 and displayed.any():
            trials = _with_grids_picked_from(trials, rows.filter(displayed))
        counted = rows["series"].is_not_null() & rows["trial"].is_in(trials["trial"].implode())
        series = rows.filter(counted).filter(pl.col("trial").is_last_distinct())
        return cls(trials.drop(_SERIES), prior_trials, series[_SERIES])

    @property
    def n_trials(self) -> int:
        return self.trials.height + self.prior_trials

    @property
    def without_series(self) -> int:
        return self.n_trials - self.series.height

    @property
    def screened(self) -> int:
        """The features that `bt factors` ranked."""
        return self.trials["variant"].null_count()

    @cached_property
    def luck(self) -> Luck:
        rows = self.series.with_columns(length=pl.col("series").bin.size()).filter(
            pl.col("length") > 0
        )
        groups = [
            tries
            for part in rows.partition_by("period", "first_period", "length")
            for tries in Tries.grouped(
                part["period"][0], part["first_period"][0], unpacked(part["series"].to_list())
            )
        ]
        # A feature is ranked by the size of its IC, and may then be used with either sign.
        return Luck.of(groups, self.without_series + self.screened)

    @cached_property
    def hurdle(self) -> float:
        """The t-statistic that luck would give the best of them, for `dsr`.

        It is the highest that the log has had after any run: of all the trials, or of one for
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


def _with_later_keys(rows: pl.DataFrame) -> pl.DataFrame:
    """Keys differ between releases, so a trial of format 1 is also known by name and result."""
    is_old, names = pl.col("period").is_null(), ["strategy", "settings"]
    shown = rows.drop_nulls("sharpe_net")["trial", *names, "sharpe_net", "period"]
    same = shown.filter(is_old).join(shown.filter(~is_old), names, suffix="_later")
    same = same.filter((pl.col("sharpe_net") - pl.col("sharpe_net_later")).abs() < _SAME_SHARPE)
    return rows.with_columns(pl.col("trial").replace(dict(same["trial", "trial_later"].rows())))


def _with_grids_picked_from(trials: pl.DataFrame, grids: pl.DataFrame) -> pl.DataFrame:
    """Fixing a variant after a grid has displayed it is a choice among that whole grid."""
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
        self._warn = warn
        self._tables: dict[tuple[str, str], pl.DataFrame] = {}
        self.unread: list[Path] = []
        """The runs, or their tables, that have been found damaged so far."""
        entries = folder.entries(lambda place: self._missed(place, unread_warning(place)))
        self.entries = [entry for entry in entries if "record" in entry.manifest][::-1]

    def sample_of(self, entry: Entry) -> Sample:
        head, fingerprint = entry.manifest["record"], self._table(entry, "price_marks")
        prices = entry.manifest["simulated"], head["files"], fingerprint
        return Sample(*prices, head["start"], head["end"], head.get("columns", ()))

    def overlapping(self, sample: Sample) -> list[Entry]:
        """The runs on any prices whose dates overlap the sample's, oldest first."""
        return [
            entry
            for entry in self.entries
            if entry.manifest["simulated"] == sample.simulated
            and sample.start <= entry.manifest["record"]["end"]
            and entry.manifest["record"]["start"] <= sample.end
        ]

    def sharing(self, sample: Sample) -> list[Entry]:
        """Those of them that are on the same prices, or screened the same features."""
        alike: dict[str, bool] = {}

        def shares(entry: Entry) -> bool:
            head = entry.manifest["record"]
            if not set(head["files"]).isdisjoint(sample.files):
                return True
            if (fingerprint := self._table(entry, "price_marks")).is_empty():
                screened = self.trials_of(entry).filter(pl.col("variant").is_null())
                return not set(screened["strategy"]).isdisjoint(sample.columns)
            if (key := head["price_marks"]) not in alike:
                alike[key] = same_market(sample.fingerprint, fingerprint)
            return alike[key]

        return list(filter(shares, self.overlapping(sample)))

    def elsewhere(
        self, sample: Sample, sharing: Sequence[Entry], *new: pl.DataFrame
    ) -> dict[Entry, pl.DataFrame]:
        """The same variants as those of these runs, tried on other prices over the same dates."""
        known = set(sharing)
        if not (others := [entry for entry in self.overlapping(sample) if entry not in known]):
            return {}
        shown = pl.concat([*map(self.trials_of, _firsts(sharing)), *new])
        is_same = pl.col("variant").is_in(shown["variant"].implode())
        found = {entry: self.trials_of(entry).filter(is_same) for entry in _firsts(others)}
        return {entry: rows for entry, rows in found.items() if rows["grid"].has_nulls()}

    def trials_of(self, entry: Entry) -> pl.DataFrame:
        return self._table(entry, "trials")

    def trial_count(
        self,
        sharing: Sequence[Entry],
        elsewhere: Mapping[Entry, pl.DataFrame],
        *new: pl.DataFrame,
        prior_trials: int = 0,
    ) -> TrialCount:
        """The trials of these runs and of a `new` one. The most declared by any of them stands."""
        tables = {**elsewhere, **{entry: self.trials_of(entry) for entry in _firsts(sharing)}}
        shown = sorted(((entry.id, rows) for entry, rows in tables.items()), key=itemgetter(0))
        declared = [entry.manifest["record"]["prior_trials"] for entry in sharing]
        return TrialCount.of(
            [*shown, *(("", rows) for rows in new)], max([prior_trials, *declared])
        )

    def read(self, entry: Entry, name: str) -> pl.DataFrame | None:
        """One of a run's own tables. A damaged one is reported."""
        path, schema = entry.record_table(name), _SCHEMAS[name]
        try:
            rows = pl.read_parquet(path.read_bytes())
            if name == "trials" and "series" not in rows.columns:
                rows = rows.with_columns(**dict.fromkeys(_SERIES))
            rows = rows.select(schema.names()).cast(schema)
            if not _is_whole(rows):
                raise ValueError(path)
        except OSError, ValueError, pl.exceptions.PolarsError, pl.exceptions.PanicException:
            self._missed(path, f"{path} cannot be read, so n_trials may be short.")
            return None
        return rows

    def _table(self, entry: Entry, name: str) -> pl.DataFrame:
        key = (name, entry.manifest["record"][name])
        if key not in self._tables:
            if (rows := self.read(entry, name)) is None:
                return _SCHEMAS[name].to_frame()
            self._tables[key] = rows
        return self._tables[key]

    def _missed(self, path: Path, warning: str) -> None:
        if path not in self.unread:
            self.unread.append(path)
            self._warn(warning)


_SCHEMAS = {"trials": TRIALS_SCHEMA, "price_marks": FINGERPRINT_SCHEMA}


def _is_whole(rows: pl.DataFrame) -> bool:
    if "series" not in rows.columns:
        return not any(column.has_nulls() for column in rows)
    dated = rows.filter(pl.col("series").is_not_null())[_SERIES]
    return not any(column.has_nulls() for column in (*rows["trial", "strategy"], *dated))


def _firsts(entries: Sequence[Entry]) -> list[Entry]:
    """Without the runs that only repeat an earlier one's trials."""
    firsts: dict[str, Entry] = {}
    for entry in entries:
        firsts.setdefault(entry.manifest["record"]["trials"], entry)
    return list(firsts.values())
