"""Paths between two nodes that visit no node twice, fewest hops first: all of them, or all the cheapest.

A path is a circuit whose opening is an imagined edge from the target to the source.
"""

import numpy as np

from graph_kernels.algorithms.circuits import Circuits, Course, Lanes, Openings, circuits
from graph_kernels.algorithms.shortest_paths import costs_from, path_between
from graph_kernels.algorithms.tight_edges import tight_edges
from graph_kernels.graph.adjacency import adjacency
from graph_kernels.graph.container import Graph
from graph_kernels.graph.projection import Direction, Projection


def simple_paths(
    graph: Graph, direction: Direction, source: int, target: int, max_hops: int, most: int, effort: float
) -> Circuits:
    steps = Projection(direction, "simple", weighted=False)
    forward, backward = (adjacency(graph, projection) for projection in (steps, steps.reversed()))
    ranks = np.zeros(len(forward.neighbors), np.uint32)
    opening = Openings(*np.array([[target], [source], [0], [0], [1]], np.uint32))
    course = Course(Lanes(*forward[:2], ranks), Lanes(*backward[:2], ranks), opening, ranks[:0])
    nearest = path_between(graph, steps, source, target)
    return circuits(course, len(nearest.nodes) if nearest else max_hops + 2, max_hops + 1, most, effort)


def cheapest_paths(
    graph: Graph, projection: Projection, source: int, target: int, most: int, effort: float
) -> tuple[float, Circuits]:
    """Their cost, which is infinite if there are none. Paths tie only if their sums are equal in float64."""
    costs = costs_from(graph, projection, source)
    edges = tight_edges(adjacency(graph, projection.reversed()), costs, target, -1)
    tight = Graph(graph.names, edges.sources, edges.targets, "directed", "asymmetric")
    paths = simple_paths(tight, "out", source, target, graph.num_nodes, most, effort)
    return float(costs[target]), paths
