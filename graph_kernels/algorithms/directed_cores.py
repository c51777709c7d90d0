"""Core numbers where a node's degree is its successors plus its predecessors, as NetworkX counts them.

So two nodes that point to each other count twice. Parallel edges and self-loops play no part.
"""

import numpy as np

from graph_kernels.algorithms.core_number import _peel
from graph_kernels.arrays import Indices
from graph_kernels.graph.adjacency import UNIT_WEIGHTS, Adjacency, adjacency
from graph_kernels.graph.container import Graph
from graph_kernels.graph.edges import owners, without_loops
from graph_kernels.graph.indexing import group_edges
from graph_kernels.graph.projection import SUCCESSORS


def directed_core_numbers(graph: Graph) -> Indices:
    def build() -> Adjacency:
        """Unlike a projection's, these rows are unsorted and may hold a neighbour twice."""
        forward = without_loops(adjacency(graph, SUCCESSORS))
        tails = owners(forward)
        offsets, entries = group_edges(np.append(tails, forward.neighbors), graph.num_nodes)
        return Adjacency(offsets, np.append(forward.neighbors, tails)[entries], UNIT_WEIGHTS)

    rows = graph.derived.get("successors-and-predecessors", Adjacency, build)
    return _peel(rows, np.diff(rows.offsets).astype(np.int32))
