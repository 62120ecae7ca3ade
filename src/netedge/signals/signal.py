"""Where a strategy's scores come from. Signals with equal keys give equal scores."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from netedge.data.joins import Joined
from netedge.features.node import Node
from netedge.runtime.tasks import content_key
from netedge.signals.models import Model


@dataclass(frozen=True)
class Signal:
    """By itself, no scores: what a rule that ranks nothing is given."""

    key: str

    @property
    def is_probability(self) -> bool:
        return False

    @property
    def leaves(self) -> tuple[Signal, ...]:
        return (self,)


NO_SIGNAL = Signal("none")


@dataclass(frozen=True)
class Computed(Signal):
    node: Node = field(compare=False)


@dataclass(frozen=True)
class Fitted(Signal):
    model: Model = field(compare=False)
    features: dict[str, Node] = field(compare=False)
    sample_weight: Node | None = field(default=None, compare=False)

    @classmethod
    def of(cls, model: Model, features: dict[str, Node], sample_weight: Node | None) -> Fitted:
        key = content_key(model.key, list(features.values()), sample_weight)
        return cls(key, model, features, sample_weight)

    @property
    def is_probability(self) -> bool:
        return self.model.classifies


@dataclass(frozen=True)
class Imported(Signal):
    predictions: Joined = field(compare=False)
    probabilities: bool = field(compare=False)

    @property
    def is_probability(self) -> bool:
        return self.probabilities


@dataclass(frozen=True)
class Blended(Signal):
    parts: tuple[tuple[Signal, float], ...] = field(compare=False)
    """Signals, and the weight of each one's ranks."""

    @property
    def leaves(self) -> tuple[Signal, ...]:
        return tuple(leaf for part, _ in self.parts for leaf in part.leaves)


@dataclass(frozen=True)
class Combined(Signal):
    """A book has no scores of its own, but rests on those of its members."""

    parts: tuple[Signal, ...] = field(compare=False)

    @property
    def leaves(self) -> tuple[Signal, ...]:
        return tuple(leaf for part in self.parts for leaf in part.leaves)


def fitted_in(signals: Iterable[Signal]) -> list[Fitted]:
    """The models that these signals rest on, once each."""
    leaves = (leaf for signal in signals for leaf in signal.leaves)
    return list(dict.fromkeys(leaf for leaf in leaves if isinstance(leaf, Fitted)))
