"""Seeded graphs of every kind, and the same graphs as NetworkX sees them."""

import itertools

import networkx as nx
import numba
import numpy as np
import pyarrow as pa
import pytest

from graph_kernels.graph.container import COLUMN_GROUPS, Graph

STORAGE = {"directed": "asymmetric", "undirected": "single", "symmetric": "symmetric"}

WEIGHTS = {
    "none": lambda random, count: None,
    "real": lambda random, count: random.uniform(0.01, 10, count),
    "zeros": lambda random, count: random.integers(0, 3, count).astype(float),
    "wide": lambda random, count: 10 ** random.uniform(-12, 12, count),
}

# Nodes and edges: no edges, one node with loops, disconnected, full of parallel edges, and connected.
SIZES = [(3, 0), (1, 2), (60, 45), (7, 50), (90, 400)]

every_kind = pytest.mark.parametrize(("kind", "weights"), list(itertools.product(STORAGE, WEIGHTS)))


def graph_of(num_nodes, sources, targets, weights=None, kind="directed"):
    """`symmetric` is a directed graph that holds each given edge and its mirror."""
    sources, targets = np.asarray(sources, np.uint32), np.asarray(targets, np.uint32)
    weights = None if weights is None else np.asarray(weights, float)
    if kind == "symmetric":
        mirrored = sources != targets
        sources, targets = np.append(sources, targets[mirrored]), np.append(targets, sources[mirrored])
        weights = None if weights is None else np.append(weights, weights[mirrored])
    names = pa.array(np.arange(num_nodes)).cast(pa.large_string())
    semantic_type = {"symmetric": "unknown"}.get(kind, kind)
    return Graph(names, sources, targets, semantic_type, STORAGE[kind], weights)


def random_graph(num_nodes, num_edges, kind="directed", weights="none", seed=0):
    """Low-numbered nodes are hubs. Self-loops and parallel edges are kept."""
    random = np.random.default_rng(seed)
    sources, targets = (num_nodes * random.random((2, num_edges)) ** 2).astype(np.uint32)
    return graph_of(num_nodes, sources, targets, WEIGHTS[weights](random, num_edges), kind)


def random_graphs(kind, weights):
    return [random_graph(*size, kind, weights, seed) for size in SIZES for seed in range(2)]


def path_graph(num_nodes, weights=None, kind="directed"):
    return graph_of(num_nodes, np.arange(num_nodes - 1), np.arange(1, num_nodes), weights, kind)


def mesh_graph(side, weights="none"):
    """A square with an even side, some diagonals and some gaps, in which neighbours have near numbers."""
    random = np.random.default_rng(0)
    nodes = np.arange(side * side).reshape(side, side)
    sources = np.concatenate([nodes[:, :-1], nodes[:-1], nodes[:-1:2, :-1]], axis=None)
    targets = np.concatenate([nodes[:, 1:], nodes[1:], nodes[1::2, 1:]], axis=None)
    kept = random.random(len(sources)) < 0.9
    return graph_of(side**2, sources[kept], targets[kept], WEIGHTS[weights](random, kept.sum()), "undirected")


def multigraph(graph, weighted=True):
    """Every edge as it is stored."""
    result = nx.MultiDiGraph() if graph.is_directed else nx.MultiGraph()
    result.add_nodes_from(range(graph.num_nodes))
    weights = graph.weights if weighted and graph.weights is not None else np.ones(graph.num_edges)
    result.add_weighted_edges_from(
        zip(graph.sources.tolist(), graph.targets.tolist(), weights.tolist(), strict=True)
    )
    return result


def projected(graph, projection):
    """The projection, worked out edge by edge."""
    undirected = projection.direction == "both" or not graph.is_directed
    merge = {"min": min, "max": max, "sum": sum, "simple": lambda _: 1.0}[projection.parallel_edges]
    parallel = {}
    for source, target, weight in multigraph(graph, projection.weighted).edges(data="weight"):
        if undirected and graph.storage_type == "symmetric" and source > target:
            continue
        if source > target if undirected else projection.direction == "in":
            source, target = target, source
        parallel.setdefault((source, target), []).append(weight)
    result = nx.Graph() if undirected else nx.DiGraph()
    result.add_nodes_from(range(graph.num_nodes))
    result.add_weighted_edges_from((*pair, merge(weights)) for pair, weights in parallel.items())
    return result


def groups_of(partition):
    """The groups as sets, once their numbering has been checked."""
    groups = [set() for _ in partition.sizes]
    for node, label in enumerate(partition.labels.tolist()):
        groups[label].add(node)
    assert partition.sizes.tolist() == [len(group) for group in groups]
    assert groups == in_rank_order(groups)
    return groups


def in_rank_order(groups):
    return sorted(groups, key=lambda group: (-len(group), min(group)))


def on_each_thread_count(compute):
    before = numba.get_num_threads()
    results = []
    try:
        for threads in sorted({1, 2, 3, numba.config.NUMBA_NUM_THREADS}):
            numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))
            results.append(compute())
    finally:
        numba.set_num_threads(before)
    return results


def contents(graph):
    """All that a graph holds, fit for `==`."""
    fields = {name: value for name, value in vars(graph).items() if name != "derived"}
    fields |= {group: list(fields[group].items()) for group in COLUMN_GROUPS}
    return {
        name: value.tobytes() if isinstance(value, np.ndarray) else value for name, value in fields.items()
    }
