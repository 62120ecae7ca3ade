"""One entry of `strategies`: a source of scores, and a rule."""

from collections.abc import Iterable, Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from netedge.config.allocation import FileOrAllocation, is_allocation
from netedge.config.grid import Grid, choices
from netedge.config.model import MODEL_KEYS, ModelSettings
from netedge.core.errors import Key
from netedge.core.settings import Settings, one_of
from netedge.data.settings import DatedSource, as_weight
from netedge.features.expression import Expression, names_in
from netedge.metrics.registry import SUMMARY_METRICS
from netedge.portfolio.combined import COMBINE
from netedge.portfolio.entries import CONDITIONS
from netedge.portfolio.python_rule import is_python
from netedge.portfolio.schedule import ON_SIGNAL
from netedge.portfolio.settings import Portfolio

SOURCES = ("score", "model", "predictions", "weights", "blend")
"""The keys that say where a strategy's scores come from. It has one at most."""


class PredictionsSource(DatedSource):
    kind: Literal["score", "probability"] = Field(
        "score", description="A probability is centred on 0.5 before it meets a threshold."
    )


class Tune(Settings):
    grid: Grid = Field(
        min_length=1,
        description="Keys of the strategy, such as `params.alpha` or `portfolio.n`, each with a "
        "list, `A..B` or `A..B:STEP`.",
    )
    where: Expression | None = Field(
        None, description="Keeps the variants that pass, by their keys' last words: `fast < slow`."
    )
    metric: Annotated[str, one_of(SUMMARY_METRICS)] = Field(
        "sharpe_net", description="The summary column by which each fold picks its variant."
    )
    inner_splits: int = Field(
        3, ge=1, le=100, description="The purged inner folds that judge a fitted model."
    )

    @model_validator(mode="after")
    def _where_fits(self) -> Self:
        choices(self.grid, self.where)
        return self


def _equal_weights(value: Any) -> Any:
    is_list = isinstance(value, list | tuple)
    return dict.fromkeys(map(str, value), 1.0) if is_list else value


def _equal_shares(value: Any) -> Any:
    names = _equal_weights(value)
    return value if names is value else {name: 1 / len(names) for name in names}


_Share = Annotated[float, AfterValidator(as_weight)]


class Strategy(ModelSettings):
    score: Expression | None = Field(None, description="A feature or an expression.")
    predictions: PredictionsSource | None = Field(
        None, description="A file of timestamp, symbol, score."
    )
    weights: FileOrAllocation | None = Field(
        None,
        description="Each symbol's weight, as a number or an expression: `{SPY: 0.6, AGG: 0.4}`. "
        "Or a file of timestamp, symbol, weight, with each date's whole portfolio.",
    )
    blend: Annotated[dict[str, float], BeforeValidator(_equal_weights)] | None = Field(
        None, min_length=1, description="Strategies whose ranks are averaged: a list, or weights."
    )
    combine: Annotated[dict[str, _Share], BeforeValidator(_equal_shares)] | None = Field(
        None,
        min_length=1,
        description="Strategies that are traded in one account, each with its share of equity. A "
        "list shares it equally.",
    )
    entry: Expression | None = Field(
        None, description="A condition, judged at every close, on which a free slot is bought."
    )
    exit: Expression | None = Field(
        None, description="The condition on which it is sold. Optional where a stop ends the trade."
    )
    short_entry: Expression | None = Field(None, description="As `entry`, for a short.")
    short_exit: Expression | None = Field(None, description="As `exit`, for a short.")
    portfolio: Portfolio = Field(
        default_factory=Portfolio, description="Overrides keys of the top-level `portfolio`."
    )
    tune: Tune | None = Field(None, description="Choose settings fold by fold, in sample.")

    @model_validator(mode="before")
    @classmethod
    def _keys_bring_their_rule(cls, values: Any) -> Any:
        if not isinstance(values, dict) or not isinstance(own := values.get("portfolio", {}), dict):
            return values
        if (weights := values.get("weights")) is not None:
            dates = {} if is_allocation(weights) else {"rebalance": ON_SIGNAL}
            return values | {"portfolio": {"rule": "weights"} | dates | own}
        if values.get(COMBINE) is not None:
            return values | {"portfolio": {"rule": COMBINE, "rebalance": ON_SIGNAL} | own}
        if any(values.get(key) is not None for key in ("entry", "short_entry")):
            return values | {"portfolio": {"rule": "entries"} | own}
        return values

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        for exit_, entry in (("exit", "entry"), ("short_exit", "short_entry")):
            if getattr(self, exit_) and not getattr(self, entry):
                raise ValueError(f"{exit_} closes what {entry} opens, and there is no {entry}")
        if len(given := [key for key in SOURCES if getattr(self, key) is not None]) > 1:
            raise ValueError(f"expected one of {', '.join(SOURCES)}; got {' and '.join(given)}")
        if self.combine and (given := [*given, *dict(self.conditions())]):
            raise ValueError(f"a book holds what its members hold, so it takes no {given[0]}")
        if self.combine and not any(self.combine.values()):
            raise ValueError("every share in combine is 0")
        if not (self.model or (self.tune and "model" in self.tune.grid)):
            for key in MODEL_KEYS:
                if getattr(self, key) is not None:
                    raise ValueError(f"{key} is for a model, and this strategy has none")
            for name, value in self.params.items():
                if type(value) not in (int, float) and not is_python(self.portfolio.rule):
                    raise ValueError(f"params.{name} must be a number; got {value!r}")
        return self

    @property
    def numbers(self) -> dict[str, float]:
        """The params that its expressions can read. A model keeps its own to itself."""
        params = {} if self.model else self.params
        return {name: value for name, value in params.items() if type(value) in (int, float)}

    @property
    def has_scores(self) -> bool:
        return any(getattr(self, key) is not None for key in SOURCES)

    @property
    def parts(self) -> list[str]:
        """The strategies that it blends or combines."""
        return list(self.blend or self.combine or ())

    @property
    def weights_file(self) -> DatedSource | None:
        return self.weights if isinstance(self.weights, DatedSource) else None

    @property
    def allocation(self) -> dict[str, str]:
        """Its inline weights, each as an expression."""
        inline = self.weights if isinstance(self.weights, dict) else {}
        return {symbol: str(weight) for symbol, weight in inline.items()}

    def conditions(self) -> Iterator[tuple[str, str]]:
        """Its entries and exits, by key."""
        return ((key, text) for key in CONDITIONS if (text := getattr(self, key)))

    def names_read(self, defined: dict[str, str], more: Iterable[str] = ()) -> set[str]:
        """The names in its score or weights and in `more`, and in the features those stand for."""
        found: set[str] = set()
        texts = [self.score, *self.allocation.values(), *more]
        new = {name for text in texts if text for name in names_in(text)}
        while new:
            found |= new
            new = {name for key in new & defined.keys() for name in names_in(defined[key])} - found
        return found


def expression_key(strategy: str, key: str) -> Key:
    """Where in the config one of a strategy's expressions stands."""
    return ("strategies", strategy, *(() if key in CONDITIONS else ("portfolio",)), key)
