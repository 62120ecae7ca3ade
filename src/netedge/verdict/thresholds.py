"""`--fail-under`: the least that a user's own checks accept of a run."""

import math
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from netedge.analytics.edge import EXPECTATIONS
from netedge.core.errors import InputError, suggest
from netedge.metrics.registry import SUMMARY_METRICS
from netedge.store.run import Run

_VERDICT = "verdict"


@dataclass(frozen=True)
class MetricThreshold:
    strategy: str | None
    """None for all of them."""
    metric: str
    least: float


def parse_thresholds(texts: Iterable[str], strategies: Collection[str]) -> list[MetricThreshold]:
    """`[STRATEGY.]METRIC=VALUE`, checked before any work is done."""
    return [_threshold(text, strategies) for text in texts]


def _threshold(text: str, strategies: Collection[str]) -> MetricThreshold:
    key, _, value = (part.strip() for part in text.rpartition("="))
    strategy, _, metric = key.rpartition(".")
    known = [*SUMMARY_METRICS, "dsr", "n_trials", *EXPECTATIONS, _VERDICT]
    if not key:
        fault = "expected METRIC=VALUE, such as dsr=0.95."
    elif metric not in known:
        fault = f"'{metric}' is not a column of the summary.{suggest(metric, known)}"
    elif strategy and strategy not in strategies:
        fault = f"no strategy is called '{strategy}'.{suggest(strategy, strategies)}"
    elif metric == _VERDICT:
        if value == "pass":
            return MetricThreshold(strategy or None, metric, math.nan)
        fault = "expected verdict=pass."
    else:
        with suppress(ValueError):
            if math.isfinite(least := float(value)):
                return MetricThreshold(strategy or None, metric, least)
        fault = f"expected a number, and a fraction rather than percent; got '{value}'."
    raise InputError(f"--fail-under {text}: {fault}")


def shortfalls(run: Run, thresholds: Collection[MetricThreshold]) -> Iterator[str]:
    """What falls short; a metric that is undefined does. A sweep is held to its judged rows."""
    if run.has("findings") and (found := run.table("findings").height):
        yield f"{found:,} finding(s) of look-ahead."
    for place, verdict in enumerate(run.verdict["strategies"] if thresholds else ()):
        table = run.table("sweep" if run.has("sweep") else "summary")
        name, row = verdict["strategy"], verdict["row"]
        for threshold in (
            threshold for threshold in thresholds if threshold.strategy in (None, name)
        ):
            if threshold.metric == _VERDICT:
                if verdict["outcome"] != "pass":
                    yield f"the verdict on {name} is '{verdict['outcome']}'."
            elif (value := table[threshold.metric][place if row is None else row]) is None:
                yield (
                    f"{threshold.metric} of {name} is undefined, "
                    f"and must be {threshold.least:g} or more."
                )
            elif value < threshold.least:
                yield f"{threshold.metric} of {name} is {value:.6g}, under {threshold.least:g}."
