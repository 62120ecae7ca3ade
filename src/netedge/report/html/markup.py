"""HTML from template strings, in which whatever is not already `Html` is escaped."""

import re
from collections.abc import Iterable
from html import escape
from string.templatelib import Template

from netedge.core.formats import printable

_SPECIAL = re.compile(r"[^ -~]|[<>&\"']")


class Html(str):
    """Text that is safe to put in a page as it is."""

    __slots__ = ()


def html(template: Template) -> Html:
    return Html("".join(p if isinstance(p, str) else escaped(p.value) for p in template))


def joined(parts: Iterable[Html]) -> Html:
    return Html("".join(parts))


def escaped(value: object) -> Html:
    if isinstance(value, Html):
        return value
    text = str(value)
    return Html(escape(printable(text)) if _SPECIAL.search(text) else text)
