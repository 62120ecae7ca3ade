"""Which columns of the price table an experiment can come to read. The rest are left on disk.

Any text in the config is tried as an expression, so a new key that holds one needs nothing here.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from difflib import get_close_matches
from typing import Any

from netedge.config.experiment import Experiment
from netedge.config.feature_sets import read_sets
from netedge.features.expression import ExpressionError, names_in
from netedge.features.settings import BUILT_IN_SETS
from netedge.portfolio.python_rule import is_python

_BAR = {"open", "high", "low"}
_STOPS = {"stop_loss", "trailing_stop", "take_profit"}
_ORDERS_AT_A_PRICE = {"limit", "stop_entry"}


def used_fields(
    experiment: Experiment, grid: Mapping[str, Any] | None = None
) -> Callable[[str], bool]:
    """`grid` has the keys and values of a sweep, which may replace any of the experiment's."""
    swept = list(_settings(grid or {}))
    settings = [*_settings(experiment.model_dump(exclude_none=True, exclude_defaults=True)), *swept]
    keys, swept_keys = ({key for key, _ in pairs} for pairs in (settings, swept))
    # The user's own rule can ask for any expression as it runs.
    is_own_rule = any(key == "rule" and _is_code(value) for key, value in settings)
    if is_own_rule or "sets" in swept_keys:
        return lambda field: True

    in_use = read_sets(experiment.features.sets or ())
    texts = [*keys, *(value for _, value in settings if isinstance(value, str)), *in_use]
    names = _names_reached(texts, read_sets(BUILT_IN_SETS[-1:]) | in_use)
    # Left to their defaults, the fill and the stops depend on which columns there are.
    execution = experiment.execution
    if execution.fill in (None, "next_open") or "fill" in swept_keys:
        names.add("open")
    stops = execution.stops or ("intrabar" if keys & _STOPS else "close")
    if stops == "intrabar" or "stops" in swept_keys or keys & _ORDERS_AT_A_PRICE:
        names |= _BAR

    def is_used(field: str) -> bool:
        if field in _BAR:
            return field in names
        # A near miss is read too, so that the message about it can offer the right spelling.
        return bool(get_close_matches(field.lower(), [n.lower() for n in names], cutoff=0.7))

    return is_used


def _settings(value: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    """Each plain value with the key just above it. A grid's `portfolio.n` is also `n`."""
    if isinstance(value, Mapping):
        for name, inner in value.items():
            yield str(name), None
            yield from _settings(inner, str(name).rpartition(".")[2])
    elif isinstance(value, list | tuple):
        for inner in value:
            yield from _settings(inner, key)
    else:
        yield key, value


def _is_code(rule: Any) -> bool:
    return callable(rule) or (isinstance(rule, str) and is_python(rule))


def _names_reached(texts: Iterable[str], definitions: Mapping[str, str]) -> set[str]:
    """The texts, which may be names themselves, the names in them, and so on down."""
    found: set[str] = set()
    new = set(texts)
    while new:
        found |= new
        inner = {definitions[text] for text in new if text in definitions}
        for text in new:
            with suppress(ExpressionError):
                inner.update(names_in(text))
        new = inner - found
    return found
