"""What the distances from many sources to each node add up to, without ever holding them all.

Hops are counted by 512 breadth-first searches at once, one to a bit (Then and others, "The More the Merrier:
Efficient Multi-Source Graph Traversal", 2014). Weights take one search for each source.
"""

from typing import NamedTuple

import numpy as np

from graph_kernels.algorithms.bit_sets import MEMBERS, WORDS, add_set, take_new
from graph_kernels.algorithms.shortest_paths import costs_from
from graph_kernels.arrays import Floats, Indices
from graph_kernels.errors import CodedError
from graph_kernels.graph.adjacency import Adjacency, adjacency
from graph_kernels.graph.container import Graph
from graph_kernels.graph.projection import Projection
from graph_kernels.graph.weights import refuse_negative_weights
from graph_kernels.intrinsics import signed, unsigned
from graph_kernels.jit import kernel, subroutine
from graph_kernels.threads import in_threads

_WEIGHTED_BATCH = 16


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
    sources = np.arange(graph.num_nodes, dtype=np.uint32) if sources is None else sources
    sources = sources[np.diff(rows.offsets)[sources] > 0]
    size = _WEIGHTED_BATCH if len(rows.weights) else MEMBERS

    def search(start: int) -> DistanceSums:
        batch = sources[start : start + size]
        return _sum_costs(graph, projection, batch) if len(rows.weights) else _sum_hops(rows, batch)

    sums = DistanceSums(*np.zeros((4, graph.num_nodes)))
    for part in in_threads(search, range(0, len(sources), size), len(sources) * len(rows.neighbors)):
        _merge(sums, part)
    if not (np.isfinite(sums.total).all() and np.isfinite(sums.harmonic).all()):
        raise CodedError(
            "LIMIT_EXCEEDED", "The distances add up to more than float64 holds. Rescale the weights."
        )
    return sums


@np.errstate(over="ignore")
def _merge(sums: DistanceSums, part: DistanceSums) -> None:
    for total, added in zip(sums[:3], part[:3], strict=True):
        total += added
    np.maximum(sums.farthest, part.farthest, out=sums.farthest)


@np.errstate(over="ignore")
def _sum_costs(graph: Graph, projection: Projection, sources: Indices) -> DistanceSums:
    sums = DistanceSums(*np.zeros((4, graph.num_nodes)))
    for source in sources.tolist():
        costs = costs_from(graph, projection, source)
        reached = np.isfinite(costs)
        reached[source] = False
        inverses = 1 / np.where(costs > 0, costs, np.inf)
        costs = np.where(reached, costs, 0.0)
        _merge(sums, DistanceSums(reached.astype(np.float64), costs, inverses, costs))
    return sums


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
