"""The tools of the NebulaGraph backend: a version is copied there, and questioned there."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np
import orjson
from pydantic import BaseModel, Field

from graph_kernels.errors import CodedError
from graph_kernels.graph.container import Graph
from graph_kernels.graph.names import find_node
from graph_kernels.graph.projection import Direction, Projection
from graph_kernels.tables import Table
from runtime.nebula import spaces
from runtime.nebula.copies import Copy, snapshots_copied
from runtime.nebula.regions import Limit, Region
from runtime.sessions.manifest import Manifest
from runtime.tools.algorithms.paths import PATH_BYTES, ROW_BYTES, described_path
from runtime.tools.analysis import Analysed
from runtime.tools.context import Context
from runtime.tools.declaration import GRAPH, Arguments, Cost, Estimate, Result, tool
from runtime.tools.evidence import Evidenced
from runtime.tools.fields import GraphVersion, Node, Whole
from runtime.tools.lookups import PROPERTY_BYTES, NodeArguments, NodeInfo, Shown
from runtime.tools.paging import Paged, Row, table_page

if TYPE_CHECKING:
    from graph_kernels.algorithms.shortest_paths import Path
    from runtime.nebula.connection import Nebula

_COPIES = "nebula"
# A first sync waits for its space, which is too long for the lane of small jobs.
_SYNC_ESTIMATE = Estimate(work=10**7)
_NOT_PROVEN = "The search was bounded, so what it did not find may exist all the same."

_declared: dict[str, Any] = {"listed": False, "backend": "nebula"}
_query_tool = tool(Cost.TASK, reads=(GRAPH, _COPIES), **_declared)


@contextmanager
def _connected(context: Context) -> Iterator[tuple["Nebula", str]]:
    """With the name of the caller's space."""
    from runtime.nebula.connection import connected

    database, scope = context.store
    with database.transaction(writes=False) as connection:
        space = spaces.space_of(spaces.store_id(connection), scope.tenant)
    with connected(context.settings) as nebula:
        yield nebula, space


@contextmanager
def _synced(context: Context, number: int | None) -> Iterator[Copy]:
    """The caller's own manifest names the copy, so no argument can reach another session's."""
    version = context.manifest.version(number)
    with _connected(context) as (nebula, space):
        copy = Copy(nebula, version.snapshot_id)
        if not (spaces.enter(nebula, space) and copy.is_whole()):
            message = f"Version {version.graph_version} is not in NebulaGraph. Call nebula_sync_graph."
            raise CodedError("NEBULA_NOT_SYNCED", message)
        yield copy


class NoArguments(Arguments):
    pass


class Status(Result):
    connected: bool
    problem: str | None = None
    space: str | None = None
    synced_versions: list[int] = []  # noqa: RUF012
    max_materialize_nodes: int
    max_materialize_edges: int


@_query_tool
def nebula_status(context: Context, arguments: NoArguments) -> Status:
    """Whether NebulaGraph answers, which of this session's versions it holds, and the limits."""
    settings, versions = context.settings, context.manifest.versions
    limits: Row = {
        "max_materialize_nodes": settings.nebula_max_materialize_nodes,
        "max_materialize_edges": settings.nebula_max_materialize_edges,
    }
    try:
        with _connected(context) as (nebula, space):
            copied = set(snapshots_copied(nebula)) if spaces.enter(nebula, space) else set()
            synced = [
                number
                for number, version in sorted(versions.items())
                if version.snapshot_id in copied and Copy(nebula, version.snapshot_id).is_whole()
            ]
    except CodedError as error:
        return Status(connected=False, problem=error.message, **limits)
    return Status(connected=True, space=space, synced_versions=synced, **limits)


class SyncArguments(Arguments):
    graph_version: GraphVersion = None


class Synced(Evidenced):
    graph_version: int
    num_nodes: int
    num_edges: int
    space: str
    vertex_id_prefix: str = Field(description="Of this version's vertices, for queries of your own.")
    already_synced: bool


def _sync_estimate(arguments: SyncArguments, manifest: Manifest) -> Estimate:
    manifest.version(arguments.graph_version)
    return _SYNC_ESTIMATE


@tool(Cost.TASK, reads=(GRAPH,), writes=(_COPIES,), estimate=_sync_estimate, **_declared)
def nebula_sync_graph(context: Context, arguments: SyncArguments) -> Synced:
    """Copies a version into NebulaGraph, where the other nebula tools question it."""
    version = context.manifest.version(arguments.graph_version)
    graph = context.graph(version.graph_version)
    with _connected(context) as (nebula, space):
        context.report(0, "Preparing the space")
        spaces.prepare(nebula, space, context.settings)
        copy = Copy(nebula, version.snapshot_id)
        if not (already_synced := copy.is_whole(spaces.TRIES)):
            copy.write(graph, lambda share: context.report(share, "Writing to NebulaGraph"))
    return Synced(
        graph_version=version.graph_version,
        num_nodes=graph.num_nodes,
        num_edges=graph.num_edges,
        space=space,
        vertex_id_prefix=f"{version.snapshot_id}:",
        already_synced=already_synced,
        evidence=context.evidence(graph, version.graph_version),
    )


@_query_tool
def nebula_get_node_info(context: Context, arguments: NodeArguments) -> NodeInfo:
    """One node's degree, type and properties, from NebulaGraph."""
    graph, shown = context.graph(arguments.graph_version), Shown(arguments)
    node = find_node(graph, arguments.node)
    with _synced(context, arguments.graph_version) as copy:
        if (stored := copy.node(node)) is None:
            raise CodedError("NEBULA_FAILED", "The node's vertex was deleted from NebulaGraph.")
        leaving, arriving = copy.degree(node, "out"), copy.degree(node, "in")
        num_neighbors = copy.num_neighbors(node)
    return NodeInfo(
        node=shown.value(arguments.node),
        degree=leaving + arriving,
        in_degree=arriving if graph.is_directed else None,
        out_degree=leaving if graph.is_directed else None,
        num_neighbors=num_neighbors,
        type=shown.value(stored.type),
        label=stored.label and shown.value(orjson.loads(stored.label)),
        text=shown.value(stored.text),
        properties=shown.mapping(orjson.loads(stored.properties), PROPERTY_BYTES),
        evidence=context.evidence(graph, arguments.graph_version, *shown.notes),
    )


class Materialized(BaseModel):
    hops: int = Field(description="Everything within this many hops of the start was searched.")
    num_nodes: int = Field(0, description="Fetched from the database.")
    num_edges: int = 0
    limited_by: Limit | None = None

    @classmethod
    def of(cls, region: Region) -> "Materialized":
        sizes = {"num_nodes": len(region.distances), "num_edges": len(region.links)}
        return cls(hops=region.hops, limited_by=region.limited_by, **sizes)


class Covered(Analysed):
    materialized_scope: Materialized
    complete_for_query: bool = Field(description="Whether the whole graph would give the same answer.")


class _SearchArguments(Paged):
    graph_version: GraphVersion = None


def _region(context: Context, copy: Copy, start: int, direction: Direction) -> Region:
    limits = context.settings.nebula_max_materialize_nodes, context.settings.nebula_max_materialize_edges
    return Region(copy, start, direction, *limits)


def _covered(
    context: Context,
    arguments: _SearchArguments,
    table: Table,
    scope: Materialized,
    is_complete: bool,
    facts: Row,
    **paging: Any,
) -> Row:
    number = arguments.graph_version
    notes = [] if is_complete else [_NOT_PROVEN]
    if scope.limited_by and not is_complete:
        setting = f"GRAPHRAY_NEBULA_{scope.limited_by.replace('_', '_materialize_').upper()}"
        notes.append(f"It reached {setting}. The tools without 'nebula_' have no such limit.")
    bounds = {} if is_complete else {"exactness": "bounded", "scope": f"all within {scope.hops} hops"}
    evidence = context.evidence(context.graph(number), number, *notes, **facts | bounds)
    return {
        **table_page(context, table, arguments, **paging),
        "result_id": context.stage_table(table, evidence),
        "materialized_scope": scope,
        "complete_for_query": is_complete,
        "evidence": evidence,
    }


class NeighborArguments(_SearchArguments):
    node: Node
    direction: Direction = "both"
    hops: Whole = Field(1, ge=1, le=100)


@_query_tool
def nebula_get_neighbors(context: Context, arguments: NeighborArguments) -> Covered:
    """The nodes within `hops` of a node, from NebulaGraph. Bounded: check complete_for_query."""
    graph = context.graph(arguments.graph_version)
    node = find_node(graph, arguments.node)
    with _synced(context, arguments.graph_version) as copy:
        region = _region(context, copy, node, arguments.direction if graph.is_directed else "both")
        while region.can_grow(arguments.hops):
            region.grow()
    nodes, hops = region.nodes, np.fromiter(region.distances.values(), np.int64)
    # A self-loop makes a node its own neighbour.
    hops[0] = any(link.source == link.target == node for link in region.links.values())
    order = np.lexsort((nodes, hops))[0 if hops[0] else 1 :]
    table = Table(graph.names, {"node": nodes[order], "hops": hops[order]})
    facts = {"parallel_edges": "simple", "scope": f"within {arguments.hops} hops, {arguments.direction}"}
    scope = Materialized.of(region)
    return Covered(**_covered(context, arguments, table, scope, not region.limited_by, facts))


class PathArguments(_SearchArguments):
    source: Node
    target: Node
    direction: Direction = "out"
    use_weight: bool = True
    max_hops: Whole = Field(10, ge=1, le=100, description="How far from `source` to search.")


class CoveredPath(Covered):
    found: bool
    path: list[str] = []  # noqa: RUF012
    path_truncated: bool = False
    value: float | None = Field(None, description="The path's cost.")
    hop_count: int | None = None
    target_in_scope: bool


@_query_tool
def nebula_shortest_path(context: Context, arguments: PathArguments) -> CoveredPath:
    """The cheapest route, from NebulaGraph. Weights are costs. Unless complete_for_query, a cheaper
    route may exist, and finding none proves nothing."""
    from graph_kernels.algorithms.shortest_paths import Path

    graph = context.graph(arguments.graph_version)
    source, target = find_node(graph, arguments.source), find_node(graph, arguments.target)
    direction = arguments.direction if graph.is_directed else "both"
    is_weighted = arguments.use_weight and graph.weights is not None
    with _synced(context, arguments.graph_version) as copy:
        if is_weighted:
            region = _region(context, copy, source, direction)
            path, is_complete = _cheapest(graph, region, target, direction, arguments.max_hops)
            scope = Materialized.of(region)
        else:
            nodes = copy.fewest_hops(source, target, direction, arguments.max_hops)
            path = Path(np.array(nodes, np.uint32), np.arange(float(len(nodes))))
            scope, is_complete = Materialized(hops=arguments.max_hops), bool(nodes)
    facts = {
        "direction": "undirected" if direction == "both" else "directed",
        "weights": "cost" if is_weighted else "none",
        "parallel_edges": "min",
    }
    table, found = Table(graph.names, {"node": path.nodes, "value": path.costs}), len(path.nodes) > 0
    return CoveredPath(
        **described_path(graph, arguments, path, PATH_BYTES) if found else {"found": False},
        target_in_scope=found,
        **_covered(context, arguments, table, scope, is_complete, facts, max_bytes=ROW_BYTES),
    )


def _cheapest(
    whole: Graph, region: Region, target: int, direction: Direction, max_hops: int
) -> tuple["Path", bool]:
    """Grows the region until no way out of it can be cheaper than its best path, and says if it got there."""
    from graph_kernels.algorithms.shortest_paths import Path, costs_from, path_between

    projection = Projection(direction, "min", weighted=True)
    has_negative = whole.weights is not None and whole.weights.min(initial=0) < 0
    best = Path(np.empty(0, np.uint32), np.empty(0))
    while region.can_grow(max_hops):
        region.grow()
        if target not in region.distances:
            continue
        graph, nodes = region.as_graph(whole), region.nodes
        path = path_between(graph, projection, 0, int(np.argmax(nodes == target)))
        assert path
        best = Path(nodes[path.nodes], path.costs)
        if not has_negative:
            ways_out = costs_from(graph, projection, 0)[region.num_expanded :]
            if path.costs[-1] <= ways_out.min(initial=np.inf):
                return best, True
    return best, region.is_closed
