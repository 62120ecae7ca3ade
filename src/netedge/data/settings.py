"""The `data` and `universe` sections of the config."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, model_validator

from netedge.core.settings import Location, Moment, Settings, listed
from netedge.core.span import AnySpan


class Source(Settings):
    """Where a table is. A bare path stands for `{path: ...}`."""

    path: Location = Field(description="A file, folder, glob or `sample:NAME`.")

    @model_validator(mode="before")
    @classmethod
    def _from_path(cls, value: Any) -> Any:
        return {"path": value} if isinstance(value, str | Path) else value


class DatedSource(Source):
    """A table whose rows become known at some time, and go stale."""

    lag: AnySpan | None = Field(None, description="How long after its stamp a row is published.")
    max_age: AnySpan | None = Field(None, description="How long a published row stays current.")


def _rate_or_source(value: Any) -> Any:
    if isinstance(value, int | float):
        if not -1 < value < 1:
            raise ValueError(f"expected a yearly rate as a fraction, such as 0.04; got {value}")
        return value
    return Source.model_validate(value)


class Data(Settings):
    prices: Source = Field(description="Prices: timestamp, symbol, close, and more if there is.")
    features: Annotated[tuple[DatedSource, ...], BeforeValidator(listed)] = Field(
        (), description="Files of timestamp, symbol and numeric columns. They set who is eligible."
    )
    groups: Source | None = Field(None, description="Symbol and category columns, such as sector.")
    benchmark: str | None = Field(
        None, description="A symbol. Default: all eligible symbols, equally weighted."
    )
    risk_free: Annotated[float | Source, BeforeValidator(_rate_or_source)] | None = Field(
        None, description="A yearly rate as a fraction, or a file of such rates."
    )
    start: Moment | None = Field(None, description="Bars before this are not read.")
    end: Moment | None = Field(None, description="Bars after this day are not read.")


Symbols = Annotated[tuple[str, ...], BeforeValidator(listed)]


class Universe(Settings):
    symbols: Symbols | None = Field(None, description="Trade only these.")
    exclude: Symbols = Field((), description="Never trade these; expressions can still read them.")
    where: str | None = Field(None, description="An expression, as known on each bar.")
    max_symbols: int | None = Field(None, ge=1, description="Keep only the first symbols by name.")
