"""A graph's edges as lists, for algorithms whose answers are edges."""

import math

import numpy as np

from graph_kernels.arrays import Floats, Indices, Integers
from graph_kernels.errors import CodedError
from graph_kernels.graph.adjacency import Adjacency, adjacency
from graph_kernels.graph.container import Graph
from graph_kernels.graph.projection import Projection


def weights_at(weights: Floats | None, positions: np.ndarray) -> Floats:
    """Of a graph or an adjacency, where no weights stand for ones."""
    return np.ones(len(positions)) if weights is None or not len(weights) else weights[positions]


def total_weight(weights: Floats) -> float:
    with np.errstate(over="ignore", invalid="ignore"):
        total = float(weights.sum())
    if not math.isfinite(total):
        raise CodedError("LIMIT_EXCEEDED", "The weights add up to more than float64 holds. Scale them down.")
    return total


def owners(rows: Adjacency) -> Indices:
    """The node in whose row each entry lies."""
    return np.repeat(np.arange(len(rows.offsets) - 1, dtype=np.uint32), np.diff(rows.offsets))


def without_loops(rows: Adjacency) -> Adjacency:
    loops = np.flatnonzero(owners(rows) == rows.neighbors)
    if not len(loops):
        return rows
    offsets = rows.offsets - np.searchsorted(loops, rows.offsets).astype(np.uint32)
    weights = np.delete(rows.weights, loops) if len(rows.weights) else rows.weights
    return Adjacency(offsets, np.delete(rows.neighbors, loops), weights)


def logical_edges(graph: Graph, *, undirected: bool) -> Integers:
    """The positions of all the edges, less one of each mirror pair where such a pair is one edge."""
    if undirected and graph.storage_type == "symmetric":
        return np.flatnonzero(graph.sources <= graph.targets)
    return np.arange(graph.num_edges)


def merged_graph(graph: Graph, projection: Projection) -> Graph:
    """The projection as a graph of its own, with the same nodes and no parallel edges."""
    rows = adjacency(graph, projection)
    sources = owners(rows)
    undirected = projection.direction == "both"
    kept = np.flatnonzero(sources <= rows.neighbors) if undirected else np.arange(len(sources))
    edges = (graph.names, sources[kept], rows.neighbors[kept])
    if undirected:
        return Graph(*edges, "undirected", "single", weights_at(rows.weights, kept))
    return Graph(*edges, "directed", "asymmetric", weights_at(rows.weights, kept))
