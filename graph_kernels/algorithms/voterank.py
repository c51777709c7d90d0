"""Spreaders that lie apart (Zhang and others, "Identifying a set of influential spreaders", 2016).

A node gets a vote from each of its successors. The winner of a round votes no more, and its successors' votes
weaken by one over the mean degree. Votes only fall, so a node is counted again only when it seems to lead.
"""

import heapq

import numpy as np

from graph_kernels.algorithms.degree import row_strengths
from graph_kernels.arrays import Floats, Indices
from graph_kernels.graph.adjacency import Adjacency
from graph_kernels.jit import kernel


def voterank(rows: Adjacency, count: int, *, undirected: bool) -> tuple[Indices, Floats]:
    """The winners in turn, and their votes. Ties go to the earlier node. Weights count parallel edges."""
    return _elect(rows, row_strengths(rows, undirected), min(count, len(rows.offsets) - 1), undirected)


@kernel()
def _elect(rows: Adjacency, degrees: Floats, count: int, loops_count_twice: bool) -> tuple[Indices, Floats]:
    offsets, neighbors, weights = rows
    weakening = 1 / (degrees.sum() / len(degrees))
    abilities = np.ones(len(degrees))
    winners = np.empty(count, np.uint32)
    tallies = np.empty(count, np.float64)
    candidates = [(-degrees[node], node) for node in range(len(degrees))]
    heapq.heapify(candidates)
    elected = 0
    while elected < count and len(candidates):
        last_counted, node = heapq.heappop(candidates)
        votes = 0.0
        for entry in range(offsets[node], offsets[node + 1]):
            edges = int(weights[entry]) if len(weights) else 1
            # One edge at a time, so that rounding breaks ties as it does in NetworkX.
            for _ in range(edges * (2 if loops_count_twice and neighbors[entry] == node else 1)):
                votes += abilities[neighbors[entry]]
        if votes == 0:
            continue
        if votes < -last_counted:
            heapq.heappush(candidates, (-votes, node))
            continue
        winners[elected] = node
        tallies[elected] = votes
        elected += 1
        abilities[node] = 0.0
        for entry in range(offsets[node], offsets[node + 1]):
            for _ in range(int(weights[entry]) if len(weights) else 1):
                abilities[neighbors[entry]] = max(abilities[neighbors[entry]] - weakening, 0.0)
    return winners[:elected], tallies[:elected]
