"""The text of an expression: Python's parser reads it, and faults are marked in it."""

import ast
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache

from netedge.core import limits
from netedge.features.dialects import syntax_hint

TOO_DEEP = f"the expression is nested past the limit of {limits.EXPRESSION_DEPTH} levels"


class ExpressionError(ValueError):
    """What is wrong, then the expression with a mark under the place."""


@dataclass(frozen=True)
class Text:
    text: str
    tree: ast.expr

    def fault(self, message: str, at: ast.expr | ast.keyword) -> ExpressionError:
        encoded = self.text.encode()  # the parser counts bytes
        start, stop = (len(encoded[:i].decode()) for i in (at.col_offset, at.end_col_offset))
        return _marked(message, self.text, start, stop)

    def arguments(
        self, call: ast.Call, signature: str, required: list[str], optional: Collection[str] = ()
    ) -> dict[str, ast.expr]:
        """A call's arguments by name."""
        names = [*required, *optional]
        given = dict(zip(names, call.args, strict=False))
        for keyword in call.keywords:
            if keyword.arg not in names or keyword.arg in given:
                raise self.fault(f"expected {signature}; '{keyword.arg}' does not fit", keyword)
            given[keyword.arg] = keyword.value
        if len(call.args) > len(names) or not set(required) <= set(given):
            count = len(call.args) + len(call.keywords)
            raise self.fault(f"expected {signature}; got {count} argument(s)", call)
        return given

    def word(self, tree: ast.expr) -> str:
        match tree:
            case ast.Name(word) | ast.Constant(str() as word):
                return word
            case ast.Constant(int() as number):  # 7203 is a ticker, and 45 a sector
                return str(number)
        raise self.fault("expected a name, in quotes if it is not a plain word", tree)


@lru_cache(maxsize=4096)
def read(text: str) -> Text:
    text = " ".join(text.split())
    if len(text) > limits.EXPRESSION_CHARACTERS:
        raise ExpressionError(
            f"the expression is past the limit of {limits.EXPRESSION_CHARACTERS:,} characters"
        )
    try:
        return Text(text, ast.parse(text, mode="eval").body)
    except SyntaxError as error:
        start = (error.offset or len(text) + 1) - 1
        message = f"not an expression: {error.msg.rstrip('.')}.{syntax_hint(text)}"
        raise _marked(message, text, start, start + 1) from None
    except RecursionError, MemoryError:  # how Python's parser says that its stack is full
        raise ExpressionError(TOO_DEEP) from None


def _marked(message: str, text: str, start: int, stop: int) -> ExpressionError:
    left = max(start - 40, 0)
    mark = " " * (start - left) + "^" * min(max(stop - start, 1), 30)
    return ExpressionError(f"{message}\n    {text[left : left + 70]}\n    {mark}")
