"""The fewest nodes, or edges, whose loss leaves no path from one node to another, or between some two.

By Menger's theorem each is a maximum flow. For nodes, node i is split into an entrance i and an exit n + i,
joined by an edge that carries 1. The pairs that a global search must try are Esfahanian and Hakimi's ("On
Computing the Connectivities of Graphs and Digraphs", 1984).
"""

from collections.abc import Iterator
from itertools import product

import numpy as np
import pyarrow as pa

from graph_kernels.algorithms.cuts import Cut, cut_of
from graph_kernels.algorithms.maximum_flow import maximum_flow
from graph_kernels.arrays import Indices
from graph_kernels.graph.adjacency import Adjacency, adjacency
from graph_kernels.graph.container import Graph
from graph_kernels.graph.edges import owners
from graph_kernels.graph.projection import SUCCESSORS, Projection


class NodeCuts:
    def __init__(self, graph: Graph, projection: Projection) -> None:
        self._num_nodes = count = graph.num_nodes
        self._is_symmetric = projection.is_symmetric(graph)
        self._forward = adjacency(graph, projection)
        self._backward = adjacency(graph, projection.reversed())
        nodes = np.arange(count, dtype=np.uint32)
        sources = np.append(nodes, owners(self._forward) + count)
        targets = np.append(nodes + count, self._forward.neighbors)
        self._split = Graph(pa.nulls(2 * count), sources, targets, "directed", "asymmetric")

    def is_edge(self, source: int, target: int) -> bool:
        return target in _others(self._forward, source)

    def between(self, source: int, target: int) -> Indices:
        """A node on each of the most paths that share none. `source` stands for an edge straight across."""
        cut = edge_cut(self._split, SUCCESSORS, source + self._num_nodes, target)
        return np.sort(np.where(cut.targets == target, cut.sources, cut.targets) % self._num_nodes)

    def around_weakest_node(self) -> tuple[int, Indices]:
        """The node with the fewest neighbours on one side, and those: the cut that any other must beat."""
        counts = [
            np.bincount(rows.neighbors[owners(rows) != rows.neighbors], minlength=self._num_nodes)
            for rows in (self._backward, self._forward)
        ]
        side, node = divmod(int(np.argmin(counts)), self._num_nodes)
        return node, _others(self._backward if side else self._forward, node)

    def smallest(self, at_least: int) -> Indices:
        """Of a strongly connected graph. Of a complete one, all but one node."""
        weakest, best = self.around_weakest_node()
        for source, target in self._pairs(weakest):
            if len(best) <= at_least:
                break
            if source != target and not self.is_edge(source, target):
                best = min(best, self.between(source, target), key=len)
        return best

    def _pairs(self, node: int) -> Iterator[tuple[int, int]]:
        """A smallest cut spares the node and parts it from another, or else parts two of its neighbours."""
        for other in range(self._num_nodes):
            yield node, other
            if not self._is_symmetric:
                yield other, node
        around = product(_others(self._backward, node).tolist(), _others(self._forward, node).tolist())
        yield from (pair for pair in around if not self._is_symmetric or pair[0] < pair[1])


def edge_cut(graph: Graph, projection: Projection, source: int, target: int) -> Cut:
    return cut_of(graph, projection, maximum_flow(graph, projection, source, target))


def smallest_directed_edge_cut(graph: Graph, projection: Projection) -> Cut:
    """Of a strongly connected graph. Round a ring of all the nodes, some step leaves the cut's near side."""
    best = edge_cut(graph, projection, graph.num_nodes - 1, 0)
    for node in range(graph.num_nodes - 1):
        if best.capacities.sum() == 1:
            break
        best = min(best, edge_cut(graph, projection, node, node + 1), key=lambda cut: cut.capacities.sum())
    return best


def _others(rows: Adjacency, node: int) -> Indices:
    neighbors = rows.neighbors[rows.offsets[node] : rows.offsets[node + 1]]
    others: Indices = neighbors[neighbors != node]
    return others
