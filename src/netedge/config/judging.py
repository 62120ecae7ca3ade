"""The `scorecard` and `factors` sections of the config."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from netedge.core.settings import Settings, listed

Horizon = Annotated[int, Field(ge=1, le=10_000_000)]


class Scorecard(Settings):
    """How each strategy is judged beyond the summary."""

    groups: int = Field(
        5, ge=2, le=100, description="Equal-count score groups in the stratified analysis."
    )
    horizons: Annotated[tuple[Horizon, ...], BeforeValidator(listed)] | None = Field(
        None,
        min_length=1,
        max_length=100,
        description="Bars ahead at which the IC's decay is measured. "
        "Default: 1, 2, 3, 6 and 12 times `label.horizon`.",
    )
    confidence: float = Field(
        0.95,
        gt=0.5,
        lt=1,
        description="Of the Sharpe ratio's interval, the minimum track record, value at risk and "
        "expected shortfall.",
    )


class Factors(Settings):
    """How `bt factors` screens features."""
