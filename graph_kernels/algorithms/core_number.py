"""Each node's core number: the greatest k for which it lies in a subgraph where all have k neighbours.

Direction, weights, parallel edges and self-loops play no part. Nodes are peeled level by level (Kabir and
Madduri, "Parallel k-core decomposition on multicore platforms", 2017).
"""

import numpy as np
from numpy.typing import NDArray

from graph_kernels.algorithms.degree import neighbor_counts
from graph_kernels.algorithms.gathering import SHORT_ROW, gather_rows
from graph_kernels.arrays import Indices, Out
from graph_kernels.graph.adjacency import Adjacency, adjacency
from graph_kernels.graph.container import Graph
from graph_kernels.graph.projection import NEIGHBORS
from graph_kernels.intrinsics import prefetch, signed, unsigned
from graph_kernels.jit import kernel

# The rows of this many nodes are fetched together, and stay in the cache until they are read.
_WAVE = 128


def core_numbers(graph: Graph) -> Indices:
    return _peel(adjacency(graph, NEIGHBORS), neighbor_counts(graph, NEIGHBORS).astype(np.int32))


@kernel()
def _peel(rows: Adjacency, degrees: Out[NDArray[np.int32]]) -> Indices:
    """Lists grow without a branch: each candidate is written, and kept by advancing the end."""
    offsets, neighbors, _ = rows
    cores = np.empty(len(degrees), np.uint32)
    remaining = np.arange(len(degrees), dtype=np.uint32)
    queue = np.empty(len(degrees) + 1, np.uint32)
    gathered = np.empty(len(neighbors) + SHORT_ROW, np.uint32)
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
            wave_end = min(end, start + _WAVE)
            count = 0
            for position in range(start, wave_end):
                node = queue[unsigned(position)]
                cores[node] = level
                count += signed(offsets[node + 1] - offsets[node])
                prefetch(neighbors, offsets[node])
            gather_rows(offsets, neighbors, queue, start, wave_end, gathered)
            for position in range(count):
                neighbor = gathered[position]
                # A peeled node's degree goes on falling, so it meets the level only once.
                degree = signed(degrees[neighbor]) - 1
                degrees[neighbor] = degree
                queue[unsigned(end)] = neighbor
                end += degree == level
            start = wave_end
        level += 1
    return cores
