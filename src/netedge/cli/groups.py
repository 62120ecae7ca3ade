"""Options that several commands share, written once as the fields of a dataclass.

Typer reads a command's options from its signature. `flattened` shows it the fields in place of
each parameter whose type is an `OptionGroup`, and hands the command the group.
"""

from collections.abc import Callable, Collection, Iterator
from inspect import Parameter, Signature, isclass, signature
from typing import Annotated, Any, get_args, get_origin


class OptionGroup:
    """The base of such a dataclass. A field may be another group."""


class Without:
    """`Annotated[Group, Without("top_n")]` leaves that option out, and the field at its default."""

    def __init__(self, *names: str) -> None:
        self.names = names


def flattened(command: Callable[..., None]) -> Callable[..., None]:
    def flat(**values: Any) -> None:
        _call(command, values)

    flat.__doc__, flat.__annotations__ = command.__doc__, {}  # Typer prefers hints to the signature
    flat.__dict__["__signature__"] = Signature(list(_options(command)))
    return flat


def _parameters(
    function: Callable[..., Any], without: Collection[str]
) -> Iterator[tuple[Parameter, tuple[type, Collection[str]] | None]]:
    """Each parameter and, if it is a group, the group and the fields that it leaves out."""
    for parameter in signature(function).parameters.values():
        hint = parameter.annotation
        kind, *extras = get_args(hint) if get_origin(hint) is Annotated else (hint,)
        if isclass(kind) and issubclass(kind, OptionGroup):
            yield parameter, (kind, [name for extra in extras for name in extra.names])
        elif parameter.name not in without:
            yield parameter.replace(kind=Parameter.KEYWORD_ONLY), None


def _options(function: Callable[..., Any], without: Collection[str] = ()) -> Iterator[Parameter]:
    for parameter, group in _parameters(function, without):
        yield from _options(*group) if group else [parameter]


def _call(
    function: Callable[..., Any], values: dict[str, Any], without: Collection[str] = ()
) -> Any:
    arguments = {
        parameter.name: _call(group[0], values, group[1]) if group else values[parameter.name]
        for parameter, group in _parameters(function, without)
    }
    return function(**arguments)
