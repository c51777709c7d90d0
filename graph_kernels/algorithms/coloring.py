"""Colours for the nodes of an undirected graph such that neighbours differ."""

import numpy as np

from graph_kernels.arrays import NO_INDEX, Bytes, Indices
from graph_kernels.graph.adjacency import Adjacency, row_offsets
from graph_kernels.intrinsics import item_ahead, prefetch
from graph_kernels.jit import kernel

_UNSEEN = 2


@kernel()
def two_sides(rows: Adjacency) -> Bytes:
    """Each node's side, 0 or 1, with each component's first node on 0. Empty if there is an odd cycle."""
    offsets, neighbors, _ = rows
    sides = np.full(len(offsets) - 1, _UNSEEN, np.uint8)
    queue = np.empty(len(sides), np.uint32)
    position = 0
    end = 0
    for root in range(len(sides)):
        if sides[root] != _UNSEEN:
            continue
        sides[root] = 0
        queue[end] = root
        end += 1
        while position < end:
            node = queue[position]
            position += 1
            side = sides[node]
            for entry in range(offsets[node], offsets[node + 1]):
                neighbor = neighbors[entry]
                if sides[neighbor] == side:
                    return sides[:0]
                if sides[neighbor] == _UNSEEN:
                    sides[neighbor] = 1 - side
                    queue[end] = neighbor
                    end += 1
                    prefetch(neighbors, offsets[neighbor])
    return sides


@kernel()
def greedy_colors(rows: Adjacency) -> Indices:
    """Welsh and Powell (1967): by falling degree, each node takes the lowest colour that no neighbour has.

    Self-loops are ignored.
    """
    offsets, neighbors, _ = rows
    num_nodes = len(offsets) - 1
    # A counting sort by the number of other nodes that are not neighbours.
    strangers = np.empty(num_nodes, np.uint32)
    for node in range(num_nodes):
        others = 0
        for entry in range(offsets[node], offsets[node + 1]):
            others += neighbors[entry] != node
        strangers[node] = num_nodes - 1 - others
    cursors = row_offsets(num_nodes, strangers)
    order = np.empty(num_nodes, np.uint32)
    for node in range(num_nodes):
        order[cursors[strangers[node]]] = node
        cursors[strangers[node]] += 1

    # An uncoloured neighbour marks the spare last slot, which saves a branch.
    colors = np.full(num_nodes, num_nodes, np.uint32)
    taken_near = np.full(num_nodes + 1, NO_INDEX, np.uint32)
    for position in range(num_nodes):
        prefetch(neighbors, offsets[item_ahead(order, position)])
        current = order[position]
        for entry in range(offsets[current], offsets[current + 1]):
            taken_near[colors[neighbors[entry]]] = current
        color = 0
        while taken_near[color] == current:
            color += 1
        colors[current] = color
    return colors
