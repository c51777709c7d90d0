"""Paths between two nodes that visit no node twice, fewest hops first: all of them, or all the cheapest.

A path is a circuit whose opening is an imagined edge from the target to the source.
"""

import numpy as np

from graph_kernels.algorithms.circuits import Circuits, Course, Lanes, Openings, circuits
from graph_kernels.algorithms.shortest_paths import costs_from, path_between
from graph_kernels.arrays import Floats, Indices
from graph_kernels.graph.adjacency import Adjacency, adjacency
from graph_kernels.graph.container import Graph
from graph_kernels.graph.projection import Direction, Projection
from graph_kernels.jit import kernel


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
    edges = _tight_edges(adjacency(graph, projection.reversed()), costs, target)
    tight = Graph(graph.names, *edges, "directed", "asymmetric")
    paths = simple_paths(tight, "out", source, target, graph.num_nodes, most, effort)
    return float(costs[target]), paths


@kernel()
def _tight_edges(backward: Adjacency, costs: Floats, target: int) -> tuple[Indices, Indices]:
    """The edges that lie on some cheapest route to the target."""
    offsets, neighbors, weights = backward
    sources = np.empty(len(neighbors), np.uint32)
    targets = np.empty(len(neighbors), np.uint32)
    count = 0
    seen = np.zeros(len(costs), np.uint8)
    stack = np.empty(len(costs), np.uint32)
    seen[target] = 1
    stack[0] = target
    height = 1 if costs[target] < np.inf else 0
    while height:
        height -= 1
        node = stack[height]
        for entry in range(offsets[node], offsets[node + 1]):
            neighbor = neighbors[entry]
            # Below, and not only equal, where Bellman-Ford declined a gain that was mere rounding.
            if costs[neighbor] + (weights[entry] if len(weights) else 1.0) <= costs[node]:
                sources[count] = neighbor
                targets[count] = node
                count += 1
                if not seen[neighbor]:
                    seen[neighbor] = 1
                    stack[height] = neighbor
                    height += 1
    return sources[:count], targets[:count]
