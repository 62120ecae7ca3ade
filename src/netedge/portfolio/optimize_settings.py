"""The keys of `rule: optimize`."""

from collections.abc import Collection, Iterator

from pydantic import Field, NonNegativeFloat

from netedge.core.settings import Settings
from netedge.portfolio.exposures import neutral_names
from netedge.portfolio.rule_settings import GrossKeys, SmoothingKeys
from netedge.portfolio.targets import NeutralSettings

EACH_SYMBOL = "symbol"
"""The name, in `active`, of the limit on every symbol's own active weight."""


class OptimizeKeys(Settings):
    risk_aversion: float = Field(
        5.0,
        ge=0,
        description="The optimiser gives up half this much return for a unit of variance.",
    )
    cost_aversion: float = Field(
        1.0, ge=0, description="The optimiser counts the cost of trading this many times."
    )
    long_only: bool = Field(
        True,
        description="If false, the optimiser holds longs and shorts of equal size; or, against a "
        "benchmark, may sell short within `gross`.",
    )
    ic: float | None = Field(
        None,
        gt=0,
        le=1,
        description="For scores that are not returns: the expected return is this, times the "
        "symbol's volatility, times its standardised score.",
    )
    horizon: int | None = Field(
        None, ge=1, description="The bars that expected returns cover. Default: `label.horizon`."
    )
    tracking_error: float | None = Field(
        None,
        gt=0,
        lt=1,
        description="The optimiser stays fully invested, with at most this predicted yearly "
        "volatility of its return less the benchmark's, such as 0.03.",
    )
    active: dict[str, NonNegativeFloat] | None = Field(
        None,
        description="How far the optimiser may stray from the benchmark, either way: in each "
        "`symbol`, in each group of a column of `data.groups`, in `beta`, or in any column or "
        "expression. For example `{symbol: 0.01, sector: 0.02, beta: 0.05}`.",
    )
    risk_factors: int = Field(
        20,
        ge=1,
        description="The principal components in the optimiser's risk model. With no more symbols "
        "than this, it is their whole covariance.",
    )


class OptimizeSettings(OptimizeKeys, GrossKeys, SmoothingKeys, NeutralSettings):
    @property
    def tracks(self) -> bool:
        """Whether its risk and its limits are measured against the benchmark."""
        return bool(self.tracking_error or self.active)

    @property
    def hedges(self) -> bool:
        return self.tracks or not self.long_only

    @property
    def limits_turnover(self) -> bool:
        """By their cost, at the least."""
        return True

    @property
    def reads_costs(self) -> bool:
        return True

    @property
    def solves(self) -> bool:
        return True

    @property
    def reads_risk(self) -> bool:
        return True

    def exposures(self) -> Iterator[tuple[str, str]]:
        yield from super().exposures()
        yield from ((f"active.{name}", name) for name in self.active or () if name != EACH_SYMBOL)

    def exposure_limit(self, name: str) -> float:
        return 0.0 if name in neutral_names(self.neutral) else (self.active or {})[name]

    def why_idle(self, key: str, varied: Collection[str]) -> str | None:
        if self.tracks and not {"gross", "long_only"} & set(varied):
            if key == "gross" and self.long_only and self.gross != 1:
                return (
                    "against a benchmark the portfolio is fully invested, so this does nothing "
                    "without long_only: false"
                )
            if key == "long_only" and not self.long_only and self.gross <= 1:
                return (
                    "against a benchmark the portfolio is fully invested, so shorts need a gross "
                    "above 1, such as 1.6 for 130/30"
                )
        return super().why_idle(key, varied)
