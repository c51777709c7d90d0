"""Sums over the neighbours that two nodes share, and the transitivity of a directed graph.

Of each pair, the longer row is marked and the shorter is read, so the work for all of a graph's edges is at
most their number times its arboricity (Chiba and Nishizeki, "Arboricity and Subgraph Listing", 1985).
"""

import numpy as np

from graph_kernels.arrays import Floats, Indices, Out
from graph_kernels.graph.adjacency import Adjacency
from graph_kernels.graph.edges import owners, without_loops
from graph_kernels.graph.indexing import group_edges
from graph_kernels.jit import kernel
from graph_kernels.threads import in_threads, thread_count


def shared_sums(rows: Adjacency, firsts: Indices, seconds: Indices, divisors: Floats) -> Floats:
    """For each pair, the sum over the q in both rows of their two weights' product over `divisors[q]`."""
    lengths = np.diff(rows.offsets)
    is_longer = lengths[firsts] >= lengths[seconds]
    longer, shorter = np.where(is_longer, firsts, seconds), np.where(is_longer, seconds, firsts)
    by_longer = group_edges(longer, len(lengths))
    sums, work = np.empty(len(firsts)), 8 * len(firsts)
    shares = thread_count(work)

    def add_up(share: int) -> None:
        _add_up(rows, *by_longer, shorter, divisors, share, shares, sums)

    list(in_threads(add_up, range(shares), work))
    return sums


def directed_transitivity(successors: Adjacency) -> float:
    """The share of ordered pairs of a node's successors in which the first points to the second."""
    rows = without_loops(successors)
    counts = np.diff(rows.offsets).astype(np.float64)
    closed = shared_sums(rows, owners(rows), rows.neighbors, np.ones(len(counts)))
    return float(closed.sum() / max((counts * (counts - 1)).sum(), 1))


@kernel()
def _add_up(
    rows: Adjacency,
    pair_offsets: Indices,
    pairs: Indices,
    shorter: Indices,
    divisors: Floats,
    share: int,
    shares: int,
    sums: Out[Floats],
) -> None:
    offsets, neighbors, weights = rows
    marks = np.zeros(len(divisors))
    for node in range(share, len(divisors), shares):
        if pair_offsets[node] == pair_offsets[node + 1]:
            continue
        for entry in range(offsets[node], offsets[node + 1]):
            marks[neighbors[entry]] = (weights[entry] if len(weights) else 1.0) / divisors[neighbors[entry]]
        for pair in pairs[pair_offsets[node] : pair_offsets[node + 1]]:
            total = 0.0
            for entry in range(offsets[shorter[pair]], offsets[shorter[pair] + 1]):
                total += marks[neighbors[entry]] * (weights[entry] if len(weights) else 1.0)
            sums[pair] = total
        for entry in range(offsets[node], offsets[node + 1]):
            marks[neighbors[entry]] = 0.0
