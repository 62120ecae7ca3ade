"""A parsed expression. Equal sub-expressions are equal nodes, so each is computed once."""

from collections.abc import Iterable

from netedge.runtime.tasks import content_key

Option = float | str | None

# The leaves. Each has one option: the number, or the name of a price field or file column.
CONSTANT, FIELD, COLUMN = "constant", "field", "column"


class Node:
    """`operator(*inputs, *options)`, identified by its content."""

    __slots__ = ("depth", "inputs", "key", "operator", "options")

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
        return float(self.options[0] or 0.0)


def constant(value: float) -> Node:
    return Node(CONSTANT, options=(float(value),))


def in_order(roots: Iterable[Node]) -> list[Node]:
    """Every node under `roots`, once, with inputs before the nodes that read them."""
    seen: dict[str, Node] = {}

    def visit(node: Node) -> None:
        if node.key not in seen:
            for child in node.inputs:
                visit(child)
            seen[node.key] = node

    for root in roots:
        visit(root)
    return list(seen.values())
