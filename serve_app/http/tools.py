"""Listing and calling tools."""

from typing import Any

import orjson
from fastapi import APIRouter
from pydantic import Field
from starlette.requests import Request
from starlette.responses import Response

from runtime.agents.records import MAX_CALLS, NamedCall
from runtime.ids import digest, job_id_for
from runtime.store import sessions
from runtime.tools.catalog import find_tool, listed
from runtime.tools.declaration import Arguments, Tool
from runtime.tools.fields import Real
from runtime.tools.toolsets import toolset_of
from serve_app.http.wire import (
    backend_of,
    body_of,
    call_options,
    caller_of,
    respond,
    session_of,
    success,
    takes,
)

CALL_PATH = "/sessions/{session_id}/tools/{tool}"

router = APIRouter(tags=["tools"])


class Timed(Arguments):
    deadline_seconds: Real | None = Field(None, gt=0, description="Stop the call after this long.")


class ToolCall(Timed):
    arguments: dict[str, Any] = {}  # noqa: RUF012


class Batch(Timed):
    calls: list[NamedCall] = Field(max_length=MAX_CALLS)


async def call_tool(request: Request) -> Response:
    """A plain Starlette route: FastAPI's handling of parameters would cost more than a look-up does."""
    tools = backend_of(request).tools
    tool = find_tool(tools.catalog, request.path_params["tool"])
    request.scope["graphray.route"] = CALL_PATH.replace("{tool}", tool.name)
    body = await body_of(request, ToolCall)
    session = session_of(request, request.path_params["session_id"])
    call_id = request.headers.get("call-id")
    job_id = job_id_for(session, digest(call_id, tool.name, body.arguments)) if call_id else None
    options = call_options(request, deadline_seconds=body.deadline_seconds, job_id=job_id)
    return respond(await tools.call(session, tool, body.arguments, options))


@router.post("/sessions/{session_id}/batch", openapi_extra=takes(Batch))
async def call_batch(request: Request, session_id: str) -> Response:
    """Runs several calls, side by side where they do not conflict, and answers when all have ended."""
    backend, session = backend_of(request), session_of(request, session_id)
    batch = await body_of(request, Batch)
    await backend.database.read(sessions.get, session)
    for _ in batch.calls[1:]:
        backend.authenticator.count_request(caller_of(request))
    calls = [(call.tool, call.arguments) for call in batch.calls]
    replies = await backend.tools.call_batch(
        session, calls, call_options(request, deadline_seconds=batch.deadline_seconds)
    )
    return success({"results": [orjson.Fragment(reply.body) for reply in replies]})


def _describe(tool: Tool) -> dict[str, Any]:
    return {
        "name": tool.name,
        "description": tool.description,
        "input_schema": tool.input_schema,
        "output_schema": tool.output_schema,
        "reads": tool.reads,
        "writes": tool.writes,
        "barrier": tool.barrier,
        "background": tool.background,
        "needs_approval": tool.needs_approval,
        "cost": tool.cost,
        "toolset": toolset_of(tool),
        "parallel_edges": tool.parallel_edges,
    }


@router.get("/tools")
async def list_tools(request: Request, name: str | None = None) -> Response:
    """With `name`, only that tool, and with the bounds and descriptions that the list leaves out."""
    catalog = backend_of(request).tools.catalog
    if name is None:
        return success({"tools": [_describe(tool) for tool in listed(catalog)]})
    tool = find_tool(catalog, name)
    return success({"tools": [_describe(tool) | {"input_schema": tool.full_input_schema}]})
