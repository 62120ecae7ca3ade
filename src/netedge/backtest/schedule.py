"""Which variant each strategy trades in each fold."""

from dataclasses import dataclass

from netedge.backtest.runner import Runner
from netedge.backtest.study import Study
from netedge.backtest.trading import Segment
from netedge.backtest.tuning import Tuning, tune
from netedge.backtest.variants import Variant
from netedge.config.experiment import Experiment
from netedge.config.strategy import Strategy
from netedge.core.errors import ConfigError, Problem
from netedge.execution.cost_model import CostModel
from netedge.features.node import Node


@dataclass(frozen=True, eq=False)
class ParameterSchedule:
    segments: tuple[Segment, ...]
    """One, or one for each fold where the variant changes with the fold."""
    tuning: Tuning | None = None

    def variant(self, fold: int) -> Variant:
        return self.segments[fold if len(self.segments) > 1 else 0].variants[0]

    @property
    def variants(self) -> list[Variant]:
        """All that it trades in any fold, with those of a book's members."""
        return [one for segment in self.segments for one in segment.variants[0].with_members]


def side_expressions(study: Study, variant: Variant) -> list[Node]:
    """What shapes a strategy's trades besides its scores: the universe's filter, its entries..."""
    where = study.experiment.universe.where
    own = (node for one in variant.with_members for node in one.expressions.values())
    return [*([study.dataset.catalog.parse(where)] if where else []), *own]


def tuned_parts(experiment: Experiment, strategy: Strategy) -> list[str]:
    """The tuned strategies that it blends or combines, however indirectly."""
    found = []
    for name in strategy.parts:
        part = experiment.strategies[name]
        found += [name] if part.tune else tuned_parts(experiment, part)
    return found


class Tuner:
    """Makes plans at one level of costs, and tunes each strategy only once."""

    def __init__(self, runner: Runner, cost_model: CostModel) -> None:
        self._runner, self._cost_model = runner, cost_model
        self._schedules: dict[str, ParameterSchedule] = {}

    def of(self, name: str) -> ParameterSchedule:
        """The plan of a strategy as the config has it."""
        if name not in self._schedules:
            self._schedules[name] = self.schedule(
                name, self._runner.study.experiment.strategies[name]
            )
        return self._schedules[name]

    def schedule(self, name: str, strategy: Strategy) -> ParameterSchedule:
        runner, study = self._runner, self._runner.study
        parts = tuned_parts(study.experiment, strategy)
        if strategy.tune and parts:
            kind = "book" if strategy.combine else "blend"
            message = f"a tuned {kind} cannot rest on '{parts[0]}', which is itself tuned"
            raise ConfigError(Problem(("strategies", name, "tune"), message))
        members = {member: self.of(member) for member in strategy.combine or ()}
        if not strategy.tune and (members or not parts):  # members follow their own schedules
            fixed = runner.resolver.variant(name, strategy, self._cost_model, schedules=members)
            return ParameterSchedule((Segment((fixed,)),))
        tuning = tune(runner, name, strategy, self._cost_model, members) if strategy.tune else None

        def variant(fold: int) -> Variant:
            if tuning:
                return tuning.variant(fold)
            chosen = {part: self.of(part).variant(fold).signal for part in parts}
            return runner.resolver.variant(name, strategy, self._cost_model, chosen)

        segments = (
            Segment((variant(number),), fold.test) for number, fold in enumerate(study.folds)
        )
        return ParameterSchedule(tuple(segments), tuning)
