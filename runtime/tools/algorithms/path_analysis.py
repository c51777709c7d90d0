"""Routes other than the cheapest: all of them, random ones, and those that cover given nodes or all edges."""

from functools import cache
from typing import Any

import numpy as np
from pydantic import Field

from graph_kernels.graph.names import find_node, find_nodes
from graph_kernels.graph.projection import Direction, Projection
from runtime.tools.algorithms.connectedness import check_connected
from runtime.tools.algorithms.routes import (
    LISTED,
    effort,
    first_routes,
    path_table,
    search_facts,
)
from runtime.tools.analysis import Analysis, AnalysisArguments
from runtime.tools.answers import DEFAULT_MAX_RESULTS, MaxResults, most_results, node_table, pair_table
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


class PathAnalysisArguments(AnalysisArguments):
    source: Node | None = None
    target: Node | None = None
    direction: Direction = "out"
    max_length: Whole | None = Field(None, description="The most edges in a path.")
    max_results: MaxResults = DEFAULT_MAX_RESULTS
    length: Whole = Field(10, le=MAX_PAGE_ROWS, description="The steps of a random walk.")
    seed: Whole = 42
    terminals: list[Node] | None = Field(
        None, min_length=1, max_length=1000, description="What steiner_tree joins."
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
    from graph_kernels.algorithms.steiner_tree import steiner_tree
    from graph_kernels.algorithms.weak_components import weak_components
    from graph_kernels.graph.edges import owners, total_weight, weights_at

    terminals = np.unique(find_nodes(analysis.graph, arguments.terminals))
    labels = weak_components(analysis.graph).labels
    if (labels[terminals] != labels[terminals[0]]).any():
        raise unsuitable("No tree joins these terminals, since they lie in different components.")
    rows, entries = analysis.rows, steiner_tree(analysis.scaled_rows, terminals)
    ends, weights = (
        np.column_stack((owners(rows)[entries], rows.neighbors[entries])),
        weights_at(rows.weights, entries),
    )
    analysis.notes.append("By Mehlhorn's method, the tree weighs at most twice the least possible.")
    return Answer(total_weight(weights), pair_table(analysis, ends, weight=weights))


def _eulerian_path(analysis: Analysis, arguments: PathAnalysisArguments) -> Answer:
    from graph_kernels.algorithms.eulerian_path import eulerian_path
    from graph_kernels.graph.edges import logical_edges, merged_graph

    is_native = analysis.rule == "native"
    graph = analysis.graph if is_native else merged_graph(analysis.graph, analysis.projection)
    edges = logical_edges(graph, undirected=analysis.undirected)
    found = eulerian_path(
        graph.num_nodes, graph.sources[edges], graph.targets[edges], undirected=analysis.undirected
    )
    nodes, steps = found or (edges[:0], edges[:0])
    ids: dict[str, Any] = {"edge_id": graph.ids_of_edges(edges[steps])} if is_native else {}
    ends = np.column_stack((nodes[:-1], nodes[1:]))
    return Answer(found is not None, pair_table(analysis, ends, position=np.arange(len(steps)), **ids))


_PAIR = ("source", "target")
_METHODS = {
    "all_simple_paths": Method(
        _all_simple_paths,
        direction="as asked",
        requires=_PAIR,
        takes=("direction", "max_length", "max_results"),
    ),
    "has_path": Method(_has_path, direction="as asked", requires=_PAIR, takes=("direction",)),
    "average_shortest_path_length": Method(
        _average_length,
        "min",
        "cost",
        seconds=_average_length_seconds,
        cheaper="Pass use_weight=false, or average shortest_path's costs from a few sources.",
    ),
    "random_walk": Method(
        _random_walk,
        "sum",
        "strength",
        direction="as asked",
        requires=("source",),
        takes=("direction", "length", "seed"),
    ),
    "steiner_tree": Method(
        _steiner_tree,
        "min",
        "cost",
        direction="undirected",
        requires=("terminals",),
        exactness="approximate",
        synonyms={"nodes": "terminals"},
        seconds=per_element(3e-7),
    ),
    "eulerian_path": Method(_eulerian_path, "native"),
}


@method_tool(_METHODS, default="all_simple_paths")
def path_analysis(context: Context, arguments: PathAnalysisArguments) -> AnalysedPaths:
    """all_simple_paths lists the routes from source to target that repeat no node, fewest hops first.
    average_shortest_path_length and steiner_tree take weights as costs, and random_walk as strength.
    eulerian_path uses every edge once, if that can be done."""
    return AnalysedPaths(**run_method(_METHODS, context, arguments))
