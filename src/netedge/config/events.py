"""The `events` section of the config."""

import re
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from netedge.core.settings import Settings
from netedge.data.settings import DatedSource
from netedge.features.expression import Expression

MAX_OFFSET = 5_000


def _window(value: Any) -> str:
    text = "..".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
    found = re.fullmatch(r"([-+]?\d{1,9})\.\.([-+]?\d{1,9})", text.replace(" ", ""))
    if not found or int(found[1]) > int(found[2]):
        raise ValueError(
            f"expected FIRST..LAST in bars from the event, as in -5..60; got {value!r}"
        )
    first, last = map(int, found.groups())
    if max(-first, last) > MAX_OFFSET:
        raise ValueError(f"a window reaches {MAX_OFFSET:,} bars from the event at most")
    return f"{first}..{last}"


class Events(Settings):
    """What `bt events` studies."""

    when: Expression | None = Field(
        None, description="A condition. Each bar on which it holds for a symbol is an event."
    )
    file: DatedSource | None = Field(
        None,
        description="A file of timestamp and symbol, with a row for each event. `when` and `by` "
        "can read its other columns.",
    )
    window: Annotated[str, BeforeValidator(_window)] = Field(
        "-5..20", description="The first and last bar, counted from the event's."
    )
    by: Expression | None = Field(
        None, description="A value, read on the event's bar, by whose quantile events are split."
    )
    quantiles: int = Field(5, ge=2, le=20, description="How many of them.")
    against: str | None = Field(
        None,
        description="The normal return: `benchmark`, `beta` times it, the symbol's `own_mean`, "
        "`zero`, or the mean of its group in a column of `data.groups`. Default: `benchmark`, or "
        "`own_mean` where the events leave nothing else in it.",
    )
    beta_window: int = Field(
        252, ge=10, description="The bars before an event's window on which `beta` is estimated."
    )
    cooldown: int = Field(
        0, ge=0, description="For this many bars after an event, a symbol has no other."
    )

    @property
    def offsets(self) -> range:
        first, last = map(int, self.window.split(".."))
        return range(first, last + 1)
