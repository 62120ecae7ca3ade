"""The `execution` section of the config."""

from typing import Literal

from pydantic import Field

from netedge.core.settings import Settings

Fill = Literal["next_open", "next_close", "same_close"]


class Execution(Settings):
    fill: Fill | None = Field(
        None, description="Default: `next_open` where the data has opens, else `next_close`."
    )
    delay: int = Field(0, ge=0, le=100_000, description="Extra bars between score and order.")
    drift: bool = Field(
        True, description="Weights move with prices. If false, they stay at target for free."
    )
    liquidate_at_end: bool = Field(True, description="Whether the last exit is charged.")

    @property
    def bars_to_fill(self) -> int:
        return self.delay + (self.fill != "same_close")
