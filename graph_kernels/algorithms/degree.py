"""Each node's degree, or with weights its strength, counted as NetworkX counts it.

Every edge adds to both of its ends, so where direction is ignored a self-loop adds twice.
"""

from typing import NamedTuple

import numpy as np

from graph_kernels.arrays import Floats, Indices, Out
from graph_kernels.graph.adjacency import Adjacency, adjacency, row_offsets
from graph_kernels.graph.container import Graph
from graph_kernels.graph.projection import Direction, Projection
from graph_kernels.jit import kernel


class _EdgeOffsets(NamedTuple):
    """Row offsets with parallel edges kept apart."""

    offsets: Indices


class _Counts(NamedTuple):
    counts: Indices


def degrees(graph: Graph, direction: Direction, *, weighted: bool) -> Floats:
    """Every parallel edge counts. `both` is in plus out, and is what an undirected graph always gets."""
    ends = {"out": graph.sources, "in": graph.targets}
    if graph.is_directed and direction != "both":
        ends = {direction: ends[direction]}
    if weighted and graph.weights is not None:
        strengths = np.zeros(graph.num_nodes)
        for nodes in ends.values():
            _add_weights(nodes, graph.weights, strengths)
        return strengths
    offsets = [_edge_offsets(graph, side, nodes) for side, nodes in ends.items()]
    return _row_lengths(*offsets) if len(offsets) == 1 else _joint_row_lengths(*offsets)


def projected_degrees(graph: Graph, projection: Projection) -> Floats:
    """Degrees once parallel edges have merged. `both` is the degree in the undirected projection."""
    return row_strengths(
        adjacency(graph, projection), projection.direction == "both" or not graph.is_directed
    )


def neighbor_counts(graph: Graph, projection: Projection) -> Indices:
    """How many other nodes each node is joined to."""

    def build() -> _Counts:
        rows = adjacency(graph, projection)
        counts = np.diff(rows.offsets)
        counts[graph.sources[graph.sources == graph.targets]] -= 1
        return _Counts(counts)

    key = f"neighbor-counts-{projection.canonical(graph).direction}"
    return graph.derived.get(key, _Counts, build).counts


def _edge_offsets(graph: Graph, side: str, nodes: Indices) -> Indices:
    def build() -> _EdgeOffsets:
        return _EdgeOffsets(row_offsets(graph.num_nodes, nodes))

    return graph.derived.get(f"edge-offsets-{side}", _EdgeOffsets, build).offsets


@kernel()
def row_strengths(rows: Adjacency, loops_count_twice: bool) -> Floats:
    offsets, neighbors, weights = rows
    strengths = np.empty(len(offsets) - 1, np.float64)
    for node in range(len(strengths)):
        strength = 0.0
        if len(weights):
            for entry in range(offsets[node], offsets[node + 1]):
                strength += weights[entry]
                if loops_count_twice and neighbors[entry] == node:
                    strength += weights[entry]
        else:
            loops = 0
            for entry in range(offsets[node], offsets[node + 1]):
                loops += neighbors[entry] == node
            strength = float(offsets[node + 1] - offsets[node]) + loops * loops_count_twice
        strengths[node] = strength
    return strengths


@kernel()
def _add_weights(nodes: Indices, weights: Floats, strengths: Out[Floats]) -> None:
    for edge in range(len(nodes)):
        strengths[nodes[edge]] += weights[edge]


@kernel()
def _row_lengths(offsets: Indices) -> Floats:
    lengths = np.empty(len(offsets) - 1, np.float64)
    for node in range(len(lengths)):
        lengths[node] = np.uint32(offsets[node + 1] - offsets[node])
    return lengths


@kernel()
def _joint_row_lengths(first: Indices, second: Indices) -> Floats:
    lengths = np.empty(len(first) - 1, np.float64)
    for node in range(len(lengths)):
        # Narrowed to 32 bits, twice as many nodes fit in a vector instruction.
        lengths[node] = np.uint32(first[node + 1] - first[node] + second[node + 1] - second[node])
    return lengths
