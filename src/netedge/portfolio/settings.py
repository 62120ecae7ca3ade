"""The `portfolio` section of the config, and the registry of rules."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from netedge.core.errors import suggest
from netedge.portfolio.caps import CapKeys
from netedge.portfolio.combined import COMBINE, Combine
from netedge.portfolio.entries import EntriesAndExits, EntryKeys
from netedge.portfolio.exposures import NeutralKeys
from netedge.portfolio.optimize import Optimize
from netedge.portfolio.optimize_settings import OptimizeKeys
from netedge.portfolio.positions import Crossover, ShortKeys, Threshold, ThresholdKeys
from netedge.portfolio.python_rule import PythonRule, WarmUpKeys, is_python
from netedge.portfolio.ranked import All, Given, LongShort, SelectionKeys, TopN, WeightingKeys
from netedge.portfolio.rule import Rule
from netedge.portfolio.rule_settings import GrossKeys, RuleSettings, ScheduleKeys, SmoothingKeys
from netedge.portfolio.stops import StopKeys
from netedge.portfolio.targets import HoldingKeys, RiskKeys, VolatilityKeys
from netedge.portfolio.turnover import TurnoverKeys
from netedge.runtime.user_code import as_reference, name_object

RULES: dict[str, type[Rule[Any]]] = {
    "all": All,
    "top_n": TopN,
    "long_short": LongShort,
    "optimize": Optimize,
    "weights": Given,
    "threshold": Threshold,
    "crossover": Crossover,
    "entries": EntriesAndExits,
    COMBINE: Combine,
}


def rule_class(rule: str) -> type[Rule[Any]]:
    return PythonRule if is_python(rule) else RULES[rule]


def _rule(value: Any) -> Any:
    if hasattr(value, "decide"):
        return name_object(value)
    if callable(value) or (isinstance(value, str) and (is_python(value) or ".py" in value)):
        return as_reference(value)
    if isinstance(value, str) and value not in RULES:
        known = ", ".join(RULES)
        raise ValueError(
            f"'{value}' is not one of {known}, or FILE.py:NAME.{suggest(value, RULES)}"
        )
    return value


class Portfolio(
    WarmUpKeys,
    StopKeys,
    EntryKeys,
    ShortKeys,
    ThresholdKeys,
    OptimizeKeys,
    TurnoverKeys,
    HoldingKeys,
    SmoothingKeys,
    RiskKeys,
    VolatilityKeys,
    CapKeys,
    NeutralKeys,
    GrossKeys,
    WeightingKeys,
    SelectionKeys,
    ScheduleKeys,
):
    """As it is written, with the keys of any rule, since strategies with different rules share it.

    No rule sees this. Each gets its own settings, from `for_rule`.
    """

    rule: Annotated[str, BeforeValidator(_rule)] = Field(
        "top_n", description="How scores become weights: a rule's name, or `FILE.py:NAME`."
    )

    def for_rule(self, own: Portfolio | None = None) -> RuleSettings:
        """The settings of its rule, with the keys of a strategy's `own` section laid over these."""
        given = {key: getattr(self, key) for key in self.model_fields_set}
        if own and own.rule == COMBINE:
            given = {}  # which its members have applied already
        given |= {key: getattr(own, key) for key in own.model_fields_set} if own else {}
        return settings_of(given.pop("rule", self.rule), given)


def settings_of(rule: str, given: dict[str, Any] | None = None) -> RuleSettings:
    """`given` has been checked already. Keys that the rule does not read are passed over."""
    model = rule_class(rule).settings
    read = {key: value for key, value in (given or {}).items() if key in model.model_fields}
    return model.model_construct(rule=rule, **read)
