"""A parsed expression. Equal sub-expressions are equal nodes, so each is computed once.

Compiled, since a grid of variants looks nodes up a million times: see `node.pxd`.
"""

from collections.abc import Collection, Iterable

from netedge.runtime.tasks import content_key

Option = object
"""A number, a word, or anything else whose `repr` is its content."""

# The leaves. Each has one option: the number, or the name of a price field or file column.
CONSTANT, FIELD, COLUMN = "constant", "field", "column"
GROUP = "group"
"""The codes of the column of `data.groups` that is its option, for `by`."""
MEMBER = "member"
"""Whether the first option, `symbol` or a column of `data.groups`, is one of the others."""
SYMBOL = "symbol"
OF = "of"
"""`of(x, "SPY")`: one symbol's `x`, for all symbols."""
PYTHON = "python"
"""A call of the user's own function. Its option is a `functions.Call`."""


class Node:
    """`operator(*inputs, *options)`, identified by its content."""

    def __init__(
        self, operator: str, inputs: tuple[Node, ...] = (), options: tuple[Option, ...] = ()
    ) -> None:
        self.operator = operator
        self.inputs = inputs
        self.options = options
        self.depth: int = 1 + max([node.depth for node in inputs], default=0)
        self.key: str = content_key(operator, [node.key for node in inputs], options)

    def __hash__(self) -> int:
        return hash(self.key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Node) and self.key == other.key

    def __repr__(self) -> str:
        return f"Node({self.key})"

    @property
    def number(self) -> float:
        """The value of a constant."""
        (value,) = self.options
        assert isinstance(value, float)
        return value


def constant(value: float) -> Node:
    return Node(CONSTANT, options=(float(value),))


def in_order(roots: Iterable[Node], leaves: Collection[str] = ()) -> list[Node]:
    """Every node under `roots`, once, with inputs before the nodes that read them.

    What lies under the operators in `leaves` is left out.
    """
    seen: dict[str, Node] = {}

    def visit(node: Node) -> None:
        if node.key not in seen:
            for child in () if node.operator in leaves else node.inputs:
                visit(child)
            seen[node.key] = node

    for root in roots:
        visit(root)
    return list(seen.values())
