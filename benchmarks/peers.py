"""Each library's fastest way to each answer.

A peer is timed on `compute` alone. Its graph is built beforehand, and `read` turns its answer into ours.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import rustworkx
from networkit import centrality, community, components, distance
from scipy import sparse
from scipy.sparse import csgraph

from benchmarks.workloads import Workload
from graph_kernels.algorithms.pagerank import MAX_ERROR
from graph_kernels.arrays import Floats

DAMPING = 0.85
# Power iteration is within MAX_ERROR once a step changes the scores by less than this in total.
STEP_TOLERANCE = MAX_ERROR * (1 - DAMPING) / DAMPING


class Peer(NamedTuple):
    compute: Callable[[], Any]
    read: Callable[[Any], Any] = np.asarray


def degree(work: Workload, library: str) -> Peer | None:
    """In plus out."""
    if library == "scipy":
        out, into = work.matrix.indptr, work.transpose.indptr
        if work.directed:
            return Peer(lambda: np.add(np.diff(out), np.diff(into), dtype=float))
        return Peer(lambda: np.subtract(out[1:], out[:-1], dtype=float))
    if library == "networkit":
        sides = (True, False) if work.directed else (True,)
        runs = [_run(centrality.DegreeCentrality, work.networkit, False, side, False) for side in sides]
        return Peer(lambda: [run() for run in runs], lambda done: np.sum([d.scores() for d in done], axis=0))
    return Peer(work.igraph.degree) if library == "igraph" else None


def pagerank(work: Workload, library: str, *, weighted: bool = False) -> Peer | None:
    if library == "scipy":
        rows = work.transpose
        strengths = work.matrix.sum(axis=1) if weighted else np.diff(work.matrix.indptr)
        shares = DAMPING * (rows.data if weighted else 1) / strengths[rows.indices]
        return Peer(
            partial(_power_iteration, sparse.csr_array((shares, rows.indices, rows.indptr), rows.shape))
        )
    if library == "networkit":
        graph = work.networkit_weighted if weighted else work.networkit
        ranking = centrality.PageRank(
            graph, DAMPING, STEP_TOLERANCE, distributeSinks=centrality.SinkHandling.DistributeSinks
        )
        ranking.norm = centrality.Norm.L1_NORM
        return Peer(ranking.run, lambda done: np.array(done.scores()) / sum(done.scores()))
    if library == "igraph":
        return Peer(partial(work.igraph.pagerank, damping=DAMPING, weights="weight" if weighted else None))
    tolerance = STEP_TOLERANCE / work.num_nodes
    weigh = float if weighted else None
    compute = partial(rustworkx.pagerank, work.rustworkx, DAMPING, weigh, tol=tolerance, max_iter=1000)
    return Peer(compute, partial(_by_node, work))


def weak_components(work: Workload, library: str) -> Peer | None:
    if library == "networkit":
        return Peer(_run(components.ConnectedComponents, work.undirected.networkit), _networkit_labels)
    # On a symmetric matrix strong components are the same, and need no transpose.
    return strong_components(work.undirected if library == "scipy" else work, library, "weak")


def strong_components(work: Workload, library: str, mode: str = "strong") -> Peer | None:
    if library == "scipy":
        return Peer(partial(csgraph.connected_components, work.matrix, True, "strong"), lambda done: done[1])
    if library == "networkit":
        algorithm = (
            components.StronglyConnectedComponents if work.directed else components.ConnectedComponents
        )
        return Peer(_run(algorithm, work.networkit), _networkit_labels)
    if library == "igraph":
        return Peer(partial(work.igraph.connected_components, mode), lambda done: np.array(done.membership))
    find = getattr(rustworkx, f"{mode}ly_connected_components")
    return Peer(
        partial(find, work.rustworkx),
        lambda groups: _by_node(work, {node: label for label, group in enumerate(groups) for node in group}),
    )


def hops(work: Workload, library: str) -> Peer | None:
    if library == "scipy":
        # This gives only the search tree, so scipy is spared working out the depths.
        return Peer(partial(csgraph.breadth_first_order, work.matrix, work.hub), partial(_depths, work))
    if library == "networkit":
        return Peer(_run(distance.BFS, work.networkit, work.hub, False), _networkit_costs)
    return Peer(partial(work.igraph.distances, work.hub), np.ravel) if library == "igraph" else None


def costs(work: Workload, library: str) -> Peer | None:
    if library == "scipy":
        return Peer(partial(csgraph.dijkstra, work.matrix, indices=work.hub))
    if library == "networkit":
        return Peer(_run(distance.Dijkstra, work.networkit_weighted, work.hub, False), _networkit_costs)
    if library == "igraph":
        return Peer(partial(work.igraph.distances, work.hub, weights="weight"), np.ravel)
    compute = partial(rustworkx.dijkstra_shortest_path_lengths, work.rustworkx, work.hub, float)
    return Peer(compute, lambda done: _by_node(work, {**done, work.hub: 0.0}))


def pair_costs(work: Workload, library: str) -> Peer | None:
    if library == "networkit":
        return _networkit_pair_costs(work)
    if library == "rustworkx":
        search: Any = partial(rustworkx.dijkstra_shortest_path_lengths, work.rustworkx)
        return Peer(lambda: [search(source, float, target)[target] for source, target in work.pairs])
    if library == "igraph":
        search = partial(work.igraph.distances, weights="weight")
        return Peer(lambda: [search(source, target) for source, target in work.pairs], np.ravel)
    return Peer(
        lambda: [csgraph.dijkstra(work.matrix, indices=source)[target] for source, target in work.pairs]
    )


def pair_hops(work: Workload, library: str) -> Peer | None:
    if library == "networkit":
        # Unlike its Dijkstra, this search never returns when one object is run a second time.
        runs = [_run(distance.BidirectionalBFS, work.networkit, *pair, True) for pair in work.pairs]
        return Peer(lambda: [run().getDistance() for run in runs])
    if library == "igraph":
        search = work.igraph.distances
        return Peer(lambda: [search(source, target) for source, target in work.pairs], np.ravel)
    return None


def louvain(work: Workload, library: str, *, weighted: bool = False) -> Peer | None:
    """With weights, the workload must be undirected."""
    if library == "networkit":
        graph = work.networkit_weighted if weighted else work.undirected.networkit
        return Peer(
            _run(community.PLM, graph),
            lambda done: community.Modularity().getQuality(done.getPartition(), graph),
        )
    if library == "igraph":
        graph = work.igraph if weighted else work.undirected.igraph
        compute = partial(graph.community_multilevel, "weight" if weighted else None)
        return Peer(compute, lambda done: done.modularity)
    return None


def _power_iteration(damped_steps: Any) -> Any:
    scores = np.full(damped_steps.shape[0], 1 / damped_steps.shape[0])
    while True:
        previous, scores = scores, damped_steps @ scores
        scores += (1 - scores.sum()) / len(scores)
        previous -= scores
        if np.abs(previous, out=previous).sum() < STEP_TOLERANCE:
            return scores


def _run(algorithm: Any, *arguments: Any) -> Callable[[], Any]:
    return lambda: algorithm(*arguments).run()


def _networkit_pair_costs(work: Workload) -> Peer:
    # One object serves every pair, so that its arrays are allocated once.
    search = distance.BidirectionalDijkstra(work.networkit_weighted, *work.pairs[0], True)

    def cost(source: int, target: int) -> Any:
        search.setSource(source)
        search.setTarget(target)
        return search.run().getDistance()

    return Peer(lambda: [cost(*pair) for pair in work.pairs])


def _networkit_labels(done: Any) -> Any:
    return np.array(done.getPartition().getVector())


def _networkit_costs(done: Any) -> Any:
    values = np.array(done.getDistances())
    return np.where(values == np.finfo(float).max, np.inf, values)


def _by_node(work: Workload, values: Any) -> Floats:
    result = np.full(work.num_nodes, np.inf)
    result[list(values.keys())] = list(values.values())
    return result


def _depths(work: Workload, tree: Any) -> Floats:
    order, parents = (array.tolist() for array in tree)
    depths = {work.hub: 0}
    for node in order[1:]:
        depths[node] = depths[parents[node]] + 1
    return _by_node(work, depths)
