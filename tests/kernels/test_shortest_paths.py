import dataclasses
import itertools

import networkx as nx
import numpy as np
import pytest

from graph_kernels.algorithms.shortest_paths import costs_from, path_between
from graph_kernels.errors import CodedError
from graph_kernels.graph.projection import Projection
from tests.support.graphs import (
    WEIGHTS,
    every_kind,
    graph_of,
    path_graph,
    projected,
    random_graph,
    random_graphs,
)

FORWARD = Projection("out", "min", True)


def check_path(path, oracle, source, target, cost):
    if cost == np.inf:
        assert path is None
        return
    nodes = path.nodes.tolist()
    assert (nodes[0], nodes[-1], len(set(nodes))) == (source, target, len(nodes))
    steps = [oracle.edges[edge]["weight"] for edge in itertools.pairwise(nodes)]
    assert path.costs.tolist() == list(itertools.accumulate(steps, initial=0.0))
    assert path.costs[-1] == pytest.approx(cost, rel=1e-14, abs=0)


def check(graph, projection, sources, targets, search=nx.single_source_dijkstra_path_length):
    oracle = projected(graph, projection)
    for source in sources:
        reached = search(oracle, source)
        expected = [reached.get(node, np.inf) for node in oracle]
        assert costs_from(graph, projection, source).tolist() == expected
        for target in targets:
            check_path(
                path_between(graph, projection, source, target), oracle, source, target, expected[target]
            )


@every_kind
def test_agrees_with_networkx(kind, weights):
    for graph, direction in itertools.product(random_graphs(kind, weights), ("out", "in", "both")):
        nodes = range(graph.num_nodes)
        check(graph, Projection(direction, "min", True), nodes[::29], nodes[::3])


@pytest.mark.parametrize("weights", WEIGHTS)
def test_large_graph_with_hubs(weights):
    check(random_graph(4000, 30_000, weights=weights), FORWARD, [0, 3999], range(0, 4000, 97))


@pytest.mark.parametrize("weights", WEIGHTS)
def test_large_grid(weights):
    sources, targets = np.array(nx.convert_node_labels_to_integers(nx.grid_2d_graph(70, 70)).edges).T
    values = WEIGHTS[weights](np.random.default_rng(0), len(sources))
    check(graph_of(4900, sources, targets, values, "undirected"), FORWARD, [0, 2500], range(0, 4900, 197))


def test_one_heavy_edge_among_light_ones():
    graph = random_graph(3000, 6000, "undirected", "real")
    weights = np.append(graph.weights[1:], 1e15)
    check(dataclasses.replace(graph, weights=weights), FORWARD, [0, 17], [5, 2999])


def test_long_path():
    graph = path_graph(200_000, np.full(199_999, 0.5))
    assert costs_from(graph, FORWARD, 0)[-1] == path_between(graph, FORWARD, 0, 199_999).costs[-1] == 99_999.5
    assert path_between(graph, Projection("out", "min", False), 0, 199_999).costs[-1] == 199_999


@pytest.mark.parametrize("weight", [0.0, 5e-324, 1e300])
def test_extreme_weights(weight):
    check(path_graph(5, np.full(4, weight), "undirected"), FORWARD, range(5), range(5))


@pytest.mark.parametrize("first_weight", [1.0, -1.0])
def test_a_cost_that_overflows_is_not_taken_for_no_path(first_weight):
    graph = path_graph(4, [first_weight, 1e308, 1e308])
    assert path_between(graph, FORWARD, 0, 2).costs[-1] == 1e308
    with pytest.raises(CodedError, match="float64"):
        costs_from(graph, FORWARD, 0)
    with pytest.raises(CodedError, match="float64"):
        path_between(graph, FORWARD, 0, 3)


@pytest.mark.parametrize("seed", range(10))
def test_negative_weights_without_a_negative_cycle(seed):
    graph = random_graph(80, 300, weights="zeros", seed=seed)
    # Adding differences of heights leaves each cycle's total as it was.
    heights = np.random.default_rng(seed).integers(0, 20, 80)
    graph = dataclasses.replace(
        graph, weights=graph.weights + heights[graph.sources] - heights[graph.targets]
    )
    check(graph, FORWARD, [0, 40], range(80), nx.single_source_bellman_ford_path_length)


@pytest.mark.parametrize("seed", range(30))
def test_negative_cycles_are_found_when_networkx_finds_them(seed):
    graph = random_graph(25, 50, seed=seed)
    graph = dataclasses.replace(graph, weights=np.random.default_rng(seed).integers(-2, 12, 50))
    try:
        nx.single_source_bellman_ford_path_length(projected(graph, FORWARD), 0)
    except nx.NetworkXUnbounded:
        with pytest.raises(CodedError, match="negative"):
            costs_from(graph, FORWARD, 0)
    else:
        check(graph, FORWARD, [0], range(25), nx.single_source_bellman_ford_path_length)


def test_a_negative_cycle_matters_only_on_the_way_to_the_target():
    graph = graph_of(6, [0, 0, 2, 3, 3], [1, 2, 3, 2, 4], [-1, 1, -2, 1, 1])
    assert path_between(graph, FORWARD, 0, 1).costs.tolist() == [0, -1]
    assert path_between(graph, FORWARD, 0, 0).nodes.tolist() == [0]
    assert path_between(graph, FORWARD, 0, 5) is None
    for source, target in [(0, 4), (2, 2)]:
        with pytest.raises(CodedError, match="negative") as caught:
            path_between(graph, FORWARD, source, target)
        assert caught.value.code == "NEGATIVE_CYCLE"


def test_an_undirected_negative_edge_is_a_negative_cycle():
    with pytest.raises(CodedError, match="negative"):
        costs_from(path_graph(3, [5, -1], "undirected"), FORWARD, 0)


def test_rounding_does_not_make_a_cycle_negative():
    start, step = 0.1, 0.7
    assert start + step - step < start
    graph = graph_of(3, [0, 1, 2], [1, 2, 1], [start, step, -step])
    assert costs_from(graph, FORWARD, 0).tolist() == [0, start, start + step]
