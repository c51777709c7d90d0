"""The second phase of Louvain: the graph whose nodes are the communities of another."""

import numpy as np

from graph_kernels.arrays import NO_INDEX, Floats, Indices, Out
from graph_kernels.graph.adjacency import Adjacency
from graph_kernels.intrinsics import BEYOND_CACHE, choose, item_ahead, prefetch, signed, unsigned
from graph_kernels.jit import kernel
from graph_kernels.threads import in_threads, thread_count

# What merging costs, in passes over the edges.
_PASSES = 3


@kernel()
def renumber(communities: Out[Indices]) -> int:
    """Numbers the communities from 0 by first appearance, which keeps near nodes near. Returns how many."""
    numbers = np.full(len(communities), NO_INDEX, np.uint32)
    count = 0
    for node in range(len(communities)):
        known = numbers[communities[node]]
        number = choose(known == NO_INDEX, count, known)
        count += known == NO_INDEX
        numbers[communities[node]] = number
        communities[node] = number
    return count


def aggregate(rows: Adjacency, communities: Indices, num_communities: int) -> Adjacency:
    """The total weight between each two communities, in unsorted rows. Weight within one is left out.

    Each community first gets room for all its members' entries. Threads take ranges of the communities.
    """
    rooms = _rooms(rows.offsets, communities, num_communities)
    neighbors = np.empty(len(rows.neighbors), np.uint32)
    weights = np.empty(len(rows.neighbors))
    lengths = np.zeros(num_communities + 1, np.uint32)
    work = _PASSES * len(neighbors)
    shares = np.linspace(0, len(neighbors), thread_count(work) + 1).astype(np.uint32)
    cuts = np.searchsorted(rooms, shares).tolist()

    def merge(share: int) -> slice:
        first, last = cuts[share : share + 2]
        end = _merge_rows(rows, communities, rooms, first, last, lengths[1:], neighbors, weights)
        return slice(rooms[first], end)

    count = 0
    for filled in list(in_threads(merge, range(len(cuts) - 1), work)):
        start, count = count, count + filled.stop - int(filled.start)
        neighbors[start:count] = neighbors[filled]
        weights[start:count] = weights[filled]
    return Adjacency(np.cumsum(lengths, out=lengths), neighbors[:count], weights[:count])


@kernel()
def _rooms(offsets: Indices, communities: Indices, num_communities: int) -> Indices:
    rooms = np.zeros(num_communities + 1, np.uint32)
    for node in range(len(communities)):
        rooms[communities[node] + unsigned(1)] += offsets[node + 1] - offsets[node]
    for community in range(num_communities):
        rooms[community + 1] += rooms[community]
    return rooms


@kernel()
def _merge_rows(
    rows: Adjacency,
    communities: Indices,
    rooms: Indices,
    first: int,
    last: int,
    lengths: Out[Indices],
    new_neighbors: Out[Indices],
    new_weights: Out[Floats],
) -> int:
    """Writes the rows of a range of communities end to end, from the first's room. Returns their end."""
    offsets, neighbors, weights = rows
    # The old rows are read in their own order, which is far quicker than by community.
    for node in range(len(communities)):
        home = communities[node]
        if not first <= home < last:
            continue
        if len(communities) > BEYOND_CACHE:
            for entry in range(offsets[node], offsets[node + 1]):
                prefetch(communities, item_ahead(neighbors, entry))
        end = signed(rooms[home]) + signed(lengths[home])
        for entry in range(offsets[node], offsets[node + 1]):
            other = communities[neighbors[entry]]
            # Always written, and kept by advancing the end: a branch here would be mispredicted.
            new_neighbors[unsigned(end)] = other
            if len(weights):
                new_weights[unsigned(end)] = weights[entry]
            end += other != home
        lengths[home] = end - signed(rooms[home])

    # One past the slot that each neighbour last had. A slot in an earlier row means none in this one.
    slot_ends = np.zeros(len(lengths), np.uint32)
    end = signed(rooms[first])
    for community in range(unsigned(first), unsigned(last)):
        start = end
        for entry in range(rooms[community], rooms[community] + lengths[community]):
            other = new_neighbors[entry]
            weight = new_weights[entry] if len(weights) else 1.0
            is_new = slot_ends[other] <= start
            slot = choose(is_new, end, signed(slot_ends[other]) - 1)
            slot_ends[other] = slot + 1
            new_neighbors[unsigned(end)] = other
            new_weights[unsigned(end)] = 0.0
            new_weights[unsigned(slot)] += weight
            end += is_new
        lengths[community] = end - start
    return end
