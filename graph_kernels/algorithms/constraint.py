"""Burt's constraint ("Structural Holes", 1992): how much a node's ties lead back to the same neighbours.

With p(i, j) the share of i's weight that goes to j, it is the sum over i's neighbours j of
(p(i, j) + the sum over q of p(i, q) p(q, j)) squared. Self-loops play no part. It is NaN for a node alone.
"""

import numpy as np

from graph_kernels.arrays import Floats
from graph_kernels.graph.adjacency import Adjacency
from graph_kernels.jit import kernel


@kernel()
def constraints(rows: Adjacency) -> Floats:
    offsets, neighbors, weights = rows
    num_nodes = len(offsets) - 1
    shares = np.zeros(len(neighbors), np.float64)
    scores = np.full(num_nodes, np.nan)
    for node in range(num_nodes):
        strength = 0.0
        for entry in range(offsets[node], offsets[node + 1]):
            shares[entry] = (weights[entry] if len(weights) else 1.0) * (neighbors[entry] != node)
            strength += shares[entry]
        if strength > 0:
            shares[offsets[node] : offsets[node + 1]] /= strength
            scores[node] = 0.0
    # Only the items of the current node's neighbours mean anything.
    invested = np.zeros(num_nodes, np.float64)
    for node in range(num_nodes):
        start = offsets[node]
        end = offsets[node + 1]
        for entry in range(start, end):
            invested[neighbors[entry]] = shares[entry]
        if end - start > 1:
            for entry in range(start, end):
                middle = neighbors[entry]
                for onward in range(offsets[middle], offsets[middle + 1]):
                    invested[neighbors[onward]] += shares[entry] * shares[onward]
        for entry in range(start, end):
            scores[node] += invested[neighbors[entry]] ** 2 * (shares[entry] > 0)
    return scores
