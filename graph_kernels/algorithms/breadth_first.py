"""The number of hops from one node to every node; infinity where there is no path.

Direction-optimising breadth-first search (Beamer, Asanović and Patterson, 2012). A small frontier pushes
along its edges. Once the frontier holds a large share of the unexplored edges, each unvisited node instead
looks for one visited predecessor, and stops at the first.

Lists grow without a branch: each candidate is written, and kept by advancing the end. Hence their spare slot.
"""

import numpy as np

from graph_kernels.algorithms.gathering import SHORT_ROW
from graph_kernels.arrays import Bytes, Floats, Indices, Out
from graph_kernels.graph.adjacency import Adjacency
from graph_kernels.intrinsics import copy_four, item_ahead, prefetch, signed, unsigned
from graph_kernels.jit import kernel, subroutine

# Pulling pays once the frontier has more than one in this many of the unexplored edges.
_PULL_RATIO = 14
# A frontier with more than one in this many of the nodes will probably pull, so its rows are not read ahead.
_WIDE_RATIO = 32
_ROWS_AHEAD = 8
_ENTRIES_IN_A_LINE = 16


@subroutine
def _visit(offsets: Indices, node: int, depth: float, visited: Out[Bytes], hops: Out[Floats]) -> int:
    """Returns the node's number of edges."""
    length = signed(offsets[node + 1]) - signed(offsets[node])
    visited[node] = 1
    hops[node] = depth
    return length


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
    gathered = np.empty(SHORT_ROW * (num_nodes // _WIDE_RATIO + 1), np.uint32)
    others = np.empty(num_nodes, np.uint32)
    waiting = np.empty(0, np.uint32)
    has_pulled = False
    queue = np.empty(num_nodes + 1, np.uint32)
    queue[0] = source
    start = 0
    end = 1
    depth = 0.0
    unexplored_edges = len(neighbors)
    while start < end:
        frontier_end = end
        pull_cost = unexplored_edges // _PULL_RATIO + (len(waiting) if has_pulled else num_nodes)
        frontier_edges = num_gathered = num_others = 0
        if end - start > num_nodes // _WIDE_RATIO:
            for position in range(start, end):
                node = others[unsigned(position - start)] = queue[unsigned(position)]
                frontier_edges += _visit(offsets, node, depth, visited, hops)
            num_others = end - start
        else:
            for position in range(start, end):
                node = queue[unsigned(position)]
                first = signed(offsets[node])
                length = _visit(offsets, node, depth, visited, hops)
                frontier_edges += length
                if length <= SHORT_ROW and first + SHORT_ROW <= len(neighbors):
                    # A fixed count is never mispredicted, and the next row overwrites the excess.
                    copy_four(neighbors, first, gathered, num_gathered)
                    num_gathered += length
                    # Where neighbours have near numbers, the next frontiers' rows lie on either side.
                    prefetch(neighbors, first + _ENTRIES_IN_A_LINE)
                    prefetch(neighbors, first - _ENTRIES_IN_A_LINE)
                else:
                    others[unsigned(num_others)] = node
                    num_others += 1
        unexplored_edges -= frontier_edges
        if frontier_edges <= pull_cost:
            end = _push(gathered, 0, num_gathered, visited, queue, end)
            for position in range(num_others):
                prefetch(neighbors, offsets[others[unsigned(min(position + _ROWS_AHEAD, num_others - 1))]])
                node = others[position]
                end = _push(neighbors, offsets[node], offsets[node + 1], visited, queue, end)
        else:
            if not has_pulled:
                waiting = _unvisited_with_predecessors(backward.offsets, visited)
                has_pulled = True
            waiting, end = _pull(backward, waiting, visited, queue, end)
        start = frontier_end
        depth += 1.0
    return hops
