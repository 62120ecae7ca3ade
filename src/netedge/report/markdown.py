"""Blocks as Markdown."""

import re
from collections.abc import Iterable

from netedge.core.formats import printable
from netedge.report.blocks import Answer, Block, Bullets, Heading, Remark, Table, TextBlock, as_text

# An underscore within a word is no emphasis, and names are full of them.
_SPECIAL = re.compile(r"[\\`*\[\]|#~$]|(?<![^\W_])_|_(?![^\W_])")


def markdown(blocks: Iterable[Block]) -> str:
    return "\n\n".join(map(_block, as_text(blocks))) + "\n"


def _escaped(text: str) -> str:
    text = _SPECIAL.sub(r"\\\g<0>", printable(text).replace("\n", " "))
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _block(block: TextBlock) -> str:
    match block:
        case Answer(text, outcome, reason):
            lead = f" **{outcome.capitalize()}.**" * bool(outcome)
            return f"**{_escaped(text)}**{lead} {_escaped(reason)}".strip()
        case Heading(text):
            return f"## {_escaped(text)}"
        case Remark(text, is_warning):
            return f"**{_escaped(text)}**" if is_warning else _escaped(text)
        case Bullets(items):
            return "\n".join(f"- {_escaped(item)}" for item in items)
        case Table(columns=columns):
            rows = [
                [_escaped(column.title) for column in columns],
                ["---" if column.is_text else "---:" for column in columns],
                *([_escaped(cell) for cell in row] for row in block.cells()),
            ]
            return "\n".join(f"| {' | '.join(row)} |" for row in rows)
