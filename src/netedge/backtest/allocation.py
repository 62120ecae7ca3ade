"""An allocation as one expression, whose value for each symbol is that symbol's weight."""

from collections.abc import Collection, Mapping, Sequence

from netedge.core.errors import ConfigError, Key, Problem, suggest
from netedge.data.inputs import Inputs
from netedge.features.node import MEMBER, SYMBOL, Node, constant


def by_symbol(weights: Mapping[str, Node]) -> Node:
    """Missing for the symbols that it does not name."""
    alike: dict[Node, list[str]] = {}
    for symbol in sorted(weights):
        alike.setdefault(weights[symbol], []).append(symbol)
    missing = constant(float("nan"))
    return _first_present(
        [
            Node("where", (Node(MEMBER, options=(SYMBOL, *symbols)), weight, missing))
            for weight, symbols in alike.items()
        ]
    )


def _first_present(nodes: Sequence[Node]) -> Node:
    """By halves, so that hundreds of symbols make a shallow tree."""
    if not (half := len(nodes) // 2):
        return nodes[0]
    return Node("fill", (_first_present(nodes[:half]), _first_present(nodes[half:])))


def check_symbols(
    inputs: Inputs, named: Mapping[Key, str], universe: Collection[str] | None = None
) -> None:
    """Each must have prices, and be in the `universe` if one is given."""
    panel, problems = inputs.panel, []
    known = {name for column, name in enumerate(panel.symbols) if column != panel.outside}
    for key, symbol in named.items():
        if symbol not in known:
            problems.append(Problem(key, f"'{symbol}' has no prices.{suggest(symbol, known)}"))
        elif universe is not None and symbol not in universe:
            message = f"'{symbol}' is never in the universe, so it cannot be bought. Add it there."
            problems.append(Problem(key, message))
    if problems:
        raise ConfigError(*problems)
