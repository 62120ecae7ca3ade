"""The `costs` section of the config: the rates, and the tables that give more of them."""

from typing import Self

from pydantic import Field, model_validator

from netedge.costs.settings import CostRates
from netedge.data.settings import DatedSource


class Costs(CostRates):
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
