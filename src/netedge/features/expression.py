"""Text to nodes. Of all that Python's parser reads, only the forms listed here are accepted."""

import ast
import zoneinfo
from collections.abc import Collection
from functools import lru_cache, reduce
from typing import Annotated

import numpy as np
from pydantic import AfterValidator

from netedge.core import limits
from netedge.core.errors import suggest
from netedge.features import syntax
from netedge.features.bars import PERIODS
from netedge.features.dialects import syntax_hint
from netedge.features.functions import Argument, Call
from netedge.features.node import (
    CONSTANT,
    FIELD,
    GROUP,
    MEMBER,
    OF,
    PYTHON,
    SYMBOL,
    Node,
    constant,
    in_order,
)
from netedge.features.operators import NEUTRALIZE, OPERATORS, Number, Operator
from netedge.features.scope import AnyNames, Scope, UnknownNameError
from netedge.features.syntax import TOO_DEEP, ExpressionError

__all__ = ["AnyNames", "Expression", "ExpressionError", "names_in", "parse"]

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
_FORMS = "expected numbers, names, function calls, + - * / **, comparisons, in, and, or, not."


def parse(text: str, scope: Scope) -> Node:
    parser = _Parser(syntax.read(text), scope, {})
    try:
        return parser.node(parser.text.tree, 0)
    except RecursionError:  # each definition was within the limit, and together they are far past
        raise ExpressionError(TOO_DEEP) from None


@lru_cache(maxsize=4096)
def names_in(text: str) -> Collection[str]:
    """The names that an expression reads. Raises on any fault that shows in the text alone."""
    scope = AnyNames()
    parse(text, scope)
    return frozenset(scope.used)


def _checked(text: str) -> str:
    names_in(text)
    return text


Expression = Annotated[str, AfterValidator(_checked)]


class _Parser:
    def __init__(self, text: syntax.Text, scope: Scope, arguments: dict[str, Node]) -> None:
        self.text = text
        self.scope = scope
        self.arguments = arguments  # of the operator whose definition this text is

    def node(self, tree: ast.expr, depth: int) -> Node:
        if depth > limits.EXPRESSION_DEPTH:
            raise ExpressionError(TOO_DEEP)
        try:
            node = self._convert(tree, depth + 1)
        except UnknownNameError as error:
            raise self.text.fault(str(error), tree) from None
        if node.depth > limits.EXPRESSION_DEPTH + 1:  # a name or a number is no level
            raise ExpressionError(TOO_DEEP)
        return node

    def _convert(self, tree: ast.expr, depth: int) -> Node:
        match tree:
            case ast.Name(name):
                return self.arguments.get(name) or self.scope.series(name)
            case ast.Call(ast.Name(name)) if name in OPERATORS:
                return self._operator(name, tree, depth)
            case ast.Call(ast.Name("col")):
                (column,) = self.text.arguments(tree, 'col("name")', ["name"]).values()
                return self.scope.series(self.text.word(column))
            case ast.Call(ast.Name("of")):
                given = self.text.arguments(tree, 'of(x, "SYMBOL")', ["x", "symbol"])
                symbol = self.scope.member(SYMBOL, self.text.word(given["symbol"]))
                return Node(OF, (self.node(given["x"], depth),), (symbol,))
            case ast.Call(ast.Name(name)):
                return self._own_function(name, tree, depth)
            case ast.Constant(int() | float() as value) if abs(value) < 1e308:
                return constant(value)
            case ast.BinOp(left, sign, right) if type(sign) in _SIGNS:
                return _apply(_SIGNS[type(sign)], self.node(left, depth), self.node(right, depth))
            case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, operand):
                factor = constant(-1 if isinstance(sign, ast.USub) else 1)
                return _apply("*", factor, self.node(operand, depth))
            case ast.UnaryOp(ast.Not(), operand):
                return _not(self.node(operand, depth))
            case ast.BoolOp(sign, values):
                return _joined(_SIGNS[type(sign)], [self.node(value, depth) for value in values])
            case ast.Compare(
                left, [ast.Eq() | ast.NotEq() | ast.In() | ast.NotIn() as sign], [right]
            ):
                return self._equality(left, sign, right, depth)
            case ast.Compare(left, signs, rights) if all(type(s) in _SIGNS for s in signs):
                sides = [self.node(side, depth) for side in (left, *rights)]
                tests = [_apply(_SIGNS[type(s)], *sides[i : i + 2]) for i, s in enumerate(signs)]
                return _joined("and", tests)
        raise self.text.fault(_FORMS + syntax_hint(self.text.text), tree)

    def _equality(self, left: ast.expr, sign: ast.cmpop, right: ast.expr, depth: int) -> Node:
        """`x == 1`, `month() in (1, 2)`, `symbol == "SPY"`, and their opposites."""
        is_list = isinstance(sign, ast.In | ast.NotIn)
        if not is_list and _is_text(left):
            left, right = right, left
        choices = _items(right) if is_list else [right]
        if not choices:
            raise self.text.fault("expected at least one value", right)
        if any(map(_is_text, choices)) or self._is_category(left):
            category = self._category(left)
            names = {self.scope.member(category, self.text.word(choice)) for choice in choices}
            test = Node(MEMBER, options=(category, *sorted(names)))
        else:
            x = self.node(left, depth)
            test = _joined("or", [_apply("==", x, self.node(y, depth)) for y in choices])
        return _not(test) if isinstance(sign, ast.NotEq | ast.NotIn) else test

    def _is_category(self, tree: ast.expr) -> bool:
        return isinstance(tree, ast.Name) and self.scope.is_category(tree.id)

    def _category(self, tree: ast.expr) -> str:
        match tree:
            case ast.Call(ast.Name("col"), [inner]):
                tree = inner
        if (name := self.text.word(tree)) != SYMBOL:
            self.scope.check_group(name)
        return name

    def _operator(self, name: str, call: ast.Call, depth: int) -> Node:
        operator = OPERATORS[name]
        inputs = list(operator.inputs)
        if name == NEUTRALIZE:
            inputs[1:] = [f"exposure{number}" for number in range(1, len(call.args))]
        required = [*inputs, *(n.name for n in operator.numbers if n.default is None)]
        optional = [n.name for n in operator.numbers if n.default is not None]
        optional += {"bar": ["by"], "clock": ["zone"]}.get(operator.reach, [])
        given = self.text.arguments(call, operator.signature(name), required, optional)
        nodes = tuple([self.node(given[key], depth) for key in inputs])
        numbers = [self._number(name, n, given.get(n.name), depth) for n in operator.numbers]
        match operator.reach:
            case "cell":
                return _apply(name, *nodes)
            case "bar":
                keys = (
                    [self._key(key, depth) for key in _items(given["by"])] if "by" in given else []
                )
                return Node(name, (*nodes, *keys), (len(nodes), *numbers))
            case "clock":
                return Node(name, options=(self._zone(given["zone"]) if given else None,))
            case "period" if any(node.operator in PERIODS for node in in_order(nodes)):
                raise self.text.fault(f"{name}() cannot have {', '.join(PERIODS)} inside it", call)
            case "period" | "countdown":
                return Node(name, nodes, (self.scope.calendar,))
        if isinstance(operator.definition, str):
            return self._expand(operator, operator.definition, nodes, numbers, call)
        return Node(name, nodes, tuple(numbers))

    def _key(self, tree: ast.expr, depth: int) -> Node:
        """What `by=` makes groups of: a column of `data.groups`, or an expression."""
        if _is_text(tree) or self._is_category(tree):
            self.scope.check_group(name := self.text.word(tree))
            return Node(GROUP, options=(name,))
        if isinstance(tree, ast.Name):
            try:
                key = self.scope.series(tree.id)
            except UnknownNameError:
                self.scope.check_group(tree.id)  # which is the likelier meaning
                raise
        else:
            key = self.node(tree, depth)
        if key.operator == CONSTANT:
            message = (
                "this works across symbols, so it takes groups here, and no window. Over a "
                "symbol's own past there are ts_rank(x, n), zscore(x, n), sma(x, n) and others."
            )
            raise self.text.fault(message, tree)
        return key

    def _zone(self, tree: ast.expr) -> str:
        if (zone := self.text.word(tree)) not in (zones := _zones()):
            raise self.text.fault(f"no time zone is called '{zone}'.{suggest(zone, zones)}", tree)
        return zone

    def _own_function(self, name: str, call: ast.Call, depth: int) -> Node:
        try:
            code = self.scope.function(name)
        except UnknownNameError as error:
            raise self.text.fault(str(error), call.func) from None
        inputs: list[Node] = []
        arguments: list[Argument] = []
        given = [*((None, tree) for tree in call.args), *((k.arg, k.value) for k in call.keywords)]
        for keyword, tree in given:
            if _is_text(tree):
                arguments.append((keyword, self.text.word(tree)))
            elif (node := self.node(tree, depth)).operator == CONSTANT:
                is_whole = node.number.is_integer()
                arguments.append((keyword, int(node.number) if is_whole else node.number))
            else:
                arguments.append((keyword, None))
                inputs.append(node)
        if not inputs and not isinstance(self.scope, AnyNames):
            raise self.text.fault(f"{name} needs a series to work on, such as close", call)
        return Node(PYTHON, tuple(inputs), (Call(code, tuple(arguments), name),))

    def _number(self, name: str, number: Number, tree: ast.expr | None, depth: int) -> float:
        if tree is None:
            return int(number.default or 0) if number.whole else float(number.default or 0)
        node = self.node(tree, depth)
        if isinstance(self.scope, AnyNames) and node.operator != CONSTANT:
            return number.least  # it may be a parameter
        pairwise = f" For two values, use {name}imum(x, y)." if name in ("min", "max") else ""
        if node.operator != CONSTANT:
            raise self.text.fault(f"{number.name} must be a number or a parameter.{pairwise}", tree)
        value = node.number
        if value < 0 and number.whole:
            raise self.text.fault(f"{name} with a negative {number.name} would look ahead", tree)
        if not number.least <= value <= number.most or (number.whole and value % 1):
            kind = f"from {number.least:g} to {number.most:g}"
            kind = f"a whole number of {number.least:g} or more" if number.whole else kind
            raise self.text.fault(f"{number.name} must be {kind}; got {value:g}.{pairwise}", tree)
        return int(value) if number.whole else value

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
                raise self.text.fault(f"this needs the price field '{name}'", call)
        text = syntax.read(definition)
        return _Parser(text, self.scope, arguments).node(text.tree, 0)


_zones = lru_cache(zoneinfo.available_timezones)


def _is_text(tree: ast.expr) -> bool:
    return isinstance(tree, ast.Constant) and isinstance(tree.value, str)


def _items(tree: ast.expr) -> list[ast.expr]:
    return tree.elts if isinstance(tree, ast.Tuple | ast.List | ast.Set) else [tree]


def _not(node: Node) -> Node:
    return _apply("==", node, constant(0))


def _joined(sign: str, nodes: list[Node]) -> Node:
    return reduce(lambda x, y: _apply(sign, x, y), nodes)


def _apply(name: str, *inputs: Node) -> Node:
    """A cell operator; on constants, its value."""
    if all(node.operator == CONSTANT for node in inputs):
        function = OPERATORS[name].definition
        assert callable(function)
        with np.errstate(all="ignore"):
            return constant(float(function(*(np.float64(node.number) for node in inputs))))
    return Node(name, inputs)
