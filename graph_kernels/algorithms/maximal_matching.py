"""Edges that share no node, and that no other could join: each node takes its first free neighbour."""

import numpy as np

from graph_kernels.arrays import Indices
from graph_kernels.graph.adjacency import Adjacency
from graph_kernels.jit import kernel


@kernel()
def maximal_matching(symmetric: Adjacency) -> Indices:
    """The edges' ends, side by side."""
    offsets, neighbors, _ = symmetric
    is_matched = np.zeros(len(offsets) - 1, np.bool_)
    ends = np.empty(len(is_matched), np.uint32)
    count = 0
    for node in range(len(is_matched)):
        for neighbor in neighbors[offsets[node] : offsets[node + 1]]:
            if is_matched[node]:
                break
            if neighbor != node and not is_matched[neighbor]:
                is_matched[node] = is_matched[neighbor] = True
                ends[count] = node
                ends[count + 1] = neighbor
                count += 2
    return ends[:count]
