"""The user's own rule: `decide(bar, **params)`, or a class with a method `decide(bar)`.

Nothing that it is given leads to a later bar. Its arrays are copies, since a view has a `base`. And
each account gets its own copy of the code, since a global or a cache that had been through the
bars once would know how they end.
"""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import deepcopy
from datetime import datetime
from functools import cached_property, partial
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from netedge.core.arrays import Floats
from netedge.core.errors import InputError, suggest
from netedge.core.settings import Settings
from netedge.data.settings import MOST_WEIGHT
from netedge.features.catalog import Catalog
from netedge.features.expression import Expression
from netedge.portfolio.answers import Weights
from netedge.portfolio.bar import Bar
from netedge.portfolio.rule import NOT_ELIGIBLE, Book, Context, Decisions, Rule, RuleEvents
from netedge.portfolio.rule_settings import RuleSettings, ScheduleKeys
from netedge.portfolio.targets import TargetRule, TargetSettings, VolatilityKeys
from netedge.runtime.tasks import content_key
from netedge.runtime.user_code import UserCode, failure


def is_python(rule: str) -> bool:
    """Whether it is a `Reference`, and not the name of a built-in rule."""
    return ":" in rule


class WarmUpKeys(Settings):
    warm_up: Annotated[int, Field(ge=1, le=10**9)] | Expression | None = Field(
        None,
        description="What a rule in Python needs before results start: a number of bars, or an "
        "expression that must have a value, such as `sma(close, window)`.",
    )


class PythonSettings(WarmUpKeys, VolatilityKeys, TargetSettings):
    default_rebalance: ClassVar[str] = "every_bar"
    trades_by_symbol: ClassVar[bool] = True

    @property
    def needs_scores(self) -> bool:
        return False

    @property
    def reads_book(self) -> bool:
        return True

    @property
    def adjusts_targets(self) -> bool:
        """Whether any cap, limit or the like stands between the rule's answer and the orders."""
        others = {*WarmUpKeys.model_fields, *ScheduleKeys.model_fields, *RuleSettings.model_fields}
        return any(
            getattr(self, key) != field.default
            for key, field in PythonSettings.model_fields.items()
            if key not in others
        )

    def expressions(self) -> Iterator[tuple[str, str]]:
        yield from super().expressions()
        if needs := self.warm_up:
            yield "warm_up", needs if isinstance(needs, str) else f"max(close, {needs})"

    def takes(self, param: str) -> bool:
        named = list(_signature(UserCode.of(self.rule)).parameters.values())
        return any(one.kind == one.VAR_KEYWORD or one.name == param for one in named)

    def bound(
        self, params: Mapping[str, Any], numbers: dict[str, float], catalog: Catalog
    ) -> BoundSettings:
        """Raises TypeError if the code cannot be called with these params."""
        code = UserCode.of(self.rule)
        arguments = {name: params[name] for name in sorted(params) if self.takes(name)}
        try:
            _signature(code).bind(**arguments)
        except TypeError as error:
            raise TypeError(f"{code.name} cannot be called with these params: {error}") from None
        # It may ask for any expression, so its trades rest on all that the config defines.
        written = {name: text for name, text in catalog.meanings.items() if isinstance(text, str)}
        key = content_key(code.key, written, catalog.functions)
        return BoundSettings.model_construct(
            **vars(self), code=code, code_key=key, numbers=numbers, arguments=arguments
        )


class BoundSettings(PythonSettings):
    """With all that another machine needs to run the rule."""

    code: Any
    """A `UserCode`."""
    code_key: str
    numbers: dict[str, float]
    """The params that its expressions can read."""
    arguments: dict[str, Any]
    """The params that it is called with."""

    def in_effect(self) -> dict[str, Any]:
        """It is known by its code, wherever the file lies."""
        keys = super().in_effect() | {"rule": self.code_key}
        return {key: keys[key] for key in (*PythonSettings.model_fields, "arguments", "numbers")}

    def started(self) -> Callable[[Bar], Any]:
        """A copy of the rule that has seen no bar."""
        rule, arguments = self.code.fresh(), deepcopy(self.arguments)
        if not isinstance(rule, type):
            return partial(getattr(rule, "decide", rule), **arguments)
        try:
            decide: Callable[[Bar], Any] = rule(**arguments).decide
        except Exception as error:
            raise failure(f"{self.code.name} failed to start", error) from error
        return decide


def _signature(code: UserCode) -> inspect.Signature:
    """Of what takes the params, less the bar."""
    rule = code.load()
    if isinstance(rule, type):
        if not hasattr(rule, "decide"):
            raise InputError(f"The class {code.name} needs a method decide(self, bar).")
        return inspect.signature(rule)
    try:
        return inspect.signature(partial(getattr(rule, "decide", rule), None))
    except ValueError:
        raise InputError(f"{code.name} must take the bar as its first argument.") from None


class PythonRule(TargetRule[BoundSettings]):
    """It is asked at each deciding close, and writes into the answer that `begin` gave."""

    settings = PythonSettings

    def __init__(self, variants: Sequence[BoundSettings], context: Context) -> None:
        super().__init__(variants, context)
        self._panel = context.inputs.panel
        self._symbols = tuple(self._panel.symbols)
        self._columns = {symbol: column for column, symbol in enumerate(self._symbols)}
        self._adjusts = variants[0].adjusts_targets
        self._grids: dict[tuple[str, str], Floats] = {}

    @cached_property
    def _rules(self) -> list[Callable[[Bar], Any]]:
        return [variant.started() for variant in self.variants]

    def take_over(self, previous: Rule[Any]) -> None:
        """It keeps its state for as long as the folds choose the same code and params."""
        super().take_over(previous)
        if isinstance(previous, PythonRule) and previous._identity == self._identity:
            self._rules = previous._rules

    @property
    def _identity(self) -> str:
        return repr([(variant.code_key, variant.arguments) for variant in self.variants])

    def begin(self, decisions: Decisions) -> Weights:
        """The answer to all the decisions, which leaves everything be until each is asked."""
        self._decisions = decisions
        self._times: list[datetime] = self._panel.timestamps[decisions.bars].tolist()
        visible = np.arange(self.context.visible_from, decisions.bars[-1] + 1)
        self._history_bars = visible[~self._panel.thin[visible]]
        self._stops = np.searchsorted(self._history_bars, decisions.bars, "right").tolist()
        self._scores = [decisions.scores[signal] for signal in decisions.signal]
        self._readers = [self._reader(variant.numbers) for variant in self.variants]
        self._cash = np.where(decisions.priced, 0.0, np.nan)  # a halt is no reason to sell
        self._weights = np.full((len(self.variants), *decisions.priced.shape), np.nan)
        return Weights(self._weights)

    def ask(self, decision: int, book: Book) -> None:
        has_answer = False
        for variant, rule in enumerate(self._rules):
            if book.equity[variant] <= 0:
                continue
            bar = Bar(
                self._times[decision],
                self._symbols,
                self._decisions.eligible[decision].copy(),
                self._scores[variant][decision].copy(),
                book.weights[variant].copy(),
                book.equity[variant],
                self._readers[variant](self._stops[decision]),
            )
            try:
                answer = rule(bar)
            except Exception as error:
                raise failure(self._who(variant, "failed", decision), error) from error
            if answer is not None:
                self._write(answer, variant, decision, book)
                has_answer = True
        if self._adjusts and has_answer:
            self._asked = slice(decision, decision + 1)
            adjusted = self.decide(self._decisions.only(self._asked), book)
            self._weights[:, self._asked] = adjusted.weights

    def targets(self, decisions: Decisions, book: Book | None) -> Floats:
        return self._weights[:, self._asked].copy()

    def _write(self, answer: Any, variant: int, decision: int, book: Book) -> None:
        if not hasattr(answer, "items"):
            who = self._who(variant, f"returned {type(answer).__name__}", decision)
            raise InputError(f"{who}. Expected {{symbol: weight}}, or None to leave all alone.")
        weights, passed_over = self._weights[variant, decision], False
        weights[:] = self._cash[decision]
        for symbol, weight in answer.items():
            try:
                column = self._columns[symbol]
                if not -MOST_WEIGHT <= weight <= MOST_WEIGHT:
                    raise ValueError(weight)
                if self._decisions.eligible[decision, column]:
                    weights[column] = weight
                elif weight:
                    is_halted = np.isnan(weights[column]) and book.weights[variant, column]
                    passed_over |= not is_halted
            except KeyError, TypeError, ValueError:
                raise self._refusal(symbol, weight, variant, decision) from None
        if passed_over:
            bars = self._decisions.bars[decision : decision + 1]
            self.events.append(RuleEvents(NOT_ELIGIBLE, np.array([variant]), bars))

    def _refusal(self, symbol: Any, weight: Any, variant: int, decision: int) -> InputError:
        shown = weight if isinstance(weight, float) else repr(weight)
        who = self._who(variant, f"gave '{symbol}' a weight of {shown}", decision)
        if symbol not in self._columns:
            hint = suggest(str(symbol), self._symbols)
            return InputError(f"{who}, but the study has no such symbol.{hint}")
        return InputError(
            f"{who}. Expected a finite share of equity, such as 0.25 for 25%, and at most "
            f"{MOST_WEIGHT}."
        )

    def _who(self, variant: int, did: str, decision: int) -> str:
        settings = self.variants[variant]
        given = ", ".join(f"{name}={value!r}" for name, value in settings.arguments.items())
        when = self._panel.when(self._decisions.bars[decision])
        return f"The rule {settings.code.name}{f' ({given})' * bool(given)} {did} on {when}"

    def _reader(self, numbers: dict[str, float]) -> Callable[[int], Callable[[str, int], Floats]]:
        """From the row at which a bar's history stops, to that bar's `history`."""
        own = repr(numbers)

        def until(stop: int) -> Callable[[str, int], Floats]:
            def history(expression: str, n: int) -> Floats:
                if n < 1 or n % 1:
                    raise ValueError(f"history needs a whole number, 1 bar or more; got {n}")
                if (grid := self._grids.get((expression, own))) is None:
                    grid = self._grids[expression, own] = self._computed(expression, numbers)
                return grid[max(stop - int(n), 0) : stop].copy()

            return history

        return until

    def _computed(self, expression: str, numbers: Mapping[str, float]) -> Floats:
        node = self.context.catalog.parse(expression, numbers)
        self.expressions_read.append(node)
        grid: Floats = self.context.engine.grids([node], self._history_bars, all_priced=True)[0]
        return grid
