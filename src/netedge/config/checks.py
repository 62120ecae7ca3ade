"""Faults that lie between sections of the config, found before any data is read."""

from collections.abc import Iterable, Iterator
from graphlib import CycleError, TopologicalSorter

from netedge.config.experiment import Experiment
from netedge.config.strategy import SOURCES, Strategy
from netedge.config.variation import reads_key, unread_key
from netedge.core.errors import Key, Problem, suggest
from netedge.features.catalog import PRICE_FIELDS
from netedge.features.expression import AnyNames, ExpressionError, parse
from netedge.portfolio.schedule import ON_SIGNAL


def cross_checks(experiment: Experiment) -> Iterator[Problem]:
    for name, strategy in experiment.strategies.items():
        key = ("strategies", name)
        yield from _portfolio(experiment, strategy, key)
        yield from _needs_folds(experiment, strategy, key)
        yield from _keys_are_read(experiment, strategy, key)
    yield from _blends(experiment)
    for name in sorted(experiment.features.define.keys() & PRICE_FIELDS):
        yield Problem(("features", "define", name), "this is a price field; choose another name")
    yield from _expressions(experiment)


def _expressions(experiment: Experiment) -> Iterator[Problem]:
    """An expression's own validator cannot know which functions the user has."""
    features = experiment.features
    texts: dict[Key, str | None] = {
        ("universe", "where"): experiment.universe.where,
        **{("features", "define", name): text for name, text in features.define.items()},
        **{("strategies", name, "score"): s.score for name, s in experiment.strategies.items()},
    }
    for key, text in texts.items():
        try:
            parse(text or "1", AnyNames(features.functions))
        except ExpressionError as error:
            yield Problem(key, str(error))


def _portfolio(experiment: Experiment, strategy: Strategy, key: Key) -> Iterator[Problem]:
    portfolio = experiment.portfolio_of(strategy)
    tuned = strategy.tune.grid if strategy.tune else {}
    if "portfolio.rule" in tuned:
        return
    for name in sorted(strategy.portfolio.model_fields_set - set(portfolio.keys_read)):
        message = f"rule {portfolio.rule} does not read this key; it reads "
        yield Problem((*key, "portfolio", name), message + ", ".join(portfolio.keys_read[1:]))
    for name in sorted(strategy.portfolio.model_fields_set & set(portfolio.keys_read)):
        if why := portfolio.why_idle(name, _grid_names(tuned)):
            yield Problem((*key, "portfolio", name), why)
    has_scores = strategy.has_scores or bool(tuned.keys() & SOURCES)
    if portfolio.needs_scores and not has_scores:
        needs = portfolio.rule_class.needs_scores
        what = f"rule {portfolio.rule}" if needs else f"weighting {portfolio.weighting}"
        yield Problem(key, f"{what} needs scores: give one of {', '.join(SOURCES)}")
    if portfolio.schedule == ON_SIGNAL and not (strategy.predictions or strategy.weights):
        message = "rebalance: on_signal needs a file of predictions or weights"
        yield Problem((*key, "portfolio"), message)
    if not tuned.keys() & {"portfolio.enter", "portfolio.exit"}:
        try:
            portfolio.at_cost(experiment.costs.bps)
        except ValueError as error:
            yield Problem((*key, "portfolio"), str(error))


def _grid_names(grid: Iterable[str]) -> set[str]:
    return {key.removeprefix("portfolio.") for key in grid}


def _needs_folds(experiment: Experiment, strategy: Strategy, key: Key) -> Iterator[Problem]:
    for name in ("model", "tune"):
        if getattr(strategy, name) and not experiment.evaluation.has_folds:
            yield Problem(
                (*key, name),
                "this needs training windows, and all the data is one window. "
                "Add, say, evaluation: {train_size: 5Y, val_size: 1Y}",
            )


def _keys_are_read(experiment: Experiment, strategy: Strategy, key: Key) -> Iterator[Problem]:
    grid = strategy.tune.grid if strategy.tune else {}
    for name in grid:
        if name not in SOURCES and not reads_key(experiment, strategy, name, grid):
            yield Problem((*key, "tune", "grid", name), unread_key(experiment, [strategy], name))
    if not strategy.model and not grid.keys() & SOURCES:
        read = strategy.names_read(experiment.features.define)
        for name in sorted(strategy.params.keys() - read):
            hint = suggest(name, read)
            yield Problem((*key, "params", name), f"the score does not use this name.{hint}")


def _blends(experiment: Experiment) -> Iterator[Problem]:
    strategies = experiment.strategies
    for name, strategy in strategies.items():
        key = ("strategies", name, "blend")
        for part in strategy.blend or ():
            if part not in strategies:
                yield Problem(key, f"no strategy is called '{part}'.{suggest(part, strategies)}")
            elif not strategies[part].has_scores:
                yield Problem(key, f"'{part}' has no scores to blend")
    try:
        TopologicalSorter({name: s.blend or () for name, s in strategies.items()}).prepare()
    except CycleError as error:
        circle = error.args[1]
        yield Problem(("strategies", circle[0], "blend"), f"a cycle: {' -> '.join(circle)}")
