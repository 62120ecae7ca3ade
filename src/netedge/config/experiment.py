"""The whole config, assembled from each stage's settings."""

from typing import Annotated, Any

from pydantic import AfterValidator, Field

from netedge.config.events import Events
from netedge.config.judging import Factors, Scorecard
from netedge.config.strategy import Strategy
from netedge.core.errors import InputError, listing, suggest
from netedge.core.settings import Settings
from netedge.data.settings import Data, Universe
from netedge.execution.cost_settings import Costs
from netedge.execution.settings import AccountSettings, Execution
from netedge.features.settings import Features, Label
from netedge.folds.settings import Evaluation
from netedge.portfolio.rule_settings import RuleSettings
from netedge.portfolio.settings import Portfolio


def _folder_name(name: str) -> str:
    if name.startswith(".") or set(name) & set("/\\") or not name.isprintable():
        raise ValueError(f"expected a name that can be a folder, without slashes; got {name!r}")
    return name


FolderName = Annotated[str, Field(min_length=1, max_length=120), AfterValidator(_folder_name)]
DEFAULT_SEED = 42


class Experiment(Settings):
    name: FolderName = Field("experiment", description="Default: the file's stem.")
    seed: int = Field(DEFAULT_SEED, ge=0, description="Fixes everything that is random.")
    capital: float = Field(
        1_000_000, gt=0, description="Starting equity, in the prices' currency. It compounds."
    )
    prior_trials: int = Field(
        0,
        ge=0,
        le=1_000_000_000,
        description="Tries on this data that were made elsewhere. They count in `n_trials`.",
    )
    data: Data
    universe: Universe = Field(default_factory=Universe)
    features: Features = Field(default_factory=Features)
    label: Label = Field(default_factory=Label)
    evaluation: Evaluation = Field(default_factory=Evaluation)
    portfolio: Portfolio = Field(default_factory=Portfolio)
    execution: Execution = Field(default_factory=Execution)
    account: AccountSettings = Field(default_factory=AccountSettings)
    costs: Costs = Field(default_factory=Costs)
    scorecard: Scorecard = Field(default_factory=Scorecard)
    factors: Factors = Field(default_factory=Factors)
    events: Events = Field(default_factory=Events)
    strategies: dict[str, Strategy] = Field(min_length=1)

    def portfolio_of(self, strategy: Strategy) -> RuleSettings:
        return self.portfolio.for_rule(strategy.portfolio)

    def expressions_of(self, strategy: Strategy) -> dict[str, str]:
        """All that a strategy reads besides its scores, by key."""
        return dict([*strategy.conditions(), *self.portfolio_of(strategy).expressions()])

    def names_read_by(self, strategy: Strategy) -> set[str]:
        return strategy.names_read(self.features.define, self.expressions_of(strategy).values())

    def one_strategy(self, name: str | None) -> str:
        """The name of the strategy that a command is for. It may be left out if there is one."""
        names = list(self.strategies)
        if name is None and len(names) > 1:
            raise InputError(f"Choose one strategy with --strategy: {listing(names, 16)}.")
        if name is not None and name not in names:
            raise InputError(f"--strategy: no strategy is called '{name}'.{suggest(name, names)}")
        return names[0] if name is None else name

    def written_out(self) -> dict[str, Any]:
        """Plain values with the defaults filled in, which load as the same experiment."""
        values = self.model_dump(mode="json", by_alias=True, exclude_none=True)
        shared = _plain(self.portfolio.for_rule())
        shared |= self.portfolio.model_dump(mode="json", exclude_unset=True, exclude_none=True)
        rules = {self.portfolio_of(strategy).rule for strategy in self.strategies.values()}
        if "entries" in rules and "n" not in self.portfolio.model_fields_set:
            shared.pop("n", None)  # whose default differs there
        tunes_rule = [
            name
            for name, one in self.strategies.items()
            if one.tune and "portfolio.rule" in one.tune.grid
        ]
        if tunes_rule and not self.portfolio.rebalance:
            shared.pop("rebalance", None)  # each rule that is tried has its own default
        values["portfolio"] = shared
        for name, strategy in self.strategies.items():
            # What is inherited stays inherited, so that `--top-n` works on the written file too.
            portfolio = self.portfolio_of(strategy)
            own = {
                key: value
                for key, value in _plain(portfolio).items()
                if key in strategy.portfolio.model_fields_set or value != shared.get(key)
            }
            if name in tunes_rule:
                own = strategy.portfolio.model_dump(mode="json", exclude_unset=True)
                values["strategies"][name]["tune"]["grid"]["portfolio.rule"] = _rules(strategy)
            written = values["strategies"][name] | {"portfolio": own}
            if strategy.model and not (strategy.tune and "model" in strategy.tune.grid):
                written["params"] = dict(strategy.fitted_model().spec.defaults) | written["params"]
            values["strategies"][name] = {
                key: value for key, value in written.items() if value != {}
            }
        return values


def _rules(strategy: Strategy) -> list[str]:
    """Those that it is tuned over, with whole paths, since the config is written elsewhere."""
    assert strategy.tune
    return [str(Portfolio(rule=rule).rule) for rule in strategy.tune.grid["portfolio.rule"]]


def _plain(settings: RuleSettings) -> dict[str, Any]:
    values = {key: value for key, value in vars(settings).items() if value is not None}
    schedule = {"rebalance": settings.schedule} if "rebalance" in settings.keys_read else {}
    # Text from a file remembers its folder, and is written as plain text.
    plain = {key: str(v) if isinstance(v, str) else v for key, v in (values | schedule).items()}
    return {"rule": settings.rule, **plain}
