"""The least cost from one node to every node when weights may be negative, or a negative cycle.

Bellman-Ford with a queue and subtree disassembly (Tarjan, 1981, as described by Cherkassky and Goldberg,
"Negative-cycle detection algorithms", 1999). When a node's cost falls, the costs below it in the tree of
paths are out of date, so those nodes leave the tree and are not scanned until they are reached again. If the
edge that lowered the cost starts in that subtree it closes a cycle, which is thus found as soon as it forms.
"""

from typing import NamedTuple

import numpy as np

from graph_kernels.arrays import Floats, Indices
from graph_kernels.graph.adjacency import Adjacency
from graph_kernels.intrinsics import signed
from graph_kernels.jit import kernel, subroutine

_EPSILON = float(np.finfo(np.float64).eps)
_DETACHED = -1


class PathTree(NamedTuple):
    costs: Floats
    parents: Indices
    # A node on a negative cycle, in which case the arrays mean nothing; otherwise -1.
    cycle_node: int


@subroutine
def _is_negative_cycle(
    parents: Indices, parent_weights: Floats, top: int, bottom: int, closing: float
) -> bool:
    """Rounding can lower a cost round a cycle whose weights add up to zero, so they are added afresh."""
    total = closing
    magnitude = abs(closing)
    while bottom != top:
        total += parent_weights[bottom]
        magnitude += abs(parent_weights[bottom])
        bottom = parents[bottom]
    return total < -_EPSILON * magnitude


@kernel()
def bellman_ford(rows: Adjacency, source: int, initial_costs: Floats) -> PathTree:
    """`initial_costs` is infinity for a node to search, and minus infinity for one to keep out of."""
    offsets, neighbors, weights = rows
    costs = initial_costs.copy()
    num_nodes = len(costs)
    parents = np.empty(num_nodes, np.uint32)
    parent_weights = np.empty(num_nodes, np.float64)
    # The tree is a ring of its nodes in preorder: a subtree is the run of deeper nodes after its root.
    depths = np.full(num_nodes, _DETACHED, np.int64)
    following = np.empty(num_nodes, np.uint32)
    preceding = np.empty(num_nodes, np.uint32)
    queue = np.empty(num_nodes, np.uint32)
    queued = np.zeros(num_nodes, np.uint8)
    costs[source] = 0.0
    depths[source] = 0
    parents[source] = following[source] = preceding[source] = queue[0] = source
    head = 0
    tail = 1
    while head < tail:
        node = queue[head % num_nodes]
        head += 1
        queued[node] = 0
        if depths[node] == _DETACHED:
            continue
        for entry in range(offsets[node], offsets[node + 1]):
            neighbor = neighbors[entry]
            offered = costs[node] + weights[entry]
            attached = depths[neighbor] != _DETACHED
            # An equal offer brings back a detached node, since rounding can swallow its ancestor's gain.
            if offered > costs[neighbor] or (attached and offered == costs[neighbor]):
                continue
            if attached:
                closes_cycle = neighbor == node
                after = following[neighbor]
                while depths[after] > depths[neighbor]:
                    closes_cycle |= after == node
                    after = following[after]
                if closes_cycle:
                    if _is_negative_cycle(parents, parent_weights, neighbor, node, weights[entry]):
                        return PathTree(costs, parents, signed(neighbor))
                    continue
                descendant = following[neighbor]
                while descendant != after:
                    depths[descendant] = _DETACHED
                    descendant = following[descendant]
                following[preceding[neighbor]] = after
                preceding[after] = preceding[neighbor]
            costs[neighbor] = offered
            parents[neighbor] = node
            parent_weights[neighbor] = weights[entry]
            depths[neighbor] = depths[node] + 1
            following[neighbor] = following[node]
            preceding[following[node]] = neighbor
            following[node] = neighbor
            preceding[neighbor] = node
            if not queued[neighbor]:
                queued[neighbor] = 1
                queue[tail % num_nodes] = neighbor
                tail += 1
    return PathTree(costs, parents, -1)
