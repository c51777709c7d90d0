"""Burt's constraint ("Structural Holes", 1992): how much a node's ties lead back to the same neighbours.

With p(i, j) the share of i's weight that goes to j, it is the sum over i's neighbours j of
(p(i, j) + the sum over q of p(i, q) p(q, j)) squared. Self-loops play no part. It is NaN for a node alone.
"""

import numpy as np

from graph_kernels.algorithms.degree import row_strengths
from graph_kernels.algorithms.shared_neighbors import shared_sums
from graph_kernels.arrays import Floats
from graph_kernels.graph.adjacency import Adjacency
from graph_kernels.graph.edges import owners, weights_at, without_loops


def constraints(symmetric: Adjacency) -> Floats:
    rows = without_loops(symmetric)
    strengths, tails = row_strengths(rows, False), owners(rows)
    ties = np.flatnonzero((tails < rows.neighbors) & (rows.weights > 0 if len(rows.weights) else True))
    ends = tails[ties], rows.neighbors[ties]
    # Until it is divided by an end's strength, what a tie takes is the same from both ends.
    invested = weights_at(rows.weights, ties) + shared_sums(rows, *ends, np.where(strengths, strengths, 1))
    scores = np.where(strengths > 0, 0.0, np.nan)
    for nodes in ends:
        scores += np.bincount(nodes, np.square(invested / strengths[nodes]), len(scores))
    return scores
