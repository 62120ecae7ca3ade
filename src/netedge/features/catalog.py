"""What each name in an expression means, for one study."""

from collections.abc import Mapping
from dataclasses import dataclass

from netedge.core import limits
from netedge.core.errors import suggest
from netedge.data.inputs import Inputs
from netedge.features.expression import ExpressionError, UnknownNameError, parse
from netedge.features.node import COLUMN, FIELD, Node, constant

PRICE_FIELDS = ("open", "high", "low", "close", "volume", "raw_close")


class Catalog:
    """Names are looked up in: parameters, the price fields, `features.define`, the columns of
    `data.features`, the price table's other columns, and then the feature sets."""

    def __init__(
        self,
        inputs: Inputs,
        defined: Mapping[str, str],
        in_sets: Mapping[str, str],
        label_column: str | None,
    ) -> None:
        self.inputs = inputs
        self.defined = defined
        self.label_column = label_column
        self.columns = {
            name: Node(COLUMN, options=(name,)) for file in inputs.features for name in file.columns
        }
        fields = {name: Node(FIELD, options=(name,)) for name in inputs.panel.fields}
        prices = {name: node for name, node in fields.items() if name in PRICE_FIELDS}
        self.meanings: dict[str, Node | str] = {
            **in_sets,
            **fields,
            **self.columns,
            **defined,
            **prices,
        }

    def parse(self, text: str, params: Mapping[str, float] | None = None) -> Node:
        return parse(text, _Scope(self, params or {}, {}, ()))

    def feature(self, name: str) -> Node:
        """A model's feature: a name, even one that is no plain word, or an expression."""
        if name in self.columns and name not in self.defined and name != self.label_column:
            return self.columns[name]
        return self.parse(f"col({name!r})" if name in self.meanings else name)


@dataclass(frozen=True)
class _Scope:
    catalog: Catalog
    params: Mapping[str, float]
    parsed: dict[str, Node]
    within: tuple[str, ...]
    """The definitions that are being expanded."""

    def series(self, name: str) -> Node:
        if name in self.params:
            return constant(self.params[name])
        if name == self.catalog.label_column:
            raise UnknownNameError(f"'{name}' is the label. It lies in the future of its own row.")
        meaning = self.catalog.meanings.get(name)
        if isinstance(meaning, Node):
            return meaning
        if meaning is None:
            if name in PRICE_FIELDS:
                raise UnknownNameError(f"the price table has no '{name}' column.")
            hint = suggest(name, [*self.catalog.meanings, *self.params])
            raise UnknownNameError(f"unknown name '{name}'.{hint}")
        if name in self.within:
            circle = " -> ".join((*self.within, name))
            raise UnknownNameError(f"features are defined in a cycle: {circle}")
        if len(self.within) > limits.EXPRESSION_DEPTH // 2:
            raise ExpressionError(f"definitions are nested past {len(self.within) - 1} levels")
        if name not in self.parsed:
            inner = _Scope(self.catalog, self.params, self.parsed, (*self.within, name))
            self.parsed[name] = parse(meaning, inner)
        return self.parsed[name]

    def check_group(self, name: str) -> None:
        if name not in (groups := self.catalog.inputs.groups):
            raise UnknownNameError(f"data.groups has no column '{name}'.{suggest(name, groups)}")

    def check_symbol(self, name: str) -> None:
        if name not in (symbols := self.catalog.inputs.panel.symbols):
            raise UnknownNameError(f"'{name}' has no prices.{suggest(name, symbols)}")
