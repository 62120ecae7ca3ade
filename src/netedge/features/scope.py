"""What the parser asks about the names in an expression."""

from collections.abc import Collection
from typing import Protocol

from netedge.features.dialects import function_hint
from netedge.features.node import OF, SYMBOL, Node
from netedge.features.operators import OPERATORS
from netedge.runtime.user_code import UserCode

BUILT_IN = (*(name for name, operator in OPERATORS.items() if operator.description), OF, "col")
"""The names of our own functions."""


class UnknownNameError(LookupError):
    """Raised by a scope, which does not know where in the text the name stands."""


class Scope(Protocol):
    @property
    def calendar(self) -> str | None:
        """The exchange whose holidays tell which bars follow the last one."""

    def series(self, name: str) -> Node: ...

    def function(self, name: str) -> UserCode:
        """One of the user's own."""

    def is_category(self, name: str) -> bool:
        """Whether it is `symbol`, or a column of `data.groups`."""

    def check_group(self, name: str) -> None: ...

    def member(self, category: str, name: str) -> str:
        """A symbol or a group, as the data spells it."""


def unknown_function(name: str, own: Collection[str]) -> UnknownNameError:
    return UnknownNameError(f"unknown function '{name}'.{function_hint(name, [*BUILT_IN, *own])}")


class AnyNames:
    """A scope for checking an expression before the data is read. It notes the names used."""

    UNKNOWN = "unknown"
    calendar = None

    def __init__(self, functions: Collection[str] | None = None) -> None:
        """Without the names of the user's `functions`, any name may be one."""
        self.used: set[str] = set()
        self._functions = functions

    def series(self, name: str) -> Node:
        self.used.add(name)
        return Node(self.UNKNOWN, options=(name,))

    def function(self, name: str) -> UserCode:
        if self._functions is not None and name not in self._functions:
            raise unknown_function(name, self._functions)
        return UserCode(name)

    def is_category(self, name: str) -> bool:
        return name == SYMBOL

    def check_group(self, name: str) -> None:
        """Groups are known only with the data."""

    def member(self, category: str, name: str) -> str:
        return name
