"""The `portfolio` section of the config, and the registry of rules."""

from collections.abc import Collection
from typing import Annotated, Any

from pydantic import Field

from netedge.core.settings import one_of
from netedge.portfolio.allocation import ALLOCATIONS
from netedge.portfolio.optimize import Optimize, OptimizeKeys
from netedge.portfolio.positions import Crossover, PositionKeys, Threshold
from netedge.portfolio.ranked import All, Given, LongShort, RankedKeys, TopN
from netedge.portfolio.rule import Rule
from netedge.portfolio.schedule import Rebalance
from netedge.portfolio.stops import STOPS, StopKeys

RULES: dict[str, type[Rule[Any]]] = {
    "all": All,
    "top_n": TopN,
    "long_short": LongShort,
    "optimize": Optimize,
    "weights": Given,
    "threshold": Threshold,
    "crossover": Crossover,
}

_SCHEDULE_KEYS = ("rule", "rebalance", "offset")
_RESTS_ON = {"max_leverage": ("target_vol",), "group": ("max_group_weight",), "cooldown": STOPS}
_SHARED_IN_A_BATCH = {*_SCHEDULE_KEYS, "risk_window"}


class Portfolio(StopKeys, PositionKeys, OptimizeKeys, RankedKeys):
    rule: Annotated[str, one_of(RULES)] = Field("top_n", description="How scores become weights.")
    rebalance: Rebalance | None = Field(
        None,
        description="`every_bar`, `daily`, `weekly`, `monthly`, `quarterly`, `yearly`, "
        "`on_signal`, a span or a number of bars. Default: `monthly`, but `every_bar` for "
        "threshold and crossover, and `on_signal` for a file of weights.",
    )
    offset: int = Field(
        0, ge=0, le=100_000, description="Decide this many bars after each period's last bar."
    )

    @property
    def rule_class(self) -> type[Rule[Any]]:
        return RULES[self.rule]

    @property
    def keys_read(self) -> tuple[str, ...]:
        return (*_SCHEDULE_KEYS, *self.rule_class.keys)

    @property
    def schedule(self) -> int | str:
        return self.rebalance or self.rule_class.default_rebalance

    @property
    def needs_scores(self) -> bool:
        by_scores = "weighting" in self.keys_read and self.weighting in ("score", "rank")
        return self.rule_class.needs_scores or by_scores

    @property
    def solves(self) -> bool:
        """Whether each decision of each variant is a problem for a solver, and so is slow."""
        by_covariance = "weighting" in self.keys_read and self.weighting in ALLOCATIONS
        return by_covariance or self.rule_class is Optimize

    @property
    def reads_costs(self) -> bool:
        """Whether its decisions change with the level of costs."""
        by_default = "enter" in self.keys_read and self.enter == "round_trip"
        return self.rule_class.reads_costs or by_default

    def overridden_by(self, own: Portfolio) -> Portfolio:
        return self.model_copy(update={key: getattr(own, key) for key in own.model_fields_set})

    def in_effect(self) -> dict[str, Any]:
        """The keys that its rule reads, with their defaults."""
        return {key: getattr(self, key) for key in self.keys_read} | {"rebalance": self.schedule}

    def why_idle(self, key: str, varied: Collection[str]) -> str | None:
        """Why a key that is set would change nothing, given the keys that a grid varies."""
        needed = _RESTS_ON.get(key, ())
        if (
            needed
            and getattr(self, key)
            and not any(getattr(self, k) or k in varied for k in needed)
        ):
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

    def at_cost(self, bps: float) -> Portfolio:
        """With the defaults that depend on costs worked out. Raises on keys that disagree."""
        if self.rule_class is not Threshold:
            return self
        enter = 2 * bps / 10_000 if self.enter == "round_trip" else self.enter
        if enter == 0:
            raise ValueError("enter must be above 0, and its default, the round-trip cost, is 0")
        if self.exit is not None and self.exit > enter:
            raise ValueError(f"exit must be between 0 and enter ({enter:g}); got {self.exit:g}")
        leave = enter if self.exit is None else self.exit
        return self.model_copy(update={"enter": enter, "exit": leave})
