"""Grids of settings, for `tune` and `bt sweep --grid`."""

import math
import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from itertools import compress, product
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, BeforeValidator, WithJsonSchema

from netedge.core import limits
from netedge.core.arrays import Floats
from netedge.core.errors import suggest
from netedge.features.expression import AnyNames, names_in, parse
from netedge.features.node import CONSTANT, Node
from netedge.features.operators import OPERATORS

_NUMBER = r"\s*([-+]?(?:\d*\.)?\d+(?:[eE][-+]?\d{1,2})?)\s*"
_RANGE = re.compile(rf"{_NUMBER}\.\.{_NUMBER}(?::{_NUMBER})?")

Choice = dict[str, Any]
"""One value for each key of a grid."""


def expand(value: Any) -> list[Any]:
    """A list, one value, `A..B` or `A..B:STEP`, as distinct values. Ends are included."""
    values: list[Any] = []
    for item in value if isinstance(value, list | tuple | range) else [value]:
        match = _RANGE.fullmatch(item) if isinstance(item, str) else None
        values += _steps(*(Decimal(part or 1) for part in match.groups())) if match else [item]
        _refuse_oversized(len(values))
    if not values:
        raise ValueError("expected at least one value")
    return list({repr(item): item for item in values}.values())


def _steps(first: Decimal, last: Decimal, step: Decimal) -> list[int] | list[float]:
    if step <= 0 or last < first:
        raise ValueError("expected A..B or A..B:STEP, with A at most B and STEP above 0")
    _refuse_oversized(count := int((last - first) / step) + 1)
    if all(part.as_tuple().exponent == 0 for part in (first, step)):
        return [int(first + index * step) for index in range(count)]
    return [float(first + index * step) for index in range(count)]


def _refuse_oversized(size: int) -> None:
    if size > limits.GRID_VARIANTS:
        raise ValueError(
            f"the grid has {size:,} variants, past the limit of {limits.GRID_VARIANTS:,}. "
            "Use fewer keys or larger steps."
        )


def within_limit(grid: dict[str, list[Any]], times: int = 1) -> dict[str, list[Any]]:
    _refuse_oversized(times * math.prod(map(len, grid.values())))
    return grid


_Values = Annotated[
    list[Any], BeforeValidator(expand), WithJsonSchema({"examples": [[5, 10], "5..49", "0..1:0.1"]})
]
Grid = Annotated[dict[str, _Values], AfterValidator(within_limit)]


def choices(grid: Mapping[str, Sequence[Any]], where: str | None = None) -> list[Choice]:
    """Every combination that passes `where`, in grid order: the last key changes fastest."""
    rows = list(product(*grid.values()))
    if where:
        position = {key.rpartition(".")[2]: index for index, key in enumerate(grid)}
        columns = {}
        for name in names_in(where):
            if name not in position:
                raise ValueError(f"'{name}' is not a key of the grid.{suggest(name, position)}")
            columns[name] = np.array([row[position[name]] for row in rows], float)
        with np.errstate(all="ignore"):
            passes = np.nan_to_num(_on_columns(parse(where, AnyNames()), columns))
        if not (rows := list(compress(rows, np.broadcast_to(passes, len(rows))))):
            raise ValueError(f"no variant of the grid passes '{where}'")
    return [dict(zip(grid, row, strict=True)) for row in rows]


def _on_columns(node: Node, columns: Mapping[str, Floats]) -> Floats:
    if node.operator == CONSTANT:
        return np.array(node.number)
    if node.operator == AnyNames.UNKNOWN:
        return columns[str(node.options[0])]
    operator = OPERATORS.get(node.operator)
    if not operator or operator.reach != "cell" or isinstance(operator.definition, str):
        raise ValueError(f"{node.operator} works on market data, not on a grid's keys")
    return np.asarray(operator.definition(*(_on_columns(x, columns) for x in node.inputs)))
