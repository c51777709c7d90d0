"""An MCP server that is not ours. Run as a script, it speaks on stdio."""

import asyncio
import os

from mcp.server import MCPServer
from mcp.types import ToolAnnotations

server = MCPServer("outside", log_level="CRITICAL")
calls = []


@server.tool()
def add(a: int, b: int) -> int:
    """Adds."""
    return a + b


@server.tool(name="text.repeat", structured_output=False)
def repeat(times: int) -> str:
    return "é" * times


@server.tool(annotations=ToolAnnotations(destructive_hint=True))
def variables() -> str:
    return repr(dict(os.environ))


@server.tool()
async def stall() -> str:
    calls.append("stall")
    await asyncio.sleep(1000)
    return "late"


if __name__ == "__main__":
    server.run()
