"""What each name in an expression means, for one study."""

from collections.abc import Mapping
from dataclasses import dataclass

from netedge.core import limits
from netedge.core.errors import suggest
from netedge.data.inputs import Inputs
from netedge.data.readers.names import symbol_key
from netedge.features.dialects import name_hint
from netedge.features.expression import ExpressionError, parse
from netedge.features.node import COLUMN, FIELD, SYMBOL, Node, constant
from netedge.features.operators import OPERATORS
from netedge.features.scope import UnknownNameError, unknown_function
from netedge.features.syntax import TOO_DEEP
from netedge.runtime.user_code import UserCode

PRICE_FIELDS = ("open", "high", "low", "close", "volume", "raw_close")
_OF_TIME = {
    name: f"{name}()" for name, entry in OPERATORS.items() if entry.reach in ("clock", "countdown")
}


class Catalog:
    """Names are looked up in: parameters, the price fields, `features.define`, the columns of
    `data.features`, the price table's other columns, the feature sets, and then the calendar."""

    def __init__(
        self,
        inputs: Inputs,
        defined: Mapping[str, str],
        in_sets: Mapping[str, str],
        label_column: str | None,
        functions: Mapping[str, str] = {},
        calendar: str | None = None,
    ) -> None:
        self.functions = {name: UserCode.of(reference) for name, reference in functions.items()}
        self.calendar = calendar
        self.inputs = inputs
        self.defined = defined
        self.label_column = label_column
        self._parsed: dict[tuple[object, ...], Node] = {}
        self.columns = {
            name: Node(COLUMN, options=(name,)) for file in inputs.features for name in file.columns
        }
        fields = {name: Node(FIELD, options=(name,)) for name in inputs.panel.fields}
        prices = {name: node for name, node in fields.items() if name in PRICE_FIELDS}
        self.meanings: dict[str, Node | str] = {
            **_OF_TIME,
            **in_sets,
            **fields,
            **self.columns,
            **defined,
            **prices,
        }

    def parse(self, text: str, params: Mapping[str, float] | None = None) -> Node:
        key = (text, *(params or {}).items())
        if key not in self._parsed:  # warm-up and tuning both read every variant of a grid
            self._parsed[key] = parse(text, _Scope(self, params or {}, {}, ()))
        return self._parsed[key]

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

    @property
    def calendar(self) -> str | None:
        return self.catalog.calendar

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
            if self.is_category(name):
                raise UnknownNameError(
                    f"'{name}' is not a number. Test it, as in {name} == \"NAME\""
                    + ("." if name == SYMBOL else f", or work within its groups with by={name}.")
                )
            hint = name_hint(name, [*self.catalog.meanings, *self.params])
            raise UnknownNameError(f"unknown name '{name}'.{hint}")
        if name in self.within:
            circle = " -> ".join((*self.within, name))
            raise UnknownNameError(f"features are defined in a cycle: {circle}")
        if len(self.within) > limits.EXPRESSION_DEPTH:
            raise ExpressionError(TOO_DEEP)
        if name not in self.parsed:
            inner = _Scope(self.catalog, self.params, self.parsed, (*self.within, name))
            self.parsed[name] = parse(meaning, inner)
        return self.parsed[name]

    def check_group(self, name: str) -> None:
        if name not in (groups := self.catalog.inputs.groups):
            raise UnknownNameError(f"data.groups has no column '{name}'.{suggest(name, groups)}")

    def function(self, name: str) -> UserCode:
        if name not in self.catalog.functions:
            raise unknown_function(name, self.catalog.functions)
        return self.catalog.functions[name]

    def is_category(self, name: str) -> bool:
        is_group = name in self.catalog.inputs.groups and name not in self.params
        return is_group or name == SYMBOL

    def member(self, category: str, name: str) -> str:
        inputs = self.catalog.inputs
        known = inputs.panel.symbols if category == SYMBOL else inputs.groups[category].names
        if name in known:
            return name
        if category == SYMBOL:
            raise UnknownNameError(f"'{name}' has no prices.{suggest(name, known)}")
        # A file's `Energy` and `ENERGY` are one group, under the commoner spelling.
        if spelling := next((one for one in known if symbol_key(one) == symbol_key(name)), None):
            return spelling
        raise UnknownNameError(f"no symbol's {category} is '{name}'.{suggest(name, known)}")
