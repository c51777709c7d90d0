"""JSON Schemas that stand alone and waste none of a model's context."""

from typing import Any, Literal

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema

from runtime.tools.guide import LAYOUT_ARGUMENTS, SHARED_ARGUMENTS, SHARED_DEFAULTS

# pydantic leaves a bound under its own name when it follows a validator.
_BOUNDS = {"ge": "minimum", "gt": "exclusiveMinimum", "le": "maximum", "lt": "exclusiveMaximum"}
# No sensible call comes near these, and a refusal names the one that was broken.
_GUARDS = (
    "title",
    "maximum",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
    "maxProperties",
    "propertyNames",
)
_OBVIOUS: tuple[tuple[str, object], ...] = (
    ("additionalProperties", False),
    ("additionalProperties", True),
    ("minimum", 0),
    ("minimum", 1),
    ("exclusiveMinimum", 0),
    # Zero too, which equals it.
    ("default", False),
    ("default", ""),
    ("default", []),
    ("default", {}),
)


class _Brief(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def default_schema(self, schema: Any) -> Any:
        """An argument whose default is null is simply optional. Null is still accepted for it."""
        field = super().default_schema(schema)
        if self.mode != "validation" or field.get("default", ...) is not None:
            return field
        del field["default"]
        choices = [choice for choice in field.pop("anyOf", []) if choice != {"type": "null"}]
        return field | ({"anyOf": choices} if len(choices) > 1 else next(iter(choices), {}))

    def tuple_schema(self, schema: Any) -> Any:
        """Several model providers refuse a whole list of tools for one array without `items`."""
        field = super().tuple_schema(schema)
        if positions := field.pop("prefixItems", None):
            kinds = [kind for at, kind in enumerate(positions) if kind not in positions[:at]]
            field["items"] = {"anyOf": kinds} if len(kinds) > 1 else kinds[0]
        return field

    def int_schema(self, schema: Any) -> Any:
        """That whole numbers end where JSON's do goes without saying."""
        return {
            key: value
            for key, value in super().int_schema(schema).items()
            if (key, value) != ("maximum", 2**53)
        }


def schema_of(
    model: type[BaseModel], mode: Literal["validation", "serialization"] = "validation"
) -> dict[str, Any]:
    """References are written out in place, so the schema can be embedded in any document."""
    schema = model.model_json_schema(mode=mode, schema_generator=_Brief)
    definitions = schema.pop("$defs", {})

    def inlined(node: Any) -> Any:
        if isinstance(node, list):
            return [inlined(item) for item in node]
        if not isinstance(node, dict):
            return node
        named = definitions[node["$ref"].rpartition("/")[2]] if "$ref" in node else {}
        fields = {key: inlined(value) for key, value in (named | node).items() if key != "$ref"}
        for name, keyword in _BOUNDS.items():
            if isinstance(fields.get(name), int | float):
                fields[keyword] = fields.pop(name)
        return fields

    return {key: value for key, value in inlined(schema).items() if key not in ("title", "description")}


def listed_schema(schema: dict[str, Any], name: str = "") -> dict[str, Any]:
    """Every argument with its type and choices, less what goes without saying or is said in the guide."""
    said = schema.get("description") if name in LAYOUT_ARGUMENTS else SHARED_ARGUMENTS.get(name)
    unsaid = (*_OBVIOUS, ("description", said), ("default", SHARED_DEFAULTS.get(name)))
    kept: dict[str, Any] = {}
    for keyword, value in schema.items():
        if keyword in _GUARDS or (keyword, value) in unsaid:
            continue
        if keyword == "additionalProperties" and _is_any_value(value):
            continue
        if keyword == "properties":
            kept[keyword] = {argument: listed_schema(field, argument) for argument, field in value.items()}
        elif keyword in ("anyOf", "oneOf"):
            kept[keyword] = [listed_schema(choice) for choice in value]
        elif keyword in ("items", "additionalProperties"):
            kept[keyword] = listed_schema(value)
        else:
            kept[keyword] = value
    return kept


def _is_any_value(schema: dict[str, Any]) -> bool:
    return {"boolean", "number", "string"} <= {choice.get("type") for choice in schema.get("anyOf", ())}
