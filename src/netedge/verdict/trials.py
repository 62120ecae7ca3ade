"""What makes one trial differ from another, and a run's place in the trial log."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from netedge.backtest.schedule import ParameterSchedule, side_expressions
from netedge.backtest.study import Study
from netedge.backtest.variants import Variant
from netedge.config.grid import Choice
from netedge.core.settings import Settings
from netedge.execution.cost_model import CostModel
from netedge.runtime.tasks import content_key
from netedge.signals.signal import Fitted
from netedge.stats.luck import Luck
from netedge.store.price_fingerprint import price_fingerprint
from netedge.store.runs_folder import Entry
from netedge.store.trial_log import TRIALS_SCHEMA, Sample, TrialCount, TrialLog

_KEY_LENGTH = 16
_OPENING_BARS = 60

Keys = tuple[str, str]
"""The `trial` and `variant` columns of the trial log."""


class Identities:
    """Equal keys mean the same trades. Names, paths, the benchmark and what trades cost are left
    out, and so is the price file: the log already compares only runs on the same prices."""

    def __init__(self, study: Study) -> None:
        self._study = study
        experiment, evaluation = study.experiment, study.experiment.evaluation
        self._market = content_key(
            self._content(experiment.data, "prices", "risk_free", "benchmark"),
            self._content(experiment.universe, "symbols", "exclude", "max_symbols", "where"),
            (self._content(experiment.execution), self._content(experiment.account)),
            _traded(study),
            (len(study.folds), evaluation.val_size, evaluation.anchor, evaluation.holdout_start),
            evaluation.isolate_windows,
        )
        self._training = content_key(
            self._content(experiment.label),
            (evaluation.train_size, evaluation.embargo, evaluation.scheme, evaluation.test_windows),
        )

    def of_variant(self, variant: Variant, cost_model: CostModel) -> Keys:
        settings = variant.portfolio.in_effect()
        if variant.members:
            return self._of_book(variant, cost_model)
        own = trial_key(variant.signal.key, settings, variant.expressions)
        sides = [node.key for node in side_expressions(self._study, variant)]
        models = [leaf.model for leaf in variant.signal.leaves if isinstance(leaf, Fitted)]
        seed = any(not model.solver for model in models) and self._study.experiment.seed
        costs = variant.portfolio.reads_costs and (
            self._costs(cost_model),
            cost_model.capital,
        )
        training = bool(models) and self._training
        return trial_key(own, self._market, sides, training, seed, costs), own

    def _of_book(self, book: Variant, cost_model: CostModel) -> Keys:
        keys = [(*self.of_schedule(m.schedule, cost_model), m.share) for m in book.members]
        members = sorted((variant, share) for _, variant, share in keys)
        own = trial_key(members, book.portfolio.in_effect(), book.expressions)
        return trial_key(own, sorted((trial, share) for trial, _, share in keys)), own

    def of_schedule(self, schedule: ParameterSchedule, cost_model: CostModel) -> Keys:
        """A strategy whose variant changes with the fold is one trial: that of its choices."""
        keys = [self.of_variant(segment.variants[0], cost_model) for segment in schedule.segments]
        if schedule.segments[0].bars is None:
            return keys[0]
        trial = trial_key([trial for trial, _ in keys])
        if not (tuning := schedule.tuning):
            return trial, trial
        return trial, trial_key(
            tuning.metric, tuning.choices, self.of_variant(tuning.variants[0], cost_model)[1]
        )

    def _costs(self, cost_model: CostModel) -> Any:
        hashes = self._study.dataset.cost_data.hashes(cost_model.costs)
        return _without_paths(self._content(cost_model.costs), hashes)

    def _content(self, settings: Settings, *left_out: str) -> Any:
        values = settings.model_dump(exclude=set(left_out), exclude_defaults=True, warnings=False)
        return _without_paths(values, self._study.dataset.hashes)


def trial_key(*parts: object) -> str:
    return content_key(*parts)[:_KEY_LENGTH]


def _without_paths(value: Any, hashes: Mapping[str, str]) -> Any:
    if isinstance(value, dict):
        return [(key, _without_paths(item, hashes)) for key, item in value.items()]
    if isinstance(value, list | tuple):
        return [_without_paths(item, hashes) for item in value]
    return hashes.get(value, value) if isinstance(value, str) else value


def _traded(study: Study) -> tuple[object, ...]:
    """The symbols and their start. A lone one may be named by its file, so its moves stand in."""
    panel, columns = study.panel, np.flatnonzero(study.eligible.any(axis=0))
    names = [panel.symbols[column] for column in columns] if len(panel.symbols) > 1 else None
    closes = panel.close[panel.priced[:, columns[0]], columns[0]][:_OPENING_BARS]
    growth = np.append(1.0, closes[1:] / closes[:-1])
    return names, panel.when(0), int(growth.argmax()), int(growth.argmin())


def settings_text(choice: Choice) -> str:
    return ", ".join([f"{key}={value}" for key, value in choice.items()])


def key_columns(keys: Sequence[Keys], choices: Sequence[Choice]) -> pl.DataFrame:
    trial, variant = zip(*keys, strict=True)
    settings = list(map(settings_text, choices))
    return pl.DataFrame({"trial": trial, "variant": variant, "settings": settings})


def trials_table(rows: pl.DataFrame) -> pl.DataFrame:
    """From rows with some of its columns, and others."""
    absent = {name: kind for name, kind in TRIALS_SCHEMA.items() if name not in rows.columns}
    nulls = [pl.Series(name, dtype=kind).clear(rows.height) for name, kind in absent.items()]
    return rows.hstack(nulls)[TRIALS_SCHEMA.names()]


def sample_of(study: Study) -> Sample:
    panel, prices = study.panel, study.experiment.data.prices.path
    start, end = (str(panel.timestamps[bar]) for bar in (study.validation[0], study.validation[-1]))
    files, columns = [study.hashes[prices]], [*study.dataset.catalog.columns, *panel.fields]
    return Sample(study.dataset.simulated, files, price_fingerprint(panel), start, end, columns)


def joined_samples(first: Sample, second: Sample) -> Sample:
    """For a sweep whose grid changes the prices or the dates."""
    is_new = not set(second.files) <= set(first.files)
    return Sample(
        first.simulated or second.simulated,
        list(dict.fromkeys([*first.files, *second.files])),
        pl.concat([first.fingerprint, second.fingerprint]).unique().sort("mark")
        if is_new
        else first.fingerprint,
        min(first.start, second.start),
        max(first.end, second.end),
        list(dict.fromkeys([*first.columns, *second.columns])),
    )


@dataclass(frozen=True, eq=False)
class TrialHistory:
    """A new run's trials, among those of the runs before it."""

    log: TrialLog
    sample: Sample
    trials: pl.DataFrame
    prior_trials: int

    @cached_property
    def earlier(self) -> list[Entry]:
        return self.log.sharing(self.sample)

    @cached_property
    def elsewhere(self) -> dict[Entry, pl.DataFrame]:
        return self.log.elsewhere(self.sample, self.earlier, self.trials)

    @cached_property
    def trial_count(self) -> TrialCount:
        return self.log.trial_count(
            self.earlier, self.elsewhere, self.trials, prior_trials=self.prior_trials
        )

    @property
    def luck(self) -> Luck:
        return self.trial_count.luck

    def screenings_before(self, variant: str) -> Iterator[tuple[str, list[str]]]:
        """Each run of `bt factors` before the variant was first shown, and its ranked features."""
        for entry in self.earlier:
            shown = self.log.trials_of(entry)
            if entry.manifest["kind"] == "factors":
                yield entry.id, shown["strategy"].to_list()
            elif variant in shown["variant"]:
                return

    def on_dates(self, start: str, end: str) -> list[Entry]:
        """The runs on the same prices that overlap other dates, oldest first."""
        return self.log.sharing(replace(self.sample, start=start, end=end))

    def looks_from(self, moment: datetime | None) -> int:
        """How often `bt holdout` has been run on these prices, on dates from `moment` on."""
        if not moment:
            return 0
        later = self.on_dates(moment.isoformat(timespec="microseconds"), "9999")
        return sum(entry.manifest["kind"] == "holdout" for entry in later)

    @property
    def tables(self) -> dict[str, pl.DataFrame]:
        return {"trials": self.trials, "price_marks": self.sample.fingerprint}

    @property
    def facts(self) -> dict[str, Any]:
        """What the manifest holds for the trial log. Equal digests stand for equal tables."""
        sample, rows = self.sample, self.trials
        head = {
            "files": sample.files,
            "start": sample.start,
            "end": sample.end,
            "columns": sample.columns,
            "prior_trials": self.prior_trials,
            "trials": content_key(rows.columns, rows["trial"].to_list(), rows["grid"].to_list()),
            "price_marks": content_key(sample.fingerprint["mark"].to_numpy().tobytes().hex()),
        }
        return {"simulated": sample.simulated, "record": head}
