"""Each node's greatest distance to another, and the extremes of that: the diameter and the radius.

One search from a node and one towards it bound every other node's eccentricity, so a few usually settle an
extreme (Takes and Kosters, "Determining the Diameter of Small World Networks", 2011).
"""

from typing import NamedTuple

import numpy as np

from graph_kernels.algorithms.distance_sums import distance_sums
from graph_kernels.algorithms.shortest_paths import costs_from
from graph_kernels.arrays import Floats, Mask
from graph_kernels.graph.adjacency import adjacency
from graph_kernels.graph.container import Graph
from graph_kernels.graph.projection import Projection
from graph_kernels.graph.weights import refuse_negative_weights
from graph_kernels.threads import in_threads

# Sums of the same weights, added in different orders, differ by less than this share.
TIE = 1e-12


class Bounds(NamedTuple):
    """On each node's eccentricity."""

    lower: Floats
    upper: Floats
    is_settled: bool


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


def eccentricity_bounds(
    graph: Graph, projection: Projection, max_rounds: int, *, greatest: bool, every_node: bool
) -> Bounds:
    """Every node must reach every other. Settles the extreme, or also `every_node` that could have it."""
    refuse_negative_weights(graph, projection, "Eccentricity")
    is_symmetric = projection.is_symmetric(graph)
    degrees = np.diff(adjacency(graph, projection).offsets)
    lower = np.zeros(graph.num_nodes)
    upper = np.full(graph.num_nodes, np.inf)
    is_searched = np.zeros(graph.num_nodes, bool)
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
        is_open = _could_be_extreme(lower, upper, greatest, every_node)
        if not is_open.any():
            return Bounds(lower, upper, is_settled=True)
        # Outlying nodes raise the lower bounds, and central ones bring down the upper.
        if round_number % 2 != greatest:
            keys = np.where(is_open, -upper if greatest else lower, np.inf)
        else:
            keys = np.where(is_searched, np.inf, lower if greatest else -outward)
        tied = np.flatnonzero(keys == keys.min())
        node = int(tied[degrees[tied].argmax()])
    return Bounds(lower, upper, is_settled=False)


def _could_be_extreme(lower: Floats, upper: Floats, greatest: bool, with_ties: bool) -> Mask:
    """The nodes, not yet settled, that could beat the best known, or else tie with it."""
    best = lower.max() if greatest else upper.min()
    lead = upper - best if greatest else best - lower
    could: Mask = (lower < upper) & (lead >= -TIE * best if with_ties else lead > 0)
    return could
