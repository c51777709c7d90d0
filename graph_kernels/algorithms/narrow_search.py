"""Breadth-first search for roads and meshes, whose frontiers are thin and whose rows are nearly all short.

Such a search waits on the cache, so it reads as few arrays as it can: rows of one fixed length, which need no
offsets, and depths that also tell which nodes are visited.
"""

from typing import NamedTuple

import numpy as np

from graph_kernels.algorithms.gathering import SHORT_ROW
from graph_kernels.arrays import NO_INDEX, Floats, Indices, Out
from graph_kernels.graph.adjacency import Adjacency, adjacency
from graph_kernels.graph.container import Graph
from graph_kernels.graph.projection import Projection
from graph_kernels.intrinsics import prefetch, signed, unsigned
from graph_kernels.jit import kernel, subroutine

# A graph is narrow if its long rows hold no more than this share of the entries.
_MOST_IN_LONG_ROWS = 0.1
_HALF_A_LINE = 8


class _Padded(NamedTuple):
    # Each row, filled up with its own node. A long row starts with NO_INDEX instead.
    slots: Indices


def padded_rows(graph: Graph, projection: Projection) -> Indices:
    """Empty unless the graph is narrow."""

    def build() -> _Padded:
        rows = adjacency(graph, projection)
        lengths = np.diff(rows.offsets)
        is_narrow = lengths.sum(where=lengths > SHORT_ROW) <= _MOST_IN_LONG_ROWS * len(rows.neighbors)
        return _Padded(_pad(rows) if is_narrow else np.empty(0, np.uint32))

    return graph.derived.get(f"padded-{projection.key(graph)}", _Padded, build).slots


@kernel()
def _pad(rows: Adjacency) -> Indices:
    offsets, neighbors, _ = rows
    slots = np.empty(SHORT_ROW * (len(offsets) - 1), np.uint32)
    for node in range(len(offsets) - 1):
        start = signed(offsets[node])
        length = signed(offsets[node + 1]) - start
        for step in range(SHORT_ROW):
            slots[SHORT_ROW * node + step] = neighbors[unsigned(start + step)] if step < length else node
        if length > SHORT_ROW:
            slots[SHORT_ROW * node] = NO_INDEX
    return slots


@subroutine
def _offer(node: int, depth: int, depths: Out[Indices], queue: Out[Indices], end: int) -> int:
    """Always written, and kept by advancing the end: a branch here would be mispredicted."""
    known = signed(depths[node])
    depths[node] = min(known, depth)
    queue[unsigned(end)] = node
    return end + (known > depth)


@kernel()
def narrow_hop_counts(rows: Adjacency, slots: Indices, source: int) -> Floats:
    offsets, neighbors, _ = rows
    depths = np.full(len(offsets) - 1, NO_INDEX, np.uint32)
    queue = np.empty(len(offsets), np.uint32)
    start, end, depth = 0, _offer(source, 0, depths, queue, 0), 0
    while start < end:
        frontier = range(unsigned(start), unsigned(end))
        start = end
        depth += 1
        for position in frontier:
            node = queue[position]
            first = SHORT_ROW * signed(node)
            # Where neighbours have near numbers, the next frontiers' rows lie on either side.
            prefetch(slots, first + _HALF_A_LINE)
            prefetch(slots, first - _HALF_A_LINE)
            if slots[unsigned(first)] == NO_INDEX:
                for entry in range(offsets[node], offsets[node + unsigned(1)]):
                    end = _offer(neighbors[entry], depth, depths, queue, end)
            else:
                for step in range(SHORT_ROW):
                    end = _offer(slots[unsigned(first + step)], depth, depths, queue, end)
    hops = np.empty(len(depths))
    for node in range(len(depths)):
        hops[node] = np.inf if depths[node] == NO_INDEX else float(depths[node])
    return hops
