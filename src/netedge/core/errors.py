"""The errors that users are meant to see."""

import difflib
import importlib
from collections.abc import Iterable
from dataclasses import dataclass
from types import ModuleType

Key = tuple[str | int, ...]
"""A place in the config, such as ("strategies", "ridge", "params")."""

NO_IDENTIFIERS = (
    "Without identifiers there are no holdings, turnover or costs, so this cannot be backtested. "
    "Screen it with bt factors."
)


class InputError(Exception):
    """Bad input. The message names the cause and the cure; `bt` prints it and exits 2."""


class StudyWarning(UserWarning):
    """Something about the data or the settings that the reader of the results should know."""


@dataclass(frozen=True)
class Problem:
    """One fault in the config. The config layer adds the file and line of `key`."""

    key: Key
    message: str

    def __str__(self) -> str:
        return f"{'.'.join(map(str, self.key))}: {self.message}" if self.key else self.message


class ConfigError(InputError):
    """Faults in the config that show only once a stage looks at it, or at the data."""

    def __init__(self, *problems: Problem) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence, led by a space, that offers the nearest spelling or else the choices."""
    by_lower = {name.lower(): name for name in known}
    if nearest := difflib.get_close_matches(word.lower(), by_lower, n=1, cutoff=0.55):
        return f" Did you mean '{by_lower[nearest[0]]}'?"
    return f" Known: {listing(sorted(by_lower.values()), most=16)}." if by_lower else ""


def listing(items: Iterable[object], most: int = 5) -> str:
    """The first few items, and how many were left out."""
    words = [str(item) for item in items]
    rest = f" and {len(words) - most:,} more" if len(words) > most else ""
    return ", ".join(words[:most]) + rest


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional library, or say which extra brings it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(
            f"This needs {error.name}, which is not installed. Install netedge with its "
            f"'{extra}' extra; in a clone: pip install '.[{extra}]'"
        ) from error
