"""Faults that lie between sections of the config, found before any data is read."""

from collections.abc import Iterable, Iterator
from graphlib import CycleError, TopologicalSorter

from netedge.config.experiment import Experiment
from netedge.config.strategy import SOURCES, Strategy, expression_key
from netedge.config.variation import reads_key, unread_key
from netedge.core.errors import Key, Problem, suggest
from netedge.features.catalog import PRICE_FIELDS
from netedge.features.expression import AnyNames, ExpressionError, parse
from netedge.portfolio.combined import COMBINE
from netedge.portfolio.python_rule import is_python
from netedge.portfolio.rule_settings import RuleSettings
from netedge.portfolio.schedule import ON_SIGNAL
from netedge.portfolio.settings import settings_of


def cross_checks(experiment: Experiment) -> Iterator[Problem]:
    for name, strategy in experiment.strategies.items():
        key = ("strategies", name)
        yield from _portfolio(experiment, strategy, key)
        yield from _needs_folds(experiment, strategy, key)
        yield from _keys_are_read(experiment, strategy, key)
    yield from _parts(experiment)
    yield from _account(experiment)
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
    for name, strategy in experiment.strategies.items():
        own = experiment.expressions_of(strategy)
        texts |= {expression_key(name, key): text for key, text in own.items()}
        weights = strategy.allocation.items()
        texts |= {("strategies", name, "weights", symbol): text for symbol, text in weights}
    for key, text in texts.items():
        try:
            parse(text or "1", AnyNames(features.functions))
        except ExpressionError as error:
            yield Problem(key, str(error))


def _portfolio(experiment: Experiment, strategy: Strategy, key: Key) -> Iterator[Problem]:
    portfolio = experiment.portfolio_of(strategy)
    tuned = strategy.tune.grid if strategy.tune else {}
    rules = tuned.get("portfolio.rule", [portfolio.rule])
    if any((rule == COMBINE) != bool(strategy.combine) for rule in rules):
        message = "combine and its rule go together: the key brings the rule, and takes no other"
        yield Problem((*key, "portfolio", "rule"), message)
        return
    if "portfolio.rule" in tuned:
        return
    for name in sorted(strategy.portfolio.model_fields_set - set(portfolio.keys_read)):
        message = f"rule {portfolio.rule} does not read this key; it reads "
        yield Problem(
            (*key, "portfolio", name),
            message + ", ".join(sorted({*portfolio.keys_read} - {"rule"})),
        )
    for name in sorted(strategy.portfolio.model_fields_set & set(portfolio.keys_read)):
        if why := portfolio.why_idle(name, _grid_names(tuned)):
            yield Problem((*key, "portfolio", name), why)
    yield from _entries(strategy, portfolio, key)
    has_scores = strategy.has_scores or bool(tuned.keys() & SOURCES)
    if portfolio.needs_scores and not has_scores:
        needs = settings_of(portfolio.rule).needs_scores
        what = f"rule {portfolio.rule}" if needs else f"weighting {vars(portfolio)['weighting']}"
        yield Problem(key, f"{what} needs scores: give one of {', '.join(SOURCES)}")
    has_dates = strategy.predictions or strategy.weights_file or strategy.combine
    if portfolio.schedule == ON_SIGNAL and not has_dates:
        message = "rebalance: on_signal needs a file of predictions or weights"
        yield Problem((*key, "portfolio"), message)
    if not tuned.keys() & {"portfolio.enter", "portfolio.exit"}:
        try:
            portfolio.at_cost(experiment.costs.bps)
        except ValueError as error:
            yield Problem((*key, "portfolio"), str(error))


def _entries(strategy: Strategy, portfolio: RuleSettings, key: Key) -> Iterator[Problem]:
    has_entry = bool(strategy.entry or strategy.short_entry)
    if has_entry and portfolio.rule != "entries":
        message = f"entry needs rule entries, which is its default; got {portfolio.rule}"
        yield Problem((*key, "portfolio", "rule"), message)
    elif portfolio.rule == "entries" and not has_entry:
        yield Problem(key, "rule entries needs entry or short_entry")


def _account(experiment: Experiment) -> Iterator[Problem]:
    deposit, capital = experiment.account.deposit, experiment.capital
    if deposit and -deposit.amount >= capital:
        message = f"a withdrawal of {-deposit.amount:,.2f} takes all the capital, {capital:,.2f}"
        yield Problem(("account", "deposit", "amount"), message)
    if experiment.account.lot and not experiment.execution.drift:
        message = "whole lots cannot be held at constant weights. Remove execution.drift: false"
        yield Problem(("account", "lot"), message)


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
        read, rule = experiment.names_read_by(strategy), experiment.portfolio_of(strategy).rule
        rules = {name: values for name, values in grid.items() if name == "portfolio.rule"}
        for name in sorted(strategy.params.keys() - read):
            if not reads_key(experiment, strategy, f"params.{name}", rules):
                nor = ", and its rule takes no such argument" * is_python(rule)
                message = f"no expression of the strategy uses this name{nor}.{suggest(name, read)}"
                yield Problem((*key, "params", name), message)


def _parts(experiment: Experiment) -> Iterator[Problem]:
    strategies = experiment.strategies
    keys = {n: ("strategies", n, COMBINE if s.combine else "blend") for n, s in strategies.items()}
    for name, strategy in strategies.items():
        for part in strategy.parts:
            if part not in strategies:
                message = f"no strategy is called '{part}'.{suggest(part, strategies)}"
                yield Problem(keys[name], message)
            elif strategy.blend and not strategies[part].has_scores:
                yield Problem(keys[name], f"'{part}' has no scores to blend")
    try:
        TopologicalSorter({name: s.parts for name, s in strategies.items()}).prepare()
    except CycleError as error:
        circle = error.args[1]
        yield Problem(keys[circle[0]], f"a cycle: {' -> '.join(circle)}")
