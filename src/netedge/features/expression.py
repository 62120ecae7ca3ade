"""Text to nodes. Python's parser reads it, and only the forms listed here are accepted."""

import ast
from collections.abc import Collection
from functools import lru_cache, reduce
from typing import Annotated, Protocol

import numpy as np
from pydantic import AfterValidator

from netedge.core import limits
from netedge.core.errors import suggest
from netedge.features.node import CONSTANT, FIELD, Node, Option, constant
from netedge.features.operators import OPERATORS, Number, Operator

OF = "of"
"""`of(x, "SPY")`: one symbol's `x`, for all symbols."""

_SIGNS: dict[type[ast.AST], str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.Pow: "**",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.And: "and",
    ast.Or: "or",
}
_TOO_DEEP = f"the expression is nested past the limit of {limits.EXPRESSION_DEPTH} levels"


class ExpressionError(ValueError):
    """What is wrong, then the expression with a mark under the place."""


class UnknownNameError(LookupError):
    """Raised by a scope, which does not know where in the text the name stands."""


class Scope(Protocol):
    """What the names in an expression mean."""

    def series(self, name: str) -> Node: ...
    def check_group(self, name: str) -> None: ...
    def check_symbol(self, name: str) -> None: ...


def parse(text: str, scope: Scope) -> Node:
    text = " ".join(text.split())
    return _Parser(text, scope, {}).node(_tree(text), 0)


class AnyNames:
    """A scope for checking an expression before the data is read. It notes the names used."""

    UNKNOWN = "unknown"

    def __init__(self) -> None:
        self.used: set[str] = set()

    def series(self, name: str) -> Node:
        self.used.add(name)
        return Node(self.UNKNOWN, options=(name,))

    def check_group(self, name: str) -> None:
        """Groups are known only with the data."""

    def check_symbol(self, name: str) -> None:
        """So are symbols."""


@lru_cache(maxsize=4096)
def names_in(text: str) -> Collection[str]:
    """The names that an expression reads. Raises on any fault that shows without the data."""
    scope = AnyNames()
    parse(text, scope)
    return frozenset(scope.used)


def _checked(text: str) -> str:
    names_in(text)
    return text


Expression = Annotated[str, AfterValidator(_checked)]


@lru_cache(maxsize=4096)
def _tree(text: str) -> ast.expr:
    if len(text) > limits.EXPRESSION_CHARACTERS:
        raise ExpressionError(
            f"the expression is past the limit of {limits.EXPRESSION_CHARACTERS:,} characters"
        )
    try:
        return ast.parse(text, mode="eval").body
    except SyntaxError as error:
        start = (error.offset or len(text) + 1) - 1
        raise _marked(f"not an expression: {error.msg}", text, start, start + 1) from None
    except RecursionError, MemoryError:  # how Python's parser says that its stack is full
        raise ExpressionError(_TOO_DEEP) from None


def _marked(message: str, text: str, start: int, stop: int) -> ExpressionError:
    left = max(start - 40, 0)
    mark = " " * (start - left) + "^" * min(max(stop - start, 1), 30)
    return ExpressionError(f"{message}\n    {text[left : left + 70]}\n    {mark}")


class _Parser:
    def __init__(self, text: str, scope: Scope, arguments: dict[str, Node]) -> None:
        self.text = text
        self.scope = scope
        self.arguments = arguments  # of the operator whose definition this text is

    def fault(self, message: str, at: ast.expr | ast.keyword) -> ExpressionError:
        encoded = self.text.encode()  # the parser counts bytes
        start, stop = (len(encoded[:i].decode()) for i in (at.col_offset, at.end_col_offset))
        return _marked(message, self.text, start, stop)

    def node(self, tree: ast.expr, depth: int) -> Node:
        if depth > limits.EXPRESSION_DEPTH:
            raise ExpressionError(_TOO_DEEP)
        try:
            node = self._convert(tree, depth + 1)
        except UnknownNameError as error:
            raise self.fault(str(error), tree) from None
        if node.depth > limits.EXPRESSION_DEPTH:
            raise ExpressionError(_TOO_DEEP)
        return node

    def _convert(self, tree: ast.expr, depth: int) -> Node:
        match tree:
            case ast.Name(name):
                return self.arguments.get(name) or self.scope.series(name)
            case ast.Call(ast.Name(name)):
                return self._call(name, tree, depth)
            case ast.Constant(int() | float() as value) if abs(value) < 1e308:
                return constant(value)
            case ast.BinOp(left, sign, right) if type(sign) in _SIGNS:
                return _apply(_SIGNS[type(sign)], self.node(left, depth), self.node(right, depth))
            case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, operand):
                factor = constant(-1 if isinstance(sign, ast.USub) else 1)
                return _apply("*", factor, self.node(operand, depth))
            case ast.UnaryOp(ast.Not(), operand):
                return _apply("==", self.node(operand, depth), constant(0))
            case ast.BoolOp(sign, values):
                nodes = [self.node(value, depth) for value in values]
                return reduce(lambda x, y: _apply(_SIGNS[type(sign)], x, y), nodes)
            case ast.Compare(left, signs, rights) if all(type(s) in _SIGNS for s in signs):
                sides = [self.node(side, depth) for side in (left, *rights)]
                tests = [_apply(_SIGNS[type(s)], *sides[i : i + 2]) for i, s in enumerate(signs)]
                return reduce(lambda x, y: _apply("and", x, y), tests)
        raise self.fault(
            "expected numbers, names, function calls, + - * / **, comparisons, and, or, not", tree
        )

    def _call(self, name: str, call: ast.Call, depth: int) -> Node:
        if name == "col":
            (column,) = self._arguments(call, 'col("name")', ["name"]).values()
            return self.scope.series(self._word(column))
        if name == OF:
            given = self._arguments(call, 'of(x, "SYMBOL")', ["x", "symbol"])
            self.scope.check_symbol(symbol := self._word(given["symbol"]))
            return Node(OF, (self.node(given["x"], depth),), (symbol,))
        if not (operator := OPERATORS.get(name)):
            functions = [known for known, entry in OPERATORS.items() if entry.description]
            hint = suggest(name, [*functions, OF, "col"])
            raise self.fault(f"unknown function '{name}'.{hint}", call.func)

        required = [*operator.inputs, *(n.name for n in operator.numbers if n.default is None)]
        optional = [n.name for n in operator.numbers if n.default is not None]
        optional += ["by"] if operator.reach == "bar" else []
        given = self._arguments(call, operator.signature(name), required, optional)
        inputs = tuple(self.node(given[key], depth) for key in operator.inputs)
        if operator.reach == "cell":
            return _apply(name, *inputs)
        numbers = [self._number(name, n, given.get(n.name), depth) for n in operator.numbers]
        if isinstance(operator.definition, str):
            return self._expand(operator, operator.definition, inputs, numbers, call)
        options: list[Option] = list(numbers)
        if operator.reach == "bar":
            options.append(self._word(given["by"]) if "by" in given else None)
            if "by" in given:
                self.scope.check_group(str(options[-1]))
        return Node(name, inputs, tuple(options))

    def _arguments(
        self, call: ast.Call, signature: str, required: list[str], optional: Collection[str] = ()
    ) -> dict[str, ast.expr]:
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

    def _number(self, name: str, number: Number, tree: ast.expr | None, depth: int) -> float:
        if tree is None:
            return float(number.default or 0)
        node = self.node(tree, depth)
        if isinstance(self.scope, AnyNames) and node.operator != CONSTANT:
            return number.least  # it may be a parameter
        pairwise = f" For two values, use {name}imum(x, y)." if name in ("min", "max") else ""
        if node.operator != CONSTANT:
            raise self.fault(f"{number.name} must be a number or a parameter.{pairwise}", tree)
        value = node.number
        if value < 0 and number.whole:
            raise self.fault(f"{name} with a negative {number.name} would look ahead", tree)
        if not number.least <= value <= number.most or (number.whole and value % 1):
            kind = f"from {number.least:g} to {number.most:g}"
            kind = f"a whole number of {number.least:g} or more" if number.whole else kind
            raise self.fault(f"{number.name} must be {kind}; got {value:g}.{pairwise}", tree)
        return int(value) if number.whole else value

    def _word(self, tree: ast.expr) -> str:
        match tree:
            case ast.Name(word) | ast.Constant(str() as word):
                return word
        raise self.fault("expected a name, in quotes if it is not a plain word", tree)

    def _expand(
        self,
        operator: Operator,
        definition: str,
        inputs: tuple[Node, ...],
        numbers: list[float],
        call: ast.Call,
    ) -> Node:
        """An operator that is defined in others shares their results."""
        arguments = dict(zip(operator.inputs, inputs, strict=True))
        arguments |= {n.name: constant(v) for n, v in zip(operator.numbers, numbers, strict=True)}
        for name in sorted(set(names_in(definition)) - set(arguments)):
            if self.scope.series(name).operator not in (FIELD, AnyNames.UNKNOWN):
                raise self.fault(f"this needs the price field '{name}'", call)
        return _Parser(definition, self.scope, arguments).node(_tree(definition), 0)


def _apply(name: str, *inputs: Node) -> Node:
    """A cell operator; on constants, its value."""
    if all(node.operator == CONSTANT for node in inputs):
        function = OPERATORS[name].definition
        assert callable(function)
        with np.errstate(all="ignore"):
            return constant(float(function(*(np.float64(node.number) for node in inputs))))
    return Node(name, inputs)
