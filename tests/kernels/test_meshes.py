"""Graphs whose neighbours have near numbers, which threads share by blocks, and whose routes are long."""

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse import csgraph

from benchmarks.graphs import grid
from graph_kernels.algorithms import sweeps
from graph_kernels.algorithms.cuts import cut_of
from graph_kernels.algorithms.label_propagation import asynchronous_labels
from graph_kernels.algorithms.louvain import leiden, louvain
from graph_kernels.algorithms.maximum_flow import maximum_flow
from graph_kernels.algorithms.narrow_search import padded_rows
from graph_kernels.algorithms.shortest_paths import costs_from
from graph_kernels.algorithms.triangles import triangles
from graph_kernels.arrays import NO_INDEX
from graph_kernels.graph.projection import Projection
from tests.support.graphs import graph_of, mesh_graph, on_each_thread_count

UNDIRECTED = Projection("both", "sum", True)


def matrix_of(graph):
    weights = np.ones(graph.num_edges) if graph.weights is None else graph.weights
    half = sparse.csr_array((weights, (graph.sources, graph.targets)), (graph.num_nodes,) * 2)
    return half + half.T


def members_of(labels):
    return sparse.csr_array((np.ones(len(labels)), (np.arange(len(labels)), labels)))


def on_any_threads(compute):
    first, *others = on_each_thread_count(compute)
    for other in others:
        np.testing.assert_equal(other, first)
    return first


@pytest.mark.parametrize("weights", ["none", "real"])
@pytest.mark.parametrize("detect", [louvain, leiden])
def test_blocks_cost_no_modularity(detect, weights, monkeypatch):
    graph = mesh_graph(300, weights)
    found = on_any_threads(lambda: detect(graph, UNDIRECTED, resolution=1.0, seed=1))
    members, matrix = members_of(found.partition.labels), matrix_of(graph)
    between = members.T @ matrix @ members / matrix.sum()
    assert found.modularity == pytest.approx(between.trace() - np.square(between.sum(axis=0)).sum())

    monkeypatch.setattr(sweeps, "_MOST_CROSSING", -1)
    whole = detect(graph, UNDIRECTED, resolution=1.0, seed=1)
    assert found.modularity != whole.modularity
    assert found.modularity > 0.998 * whole.modularity


@pytest.mark.parametrize("weights", ["none", "real"])
def test_labels_settle_across_blocks(weights):
    graph = mesh_graph(300, weights)
    labels = on_any_threads(lambda: asynchronous_labels(graph, UNDIRECTED, 1))
    votes = matrix_of(graph) @ members_of(labels)
    assert (votes[np.arange(len(labels)), labels] >= votes.max(axis=1).toarray() * (1 - 1e-9)).all()


def test_triangles_that_threads_share():
    graph = mesh_graph(900)
    matrix = matrix_of(graph)
    found = on_any_threads(lambda: triangles(graph))
    np.testing.assert_array_equal(2 * found, (matrix @ matrix * matrix).sum(axis=1))


@pytest.mark.parametrize("target", [77, 1830, 3538])
def test_flow_along_long_routes(target):
    graph = mesh_graph(60, "zeros")
    flow = maximum_flow(graph, UNDIRECTED, 61, target)
    expected = csgraph.maximum_flow(matrix_of(graph).astype(np.int32), 61, target).flow_value
    flows = sparse.csr_array((flow.flows, flow.network.neighbors, flow.network.offsets))
    balance = np.zeros(graph.num_nodes)
    balance[[61, target]] = expected, -expected
    assert expected == cut_of(graph, UNDIRECTED, flow).capacities.sum() > 0
    np.testing.assert_array_equal(flows.sum(axis=1), balance)
    assert (flow.flows <= flow.network.outward).all()


@pytest.mark.parametrize("kind", ["undirected", "directed"])
def test_hops_on_roads_with_a_few_long_rows(kind):
    shortcuts = np.repeat([0, 1830, 3599], 9), np.random.default_rng(1).integers(0, 3600, 27)
    sources, targets = np.append(grid(60), shortcuts, axis=1)
    graph, steps = graph_of(3603, sources, targets, kind=kind), Projection("out", "simple", False)
    assert NO_INDEX in padded_rows(graph, steps)
    for source in (0, 61, 3599, 3602):
        matrix = sparse.csr_array((np.ones(len(sources)), (sources, targets)), (3603, 3603))
        expected = csgraph.dijkstra(matrix, kind == "directed", source, unweighted=True)
        np.testing.assert_array_equal(costs_from(graph, steps, source), expected)
