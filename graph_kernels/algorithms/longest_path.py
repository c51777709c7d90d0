"""The heaviest path of a directed acyclic graph, by relaxing the edges in topological order.

A path may start anywhere, so with only negative weights it is a single node.
"""

import numpy as np

from graph_kernels.arrays import NO_INDEX, Floats, Indices
from graph_kernels.graph.adjacency import Adjacency
from graph_kernels.intrinsics import item_ahead, prefetch
from graph_kernels.jit import kernel


@kernel()
def longest_path(rows: Adjacency, order: Indices) -> tuple[Indices, Floats]:
    """Its nodes, and its weight up to each."""
    offsets, neighbors, weights = rows
    lengths = np.zeros(len(order), np.float64)
    parents = np.full(len(order), NO_INDEX, np.uint32)
    for position in range(len(order)):
        prefetch(neighbors, offsets[item_ahead(order, position)])
        node = order[position]
        for entry in range(offsets[node], offsets[node + 1]):
            length = lengths[node] + (weights[entry] if len(weights) else 1.0)
            if length > lengths[neighbors[entry]]:
                lengths[neighbors[entry]] = length
                parents[neighbors[entry]] = node
    path = np.empty(len(order), np.uint32)
    start = len(order)
    node = np.uint32(lengths.argmax()) if len(order) else NO_INDEX
    while node != NO_INDEX:
        start -= 1
        path[start] = node
        node = parents[node]
    return path[start:], lengths[path[start:]]
