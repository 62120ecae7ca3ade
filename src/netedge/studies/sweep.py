"""`bt sweep`: every combination of some settings. Each stage is computed once for all who share it.

A grid's keys are of three kinds. Those of costs only reprice trades. Those of a strategy make
variants, which are traded in batches. Any other key of the config makes a study of its own.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from netedge.config.checks import cross_checks
from netedge.config.experiment import Experiment
from netedge.config.grid import Choice, choices, expand, within_limit
from netedge.config.load import Config
from netedge.config.strategy import Strategy
from netedge.config.variation import reads_key, unread_key, varied
from netedge.core.errors import ConfigError, InputError
from netedge.costs.terms import Pricing
from netedge.data.inputs import Inputs
from netedge.stats.metrics import METRICS
from netedge.store.run import Run
from netedge.studies.options import Options, resources_for
from netedge.studies.outcome import Outcome
from netedge.studies.plans import Planner, tuned_parts
from netedge.studies.publish import publish, study_facts
from netedge.studies.runner import Runner
from netedge.studies.study import prepare, read_inputs
from netedge.studies.summary import summarise
from netedge.studies.tables import choice_columns, folds_table, stacked
from netedge.studies.tuning import resolve_grid

_BPS = "costs.bps"
_ORDER = ["study", "variant", "level"]

Grid = dict[str, list[Any]]


@dataclass(frozen=True)
class _Level:
    """One level of costs."""

    number: int
    choice: Choice
    pricing: Pricing


def sweep(
    config: Config, grid: Mapping[str, Any], options: Options, where: str | None = None
) -> Run:
    """`grid` maps dotted keys to values as `tune.grid` does; `costs.bps` gives the cost levels."""
    journal, base = options.journal, config.experiment
    study_grid, strategy_grid, cost_grid = _split(base, grid)
    experiments = _varied_on_command_line(base, choices(study_grid))
    cost_choices = choices(cost_grid)
    at_cost = _varied_on_command_line(base, cost_choices)
    variations = {name: _variations(base, name, strategy_grid, where) for name in base.strategies}

    tables: dict[str, list[pl.DataFrame]] = {name: [] for name in base.strategies}
    inputs: dict[object, Inputs] = {}
    with config.locating_errors(), resources_for(options) as resources:
        for number, (choice, experiment) in enumerate(
            zip(choices(study_grid), experiments, strict=True)
        ):
            if problems := list(cross_checks(experiment)):
                raise ConfigError(*problems)
            source = (experiment.data, experiment.universe, experiment.evaluation.holdout_start)
            inputs = {source: inputs.get(source) or read_inputs(experiment, journal)}
            study = prepare(experiment, inputs[source], journal.warn)
            if number == 0:
                # Defaults that a swept key decides stay open in the saved config.
                settings = (base if study_grid else study.experiment).written_out()
                facts, folds = study_facts(study), folds_table(study)
            runner = Runner(study, resources)
            levels = [
                _Level(index, cost_choices[index], study.pricing(variation))
                for index, variation in enumerate(at_cost)
            ]
            planners = [Planner(runner, level.pricing) for level in levels]
            with journal.stage("sweeping"):
                for name, variants in variations.items():
                    for table in _rows(runner, name, variants, levels, planners):
                        columns = {
                            key: column[0] for key, column in choice_columns([choice]).items()
                        }
                        fixed = [pl.lit(value).alias(key) for key, value in columns.items()]
                        tables[name].append(
                            table.with_columns(*fixed, study=number, strategy=pl.lit(name))
                        )

    ordered = [pl.concat(parts, how="diagonal_relaxed").sort(_ORDER) for parts in tables.values()]
    table = stacked(ordered, ["strategy", "cost_bps"], [*METRICS, "notes"]).drop(_ORDER)
    facts["sweep"] = {"grid": study_grid | strategy_grid | cost_grid, "where": where}
    return publish("sweep", settings, {"sweep": table, "folds": folds}, facts, options)


def _split(experiment: Experiment, given: Mapping[str, Any]) -> tuple[Grid, Grid, Grid]:
    """The keys that make studies, variants and cost levels."""
    try:
        grid = {_BPS: [experiment.costs.bps]} | {
            key: expand(values) for key, values in given.items()
        }
        within_limit(grid)
    except ValueError as error:
        raise InputError(f"--grid: {error}") from None
    study: Grid = {}
    strategy: Grid = {}
    costs: Grid = {}
    for key, values in grid.items():
        section = key.partition(".")[0]
        if section in ("costs", "capital"):
            costs[key] = values
        elif section in ("name", "strategies", "tune"):
            raise InputError(f"--grid {key}: expected a key such as portfolio.n or params.alpha.")
        elif section in Experiment.model_fields and section != "portfolio" and key != "features":
            study[key] = values
        else:
            strategy[key] = values
    for key in strategy:
        strategies = experiment.strategies.values()
        if not any(_sweeps(experiment, one, key, strategy) for one in strategies):
            tuned = any(one.tune and key in one.tune.grid for one in strategies)
            why = (
                f"'{key}' is tuned; to sweep it, remove tune, as in --set strategies.NAME.tune=null"
            )
            raise InputError(f"--grid: {why if tuned else unread_key(experiment, strategies, key)}")
    return study, strategy, costs


def _sweeps(experiment: Experiment, strategy: Strategy, key: str, grid: Grid) -> bool:
    if strategy.tune and key in strategy.tune.grid:
        return False
    if key.startswith("portfolio.") and not strategy.has_scores:
        grid = {}  # it can take no rule that needs scores
        if key == "portfolio.rule":
            return False
    grid = {other: v for other, v in grid.items() if getattr(strategy, other, True) is not None}
    return reads_key(experiment, strategy, key, grid)


def _varied_on_command_line(experiment: Experiment, grid: list[Choice]) -> list[Experiment]:
    try:
        return varied(experiment, grid)
    except ConfigError as error:
        raise InputError(f"In the sweep's grid: {error}") from None


def _variations(
    experiment: Experiment, name: str, grid: Grid, where: str | None
) -> list[tuple[Choice, Strategy]]:
    """A strategy's variants, over the keys that can change it."""
    strategy = experiment.strategies[name]
    keys = [key for key in grid if _sweeps(experiment, strategy, key, grid)]
    try:
        rows = ({key: choice[key] for key in keys} for choice in choices(grid, where))
        own = list({repr(row): row for row in rows}.values())
        return list(zip(own, varied(strategy, own), strict=True))
    except (ConfigError, ValueError) as error:
        raise InputError(f"In the sweep's grid, for {name}: {error}") from None


def _rows(
    runner: Runner,
    name: str,
    grid: list[tuple[Choice, Strategy]],
    levels: list[_Level],
    planners: list[Planner],
) -> Iterator[pl.DataFrame]:
    experiment = runner.study.experiment
    numbers = {id(choice): number for number, (choice, _) in enumerate(grid)}
    keys = pl.DataFrame({"variant": range(len(grid)), **choice_columns([c for c, _ in grid])})

    def labelled(rows: pl.DataFrame, variants: Sequence[int]) -> pl.DataFrame:
        return keys[np.tile(variants, rows.height // len(variants))].hstack(rows)

    if grid[0][1].tune or tuned_parts(experiment, grid[0][1]):
        for number, (_, strategy) in enumerate(grid):
            for level, planner in zip(levels, planners, strict=True):
                outcome = runner.follow(planner.plan(name, strategy).stints, level.pricing)
                yield labelled(_priced([level], outcome), [number])
        return
    reads_costs = any(experiment.portfolio_of(strategy).reads_costs for _, strategy in grid)
    for sharing in [[level] for level in levels] if reads_costs else [levels]:
        pricing = max((level.pricing for level in sharing), key=lambda one: one.costs.bps)
        kept, variants = resolve_grid(runner, name, grid, pricing)
        spans, reduce = [runner.study.windows], partial(_priced, sharing)
        for _, indices, rows in runner.measure(variants, spans, pricing, reduce):
            yield labelled(rows, [numbers[id(kept[index])] for index in indices])


def _priced(levels: list[_Level], outcome: Outcome) -> pl.DataFrame:
    """The batch's summary at each level in turn."""
    tables = []
    for level in levels:
        others = {key: value for key, value in level.choice.items() if key != _BPS}
        columns = [pl.lit(column[0]).alias(key) for key, column in choice_columns([others]).items()]
        table = summarise(outcome, outcome.performance(level.pricing))
        tables.append(
            table.with_columns(*columns, cost_bps=level.pricing.costs.bps, level=level.number)
        )
    return pl.concat(tables, how="vertical_relaxed")
