"""Pydantic's errors in the config's own terms."""

from collections.abc import Iterator
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from netedge.core.errors import ConfigError, Key, Problem, suggest

_EXPECTED = {
    "model_type": "expected a mapping of keys",
    "dict_type": "expected a mapping of keys",
    "tuple_type": "expected a list",
    "too_short": "expected at least one entry",
    "int_parsing": "expected a whole number",
    "int_type": "expected a whole number",
    "int_from_float": "expected a whole number",
    "float_parsing": "expected a number",
    "float_type": "expected a number",
    "bool_parsing": "expected true or false",
    "bool_type": "expected true or false",
    "string_type": "expected text",
    "datetime_from_date_parsing": "expected a date such as 2024-01-31",
}


def validate[Model: BaseModel](model: type[Model], values: Any, at: Key = ()) -> Model:
    """The settings, or a ConfigError with everything that is wrong. `at` is where they stand."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        problems: dict[Key, Problem] = {}
        for details in error.errors():  # a union gives one for each member; the first says enough
            key = (*at, *_key(details, values))
            problems.setdefault(key, Problem(key, _message(model, details)))
        raise ConfigError(*problems.values()) from None


def _key(details: ErrorDetails, values: Any) -> Key:
    """The error's location, without the steps that are Pydantic's own."""
    key = []
    for step in details["loc"]:
        in_list = isinstance(values, list) and isinstance(step, int)
        if in_list or (isinstance(values, dict) and step in values):
            key.append(step)
            values = values[step]
    return (*key, details["loc"][-1]) if details["type"] == "missing" else tuple(key)


def _message(model: type[BaseModel], details: ErrorDetails) -> str:
    kind, got = details["type"], details["input"]
    if kind == "missing":
        return "this key is required"
    if kind == "extra_forbidden":
        *path, name = details["loc"]
        return "unknown key." + suggest(str(name), _keys_at(model, path))
    if kind == "value_error":
        return str(details["ctx"]["error"])
    expected = _EXPECTED.get(kind) or details["msg"].replace("Input should be", "expected", 1)
    hint = ""
    if kind == "literal_error":
        options = details["ctx"]["expected"].replace(" or ", ", ").replace("'", "").split(", ")
        hint = f".{nearest}" if "Did you" in (nearest := suggest(str(got), options)) else ""
    shown = repr(got)
    return f"{expected}; got {shown if len(shown) <= 60 else shown[:57] + '...'}{hint}"


def _keys_at(model: type[BaseModel], path: list[str | int]) -> list[str]:
    steps = iter(path)
    for step in steps:
        if field := model.model_fields.get(str(step)):
            model = next(models_in(field.annotation), model)
            if getattr(field.annotation, "__origin__", None) is dict:
                next(steps, None)  # the user's own name for an entry
    return [field.alias or name for name, field in model.model_fields.items()]


def models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from models_in(argument)
