"""Leiden's refinement: each community is built up again from single nodes, into parts that are connected.

A node that is still alone joins the neighbouring part of its own community that gains most. Choosing the best
part and not a random one follows Sahu, "GVE-Leiden", 2023.
"""

from itertools import pairwise

import numpy as np

from graph_kernels.algorithms.gains import best_group
from graph_kernels.arrays import Floats, Indices, Out
from graph_kernels.graph.adjacency import Adjacency
from graph_kernels.intrinsics import item_ahead, prefetch, unsigned
from graph_kernels.jit import kernel
from graph_kernels.threads import in_threads, thread_count

# What refining costs, in passes over the edges.
_PASSES = 3


def refine(
    rows: Adjacency, strengths: Floats, order: Indices, penalty: float, communities: Indices
) -> Indices:
    """Each node's part, named after one of its nodes. Gains are as in `move_nodes`.

    No community reads another's parts, so threads take ranges of them.
    """
    parts = np.arange(len(strengths), dtype=np.uint32)
    work = _PASSES * len(rows.neighbors)
    totals = np.cumsum(np.bincount(communities, strengths))
    cuts = np.searchsorted(totals, np.linspace(0, totals[-1], thread_count(work), endpoint=False)).tolist()
    ranges = list(pairwise([*cuts, len(totals)]))
    list(
        in_threads(
            lambda own: _refine(rows, strengths, order, penalty, communities, *own, parts), ranges, work
        )
    )
    return parts


@kernel()
def _refine(
    rows: Adjacency,
    strengths: Floats,
    order: Indices,
    penalty: float,
    communities: Indices,
    first: int,
    last: int,
    parts: Out[Indices],
) -> None:
    offsets, neighbors, weights = rows
    num_nodes = len(strengths)
    part_strengths = strengths.copy()
    is_alone = np.ones(num_nodes, np.uint8)
    links = np.zeros(num_nodes, np.float64)
    # The entries that stay within the node's community.
    inner = np.empty(num_nodes + 1, np.uint32)
    for node in order:
        if not (is_alone[node] & (first <= communities[node]) & (communities[node] < last)):
            continue
        num_inner = 0
        for entry in range(offsets[node], offsets[node + 1]):
            prefetch(communities, item_ahead(neighbors, entry))
            neighbor = neighbors[entry]
            # Always written, and kept by advancing the count: a branch here would be mispredicted.
            inner[unsigned(num_inner)] = entry
            num_inner += (communities[neighbor] == communities[node]) & (neighbor != node)
        for position in range(num_inner):
            part = parts[neighbors[inner[position]]]
            links[part] += weights[inner[position]] if len(weights) else 1.0
            inner[position] = part

        cost = penalty * strengths[node]
        best, _ = best_group(inner, num_inner, links, part_strengths, cost, node, 0.0)
        if best != node:
            parts[node] = best
            part_strengths[best] += strengths[node]
            is_alone[best] = 0
