"""How a tool is described to an MCP client."""

from typing import Any

import mcp_types as mcp

from runtime.tools.declaration import Tool
from runtime.tools.schemas import listed_schema
from runtime.tools.toolsets import is_destructive, is_read_only

_SESSION_ID = {"type": "string"}
# Seldom given, and in many tools. A refusal lists their choices.
_TYPE_ONLY = ("parallel_edges", "column_types", "delimiter", "decimal")


def describe(tool: Tool) -> mcp.Tool:
    schema = tool.input_schema
    properties = {"session_id": _SESSION_ID} | {
        name: {"type": field["type"]} if name in _TYPE_ONLY else field
        for name, field in schema["properties"].items()
    }
    required = [*([] if tool.starts_session else ["session_id"]), *schema.get("required", [])]
    return mcp.Tool(
        name=tool.name,
        description=tool.description,
        input_schema=schema | {"properties": properties} | ({"required": required} if required else {}),
        output_schema=_output_schema(tool),
        annotations=mcp.ToolAnnotations(
            read_only_hint=is_read_only(tool), destructive_hint=is_destructive(tool), open_world_hint=False
        ),
    )


def _output_schema(tool: Tool) -> dict[str, Any]:
    """Clients refuse a reply that does not fit, so it also admits a job under way and a failure."""
    result = _with_null_numbers(listed_schema(tool.output_schema))
    properties = result["properties"] | {"success": {"type": "boolean"}}
    if tool.starts_session:
        properties["session_id"] = _SESSION_ID
    answer: dict[str, Any] = {"required": [name for name in result.get("required", []) if name != "success"]}
    # A job has a status too, so a result's own is checked only where it is the result.
    if "status" in properties:
        answer |= {"properties": {"status": properties["status"]}}
        properties["status"] = {}
    return {
        "type": "object",
        "properties": properties,
        "required": ["success"],
        "anyOf": [answer, {"required": ["job_id", "status"]}, {"required": ["code", "error"]}],
    }


def _with_null_numbers(schema: Any) -> Any:
    """JSON has no NaN or infinity, so a reply holds null in their place."""
    if isinstance(schema, list):
        return [_with_null_numbers(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    inner = {key: _with_null_numbers(value) for key, value in schema.items()}
    return inner | {"type": ["number", "null"]} if schema.get("type") == "number" else inner
