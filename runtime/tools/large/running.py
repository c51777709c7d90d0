"""Any analysis as a background job on a named version, and what each promises."""

from bisect import bisect_left
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from graph_kernels.errors import CodedError, quoted
from graph_kernels.formats.signatures import STREAMED_FORMATS
from graph_kernels.graph.container import MAX_ELEMENTS
from runtime.replies import nearest_names, not_found, parse
from runtime.sessions.manifest import Manifest, Version
from runtime.tools.analysis import LONG_PATIENCE_SECONDS, AnalysisArguments
from runtime.tools.context import Context
from runtime.tools.declaration import GRAPH, Arguments, Cost, Estimate, Promise, Result, Tool, tool
from runtime.tools.fields import Whole
from runtime.tools.loading import STREAMED_ABOVE_BYTES
from runtime.tools.paging import Row

_EDGES_A_NODE = 10
# The sizes among which a method's limit is sought.
_SIZES = [
    digit * 10**power for power in range(1, 10) for digit in (1, 2, 5) if digit * 10**power < MAX_ELEMENTS
]


def _analyses() -> dict[str, Tool]:
    # The catalog imports this module.
    from runtime.tools.catalog import CATALOG, listed

    return {each.name: each for each in listed(CATALOG) if issubclass(each.arguments, AnalysisArguments)}


def _runnable(name: str) -> Tool:
    """An analysis, or a look-up that can be given a version."""
    from runtime.tools.catalog import CATALOG, listed

    tools = _analyses() | {
        each.name: each
        for each in listed(CATALOG)
        if each.cost is Cost.LOOKUP and "graph_version" in each.arguments.model_fields
    }
    if name not in tools:
        owners = [each.name for each in tools.values() if name in each.promises]
        way_out = f"It is a `method` of {owners[0]}." if owners else nearest_names(name, list(tools))
        raise CodedError("TOOL_NOT_FOUND", f"No analysis is called {quoted(name)}. {way_out}")
    return tools[name]


class RunArguments(Arguments):
    graph_version: Whole
    tool: str
    arguments: dict[str, Any] = Field({})

    def call(self) -> tuple[Tool, BaseModel]:
        inner = _runnable(self.tool)
        given = parse(inner.arguments, {**self.arguments, "graph_version": self.graph_version})
        if isinstance(given, AnalysisArguments):
            given.wait_longer()
        return inner, given

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.arguments.get("graph_version") not in (None, self.graph_version):
            raise ValueError("arguments names another graph_version")
        self.call()
        return self


class Ran(Result):
    """The fields are those of the tool that ran."""

    model_config = ConfigDict(extra="allow")


def _estimate(arguments: RunArguments, manifest: Manifest) -> Estimate:
    inner, given = arguments.call()
    return inner.estimate(given, manifest)


@tool(Cost.TASK, writes=(GRAPH,), delegate=RunArguments.call, background=True, estimate=_estimate, result=Ran)
def run_large_graph_algorithm(context: Context, arguments: RunArguments) -> Result:
    """Runs an analysis tool on a version as a background job, whose result is that tool's."""
    inner, given = arguments.call()
    result: Result = inner.function(context, given)
    return result


class CapabilityArguments(Arguments):
    tool: str | None = Field(None, description="Gives this tool's size limits too.")


class Capabilities(Result):
    exactness: dict[str, dict[str, str]] = Field(
        description="By tool and method. Where two are named, the evidence says which an answer is."
    )
    spread_by: dict[str, list[str]] = Field(description="The methods that split by source, and by partition.")
    max_edges: dict[str, int] = Field(
        description=f"By method: what default arguments admit here, at {_EDGES_A_NODE} edges a node."
    )
    limits: Row


@tool(Cost.TASK, starts_session=True)
def get_large_graph_capabilities(context: Context, arguments: CapabilityArguments) -> Capabilities:
    """Which methods are exact, approximate or bounded, which spread over a cluster, and the limits."""
    tools, settings = _analyses(), context.settings
    if arguments.tool is not None:
        if arguments.tool not in tools:
            raise not_found("tool", arguments.tool, nearest_names(arguments.tool, list(tools)))
        tools = {arguments.tool: tools[arguments.tool]}
    promises = {name: each.promises or {name: Promise()} for name, each in tools.items()}
    every = [(name, method, promise) for name in tools for method, promise in promises[name].items()]
    return Capabilities(
        exactness={
            name: {method: " or ".join(promise.exactness) for method, promise in promises[name].items()}
            for name in tools
        },
        spread_by={
            kind: [f"{name}.{method}" for name, method, promise in every if promise.splits_by == kind]
            for kind in ("source", "partition")
        },
        max_edges={
            method: _max_edges(tools[name], method, promise, settings.job_memory_bytes)
            for name, method, promise in (every if arguments.tool else ())
        },
        limits={
            "max_nodes": MAX_ELEMENTS,
            "max_edges": MAX_ELEMENTS,
            "job_memory_bytes": settings.job_memory_bytes,
            "deadline_seconds": settings.call_deadline_seconds,
            "refused_above_seconds_unless_strict": LONG_PATIENCE_SECONDS,
            "streamed_above_bytes": STREAMED_ABOVE_BYTES,
            "streamed_formats": STREAMED_FORMATS,
            "reads_uris": bool(settings.allowed_source_uris),
        },
    )


def _max_edges(analysis: Tool, method: str, promise: Promise, memory_bytes: int) -> int:
    arguments = analysis.arguments.model_construct(method=method)

    def is_refused(edges: int) -> bool:
        nodes = edges // _EDGES_A_NODE
        manifest = Manifest(active=1, versions={1: Version(1, "", None, "", nodes, edges, "directed", 0)})
        needed = analysis.estimate(arguments, manifest).memory_within(memory_bytes)
        return needed > memory_bytes or promise.seconds(nodes, edges, arguments) > LONG_PATIENCE_SECONDS

    return [0, *_SIZES][bisect_left(_SIZES, True, key=is_refused)]
