"""The part of a graph that a picture has room for."""

from typing import NamedTuple

import numpy as np

from graph_kernels.algorithms.degree import degrees
from graph_kernels.arrays import Indices
from graph_kernels.graph.adjacency import Adjacency, adjacency
from graph_kernels.graph.container import Graph
from graph_kernels.graph.projection import NEIGHBORS
from graph_kernels.graph.subgraph import selection
from graph_kernels.jit import kernel
from graph_kernels.tables import Order, Table

MOST_EDGES = 100_000


class Part(NamedTuple):
    """Positions in the whole graph, rising."""

    nodes: Indices
    edges: Indices
    # How the nodes were chosen.
    scope: str
    # Before any were left out.
    edges_among_nodes: int


def part_to_draw(graph: Graph, named: Indices | None, hops: int, needed: Indices, most: int) -> Part:
    """The named nodes with all within `hops` of them, or else a fair view of the whole. `needed` go first."""
    if named is not None:
        rows = adjacency(graph, NEIGHBORS)
        reached = _breadth_first(rows, named, hops, False, most + 1)
        scope = "the named nodes" + (f" and those within {hops} hop{'s' * (hops > 1)}" if hops else "")
        if len(np.union1d(needed, reached)) > most:
            scope = f"the first {most:,} of {scope}"
        return _part(graph, np.append(needed, reached), most, scope)
    if graph.num_nodes <= most:
        return _part(graph, np.arange(graph.num_nodes, dtype=np.uint32), most, "whole graph")
    ranking = Table(graph.names, {"degree": degrees(graph, "both", weighted=False)})
    best = np.append(needed, ranking.first_rows(most, Order("degree", descending=True)).astype(np.uint32))
    share = f"{most:,} of {graph.num_nodes:,} nodes"
    part = _part(graph, best, most, f"the {share} with the most edges")
    if part.edges_among_nodes >= most:
        return part
    # In a mesh or a forest those barely touch, and would be drawn as dust.
    near = _breadth_first(adjacency(graph, NEIGHBORS), best, most, True, most)
    return _part(graph, np.append(needed, near), most, f"{share}, around those with the most edges")


def _part(graph: Graph, ranked: Indices, most: int, scope: str) -> Part:
    is_chosen = np.zeros(graph.num_nodes, np.bool_)
    is_chosen[ranked[np.sort(np.unique(ranked, return_index=True)[1])[:most]]] = True
    nodes, edges = selection(graph, is_chosen, None)
    return Part(nodes, edges[sample(len(edges), MOST_EDGES)], scope, len(edges))


def sample(count: int, most: int) -> np.ndarray:
    """At most so many of the numbers below `count`, rising, and always the same."""
    return np.sort(np.random.default_rng(0).choice(count, min(count, most), replace=False))


@kernel()
def _breadth_first(rows: Adjacency, seeds: Indices, hops: int, one_by_one: bool, most: int) -> Indices:
    """The nodes in the order reached: from all the seeds at once, or from each when the last is spent."""
    offsets, neighbors, _ = rows
    depths = np.zeros(len(offsets) - 1, np.int32)
    reached = np.empty(most, np.uint32)
    count = head = 0
    for number, seed in enumerate(seeds):
        if count < most and not depths[seed]:
            depths[seed], reached[count] = 1, seed
            count += 1
        while head < count < most and (one_by_one or number == len(seeds) - 1):
            node = reached[head]
            head += 1
            for neighbor in neighbors[offsets[node] : offsets[node + 1]]:
                if count < most and not depths[neighbor] and depths[node] <= hops:
                    depths[neighbor], reached[count] = depths[node] + 1, neighbor
                    count += 1
    return reached[:count]
