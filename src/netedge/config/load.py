"""From a file or a mapping, and the command line's overrides, to a checked experiment."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from netedge.config.checks import cross_checks
from netedge.config.document import Document, merge, nested, parse_document, read_document
from netedge.config.experiment import Experiment
from netedge.config.problems import validate
from netedge.config.variation import split_key
from netedge.core.errors import NO_IDENTIFIERS, ConfigError, InputError, Key, Problem
from netedge.core.settings import absolute_path

ConfigSource = str | Path | Mapping[str, Any] | Experiment


@dataclass(frozen=True)
class Override:
    key: Key
    value: Any
    place: str
    """How the user gave it, for messages."""
    replaces: bool = False
    """Whether it takes the place of a mapping, rather than merging into it."""

    @classmethod
    def parse(cls, text: str, option: str = "--set") -> Override:
        """`KEY=VALUE`, where the value is YAML."""
        key, equals, value = text.partition("=")
        if not equals or not key.strip():
            raise InputError(f"{option} {text}: expected KEY=VALUE, such as portfolio.n=5.")
        place = f"{option} {key.strip()}"
        values = parse_document(value, place, Path.cwd(), lines=False).values
        return cls(split_key(key.strip()), values, place)


@dataclass(frozen=True)
class Config:
    """An experiment, and where its keys were written."""

    experiment: Experiment
    document: Document

    @contextmanager
    def locating_errors(self) -> Iterator[None]:
        """Add the file and line to faults that stages find in the config."""
        with located(self.document):
            yield


def document_of(source: ConfigSource, overrides: Sequence[Override] = ()) -> Document:
    """What was written, with the overrides laid over it. Nothing is checked yet."""
    document = _document(source)
    for override in overrides:
        if override.replaces:
            document.values = merge(document.values, nested(override.key, None))
        document.values = merge(document.values, nested(override.key, override.value))
        depth = len(override.key)
        document.places = {k: v for k, v in document.places.items() if k[:depth] != override.key}
        for length in range(1, depth + 1):
            document.places.setdefault(override.key[:length], override.place)
    return document


def load_config(source: ConfigSource, overrides: Sequence[Override] = ()) -> Config:
    document = document_of(source, overrides)
    factors = document.values.get("factors")
    if "data" not in document.values and isinstance(factors, dict) and "panel" in factors:
        raise InputError(f"This config has a panel and no prices. {NO_IDENTIFIERS}")
    with located(document):
        try:
            experiment = validate(Experiment, document.values)
        except ConfigError as error:
            raise ConfigError(*error.problems, *_in_the_rest(document, error.problems)) from None
        if (problems := list(cross_checks(experiment))) or document.faults:
            raise ConfigError(*problems)
    return Config(experiment, document)


def _in_the_rest(document: Document, found: Sequence[Problem]) -> list[Problem]:
    """Faults between sections, in what is left without the sections and strategies at fault."""
    values = document.values
    for problem in found:
        part = problem.key[: 2 if problem.key[:1] == ("strategies",) else 1]
        if part[:1] in (("evaluation",), ("portfolio",), ("features",), ("costs",)):
            return []  # every strategy is checked against these
        values = merge(values, nested(part, None))
    try:
        problems = cross_checks(validate(Experiment, merge(values, {"data": {"prices": "any"}})))
        return [problem for problem in problems if "blend" not in problem.key]
    except ConfigError:
        return []


def _document(source: ConfigSource) -> Document:
    if isinstance(source, Experiment):
        return Document(source.model_dump(by_alias=True, exclude_unset=True, warnings=False))
    if isinstance(source, Mapping):
        values = dict(source)
        parent = values.pop("extends", None)
        base = read_document(Path(absolute_path(str(parent)))) if parent else Document({})
        return Document(merge(base.values, values), base.places, base.faults)
    if Path(source).suffix.lower() in (".parquet", ".csv", ".xlsx"):
        raise InputError(
            f"{source} is a table, not a config. If it holds prices, bt init --prices writes one "
            f"for it. If it is a panel of anonymous rows: {NO_IDENTIFIERS}"
        )
    document = read_document(Path(source))
    document.values.setdefault("name", Path(source).stem.lstrip(".") or "experiment")
    return document


@contextmanager
def located(document: Document) -> Iterator[None]:
    """Add the file and line to the faults that are found in the config."""
    try:
        yield
    except ConfigError as error:
        lines = list(dict.fromkeys([*document.faults, *map(document.describe, error.problems)]))
        heading = [f"{len(lines)} faults in the config:"] if len(lines) > 1 else []
        raise InputError("\n".join([*heading, *lines])) from None
