"""The `execution` and `account` sections of the config."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from netedge.core.settings import Settings
from netedge.portfolio.schedule import ON_SIGNAL, Rebalance

Fill = Literal["next_open", "next_close", "same_close"]


class Execution(Settings):
    fill: Fill | None = Field(
        None, description="Default: `next_open` where the data has opens, else `next_close`."
    )
    stops: Literal["intrabar", "close"] | None = Field(
        None,
        description="Whether stops and targets are hit within the bar, or judged at its close. "
        "Default: `intrabar` where the data has opens, highs and lows.",
    )
    delay: int = Field(0, ge=0, le=100_000, description="Extra bars between score and order.")
    drift: bool = Field(
        True, description="Weights move with prices. If false, they stay at target for free."
    )
    liquidate_at_end: bool = Field(True, description="Whether the last exit is charged.")

    @property
    def bars_to_fill(self) -> int:
        return self.delay + (self.fill != "same_close")


def _a_period(every: int | str) -> int | str:
    if every == ON_SIGNAL:
        raise ValueError(f"expected a period such as monthly; got '{every}'")
    return every


class Deposit(Settings):
    amount: float = Field(description="In money. A negative amount is withdrawn.")
    every: Annotated[Rebalance, AfterValidator(_a_period)] = Field(
        "monthly",
        description="`weekly`, `monthly`, `quarterly`, `yearly`, a span or a number of bars. It "
        "arrives at the last close of each such period, before that bar's decision.",
    )


class AccountSettings(Settings):
    lot: float | None = Field(
        None, gt=0, description="Trade multiples of this many shares. Default: any fraction."
    )
    deposit: Deposit | None = Field(None, description="Money that is paid in or taken out.")
