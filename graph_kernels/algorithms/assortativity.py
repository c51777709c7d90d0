"""Whether edges join nodes that are alike (Newman, "Mixing patterns in networks", 2003)."""

import math

import numpy as np

from graph_kernels.algorithms.products import dot, multiply
from graph_kernels.arrays import Floats
from graph_kernels.graph.adjacency import adjacency
from graph_kernels.graph.container import Graph
from graph_kernels.graph.projection import Projection


def correlation_along_edges(
    graph: Graph, projection: Projection, at_sources: Floats, at_targets: Floats
) -> float | None:
    """Pearson's, between the values at the edges' two ends. None if either never varies."""
    ones = np.ones(graph.num_nodes)
    standardised = []
    for side, values in ((projection, at_sources), (projection.reversed(), at_targets)):
        counts = multiply(adjacency(graph, side), ones)
        present = values[counts > 0]
        if not len(present) or not (spread := present.max() - present.min()):
            return None
        deviations = np.where(counts > 0, values - dot(counts, values) / counts.sum(), 0) / spread
        standardised.append(deviations / math.sqrt(dot(counts, np.square(deviations))))
    correlation = dot(standardised[0], multiply(adjacency(graph, projection), standardised[1]))
    return min(1.0, max(-1.0, correlation))
