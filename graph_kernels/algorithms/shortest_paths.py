"""Shortest paths from a node, along the projection's direction.

The weights choose the search: breadth-first when all are 1, Dijkstra's when none is negative, and otherwise
Bellman-Ford. Where edges are followed both ways, one negative edge is a negative cycle.
"""

import math
from typing import NamedTuple

import numpy as np

from graph_kernels.algorithms.bellman_ford import PathTree, bellman_ford
from graph_kernels.algorithms.bidirectional import chain, fewest_hops_path, least_cost_path
from graph_kernels.algorithms.breadth_first import hop_counts
from graph_kernels.algorithms.dijkstra import least_costs
from graph_kernels.algorithms.narrow_search import narrow_hop_counts, padded_rows
from graph_kernels.arrays import Floats, Indices
from graph_kernels.errors import CodedError, quoted
from graph_kernels.graph.adjacency import Adjacency, adjacency
from graph_kernels.graph.container import Graph
from graph_kernels.graph.projection import Projection
from graph_kernels.graph.weights import weight_range
from graph_kernels.intrinsics import signed
from graph_kernels.jit import kernel


class Path(NamedTuple):
    """`costs[i]` is the cost from the source to `nodes[i]`, added up in the path's order."""

    nodes: Indices
    costs: Floats


def costs_from(graph: Graph, projection: Projection, source: int) -> Floats:
    """The least cost to each node; infinity where there is no path."""
    forward = adjacency(graph, projection)
    if not len(forward.weights):
        if len(slots := padded_rows(graph, projection)):
            return narrow_hop_counts(forward, slots, source)
        return hop_counts(forward, adjacency(graph, projection.reversed()), source)
    lowest, highest = weight_range(graph, projection)
    if lowest < 0:
        costs = _search_with_negatives(graph, forward, source, np.full(graph.num_nodes, np.inf)).costs
    else:
        costs = least_costs(forward, source, highest)
    if _may_overflow(graph, projection):
        reached = np.isfinite(hop_counts(forward, adjacency(graph, projection.reversed()), source))
        _refuse_overflow(np.abs(costs[reached]).max())
    return costs


def path_between(graph: Graph, projection: Projection, source: int, target: int) -> Path | None:
    """One path of least cost, or None if there is no path."""
    forward = adjacency(graph, projection)
    backward = adjacency(graph, projection.reversed())
    nodes: Indices | None
    if len(forward.weights) and weight_range(graph, projection).lowest < 0:
        # A negative cycle matters only if the target can be reached from it.
        leads_to_target = np.isfinite(hop_counts(backward, forward, target))
        if not leads_to_target[source]:
            return None
        tree = _search_with_negatives(graph, forward, source, np.where(leads_to_target, np.inf, -np.inf))
        _refuse_overflow(tree.costs[target])
        nodes = chain(tree.parents, target)[::-1].copy()
    elif source == target:
        nodes = np.array([source], np.uint32)
    elif len(forward.weights):
        nodes = least_cost_path(forward, backward, source, target, weight_range(graph, projection).highest)
        if nodes is None and _may_overflow(graph, projection):
            # If there is a path after all, its cost overflows, and it is refused below.
            nodes = fewest_hops_path(forward, backward, source, target)
    else:
        nodes = fewest_hops_path(forward, backward, source, target)
    if nodes is None:
        return None
    costs = costs_along(forward, nodes)
    _refuse_overflow(costs[-1])
    return Path(nodes, costs)


def _search_with_negatives(graph: Graph, rows: Adjacency, source: int, initial_costs: Floats) -> PathTree:
    tree = bellman_ford(rows, source, initial_costs)
    if tree.cycle_node >= 0:
        raise CodedError(
            "NEGATIVE_CYCLE",
            f"There is no shortest path: a cycle through {quoted(graph.names[tree.cycle_node].as_py())} "
            "has a negative total weight, so each lap lowers the cost. (A negative edge that can be followed "
            "both ways is such a cycle.) Pass use_weight=false to count hops.",
        )
    return tree


def _may_overflow(graph: Graph, projection: Projection) -> bool:
    lowest, highest = weight_range(graph, projection)
    return math.isinf(max(-lowest, highest) * graph.num_nodes)


def _refuse_overflow(cost: float) -> None:
    if not math.isfinite(cost):
        raise CodedError("LIMIT_EXCEEDED", "A path costs more than float64 holds. Scale the weights down.")


@kernel()
def costs_along(rows: Adjacency, nodes: Indices) -> Floats:
    offsets, neighbors, weights = rows
    costs = np.zeros(len(nodes), np.float64)
    for step in range(1, len(nodes)):
        weight = 1.0
        if len(weights):
            # A shortest path visits a node once, so these scans together read each edge at most once.
            entry = signed(offsets[nodes[step - 1]])
            while neighbors[entry] != nodes[step]:
                entry += 1
            weight = weights[entry]
        costs[step] = costs[step - 1] + weight
    return costs
