import dataclasses

import networkx as nx
import numpy as np
import pytest
from scipy import sparse

from graph_kernels.algorithms.pagerank import pagerank
from graph_kernels.errors import CodedError
from graph_kernels.graph.container import Graph
from graph_kernels.graph.projection import Projection
from tests.support.graphs import (
    STORAGE,
    every_kind,
    graph_of,
    mesh_graph,
    multigraph,
    on_each_thread_count,
    path_graph,
    projected,
    random_graph,
    random_graphs,
)
from tests.support.scale import long_case

FORWARD = Projection("out", "sum", True)


def rank(graph, projection=FORWARD, damping=0.85, personalization=None):
    return pagerank(graph, projection, damping=damping, personalization=personalization)


def solved(oracle, damping, personalization=None):
    """The stationary distribution of NetworkX's Google matrix, by a direct solve."""
    jumps = None if personalization is None else dict(enumerate(personalization))
    system = nx.google_matrix(oracle, damping, jumps).T - np.eye(len(oracle))
    system[0] = 1
    return np.linalg.solve(system, np.eye(len(oracle))[0])


def check(result, expected, tolerance):
    assert result.converged
    assert np.abs(result.scores - expected).sum() <= result.error_bound + 1e-13
    assert result.error_bound < tolerance


@every_kind
def test_agrees_with_networkx(kind, weights):
    for graph in random_graphs(kind, weights):
        check(rank(graph), solved(multigraph(graph), 0.85), 1e-9)
        for projection in (Projection("in", "max", True), Projection("both", "sum", False)):
            check(rank(graph, projection), solved(projected(graph, projection), 0.85), 1e-9)


@every_kind
def test_personalization(kind, weights):
    for graph in random_graphs(kind, weights):
        jumps = np.zeros(graph.num_nodes)
        jumps[[0, -1]] = 3, 1
        check(rank(graph, personalization=jumps), solved(multigraph(graph), 0.85, jumps), 1e-9)


def test_nodes_out_of_reach_score_exactly_zero():
    scores = rank(path_graph(4), personalization=np.array([0, 0, 1e308, 1e308])).scores
    assert scores[:2].tolist() == [0, 0]
    assert scores.sum() == pytest.approx(1)


@pytest.mark.parametrize("damping", [0.0, 0.3, 0.99, long_case(0.999999)])
def test_any_damping(damping):
    ring_against_its_numbering = graph_of(6, [1, 2, 3, 4, 0, 5], [0, 1, 2, 3, 4, 0])
    two_traps = graph_of(6, [0, 0, 1, 2, 3, 4, 5], [1, 3, 2, 1, 4, 5, 3])
    long_ring = graph_of(41, range(41), [*range(1, 40), 0, 0])
    sparse_graphs = [random_graph(20, 40, kind, "real", seed) for kind in STORAGE for seed in range(2)]
    for graph in (ring_against_its_numbering, two_traps, long_ring, *sparse_graphs):
        check(rank(graph, damping=damping), solved(multigraph(graph), damping), 1e-6)


@pytest.mark.parametrize("scale", [2.0**-1070, 2.0**1021])
def test_only_the_ratios_of_weights_matter(scale):
    graph = graph_of(4, [0, 0, 0, 1, 2, 3], [1, 2, 3, 2, 0, 0], [5, 6, 7, 1, 2, 3])
    scaled = dataclasses.replace(graph, weights=graph.weights * scale)
    np.testing.assert_array_equal(rank(scaled).scores, rank(graph).scores)


@pytest.mark.parametrize("weights", ["none", "real"])
def test_large_graph_is_within_its_bound_on_any_number_of_threads(weights):
    graph = random_graph(80_000, 500_000, weights=weights)
    first, *others = on_each_thread_count(lambda: rank(graph))
    for other in others:
        np.testing.assert_equal(other, first)

    values = np.ones(graph.num_edges) if graph.weights is None else graph.weights
    values = values / np.bincount(graph.sources, values)[graph.sources]
    steps = sparse.csr_array((values, (graph.targets, graph.sources)), (graph.num_nodes,) * 2)
    expected = np.full(graph.num_nodes, 1 / graph.num_nodes)
    for _ in range(200):
        expected = 0.85 * (steps @ expected)
        expected += (1 - expected.sum()) / graph.num_nodes
    check(first, expected, 1e-5)


@pytest.mark.parametrize("damping", [0.85, 0.99])
def test_overshooting_keeps_the_bound_and_saves_sweeps(damping):
    graph = mesh_graph(20, "real")
    one_way = graph_of(
        400, [*graph.sources, *graph.targets], [*graph.targets, *graph.sources], [*graph.weights] * 2
    )
    check(result := rank(graph, damping=damping), solved(multigraph(graph), damping), 1e-9)
    assert result.iterations < rank(one_way, damping=damping).iterations


def test_negative_weight_is_named():
    graph = graph_of(3, [0, 1], [1, 2], [1, -2])
    with pytest.raises(CodedError, match=r"'1' to '2' weighs -2.*use_weight=false") as caught:
        rank(graph)
    assert caught.value.code == "NEGATIVE_WEIGHT"
    assert rank(graph, Projection("out", "sum", False)).converged


@pytest.mark.parametrize(
    "arguments",
    [{"damping": 1.0}, {"personalization": np.zeros(2)}, {"personalization": np.array([2.0, -1.0])}],
)
def test_arguments_with_no_answer_are_refused(arguments):
    with pytest.raises(CodedError, match=next(iter(arguments))):
        rank(path_graph(2), **arguments)


def test_empty_graph():
    result = rank(Graph.empty())
    assert (len(result.scores), result.converged) == (0, True)
