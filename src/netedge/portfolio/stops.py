"""The keys of stops, which every rule takes. `execution/stops.py` watches them."""

import math
from collections.abc import Mapping
from functools import partial
from typing import Annotated, Any

import numpy as np
from pydantic import Field, PlainValidator, WithJsonSchema

from netedge.core.arrays import Floats
from netedge.core.errors import InputError
from netedge.core.settings import Settings
from netedge.features.expression import names_in

PRICE_STOPS = ("stop_loss", "trailing_stop", "take_profit")
STOPS = (*PRICE_STOPS, "max_hold")

_TOO_FAR = {"stop_loss": 1, "trailing_stop": 1, "take_profit": 10}
_NOT_FINITE = {".inf": "inf", "-.inf": "-inf", ".nan": "nan"}  # as YAML spells them


def _number_or_expression(below: float, value: Any) -> float | str:
    try:
        number = float(_NOT_FINITE.get(str(value).lower(), value))
    except TypeError, ValueError:
        if not isinstance(value, str):
            raise ValueError(f"expected a number or an expression; got {value!r}") from None
        names_in(value)
        return str(value)
    if isinstance(value, bool) or not 0 < number < below:
        limit = " and below 1, such as 0.05 for 5%" if below == 1 else ""
        raise ValueError(f"expected a finite number above 0{limit}; got {value!r}")
    return number


_SCHEMA = WithJsonSchema({"type": ["number", "string"]})
Fraction = Annotated[float | str, PlainValidator(partial(_number_or_expression, 1)), _SCHEMA]
Positive = Annotated[float | str, PlainValidator(partial(_number_or_expression, math.inf)), _SCHEMA]
"""A number, or an expression that is read at the deciding close."""


def check_order_values(values: Mapping[str, Floats]) -> None:
    """Refuse expressions that would leave every order unplaced, or many without their stop."""
    for key in sorted(values.keys() & {*PRICE_STOPS, "size", "limit", "stop_entry"}):
        if not (usable := np.count_nonzero(values[key] >= 0)):
            raise InputError(
                f"portfolio.{key} is never a finite number above 0, so nothing could be opened. "
                "It is positive for a short too."
            )
        if key in _TOO_FAR and np.count_nonzero(values[key] >= _TOO_FAR[key]) > usable / 10:
            raise InputError(
                f"portfolio.{key} is often {_TOO_FAR[key]} or more, a move of {_TOO_FAR[key]:.0%}. "
                "It is a fraction of the price, so divide a distance by close, as in "
                "2 * atr(20) / close."
            )


class StopKeys(Settings):
    stop_loss: Fraction | None = Field(
        None,
        description="Close a position that is this fraction worse than its entry price: a number, "
        "or an expression such as `2 * atr(20) / close`.",
    )
    trailing_stop: Fraction | None = Field(
        None, description="The same, measured from its best price since entry."
    )
    take_profit: Positive | None = Field(
        None, description="Close a position that is this fraction better than its entry price."
    )
    max_hold: int | None = Field(
        None, ge=1, le=10**9, description="Close a position once it has been held this many bars."
    )
    cooldown: int = Field(
        0, ge=0, le=10**9, description="Bars after a stop in which the position is not reopened."
    )
