"""`weights` in a strategy: a file, or an allocation that gives each symbol's weight in place."""

import math
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import Discriminator, Field, PlainValidator, Tag, WithJsonSchema

from netedge.data.settings import DatedSource, as_weight
from netedge.features.expression import names_in


def _number_or_expression(value: Any) -> float | str:
    if isinstance(value, str) and not value.rstrip().endswith("%"):
        names_in(value)
        return str(value)
    if isinstance(value, bool | str) or not hasattr(value, "__float__") or math.isnan(value):
        raise ValueError(f"expected a fraction such as 0.6, or an expression; got {value!r}")
    return as_weight(float(value))


def is_allocation(weights: Any) -> bool:
    return isinstance(weights, Mapping) and "path" not in weights


def _kind(weights: Any) -> str:
    return "allocation" if is_allocation(weights) else "file"


_Weight = Annotated[
    float | str,
    PlainValidator(_number_or_expression),
    WithJsonSchema({"type": ["number", "string"]}),
]
FileOrAllocation = Annotated[
    Annotated[DatedSource, Tag("file")]
    | Annotated[dict[str, _Weight], Field(min_length=1), Tag("allocation")],
    Discriminator(_kind),
]
