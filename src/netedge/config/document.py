"""YAML as plain values, with the file and line of every key.

Scalars are typed more strictly than YAML 1.1 does it: `ON`, `NO` and `0050` stay text, since they
are tickers, and `1e-3` is a number.
"""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from netedge.core import limits
from netedge.core.errors import InputError, Key, Problem
from netedge.core.settings import Written, absolute_path

_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_WHOLE = re.compile(r"[-+]?(0|[1-9](_?\d){0,30})")
_DECIMAL = re.compile(r"[-+]?((0|[1-9](_?\d)*)(\.\d*)?|\.\d+)([eE][-+]?\d+)?")
_PLAIN, _TEXT = "plain", "tag:yaml.org,2002:str"
_PAST_LIMITS = (
    f"past a config's limits of {limits.CONFIG_VALUES:,} values and {limits.CONFIG_DEPTH} levels "
    "of nesting, with aliases expanded."
)
_CURES = {
    "'\\t'": " Indent with spaces, not tabs.",
    "'%'": " Put text that starts with % in quotes.",
    "'`'": " Remove the ``` lines.",
    "another document": " A config is one YAML document: remove the --- line.",
    "undefined alias": " Put text that starts with * in quotes, or the anchor before it.",
    "second occurrence": " Two anchors have the same name.",
    "escape": " Write a Windows path in single quotes, or with forward slashes.",
}


@dataclass
class Document:
    values: Any
    places: dict[Key, str] = field(default_factory=dict)
    """Where each key was written: `file:line`, or an option of the command line."""
    faults: list[str] = field(default_factory=list)
    """Repeated keys, which are reported together with the other errors."""

    def describe(self, problem: Problem) -> str:
        """The problem, led by the place of its key or else of the nearest key above it."""
        for length in range(len(problem.key), -1, -1):
            if place := self.places.get(problem.key[:length]):
                return f"{place}: {problem}"
        return str(problem)


def read_document(path: Path, through: tuple[Path, ...] = ()) -> Document:
    """A YAML file, laid over the file that it `extends`."""
    if path.resolve() in through or len(through) > limits.EXTENDS_DEPTH:
        chain = " -> ".join(step.name for step in (*through, path))
        raise InputError(f"extends goes round in a circle, or is nested too deeply: {chain}")
    try:
        with path.open("rb") as file:
            content = file.read(limits.CONFIG_BYTES + 1)
    except OSError as error:
        named_by = f" (named in {through[-1]})" if through else ""
        raise InputError(f"Cannot read {path}{named_by}: {error.strerror}.") from error
    if len(content) > limits.CONFIG_BYTES:
        raise InputError(f"{path} is past a config's limit of {limits.CONFIG_BYTES:,} bytes.")
    # What is copied from a web page has no-break spaces, which YAML takes for letters.
    content = content.replace("\N{NO-BREAK SPACE}".encode(), b" ")
    document = parse_document(content, str(path), path.absolute().parent)
    if not isinstance(document.values, dict):
        raise InputError(f"{path}: expected a YAML mapping of keys, such as data and strategies.")
    base = Document({}, {(): str(path)})
    if (parent := document.values.pop("extends", None)) is not None:
        if not isinstance(parent, str):
            raise InputError(document.describe(Problem(("extends",), "expected one file's path")))
        base = read_document(Path(absolute_path(parent)), (*through, path.resolve()))
        base.values.pop("name", None)  # a study is not its parent
    return Document(
        merge(base.values, document.values),
        base.places | document.places,
        base.faults + document.faults,
    )


def parse_document(
    content: bytes | str, name: str, folder: Path, *, lines: bool = True
) -> Document:
    if not lines and isinstance(content, str) and content.startswith("%"):
        content = json.dumps(content)  # a date format on the command line, which YAML would refuse
    try:
        root = yaml.compose(content, _Loader)
    except RecursionError:
        raise InputError(f"{name}: {_PAST_LIMITS}") from None
    except yaml.MarkedYAMLError as error:
        line = f":{error.problem_mark.line + 1}" if error.problem_mark and lines else ""
        hint = next((cure for cause, cure in _CURES.items() if cause in str(error.problem)), "")
        raise InputError(f"{name}{line}: not valid YAML: {error.problem}.{hint}") from error
    except yaml.YAMLError as error:
        raise InputError(f"{name} is not UTF-8 text. Save it as UTF-8.") from error
    reader = _Reader(name, folder, lines)
    return Document(root and reader.value(root, ()), reader.places, reader.faults)


def merge(base: Any, over: Any, *, keep_null: bool = False) -> Any:
    """Mappings merge, null removes a key, and all else replaces."""
    if not isinstance(over, dict):
        return over
    merged = dict(base) if isinstance(base, dict) else {}
    if isinstance(base, str) and over and "path" not in over:
        merged = {"path": base}  # a bare path is short for this mapping
    for key, value in over.items():
        if value is not None:
            merged[key] = merge(merged.get(key), value, keep_null=key == "params")
        elif keep_null and key not in merged:  # None is a value that estimators take
            merged[key] = None
        else:
            merged.pop(key, None)
    return merged


def nested(key: Key, value: Any) -> Any:
    """The mapping that sets one key."""
    return {key[0]: nested(key[1:], value)} if key else value


class _Loader(yaml.BaseLoader):
    """Marks the scalars that have neither quotes nor a tag, and leaves their types to us."""

    def resolve(self, kind: type[yaml.Node], value: Any, implicit: Any) -> str:
        return _PLAIN if kind is yaml.ScalarNode and implicit[0] else _TEXT


class _Reader:
    """Turns nodes into values. An alias is its anchor's node, so it is read and counted again."""

    def __init__(self, name: str, folder: Path, lines: bool) -> None:
        self._name, self._folder, self._lines = name, folder, lines
        self._count = 0
        self.places: dict[Key, str] = {(): name}
        self.faults: list[str] = []

    def value(self, node: yaml.Node, key: Key) -> Any:
        self._count += 1
        if self._count > limits.CONFIG_VALUES or len(key) > limits.CONFIG_DEPTH:
            raise InputError(f"{self._place(node)}: {_PAST_LIMITS}")
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, key)
        if isinstance(node, yaml.SequenceNode):
            self.places |= {(*key, at): self._place(item) for at, item in enumerate(node.value)}
            return [self.value(item, (*key, at)) for at, item in enumerate(node.value)]
        return self._scalar(node)

    def _mapping(self, node: yaml.MappingNode, key: Key) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        inherited: dict[str, Any] = {}
        for name, child in node.value:
            if not isinstance(name, yaml.ScalarNode):
                raise InputError(f"{self._place(name)}: expected a plain word as a key.")
            inner = (*key, name.value)
            if name.value in mapping:
                repeated = Problem(inner, f"repeated; first at {self.places[inner]}")
                self.faults.append(f"{self._place(name)}: {repeated}")
            self.places[inner] = self._place(name)
            value = self.value(child, inner)
            others = value if isinstance(value, list) else [value]
            if name.value == "<<" and all(isinstance(other, dict) for other in others):
                for other in others:
                    inherited = other | inherited
            else:
                mapping[name.value] = value
        return inherited | mapping

    def _scalar(self, node: yaml.Node) -> Any:
        text = node.value
        if node.tag == _PLAIN:
            if (word := text[:1].lower() + text[1:]) in _WORDS:
                return _WORDS[word]
            if _WHOLE.fullmatch(text):
                return int(text)
            if _DECIMAL.fullmatch(text):
                return float(text)
        elif node.tag != _TEXT:
            raise InputError(f"{self._place(node)}: YAML tags such as {node.tag} are not read.")
        written = Written(text)
        written.folder = self._folder
        return written

    def _place(self, node: yaml.Node) -> str:
        return f"{self._name}:{node.start_mark.line + 1}" if self._lines else self._name
