"""Lengths of time as users write them: `10Y`, `4H`, or a number of bars."""

import re
from dataclasses import dataclass
from typing import Annotated

import polars as pl
from pydantic import PlainSerializer, PlainValidator, WithJsonSchema

from netedge.core.arrays import Times

_POLARS_UNITS = {"Y": "y", "M": "mo", "W": "w", "D": "d", "H": "h", "min": "m"}
_LONGEST = {"Y": 1_000, "M": 12_000, "W": 52_000, "D": 365_000}
_PATTERN = re.compile(r"(\d{1,9}) ?(min|[YMWDHywdh])?")


@dataclass(frozen=True)
class Span:
    """`count` calendar units, or `count` bars where `unit` is None."""

    count: int
    unit: str | None = None

    @classmethod
    def parse(cls, value: object) -> Span:
        if isinstance(value, Span):
            return value
        # A lower-case m is refused: it is minutes to some and months to others.
        if not (match := _PATTERN.fullmatch(str(value).strip())):
            raise ValueError(
                "expected a number of bars, or a span in Y, M, W, D, H or min such as 10Y; "
                f"got {value!r}"
            )
        count, unit = int(match[1]), match[2]
        unit = unit if unit in (None, "min") else unit.upper()
        if count > _LONGEST.get(unit, 8_000_000 if unit else count):
            raise ValueError(f"expected a span of under a thousand years; got {value!r}")
        return cls(count, unit)

    def duration(self, times: int = 1) -> str:
        """This calendar span, `times` over, in Polars' notation."""
        assert self.unit is not None
        return f"{self.count * times}{_POLARS_UNITS[self.unit]}"

    def shift(self, moments: Times, times: int = 1) -> Times:
        """Move each moment by this calendar span, `times` over."""
        return pl.Series(moments).dt.offset_by(self.duration(times)).to_numpy()

    def plain(self) -> int | str:
        """The span as the config writes it."""
        return f"{self.count}{self.unit}" if self.unit else self.count

    def __str__(self) -> str:
        return str(self.plain()) if self.unit else f"{self.count} bars"


def positive_span(value: object) -> Span:
    span = Span.parse(value)
    if span.count == 0:
        raise ValueError(f"expected a span above zero; got {value!r}")
    return span


_SCHEMA = WithJsonSchema({"type": ["integer", "string"], "examples": ["10Y", "180D", 252]})
_WRITTEN = PlainSerializer(Span.plain)
AnySpan = Annotated[Span, PlainValidator(Span.parse), _WRITTEN, _SCHEMA]
PositiveSpan = Annotated[Span, PlainValidator(positive_span), _WRITTEN, _SCHEMA]
