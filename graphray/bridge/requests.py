"""One MCP request to the server. The SDK's client would hide why a key or a host was refused."""

from collections.abc import Awaitable, Callable
from typing import Any

import httpx2
import mcp_types as mcp
import orjson
from mcp import MCPError
from mcp.shared.inbound import encode_header_value
from mcp_types.version import LATEST_MODERN_VERSION

from graph_kernels.errors import CodedError

Report = Callable[[float, float | None, str | None], Awaitable[None]]


def answer_of(response: httpx2.Response) -> dict[str, Any]:
    if not response.headers.get("content-type", "").startswith("application/json"):
        raise CodedError("UNAVAILABLE", f"{response.url} answered {response.status_code}, and not in JSON.")
    fields: dict[str, Any] = response.json()
    if fields.get("success") is False:
        raise CodedError(fields["code"], fields["error"])
    return fields


async def ask(
    http: httpx2.AsyncClient, path: str, method: str, params: dict[str, Any], report: Report | None = None
) -> dict[str, Any]:
    """Cancelling this closes the response, which cancels the call."""
    headers = {
        "Accept": "application/json, text/event-stream",
        "MCP-Protocol-Version": LATEST_MODERN_VERSION,
        "Mcp-Method": method,
    }
    if name := params.get("name") or params.get("uri"):
        headers["Mcp-Name"] = encode_header_value(name)
    meta = {mcp.PROTOCOL_VERSION_META_KEY: LATEST_MODERN_VERSION, mcp.CLIENT_CAPABILITIES_META_KEY: {}}
    params = params | {"_meta": meta | ({"progressToken": 1} if report else {})}
    request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    async with http.stream("POST", path, json=request, headers=headers) as response:
        if not response.headers.get("content-type", "").startswith("text/event-stream"):
            await response.aread()
            return _result(answer_of(response))
        async for event in httpx2.EventSource(response, max_event_size=None):
            message = orjson.loads(event.data)
            if "id" in message:
                return _result(message)
            if report and message["method"] == "notifications/progress":
                await report(*map(message["params"].get, ("progress", "total", "message")))
    raise httpx2.ReadError("the reply was cut short")


def _result(message: dict[str, Any]) -> dict[str, Any]:
    if "error" in message:
        raise MCPError(**message["error"])
    result: dict[str, Any] = message["result"]
    return result
