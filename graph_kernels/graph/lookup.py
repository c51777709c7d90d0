"""Questions about one node or edge, answered from an index without numba.

`budget` is the number of edges that an answer may scan. One that needs more raises `NeedsWorker`.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from graph_kernels.arrays import Indices, Integers
from graph_kernels.errors import NeedsWorker
from graph_kernels.graph.container import Graph
from graph_kernels.graph.names import name_table
from graph_kernels.graph.projection import Direction

# One step of a search costs about as much as scanning this many edges.
COST_OF_A_HOP = 1000


class Incidence(NamedTuple):
    out_offsets: Indices
    out_edges: Indices
    in_offsets: Indices
    in_edges: Indices
    num_neighbors: Indices


class TypeCounts(NamedTuple):
    counts: Integers


class Degrees(NamedTuple):
    """Entries that leave and arrive, so a self-loop counts in both, and distinct neighbours."""

    leaving: int
    arriving: int
    num_neighbors: int


def build_indexes(graph: Graph) -> None:
    name_table(graph)
    incidence(graph)
    type_counts(graph, "node")
    type_counts(graph, "edge")


def incidence(graph: Graph) -> Incidence:
    return graph.derived.get("incidence", Incidence, partial(_build_incidence, graph))


def degrees_of(graph: Graph, node: int) -> Degrees:
    index = incidence(graph)
    leaving = index.out_offsets[node + 1] - index.out_offsets[node]
    arriving = index.in_offsets[node + 1] - index.in_offsets[node]
    return Degrees(int(leaving), int(arriving), int(index.num_neighbors[node]))


def edges_between(graph: Graph, source: int, target: int, budget: float) -> Indices:
    """The positions of all the parallel edges, in their stored order."""
    edges = _entries_between(graph, source, target, budget)
    if graph.is_directed or source == target:
        return edges
    return np.union1d(edges, _entries_between(graph, target, source, budget))


def edge_with_id(graph: Graph, edge_id: int) -> Indices:
    """Its position, or nothing."""
    if graph.edge_ids is None:
        start, stop = np.minimum([edge_id, edge_id + 1], graph.num_edges)
    else:
        start, stop = np.searchsorted(graph.edge_ids, [edge_id, edge_id + 1])
    return np.arange(start, stop).astype(np.uint32)


def neighbors(
    graph: Graph, node: int, direction: Direction, hops: int, budget: float
) -> tuple[Indices, Integers]:
    """The nodes within `hops`, nearest first, and their distances. A self-loop gives the node itself."""
    index = incidence(graph)
    sides = []
    if direction != "in" or not graph.is_directed:
        sides.append((index.out_offsets, index.out_edges, graph.targets))
    if direction != "out" or not graph.is_directed:
        sides.append((index.in_offsets, index.in_edges, graph.sources))
    seen = np.zeros(graph.num_nodes, np.bool_)
    frontier = np.array([node], np.uint32)
    levels: list[Indices] = []
    while len(frontier) and len(levels) < hops:
        reached = []
        for offsets, edges, far_ends in sides:
            starts = offsets[frontier].astype(np.int64)
            lengths = offsets[frontier + 1] - starts
            budget -= COST_OF_A_HOP + lengths.sum()
            if budget < 0:
                raise NeedsWorker
            reached.append(far_ends[edges[ranges(starts, lengths)]])
        candidates = np.concatenate(reached)
        frontier = _distinct(candidates[~seen[candidates]])
        seen[frontier] = seen[node] = True
        levels.append(frontier)
    return np.concatenate(levels), np.repeat(np.arange(1, len(levels) + 1), [len(level) for level in levels])


def type_counts(graph: Graph, kind: str) -> tuple[pa.Array, Integers]:
    """The names of the node or edge types, and how many have each."""
    types = (graph.node_data if kind == "node" else graph.edge_data).get("type")
    if types is None:
        return pa.array([], pa.string()), np.empty(0, np.int64)

    def count() -> TypeCounts:
        return TypeCounts(np.bincount(types.indices.drop_null().to_numpy(), minlength=len(types.dictionary)))

    return types.dictionary, graph.derived.get(f"{kind}-type-counts", TypeCounts, count).counts


def _entries_between(graph: Graph, source: int, target: int, budget: float) -> Indices:
    index = incidence(graph)
    leaving = index.out_edges[index.out_offsets[source] : index.out_offsets[source + 1]]
    arriving = index.in_edges[index.in_offsets[target] : index.in_offsets[target + 1]]
    edges = min(leaving, arriving, key=len)
    if len(edges) > budget:
        raise NeedsWorker
    matching: Indices = edges[(graph.sources[edges] == source) & (graph.targets[edges] == target)]
    return matching


def ranges(starts: Integers, lengths: Integers) -> Integers:
    """start, start + 1, ..., start + length - 1 for each pair, joined."""
    ends = np.cumsum(lengths)
    positions: Integers = np.arange(ends[-1]) + np.repeat(starts - (ends - lengths), lengths)
    return positions


def _distinct(nodes: Indices) -> Indices:
    # Several times faster than np.unique, which hashes before it sorts.
    ordered = np.sort(nodes)
    return np.concatenate([ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]]])


def _build_incidence(graph: Graph) -> Incidence:
    from graph_kernels.graph.indexing import count_neighbors, group_edges
    from graph_kernels.threads import in_threads

    ends = (graph.sources, graph.targets)
    leaving, arriving = in_threads(lambda end: group_edges(end, graph.num_nodes), ends, graph.num_edges)
    return Incidence(*leaving, *arriving, count_neighbors(*ends, *leaving, *arriving))
