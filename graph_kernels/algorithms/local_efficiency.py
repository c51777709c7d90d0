"""How well each node's neighbours stay connected without it, in an undirected graph.

Latora and Marchiori ("Efficient Behavior of Small-World Networks", 2001): the mean of 1 / hops over the pairs
of its neighbours, within the subgraph that they induce. It is 0 with fewer than two. Self-loops play no part.
"""

import numpy as np

from graph_kernels.arrays import NO_INDEX, Floats, Indices, Out
from graph_kernels.graph.adjacency import Adjacency
from graph_kernels.jit import kernel, subroutine


@subroutine
def _sum_inverse_hops(
    offsets: Indices, neighbors: Indices, reached_from: Out[Indices], queue: Out[Indices]
) -> float:
    reached_from[: len(offsets) - 1] = NO_INDEX
    total = 0.0
    for source in range(len(offsets) - 1):
        reached_from[source] = source
        queue[0] = source
        start = 0
        end = 1
        hops = 0
        # Once every node is reached, the rest of the edges need not be read.
        while start < end < len(offsets) - 1:
            level_end = end
            hops += 1
            for position in range(start, level_end):
                if end == len(offsets) - 1:
                    break
                for entry in range(offsets[queue[position]], offsets[queue[position] + 1]):
                    if reached_from[neighbors[entry]] != source:
                        reached_from[neighbors[entry]] = source
                        queue[end] = neighbors[entry]
                        end += 1
            total += (end - level_end) / hops
            start = level_end
    return total


@kernel()
def local_efficiencies(rows: Adjacency) -> Floats:
    offsets, neighbors, _ = rows
    num_nodes = len(offsets) - 1
    efficiencies = np.zeros(num_nodes)
    # The subgraph of one node's neighbours, numbered by their places in its row.
    places = np.full(num_nodes, NO_INDEX, np.uint32)
    local_offsets = np.zeros(num_nodes + 1, np.uint32)
    local_neighbors = np.empty(len(neighbors), np.uint32)
    reached_from = np.empty(num_nodes, np.uint32)
    queue = np.empty(num_nodes, np.uint32)
    for node in range(num_nodes):
        members = neighbors[offsets[node] : offsets[node + 1]]
        members = members[members != node]
        size = len(members)
        if size < 2:
            continue
        for place in range(size):
            places[members[place]] = place
        count = 0
        for place in range(size):
            for entry in range(offsets[members[place]], offsets[members[place] + 1]):
                if places[neighbors[entry]] != NO_INDEX:
                    local_neighbors[count] = places[neighbors[entry]]
                    count += 1
            local_offsets[place + 1] = count
        places[members] = NO_INDEX
        total = _sum_inverse_hops(local_offsets[: size + 1], local_neighbors, reached_from, queue)
        efficiencies[node] = total / (size * (size - 1))
    return efficiencies
