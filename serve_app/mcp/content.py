"""What the server and the stdio bridge both say. It imports little, since the bridge must start quickly."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import mcp_types as mcp
import orjson
from mcp import MCPError
from mcp.server.context import ServerRequestContext

from runtime.faults import explain
from runtime.replies import Reply

Context = ServerRequestContext[Any]

_FIRST_REVISION_WITH_LINKS = "2025-06-18"
_TEMPLATES = [
    mcp.ResourceTemplate(
        name="result",
        uri_template="graphray://sessions/{session_id}/results/{result_id}",
        description="The whole table of an analysis.",
        mime_type="application/json",
    ),
    mcp.ResourceTemplate(
        name="artifact",
        uri_template="graphray://sessions/{session_id}/artifacts/{artifact_id}",
        description="An export, report, picture or published file.",
    ),
]


async def list_templates(context: Context, params: object) -> mcp.ListResourceTemplatesResult:
    return mcp.ListResourceTemplatesResult(resource_templates=_TEMPLATES)


def wants_progress(context: Context) -> bool:
    return (context.meta or {}).get("progress_token") is not None


def tool_result(
    context: Context, fields: dict[str, Any], attached: Iterable[mcp.ContentBlock] = ()
) -> mcp.CallToolResult:
    knows_links = context.protocol_version >= _FIRST_REVISION_WITH_LINKS
    content = [
        mcp.TextContent(text=orjson.dumps(fields).decode()),
        *(block for block in attached if knows_links or not isinstance(block, mcp.ResourceLink)),
    ]
    return mcp.CallToolResult(content=content, structured_content=fields, is_error=not fields["success"])


def tool_failure(context: Context, error: Exception) -> mcp.CallToolResult:
    return tool_result(context, Reply.failure(explain(error)).json())


@contextmanager
def as_protocol_error(**about: str) -> Iterator[None]:
    try:
        yield
    except MCPError:
        raise
    except Exception as error:
        failure = explain(error)
        code = mcp.INTERNAL_ERROR if Reply.failure(failure).status >= 500 else mcp.INVALID_PARAMS
        raise MCPError(code, failure.message, {"code": failure.code, **about}) from None
