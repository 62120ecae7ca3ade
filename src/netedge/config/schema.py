"""The config's JSON Schema, for editors.

It describes what may be written, which is more than the checked experiment holds: short forms,
`extends`, null to remove a key, and files that are only part of a config.
"""

import json
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from netedge.config.experiment import Experiment
from netedge.core.settings import listed

SCHEMA_FILE = "schema.json"
SCHEMA_LINE = f"# yaml-language-server: $schema={SCHEMA_FILE}"

_NULL: JsonSchemaValue = {"type": "null"}
_TEXT: JsonSchemaValue = {"type": ["string", "number"]}  # 7203 is a ticker
_NOTES = ("description", "default")


def config_schema() -> dict[str, Any]:
    schema = Experiment.model_json_schema(schema_generator=_AsWritten)
    extends = {
        "description": "A config that this one is laid over. Mappings merge; null removes a key.",
        "type": ["string", "null"],
    }
    schema["properties"] = {"extends": extends, **schema["properties"]}
    return {"$schema": _AsWritten.schema_dialect, **schema, "title": "netedge experiment"}


def schema_text() -> str:
    return json.dumps(config_schema(), indent=2) + "\n"


class _AsWritten(GenerateJsonSchema):
    ignored_warning_kinds = {"skipped-choice", "non-serializable-default"}  # noqa: RUF012

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def str_schema(self, schema: core_schema.StringSchema) -> JsonSchemaValue:
        return super().str_schema(schema) | _TEXT

    def datetime_schema(self, schema: core_schema.DatetimeSchema) -> JsonSchemaValue:
        return {"type": "string", "examples": ["2024-01-31"]}

    def dict_schema(self, schema: core_schema.DictSchema) -> JsonSchemaValue:
        mapping = super().dict_schema(schema)
        if isinstance(entries := mapping.get("additionalProperties"), dict):
            mapping["additionalProperties"] = _or(entries, _NULL)
        return mapping

    def model_fields_schema(self, schema: core_schema.ModelFieldsSchema) -> JsonSchemaValue:
        mapping = super().model_fields_schema(schema)
        mapping.pop("required", None)  # the file that is extended may give it
        mapping["properties"] = {k: _or(v, _NULL) for k, v in mapping["properties"].items()}
        return mapping

    def function_before_schema(
        self, schema: core_schema.BeforeValidatorFunctionSchema
    ) -> JsonSchemaValue:
        """A validator that runs first is what takes a short form."""
        full = super().function_before_schema(schema)
        if schema["function"]["function"] is listed:
            return _or(full, full.get("items") or {})
        if schema["schema"]["type"] == "model-fields":  # such as a bare path
            return full | {"type": ["object", "string", "number", "boolean"]}
        if full.get("type") in ("object", "array"):
            return _or(full, {"type": ["array", "string", "number"]})
        return full

    def tagged_union_schema(self, schema: core_schema.TaggedUnionSchema) -> JsonSchemaValue:
        """With no key required, a value may fit more than one kind."""
        return {"anyOf": super().tagged_union_schema(schema)["oneOf"]}

    def handle_invalid_for_json_schema(self, schema: Any, error_info: str) -> JsonSchemaValue:
        return {}  # an object that only Python can give


def _or(schema: JsonSchemaValue, other: JsonSchemaValue) -> JsonSchemaValue:
    notes = {key: schema[key] for key in _NOTES if key in schema}
    rest = {key: value for key, value in schema.items() if key not in _NOTES}
    choices = rest["anyOf"] if list(rest) == ["anyOf"] else [rest]
    return {**notes, "anyOf": choices if other in choices else [*choices, other]}
