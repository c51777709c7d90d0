"""The share of shortest paths that pass through each node or edge, normalised as NetworkX does it.

Brandes, "A faster algorithm for betweenness centrality", 2001. With a sample of the nodes as sources the sums
are scaled up to all (Brandes and Pich, "Centrality Estimation in Large Networks", 2007).
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from graph_kernels.algorithms.closeness import other_sources
from graph_kernels.algorithms.dependencies import Flow, pulling_order, sum_dependencies
from graph_kernels.arrays import Floats, Indices
from graph_kernels.errors import CodedError
from graph_kernels.graph.adjacency import Adjacency, adjacency
from graph_kernels.graph.container import Graph
from graph_kernels.graph.projection import Projection
from graph_kernels.graph.weights import refuse_negative_weights, weight_range
from graph_kernels.spread import in_shares

# Sources are summed in this many batches whatever the thread count, and so always in the same order.
_BATCHES = 32


def betweenness(graph: Graph, projection: Projection, sources: Indices, flow: Flow = Flow.BY_PATH) -> Floats:
    """With `Flow.BY_BRANCH` it is load (Newman, "Scientific collaboration networks. II", 2001)."""
    sums = _dependencies(graph, projection, sources, np.ones(len(sources)), flow)
    return sums / (other_sources(graph, sources) * max(graph.num_nodes - 2, 1))


def percolation(graph: Graph, projection: Projection, sources: Indices, states: Floats) -> Floats:
    """Betweenness in which each source counts by its state (Piraveenan, Prokopenko and Hossain, 2013)."""
    sums = _dependencies(graph, projection, sources, states[sources], Flow.BY_PATH)
    others = np.full(graph.num_nodes, states[sources].sum())
    others[sources] -= states[sources]
    return sums / np.where(others > 0, others * max(graph.num_nodes - 2, 1), np.inf)


def edge_betweenness(graph: Graph, projection: Projection, sources: Indices) -> Floats:
    """A score for each entry of the adjacency. An undirected edge's is the sum of its two entries'."""
    sums = _dependencies(graph, projection, sources, np.ones(len(sources)), Flow.ON_EDGES)
    return sums / max(len(sources) * (graph.num_nodes - 1), 1)


def _dependencies(
    graph: Graph, projection: Projection, sources: Indices, counts: Floats, flow: Flow
) -> Floats:
    refuse_negative_weights(graph, projection, "Betweenness")
    lowest, highest = weight_range(graph, projection)
    if lowest == 0:
        raise CodedError(
            "ZERO_WEIGHT",
            "Shortest paths cannot be counted when an edge costs 0. Leave such edges out with edge_where, or "
            "pass use_weight=false to count hops.",
        )
    if highest * graph.num_nodes == np.inf:
        raise CodedError("LIMIT_EXCEEDED", "A path may cost more than float64 holds. Scale the weights down.")
    forward = adjacency(graph, projection)
    own, folded = np.zeros((2, graph.num_nodes))
    own[sources] = counts
    if flow != Flow.ON_EDGES and projection.is_symmetric(graph):
        _fold_leaves(forward, own, folded)
    starts = np.flatnonzero((own + folded > 0) & (np.diff(forward.offsets) > 0)).astype(np.uint32)
    work = len(starts) * len(forward.neighbors)
    batches = np.array_split(starts, min(_BATCHES, len(starts) // 4 + 1))
    sums = np.zeros(len(forward.neighbors) if flow == Flow.ON_EDGES else graph.num_nodes)
    for part in in_shares(partial(_searches, projection, own, folded, flow), graph, batches, work):
        sums += part
    if not np.isfinite(sums).all():
        raise CodedError(
            "LIMIT_EXCEEDED", "Some nodes are joined by over 1e590 shortest paths: too many to count."
        )
    return sums


def _searches(
    projection: Projection, own: Floats, folded: Floats, flow: Flow, graph: Graph
) -> Callable[[Indices], Floats]:
    forward, backward = adjacency(graph, projection), adjacency(graph, projection.reversed())
    order = pulling_order(backward)
    return lambda batch: sum_dependencies(forward, backward, order, batch, own, folded, int(flow))


def _fold_leaves(rows: Adjacency, own: Floats, folded: Floats) -> None:
    """A leaf's paths are those of its one neighbour, whose search then stands for both."""
    degrees = np.diff(rows.offsets)
    leaves = np.flatnonzero(degrees == 1)
    stems = rows.neighbors[rows.offsets[leaves]]
    np.add.at(folded, stems, own[leaves] * (degrees[stems] > 1))
    own[leaves] = 0
