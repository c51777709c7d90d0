"""The number of hops from one node to every node; infinity where there is no path.

Direction-optimising breadth-first search (Beamer, Asanović and Patterson, 2012). A small frontier pushes
along its edges. Once the frontier holds a large share of the unexplored edges, each unvisited node instead
looks for one visited predecessor, and stops at the first.
"""

import numpy as np

from graph_kernels.arrays import Floats
from graph_kernels.graph.adjacency import Adjacency
from graph_kernels.intrinsics import copy_four, item_ahead, prefetch, signed, unsigned
from graph_kernels.jit import kernel

# Pulling pays once the frontier has more than one in this many of the unexplored edges.
_PULL_RATIO = 14
_SHORT_ROW = 4


@kernel()
def hop_counts(forward: Adjacency, backward: Adjacency, source: int) -> Floats:
    offsets, neighbors, _ = forward
    in_offsets, in_neighbors, _ = backward
    num_nodes = len(offsets) - 1
    hops = np.full(num_nodes, np.inf)
    visited = np.zeros(num_nodes, np.uint8)
    # Both lists have a spare slot: a node is always written, and kept by advancing the end, with no branch.
    queue = np.empty(num_nodes + 1, np.uint32)
    waiting = np.empty(num_nodes + 1, np.uint32)
    num_waiting = -1
    gathered = np.empty(len(neighbors) + _SHORT_ROW, np.uint32)
    queue[0] = source
    start = 0
    end = 1
    depth = 0.0
    unexplored_edges = len(neighbors)
    while start < end:
        frontier_end = end
        pull_cost = unexplored_edges // _PULL_RATIO + (num_nodes if num_waiting < 0 else num_waiting)
        frontier_edges = 0
        for position in range(start, frontier_end):
            node = queue[unsigned(position)]
            visited[node] = 1
            hops[node] = depth
            frontier_edges += signed(offsets[node + 1] - offsets[node])
            prefetch(neighbors, offsets[node])
        unexplored_edges -= frontier_edges

        if frontier_edges <= pull_cost:
            # The frontier's rows are laid end to end, so that one long loop visits them.
            count = 0
            for position in range(start, frontier_end):
                node = queue[unsigned(position)]
                first = signed(offsets[node])
                length = signed(offsets[node + 1]) - first
                if length <= _SHORT_ROW and first + _SHORT_ROW <= len(neighbors):
                    # A fixed count is never mispredicted, and the next row overwrites the excess.
                    copy_four(neighbors, first, gathered, count)
                else:
                    for step in range(length):
                        gathered[unsigned(count + step)] = neighbors[unsigned(first + step)]
                count += length
            for position in range(frontier_edges):
                neighbor = gathered[position]
                is_new = 1 - signed(visited[neighbor])
                visited[neighbor] = 1
                queue[unsigned(end)] = neighbor
                end += is_new
        else:
            if num_waiting < 0:
                num_waiting = 0
                for candidate in range(num_nodes):
                    waiting[unsigned(num_waiting)] = candidate
                    num_waiting += (visited[candidate] == 0) & (
                        in_offsets[candidate] < in_offsets[candidate + 1]
                    )
            waiting = waiting[:num_waiting]
            still_waiting = 0
            for position in range(num_waiting):
                prefetch(in_neighbors, in_offsets[item_ahead(waiting, position)])
                node = waiting[position]
                if visited[node]:
                    continue
                # Nodes found here are marked only with the next frontier, so this one is what they meet.
                found = False
                for entry in range(in_offsets[node], in_offsets[node + 1]):
                    if visited[in_neighbors[entry]]:
                        found = True
                        break
                queue[unsigned(end)] = node
                end += found
                waiting[unsigned(still_waiting)] = node
                still_waiting += not found
            num_waiting = still_waiting
        start = frontier_end
        depth += 1.0
    return hops
