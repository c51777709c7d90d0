"""Each library's fastest way to a spanning forest's weight and a maximum flow's value."""

from collections.abc import Callable
from functools import partial

import networkit
import numpy as np
import rustworkx
from scipy.sparse import csgraph

from benchmarks.peers import Peer
from benchmarks.workloads import Workload

Ends = Callable[[Workload], tuple[int, int]]


def spanning_tree(work: Workload, library: str) -> Peer | None:
    """Edges keep their weights and lose their direction."""
    if library == "scipy":
        return Peer(partial(csgraph.minimum_spanning_tree, work.matrix), lambda forest: forest.sum())
    if library == "igraph":
        compute = partial(work.igraph.spanning_tree, "weight", return_tree=False)
        return Peer(compute, lambda edges: work.weights[edges].sum())
    if library == "networkit":
        graph = networkit.Graph(work.num_nodes, weighted=True)
        graph.addEdges((work.weights, (work.sources.astype(np.uint64), work.targets.astype(np.uint64))))
        return Peer(lambda: networkit.graph.KruskalMSF(graph).run(), lambda done: done.getTotalWeight())
    undirected = rustworkx.PyGraph()
    undirected.add_nodes_from(range(work.num_nodes))
    undirected.extend_from_weighted_edge_list(
        zip(work.sources.tolist(), work.targets.tolist(), work.weights.tolist(), strict=True)
    )
    compute = partial(rustworkx.minimum_spanning_edges, undirected, float)
    return Peer(compute, lambda edges: sum(weight for _, _, weight in edges))


def maximum_flow(ends: Ends, work: Workload, library: str) -> Peer | None:
    source, target = ends(work)
    if library == "scipy":
        # It takes only 32-bit whole numbers, and the flow must fit too.
        scale = 2**29 / max(work.matrix[[source]].sum(), work.weights.max())
        capacities = work.matrix.copy()
        capacities.data = np.rint(capacities.data * scale).astype(np.int32)
        return Peer(
            partial(csgraph.maximum_flow, capacities, source, target), lambda done: done.flow_value / scale
        )
    return Peer(partial(work.igraph.maxflow_value, source, target, "weight")) if library == "igraph" else None
