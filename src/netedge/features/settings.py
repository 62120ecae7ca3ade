"""The `features` and `label` sections of the config."""

from graphlib import CycleError, TopologicalSorter
from keyword import iskeyword
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from netedge.core.errors import suggest
from netedge.core.settings import Settings, absolute_path, listed
from netedge.features.expression import Expression, names_in
from netedge.features.scope import BUILT_IN
from netedge.runtime.user_code import Reference

BUILT_IN_SETS = ("price", "ohlcv")
DEFAULT_HORIZON = 21


def _set_name(value: Any) -> Any:
    if not isinstance(value, str) or value in BUILT_IN_SETS:
        return value
    if value.endswith((".yaml", ".yml")):
        return absolute_path(value)
    raise ValueError(
        f"expected {' or '.join(BUILT_IN_SETS)} or a .yaml file; got '{value}'."
        + suggest(value, BUILT_IN_SETS)
    )


def _without_cycles(definitions: dict[str, str]) -> dict[str, str]:
    try:
        TopologicalSorter({name: names_in(text) for name, text in definitions.items()}).prepare()
    except CycleError as error:
        circle = " -> ".join(reversed(error.args[1]))
        raise ValueError(f"features are defined in a cycle: {circle}") from None
    return definitions


def _function_name(name: str) -> str:
    if name in BUILT_IN:
        raise ValueError(f"'{name}' is a built-in function; choose another name")
    if not name.isidentifier() or iskeyword(name):
        raise ValueError(f"an expression could not call '{name}'; choose a plain word")
    return name


Names = Annotated[tuple[str, ...], BeforeValidator(listed)]
Definitions = Annotated[dict[str, Expression], AfterValidator(_without_cycles)]
SetNames = Annotated[
    tuple[Annotated[str, BeforeValidator(_set_name)], ...], BeforeValidator(listed)
]


class Features(Settings):
    sets: SetNames | None = Field(
        None,
        description="`price`, `ohlcv`, or YAML files of `name: expression`. "
        "Default: none if `data.features` is given, else `price`.",
    )
    define: Definitions = Field({}, description="More features, as `name: expression`.")
    functions: dict[Annotated[str, AfterValidator(_function_name)], Reference] = Field(
        {}, description="Your own functions for expressions, as `name: FILE.py:FUNCTION`."
    )
    exclude: Names = Field((), description="Features that models do not get.")


class Label(Settings):
    horizon: int | None = Field(
        None,
        ge=1,
        le=10_000_000,
        description=f"Bars ahead. Default: about a month, which is {DEFAULT_HORIZON} daily bars; "
        "on intraday bars, the shortest time between rebalances.",
    )
    kind: Literal["return", "demeaned", "rank", "vol_scaled"] = Field(
        "return",
        description="The forward return; less its bar's mean; its rank on the bar; or over "
        "trailing volatility times the root of the horizon.",
    )
    column: str | None = Field(
        None, description="A column of your own in place of the forward return. Needs `horizon`."
    )
    start: Literal["decision", "fill"] = Field(
        "decision", alias="from", description="Start at the deciding close, or at the fill price."
    )
    vol_window: int = Field(63, ge=2, description="The bars of volatility for `vol_scaled`.")

    @model_validator(mode="after")
    def _column_has_horizon(self) -> Self:
        if self.column and not self.horizon:
            raise ValueError(
                "a label column needs its horizon, the bars that it takes to resolve, "
                "so that training can be purged"
            )
        return self
