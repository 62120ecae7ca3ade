"""Which columns of the price table an experiment can come to read. The rest are left on disk.

It goes by the words of the whole config, so a new key that holds an expression needs nothing here.
"""

import re
from collections.abc import Callable
from difflib import get_close_matches

from netedge.config.experiment import Experiment
from netedge.config.feature_sets import read_sets
from netedge.features.operators import OPERATORS
from netedge.features.settings import BUILT_IN_SETS

_BAR = {"open", "high", "low"}
_STOPS = {"stop_loss", "trailing_stop", "take_profit"}
_WITHIN_THE_BAR = {"intrabar", "limit", "stop_entry"}


def used_fields(experiment: Experiment, grid: object = None) -> Callable[[str], bool]:
    """`grid` has the keys and values of a sweep, which may replace any of the experiment's."""
    text = f"{experiment.model_dump(exclude_none=True, exclude_defaults=True)} {grid}"
    swept = _words(str(grid))
    # The user's own rule can ask for any expression as it runs.
    if re.search(r"rule': (<|'[^']*:|[\[(][^\])]*[:<])", text) or "sets" in swept:
        return lambda field: True
    in_use = read_sets(experiment.features.sets or ())
    definitions = read_sets(BUILT_IN_SETS[-1:]) | in_use
    definitions |= {
        n: op.definition for n, op in OPERATORS.items() if isinstance(op.definition, str)
    }
    words = _words(f"{text} {' '.join(in_use)}")
    while reached := [definitions.pop(name) for name in list(definitions) if name.lower() in words]:
        words |= _words(" ".join(reached))
    bar = words & _BAR
    # Left to their defaults, the fill and the stops depend on which columns there are.
    if experiment.execution.fill in (None, "next_open") or "fill" in swept:
        bar.add("open")
    at_close = "'stops': 'close'" in text and "stops" not in swept
    if words & _WITHIN_THE_BAR or (words & _STOPS and not at_close):
        bar = _BAR

    def is_used(field: str) -> bool:
        if field in _BAR:
            return field in bar
        # A near miss is read too, so that the message about it can offer the right spelling.
        return all(get_close_matches(word, words, cutoff=0.7) for word in _words(field))

    return is_used


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", re.sub(r"\\[nt]", " ", text.lower())))
