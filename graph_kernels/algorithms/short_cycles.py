"""The shortest cycles of an undirected graph: the shortest of all, and the shortest through an edge.

An entry that weighs more than 1 stands for parallel edges, which are a cycle of two.
"""

import numpy as np

from graph_kernels.arrays import NO_INDEX, Bytes, Floats, Indices, Out
from graph_kernels.graph.adjacency import Adjacency
from graph_kernels.intrinsics import signed
from graph_kernels.jit import kernel, subroutine


@subroutine
def _remove(rows: Adjacency, node: int, degrees: Out[Indices], gone: Out[Bytes], stack: Out[Indices]) -> None:
    """Removes the node, and then every node that is left with one neighbour and so lies on no cycle."""
    offsets, neighbors, _ = rows
    gone[node] = 1
    stack[0] = node
    height = 1
    while height:
        height -= 1
        removed = stack[height]
        for entry in range(offsets[removed], offsets[removed + 1]):
            neighbor = neighbors[entry]
            degrees[neighbor] -= 1
            if degrees[neighbor] < 2 and not gone[neighbor]:
                gone[neighbor] = 1
                stack[height] = neighbor
                height += 1


@kernel()
def girth(rows: Adjacency) -> int:
    """The fewest edges in a cycle, or 0 in a forest.

    Itai and Rodeh (1978): a breadth-first search finds a cycle no longer than any through its root, so the
    root is then removed, and later searches go only as deep as could improve on it.
    """
    offsets, neighbors, multiplicities = rows
    num_nodes = len(offsets) - 1
    for node in range(num_nodes):
        for entry in range(offsets[node], offsets[node + 1]):
            if neighbors[entry] == node:
                return 1
    if len(multiplicities):
        return 2
    degrees = offsets[1:] - offsets[:-1]
    gone = np.zeros(num_nodes, np.uint8)
    queue = np.empty(num_nodes, np.uint32)
    for node in range(num_nodes):
        if degrees[node] < 2 and not gone[node]:
            _remove(rows, node, degrees, gone, queue)
    reached_from = np.full(num_nodes, NO_INDEX, np.uint32)
    depths = np.empty(num_nodes, np.int64)
    best = num_nodes + 1
    # Removing the hubs first makes every later search small.
    is_hub = degrees > 2 * len(neighbors) / max(1, num_nodes)
    for root in np.concatenate((np.flatnonzero(is_hub), np.flatnonzero(~is_hub))):
        if gone[root] or best == 3:
            continue
        reached_from[root] = root
        depths[root] = 0
        queue[0] = root
        position = 0
        end = 1
        while position < end and 2 * depths[queue[position]] + 1 < best:
            current = queue[position]
            position += 1
            for entry in range(offsets[current], offsets[current + 1]):
                neighbor = neighbors[entry]
                if gone[neighbor]:
                    continue
                if reached_from[neighbor] != root:
                    reached_from[neighbor] = root
                    depths[neighbor] = depths[current] + 1
                    queue[end] = neighbor
                    end += 1
                elif depths[neighbor] >= depths[current]:
                    best = min(best, depths[current] + depths[neighbor] + 1)
        _remove(rows, root, degrees, gone, queue)
    return best if best <= num_nodes else 0


@kernel()
def local_bridges(rows: Adjacency) -> Indices:
    """The edges on no cycle of three or fewer, as their ends side by side, the end of lower degree first."""
    offsets, neighbors, multiplicities = rows
    neighbor_of = np.full(len(offsets) - 1, NO_INDEX, np.uint32)
    ends = np.empty(len(neighbors), np.uint32)
    count = 0
    for node in range(len(offsets) - 1):
        degree = offsets[node + 1] - offsets[node]
        for entry in range(offsets[node], offsets[node + 1]):
            neighbor_of[neighbors[entry]] = node
        neighbor_of[node] = NO_INDEX
        for entry in range(offsets[node], offsets[node + 1]):
            other = neighbors[entry]
            other_degree = offsets[other + 1] - offsets[other]
            # Each edge is tested once, by scanning the shorter row.
            if other_degree > degree or (other_degree == degree and other >= node):
                continue
            if len(multiplicities) and multiplicities[entry] > 1:
                continue
            for far_entry in range(offsets[other], offsets[other + 1]):
                if neighbor_of[neighbors[far_entry]] == node and neighbors[far_entry] != other:
                    break
            else:
                ends[count] = other
                ends[count + 1] = node
                count += 2
    return ends[:count]


@kernel()
def spans(rows: Adjacency, ends: Indices) -> Floats:
    """For each local bridge, the hops between its ends without it; infinity if there is no other way."""
    offsets, neighbors, _ = rows
    found = np.full(len(ends) // 2, np.inf)
    reached_by = np.full(len(offsets) - 1, NO_INDEX, np.uint32)
    depths = np.empty(len(reached_by), np.uint32)
    queue = np.empty(len(reached_by), np.uint32)
    for bridge in range(len(found)):
        source = ends[2 * bridge]
        target = ends[2 * bridge + 1]
        reached_by[source] = bridge
        depths[source] = 0
        queue[0] = source
        position = 0
        end = 1
        while position < end and reached_by[target] != bridge:
            node = queue[position]
            position += 1
            for entry in range(offsets[node], offsets[node + 1]):
                neighbor = neighbors[entry]
                if reached_by[neighbor] != bridge and (node != source or neighbor != target):
                    reached_by[neighbor] = bridge
                    depths[neighbor] = depths[node] + 1
                    queue[end] = neighbor
                    end += 1
        if reached_by[target] == bridge:
            found[bridge] = signed(depths[target])
    return found
