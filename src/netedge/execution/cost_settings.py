"""The `costs` section of the config."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from netedge.core.settings import Settings
from netedge.data.settings import DatedSource

Bps = Annotated[float, Field(ge=0, lt=1_000_000)]


def _no_file(value: Any) -> Any:
    if isinstance(value, dict) and "path" in value:
        raise ValueError("expected a number, a number for each symbol, or a column; not a file")
    return value


BySymbol = Annotated[Bps | dict[str, Bps] | str, BeforeValidator(_no_file)]
"""One number, one for each symbol, or a column or expression."""


class Costs(Settings):
    bps: float = Field(10.0, ge=0, lt=10_000, description="Basis points of what is traded, a side.")
    half_spread_bps: BySymbol | None = Field(
        None,
        description="Half the bid-ask spread, paid on what is traded: a number, a number for each "
        "symbol, or a column or expression.",
    )
    per_share: float | None = Field(
        None, ge=0, description="Commission in money a share, counted at unadjusted prices."
    )
    min_commission: float | None = Field(
        None, ge=0, description="The least commission in money for one symbol's order."
    )
    impact: float | None = Field(
        None,
        ge=0,
        description="A trade moves the price by this, times its volatility, times the root of its "
        "share of dollar volume. About 1 is usual. Needs volume.",
    )
    impact_window: int = Field(
        21, ge=2, description="The past bars of volatility and dollar volume for `impact`."
    )
    borrow_bps: BySymbol | None = Field(
        None,
        description="A year, on shorts: a number, a number for each symbol, or a column or "
        "expression.",
    )
    financing_bps: Bps | None = Field(
        None, description="A year, on top of the risk-free rate, on longs beyond equity."
    )
    spreads: DatedSource | None = Field(
        None,
        description="Half-spreads from a file: symbol, half_spread_bps, and dates if they change.",
    )
    funding: DatedSource | None = Field(
        None,
        description="A file of timestamp, symbol, rate: each payment as a fraction of the "
        "position. Longs pay a positive rate, and shorts receive it.",
    )

    @model_validator(mode="after")
    def _has_one_spread(self) -> Self:
        if self.spreads and self.half_spread_bps is not None:
            raise ValueError("expected half_spread_bps or spreads, not both")
        return self
