"""The second phase of Louvain: the graph whose nodes are the communities of another."""

import numpy as np

from graph_kernels.arrays import NO_INDEX, Indices, Out
from graph_kernels.graph.adjacency import Adjacency, row_offsets
from graph_kernels.intrinsics import item_ahead, prefetch, unsigned
from graph_kernels.jit import kernel


@kernel()
def renumber(communities: Out[Indices]) -> int:
    """Numbers the communities from 0 by first appearance, which keeps near nodes near. Returns how many."""
    numbers = np.full(len(communities), NO_INDEX, np.uint32)
    count = 0
    for node in range(len(communities)):
        if numbers[communities[node]] == NO_INDEX:
            numbers[communities[node]] = count
            count += 1
        communities[node] = numbers[communities[node]]
    return count


@kernel()
def aggregate(rows: Adjacency, communities: Indices, num_communities: int) -> Adjacency:
    """The total weight between each two communities, in unsorted rows. Weight within one is left out."""
    offsets, neighbors, weights = rows
    member_offsets = row_offsets(num_communities, communities)
    cursors = member_offsets.copy()
    members = np.empty(len(communities), np.uint32)
    for member, home in enumerate(communities):
        members[cursors[home]] = member
        cursors[home] += 1

    new_offsets = np.zeros(num_communities + 1, np.uint32)
    new_neighbors = np.empty(len(neighbors) + 1, np.uint32)
    new_weights = np.empty(len(neighbors), np.float64)
    links = np.zeros(num_communities, np.float64)
    count = 0
    for community in range(num_communities):
        start = count
        # Already above zero, the community is never listed as its own neighbour.
        links[community] = 1.0
        for position in range(member_offsets[community], member_offsets[community + 1]):
            prefetch(neighbors, offsets[item_ahead(members, position)])
            node = members[position]
            for entry in range(offsets[node], offsets[node + 1]):
                other = communities[neighbors[entry]]
                weight = weights[entry] if len(weights) else 1.0
                new_neighbors[unsigned(count)] = other
                count += (links[other] == 0) & (weight > 0)
                links[other] += weight
        links[community] = 0.0
        for slot in range(start, count):
            new_weights[slot] = links[new_neighbors[slot]]
            links[new_neighbors[slot]] = 0.0
        new_offsets[community + 1] = count
    return Adjacency(new_offsets, new_neighbors[:count], new_weights[:count])
