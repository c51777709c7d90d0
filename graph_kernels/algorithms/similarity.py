"""How alike two nodes' neighbourhoods are.

With a and b their rows of weights: Jaccard is the sum of min(a, b) over the sum of max(a, b); overlap is that
sum over the smaller row's total; cosine is a.b / (|a| |b|). A node without neighbours scores 0.
"""

import numpy as np

from graph_kernels.algorithms.overlap import COSINE, JACCARD, SMALLER, Overlap, row_sums
from graph_kernels.errors import CodedError
from graph_kernels.graph.adjacency import adjacency
from graph_kernels.graph.container import Graph
from graph_kernels.graph.projection import Projection

_MEASURES = {"jaccard": JACCARD, "overlap": SMALLER, "cosine": COSINE}
# Cosine multiplies four weights, and the product must stay within float64.
_WIDEST_EXPONENT = 70


def neighborhood_overlap(graph: Graph, projection: Projection, method: str) -> Overlap:
    """No weight may be negative."""
    forward, backward = adjacency(graph, projection), adjacency(graph, projection.reversed())
    if len(weights := forward.weights):
        if np.abs(np.log10(weights[weights > 0])).max(initial=0) > _WIDEST_EXPONENT:
            message = f"Similarity needs weights of 0, or from 1e-{_WIDEST_EXPONENT} to 1e{_WIDEST_EXPONENT}."
            raise CodedError("INVALID_WEIGHT", message)
        sizes = row_sums(forward, weights**2 if method == "cosine" else weights)
    else:
        sizes = np.diff(forward.offsets).astype(np.float64)
    return Overlap(forward, backward, np.ones(len(sizes)), sizes, _MEASURES[method], skips_neighbors=False)
