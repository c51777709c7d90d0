"""The nodes of one shortest path between two different nodes; none if there is no path.

One search runs from the source along the edges and one from the target against them, until they meet (Pohl,
"Bi-directional Search", 1971). The side that has fewer edges to read goes next, which keeps both away from
hubs (Borassi and Natale, "KADABRA is an ADaptive Algorithm for Betweenness via Random Approximation", 2016).

Side 0 searches from the source and side 1 from the target. Bit `side` of a node's mark says that the side has
written its parent and cost. Only the marks are cleared beforehand, so a short path is quick in a large graph.
"""

import math

import numpy as np

from graph_kernels.algorithms.dijkstra import least_costs
from graph_kernels.algorithms.heap import new_heap, pop, push
from graph_kernels.algorithms.tight_edges import tight_edges
from graph_kernels.arrays import Indices
from graph_kernels.graph.adjacency import Adjacency
from graph_kernels.intrinsics import prefetch, signed, unsigned
from graph_kernels.jit import kernel, subroutine

_PATIENCE = 12


@kernel()
def chain(parents: Indices, node: int) -> Indices:
    """From `node` up to the root of a search tree, which is its own parent."""
    length = 1
    ancestor = node
    while parents[ancestor] != ancestor:
        ancestor = parents[ancestor]
        length += 1
    nodes = np.empty(length, np.uint32)
    for position in range(length):
        nodes[position] = node
        node = parents[node]
    return nodes


def fewest_hops_path(forward: Adjacency, backward: Adjacency, source: int, target: int) -> Indices | None:
    nodes = _meet_by_hops(forward, backward, source, target)
    return nodes if len(nodes) else None


def least_cost_path(
    forward: Adjacency, backward: Adjacency, source: int, target: int, heaviest: float
) -> Indices | None:
    """For weights from zero to `heaviest`.

    In a small world the sides meet after about the square root of the nodes. Where they do not, as on roads,
    two sides save only half of the nodes, and one search by buckets takes a quarter of the time for each.
    """
    patience = _PATIENCE * math.isqrt(len(forward.offsets))
    nodes, is_final = _meet_by_cost(forward, backward, source, target, patience)
    if is_final:
        return nodes if len(nodes) else None
    costs = least_costs(forward, source, heaviest, target)
    if math.isinf(costs[target]):
        return None
    return chain(tight_edges(backward, costs, target, source).onward, source)


@subroutine
def _join(parents: Indices, meeting: int) -> Indices:
    """The path through the node where the sides met; empty if that is -1."""
    if meeting < 0:
        return np.empty(0, np.uint32)
    return np.concatenate((chain(parents[0], meeting)[::-1], chain(parents[1], meeting)[1:]))


@kernel()
def _meet_by_hops(forward: Adjacency, backward: Adjacency, source: int, target: int) -> Indices:
    num_nodes = len(forward.offsets) - 1
    marks = np.zeros(num_nodes, np.uint8)
    parents = np.empty((2, num_nodes), np.uint32)
    queues = np.empty((2, num_nodes), np.uint32)
    starts = np.zeros(2, np.int64)
    ends = np.zeros(2, np.int64)
    frontier_edges = np.zeros(2, np.int64)
    for side, root in enumerate((source, target)):
        marks[root] = 1 << side
        parents[side, root] = root
        queues[side, 0] = root
        ends[side] = 1
    while starts[0] < ends[0] and starts[1] < ends[1]:
        side = 1 if frontier_edges[1] < frontier_edges[0] else 0
        offsets, neighbors, _ = backward if side else forward
        own_mark = 1 << side
        end = ends[side]
        for position in range(starts[side], ends[side]):
            node = queues[side, position]
            for entry in range(offsets[node], offsets[node + 1]):
                neighbor = neighbors[entry]
                if marks[neighbor] == own_mark:
                    continue
                parents[side, neighbor] = node
                # Whole levels are expanded in turn, so the first meeting is on a shortest path.
                if marks[neighbor]:
                    return _join(parents, signed(neighbor))
                marks[neighbor] = own_mark
                queues[side, end] = neighbor
                end += 1
        starts[side] = ends[side]
        ends[side] = end
        edges = 0
        for position in range(starts[side], end):
            node = queues[side, position]
            edges += signed(offsets[node + 1] - offsets[node])
            prefetch(neighbors, offsets[node])
        frontier_edges[side] = edges
    return _join(parents, -1)


@kernel()
def _meet_by_cost(
    forward: Adjacency, backward: Adjacency, source: int, target: int, patience: int
) -> tuple[Indices, bool]:
    """Also returns whether it finished before it had settled `patience` nodes."""
    num_nodes = len(forward.offsets) - 1
    marks = np.zeros(num_nodes, np.uint8)
    parents = np.empty((2, num_nodes), np.uint32)
    costs = np.empty((2, num_nodes), np.float64)
    heaps = (new_heap(len(forward.neighbors) + 1), new_heap(len(backward.neighbors) + 1))
    sizes = np.zeros(2, np.int64)
    edges_read = np.zeros(2, np.int64)
    next_degrees = np.zeros(2, np.int64)
    for side, root in enumerate((source, target)):
        marks[root] = 1 << side
        parents[side, root] = root
        costs[side, root] = 0.0
        sizes[side] = push(heaps[side][0], heaps[side][1], sizes[side], 0.0, unsigned(root))
    best = np.inf
    meeting = -1
    side = 0
    while True:
        offsets, neighbors, weights = backward if side else forward
        keys, nodes = heaps[side]
        size = sizes[side]
        own_mark = 1 << side
        other = 1 - side
        # No node that the other side has yet to settle is nearer to its root than this.
        other_radius = heaps[other][0][0]
        # A turn lasts until this side is well ahead, since changing sides has a cost of its own.
        allowance = (edges_read[other] + next_degrees[other]) * 9 // 8 - edges_read[side]
        read = 0
        while True:
            if size == 0 or keys[0] + other_radius >= best:
                return _join(parents, meeting), True
            if not patience:
                return _join(parents, -1), False
            cost = keys[0]
            node = nodes[0]
            degree = signed(offsets[node + 1] - offsets[node])
            if read + degree > allowance:
                break
            size = pop(keys, nodes, size)
            if cost > costs[side, node]:
                continue
            # Most of the heap is never reached, so only its top is fetched.
            prefetch(neighbors, offsets[nodes[0]])
            prefetch(weights, offsets[nodes[0]])
            read += degree
            patience -= 1
            for entry in range(offsets[node], offsets[node + 1]):
                neighbor = neighbors[entry]
                offered = cost + weights[entry]
                mark = marks[neighbor]
                # One branch, which most edges take once the sides have met.
                if (offered + other_radius >= best) & (mark & ~own_mark == 0):
                    continue
                if offered >= best or (mark & own_mark and offered >= costs[side, neighbor]):
                    continue
                marks[neighbor] = mark | own_mark
                costs[side, neighbor] = offered
                parents[side, neighbor] = node
                if mark & ~own_mark and offered + costs[other, neighbor] < best:
                    best = offered + costs[other, neighbor]
                    meeting = signed(neighbor)
                if offered + other_radius < best:
                    size = push(keys, nodes, size, offered, neighbor)
        sizes[side] = size
        edges_read[side] += read
        next_degrees[side] = degree
        side = other
