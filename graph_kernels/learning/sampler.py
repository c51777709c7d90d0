"""The nodes within some hops of a few seeds, and the edges that lead to them, whole or sampled.

Nodes are numbered in the order found, and each is expanded once. So the nodes within k hops come first, and
their edges are the first rows of one matrix, which all of a network's layers share (Hamilton et al., 2017).
"""

import numpy as np

from graph_kernels.arrays import NO_INDEX, Indices, Integers, Out
from graph_kernels.graph.adjacency import Adjacency
from graph_kernels.intrinsics import item_ahead, prefetch, signed
from graph_kernels.jit import kernel, subroutine
from graph_kernels.learning.draws import below, new_state


@kernel()
def degrees_without_loops(rows: Adjacency) -> Indices:
    offsets, neighbors, _ = rows
    degrees = np.zeros(len(offsets) - 1, np.uint32)
    for node in range(len(degrees)):
        for entry in range(offsets[node], offsets[node + 1]):
            degrees[node] += neighbors[entry] != node
    return degrees


@subroutine
def _grown(array: Indices, size: int) -> Indices:
    larger = np.empty(size, np.uint32)
    larger[: len(array)] = array
    return larger


@subroutine
def _draw_row(row: Indices, node: int, degree: int, chosen: Indices, state: np.ndarray) -> None:
    """Fills `chosen` from the row, evenly and without repeats (Floyd), never with the node itself."""
    has_loop = len(row) > degree
    for count in range(len(chosen)):
        last = degree - len(chosen) + count
        place = below(state, last + 1)
        for earlier in range(count):
            place = last if chosen[earlier] == place else place
        chosen[count] = place
    for count in range(len(chosen)):
        place = signed(chosen[count])
        chosen[count] = row[place + (has_loop and row[place] >= node)]


@kernel()
def neighborhood(
    rows: Adjacency,
    degrees: Indices,
    seeds: Integers,
    fanouts: Integers,
    loops: bool,
    seed: int,
    places: Out[Indices],
) -> tuple[Indices, Indices, Indices, Integers]:
    """The nodes; the offsets and columns of their rows; and how many nodes lie within each number of hops.

    Seeds are distinct. A fanout of -1 takes every neighbour. The graph's own self-loops are left out, and
    with `loops` each row starts with its own node. `places` is NO_INDEX for every node, before and after.
    """
    offsets, neighbors, _ = rows
    state = new_state(seed)
    nodes = seeds.astype(np.uint32)
    for place in range(len(nodes)):
        places[nodes[place]] = place
    sizes = np.full(len(fanouts) + 1, len(nodes))
    starts = np.zeros(1, np.uint32)
    columns = np.empty(0, np.uint32)
    for hop in range(len(fanouts)):
        fanout = fanouts[hop] if fanouts[hop] >= 0 else len(places)
        first, found = len(starts) - 1, sizes[hop]
        if first == found:
            sizes[hop + 1] = found
            continue
        starts = _grown(starts, found + 1)
        for place in range(first, found):
            starts[place + 1] = signed(starts[place]) + loops + min(signed(degrees[nodes[place]]), fanout)
        first_entry = len(columns)
        columns = _grown(columns, signed(starts[found]))
        for place in range(first, found):
            prefetch(neighbors, offsets[item_ahead(nodes, place)])
            node = nodes[place]
            row = neighbors[offsets[node] : offsets[node + 1]]
            slot = signed(starts[place])
            if loops:
                columns[slot] = node
                slot += 1
            if degrees[node] > fanout:
                _draw_row(row, node, signed(degrees[node]), columns[slot : slot + fanout], state)
                continue
            for neighbor in row:
                if neighbor != node:
                    columns[slot] = neighbor
                    slot += 1
        nodes = _grown(nodes, min(len(places), found + len(columns) - first_entry))
        for entry in range(first_entry, len(columns)):
            prefetch(places, item_ahead(columns, entry))
            neighbor = columns[entry]
            if places[neighbor] == NO_INDEX:
                places[neighbor] = found
                nodes[found] = neighbor
                found += 1
            columns[entry] = places[neighbor]
        nodes = nodes[:found]
        sizes[hop + 1] = found
    for node in nodes:
        places[node] = NO_INDEX
    return nodes, starts, columns, sizes
