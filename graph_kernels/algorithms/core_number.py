"""Each node's core number: the greatest k for which it lies in a subgraph where all have k neighbours.

Direction, weights, parallel edges and self-loops play no part. Nodes are peeled level by level (Kabir and
Madduri, "Parallel k-core decomposition on multicore platforms", 2017).
"""

import numpy as np
from numpy.typing import NDArray

from graph_kernels.algorithms.degree import neighbor_counts
from graph_kernels.arrays import Indices, Out
from graph_kernels.graph.adjacency import Adjacency, adjacency
from graph_kernels.graph.container import Graph
from graph_kernels.graph.projection import NEIGHBORS
from graph_kernels.intrinsics import prefetch, signed, unsigned
from graph_kernels.jit import kernel

_AHEAD = 8


def core_numbers(graph: Graph) -> Indices:
    return _peel(adjacency(graph, NEIGHBORS), neighbor_counts(graph, NEIGHBORS).astype(np.int32))


@kernel()
def _peel(rows: Adjacency, degrees: Out[NDArray[np.int32]]) -> Indices:
    """Lists grow without a branch: each candidate is written, and kept by advancing the end."""
    offsets, neighbors, _ = rows
    cores = np.empty(len(degrees), np.uint32)
    remaining = np.arange(len(degrees), dtype=np.uint32)
    queue = np.empty(len(degrees) + 1, np.uint32)
    num_remaining = len(degrees)
    level = 0
    while num_remaining:
        end = 0
        kept = 0
        for position in range(num_remaining):
            node = remaining[position]
            queue[unsigned(end)] = node
            end += degrees[node] == level
            remaining[unsigned(kept)] = node
            kept += degrees[node] > level
        num_remaining = kept
        start = 0
        while start < end:
            prefetch(offsets, queue[unsigned(min(start + 2 * _AHEAD, end - 1))])
            prefetch(neighbors, offsets[queue[unsigned(min(start + _AHEAD, end - 1))]])
            node = queue[unsigned(start)]
            start += 1
            cores[node] = level
            for entry in range(offsets[node], offsets[node + 1]):
                neighbor = neighbors[entry]
                # A peeled node's degree goes on falling, so it meets the level only once.
                degree = signed(degrees[neighbor]) - 1
                degrees[neighbor] = degree
                queue[unsigned(end)] = neighbor
                end += degree == level
        level += 1
    return cores
