"""For each method that graphray leaves to NetworkX, the same work as a user of NetworkX would ask for it."""

import warnings
from collections.abc import Callable
from itertools import islice
from typing import Any

import networkx as nx
import numpy as np

from runtime.tools.answers import DEFAULT_MAX_RESULTS, MOST_ROWS


def networkx_graph(edges: np.ndarray, weights: np.ndarray, *, directed: bool) -> nx.Graph:
    graph = nx.DiGraph() if directed else nx.Graph()
    nodes = np.arange(edges.max() + 1).astype(object)
    graph.add_nodes_from(nodes)
    graph.add_weighted_edges_from(zip(*nodes[edges], weights.tolist(), strict=True))
    return graph


def _first_orders(graph: nx.DiGraph) -> list[Any]:
    return list(islice(nx.all_topological_sorts(graph), min(DEFAULT_MAX_RESULTS, MOST_ROWS // len(graph))))


def _graph_hash(graph: nx.Graph) -> str:
    with warnings.catch_warnings(action="ignore"):
        return nx.weisfeiler_lehman_graph_hash(graph)


def _largest_matching(graph: nx.Graph) -> set[Any]:
    return nx.max_weight_matching(graph, maxcardinality=True, weight=None)


OWN_CALLS: dict[str, Callable[[Any], Any]] = {
    "all_topological_sorts": _first_orders,
    "antichains": lambda graph: list(islice(nx.antichains(graph), DEFAULT_MAX_RESULTS)),
    "check_planarity": nx.is_planar,
    "equitable_color": lambda graph: nx.equitable_color(graph, max(dict(graph.degree).values()) + 1),
    "girvan_newman": lambda graph: next(nx.community.girvan_newman(graph)),
    "greedy_modularity": lambda graph: nx.community.greedy_modularity_communities(graph, "weight"),
    "is_at_free": nx.is_at_free,
    "lexicographical_topological_sort": lambda graph: list(nx.lexicographical_topological_sort(graph, str)),
    "max_weight_matching": nx.max_weight_matching,
    "min_edge_cover": lambda graph: nx.min_edge_cover(graph, _largest_matching),
    "min_weight_matching": nx.min_weight_matching,
    "weisfeiler_lehman_graph_hash": _graph_hash,
}
