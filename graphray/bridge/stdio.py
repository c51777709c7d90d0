"""The MCP server that a client runs as its child. It keeps one session, and forwards each call."""

import asyncio
from contextlib import suppress
from importlib.metadata import version
from typing import Any
from urllib.parse import quote

import mcp_types as mcp
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from graph_kernels.errors import CodedError
from graphray.bridge.local_files import LocalFiles
from graphray.bridge.requests import Report, answer_of, ask
from graphray.bridge.upstream import Upstream
from graphray.client.sources import names_files
from runtime.config import Settings
from runtime.starting import uncollected
from runtime.tools.guide import CITING, TOOL_GUIDE
from serve_app.mcp.content import (
    Context,
    as_protocol_error,
    list_templates,
    tool_failure,
    tool_result,
    wants_progress,
)
from serve_app.mcp.prompts import get_prompt, list_prompts

_INSTRUCTIONS = (
    "Load a graph with load_graph_from_upload, giving a path on this machine as the filename, or with "
    f"load_graph. Later calls work on that graph. {CITING}\n{TOOL_GUIDE}"
)


async def run_bridge(settings: Settings, toolsets: str) -> None:
    """Returns when the client closes stdin."""
    upstream = Upstream(settings)
    server = Bridge(upstream, settings.graph_storage_backend, toolsets).server()

    async def start_early() -> None:
        # The first call tries again, and reports the failure.
        with suppress(CodedError):
            async with upstream.reached():
                pass

    async with upstream.http, stdio_server() as (reading, writing):
        starting = asyncio.create_task(start_early())
        await server.run(reading, writing, server.create_initialization_options())
        starting.cancel()


class Bridge:
    def __init__(self, upstream: Upstream, backend: str, toolsets: str) -> None:
        self._backend = backend
        self._upstream = upstream
        self._toolsets = toolsets
        self._files = LocalFiles(upstream.wire)
        self._session_id: str | None = None
        self._turn = asyncio.Lock()

    def server(self) -> Server[Any]:
        return Server(
            "graphray",
            version=version("graphray"),
            instructions=_INSTRUCTIONS,
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
            on_list_prompts=list_prompts,
            on_get_prompt=get_prompt,
            on_list_resources=self._list_resources,
            on_list_resource_templates=list_templates,
            on_read_resource=self._read_resource,
        )

    async def _ask(self, method: str, params: dict[str, Any], report: Report | None = None) -> dict[str, Any]:
        async with self._upstream.reached() as http:
            return await ask(http, f"/mcp?toolsets={quote(self._toolsets)}", method, params, report)

    async def _list_tools(self, context: Context, params: object) -> mcp.ListToolsResult:
        with as_protocol_error():
            if self._upstream.is_local and not self._upstream.is_up:
                # A client would give up before a first start has ended.
                tools = await asyncio.to_thread(_own_tools, self._backend, self._toolsets)
            else:
                tools = mcp.ListToolsResult.model_validate(await self._ask("tools/list", {})).tools
        return mcp.ListToolsResult(tools=[_as_bridged(tool) for tool in tools])

    async def _call_tool(self, context: Context, params: mcp.CallToolRequestParams) -> mcp.CallToolResult:
        arguments = dict(params.arguments or {})
        given = arguments.pop("session_id", None)
        try:
            result = await self._forward(context, params.name, arguments, given)
        except Exception as error:
            result = tool_failure(context, error)
        if result.is_error and result.structured_content["code"] == "SESSION_NOT_FOUND" and not given:
            # It was deleted, so the next call begins another.
            self._session_id = None
        return result

    async def _forward(
        self, context: Context, name: str, arguments: dict[str, Any], given_session: object
    ) -> mcp.CallToolResult:
        async with self._upstream.reached():
            session_id = str(given_session or await self._own_session())
            arguments, uploads = await self._files.upload_named(session_id, arguments)
        if name == "upload_file" and uploads and len(arguments) == 1:
            return tool_result(context, uploads[0] | {"session_id": session_id})
        call = {"name": name, "arguments": arguments | {"session_id": session_id}}
        report = context.session.report_progress if wants_progress(context) else None
        result = mcp.CallToolResult.model_validate(await self._ask("tools/call", call, report))
        return tool_result(context, result.structured_content, result.content[1:])

    async def _own_session(self) -> str:
        async with self._turn:
            if self._session_id is None:
                created = await self._upstream.http.post("/sessions", json={"title": "graphray mcp"})
                self._session_id = answer_of(created)["session_id"]
            return self._session_id

    async def _list_resources(
        self, context: Context, params: mcp.PaginatedRequestParams | None
    ) -> mcp.ListResourcesResult:
        if self._session_id is None:
            return mcp.ListResourcesResult(resources=[])
        with as_protocol_error():
            answer = await self._ask("resources/list", {"cursor": params.cursor if params else None})
        page = mcp.ListResourcesResult.model_validate(answer)
        own = [resource for resource in page.resources if f"/{self._session_id}/" in resource.uri]
        return mcp.ListResourcesResult(resources=own, next_cursor=page.next_cursor)

    async def _read_resource(
        self, context: Context, params: mcp.ReadResourceRequestParams
    ) -> mcp.ReadResourceResult:
        with as_protocol_error():
            answer = await self._ask("resources/read", {"uri": params.uri})
        return mcp.ReadResourceResult(contents=mcp.ReadResourceResult.model_validate(answer).contents)


def _own_tools(backend: str, toolsets: str) -> list[mcp.Tool]:
    with uncollected():
        from runtime.tools.catalog import catalog_for, listed
        from runtime.tools.toolsets import in_toolsets
        from serve_app.mcp.listing import describe

        return [describe(tool) for tool in in_toolsets(listed(catalog_for(backend)), toolsets)]


def _as_bridged(tool: mcp.Tool) -> mcp.Tool:
    """It needs no session, and takes paths."""
    properties = {
        name: field | {"description": f"A local path will do. {field.get('description', '')}".strip()}
        if names_files(name)
        else field
        for name, field in tool.input_schema["properties"].items()
        if name != "session_id"
    }
    required = [name for name in tool.input_schema.get("required", []) if name != "session_id"]
    schema = tool.input_schema | {"properties": properties, "required": required}
    return tool.model_copy(update={"input_schema": schema})
