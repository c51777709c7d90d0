"""The graphs that kernels are timed on, built on first use in each library's own form."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import igraph
import networkit
import numpy as np
import pyarrow as pa
import rustworkx
from scipy import sparse
from scipy.sparse import csgraph

from benchmarks import graphs
from graph_kernels.arrays import Floats, Indices
from graph_kernels.graph.container import Graph

NUM_PAIRS = 8


@dataclass(frozen=True)
class Workload:
    """A simple graph. Paths read its weights; the other kernels count edges."""

    num_nodes: int
    sources: Indices
    targets: Indices
    weights: Floats
    directed: bool

    def graph(self) -> Graph:
        """A new one on each call, with none of its views built."""
        names = pa.array(np.arange(self.num_nodes)).cast(pa.large_string())
        if self.directed:
            return Graph(names, self.sources, self.targets, "directed", "asymmetric", self.weights)
        return Graph(names, self.sources, self.targets, "undirected", "single", self.weights)

    @cached_property
    def hub(self) -> int:
        return int(np.diff(self.matrix.indptr).argmax())

    @cached_property
    def hubs(self) -> tuple[int, int]:
        """The hub, and the last of the other nodes with the most edges arriving."""
        arriving = np.diff(self.transpose.indptr)
        arriving[self.hub] = -1
        return self.hub, self.num_nodes - 1 - int(arriving[::-1].argmax())

    @cached_property
    def pairs(self) -> list[tuple[int, int]]:
        """Random pairs joined by a path through the hub."""
        random = np.random.default_rng(1)
        sources, targets = (
            random.choice(csgraph.breadth_first_order(matrix, self.hub)[0], NUM_PAIRS).tolist()
            for matrix in (self.transpose, self.matrix)
        )
        return list(zip(sources, targets, strict=True))

    @cached_property
    def matrix(self) -> Any:
        ends = (self.sources.astype(np.int32), self.targets.astype(np.int32))
        matrix = sparse.csr_array((self.weights, ends), (self.num_nodes, self.num_nodes))
        return matrix if self.directed else matrix + matrix.T

    @cached_property
    def transpose(self) -> Any:
        return self.matrix.T.tocsr()

    @cached_property
    def undirected(self) -> "Workload":
        """Unweighted, with each pair of reciprocal edges as one."""
        pairs = sparse.triu(self.matrix + self.transpose, format="coo")
        ends = pairs.row.astype(np.uint32), pairs.col.astype(np.uint32)
        return Workload(self.num_nodes, *ends, np.ones(pairs.nnz), directed=False)

    @cached_property
    def networkit(self) -> Any:
        return self._networkit(weighted=False)

    @cached_property
    def networkit_weighted(self) -> Any:
        return self._networkit(weighted=True)

    @cached_property
    def igraph(self) -> Any:
        edges = np.column_stack((self.sources, self.targets))
        return igraph.Graph(
            self.num_nodes, edges, self.directed, edge_attrs={"weight": self.weights.tolist()}
        )

    @cached_property
    def rustworkx(self) -> Any:
        """Always directed: an undirected edge is there both ways."""
        graph = rustworkx.PyDiGraph()
        graph.add_nodes_from(range(self.num_nodes))
        edges = self.matrix.tocoo()
        graph.extend_from_weighted_edge_list(
            zip(edges.row.tolist(), edges.col.tolist(), edges.data.tolist(), strict=True)
        )
        return graph

    def _networkit(self, *, weighted: bool) -> Any:
        graph = networkit.Graph(self.num_nodes, weighted=weighted, directed=self.directed)
        # Rows in order give it the same locality that a compressed matrix has.
        order = np.lexsort((self.targets, self.sources))
        ends = self.sources[order].astype(np.uint64), self.targets[order].astype(np.uint64)
        graph.addEdges((self.weights[order], ends) if weighted else ends)
        return graph


def _workload(num_nodes: int, edges: graphs.Edges, *, directed: bool, decades: int = 2) -> Workload:
    """Weights are real: uniform from 1 to 100, or spread evenly over more `decades` than that."""
    draws = np.random.default_rng(1).random(len(edges[0]))
    weights = 1 + 99 * draws if decades == 2 else 10 ** (decades * draws)
    return Workload(num_nodes, *edges, weights, directed)


def _one_way_grid(side: int) -> Workload:
    """Half of the streets run one way."""
    sources, targets = graphs.grid(side)
    draws = np.random.default_rng(2).random(len(sources))
    along, against = draws < 0.75, draws >= 0.25
    edges = np.append(sources[along], targets[against]), np.append(targets[along], sources[against])
    return _workload(side * side, edges, directed=True)


WORKLOADS: dict[str, Callable[[], Workload]] = {
    "rmat": lambda: _workload(1 << 18, graphs.rmat(18), directed=True),
    "grid": lambda: _workload(700 * 700, graphs.grid(700), directed=False),
    "one-way-grid": lambda: _one_way_grid(700),
    "planted": lambda: _workload(200_000, graphs.planted(200_000), directed=False),
    "geometric": lambda: _workload(300_000, graphs.geometric(300_000), directed=False),
    "bipartite": lambda: _workload(250_000, graphs.bipartite(200_000, 50_000), directed=False),
    "planted-10x": lambda: _workload(2_000_000, graphs.planted(2_000_000), directed=False),
    "path": lambda: _workload(500_000, graphs.path(500_000), directed=True),
    "star": lambda: _workload(500_000, graphs.star(500_000), directed=False),
    "wide-weights": lambda: _workload(1 << 18, graphs.rmat(18), directed=True, decades=12),
    "rmat-13": lambda: _workload(1 << 13, graphs.rmat(13), directed=True),
    "small-grid": lambda: _workload(80 * 80, graphs.grid(80), directed=False),
    "small-planted": lambda: _workload(4000, graphs.planted(4000), directed=False),
    "small-geometric": lambda: _workload(4000, graphs.geometric(4000), directed=False),
    "small": lambda: _workload(1 << 10, graphs.rmat(10), directed=True),
}
