"""How much the shortest paths from some sources depend on each node or edge: the core of betweenness.

A search lists the links, which are the edges on shortest paths, nearest first. One flat pass over that list
counts paths, and one pass back shares them out. Lists grow without a branch: each candidate is written, and
kept by advancing the end.
"""

from enum import IntEnum

import numpy as np

from graph_kernels.algorithms.bisection import first_at_least
from graph_kernels.algorithms.heap import new_heap, pop, push
from graph_kernels.arrays import NO_INDEX, Floats, Indices, Integers, Out
from graph_kernels.graph.adjacency import Adjacency
from graph_kernels.intrinsics import signed, unsigned
from graph_kernels.jit import kernel, subroutine


class Flow(IntEnum):
    # Every shortest path carries an equal share.
    BY_PATH = 0
    # What reaches a node came in equal shares from its predecessors.
    BY_BRANCH = 1
    # By path, summed for each entry of the adjacency.
    ON_EDGES = 2


# Only ratios of path counts matter. Starting low doubles the range of exponents, which a large grid needs.
_ONE_PATH = 2.0**-960
# Rows are sorted only within runs of this many, which fit in the cache.
_SORTED_RUN = 8192


def pulling_order(backward: Adjacency) -> Indices:
    """The nodes that edges lead to. Rows of equal length come together, so their ends are predicted."""
    degrees = np.diff(backward.offsets)
    nodes = np.flatnonzero(degrees).astype(np.uint32)
    return nodes[np.lexsort((degrees[nodes], nodes // _SORTED_RUN))]


@subroutine
def _link(tail: int, head: int) -> int:
    return signed(tail) << 32 | signed(head)


@subroutine
def _ends(link: int) -> tuple[int, int]:
    return unsigned(link >> 32), unsigned(link & 0xFFFF_FFFF)


@kernel()
def _search_hops(
    forward: Adjacency,
    backward: Adjacency,
    by_degree: Indices,
    depths: Out[Indices],
    order: Out[Indices],
    links: Out[Integers],
    waiting: Out[Indices],
) -> tuple[int, int]:
    """From `order[0]`. Returns how many nodes it put in `order`, and how many links in `links`."""
    offsets, neighbors, _ = forward
    in_offsets, in_neighbors, _ = backward
    start = 0
    end = 1
    num_links = 0
    num_waiting = len(by_degree)
    has_pulled = False
    depths[order[0]] = 0
    unreached_edges = len(neighbors)
    depth = 0
    while start < end:
        frontier_edges = 0
        for position in range(start, end):
            node = order[unsigned(position)]
            frontier_edges += signed(offsets[node + 1]) - signed(offsets[node])
            unreached_edges -= signed(in_offsets[node + 1]) - signed(in_offsets[node])
        first_link = num_links
        # The links of a level can be found from either end, so the end with fewer edges is read.
        if frontier_edges <= unreached_edges + num_waiting:
            for position in range(start, end):
                node = order[unsigned(position)]
                for entry in range(offsets[node], offsets[node + 1]):
                    links[unsigned(num_links)] = _link(node, neighbors[entry])
                    num_links += depths[neighbors[entry]] > depth
        else:
            kept = 0
            for position in range(num_waiting):
                node = waiting[position] if has_pulled else by_degree[position]
                waiting[unsigned(kept)] = node
                kept += depths[node] > depth
            has_pulled = True
            num_waiting = kept
            for position in range(num_waiting):
                node = waiting[position]
                for entry in range(in_offsets[node], in_offsets[node + 1]):
                    links[unsigned(num_links)] = _link(in_neighbors[entry], node)
                    # Any reached predecessor of an unreached node is in the frontier.
                    num_links += depths[in_neighbors[entry]] <= depth
        start = end
        depth += 1
        for position in range(first_link, num_links):
            _, head = _ends(links[unsigned(position)])
            order[unsigned(end)] = head
            end += depths[head] > depth
            depths[head] = depth
    return end, num_links


@kernel()
def _search_costs(
    rows: Adjacency, distances: Out[Floats], order: Out[Indices], links: Out[Integers], offers: Out[Floats]
) -> tuple[int, int]:
    """As `_search_hops`, by Dijkstra's algorithm."""
    offsets, neighbors, weights = rows
    keys, nodes = new_heap(len(neighbors) + 1)
    size = push(keys, nodes, 0, 0.0, order[0])
    distances[order[0]] = 0.0
    end = 0
    num_offers = 0
    while size:
        cost = keys[0]
        node = nodes[0]
        size = pop(keys, nodes, size)
        if cost > distances[node]:
            continue
        order[unsigned(end)] = node
        end += 1
        # A weight too small to change the sum still moves on, so that the links never form a cycle.
        least_offer = np.int64(np.float64(cost).view(np.int64) + 1).view(np.float64)
        first_offer = num_offers
        for entry in range(offsets[node], offsets[node + 1]):
            offer = max(cost + weights[entry], least_offer)
            links[unsigned(num_offers)] = _link(node, neighbors[entry])
            offers[unsigned(num_offers)] = offer
            num_offers += offer <= distances[neighbors[entry]]
        for position in range(first_offer, num_offers):
            _, head = _ends(links[unsigned(position)])
            if offers[unsigned(position)] < distances[head]:
                distances[head] = offers[unsigned(position)]
                size = push(keys, nodes, size, distances[head], head)
    num_links = 0
    for position in range(num_offers):
        link = links[position]
        links[unsigned(num_links)] = link
        num_links += offers[position] == distances[_ends(link)[1]]
    return end, num_links


@kernel()
def sum_dependencies(
    forward: Adjacency,
    backward: Adjacency,
    by_degree: Indices,
    sources: Indices,
    own: Floats,
    folded: Floats,
    flow: int,
) -> Floats:
    """A source counts `own[source]` times for itself, and `folded[source]` times for leaves beside it."""
    offsets, neighbors, weights = forward
    num_nodes = len(own)
    sums = np.zeros(len(neighbors) if flow == Flow.ON_EDGES else num_nodes, np.float64)
    distances = np.full(num_nodes if len(weights) else 0, np.inf)
    depths = np.full(num_nodes, NO_INDEX, np.uint32)
    # The shortest paths to each node, or its predecessors when flow goes by branch.
    ways = np.zeros(num_nodes, np.float64)
    inverse_ways = np.empty(num_nodes, np.float64)
    # What passes through each node, for each way of reaching it.
    onward = np.zeros(num_nodes, np.float64)
    order = np.empty(num_nodes + 1, np.uint32)
    waiting = np.empty(num_nodes + 1, np.uint32)
    links = np.empty(len(neighbors) + 1, np.int64)
    offers = np.empty(len(weights) + 1, np.float64)
    by_branch = flow == Flow.BY_BRANCH
    for source in sources:
        order[0] = source
        if len(weights):
            num_reached, num_links = _search_costs(forward, distances, order, links, offers)
        else:
            num_reached, num_links = _search_hops(forward, backward, by_degree, depths, order, links, waiting)

        ways[source] = _ONE_PATH
        for position in range(num_links):
            tail, head = _ends(links[position])
            ways[head] += 1.0 if by_branch else ways[tail]
        for position in range(num_reached):
            inverse_ways[order[position]] = 1.0 / ways[order[position]]
        for position in range(num_links - 1, -1, -1):
            tail, head = _ends(links[unsigned(position)])
            onward[tail] += inverse_ways[head] + onward[head] * (inverse_ways[head] if by_branch else 1.0)

        count = own[source] + folded[source]
        if flow == Flow.ON_EDGES:
            for position in range(num_links):
                tail, head = _ends(links[position])
                carried = ways[tail] * (inverse_ways[head] + onward[head])
                sums[first_at_least(neighbors, offsets[tail], offsets[tail + unsigned(1)], head)] += (
                    count * carried
                )
        else:
            sums[source] += folded[source] * (num_reached - 2)
            for position in range(1, num_reached):
                node = order[position]
                sums[node] += count * (onward[node] * (1.0 if by_branch else ways[node]))
        for position in range(num_reached):
            node = order[position]
            if len(weights):
                distances[node] = np.inf
            depths[node] = NO_INDEX
            ways[node] = 0.0
            onward[node] = 0.0
    return sums
