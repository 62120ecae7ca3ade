"""The `costs` section of the config."""

from pydantic import Field

from netedge.core.settings import Settings


class Costs(Settings):
    bps: float = Field(10.0, ge=0, lt=10_000, description="Basis points of what is traded, a side.")
