"""What a client offers its user as a command."""

import mcp_types as mcp

from runtime.replies import not_found
from serve_app.mcp.content import Context, as_protocol_error

_ANALYZE = mcp.Prompt(
    name="analyze_graph",
    description="Load a graph and answer a question about it, with evidence.",
    arguments=[
        mcp.PromptArgument(name="source", description="A file or a data set. Left out: the loaded graph."),
        mcp.PromptArgument(name="question", description="Left out: an overview."),
    ],
)
_OVERVIEW = "How is the graph connected, which nodes matter most, and what communities does it have?"
_METHOD = (
    "Call get_graph_info first, and settle what direction and weights mean here. Take every number from a "
    "tool's reply and cite its result_id. Say where the evidence calls an answer approximate or bounded."
)


async def list_prompts(context: Context, params: object) -> mcp.ListPromptsResult:
    return mcp.ListPromptsResult(prompts=[_ANALYZE])


async def get_prompt(context: Context, params: mcp.GetPromptRequestParams) -> mcp.GetPromptResult:
    with as_protocol_error():
        if params.name != _ANALYZE.name:
            raise not_found("prompt", params.name)
    given = params.arguments or {}
    loading = [f"Load {given['source']} with graphray."] if given.get("source") else []
    text = "\n\n".join([*loading, given.get("question") or _OVERVIEW, _METHOD])
    return mcp.GetPromptResult(messages=[mcp.PromptMessage(role="user", content=mcp.TextContent(text=text))])
