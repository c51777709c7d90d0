"""A projection of a graph in compressed sparse rows.

Two stable counting sorts, by neighbour and then by node, leave each row sorted with its parallel edges side
by side, in linear time. All the projections of one direction share their offsets and neighbours.
"""

from typing import NamedTuple

import numpy as np

from graph_kernels.arrays import Floats, Indices, Integers, Out
from graph_kernels.errors import CodedError
from graph_kernels.graph.container import Graph
from graph_kernels.graph.projection import Projection
from graph_kernels.intrinsics import item_ahead, prefetch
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
    size = _num_entries(graph, projection)
    # NumPy, unlike numba, asks for huge pages, in which scattered writes and later reads are quicker.
    grouped, final = ((np.empty(size, np.uint32), np.empty(size if len(weights) else 0)) for _ in range(2))
    by_neighbor = _group_edges(graph.num_nodes, neighbors, nodes, weights, mirrored, *grouped)
    rows = _transpose(by_neighbor, *final)
    if _has_parallel_edges(rows):
        rows = _merge_parallel_edges(rows, _RULES[projection.parallel_edges])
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
def _group_edges(
    num_nodes: int,
    rows: Indices,
    columns: Indices,
    weights: Floats,
    mirrored: bool,
    neighbors: Out[Indices],
    row_weights: Out[Floats],
) -> Adjacency:
    """Rows in the order of the edges, not yet sorted or merged."""
    offsets = row_offsets(num_nodes, rows)
    if mirrored:
        mirrors = np.zeros(num_nodes, np.uint32)
        for edge in range(len(rows)):
            mirrors[columns[edge]] += rows[edge] != columns[edge]
        added = 0
        for node in range(num_nodes):
            added += mirrors[node]
            offsets[node + 1] += added
    weighted = len(weights) > 0
    cursors = offsets.copy()
    for edge in range(len(rows)):
        later_slot = cursors[item_ahead(rows, edge)]
        prefetch(neighbors, later_slot)
        if weighted:
            prefetch(row_weights, later_slot)
        row = rows[edge]
        column = columns[edge]
        for _ in range(2 if mirrored and row != column else 1):
            slot = cursors[row]
            cursors[row] = slot + 1
            neighbors[slot] = column
            if weighted:
                row_weights[slot] = weights[edge]
            row, column = column, row
    return Adjacency(offsets, neighbors, row_weights)


@kernel()
def _transpose(rows: Adjacency, new_neighbors: Out[Indices], new_weights: Out[Floats]) -> Adjacency:
    offsets, neighbors, weights = rows
    num_nodes = len(offsets) - 1
    weighted = len(weights) > 0
    new_offsets = row_offsets(num_nodes, neighbors)
    cursors = new_offsets.copy()
    for node in range(num_nodes):
        for entry in range(offsets[node], offsets[node + 1]):
            # The writes land all over the output, so each is fetched well before it is made.
            later_slot = cursors[item_ahead(neighbors, entry)]
            prefetch(new_neighbors, later_slot)
            if weighted:
                prefetch(new_weights, later_slot)
            slot = cursors[neighbors[entry]]
            cursors[neighbors[entry]] = slot + 1
            new_neighbors[slot] = node
            if weighted:
                new_weights[slot] = weights[entry]
    return Adjacency(new_offsets, new_neighbors, new_weights)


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
def _merge_parallel_edges(rows: Adjacency, rule: int) -> Adjacency:
    offsets, neighbors, weights = rows
    new_offsets = np.zeros(len(offsets), np.uint32)
    new_neighbors = np.empty(len(neighbors), np.uint32)
    new_weights = np.empty(0 if rule == _SIMPLE else len(neighbors), np.float64)
    count = 0
    for node in range(len(offsets) - 1):
        previous = -1
        for entry in range(offsets[node], offsets[node + 1]):
            is_first = neighbors[entry] != previous
            previous = neighbors[entry]
            count += is_first
            new_neighbors[count - 1] = previous
            if rule == _SIMPLE:
                continue
            weight = weights[entry] if len(weights) else 1.0
            if is_first:
                new_weights[count - 1] = weight
            elif rule == _SUM:
                new_weights[count - 1] += weight
            elif rule == _MIN:
                new_weights[count - 1] = min(new_weights[count - 1], weight)
            else:
                new_weights[count - 1] = max(new_weights[count - 1], weight)
        new_offsets[node + 1] = count
    return Adjacency(new_offsets, new_neighbors[:count], new_weights[:count])
