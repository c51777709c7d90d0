"""The least cost from one node to every node, for weights of zero or more; infinity where there is no path.

Nodes wait in a ring of buckets, each a narrow band of costs, and a bucket is scanned in any order until it
stays empty (Meyer and Sanders, "Δ-stepping: a parallelizable shortest path algorithm", 2003). A node whose
cost falls is scanned again, so the width decides only the speed: the costs are Dijkstra's, bit for bit.

No one width suits weights that span many orders of magnitude. The buckets therefore get a linear budget of
work, after which a heap finishes from where they stopped (Dijkstra, 1959).
"""

import numpy as np

from graph_kernels.algorithms.heap import new_heap, pop, push
from graph_kernels.arrays import NO_INDEX, Bytes, Floats, Out
from graph_kernels.graph.adjacency import Adjacency
from graph_kernels.intrinsics import prefetch, signed, unsigned
from graph_kernels.jit import kernel, subroutine

_RING_SIZE = 1 << 14
_SAMPLES = 1024
# Weights in a cache line.
_LINE = 8


def least_costs(rows: Adjacency, source: int, heaviest: float, target: int = -1) -> Floats:
    """`heaviest` is the greatest weight in `rows`. Costs above that of a given `target` may be too high."""
    costs = np.full(len(rows.offsets) - 1, np.inf)
    costs[source] = 0.0
    # Marks the nodes whose cost has fallen since their edges were last scanned.
    pending = np.zeros(len(costs), np.uint8)
    pending[source] = 1
    width = _bucket_width(rows, heaviest)
    if not (1e-300 < width < 1e280 and _scan_buckets(rows, source, target, width, costs, pending)):
        _scan_heap(rows, target, costs, pending)
    return costs


def _bucket_width(rows: Adjacency, heaviest: float) -> float:
    """A typical weight over a typical degree, so that few edges start and end in one bucket."""
    stride = len(rows.weights) // _SAMPLES + 1
    weights = np.sort(rows.weights[::stride])
    ends = rows.neighbors[::stride]
    degree = float((rows.offsets[ends + 1] - rows.offsets[ends]).mean())
    # No edge may reach all the way round the ring.
    return max(float(weights[len(weights) // 2]) / max(degree, 1.0), heaviest / (_RING_SIZE - 2))


@subroutine
def _prefetch_row(rows: Adjacency, node: int) -> None:
    """Even a short row often spans two cache lines."""
    first = signed(rows.offsets[node])
    last = signed(rows.offsets[node + 1]) - 1
    prefetch(rows.neighbors, first)
    prefetch(rows.neighbors, last)
    prefetch(rows.weights, first)
    prefetch(rows.weights, first + _LINE)
    prefetch(rows.weights, last)


@subroutine
def _prefetch_long_row(rows: Adjacency, node: int) -> None:
    """What follows the start, until the processor's own prefetching takes over."""
    first = signed(rows.offsets[node])
    for entry in range(first + 2 * _LINE, min(signed(rows.offsets[node + 1]), first + 16 * _LINE), _LINE):
        prefetch(rows.weights, entry)
        prefetch(rows.neighbors, entry)


@kernel()
def _scan_buckets(
    rows: Adjacency, source: int, target: int, width: float, costs: Out[Floats], pending: Out[Bytes]
) -> bool:
    """Returns whether it finished within its budget."""
    offsets, neighbors, weights = rows
    num_nodes = len(costs)
    buckets_per_cost = 1.0 / width
    budget = 2 * len(neighbors) + 8 * num_nodes + _RING_SIZE
    # Each bucket is a linked list of tickets. Spent tickets are reused, which keeps them in the cache.
    heads = np.full(_RING_SIZE, NO_INDEX, np.uint32)
    ticket_nodes = np.empty(len(neighbors) + 1, np.uint32)
    ticket_links = np.empty(len(neighbors) + 1, np.uint32)
    batch = np.empty(num_nodes + 1, np.uint32)
    improved = np.empty(len(neighbors) + 1, np.uint32)
    improved[0] = source
    num_improved = 1
    num_tickets = 0
    num_waiting = 0
    spent = NO_INDEX
    bucket = 0
    while budget > 0 and num_waiting + num_improved <= len(ticket_nodes):
        for position in range(num_improved):
            node = improved[position]
            pending[node] = 1
            ticket = spent
            if ticket == NO_INDEX:
                ticket = np.uint32(num_tickets)
                num_tickets += 1
            else:
                spent = ticket_links[ticket]
            slot = signed(costs[node] * buckets_per_cost) & (_RING_SIZE - 1)
            ticket_nodes[ticket] = node
            ticket_links[ticket] = heads[slot]
            heads[slot] = ticket
            prefetch(offsets, node)
        num_waiting += num_improved
        if num_waiting == 0:
            return True

        while heads[bucket] == NO_INDEX:
            bucket = (bucket + 1) & (_RING_SIZE - 1)
            budget -= 1
        batch_size = 0
        ticket = heads[bucket]
        heads[bucket] = NO_INDEX
        while ticket != NO_INDEX:
            node = ticket_nodes[ticket]
            batch[batch_size] = node
            batch_size += pending[node]
            pending[node] = 0
            _prefetch_row(rows, node)
            following = ticket_links[ticket]
            ticket_links[ticket] = spent
            spent = ticket
            ticket = following
            num_waiting -= 1
        if target >= 0 and batch_size and costs[batch[0]] > costs[target] + 2 * width:
            return True

        num_improved = 0
        for position in range(batch_size):
            node = batch[position]
            cost = costs[node]
            budget -= signed(offsets[node + 1] - offsets[node])
            _prefetch_long_row(rows, batch[unsigned(min(position + 1, batch_size - 1))])
            for entry in range(offsets[node], offsets[node + 1]):
                neighbor = neighbors[entry]
                known = costs[neighbor]
                offered = cost + weights[entry]
                # Always written, and kept by advancing the count: a branch here would be mispredicted.
                improved[unsigned(num_improved)] = neighbor
                num_improved += offered < known
                costs[neighbor] = min(known, offered)
    for position in range(num_improved):
        pending[improved[position]] = 1
    return False


@kernel()
def _scan_heap(rows: Adjacency, target: int, costs: Out[Floats], pending: Bytes) -> None:
    offsets, neighbors, weights = rows
    keys, nodes = new_heap(len(costs) + len(neighbors))
    size = 0
    for start in range(len(costs)):
        if pending[start]:
            size = push(keys, nodes, size, costs[start], unsigned(start))
    while size and (target < 0 or keys[0] <= costs[target]):
        cost = keys[0]
        node = nodes[0]
        size = pop(keys, nodes, size)
        if cost > costs[node]:
            continue
        for entry in range(offsets[node], offsets[node + 1]):
            neighbor = neighbors[entry]
            offered = cost + weights[entry]
            if offered < costs[neighbor]:
                costs[neighbor] = offered
                size = push(keys, nodes, size, offered, neighbor)
                prefetch(neighbors, offsets[neighbor])
                prefetch(weights, offsets[neighbor])
