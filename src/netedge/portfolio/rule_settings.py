"""What the settings of all rules have in common. Each rule's own are beside it."""

from collections.abc import Collection, Iterator
from typing import Any, ClassVar, Self

from pydantic import Field

from netedge.core.settings import Settings
from netedge.portfolio.schedule import Rebalance
from netedge.portfolio.stops import PRICE_STOPS, STOPS, StopKeys

_RESTS_ON = {
    "max_leverage": ("target_vol",),
    "group": ("max_group_weight",),
    "cooldown": STOPS,
    "good_for": ("limit", "stop_entry"),
}
_SHARED_IN_A_BATCH = {"rebalance", "offset", "risk_window", "tranches"}


class ScheduleKeys(Settings):
    rebalance: Rebalance | None = Field(
        None,
        description="`every_bar`, `daily`, `weekly`, `monthly`, `quarterly`, `yearly`, "
        "`on_signal`, a span or a number of bars. Default: `monthly`, but `every_bar` for "
        "threshold and crossover, and `on_signal` for a file of weights.",
    )
    offset: int = Field(
        0, ge=0, le=100_000, description="Decide this many bars after each period's last bar."
    )


class GrossKeys(Settings):
    gross: float = Field(
        1.0, gt=0, le=100, description="The sum of absolute weights. `long_short` has half a side."
    )


class SmoothingKeys(Settings):
    smoothing: float = Field(
        0.0,
        ge=0,
        lt=1,
        description="The weight of the last rebalance's smoothed score in this one's.",
    )


class RuleSettings(StopKeys):
    """The keys of `portfolio` that one rule reads, and what follows from them."""

    rule: str

    default_rebalance: ClassVar[str] = "monthly"
    trades_by_symbol: ClassVar[bool] = False
    """Whether it times each symbol by itself, where others choose a whole portfolio."""

    @property
    def keys_read(self) -> tuple[str, ...]:
        return tuple(type(self).model_fields)

    @property
    def schedule(self) -> int | str:
        return getattr(self, "rebalance", None) or self.default_rebalance

    @property
    def schedule_offset(self) -> int:
        return getattr(self, "offset", 0)

    @property
    def needs_scores(self) -> bool:
        return True

    @property
    def reads_book(self) -> bool:
        """If so, its rule is asked one decision at a time, with the holdings."""
        return False

    @property
    def reads_costs(self) -> bool:
        """Whether its decisions change with the level of costs."""
        return False

    @property
    def solves(self) -> bool:
        """Whether each decision of each variant is a problem for a solver, and so is slow."""
        return False

    @property
    def risk_bars(self) -> int:
        """The past returns that it needs before it can decide."""
        return 0

    @property
    def most_exposure(self) -> float:
        """The gross exposure that it may ask for."""
        keys = vars(self)  # Pydantic is slow to say that an attribute is missing
        return float(max(keys.get("gross", 1.0), keys.get("max_leverage") or 0))

    def expressions(self) -> Iterator[tuple[str, str]]:
        """The keys whose values are expressions, and their text."""
        for key in (*PRICE_STOPS, "size", "limit", "stop_entry"):
            if isinstance(text := getattr(self, key, None), str):
                yield key, text

    def at_cost(self, bps: float) -> Self:
        """With the defaults that depend on costs worked out. Raises on keys that disagree."""
        return self

    def in_effect(self) -> dict[str, Any]:
        """Its keys, with their defaults."""
        return {**vars(self), "rebalance": self.schedule}

    def why_idle(self, key: str, varied: Collection[str]) -> str | None:
        """Why a key that is set would change nothing, given the keys that a grid varies."""
        needed = _RESTS_ON.get(key, ())
        is_used = any(getattr(self, other) or other in varied for other in needed)
        if needed and not is_used and getattr(self, key) != type(self).model_fields[key].default:
            return f"this does nothing without {' or '.join(needed)}"
        return None

    def batch_key(self) -> str:
        """Variants with equal keys can be asked together: they differ in numbers alone.

        Zero turns a control off, so it is kept apart from the numbers that turn it on.
        """
        return repr(
            [
                "number"
                if value and type(value) in (int, float) and key not in _SHARED_IN_A_BATCH
                else value
                for key, value in self.in_effect().items()
            ]
        )
