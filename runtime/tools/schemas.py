"""JSON Schemas that stand alone and waste none of a model's context."""

from typing import Any, Literal

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema


class _WithoutTitles(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def schema_of(
    model: type[BaseModel], mode: Literal["validation", "serialization"] = "validation"
) -> dict[str, Any]:
    """References are written out in place, so the schema can be embedded in any document."""
    schema = model.model_json_schema(mode=mode, schema_generator=_WithoutTitles)
    definitions = schema.pop("$defs", {})

    def inlined(node: Any) -> Any:
        if isinstance(node, list):
            return [inlined(item) for item in node]
        if not isinstance(node, dict):
            return node
        named = definitions[node["$ref"].rpartition("/")[2]] if "$ref" in node else {}
        return {key: inlined(value) for key, value in (named | node).items() if key != "$ref"}

    return {key: value for key, value in inlined(schema).items() if key not in ("title", "description")}
