"""The triangles at each node, and the clustering coefficients that follow from them.

Each edge is kept only at its end of lower degree, so no row is long and each triangle is met once (Schank and
Wagner, "Finding, counting and listing all triangles in large graphs", 2005). Self-loops play no part.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from graph_kernels.algorithms.degree import entry_rows, neighbor_counts
from graph_kernels.arrays import Floats, Indices, Integers
from graph_kernels.graph.adjacency import Adjacency, adjacency
from graph_kernels.graph.container import Graph
from graph_kernels.graph.projection import NEIGHBORS, Projection
from graph_kernels.graph.weights import refuse_negative_weights
from graph_kernels.intrinsics import item_ahead, prefetch, signed, unsigned
from graph_kernels.jit import kernel
from graph_kernels.threads import in_threads, thread_count

# Threads take turns at runs of this many nodes.
_RUN = 256


class _Oriented(NamedTuple):
    offsets: Indices
    neighbors: Indices
    weights: Floats


def triangles(graph: Graph) -> Integers:
    """Direction and parallel edges play no part."""
    return _triangle_sums(upward_edges(graph), whole_numbers=True).astype(np.int64)


def upward_edges(graph: Graph) -> Adjacency:
    """Each pair of neighbours once, in the row of the one with the lower degree."""
    return _oriented(graph, "simple", lambda: adjacency(graph, NEIGHBORS))


def transitivity(graph: Graph) -> float:
    """The share of pairs of edges at a node that a third edge closes."""
    counts = neighbor_counts(graph, NEIGHBORS).astype(np.float64)
    return float(2 * triangles(graph).sum() / max((counts * (counts - 1)).sum(), 1))


def clustering(graph: Graph, projection: Projection) -> Floats:
    """The share of a node's possible triangles that exist, as NetworkX defines it.

    A triangle counts as the geometric mean of its weights, relative to the heaviest edge (Onnela and others,
    2005). With direction, each way of choosing its three edges counts (Fagiolo, 2007).
    """
    refuse_negative_weights(graph, projection, "Clustering")
    rows = adjacency(graph, projection)
    one_way = not projection.is_symmetric(graph)
    found: np.ndarray
    if one_way or len(rows.weights):
        oriented = _oriented(graph, projection.key(graph), lambda: _cube_roots(graph, rows, one_way))
        found = _triangle_sums(oriented, whole_numbers=not len(rows.weights))
    else:
        found = triangles(graph)
    counts = neighbor_counts(graph, NEIGHBORS).astype(np.float64)
    if one_way:
        ends = np.add(
            *(neighbor_counts(graph, side) for side in (projection, projection.reversed())), dtype=float
        )
        possible = ends * (ends - 1) - 2 * (ends - counts)
    else:
        possible = counts * (counts - 1) / 2
    coefficients: Floats = found / np.maximum(possible, 1)
    return coefficients


def _cube_roots(graph: Graph, rows: Adjacency, one_way: bool) -> Adjacency:
    """Symmetric rows, in which the two directions of an edge add up."""
    roots = np.cbrt(rows.weights / (rows.weights.max() or 1)) if len(rows.weights) else None
    if roots is not None and not one_way:
        return rows._replace(weights=roots)
    edges = Graph(graph.names, entry_rows(rows), rows.neighbors, "undirected", "single", roots)
    return adjacency(edges, Projection("both", "sum", weighted=True))


def _oriented(graph: Graph, key: str, symmetric: Callable[[], Adjacency]) -> Adjacency:
    return Adjacency(
        *graph.derived.get(f"oriented-{key}", _Oriented, lambda: _Oriented(*_orient(symmetric())))
    )


def _triangle_sums(oriented: Adjacency, *, whole_numbers: bool) -> Floats:
    work = len(oriented.neighbors) * 4
    # Only whole numbers add up to the same in any order.
    shares = thread_count(work) if whole_numbers else 1
    total, *others = in_threads(lambda share: _sum_products(oriented, share, shares), range(shares), work)
    for other in others:
        total += other
    return total


@kernel()
def _orient(rows: Adjacency) -> Adjacency:
    offsets, neighbors, weights = rows
    degrees = offsets[1:] - offsets[:-1]
    new_offsets = np.zeros(len(offsets), np.uint32)
    new_neighbors = np.empty(len(neighbors) // 2 + 1, np.uint32)
    new_weights = np.empty(len(new_neighbors) if len(weights) else 0, np.float64)
    count = 0
    for node in range(len(degrees)):
        rank = signed(degrees[node]) << 32 | node
        for entry in range(offsets[node], offsets[node + 1]):
            neighbor = neighbors[entry]
            new_neighbors[unsigned(count)] = neighbor
            if len(weights):
                new_weights[unsigned(count)] = weights[entry]
            count += (signed(degrees[neighbor]) << 32 | signed(neighbor)) > rank
        new_offsets[node + 1] = count
    return Adjacency(new_offsets, new_neighbors[:count], new_weights[:count])


@kernel()
def _sum_products(oriented: Adjacency, share: int, shares: int) -> Floats:
    """Adds the product of each triangle's weights to its corners, for one share of the lowest corners."""
    offsets, neighbors, weights = oriented
    num_nodes = len(offsets) - 1
    sums = np.zeros(num_nodes, np.float64)
    is_marked = np.zeros(num_nodes, np.uint8)
    marked_weights = np.empty(num_nodes if len(weights) else 0, np.float64)
    closing = np.empty(num_nodes + 1, np.uint32)
    for first in range(share * _RUN, num_nodes, shares * _RUN):
        for low in range(first, min(first + _RUN, num_nodes)):
            start = offsets[unsigned(low)]
            end = offsets[unsigned(low + 1)]
            if end - start < 2:
                continue
            for entry in range(start, end):
                is_marked[neighbors[entry]] = 1
                if len(weights):
                    marked_weights[neighbors[entry]] = weights[entry]
            for entry in range(start, end):
                prefetch(neighbors, offsets[item_ahead(neighbors, entry)])
                middle = neighbors[entry]
                count = 0
                for onward in range(offsets[middle], offsets[middle + 1]):
                    # Always written, and kept by advancing the count: a branch here would be mispredicted.
                    closing[unsigned(count)] = onward
                    count += is_marked[neighbors[onward]]
                if not count:
                    continue
                found = 0.0
                for position in range(count):
                    onward = closing[position]
                    high = neighbors[onward]
                    product = weights[entry] * weights[onward] * marked_weights[high] if len(weights) else 1.0
                    sums[high] += product
                    found += product
                sums[middle] += found
                sums[unsigned(low)] += found
            for entry in range(start, end):
                is_marked[neighbors[entry]] = 0
    return sums
