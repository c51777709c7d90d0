"""The edges by which a breadth-first or depth-first search first reaches each node, in that order.

Neighbours are tried in the order of their indices, and no tree grows deeper than `max_depth`.
"""

from typing import NamedTuple

import numpy as np

from graph_kernels.arrays import Indices
from graph_kernels.graph.adjacency import Adjacency
from graph_kernels.intrinsics import prefetch, signed, unsigned
from graph_kernels.jit import kernel


class TreeEdges(NamedTuple):
    parents: Indices
    children: Indices
    depths: Indices


@kernel()
def breadth_first_tree(rows: Adjacency, root: int, max_depth: int) -> TreeEdges:
    offsets, neighbors, _ = rows
    visited = np.zeros(len(offsets) - 1, np.uint8)
    # The queue is also the answer. The root's row is dropped at the end.
    parents = np.empty(len(visited), np.uint32)
    queue = np.empty(len(visited), np.uint32)
    depths = np.empty(len(visited), np.uint32)
    queue[0] = root
    depths[0] = 0
    visited[root] = 1
    position = 0
    end = 1
    while position < end and depths[position] < max_depth:
        if position + 8 < end:
            prefetch(neighbors, offsets[queue[position + 8]])
        node = queue[position]
        for entry in range(offsets[node], offsets[node + 1]):
            neighbor = neighbors[entry]
            if not visited[neighbor]:
                visited[neighbor] = 1
                parents[end] = node
                queue[end] = neighbor
                depths[end] = depths[position] + 1
                end += 1
        position += 1
    return TreeEdges(parents[1:end], queue[1:end], depths[1:end])


@kernel()
def depth_first_forest(rows: Adjacency, roots: Indices, max_depth: int) -> TreeEdges:
    offsets, neighbors, _ = rows
    num_nodes = len(offsets) - 1
    visited = np.zeros(num_nodes, np.uint8)
    parents = np.empty(num_nodes, np.uint32)
    children = np.empty(num_nodes, np.uint32)
    depths = np.empty(num_nodes, np.uint32)
    count = 0
    path_nodes = np.empty(num_nodes, np.uint32)
    path_entries = np.empty(num_nodes, np.uint32)
    for root in roots:
        if visited[root]:
            continue
        visited[root] = 1
        depth = 0
        path_nodes[0] = root
        path_entries[0] = offsets[root]
        while depth >= 0:
            node = path_nodes[depth]
            entry = signed(path_entries[depth])
            end = signed(offsets[node + 1])
            while entry < end and visited[neighbors[unsigned(entry)]]:
                entry += 1
            if entry == end or depth == max_depth:
                depth -= 1
                continue
            child = neighbors[entry]
            visited[child] = 1
            path_entries[depth] = entry + 1
            depth += 1
            path_nodes[depth] = child
            path_entries[depth] = offsets[child]
            parents[count] = node
            children[count] = child
            depths[count] = depth
            count += 1
    return TreeEdges(parents[:count], children[:count], depths[:count])
