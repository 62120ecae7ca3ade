"""HTML from template strings, in which whatever is not already `Html` is escaped."""

from collections.abc import Iterable
from html import escape
from string.templatelib import Template

from netedge.core.formats import printable


class Html(str):
    """Text that is safe to put in a page as it is."""

    __slots__ = ()


def html(template: Template) -> Html:
    return Html("".join(p if isinstance(p, str) else _safe(p.value) for p in template))


def joined(parts: Iterable[Html]) -> Html:
    return Html("".join(parts))


def _safe(value: object) -> str:
    return value if isinstance(value, Html) else escape(printable(value))
