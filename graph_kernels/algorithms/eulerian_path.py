"""A route that uses every edge once. Nodes without edges play no part.

Hierholzer (1873): walk until stuck, then back up, and splice in a round trip wherever an edge is left.
"""

import numpy as np

from graph_kernels.arrays import Indices
from graph_kernels.graph.indexing import group_edges
from graph_kernels.intrinsics import signed
from graph_kernels.jit import kernel


def eulerian_path(
    num_nodes: int, sources: Indices, targets: Indices, *, undirected: bool
) -> tuple[Indices, Indices] | None:
    """The nodes in turn, and the positions of the edges between them. None if there is no such route."""
    if not len(sources):
        return sources, sources
    surplus = np.bincount(sources, minlength=num_nodes) - np.bincount(targets, minlength=num_nodes)
    if undirected:
        surplus &= 1
    if np.abs(surplus).sum() > 2:
        return None
    start = surplus.argmax() if surplus.any() else sources[0]
    tails = np.append(sources, targets) if undirected else sources
    nodes, edges = _walk(*group_edges(tails, num_nodes), sources ^ targets, int(start))
    return (nodes[::-1], edges[::-1]) if len(edges) == len(sources) else None


@kernel()
def _walk(offsets: Indices, leaving: Indices, xored_ends: Indices, node: int) -> tuple[Indices, Indices]:
    """Backwards. `leaving` holds positions of edges, plus their number for one followed in reverse."""
    num_edges = len(xored_ends)
    cursors = offsets.copy()
    is_used = np.zeros(num_edges, np.bool_)
    stack = np.empty(num_edges, np.uint32)
    nodes = np.empty(num_edges + 1, np.uint32)
    edges = np.empty(num_edges, np.uint32)
    height = 0
    count = 0
    while True:
        if cursors[node] < offsets[node + 1]:
            edge = signed(leaving[cursors[node]]) % num_edges
            cursors[node] += 1
            if is_used[edge]:
                continue
            is_used[edge] = True
            stack[height] = edge
            height += 1
        else:
            nodes[count] = node
            if not height:
                return nodes[: count + 1], edges[:count]
            height -= 1
            edge = edges[count] = signed(stack[height])
            count += 1
        node ^= signed(xored_ends[edge])
