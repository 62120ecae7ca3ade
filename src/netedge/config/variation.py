"""A strategy or an experiment with some keys changed, as a grid asks."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from pydantic import BaseModel, ValidationError

from netedge.config.document import merge, nested
from netedge.config.experiment import Experiment
from netedge.config.grid import Choice, choices
from netedge.config.model import MODEL_KEYS
from netedge.config.problems import validate
from netedge.config.strategy import Strategy
from netedge.core.errors import ConfigError, Key, Problem, suggest
from netedge.portfolio.entries import CONDITIONS
from netedge.portfolio.python_rule import PythonSettings
from netedge.portfolio.rule_settings import RuleSettings
from netedge.portfolio.settings import Portfolio


def split_key(dotted: str) -> Key:
    """`a.b.c` as steps. The keys within a `grid` keep their own dots."""
    head, grid, tail = dotted.partition(".tune.grid.")
    return (*head.split("."), "tune", "grid", tail) if grid else tuple(dotted.split("."))


def varied[Model: BaseModel](
    settings: Model, changes: Iterable[Choice], at: Key = ()
) -> list[Model]:
    """The settings with each choice of values, checked like the settings themselves."""
    base = settings.model_dump(by_alias=True, exclude_unset=True, warnings=False)
    results = []
    for choice in changes:
        values: Any = base
        for key, value in choice.items():
            values = merge(values, nested(split_key(key), value))
        results.append(validate(type(settings), values, at))
    return results


def tuning_variants(name: str, strategy: Strategy) -> list[tuple[Choice, Strategy]]:
    """Each variant of a tuned strategy, as a strategy that is not tuned."""
    assert strategy.tune
    grid = choices(strategy.tune.grid, strategy.tune.where)
    fixed = strategy.model_copy(update={"tune": None})
    try:
        return list(zip(grid, varied(fixed, grid), strict=True))
    except ConfigError as error:
        key = ("strategies", name, "tune", "grid")
        raise ConfigError(*(Problem(key, str(problem)) for problem in error.problems)) from None


def reads_key(experiment: Experiment, strategy: Strategy, key: str, grid: Choice) -> bool:
    """Whether a grid's key can change this strategy. The grid may also vary its rule or model."""
    section, _, name = key.partition(".")
    if section == "portfolio":
        if name == "n" and getattr(experiment.portfolio_of(strategy), "quantile", None):
            return False
        name = name.partition(".")[0]  # of active.sector, say
        return any(name in one.keys_read for one in _rules(experiment, strategy, grid))
    if section == "params":
        if grid.keys() & {"model", "score", "weights", *CONDITIONS}:
            return True
        if strategy.model:
            return strategy.fitted_model().accepts(name)
        in_python = (
            one for one in _rules(experiment, strategy, grid) if isinstance(one, PythonSettings)
        )
        return name in experiment.names_read_by(strategy) or any(
            one.takes(name) for one in in_python
        )
    if section == "combine":
        return name in (strategy.combine or ())
    if section == "weights" and name and strategy.allocation:
        return name in strategy.allocation
    if section in MODEL_KEYS:
        return strategy.model is not None or "model" in grid
    return getattr(strategy, section, None) is not None


def _rules(experiment: Experiment, strategy: Strategy, grid: Choice) -> list[RuleSettings]:
    """The strategy's rule, or those that the grid tries in its place."""
    if "portfolio.rule" not in grid:
        return [experiment.portfolio_of(strategy)]
    found = []
    for rule in grid["portfolio.rule"]:
        with suppress(ValidationError):  # it is reported with its variant
            found.append(Portfolio(rule=rule).for_rule())
    return found


def unread_key(experiment: Experiment, strategies: Iterable[Strategy], key: str) -> str:
    """Why a grid's key is refused."""
    known: set[str] = set()
    for strategy in strategies:
        known |= {f"portfolio.{name}" for name in experiment.portfolio_of(strategy).keys_read}
        params = strategy.fitted_model().all_params if strategy.model else {}
        names = [*params, *experiment.names_read_by(strategy)]
        known |= {f"params.{name}" for name in names}
        known |= {f"weights.{symbol}" for symbol in strategy.allocation}
        known |= {f"combine.{member}" for member in strategy.combine or ()}
    if key == "portfolio.n" and key in known:
        return f"'{key}' would change nothing, since portfolio.quantile takes its place."
    if key.startswith("portfolio.") and key.removeprefix("portfolio.") in Portfolio.model_fields:
        return f"'{key}' would change nothing, since no rule that it would apply to reads it."
    ending = [name for name in sorted(known) if name.endswith(f".{key}")]
    return f"'{key}' would change nothing.{suggest(ending[0] if ending else key, known)}"
