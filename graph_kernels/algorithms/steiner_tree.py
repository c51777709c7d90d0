"""A tree that joins given nodes, and weighs at most twice the least possible.

Mehlhorn ("A faster approximation algorithm for the Steiner problem in graphs", 1988): each node belongs to
its nearest terminal, so an edge between two regions is a route between their terminals. A minimum spanning
tree picks among those routes.
"""

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from graph_kernels.algorithms.spanning_tree import spanning_forest
from graph_kernels.arrays import Indices, Integers
from graph_kernels.graph.adjacency import Adjacency
from graph_kernels.graph.container import Graph
from graph_kernels.graph.edges import owners, weights_at


def steiner_tree(symmetric: Adjacency, terminals: Indices) -> Integers:
    """One entry for each edge of the tree. The terminals are distinct, rising and in one component."""
    offsets, heads, _ = symmetric
    num_nodes, tails = len(offsets) - 1, owners(symmetric)
    weights = weights_at(symmetric.weights, np.arange(len(heads)))
    matrix = csr_array((weights, heads.astype(np.int32), offsets.astype(np.int32)), (num_nodes, num_nodes))
    costs, parents, nearest = dijkstra(matrix, indices=terminals, return_predecessors=True, min_only=True)
    regions = np.searchsorted(terminals, nearest).astype(np.uint32)
    borders = np.flatnonzero(regions[tails] < regions[heads])
    near, far = tails[borders], heads[borders]
    lengths = costs[near] + weights[borders] + costs[far]
    routes = Graph(pa.nulls(len(terminals)), regions[near], regions[far], "undirected", "single", lengths)
    chosen = spanning_forest(routes, weighted=True, maximum=False)
    climbs = np.zeros(num_nodes, np.bool_)
    for node in np.append(near[chosen], far[chosen]).tolist():
        while parents[node] >= 0 and not climbs[node]:
            climbs[node] = True
            node = parents[node]
    return np.sort(np.append(borders[chosen], np.flatnonzero(climbs[tails] & (parents[tails] == heads))))
