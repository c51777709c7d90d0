"""The tools over MCP. It is stateless, so any replica serves any request."""

from importlib.metadata import version
from typing import Any

import mcp_types as mcp
import orjson
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecuritySettings

from graph_kernels.errors import CodedError
from runtime.calls import CallOptions
from runtime.faults import explain
from runtime.replies import Reply, parse
from runtime.store import sessions
from runtime.tenancy.scope import SessionKey
from runtime.tools.catalog import find_tool, listed
from runtime.tools.declaration import Tool
from runtime.tools.guide import TOOL_GUIDE
from serve_app.backend import Backend
from serve_app.guard import MAX_JSON_BYTES
from serve_app.http.sessions import NewSession
from serve_app.http.wire import caller_of

_INSTRUCTIONS = (
    "Load a graph with load_graph, or with upload_file and load_graph_from_upload, and pass that reply's "
    "session_id to every later call. Cite an answer by its result_id and evidence. A reply that holds only a "
    "job_id is still running: wait for it with get_job_result.\n"
    f"{TOOL_GUIDE}"
)
_SESSION_ID = {"type": "string"}
_NEW_OR_SESSION_ID = {"type": "string", "description": "Left out: a new one."}


def mcp_transport(backend: Backend) -> StreamableHTTPSessionManager:
    adapter = _Adapter(backend)
    server = Server(
        "graphray",
        version=version("graphray"),
        instructions=_INSTRUCTIONS,
        get_tool_input_schema=lambda name: (
            adapter.tools[name].input_schema if name in adapter.tools else None
        ),
        on_list_tools=adapter.list_tools,
        on_call_tool=adapter.call_tool,
    )
    return StreamableHTTPSessionManager(
        server,
        json_response=True,
        stateless=True,
        # The guard has checked Host and Origin, as it does for every route.
        security_settings=TransportSecuritySettings(enable_dns_rebinding_protection=False),
        max_request_body_size=MAX_JSON_BYTES,
    )


def describe(tool: Tool) -> mcp.Tool:
    schema = tool.input_schema
    properties = {
        "session_id": _NEW_OR_SESSION_ID if tool.starts_session else _SESSION_ID,
        **schema["properties"],
    }
    required = [*([] if tool.starts_session else ["session_id"]), *schema.get("required", [])]
    return mcp.Tool(
        name=tool.name,
        description=tool.description,
        input_schema=schema | {"properties": properties, "required": required},
    )


class _Adapter:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self.tools = {tool.name: describe(tool) for tool in listed(backend.tools.catalog)}

    async def list_tools(self, context: ServerRequestContext[Any], params: object) -> mcp.ListToolsResult:
        return mcp.ListToolsResult(tools=list(self.tools.values()))

    async def call_tool(
        self, context: ServerRequestContext[Any], params: mcp.CallToolRequestParams
    ) -> mcp.CallToolResult:
        try:
            fields = await self._call(context, params.name, dict(params.arguments or {}))
        except Exception as error:
            fields = Reply.failure(explain(error)).json()
        text = mcp.TextContent(type="text", text=orjson.dumps(fields).decode())
        return mcp.CallToolResult(content=[text], structured_content=fields, is_error=not fields["success"])

    async def _call(
        self, context: ServerRequestContext[Any], name: str, arguments: dict[str, Any]
    ) -> dict[str, Any]:
        assert context.request
        backend, scope = self._backend, caller_of(context.request).scope
        tool = find_tool(backend.tools.catalog, name)
        session_id = arguments.pop("session_id", None)
        is_new = not session_id
        if is_new:
            if not tool.starts_session:
                message = "session_id is missing. Pass the one that load_graph or upload_file returned."
                raise CodedError("INVALID_ARGUMENT", message)
            parse(tool.arguments, arguments)
            session_id = (await backend.database.write(sessions.create, scope, **dict(NewSession()))).id
        session = SessionKey(scope, str(session_id))
        reply = await backend.tools.call(session, tool, arguments, CallOptions())
        if is_new and reply.failed:
            await backend.delete_session(session)
        return reply.json() | ({"session_id": session.id} if tool.starts_session and not reply.failed else {})
