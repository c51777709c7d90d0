"""Parts of a graph, as new versions or as tables."""

from dataclasses import replace
from typing import Literal

import numpy as np
from pydantic import Field

from graph_kernels.arrays import Mask
from graph_kernels.graph.container import Graph
from graph_kernels.graph.names import find_node, find_nodes
from graph_kernels.graph.projection import Direction
from graph_kernels.tables import Order, Table
from runtime.tools.algorithms.connectedness import components
from runtime.tools.algorithms.degrees import cores_in_view
from runtime.tools.analysis import Analysed, Analysis, AnalysisArguments
from runtime.tools.context import Context
from runtime.tools.declaration import GRAPH
from runtime.tools.fields import Node, Real, Whole
from runtime.tools.methods import Answer, Method, method_tool, run_method


class SubgraphArguments(AnalysisArguments):
    node: Node | None = Field(None, description="ego_graph: the centre.")
    radius: Real = Field(1, ge=0, description="ego_graph: in hops, or in cost if use_weight=true.")
    direction: Direction = "out"
    nodes: list[Node] | None = Field(None, description="node_subset: the nodes to keep.")
    k: Whole | None = Field(None, description="Left out of k_core: the greatest.")
    strong: bool = Field(False, description="largest_component: follow direction.")
    create_version: bool = Field(True, description="False only reads.")
    show: Literal["nodes", "edges"] = Field("nodes", description="What the rows are.")


class Subgraph(Analysed):
    graph_version: int = Field(description="The new active version, or else the one read.")
    num_nodes: int
    num_edges: int
    k: int | None = None


def _part(
    analysis: Analysis, arguments: SubgraphArguments, nodes: Mask | None, edges: Mask | None = None
) -> Answer:
    from graph_kernels.graph.subgraph import selection

    graph = analysis.graph
    kept_nodes, kept_edges = selection(graph, nodes, edges)
    sources, targets = graph.sources[kept_edges], graph.targets[kept_edges]
    if arguments.show == "nodes":
        degrees = np.bincount(np.append(sources, targets), minlength=graph.num_nodes)[kept_nodes]
        table = Table(graph.names, {"node": kept_nodes, "degree": degrees}, Order("degree", descending=True))
    else:
        columns = {"edge_id": graph.ids_of_edges(kept_edges), "source": sources, "target": targets}
        weights = {} if graph.weights is None else {"weight": graph.weights[kept_edges]}
        table = Table(graph.names, {**columns, **weights}, node_columns=("source", "target"))
    sizes = {"num_nodes": len(kept_nodes), "num_edges": len(kept_edges), "k": arguments.k}
    return Answer(table=table, fields={**sizes, "selected": (graph, kept_nodes, kept_edges)})


def _ego_graph(analysis: Analysis, arguments: SubgraphArguments) -> Answer:
    from graph_kernels.algorithms.shortest_paths import costs_from

    costs = costs_from(analysis.graph, analysis.projection, find_node(analysis.graph, str(arguments.node)))
    return _part(analysis, arguments, costs <= arguments.radius)


def _node_subset(analysis: Analysis, arguments: SubgraphArguments) -> Answer:
    nodes = np.zeros(analysis.graph.num_nodes, np.bool_)
    nodes[find_nodes(analysis.graph, arguments.nodes or [])] = True
    return _part(analysis, arguments, nodes)


def _k_core(analysis: Analysis, arguments: SubgraphArguments) -> Answer:
    cores = cores_in_view(analysis).astype(np.int64)
    k = int(cores.max(initial=0)) if arguments.k is None else arguments.k
    return _part(analysis, arguments.model_copy(update={"k": k}), cores >= k)


def _k_corona(analysis: Analysis, arguments: SubgraphArguments) -> Answer:
    """The nodes of core number k that have exactly k neighbours, or successors, in the k-core."""
    from graph_kernels.graph.edges import owners

    cores, k = cores_in_view(analysis).astype(np.int64), arguments.k or 0
    tails, heads = owners(analysis.rows), analysis.rows.neighbors
    inside = np.bincount(tails[(cores >= k)[heads] & (heads != tails)], minlength=len(cores))
    return _part(analysis, arguments, (cores == k) & (inside == k))


def _k_truss(analysis: Analysis, arguments: SubgraphArguments) -> Answer:
    from graph_kernels.algorithms.truss import truss_edges

    graph = analysis.graph
    edges = truss_edges(graph, arguments.k or 0)
    nodes = np.zeros(graph.num_nodes, np.bool_)
    nodes[graph.sources[edges]] = nodes[graph.targets[edges]] = True
    return _part(analysis, arguments, nodes, edges)


def _largest_component(analysis: Analysis, arguments: SubgraphArguments) -> Answer:
    analysis.undirected |= not arguments.strong
    return _part(analysis, arguments, components(analysis).labels == 0)


_METHODS = {
    "ego_graph": Method(
        _ego_graph,
        "min",
        "cost",
        weighted_by_default=False,
        direction="as asked",
        requires=("node",),
        takes=("radius", "direction"),
        synonyms={"hops": "radius"},
    ),
    "node_subset": Method(_node_subset, "native", requires=("nodes",)),
    "k_core": Method(_k_core, takes=("k",)),
    "k_truss": Method(
        _k_truss, direction="undirected", requires=("k",), seconds=lambda size: 3e-8 * size.edges**1.2
    ),
    "k_corona": Method(_k_corona, requires=("k",)),
    "largest_component": Method(_largest_component, takes=("strong",)),
    "filter": Method(lambda analysis, arguments: _part(analysis, arguments, None), "native"),
}


@method_tool(
    _METHODS, writes=(GRAPH,), cacheable=False, is_dry_run=lambda arguments: not arguments.create_version
)
def subgraph_extraction(context: Context, arguments: SubgraphArguments) -> Subgraph:
    """Makes part of the graph the new active version, with its edge ids and properties; undo_graph goes
    back. `filter` keeps what the filters pass. Cores count edges in and out; k_truss ignores direction."""
    from graph_kernels.graph.subgraph import lost_splits, settled, subgraph

    reply = run_method(_METHODS, context, arguments)
    number = reply["evidence"].graph_version
    if arguments.create_version:
        whole = context.graph(number)
        graph = settled(_with_own_weights(subgraph(*reply["selected"]), whole, arguments))
        reply["evidence"].notes += lost_splits(whole, graph)
        number = context.stage_version(graph, "subgraph_extraction").graph_version
    return Subgraph(graph_version=number, **reply)


def _with_own_weights(part: Graph, whole: Graph, arguments: SubgraphArguments) -> Graph:
    """`weight_property` steers the choice of nodes, and changes no data."""
    if arguments.weight_property is None:
        return part
    edges = np.searchsorted(whole.ids_of_edges(), part.ids_of_edges())
    weights = None if whole.weights is None else whole.weights[edges]
    return replace(part, weights=weights, semantic_type=whole.semantic_type)
