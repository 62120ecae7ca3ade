"""The keys of stops. Any rule takes them, and the ledger judges them (`ledger/stops.py`)."""

from pydantic import Field

from netedge.core.settings import Settings

STOPS = ("stop_loss", "trailing_stop", "max_hold")
STOP_KEYS = (*STOPS, "cooldown")


class StopKeys(Settings):
    stop_loss: float | None = Field(
        None,
        gt=0,
        lt=1,
        description="Close a position whose close is this fraction worse than its entry price.",
    )
    trailing_stop: float | None = Field(
        None,
        gt=0,
        lt=1,
        description="Close a position that is this fraction worse than its best close since entry.",
    )
    max_hold: int | None = Field(
        None, ge=1, le=10**9, description="Close a position once it has been held this many bars."
    )
    cooldown: int = Field(
        0, ge=0, le=10**9, description="Bars after a stop in which the position is not reopened."
    )
