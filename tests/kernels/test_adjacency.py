import dataclasses
import itertools

import numpy as np
import pytest

from graph_kernels.algorithms.louvain import louvain
from graph_kernels.algorithms.pagerank import pagerank
from graph_kernels.algorithms.shortest_paths import costs_from
from graph_kernels.errors import CodedError
from graph_kernels.graph.adjacency import adjacency
from graph_kernels.graph.derived import Derived
from graph_kernels.graph.projection import Projection
from graph_kernels.graph.row_sort import sorted_rows
from tests.support.graphs import every_kind, graph_of, projected, random_graph, random_graphs

PROJECTIONS = [
    Projection(*choice)
    for choice in itertools.product(("out", "in", "both"), ("min", "max", "sum", "simple"), (True, False))
]


@every_kind
def test_rows_are_sorted_and_merged_by_the_rule(kind, weights):
    for graph, projection in itertools.product(random_graphs(kind, weights), PROJECTIONS):
        offsets, neighbors, merged = adjacency(graph, projection)
        expected = projected(graph, projection)
        rows = [sorted(expected[node].items()) for node in expected]
        assert np.diff(offsets).tolist() == [len(row) for row in rows]
        assert neighbors.tolist() == [neighbor for row in rows for neighbor, _ in row]
        expected_weights = [data["weight"] for row in rows for _, data in row]
        np.testing.assert_allclose(merged if len(merged) else 1.0, expected_weights, rtol=1e-13)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("num_nodes", [3, 5000, 2**16, 3_000_000])
def test_many_buckets_sort_as_a_stable_sort_does(num_nodes, mirrored):
    random = np.random.default_rng(num_nodes)
    rows, columns = (num_nodes * random.random((2, 260_000)) ** 4).astype(np.uint32)
    places = np.arange(len(rows), dtype=float)
    offsets, neighbors, weights = sorted_rows(num_nodes, rows, columns, places, mirrored=mirrored)
    entries = np.stack([rows, columns, places])
    if mirrored:
        entries = np.hstack([entries, entries[[1, 0, 2]][:, rows != columns]])
    found = [np.repeat(np.arange(num_nodes), np.diff(offsets)), neighbors, weights]
    np.testing.assert_array_equal(found, entries[:, np.lexsort(entries[::-1])])


def test_projections_share_their_arrays():
    graph = random_graph(30, 200, "undirected", "real")
    lightest = adjacency(graph, Projection("out", "min", True))
    assert adjacency(graph, Projection("in", "min", True)).weights is lightest.weights
    assert adjacency(graph, Projection("both", "sum", False)).neighbors is lightest.neighbors


def test_without_parallel_edges_the_rules_share_their_weights():
    graph = graph_of(3, [0, 1, 2], [1, 2, 2], [2, 3, 4], "undirected")
    lightest = adjacency(graph, Projection("out", "min", True))
    assert adjacency(graph, Projection("both", "sum", True)).weights is lightest.weights


def test_a_sum_that_overflows_is_refused():
    graph = graph_of(2, [0, 0], [1, 1], [1e308, 1e308])
    with pytest.raises(CodedError, match="Scale them down"):
        adjacency(graph, Projection("out", "sum", True))


@pytest.mark.parametrize(("num_edges", "weights"), [(0, "none"), (200, "none"), (200, "real")])
def test_kernels_run_on_views_that_another_reader_built(tmp_path, num_edges, weights):
    def answers(graph):
        return [
            pagerank(graph, Projection("out", "sum", True), damping=0.85, personalization=None).scores,
            costs_from(graph, Projection("out", "min", True), 0),
            louvain(graph, Projection("both", "sum", True), resolution=1.0, seed=1).partition.labels,
        ]

    graph = random_graph(50, num_edges, weights=weights)
    for may_build in (True, False):
        mapped = dataclasses.replace(graph)
        object.__setattr__(mapped, "derived", Derived(tmp_path, may_build=may_build))
        np.testing.assert_equal(answers(mapped), answers(graph))
