"""Write the files that are generated from the source: `make docs`. A test keeps them current."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from netedge.config.experiment import Experiment
from netedge.config.problems import models_in
from netedge.config.schema import SCHEMA_FILE, schema_text
from netedge.features.operators import OPERATORS
from netedge.portfolio.settings import RULES
from netedge.signals.models import MODELS

ROOT = Path(__file__).parent.parent

_INTRODUCTION = """\
# Config reference

Generated from the settings models by `make docs`.

- Only `data.prices` and `strategies` are required. Unknown and repeated keys are errors.
- Paths are relative to the file that names them; on the command line, to the working directory.
- `extends: base.yaml` lays a file over another. Mappings merge, `null` removes a key, and all else
  replaces. `name` is not inherited. In `params`, a `null` that removes nothing is Python's `None`.
- `--set KEY=VALUE` does the same from the command line. The value is YAML.
- A span is `10Y`, `6M`, `2W`, `180D`, `4H` or `30min` on the calendar, or a bare number of bars.
- Only `true` and `false` are booleans, so `ON`, `NO` and `0050` stay tickers.
- Wherever a table is named, a bare path is short for `{path: ...}`.
"""


# A key is described where it first comes, so a strategy's must come before the screening models'.
_PLACES = {"rule": -1, "rebalance": -1, "factors": 1, "events": 1}


def _table(headings: list[str], rows: Iterator[list[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def _plain(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_plain, value))}]"
    return (
        f"{value:.10g}"
        if isinstance(value, float)
        else str(getattr(value, "plain", lambda: value)())
    )


def _choices(annotation: Any) -> list[str]:
    if get_origin(annotation) is Literal:
        return [f"`{choice}`" for choice in get_args(annotation)]
    return [choice for inner in get_args(annotation) for choice in _choices(inner)]


def _row(name: str, field: FieldInfo) -> list[str]:
    default = "required" if field.is_required() else ""
    if not (default or field.default_factory or field.default in (None, (), {})):
        default = f"`{_plain(field.default)}`"
    meaning = field.description or "See below."
    if any(choice not in meaning for choice in _choices(field.annotation)):
        meaning = f"{', '.join(_choices(field.annotation))}. {meaning}"
    return [f"`{field.alias or name}`", default, meaning]


def _sections(model: type[BaseModel], path: str, said: dict[Any, str]) -> Iterator[str]:
    """A table for a model, and then for those within it. Inherited keys are listed once."""
    base = next((kind for kind in model.__mro__ if kind in said), None)
    own = {k: f for k, f in model.model_fields.items() if not base or k not in base.model_fields}
    own = dict(sorted(own.items(), key=lambda item: _PLACES.get(item[0], 0)))
    said.setdefault(model, path)
    yield f"## `{path}`\n" if path else "## Top level\n"
    if base:
        yield f"The keys of `{said[base]}`{', and:' if own else '.'}\n"
    if own:
        yield _table(["Key", "Default", "Meaning"], (_row(*item) for item in own.items()))
    for name, field in own.items():
        if inner := next(models_in(field.annotation), None):
            entry = ".NAME" * (get_origin(field.annotation) is dict)
            yield from _sections(inner, f"{path}.{name}{entry}".lstrip("."), said)


def _registries() -> Iterator[str]:
    yield "## Rules\n"
    rules = ([f"`{name}`", rule.description] for name, rule in RULES.items())
    yield _table(["Rule", "Holds"], rules)
    yield "## Models\n"
    models = (
        [
            f"`{name}`",
            r.description,
            ", ".join(f"`{k}: {_plain(v)}`" for k, v in r.defaults.items()),
        ]
        for name, r in MODELS.items()
    )
    yield _table(["Model", "What it is", "Our defaults; the rest are the library's"], models)
    titles = {
        ("cell",): "on one value",
        ("past",): "over a symbol's past",
        ("bar",): "across a bar",
        ("period", "clock", "countdown"): "of the calendar",
    }
    for reaches, title in titles.items():
        yield f"## Functions {title}\n"
        functions = (
            [f"`{operator.signature(name)}`", operator.description]
            for name, operator in OPERATORS.items()
            if operator.reach in reaches and operator.description
        )
        yield _table(["Function", "Gives"], functions)


def generated() -> dict[Path, str]:
    reference = "\n".join([_INTRODUCTION, *_sections(Experiment, "", {}), *_registries()])
    return {ROOT / "docs/config.md": reference, ROOT / "configs" / SCHEMA_FILE: schema_text()}


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text, encoding="utf-8")
