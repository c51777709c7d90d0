"""What the distances from many sources to each node add up to, without ever holding them all.

Hops are counted by 512 breadth-first searches at once, one to a bit (Then and others, "The More the Merrier:
Efficient Multi-Source Graph Traversal", 2014). Weights take one search for each source.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from graph_kernels.algorithms.bit_sets import MEMBERS, WORDS, add_set, take_new
from graph_kernels.algorithms.degree import neighbor_counts
from graph_kernels.algorithms.shortest_paths import costs_from
from graph_kernels.arrays import Floats, Indices
from graph_kernels.errors import CodedError
from graph_kernels.graph.adjacency import Adjacency, adjacency
from graph_kernels.graph.container import Graph
from graph_kernels.graph.projection import NEIGHBORS, Projection
from graph_kernels.graph.weights import refuse_negative_weights
from graph_kernels.intrinsics import signed, unsigned
from graph_kernels.jit import kernel, subroutine
from graph_kernels.spread import in_shares

_SINGLES_IN_A_BATCH = 16
# Searches share work only where they arrive in the same step, which scattered ones seldom do at this depth.
_TOO_DEEP_TO_SHARE = 200


class DistanceSums(NamedTuple):
    """For each node, over the sources that reach it, other than itself."""

    reached: Floats
    total: Floats
    # Of 1 / distance, leaving out distances of zero.
    harmonic: Floats
    farthest: Floats


def distance_sums(graph: Graph, projection: Projection, sources: Indices | None = None) -> DistanceSums:
    """`sources` are distinct. None means every node."""
    refuse_negative_weights(graph, projection, "A sum of distances")
    rows = adjacency(graph, projection)
    together = not len(rows.weights)
    if sources is None or len(sources) == graph.num_nodes:
        sources = _in_clusters(rows)
    elif together:
        together = search_depth(graph) < _TOO_DEEP_TO_SHARE
    size = MEMBERS if together else _SINGLES_IN_A_BATCH
    batches = [sources[start : start + size] for start in range(0, len(sources), size)]
    sums = DistanceSums(*np.zeros((4, graph.num_nodes)))
    for part in in_shares(
        partial(_searches, projection, together), graph, batches, len(sources) * len(rows.neighbors)
    ):
        _merge(sums, part)
    if not (np.isfinite(sums.total).all() and np.isfinite(sums.harmonic).all()):
        raise CodedError(
            "LIMIT_EXCEEDED", "The distances add up to more than float64 holds. Rescale the weights."
        )
    return sums


def _searches(projection: Projection, together: bool, graph: Graph) -> Callable[[Indices], DistanceSums]:
    rows = adjacency(graph, projection)
    return partial(_sum_hops, rows) if together else partial(_sum_singly, graph, projection)


def search_depth(graph: Graph) -> float:
    """How many steps a search takes, judged by one from the node with most neighbours."""
    if not graph.num_edges:
        return 1
    hops = costs_from(graph, NEIGHBORS, int(neighbor_counts(graph, NEIGHBORS).argmax()))
    return float(hops[np.isfinite(hops)].max()) + 1


@np.errstate(over="ignore")
def _merge(sums: DistanceSums, part: DistanceSums) -> None:
    for total, added in zip(sums[:3], part[:3], strict=True):
        total += added
    np.maximum(sums.farthest, part.farthest, out=sums.farthest)


@np.errstate(over="ignore")
def _sum_singly(graph: Graph, projection: Projection, sources: Indices) -> DistanceSums:
    sums = DistanceSums(*np.zeros((4, graph.num_nodes)))
    for source in sources.tolist():
        costs = costs_from(graph, projection, source)
        reached = np.isfinite(costs)
        reached[source] = False
        inverses = 1 / np.where(costs > 0, costs, np.inf)
        costs = np.where(reached, costs, 0.0)
        _merge(sums, DistanceSums(reached.astype(np.float64), costs, inverses, costs))
    return sums


@kernel()
def _in_clusters(rows: Adjacency) -> Indices:
    """Every node, so that those of one batch lie near each other and their searches keep in step."""
    offsets, neighbors, _ = rows
    order = np.empty(len(offsets) - 1, np.uint32)
    is_taken = np.zeros(len(order), np.uint8)
    end = 0
    for root in range(len(order)):
        if is_taken[root]:
            continue
        is_taken[root] = 1
        order[end] = root
        position = end
        end += 1
        while position < end and end % MEMBERS:
            node = order[position]
            position += 1
            for entry in range(offsets[node], offsets[node + 1]):
                if end % MEMBERS and not is_taken[neighbors[entry]]:
                    is_taken[neighbors[entry]] = 1
                    order[end] = neighbors[entry]
                    end += 1
    return order


@subroutine
def _empty_sets(count: int) -> np.ndarray:
    """Each set fills one cache line."""
    words = np.zeros((count + 1) * WORDS, np.uint64)
    return words[-signed(words.ctypes.data) % 64 // 8 :]


@kernel()
def _sum_hops(rows: Adjacency, sources: Indices) -> DistanceSums:
    offsets, neighbors, _ = rows
    num_nodes = len(offsets) - 1
    sums = DistanceSums(np.zeros(num_nodes), np.zeros(num_nodes), np.zeros(num_nodes), np.zeros(num_nodes))
    reached, total, harmonic, farthest = sums
    # The searches that have met each node, that met it in the last step, and that arrive in this one.
    seen = _empty_sets(num_nodes)
    newest = _empty_sets(num_nodes)
    arriving = _empty_sets(num_nodes)
    frontier = np.empty(num_nodes + 1, np.uint32)
    touched = np.empty(num_nodes + 1, np.uint32)
    is_touched = np.zeros(num_nodes, np.uint8)
    for member, source in enumerate(sources):
        arriving[signed(source) * WORDS + member // 64] = unsigned(1) << unsigned(member % 64)
        take_new(arriving, seen, newest, source)
        frontier[member] = source
    size = len(sources)
    depth = 0.0
    while size:
        depth += 1.0
        num_touched = 0
        for position in range(size):
            node = frontier[position]
            for entry in range(offsets[node], offsets[node + 1]):
                neighbor = neighbors[entry]
                add_set(arriving, neighbor, newest, node)
                # Always written, and kept by advancing the count: a branch here would be mispredicted.
                touched[unsigned(num_touched)] = neighbor
                num_touched += 1 - signed(is_touched[neighbor])
                is_touched[neighbor] = 1
        size = 0
        for position in range(num_touched):
            node = touched[position]
            is_touched[node] = 0
            count = take_new(arriving, seen, newest, node)
            if count:
                frontier[unsigned(size)] = node
                size += 1
                reached[node] += count
                total[node] += count * depth
                harmonic[node] += count / depth
                farthest[node] = depth
    return sums
