"""The k-truss: the largest subgraph in which every edge lies in k - 2 triangles.

Direction, weights and multiplicity play no part, and a self-loop is in no truss. Each edge points to its end
of higher degree, which keeps every row short. Triangles are counted afresh while that removes much of the
graph, and the rest is peeled edge by edge (Cohen, "Trusses", 2008; Wang and Cheng, "Truss decomposition in
massive networks", 2012).
"""

import numpy as np
from numpy.typing import NDArray

from graph_kernels.arrays import Indices, Integers, Mask, Out
from graph_kernels.graph.adjacency import row_offsets
from graph_kernels.graph.container import Graph
from graph_kernels.graph.indexing import group_edges
from graph_kernels.intrinsics import signed, unsigned
from graph_kernels.jit import kernel, subroutine

_SHARE_WORTH_A_RECOUNT = 0.05


def truss_edges(graph: Graph, k: int) -> Mask:
    """Whether each of the graph's edges is in the truss."""
    num_nodes = graph.num_nodes
    degrees = np.bincount(np.append(graph.sources, graph.targets), minlength=num_nodes)
    ranks = np.empty(num_nodes, np.uint32)
    ranks[np.argsort(degrees, kind="stable")] = np.arange(num_nodes)
    ends = ranks[graph.sources], ranks[graph.targets]
    all_lows, all_highs = np.minimum(*ends), np.maximum(*ends)
    pairs = np.sort((all_lows.astype(np.int64) << 32 | all_highs)[all_lows != all_highs])
    pairs = pairs[np.diff(pairs, prepend=-1) != 0]
    while True:
        lows, highs = (pairs >> 32).astype(np.uint32), pairs.astype(np.uint32)
        offsets = row_offsets(num_nodes, lows)
        spare = _supports(offsets, highs) - np.int64(k - 2)
        if np.count_nonzero(spare < 0) <= _SHARE_WORTH_A_RECOUNT * len(pairs):
            break
        pairs = pairs[spare >= 0]
    _peel(offsets, lows, highs, *group_edges(highs, num_nodes), spare)
    lows, highs = lows[spare >= 0], highs[spare >= 0]
    return _are_edges(row_offsets(num_nodes, lows), highs, all_lows, all_highs)


@subroutine
def _find(offsets: Indices, highs: Indices, low: int, high: int) -> int:
    """The edge's position, or -1."""
    start = signed(offsets[low])
    end = signed(offsets[low + 1])
    count = end - start
    while count > 1:
        half = count >> 1
        start += half * (highs[unsigned(start + half)] <= high)
        count -= half
    return start if start < end and highs[unsigned(start)] == high else -1


@kernel()
def _supports(offsets: Indices, highs: Indices) -> NDArray[np.uint32]:
    """The number of triangles at each edge. Each triangle is met once, from its lowest node."""
    supports = np.zeros(len(highs), np.uint32)
    is_marked = np.zeros(len(offsets), np.uint32)
    closings = np.zeros(len(offsets), np.uint32)
    for node in range(len(offsets) - 1):
        for edge in range(offsets[node], offsets[node + 1]):
            is_marked[highs[edge]] = 1
        for edge in range(offsets[node], offsets[node + 1]):
            middle = highs[edge]
            found = 0
            # Without a branch, which would often be mispredicted.
            for onward in range(offsets[middle], offsets[middle + 1]):
                closes = is_marked[highs[onward]]
                closings[highs[onward]] += closes
                supports[onward] += closes
                found += closes
            supports[edge] += found
        for edge in range(offsets[node], offsets[node + 1]):
            supports[edge] += closings[highs[edge]]
            closings[highs[edge]] = 0
            is_marked[highs[edge]] = 0
    return supports


@kernel()
def _peel(
    offsets: Indices,
    lows: Indices,
    highs: Indices,
    arriving_offsets: Indices,
    arriving: Indices,
    spare: Out[Integers],
) -> None:
    """`spare` is each edge's triangles beyond those that it needs. It ends negative for those removed."""
    is_gone = np.zeros(len(highs), np.bool_)
    queue = np.empty(len(highs), np.int64)
    end = 0
    for edge in range(len(highs)):
        if spare[edge] < 0:
            queue[end] = edge
            end += 1
    start = 0
    while start < end:
        edge = queue[start]
        start += 1
        is_gone[edge] = True
        low = signed(lows[edge])
        high = signed(highs[edge])
        num_leaving = signed(offsets[low + 1]) - signed(offsets[low])
        num_arriving = signed(arriving_offsets[low + 1]) - signed(arriving_offsets[low])
        for place in range(num_leaving + num_arriving):
            if place < num_leaving:
                side = signed(offsets[low]) + place
            else:
                side = signed(arriving[signed(arriving_offsets[low]) + place - num_leaving])
            if is_gone[side]:
                continue
            third = signed(lows[side]) + signed(highs[side]) - low
            other_side = _find(offsets, highs, min(third, high), max(third, high))
            if other_side < 0 or is_gone[other_side]:
                continue
            for weakened in (side, other_side):
                spare[weakened] -= 1
                if spare[weakened] == -1:
                    queue[end] = weakened
                    end += 1


@kernel()
def _are_edges(offsets: Indices, highs: Indices, asked_lows: Indices, asked_highs: Indices) -> Mask:
    found = np.empty(len(asked_lows), np.bool_)
    for edge in range(len(found)):
        found[edge] = _find(offsets, highs, signed(asked_lows[edge]), signed(asked_highs[edge])) >= 0
    return found
