"""The tools over MCP. It is stateless, so any replica serves any request."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

import mcp_types as mcp
from mcp.server.caching import CacheHint
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecuritySettings
from starlette.requests import Request
from starlette.types import Receive, Scope, Send

from runtime.tools.catalog import Catalog, find_tool, listed
from runtime.tools.guide import CITING, TOOL_GUIDE
from runtime.tools.toolsets import in_toolsets
from serve_app.backend import Backend
from serve_app.guard import MAX_JSON_BYTES
from serve_app.http.wire import caller_of, replaying
from serve_app.mcp import resources
from serve_app.mcp.calls import Calls
from serve_app.mcp.content import Context, as_protocol_error, list_templates, tool_failure, tool_result
from serve_app.mcp.listing import describe
from serve_app.mcp.prompts import get_prompt, list_prompts

_INSTRUCTIONS = (
    "Load a graph with load_graph, or with upload_file and load_graph_from_upload, and pass that reply's "
    f"session_id to every later call. Where it is optional, leaving it out makes a new session. "
    f"{CITING}\n{TOOL_GUIDE}"
)
# These change only with a release or a setting.
_LASTING = CacheHint(ttl_ms=300_000)


class McpEndpoint:
    """Answers in plain JSON, unless the client asks for progress."""

    def __init__(self, backend: Backend) -> None:
        server = _Adapter(backend).server()
        self._catalog = backend.tools.catalog
        self._plain, self._streaming = (
            StreamableHTTPSessionManager(
                server,
                json_response=is_plain,
                json_cancel_on_disconnect=is_plain,
                stateless=True,
                # The guard has checked Host and Origin, as it does for every route.
                security_settings=TransportSecuritySettings(enable_dns_rebinding_protection=False),
                max_request_body_size=MAX_JSON_BYTES,
            )
            for is_plain in (True, False)
        )

    @asynccontextmanager
    async def run(self) -> AsyncIterator[None]:
        async with self._plain.run(), self._streaming.run():
            yield

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        scope["graphray.tools"] = self._chosen(",".join(request.query_params.getlist("toolsets")))
        body = await request.body()
        streams = b'"progressToken"' in body and "text/event-stream" in request.headers.get("accept", "")
        await (self._streaming if streams else self._plain).asgi_app(scope, replaying(body, receive), send)

    def _chosen(self, toolsets: str) -> Catalog:
        if not toolsets:
            return self._catalog
        return {tool.name: tool for tool in in_toolsets(listed(self._catalog), toolsets)}


class _Adapter:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._calls = Calls(backend)
        self._described: dict[str, mcp.Tool] = {}

    def server(self) -> Server[Any]:
        return Server(
            "graphray",
            version=version("graphray"),
            instructions=_INSTRUCTIONS,
            cache_hints={
                "server/discover": _LASTING,
                "tools/list": _LASTING,
                "prompts/list": _LASTING,
                "resources/templates/list": _LASTING,
            },
            # No argument is mirrored in a header. Without this, each call would list the tools to find out.
            get_tool_input_schema=lambda name: None,
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
            on_list_prompts=list_prompts,
            on_get_prompt=get_prompt,
            on_list_resources=self._list_resources,
            on_list_resource_templates=list_templates,
            on_read_resource=self._read_resource,
        )

    async def _list_tools(self, context: Context, params: object) -> mcp.ListToolsResult:
        tools = listed(_request(context).scope["graphray.tools"])
        self._described |= {tool.name: describe(tool) for tool in tools if tool.name not in self._described}
        return mcp.ListToolsResult(tools=[self._described[tool.name] for tool in tools])

    async def _call_tool(self, context: Context, params: mcp.CallToolRequestParams) -> mcp.CallToolResult:
        request = _request(context)
        try:
            tool = find_tool(request.scope["graphray.tools"], params.name)
            arguments = dict(params.arguments or {})
            session, reply = await self._calls.call(context, caller_of(request).scope, tool, arguments)
            fields = reply.json()
            if tool.starts_session and not reply.failed:
                fields["session_id"] = session.id
            attached = await resources.attachments(self._backend, session, reply.body, fields)
            return tool_result(context, fields, attached)
        except Exception as error:
            return tool_failure(context, error)

    async def _list_resources(
        self, context: Context, params: mcp.PaginatedRequestParams | None
    ) -> mcp.ListResourcesResult:
        with as_protocol_error():
            scope = caller_of(_request(context)).scope
            return await resources.list_resources(self._backend, scope, params.cursor if params else None)

    async def _read_resource(
        self, context: Context, params: mcp.ReadResourceRequestParams
    ) -> mcp.ReadResourceResult:
        with as_protocol_error(uri=params.uri):
            return await resources.read_resource(
                self._backend, caller_of(_request(context)).scope, params.uri
            )


def _request(context: Context) -> Request:
    assert isinstance(context.request, Request)
    return context.request
