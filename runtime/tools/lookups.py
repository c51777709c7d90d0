"""Facts about the graph, a node or an edge."""

from typing import Any, Self

import numpy as np
from pydantic import BaseModel, Field, model_validator

from graph_kernels.arrays import Indices
from graph_kernels.graph import lookup
from graph_kernels.graph.container import Columns, Graph, SemanticType, StorageType
from graph_kernels.graph.names import find_node
from graph_kernels.graph.projection import Direction
from graph_kernels.graph.properties import property_type
from graph_kernels.tables import Table
from runtime.replies import not_found
from runtime.sessions.manifest import Manifest
from runtime.tools.analysis import graph_estimate
from runtime.tools.context import Context
from runtime.tools.declaration import GRAPH, Arguments, Cost, Estimate, tool
from runtime.tools.evidence import Evidenced
from runtime.tools.fields import GraphVersion, Node, Whole
from runtime.tools.paging import Page, Paged, Row, abridged, fitting, page_of, spend_on_rows, table_page

_SUMMARY_BYTES = 1200
PROPERTY_BYTES = 3000
_ABRIDGED = "Long or many values were cut; pass full=true for all of them."


def _estimate(arguments: Any, manifest: Manifest) -> Estimate:
    """For a look-up that goes to a worker: to scan a hub, search many hops, or compare every name."""
    version = manifest.version(arguments.graph_version)
    hops = min(getattr(arguments, "hops", 1), version.num_nodes)
    work = version.num_nodes + version.num_edges / (10 if hops == 1 else 1) + hops * lookup.COST_OF_A_HOP
    return Estimate(work, graph_estimate(arguments, manifest).memory_bytes // 4)


lookup_tool = tool(Cost.LOOKUP, reads=(GRAPH,), estimate=_estimate)


class GraphArguments(Arguments):
    graph_version: GraphVersion = None
    full: bool = Field(False, description="Show every value whole, however long the reply.")


class Shown:
    """Keeps a reply small unless the caller asked for all of it, and notes when something was cut."""

    def __init__(self, arguments: GraphArguments) -> None:
        self.is_full = arguments.full
        self.notes: set[str] = set()

    def value(self, value: Any) -> Any:
        shown = value if self.is_full else abridged(value)
        if shown is not value:
            self.notes.add(_ABRIDGED)
        return shown

    def mapping(self, values: Row, max_bytes: int) -> Row:
        if self.is_full or not values:
            return values
        items = fitting([(name, self.value(value)) for name, value in values.items()], max_bytes)
        if len(items) < len(values):
            self.notes.add(_ABRIDGED)
        return dict(items)

    def item(self, graph: Graph, data: Columns, properties: Columns, position: int) -> Row:
        described = {
            name: self.value(data[name][position].as_py())
            for name in ("type", "label", "text")
            if name in data
        }
        values = {name: column[position].as_py() for name, column in properties.items()}
        if graph.is_constructed:
            # Or every other table's columns would crowd out the row's own.
            values = {name: value for name, value in values.items() if value is not None}
        return {"type": None, **described, "properties": self.mapping(values, PROPERTY_BYTES)}


class Learning(BaseModel):
    num_node_features: int
    num_edge_features: int
    has_labels: bool
    masks: list[str]
    splits: list[str]


class Summary(BaseModel):
    node_types: dict[str, int] = Field(description="How many have each type, commonest first.")
    edge_types: dict[str, int]
    node_properties: dict[str, str] = Field(description="The type of each property.")
    edge_properties: dict[str, str]


def summary(context: Context, graph: Graph, shown: Shown) -> Row:
    summaries: Row = {}
    for kind, properties in (("node", graph.node_properties), ("edge", graph.edge_properties)):
        names, counts = lookup.type_counts(graph, kind)
        context.spend(len(names) * (50 if shown.is_full else 1))
        commonest = np.argsort(-counts, kind="stable")[: None if shown.is_full else _SUMMARY_BYTES]
        types = dict(zip(names.take(commonest).to_pylist(), counts[commonest].tolist(), strict=True))
        schema = {name: property_type(column.type) for name, column in properties.items()}
        summaries[f"{kind}_types"] = shown.mapping(types, _SUMMARY_BYTES)
        summaries[f"{kind}_properties"] = shown.mapping(schema, _SUMMARY_BYTES)
    return summaries


class GraphInfo(Summary, Evidenced):
    graph_version: int
    num_nodes: int
    num_edges: int
    num_edge_entries: int
    semantic_type: SemanticType
    storage_type: StorageType
    weighted: bool
    learning: Learning


@lookup_tool
def get_graph_info(context: Context, arguments: GraphArguments) -> GraphInfo:
    """The graph's size, direction, types and properties, and whether it has weights, features and labels.
    Call it first, to establish what an analysis would mean."""
    graph, shown = context.graph(arguments.graph_version), Shown(arguments)
    summaries = summary(context, graph, shown)
    return GraphInfo(
        graph_version=context.manifest.version(arguments.graph_version).graph_version,
        num_nodes=graph.num_nodes,
        num_edges=graph.num_edges,
        num_edge_entries=len(graph.sources),
        semantic_type=graph.semantic_type,
        storage_type=graph.storage_type,
        weighted=graph.weights is not None,
        learning=Learning(
            num_node_features=_num_features(graph.node_data),
            num_edge_features=_num_features(graph.edge_data),
            has_labels="label" in graph.node_data,
            masks=[name for name in graph.node_data if name.endswith("_mask")],
            splits=fitting(list(graph.splits), _SUMMARY_BYTES),
        ),
        evidence=context.evidence(graph, arguments.graph_version, *shown.notes),
        **summaries,
    )


def _num_features(data: Columns) -> int:
    return int(data["features"].type.list_size) if "features" in data else 0


class NodeArguments(GraphArguments):
    node: Node


class NodeInfo(Evidenced):
    node: str
    degree: int = Field(description="In plus out. Each parallel edge counts, and a self-loop counts twice.")
    in_degree: int | None = Field(description="Null on an undirected graph.")
    out_degree: int | None
    num_neighbors: int
    type: str | None
    label: Any = None
    text: str | None = None
    properties: Row


@lookup_tool
def get_node_info(context: Context, arguments: NodeArguments) -> NodeInfo:
    """One node's degree, number of distinct neighbours, type and properties."""
    graph, shown = context.graph(arguments.graph_version), Shown(arguments)
    node = find_node(graph, arguments.node, context.budget)
    degrees = lookup.degrees_of(graph, node)
    return NodeInfo(
        node=shown.value(arguments.node),
        degree=degrees.leaving + degrees.arriving,
        in_degree=degrees.arriving if graph.is_directed else None,
        out_degree=degrees.leaving if graph.is_directed else None,
        num_neighbors=degrees.num_neighbors,
        **shown.item(graph, graph.node_data, graph.node_properties, node),
        evidence=context.evidence(graph, arguments.graph_version, *shown.notes),
    )


class EdgeChoice(Arguments):
    source: Node | None = None
    target: Node | None = None
    edge_id: Whole | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        by_id = self.edge_id is not None
        if (self.source is None, self.target is None) != (by_id, by_id):
            raise ValueError("give both source and target, or edge_id alone")
        return self

    def positions(self, graph: Graph, budget: float) -> Indices:
        if self.edge_id is not None:
            return lookup.edge_with_id(graph, self.edge_id)
        source, target = (find_node(graph, str(end), budget) for end in (self.source, self.target))
        return lookup.edges_between(graph, source, target, budget)


class EdgeArguments(EdgeChoice, Paged, GraphArguments):
    offset: Whole = 0


class Edges(Page):
    exists: bool


@lookup_tool
def get_edge_info(context: Context, arguments: EdgeArguments) -> Edges:
    """Every edge from `source` to `target`, or the one with `edge_id`, each with its id, weight, type and
    properties. Two nodes may be joined by several edges."""
    edges = _edges(context, arguments)
    if arguments.edge_id is not None and not edges.exists:
        raise not_found("edge", str(arguments.edge_id), "Look it up by source and target.")
    return edges


@lookup_tool
def check_edge_exists(context: Context, arguments: EdgeArguments) -> Edges:
    """Whether an edge runs from `source` to `target`, or has `edge_id`. Direction counts, if any."""
    return _edges(context, arguments)


def _edges(context: Context, arguments: EdgeArguments) -> Edges:
    graph, shown = context.graph(arguments.graph_version), Shown(arguments)
    positions = arguments.positions(graph, context.budget)
    spend_on_rows(context, arguments, len(positions))
    wanted = positions[arguments.offset :][: arguments.page_size].tolist()
    rows = [edge_row(graph, position, shown) for position in wanted]
    return Edges(
        exists=len(positions) > 0,
        **page_of(
            rows, len(positions), arguments.offset, Paged(limit=len(rows)) if arguments.full else arguments
        ),
        evidence=context.evidence(graph, arguments.graph_version, *shown.notes),
    )


def edge_row(graph: Graph, position: int, shown: Shown) -> Row:
    return {
        "edge_id": position if graph.edge_ids is None else int(graph.edge_ids[position]),
        "source": graph.names[graph.sources[position]].as_py(),
        "target": graph.names[graph.targets[position]].as_py(),
        "weight": None if graph.weights is None else float(graph.weights[position]),
        **shown.item(graph, graph.edge_data, graph.edge_properties, position),
    }


class NeighborArguments(Paged):
    node: Node
    direction: Direction = Field("both", description="Follow edges forwards, backwards or either way.")
    hops: Whole = Field(1, ge=1)
    offset: Whole = 0
    graph_version: GraphVersion = None


@lookup_tool
def get_neighbors(context: Context, arguments: NeighborArguments) -> Page:
    """The distinct nodes within `hops` of a node, nearest first, each with its distance in hops."""
    graph = context.graph(arguments.graph_version)
    node = find_node(graph, arguments.node, context.budget)
    nodes, hops = lookup.neighbors(graph, node, arguments.direction, arguments.hops, context.budget)
    page = table_page(
        context, Table(graph.names, {"node": nodes, "hops": hops}), arguments, offset=arguments.offset
    )
    scope = f"within {arguments.hops} hop{'s' * (arguments.hops > 1)}, direction {arguments.direction}"
    return Page(
        **page,
        evidence=context.evidence(graph, arguments.graph_version, parallel_edges="simple", scope=scope),
    )
