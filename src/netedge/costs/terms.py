"""Cost terms. Costs are paid pro rata and never change weights, so they are priced afterwards."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from netedge.core.arrays import Floats
from netedge.core.panel import Panel
from netedge.costs.settings import Costs


class Trading(Protocol):
    """What a cost term may read of a ledger."""

    @property
    def traded(self) -> Floats:
        """(variants, bars) the sum of absolute weight changes."""


@dataclass(frozen=True, eq=False)
class Pricing:
    """One level of costs, and what it takes to apply it."""

    costs: Costs
    capital: float
    panel: Panel
    periods_per_year: float


def _flat(trading: Trading, pricing: Pricing) -> Floats:
    return trading.traded * (pricing.costs.bps / 10_000)


TERMS: dict[str, Callable[[Trading, Pricing], Floats]] = {"bps": _flat}


def price(trading: Trading, pricing: Pricing) -> dict[str, Floats]:
    """Each term's cost as a share of equity, (variants, bars)."""
    return {name: term(trading, pricing) for name, term in TERMS.items()}
