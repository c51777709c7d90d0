import dataclasses
import itertools

import networkx as nx
import numpy as np
import pytest

from graph_kernels.algorithms.louvain import louvain
from graph_kernels.errors import CodedError
from graph_kernels.graph.container import Graph
from graph_kernels.graph.projection import Projection
from tests.support.graphs import (
    every_kind,
    graph_of,
    groups_of,
    on_each_thread_count,
    projected,
    random_graph,
    random_graphs,
)

UNDIRECTED = Projection("both", "sum", True)


def detect(graph, resolution=1.0, seed=42):
    return louvain(graph, UNDIRECTED, resolution=resolution, seed=seed)


def from_networkx(oracle):
    sources, targets = np.array(nx.convert_node_labels_to_integers(oracle).edges).T
    return graph_of(len(oracle), sources, targets, kind="undirected")


@every_kind
def test_modularity_is_networkx_s_and_no_merger_raises_it(kind, weights):
    for graph, resolution in itertools.product(random_graphs(kind, weights), (0.5, 1.0, 2.0)):
        oracle = projected(graph, UNDIRECTED)
        if not (total := 2 * oracle.size("weight")):
            continue
        partition, modularity = detect(graph, resolution)
        groups = groups_of(partition)
        assert modularity == pytest.approx(
            nx.community.modularity(oracle, groups, resolution=resolution), abs=1e-12
        )
        members = np.eye(len(groups))[partition.labels]
        between = members.T @ nx.to_numpy_array(oracle) @ members / total
        shares = members.T @ [degree for _, degree in oracle.degree(weight="weight")] / total
        assert np.triu(between - resolution * np.outer(shares, shares), 1).max() < 1e-11


@pytest.mark.parametrize(
    "oracle",
    [
        nx.karate_club_graph(),
        nx.les_miserables_graph(),
        nx.grid_2d_graph(30, 30),
        nx.barabasi_albert_graph(600, 3, 1),
    ],
    ids=["karate", "les_miserables", "grid", "hubs"],
)
def test_as_good_as_networkx_over_several_seeds(oracle):
    graph = from_networkx(oracle)
    oracle = projected(graph, UNDIRECTED)
    theirs = [
        nx.community.modularity(oracle, nx.community.louvain_communities(oracle, seed=s)) for s in range(8)
    ]
    assert np.mean([detect(graph, seed=seed).modularity for seed in range(8)]) > 0.99 * np.mean(theirs)


def test_finds_planted_communities():
    oracle = nx.planted_partition_graph(20, 100, 0.2, 0.002, seed=1)
    assert groups_of(detect(from_networkx(oracle)).partition) == oracle.graph["partition"]


def test_large_graph_on_any_number_of_threads():
    graph = random_graph(10_000, 60_000, weights="real")
    first, *others = on_each_thread_count(lambda: detect(graph))
    for other in others:
        np.testing.assert_equal(other, first)
    oracle = projected(graph, UNDIRECTED)
    assert first.modularity == pytest.approx(nx.community.modularity(oracle, groups_of(first.partition)))


def test_the_seed_matters():
    graph = random_graph(200, 800)
    assert len({detect(graph, seed=seed).modularity for seed in (-1, 0, 1)}) == 3


@pytest.mark.parametrize("scale", [2.0**-1060, 2.0**1018])
def test_only_the_ratios_of_weights_matter(scale):
    graph = random_graph(100, 300, weights="zeros")
    np.testing.assert_equal(detect(dataclasses.replace(graph, weights=graph.weights * scale)), detect(graph))


@pytest.mark.parametrize("graph", [Graph.empty(), graph_of(3, [], []), graph_of(3, [0, 1], [1, 2], [0, 0])])
def test_without_weight_every_node_is_alone(graph):
    partition, modularity = detect(graph)
    assert (partition.labels.tolist(), modularity) == (list(range(graph.num_nodes)), 0.0)


def test_negative_resolution_is_refused():
    with pytest.raises(CodedError, match="resolution"):
        detect(graph_of(2, [0], [1]), resolution=-1.0)


def test_negative_weight_is_refused():
    with pytest.raises(CodedError, match="use_weight=false") as caught:
        detect(graph_of(2, [0, 0], [1, 1], [3, -1]))
    assert caught.value.code == "NEGATIVE_WEIGHT"
