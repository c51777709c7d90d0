"""Making, listing, switching and discarding graph versions."""

from collections.abc import Iterable
from dataclasses import asdict

from pydantic import Field

from graph_kernels.errors import CodedError
from graph_kernels.graph.container import Graph
from runtime.sessions.manifest import Manifest, Version
from runtime.tools.analysis import graph_estimate
from runtime.tools.context import Context
from runtime.tools.declaration import GRAPH, Arguments, Cost, Result, tool
from runtime.tools.evidence import Evidenced
from runtime.tools.fields import Whole
from runtime.tools.paging import Paged, Row, page_of

_LISTING_BYTES = 7800


class ActiveGraph(Evidenced):
    graph_version: int
    num_nodes: int
    num_edges: int
    semantic_type: str


def active_graph(context: Context, graph: Graph, version: Version, *notes: str) -> Row:
    return {**asdict(version), "evidence": context.evidence(graph, version.graph_version, *notes)}


class VersionArguments(Arguments):
    graph_version: Whole


@tool(Cost.TASK, writes=(GRAPH,), needs_approval=True)
def clear_graph(context: Context, arguments: Arguments) -> ActiveGraph:
    """Makes an empty graph the active version. undo_graph brings the previous one back."""
    graph = Graph.empty()
    return ActiveGraph(**active_graph(context, graph, context.stage_version(graph, "clear_graph")))


@tool(Cost.TASK, writes=(GRAPH,), estimate=graph_estimate)
def to_undirected(context: Context, arguments: Arguments) -> ActiveGraph:
    """Makes an undirected version of the active graph. If every edge has an equal mirror, each pair becomes
    one edge; otherwise all are kept, and reciprocal edges become parallel edges."""
    from graph_kernels.graph import transforms

    graph = transforms.to_undirected(context.graph())
    return ActiveGraph(**active_graph(context, graph, context.stage_version(graph, "to_undirected")))


@tool(Cost.MANIFEST, writes=(GRAPH,))
def undo_graph(context: Context, arguments: Arguments) -> ActiveGraph:
    """Goes back to the version that was active when the active one was made. The undone version is kept."""
    version = context.manifest.version()
    if version.parent is None:
        raise CodedError("NOTHING_TO_UNDO", f"No version came before version {version.graph_version}.")
    if version.parent not in context.manifest.versions:
        message = f"The previous version, {version.parent}, is no longer kept. See list_graph_versions."
        raise CodedError("NOTHING_TO_UNDO", message)
    return _activate(context, version.parent)


@tool(Cost.MANIFEST, writes=(GRAPH,))
def load_graph_version(context: Context, arguments: VersionArguments) -> ActiveGraph:
    """Makes a kept version the active one, under its own number."""
    return _activate(context, arguments.graph_version)


def _activate(context: Context, number: int) -> ActiveGraph:
    context.changes.activate = number
    return ActiveGraph(**active_graph(context, context.graph(number), context.manifest.version(number)))


class Discarded(Result):
    discarded_version: int
    graph_version: int | None = Field(description="The active version.")


@tool(Cost.MANIFEST, writes=(GRAPH,), needs_approval=True)
def discard_graph_version(context: Context, arguments: VersionArguments) -> Discarded:
    """Deletes a version for good. It must not be active or in use. Results computed from it are kept."""
    context.changes.discard = context.manifest.version(arguments.graph_version).graph_version
    return Discarded(discarded_version=arguments.graph_version, graph_version=context.manifest.active)


class ListingArguments(Paged):
    limit: Whole = 50
    offset: Whole = 0


class Versions(Result):
    graph_version: int | None = Field(description="The active version.")
    rows: list[Row]
    total: int
    truncated: bool


@tool(Cost.LOOKUP, reads=(GRAPH,))
def list_graph_versions(context: Context, arguments: ListingArguments) -> Versions:
    """The kept versions, oldest first, each with its parent, size and the tool that made it."""
    return versions_page(context.manifest, context.manifest.versions.values(), arguments)


def versions_page(manifest: Manifest, versions: Iterable[Version], arguments: ListingArguments) -> Versions:
    every = sorted(version.graph_version for version in versions)
    numbers = every[arguments.offset :][: arguments.page_size]
    fields = ("graph_version", "parent", "operation", "num_nodes", "num_edges")
    rows = [
        {
            **{name: getattr(manifest.versions[number], name) for name in fields},
            "active": number == manifest.active,
        }
        for number in numbers
    ]
    page = page_of(rows, len(every), arguments.offset, arguments, _LISTING_BYTES)
    return Versions(graph_version=manifest.active, **page)
