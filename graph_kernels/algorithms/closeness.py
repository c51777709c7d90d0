"""Closeness and harmonic centrality, from the distances that lead to each node, as NetworkX defines them.

With only a sample of the nodes as sources, each node's sums are scaled up to all the others (Eppstein and
Wang, "Fast Approximation of Centrality", 2004).
"""

import numpy as np

from graph_kernels.algorithms.distance_sums import distance_sums
from graph_kernels.arrays import Floats, Indices
from graph_kernels.graph.container import Graph
from graph_kernels.graph.projection import Projection


def closeness(graph: Graph, projection: Projection, sources: Indices) -> Floats:
    """One over the mean distance from the nodes that reach a node, times the share of nodes that do."""
    reached, total, _, _ = distance_sums(graph, projection, sources)
    return reached / np.where(total > 0, total, np.inf) * (reached / other_sources(graph, sources))


def harmonic(graph: Graph, projection: Projection, sources: Indices) -> Floats:
    """The sum of one over each distance."""
    sums = distance_sums(graph, projection, sources)
    return sums.harmonic * ((graph.num_nodes - 1) / other_sources(graph, sources))


def other_sources(graph: Graph, sources: Indices) -> Floats:
    """How many of the sources are not the node itself, and at least 1."""
    counts = np.full(graph.num_nodes, float(len(sources)))
    counts[sources] -= 1
    counts[counts < 1] = 1
    return counts
