"""The OpenAPI document: FastAPI's routes, and a path for each tool from its declaration."""

from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi

from runtime.replies import Failure, Pending
from runtime.tools.catalog import Catalog, listed
from runtime.tools.declaration import Tool
from runtime.tools.schemas import schema_of
from serve_app.guard import OPEN_PATHS
from serve_app.http.tools import CALL_PATH, ToolCall

_CALL_HEADERS = {
    "Prefer": "`wait=N` seconds before answering 202, or `respond-async`.",
    "Idempotency-Key": "Makes a retry safe.",
    "Cache-Control": "`no-cache` computes afresh.",
}


def describe_api(app: FastAPI, catalog: Catalog) -> dict[str, Any]:
    document = get_openapi(title=app.title, version=app.version, routes=app.routes)
    for tool in listed(catalog):
        document["paths"][CALL_PATH.replace("{tool}", tool.name)] = {"post": _operation(tool)}
    for path, operations in document["paths"].items():
        for operation in operations.values():
            # Every failure has one shape, FastAPI's own included.
            operation["responses"].pop("422", None)
            operation["responses"]["default"] = _json("A failure.", {"$ref": "#/components/schemas/Failure"})
            operation["security"] = [] if path in OPEN_PATHS else [{"key": []}]
    document["components"] = {
        "schemas": {"Failure": schema_of(Failure), "Pending": schema_of(Pending)},
        "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
    }
    return document


def _operation(tool: Tool) -> dict[str, Any]:
    body = schema_of(ToolCall)
    body["properties"]["arguments"] = tool.full_input_schema
    text = {"schema": {"type": "string"}}
    headers = [
        {"name": name, "in": "header", "description": use, **text} for name, use in _CALL_HEADERS.items()
    ]
    return {
        "operationId": tool.name,
        "tags": ["tools"],
        "description": tool.description,
        "parameters": [{"name": "session_id", "in": "path", "required": True, **text}, *headers],
        "requestBody": _json("The call.", body),
        "responses": {
            "200": _json("The answer.", tool.output_schema),
            "202": _json("The call goes on as a job.", {"$ref": "#/components/schemas/Pending"}),
        },
    }


def _json(description: str, schema: dict[str, Any]) -> dict[str, Any]:
    return {"description": description, "content": {"application/json": {"schema": schema}}}
