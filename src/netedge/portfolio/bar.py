"""What a rule in Python is shown."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime

from netedge.core.arrays import Bools, Floats


@dataclass(eq=False, slots=True)
class Bar:
    """One close, as it was known then.

    Each array has a column for each of `symbols`. It is a copy, which the rule may keep or change.
    """

    timestamp: datetime
    """As the results give it: midnight for a daily bar, and in UTC within the day."""
    symbols: tuple[str, ...]
    """Every symbol of the study, in the same order on every bar."""
    eligible: Bools
    """Which symbols have a price and are in the universe. No others can be bought."""
    scores: Floats
    """From the strategy's `score`, `model` or other source. NaN where there is none."""
    weights: Floats
    """The shares of equity that are held at this close; negative for a short."""
    equity: float
    """In money, at this close."""
    _history: Callable[[str, int], Floats] = field(repr=False)

    def history(self, expression: str, n: int) -> Floats:
        """(up to `n`, symbols) an expression's values, oldest first. The last row is this close.

        It has fewer rows near the start of the data, and NaN where a symbol has no value.
        """
        return self._history(expression, n)
