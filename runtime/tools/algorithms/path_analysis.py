"""Routes other than the cheapest: all of them, random ones, and those that cover given nodes or all edges."""

from functools import cache
from typing import Any

import numpy as np
from pydantic import Field

from graph_kernels.graph.names import find_node
from graph_kernels.graph.projection import Direction, Projection
from runtime.tools.algorithms.connectedness import check_connected
from runtime.tools.algorithms.routes import (
    LISTED,
    effort,
    first_routes,
    most_results,
    path_table,
    search_facts,
)
from runtime.tools.analysis import Analysis, AnalysisArguments
from runtime.tools.answers import DEFAULT_MAX_RESULTS, MaxResults, node_table, pair_table
from runtime.tools.context import Context
from runtime.tools.fields import MAX_PAGE_ROWS, Node, Whole
from runtime.tools.methods import (
    Answer,
    Answered,
    Method,
    Size,
    method_tool,
    per_element,
    per_pair,
    run_method,
    unsuitable,
)
from runtime.tools.networkx_adapter import networkx_graph


class PathAnalysisArguments(AnalysisArguments):
    source: Node | None = None
    target: Node | None = None
    direction: Direction = "out"
    max_length: Whole | None = Field(None, description="The most edges in a path.")
    max_results: MaxResults = DEFAULT_MAX_RESULTS
    length: Whole = Field(10, le=MAX_PAGE_ROWS, description="The steps of a random walk.")
    seed: Whole = 42
    terminals: list[Node] | None = Field(
        None, min_length=1, max_length=1000, description="The nodes that a Steiner tree joins."
    )


class AnalysedPaths(Answered):
    paths: list[list[str]] | None = Field(None, description=LISTED)


def _ends(analysis: Analysis, arguments: Any) -> tuple[int, int]:
    return find_node(analysis.graph, arguments.source), find_node(analysis.graph, arguments.target)


def _all_simple_paths(analysis: Analysis, arguments: PathAnalysisArguments) -> Answer:
    from graph_kernels.algorithms.simple_paths import simple_paths

    max_hops = analysis.graph.num_nodes
    if arguments.max_length is not None:
        max_hops = arguments.max_length
        analysis.notes.append(f"Paths of more than {max_hops:,} edges were not sought, and may exist.")
    limits = max_hops, most_results(arguments), effort(analysis, arguments)
    source, target = _ends(analysis, arguments)
    found = simple_paths(analysis.graph, analysis.direction, source, target, *limits)
    table = path_table(analysis, found.nodes, found.sizes)
    listed = {"paths": first_routes(analysis, arguments, found.nodes, found.sizes)}
    return Answer(len(found.sizes), table, search_facts(analysis, found), listed)


def _has_path(analysis: Analysis, arguments: PathAnalysisArguments) -> Answer:
    from graph_kernels.algorithms.shortest_paths import path_between

    steps = Projection(analysis.direction, "simple", weighted=False)
    path = path_between(analysis.graph, steps, *_ends(analysis, arguments))
    return Answer(path is not None, node_table(analysis, path.nodes if path else []))


def _average_length(analysis: Analysis, arguments: PathAnalysisArguments) -> Answer:
    from graph_kernels.algorithms.distance_sums import distance_sums
    from graph_kernels.graph.edges import total_weight

    graph = analysis.graph
    check_connected(analysis, "average_shortest_path_length")
    pairs = max(1, graph.num_nodes * (graph.num_nodes - 1))
    return Answer(total_weight(distance_sums(graph, analysis.projection).total) / pairs)


def _average_length_seconds(size: Size) -> float:
    has_weights = size.graph is None or size.graph.weights is not None
    return per_pair(1e-8 if has_weights and size.arguments.use_weight is not False else 2e-10)(size)


def _random_walk(analysis: Analysis, arguments: Any) -> Answer:
    from graph_kernels.graph.adjacency import adjacency
    from graph_kernels.graph.edges import weights_at

    offsets, neighbors, weights = adjacency(analysis.graph, analysis.projection)

    @cache
    def choices(node: int) -> tuple[np.ndarray, np.ndarray]:
        entries = np.arange(offsets[node], offsets[node + 1])
        strengths = weights_at(weights, entries)
        entries, strengths = entries[strengths > 0], strengths[strengths > 0]
        return neighbors[entries], np.cumsum(strengths / strengths.max(initial=0))

    walk = [find_node(analysis.graph, arguments.source)]
    for draw in np.random.default_rng(arguments.seed).random(arguments.length):
        nodes, bounds = choices(walk[-1])
        if not len(nodes):
            analysis.notes.append("The walk ended early, at a node with no way on.")
            break
        walk.append(int(nodes[np.searchsorted(bounds, draw * bounds[-1])]))
    table = node_table(analysis, walk, position=np.arange(len(walk)))
    return Answer(len(walk) - 1, table, {"scope": "one random walk"})


def _steiner_tree(analysis: Analysis, arguments: Any) -> Answer:
    import networkx as nx

    from graph_kernels.algorithms.weak_components import weak_components
    from graph_kernels.graph.edges import total_weight

    terminals = sorted({find_node(analysis.graph, name) for name in arguments.terminals})
    labels = weak_components(analysis.graph).labels
    if (labels[terminals] != labels[terminals[0]]).any():
        raise unsuitable("No tree joins these terminals, since they lie in different components.")
    graph = networkx_graph(analysis)
    if labels.any():
        graph = graph.subgraph(np.flatnonzero(labels == labels[terminals[0]]).tolist())
    edges = sorted(nx.approximation.steiner_tree(graph, terminals).edges(data="weight"))
    weights = np.array([weight for _, _, weight in edges], np.float64)
    analysis.notes.append("By Mehlhorn's method, the tree weighs at most twice the least possible.")
    return Answer(total_weight(weights), pair_table(analysis, (edge[:2] for edge in edges), weight=weights))


def _eulerian_path(analysis: Analysis, arguments: PathAnalysisArguments) -> Answer:
    import networkx as nx

    from graph_kernels.graph.edges import logical_edges, merged_graph

    is_native = analysis.rule == "native"
    graph = analysis.graph if is_native else merged_graph(analysis.graph, analysis.projection)
    edges = logical_edges(graph, undirected=analysis.undirected)
    multigraph = nx.MultiGraph() if analysis.undirected else nx.MultiDiGraph()
    ends = graph.sources[edges].tolist(), graph.targets[edges].tolist()
    multigraph.add_edges_from(zip(*ends, edges.tolist(), [{}] * len(edges), strict=True))
    exists = not len(edges) or nx.has_eulerian_path(multigraph)
    trail = list(nx.eulerian_path(multigraph, keys=True)) if exists and len(edges) else []
    steps = np.array(trail, np.int64).reshape(-1, 3)
    ids: dict[str, Any] = {"edge_id": graph.ids_of_edges(steps[:, 2])} if is_native else {}
    return Answer(exists, pair_table(analysis, steps[:, :2], position=np.arange(len(steps)), **ids))


_PAIR = ("source", "target")
_METHODS = {
    "all_simple_paths": Method(
        _all_simple_paths, requires=_PAIR, takes=("direction", "max_length", "max_results")
    ),
    "has_path": Method(_has_path, requires=_PAIR, takes=("direction",)),
    "average_shortest_path_length": Method(
        _average_length,
        "min",
        "cost",
        seconds=_average_length_seconds,
        cheaper="Pass use_weight=false, or average shortest_path's costs from a few sources.",
    ),
    "random_walk": Method(
        _random_walk, "sum", "strength", requires=("source",), takes=("direction", "length", "seed")
    ),
    "steiner_tree": Method(
        _steiner_tree,
        "min",
        "cost",
        direction="undirected",
        requires=("terminals",),
        exactness="approximate",
        networkx=True,
        seconds=per_element(1e-5),
    ),
    "eulerian_path": Method(_eulerian_path, "native", networkx=True, seconds=per_element(3e-5)),
}


@method_tool(_METHODS, default="all_simple_paths")
def path_analysis(context: Context, arguments: PathAnalysisArguments) -> AnalysedPaths:
    """`all_simple_paths` lists the routes from `source` to `target` that repeat no node, fewest hops first;
    `has_path` gives one. `average_shortest_path_length` takes weights as costs, and `random_walk`, from
    `source`, as strength. `steiner_tree` joins `terminals` cheaply. `eulerian_path` uses every edge once,
    and its `value` says whether that can be done."""
    return AnalysedPaths(**run_method(_METHODS, context, arguments))
