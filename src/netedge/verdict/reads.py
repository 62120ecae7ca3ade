"""What a strategy's trades rest on."""

from netedge.backtest.result import Result
from netedge.backtest.schedule import side_expressions
from netedge.features.node import Node, in_order
from netedge.signals.signal import Computed, Signal, fitted_in


def signals_of(result: Result) -> list[Signal]:
    """The sources of its scores, in any fold."""
    signals = (segment.variants[0].signal for segment in result.schedule.segments)
    return list(dict.fromkeys(leaf for signal in signals for leaf in signal.leaves))


def expressions_of(result: Result) -> list[Node]:
    """All that it computes, but for its models' features."""
    study, segments = result.simulation.study, result.schedule.segments
    scores = [signal.node for signal in signals_of(result) if isinstance(signal, Computed)]
    sides = (n for one in segments for n in side_expressions(study, one.variants[0]))
    return list(dict.fromkeys([*scores, *sides, *asked_by(result)]))


def asked_by(result: Result) -> list[Node]:
    """What its rules in Python asked for as they ran."""
    windows = (window for one in result.with_members for window in one.simulation.windows)
    return [node for window in windows for node in window.expressions_read]


def nodes_of(result: Result) -> list[Node]:
    """Every expression and feature that it reads, and all their parts."""
    features = (node for model in fitted_in(signals_of(result)) for node in model.features.values())
    return in_order([*expressions_of(result), *features])
