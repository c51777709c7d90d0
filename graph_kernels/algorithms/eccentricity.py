"""Each node's greatest distance to another, and the extremes of that: the diameter and the radius.

One search from a node and one towards it bound every other node's eccentricity, so a few usually settle an
extreme (Takes and Kosters, "Determining the Diameter of Small World Networks", 2011).
"""

from typing import NamedTuple

import numpy as np

from graph_kernels.algorithms.distance_sums import distance_sums
from graph_kernels.algorithms.shortest_paths import costs_from
from graph_kernels.arrays import Floats
from graph_kernels.graph.adjacency import adjacency
from graph_kernels.graph.container import Graph
from graph_kernels.graph.projection import Projection
from graph_kernels.graph.weights import refuse_negative_weights
from graph_kernels.threads import in_threads


class Bounds(NamedTuple):
    lower: float
    upper: float


def eccentricities(graph: Graph, projection: Projection) -> Floats:
    """Infinity for a node that cannot reach every other. Takes a search from each node."""
    refuse_negative_weights(graph, projection, "Eccentricity")
    if len(adjacency(graph, projection).weights):
        nodes = range(graph.num_nodes)
        work = graph.num_nodes * graph.num_edges
        return np.fromiter(
            in_threads(lambda node: costs_from(graph, projection, node).max(), nodes, work), float
        )
    sums = distance_sums(graph, projection.reversed())
    return np.where(sums.reached == graph.num_nodes - 1, sums.farthest, np.inf)


def extreme_eccentricity(graph: Graph, projection: Projection, *, greatest: bool, max_rounds: int) -> Bounds:
    """Every node must reach every other. The bounds are equal unless the rounds ran out."""
    refuse_negative_weights(graph, projection, "Eccentricity")
    is_symmetric = projection.is_symmetric(graph)
    degrees = np.diff(adjacency(graph, projection).offsets)
    lower = np.zeros(graph.num_nodes)
    upper = np.full(graph.num_nodes, np.inf)
    is_searched = np.zeros(graph.num_nodes, bool)
    extreme = np.max if greatest else np.min
    node = int(degrees.argmax())
    for round_number in range(max_rounds):
        outward = costs_from(graph, projection, node)
        inward = outward if is_symmetric else costs_from(graph, projection.reversed(), node)
        eccentricity = outward.max()
        np.maximum(lower, np.maximum(inward, eccentricity - outward), out=lower)
        with np.errstate(over="ignore"):
            np.minimum(upper, inward + eccentricity, out=upper)
        # Rounding must not leave a lower bound above an upper one.
        np.minimum(lower, upper, out=lower)
        lower[node] = upper[node] = eccentricity
        is_searched[node] = True
        bounds = Bounds(float(extreme(lower)), float(extreme(upper)))
        if bounds.lower == bounds.upper:
            break
        # Outlying nodes raise the lower bounds, and central ones bring down the upper.
        keys = np.where(is_searched, np.inf, lower if round_number % 2 else -upper)
        if not greatest and round_number % 2 == 0:
            keys = np.where(is_searched, np.inf, -outward)
        tied = np.flatnonzero(keys == keys.min())
        node = int(tied[degrees[tied].argmax()])
    return bounds
