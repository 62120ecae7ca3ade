"""How figures and users' text are shown, wherever they are shown."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

UNDEFINED = "n/a"
SIMULATED = "SIMULATED DATA: these figures say nothing about any real market."

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def printable(text: object) -> str:
    """With control characters spelled out, so that a name cannot drive the terminal."""
    return _CONTROL.sub(lambda match: f"\\x{ord(match[0]):02x}", str(text))


def number(value: float | None, digits: int = 2) -> str:
    if value is None:
        return UNDEFINED
    return f"{value:.1e}" if abs(value) >= 1e7 else f"{value:z,.{digits}f}"


def percent(value: float | None, digits: int = 1) -> str:
    return (
        UNDEFINED if value is None else number(100 * value, digits if abs(value) < 10 else 0) + "%"
    )


def bps(value: float | None) -> str:
    return number(value, 1 if abs(value or 0) < 100 else 0)


def money(value: float | None) -> str:
    for size, suffix in ((1e9, "B"), (1e6, "M")):
        if value is not None and 10 * size <= abs(value) < 1e13:
            return number(value / size, 1) + suffix
    return number(value, 2 if abs(value or 0) < 100 else 0)


def moment(value: object) -> str:
    """A date, or a time to the minute."""
    return UNDEFINED if value is None else str(value)[:16]


def setting(value: Any) -> str:
    """A grid's value; a dash for a strategy that the key does not change."""
    return "-" if value is None else f"{value:,.10g}" if type(value) in (int, float) else str(value)


def source_name(path: str) -> str:
    """An input's short name. Only a frame's path is relative."""
    return "a frame" if path.startswith("inputs/") else PurePath(path).name


def has_other_costs(config: Mapping[str, Any]) -> bool:
    """Whether anything is charged beside the flat `bps`."""
    return bool(config["costs"].keys() - {"bps", "impact_window"})


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


@dataclass(frozen=True)
class Column:
    key: str
    heading: str
    """A line break in it keeps a terminal column narrow."""
    show: Callable[[Any], str] = number
    is_text: bool = False
    shade: float = 0
    """On a page, cells are coloured by their value, and most deeply at this size."""

    @property
    def title(self) -> str:
        """The heading on one line."""
        return self.heading.replace("-\n", "").replace("\n", " ")


def text_column(key: str, heading: str | None = None) -> Column:
    return Column(key, key if heading is None else heading, setting, is_text=True)


def digits(count: int, show: Callable[[Any, int], str] = number) -> Callable[[Any], str]:
    """`number` or `percent`, to so many decimals."""
    return lambda value: show(value, count)


STRATEGY = text_column("strategy")
OUTCOME = text_column("outcome", "verdict")
GROWTH = Column("cagr", "growth\na year", percent)
SHARPE = Column("sharpe_net", "Sharpe")
VOLATILITY = Column("ann_vol", "vola-\ntility", percent)
DRAWDOWN = Column("max_drawdown_net", "draw-\ndown", percent)
TURNOVER = Column("ann_turnover", "turnover\na year", digits(0, percent))
GROSS_SHARPE = Column("sharpe_gross", "Sharpe\nbefore\ncosts")
RANK_CORRELATION = Column("ic_mean", "rank cor-\nrelation", digits(3))
