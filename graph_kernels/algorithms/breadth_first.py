"""The number of hops from one node to every node; infinity where there is no path.

Direction-optimising breadth-first search (Beamer, Asanović and Patterson, 2012). A small frontier pushes
along its edges. Once the frontier holds a large share of the unexplored edges, each unvisited node instead
looks for one visited predecessor, and stops at the first.

Lists grow without a branch: each candidate is written, and kept by advancing the end. Hence their spare slot.
"""

import numpy as np

from graph_kernels.arrays import Bytes, Floats, Indices, Out
from graph_kernels.graph.adjacency import Adjacency
from graph_kernels.intrinsics import copy_four, item_ahead, prefetch, signed, unsigned
from graph_kernels.jit import kernel, subroutine

# Pulling pays once the frontier has more than one in this many of the unexplored edges.
_PULL_RATIO = 14
_SHORT_ROW = 4
# A frontier with more than one in this many of the nodes will probably pull, so its rows are not read ahead.
_WIDE_RATIO = 32


@subroutine
def _push(row: Indices, start: int, stop: int, visited: Out[Bytes], queue: Out[Indices], end: int) -> int:
    """Queues the new nodes among `row[start:stop]`, and returns the queue's end."""
    for position in range(unsigned(start), unsigned(stop)):
        neighbor = row[position]
        is_new = 1 - signed(visited[neighbor])
        visited[neighbor] = 1
        queue[unsigned(end)] = neighbor
        end += is_new
    return end


@subroutine
def _unvisited_with_predecessors(in_offsets: Indices, visited: Bytes) -> Indices:
    nodes = np.empty(len(visited) + 1, np.uint32)
    count = 0
    for node in range(len(visited)):
        nodes[unsigned(count)] = node
        count += (visited[node] == 0) & (in_offsets[node] < in_offsets[node + 1])
    return nodes[:count]


@subroutine
def _pull(
    backward: Adjacency, waiting: Out[Indices], visited: Bytes, queue: Out[Indices], end: int
) -> tuple[Indices, int]:
    """Queues the waiting nodes that have a visited predecessor. Returns the others, and the queue's end.

    It marks none of them, so every visited predecessor that it meets is in the frontier.
    """
    in_offsets, in_neighbors, _ = backward
    still_waiting = 0
    for position in range(len(waiting)):
        prefetch(in_neighbors, in_offsets[item_ahead(waiting, position)])
        node = waiting[position]
        if visited[node]:
            continue
        found = False
        for entry in range(in_offsets[node], in_offsets[node + 1]):
            if visited[in_neighbors[entry]]:
                found = True
                break
        queue[unsigned(end)] = node
        end += found
        waiting[unsigned(still_waiting)] = node
        still_waiting += not found
    return waiting[:still_waiting], end


@kernel()
def hop_counts(forward: Adjacency, backward: Adjacency, source: int) -> Floats:
    offsets, neighbors, _ = forward
    num_nodes = len(offsets) - 1
    hops = np.full(num_nodes, np.inf)
    visited = np.zeros(num_nodes, np.uint8)
    # The frontier's short rows end to end, so that one long loop can visit them, and its other nodes.
    gathered = np.empty(_SHORT_ROW * (num_nodes // _WIDE_RATIO + 1), np.uint32)
    ungathered = np.empty(num_nodes, np.uint32)
    waiting = np.empty(0, np.uint32)
    has_pulled = False
    queue = np.empty(num_nodes + 1, np.uint32)
    queue[0] = source
    visited[source] = 1
    start = 0
    end = 1
    depth = 0.0
    unexplored_edges = len(neighbors)
    while start < end:
        frontier_end = end
        pull_cost = unexplored_edges // _PULL_RATIO + (len(waiting) if has_pulled else num_nodes)
        last_gathered = len(neighbors) - _SHORT_ROW if end - start <= num_nodes // _WIDE_RATIO else -1
        frontier_edges = num_gathered = num_ungathered = 0
        for position in range(unsigned(start), unsigned(frontier_end)):
            node = queue[position]
            hops[node] = depth
            first = signed(offsets[node])
            length = signed(offsets[node + 1]) - first
            frontier_edges += length
            if length <= _SHORT_ROW and first <= last_gathered:
                # A fixed count is never mispredicted, and the next row overwrites the excess.
                copy_four(neighbors, first, gathered, num_gathered)
                num_gathered += length
            else:
                ungathered[unsigned(num_ungathered)] = node
                num_ungathered += 1
        unexplored_edges -= frontier_edges
        if frontier_edges <= pull_cost:
            end = _push(gathered, 0, num_gathered, visited, queue, end)
            for position in range(num_ungathered):
                prefetch(neighbors, offsets[ungathered[unsigned(min(position + 8, num_ungathered - 1))]])
                node = ungathered[position]
                end = _push(neighbors, offsets[node], offsets[node + 1], visited, queue, end)
        else:
            if not has_pulled:
                waiting = _unvisited_with_predecessors(backward.offsets, visited)
                has_pulled = True
            waiting, end = _pull(backward, waiting, visited, queue, end)
            for position in range(frontier_end, end):
                visited[queue[unsigned(position)]] = 1
        start = frontier_end
        depth += 1.0
    return hops
