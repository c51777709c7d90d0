"""The weakly connected components: groups of nodes joined by edges in either direction.

Afforest (Sutton, Ben-Nun and Barak, "Optimizing Parallel Graph Connectivity Computation via Subgraph
Sampling", 2018). Uniting each node with its first neighbours nearly completes the largest component, and the
remaining edges of that component's nodes are then never read.

In the union-find forest a parent is never above its child, so one rising pass points every node at its root.
"""

import numpy as np

from graph_kernels.algorithms.partition import Partition, partition_from
from graph_kernels.arrays import Indices, Out
from graph_kernels.graph.adjacency import Adjacency, adjacency
from graph_kernels.graph.container import Graph
from graph_kernels.graph.projection import PREDECESSORS, SUCCESSORS
from graph_kernels.intrinsics import BEYOND_CACHE, item_ahead, prefetch, signed, unsigned
from graph_kernels.jit import kernel, subroutine

_FIRST_NEIGHBORS = 2
_SAMPLES = 64
# A node takes so little time here that its row is fetched from further back than usual.
_EXTRA_LOOKAHEAD = 16


def weak_components(graph: Graph) -> Partition:
    parents = np.arange(graph.num_nodes, dtype=np.uint32)
    _afforest(adjacency(graph, SUCCESSORS), adjacency(graph, PREDECESSORS), parents)
    return partition_from(parents)


@subroutine
def _unite(parents: Out[Indices], first: int, second: int) -> None:
    """Rem's algorithm: climbs both trees at once, splicing the higher branch onto the lower."""
    while parents[first] != parents[second]:
        if parents[first] < parents[second]:
            first, second = second, first
        above = parents[first]
        parents[first] = parents[second]
        first = above


@subroutine
def _unite_row(parents: Out[Indices], offsets: Indices, neighbors: Indices, node: int, giant: int) -> bool:
    """Unites a node with its neighbours until it joins the giant, and returns whether it did."""
    entry = signed(offsets[node])
    joined = False
    while entry < offsets[node + 1] and not joined:
        if len(parents) > BEYOND_CACHE:
            prefetch(parents, item_ahead(neighbors, entry + _EXTRA_LOOKAHEAD))
        neighbor = neighbors[unsigned(entry)]
        joined = parents[neighbor] == giant
        _unite(parents, node, neighbor)
        entry += 1
    return joined


@subroutine
def _flatten(parents: Out[Indices]) -> None:
    for node in range(len(parents)):
        parents[node] = parents[parents[node]]


@subroutine
def _commonest_root(parents: Indices) -> int:
    """Estimated from evenly spaced nodes."""
    stride = len(parents) // _SAMPLES + 1
    commonest = 0
    most = 0
    for candidate in range(0, len(parents), stride):
        votes = 0
        for node in range(0, len(parents), stride):
            votes += parents[node] == parents[candidate]
        if votes > most:
            most = votes
            commonest = parents[candidate]
    return commonest


@kernel()
def _afforest(successors: Adjacency, predecessors: Adjacency, parents: Out[Indices]) -> None:
    offsets, neighbors, _ = successors
    in_offsets, in_neighbors, _ = predecessors
    num_nodes = len(offsets) - 1
    for node in range(num_nodes):
        prefetch(neighbors, item_ahead(offsets, node + _EXTRA_LOOKAHEAD))
        if num_nodes > BEYOND_CACHE:
            later = signed(item_ahead(offsets, node))
            for entry in range(later, min(later + _FIRST_NEIGHBORS, len(neighbors))):
                prefetch(parents, neighbors[entry])
        for entry in range(offsets[node], min(offsets[node] + _FIRST_NEIGHBORS, offsets[node + 1])):
            _unite(parents, unsigned(node), unsigned(neighbors[entry]))
    _flatten(parents)

    giant = _commonest_root(parents)
    outsiders = np.empty(num_nodes + 1, np.uint32)
    num_outsiders = 0
    for node in range(num_nodes):
        outsiders[unsigned(num_outsiders)] = node
        has_edges = (offsets[node] < offsets[node + 1]) | (in_offsets[node] < in_offsets[node + 1])
        num_outsiders += (parents[node] != giant) & has_edges
    outsiders = outsiders[:num_outsiders]
    for position in range(num_outsiders):
        outsider = outsiders[position]
        prefetch(in_neighbors, in_offsets[item_ahead(outsiders, position)])
        # The giant's nodes are skipped, so their edges to outsiders are found from this end.
        if not _unite_row(parents, in_offsets, in_neighbors, outsider, giant):
            _unite_row(parents, offsets, neighbors, outsider, giant)
    _flatten(parents)
