"""The tools of outside MCP servers. Each call has a connection of its own, so no two users share one."""

import asyncio
import os
import re
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any, NamedTuple

import httpx2
import orjson
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp_types import INVALID_PARAMS, METHOD_NOT_FOUND, CallToolResult, TextContent

from graph_kernels.errors import CodedError, quoted
from runtime.config import Settings
from runtime.ids import digest
from runtime.outbound import UNCOMPRESSED, Outbound, at_most
from runtime.registry.definitions import SEPARATOR
from runtime.registry.resolution import ResolvedAgent, ResolvedServer
from runtime.replies import Reply, not_found
from runtime.sealing import unseal
from runtime.telemetry import log
from runtime.tenancy.scope import Scope

MAX_LISTING_BYTES = 512 * 1024
MAX_REPLY_BYTES = 16 * 1024
MAX_RESPONSE_BYTES = 4 * 2**20

_CONNECT_SECONDS = 30
_LISTING_KEPT_SECONDS = 60
_MOST_LISTINGS = 256
# What the model vendors accept as a tool's name.
_LONGEST_NAME = 64
_UNUSABLE = re.compile(r"[^A-Za-z0-9_-]")


class OutsideTool(NamedTuple):
    # `<server>__<tool>`
    name: str
    description: str
    input_schema: dict[str, Any]
    # Before the agent's own `approval`.
    needs_approval: bool
    remote_name: str


Listing = list[OutsideTool] | CodedError


class OutsideTools:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._outbound = Outbound(settings.allowed_outbound_hosts)
        self._listings: dict[tuple[str, str], tuple[float, asyncio.Task[Listing]]] = {}

    async def list(self, scope: Scope, resolved: ResolvedAgent) -> list[OutsideTool]:
        """A server that does not answer is left out. A call to one of its tools says why."""
        listings = await asyncio.gather(*(self.listing(scope, server) for server in resolved.outside_servers))
        found = (tool for listing in listings if not isinstance(listing, CodedError) for tool in listing)
        return [tool for tool in found if resolved.allows(tool.name)]

    async def call(
        self, scope: Scope, resolved: ResolvedAgent, name: str, arguments: dict[str, Any]
    ) -> Reply:
        server = next((s for s in resolved.outside_servers if name.startswith(s.name + SEPARATOR)), None)
        listing = await self.listing(scope, server) if server and resolved.allows(name) else []
        if isinstance(listing, CodedError):
            return Reply.failure(listing)
        tool = next((tool for tool in listing if tool.name == name), None)
        if server is None or tool is None:
            return Reply.failure(not_found("tool", name))
        was_sent, reply = False, None
        try:
            async with asyncio.timeout(_CONNECT_SECONDS) as deadline, self._connected(server) as client:
                deadline.reschedule(asyncio.get_running_loop().time() + server.server.timeout_seconds)
                was_sent = True
                reply = _reply(await client.call_tool(tool.remote_name, arguments))
        except Exception as error:
            # An answer stands even if the connection then fails to close.
            reply = reply or Reply.failure(_failure(server, error, was_sent))
        return reply

    async def listing(self, scope: Scope, server: ResolvedServer) -> Listing:
        """Turns that begin together share one request, and a failure is not remembered."""
        key, now = (scope.tenant, digest(server.model_dump())), time.monotonic()
        expires_at, task = self._listings.get(key, (0, None))
        if task is None or now > expires_at or (task.done() and isinstance(task.result(), CodedError)):
            if len(self._listings) >= _MOST_LISTINGS:
                self._listings.clear()
            task = asyncio.create_task(self._fetch_listing(server))
            self._listings[key] = (now + _LISTING_KEPT_SECONDS, task)
        return await asyncio.shield(task)

    async def _fetch_listing(self, server: ResolvedServer) -> Listing:
        try:
            async with asyncio.timeout(_CONNECT_SECONDS), self._connected(server) as client:
                return await _all_pages(client, server)
        except Exception as error:
            log("tool server failed", server=server.name, cause=type(_cause(error)).__name__)
            return _failure(server, error, was_sent=False)

    @asynccontextmanager
    async def _connected(self, resolved: ResolvedServer) -> AsyncIterator[Client]:
        server = resolved.server
        secrets = unseal(self._settings, resolved.sealed) if resolved.sealed else {}
        async with AsyncExitStack() as stack:
            if server.command and resolved.is_trusted:
                started = StdioServerParameters(
                    command=server.command, args=server.args, env=secrets.get("env")
                )
                # What it prints may hold its secrets.
                transport = stdio_client(started, stack.enter_context(open(os.devnull, "w")))  # noqa: ASYNC230, PTH123, SIM115
            else:
                http = httpx2.AsyncClient(
                    transport=None if resolved.is_trusted else self._outbound.transport(),
                    headers={**secrets.get("headers", {}), **UNCOMPRESSED},
                    timeout=None,
                    event_hooks={"response": [at_most(MAX_RESPONSE_BYTES)]},
                )
                transport = streamable_http_client(
                    server.url or "", http_client=await stack.enter_async_context(http)
                )
            # A result is not checked against the server's own schema, whose patterns could run without end.
            yield await stack.enter_async_context(Client(transport, cache=None, validate_tool_results=False))


async def _all_pages(client: Client, server: ResolvedServer) -> list[OutsideTool]:
    tools, size, cursor = {}, 0, None
    while True:
        page = await client.list_tools(cursor=cursor)
        for tool in page.tools:
            described = (_exposed_name(server, tool.name), tool.description or "", tool.input_schema)
            is_destructive = bool(tool.annotations and tool.annotations.destructive_hint)
            needs_approval = server.server.needs_approval or is_destructive
            tools[tool.name] = OutsideTool(*described, needs_approval, tool.name)
            size += len(orjson.dumps((described, tool.name)))
        if size > MAX_LISTING_BYTES:
            raise CodedError(
                "LIMIT_EXCEEDED", f"A server's list of tools has at most {MAX_LISTING_BYTES:,} bytes."
            )
        if not (cursor := page.next_cursor):
            return list(tools.values())


def _exposed_name(server: ResolvedServer, remote_name: str) -> str:
    name = f"{server.name}{SEPARATOR}{remote_name}"
    if len(name) <= _LONGEST_NAME and not _UNUSABLE.search(name):
        return name
    return f"{_UNUSABLE.sub('_', name)[: _LONGEST_NAME - 7]}_{digest(remote_name)[:6]}"


def _reply(result: CallToolResult) -> Reply:
    parts = [
        part.text if isinstance(part, TextContent) else f"[{part.type} left out]" for part in result.content
    ]
    data = orjson.dumps(result.structured_content)
    text = "\n".join(parts).encode(errors="replace") or (b"" if data == b"null" else data)
    content = text[:MAX_REPLY_BYTES].decode(errors="ignore")
    if result.is_error:
        return Reply.failure(
            CodedError("OUTSIDE_TOOL_FAILED", content or "The tool failed, and gave no reason.")
        )
    fits = len(text) + len(data) <= MAX_REPLY_BYTES
    fields = {"content": content, "data": result.structured_content if fits else None}
    return Reply(200, orjson.dumps({"success": True, **fields, "truncated": len(text) > MAX_REPLY_BYTES}))


def _cause(error: BaseException) -> BaseException:
    return _cause(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


def _failure(server: ResolvedServer, error: Exception, was_sent: bool) -> CodedError:
    cause, who = _cause(error), f"The tool server {quoted(server.name)}"
    # Other errors' own words may hold the URL or the command.
    why = quoted(cause.message, 300) if isinstance(cause, MCPError | CodedError) else type(cause).__name__
    if not was_sent:
        unavailable = CodedError("TOOL_SERVER_UNAVAILABLE", f"{who} cannot be used: {why}.")
        return cause if isinstance(cause, CodedError) else unavailable
    if isinstance(cause, MCPError) and cause.code in (INVALID_PARAMS, METHOD_NOT_FOUND):
        return CodedError("OUTSIDE_TOOL_FAILED", f"{who} refused the call: {why}.")
    return CodedError(
        "OUTCOME_UNKNOWN", f"{who} gave no usable answer: {why}. The call may have taken effect."
    )
