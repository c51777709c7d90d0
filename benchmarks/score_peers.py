"""Each library's fastest way to the scores of nodes and communities. All but one ignore direction."""

import warnings
from functools import partial
from typing import Any

import numpy as np
import rustworkx
from networkit import centrality, community
from scipy import sparse
from scipy.sparse import linalg

from benchmarks.peers import Peer, _by_node, _run
from benchmarks.workloads import Workload


def triangles(work: Workload, library: str) -> Peer | None:
    """As each node's clustering coefficient, which is how the libraries offer them."""
    if library == "networkit":
        return Peer(_run(centrality.LocalClusteringCoefficient, work.undirected.networkit, True), _scores)
    if library == "igraph":
        return Peer(partial(work.undirected.igraph.transitivity_local_undirected, mode="zero"))
    return None


def core_numbers(work: Workload, library: str) -> Peer | None:
    if library == "networkit":
        return Peer(_run(centrality.CoreDecomposition, work.undirected.networkit), _scores)
    return Peer(work.undirected.igraph.coreness) if library == "igraph" else None


def leiden(work: Workload, library: str) -> Peer | None:
    if library == "networkit":
        return Peer(_run(community.ParallelLeiden, work.undirected.networkit), partial(_modularity, work))
    if library == "igraph":
        return Peer(
            partial(work.undirected.igraph.community_leiden, "modularity"), lambda done: done.modularity
        )
    return None


def label_propagation(work: Workload, library: str) -> Peer | None:
    """Its answer is read as a check of other labels."""
    if library == "networkit":
        return Peer(_run(community.PLP, work.undirected.networkit), lambda _: partial(_is_stable, work))
    return None


def betweenness(work: Workload, library: str) -> Peer | None:
    pairs = (work.num_nodes - 1) * (work.num_nodes - 2)
    if library == "networkit":
        return Peer(_run(centrality.Betweenness, work.undirected.networkit, True), _scores)
    if library == "igraph":
        return Peer(work.undirected.igraph.betweenness, lambda done: 2 * np.array(done) / pairs)
    if library == "rustworkx":
        return Peer(
            partial(rustworkx.betweenness_centrality, work.undirected.rustworkx), partial(_by_node, work)
        )
    return None


def weighted_betweenness(work: Workload, library: str) -> Peer | None:
    """Along the edges' direction."""
    pairs = (work.num_nodes - 1) * (work.num_nodes - 2) / (1 if work.directed else 2)
    if library == "networkit":
        return Peer(_run(centrality.Betweenness, work.networkit_weighted, True), _scores)
    if library == "igraph":
        return Peer(partial(work.igraph.betweenness, weights="weight"), lambda done: np.array(done) / pairs)
    return None


def closeness(work: Workload, library: str) -> Peer | None:
    if library == "networkit":
        variant = centrality.ClosenessVariant.GENERALIZED
        return Peer(_run(centrality.Closeness, work.undirected.networkit, True, variant), _scores)
    if library == "rustworkx":
        return Peer(
            partial(rustworkx.closeness_centrality, work.undirected.rustworkx), partial(_by_node, work)
        )
    return None


def eigenvector(work: Workload, library: str) -> Peer | None:
    if library == "scipy":
        start = np.ones(work.num_nodes)
        solve = partial(linalg.eigsh, work.undirected.matrix, 1, which="LA", v0=start, tol=1e-10)
        return Peer(solve, lambda done: np.abs(done[1][:, 0]))
    if library == "igraph":
        warnings.filterwarnings("ignore", "Some eigenvector centralities are nearly zero")
        return Peer(work.undirected.igraph.eigenvector_centrality, lambda done: done / np.linalg.norm(done))
    return None


def _scores(done: Any) -> Any:
    return np.array(done.scores())


def _modularity(work: Workload, done: Any) -> Any:
    return community.Modularity().getQuality(done.getPartition(), work.undirected.networkit)


def _is_stable(work: Workload, labels: Any) -> bool:
    """Whether each node's label is one of the commonest among its neighbours."""
    nodes, labels = np.arange(work.num_nodes), labels.astype(np.int64)
    votes = work.undirected.matrix @ sparse.csr_array((np.ones(len(nodes)), (nodes, labels)))
    return bool((votes[nodes, labels] == votes.max(axis=1).toarray()).all())
