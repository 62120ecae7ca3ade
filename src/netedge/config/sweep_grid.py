"""A sweep's grid, sorted by how much work each key makes.

Keys of costs only reprice trades. Those of a strategy make variants, which are traded in batches.
Any other key of the config makes a study of its own.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from netedge.config.experiment import Experiment
from netedge.config.grid import Choice, choices, expand, within_limit
from netedge.config.strategy import Strategy
from netedge.config.variation import reads_key, unread_key, varied
from netedge.core.errors import ConfigError, InputError

BPS = "costs.bps"

Grid = dict[str, list[Any]]
Variations = list[tuple[Choice, Strategy]]


@dataclass(frozen=True, eq=False)
class SweepGrid:
    values: Grid
    studies: list[tuple[Choice, Experiment]]
    levels: list[tuple[Choice, Experiment]]
    """Of costs."""
    strategies: dict[str, Variations]
    judged_level: int
    """That of the config's own costs if the grid has it, and else the dearest."""


def sweep_grid(base: Experiment, given: Mapping[str, Any], where: str | None) -> SweepGrid:
    study, strategy, costs = _split(base, given)
    studies, levels = (_experiments(base, grid) for grid in (study, costs))

    def preference(level: int) -> tuple[bool, bool, float, float]:
        one = levels[level][1]
        return one.costs == base.costs, one.capital == base.capital, one.costs.bps, one.capital

    return SweepGrid(
        values=study | strategy | costs,
        studies=studies,
        levels=levels,
        strategies={name: _variations(base, name, strategy, where) for name in base.strategies},
        judged_level=max(reversed(range(len(levels))), key=preference),
    )


def _split(experiment: Experiment, given: Mapping[str, Any]) -> tuple[Grid, Grid, Grid]:
    """The keys that make studies, variants and cost levels."""
    try:
        grid = {BPS: [experiment.costs.bps]} | {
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
        elif section in ("name", "strategies", "tune", "prior_trials"):
            raise InputError(f"--grid {key}: expected a key such as portfolio.n or params.alpha.")
        elif key.startswith("evaluation.holdout") or key == "evaluation":
            raise InputError(f"--grid {key}: a sweep cannot move the holdout. Use bt holdout.")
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
    if strategy.tune and (rules := strategy.tune.grid.get("portfolio.rule")):
        grid["portfolio.rule"] = rules
    return reads_key(experiment, strategy, key, grid)


def _experiments(experiment: Experiment, grid: Grid) -> list[tuple[Choice, Experiment]]:
    try:
        return list(zip(rows := choices(grid), varied(experiment, rows), strict=True))
    except ConfigError as error:
        raise InputError(f"In the sweep's grid: {error}") from None


def _variations(experiment: Experiment, name: str, grid: Grid, where: str | None) -> Variations:
    """A strategy's variants, over the keys that can change it."""
    strategy = experiment.strategies[name]
    keys = [key for key in grid if _sweeps(experiment, strategy, key, grid)]
    try:
        rows = ({key: choice[key] for key in keys} for choice in choices(grid, where))
        own = list({repr(row): row for row in rows}.values())
        return list(zip(own, varied(strategy, own), strict=True))
    except (ConfigError, ValueError) as error:
        raise InputError(f"In the sweep's grid, for {name}: {error}") from None
