"""YAML as plain values, with the file and line of every key.

Scalars are typed more strictly than YAML 1.1 does it: `ON`, `NO` and `0050` stay text, since they
are tickers, and `1e-3` is a number.
"""

import json
import re
from collections.abc import Iterator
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
_CURES = {
    "'\\t'": " Indent with spaces, not tabs.",
    "'%'": " Put text that starts with % in quotes.",
    "'`'": " Remove the ``` lines.",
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
    builder = _Builder(name, folder, lines)
    try:
        events = (e for e in yaml.parse(content, yaml.SafeLoader) if isinstance(e, _CONTENT))
        for event in events:
            if builder.document.places:
                raise InputError(f"{builder.place(event)}: expected one YAML document, not two.")
            builder.document.places[()] = name
            builder.document.values = builder.value(event, events, ())
    except yaml.MarkedYAMLError as error:
        line = f":{error.problem_mark.line + 1}" if error.problem_mark and lines else ""
        hint = next((cure for cause, cure in _CURES.items() if cause in str(error.problem)), "")
        raise InputError(f"{name}{line}: not valid YAML: {error.problem}.{hint}") from error
    except yaml.YAMLError as error:
        raise InputError(f"{name} is not UTF-8 text. Save it as UTF-8.") from error
    return builder.document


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


_CONTENT = (yaml.NodeEvent, yaml.CollectionEndEvent)


class _Builder:
    def __init__(self, name: str, folder: Path, lines: bool) -> None:
        self.name, self.folder, self.lines = name, folder, lines
        self.document = Document(None)
        self.anchors: dict[str, tuple[Any, int, int]] = {}  # value, size, height
        self.size = 0
        self.deepest = 0

    def place(self, event: yaml.Event) -> str:
        line = f":{event.start_mark.line + 1}" if event.start_mark and self.lines else ""
        return self.name + line

    def value(self, event: yaml.Event, events: Iterator[yaml.Event], key: Key) -> Any:
        assert isinstance(event, yaml.NodeEvent)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise InputError(f"{self.place(event)}: *{event.anchor} has no anchor before it.")
            value, size, height = self.anchors[event.anchor]
            self._count(event, size, len(key) + height)
            return value
        size_before, deepest_outside, self.deepest = self.size, self.deepest, 0
        self._count(event, 1, len(key))
        if isinstance(event, yaml.ScalarEvent):
            value = self._scalar(event)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = []
            for item in _until_end(events):
                self.document.places[(*key, len(value))] = self.place(item)
                value.append(self.value(item, events, (*key, len(value))))
        else:
            value = self._mapping(events, key)
        if event.anchor:
            self.anchors[event.anchor] = value, self.size - size_before, self.deepest - len(key)
        self.deepest = max(self.deepest, deepest_outside)
        return value

    def _count(self, event: yaml.Event, size: int, depth: int) -> None:
        self.size += size
        self.deepest = max(self.deepest, depth)
        if self.size > limits.CONFIG_VALUES or depth > limits.CONFIG_DEPTH:
            raise InputError(
                f"{self.place(event)}: past a config's limits of {limits.CONFIG_VALUES:,} values "
                f"and {limits.CONFIG_DEPTH} levels of nesting, with aliases expanded."
            )

    def _mapping(self, events: Iterator[yaml.Event], key: Key) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        inherited: dict[str, Any] = {}
        for name in _until_end(events):
            if not isinstance(name, yaml.ScalarEvent):
                raise InputError(f"{self.place(name)}: expected a plain word as a key.")
            inner = (*key, name.value)
            if name.value in mapping:
                repeated = Problem(inner, f"repeated; first at {self.document.places[inner]}")
                self.document.faults.append(f"{self.place(name)}: {repeated}")
            self.document.places[inner] = self.place(name)
            value = self.value(next(events), events, inner)
            others = value if isinstance(value, list) else [value]
            if name.value == "<<" and all(isinstance(other, dict) for other in others):
                for other in others:
                    inherited = other | inherited
            else:
                mapping[name.value] = value
        return inherited | mapping

    def _scalar(self, event: yaml.ScalarEvent) -> Any:
        text = event.value
        if event.tag and not event.tag.endswith(":str"):
            raise InputError(f"{self.place(event)}: YAML tags such as {event.tag} are not read.")
        if event.implicit[0]:
            if (word := text[:1].lower() + text[1:]) in _WORDS:
                return _WORDS[word]
            if _WHOLE.fullmatch(text):
                return int(text)
            if _DECIMAL.fullmatch(text):
                return float(text)
        written = Written(text)
        written.folder = self.folder
        return written


def _until_end(events: Iterator[yaml.Event]) -> Iterator[yaml.Event]:
    for event in events:
        if isinstance(event, yaml.CollectionEndEvent):
            return
        yield event
