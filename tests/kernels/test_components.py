import networkx as nx
import numpy as np
import pytest

from graph_kernels.algorithms.strong_components import strong_components
from graph_kernels.algorithms.weak_components import weak_components
from graph_kernels.graph.container import Graph
from tests.support.graphs import (
    STORAGE,
    graph_of,
    groups_of,
    in_rank_order,
    multigraph,
    path_graph,
    random_graph,
    random_graphs,
)


def check(graph):
    oracle = nx.DiGraph(multigraph(graph))
    assert groups_of(weak_components(graph)) == in_rank_order(nx.weakly_connected_components(oracle))
    assert groups_of(strong_components(graph)) == in_rank_order(nx.strongly_connected_components(oracle))


@pytest.mark.parametrize("kind", STORAGE)
def test_agrees_with_networkx(kind):
    for graph in [Graph.empty(), *random_graphs(kind, "zeros")]:
        check(graph)


@pytest.mark.parametrize("num_edges", [1000, 2000, 4000, 20_000])
def test_from_scattered_to_one_giant(num_edges):
    check(random_graph(3000, num_edges))


@pytest.mark.parametrize("seed", range(20))
def test_many_components_of_middling_size(seed):
    random = np.random.default_rng(seed)
    sources = random.integers(0, 300, 100 + 40 * seed)
    targets = (sources + random.integers(-4, 5, len(sources))) % 300
    shuffled = random.permutation(300)
    check(graph_of(300, shuffled[sources], shuffled[targets]))


def test_depth_is_no_limit():
    length = 300_000
    assert weak_components(path_graph(length)).sizes.tolist() == [length]
    assert len(strong_components(path_graph(length)).sizes) == length
    # The hub's search settles one ring, which leaves the other to the depth-first search.
    nodes = np.arange(2 * length)
    rings = graph_of(2 * length, nodes, (nodes + 2) % (2 * length))
    assert strong_components(rings).sizes.tolist() == [length, length]
