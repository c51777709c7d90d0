"""A projection of a graph in compressed sparse rows.

All the projections of one direction share their offsets and neighbours.
"""

from typing import NamedTuple

import numpy as np

from graph_kernels.arrays import Floats, Indices, Integers, Out
from graph_kernels.errors import CodedError
from graph_kernels.graph.container import Graph
from graph_kernels.graph.projection import Projection
from graph_kernels.graph.row_sort import sorted_rows
from graph_kernels.intrinsics import unsigned
from graph_kernels.jit import kernel

_MIN, _MAX, _SUM, _SIMPLE = range(4)
_RULES = {"min": _MIN, "max": _MAX, "sum": _SUM, "simple": _SIMPLE}

UNIT_WEIGHTS: Floats = np.empty(0)


class Adjacency(NamedTuple):
    """Node i's neighbours are `neighbors[offsets[i]:offsets[i + 1]]`, rising, each once.

    A self-loop is one entry, in every direction. `weights` is empty when every entry weighs 1.
    """

    offsets: Indices
    neighbors: Indices
    weights: Floats


class _Structure(NamedTuple):
    offsets: Indices
    neighbors: Indices
    # One item: how many entries were merged into a parallel one.
    merged: Integers


class _Weights(NamedTuple):
    weights: Floats


def adjacency(graph: Graph, projection: Projection) -> Adjacency:
    projection = projection.canonical(graph)
    built: list[Adjacency] = []

    def build_once() -> Adjacency:
        if not built:
            built.append(_build(graph, projection))
        return built[0]

    def build_structure() -> _Structure:
        offsets, neighbors, _ = build_once()
        return _Structure(offsets, neighbors, np.array([_num_entries(graph, projection) - len(neighbors)]))

    offsets, neighbors, merged = graph.derived.get(
        f"rows-{projection.direction}", _Structure, build_structure
    )
    # With no parallel edges every rule gives the same weights, which are then built only once.
    if projection.parallel_edges == "simple" or not (merged[0] or projection.weighted):
        return Adjacency(offsets, neighbors, UNIT_WEIGHTS)
    key = f"weights-{projection.key(graph) if merged[0] else projection.direction}"
    (weights,) = graph.derived.get(key, _Weights, lambda: _Weights(build_once().weights))
    return Adjacency(offsets, neighbors, weights)


def _num_entries(graph: Graph, projection: Projection) -> int:
    """Before parallel edges merge."""
    mirrors = np.count_nonzero(graph.sources != graph.targets) if projection.direction == "both" else 0
    return graph.num_edges + int(mirrors)


def _build(graph: Graph, projection: Projection) -> Adjacency:
    nodes, neighbors = graph.sources, graph.targets
    if projection.direction == "in":
        nodes, neighbors = neighbors, nodes
    mirrored = projection.direction == "both"
    weights = graph.weights if projection.weighted and graph.weights is not None else UNIT_WEIGHTS
    rows = Adjacency(*sorted_rows(graph.num_nodes, nodes, neighbors, weights, mirrored=mirrored))
    if _has_parallel_edges(rows):
        rule = _RULES[projection.parallel_edges]
        if rule != _SIMPLE and not len(weights):
            rows = rows._replace(weights=np.ones(len(rows.neighbors)))
        count = _merge_parallel_edges(*rows, rule)
        rows = Adjacency(rows.offsets, rows.neighbors[:count], rows.weights[:count])
        if not np.isfinite(rows.weights).all():
            message = "The weights of some parallel edges add up to more than float64 holds. Scale them down."
            raise CodedError("LIMIT_EXCEEDED", message)
    return rows._replace(weights=UNIT_WEIGHTS) if (rows.weights == 1).all() else rows


@kernel()
def row_offsets(num_nodes: int, rows: Indices) -> Indices:
    """Where each node's row starts, given the row of every entry."""
    offsets = np.zeros(num_nodes + 1, np.uint32)
    for row in rows:
        offsets[row + 1] += 1
    for node in range(num_nodes):
        offsets[node + 1] += offsets[node]
    return offsets


@kernel()
def _has_parallel_edges(rows: Adjacency) -> bool:
    offsets, neighbors, _ = rows
    for node in range(len(offsets) - 1):
        previous = -1
        for entry in range(offsets[node], offsets[node + 1]):
            if neighbors[entry] == previous:
                return True
            previous = neighbors[entry]
    return False


@kernel()
def _merge_parallel_edges(
    offsets: Out[Indices], neighbors: Out[Indices], weights: Out[Floats], rule: int
) -> int:
    """In place. Returns how many entries are left."""
    count = start = 0
    for node in range(len(offsets) - 1):
        previous = -1
        for entry in range(unsigned(start), unsigned(offsets[node + 1])):
            is_first = neighbors[entry] != previous
            previous = neighbors[entry]
            count += is_first
            last = unsigned(count - 1)
            neighbors[last] = previous
            if rule == _SIMPLE:
                continue
            if is_first:
                weights[last] = weights[entry]
            elif rule == _SUM:
                weights[last] += weights[entry]
            elif rule == _MIN:
                weights[last] = min(weights[last], weights[entry])
            else:
                weights[last] = max(weights[last], weights[entry])
        start = offsets[node + 1]
        offsets[node + 1] = count
    return count
