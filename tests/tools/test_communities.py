from collections import Counter
from dataclasses import replace
from fractions import Fraction
from functools import partial

import networkx as nx
import numpy as np
import pyarrow as pa
import pytest

from graph_kernels.errors import CodedError
from graph_kernels.graph.container import Graph
from runtime.tools.algorithms import communities
from runtime.tools.catalog import CATALOG
from tests.support.graphs import STORAGE, every_kind, graph_of, in_rank_order, random_graph, random_graphs
from tests.support.methods import Asker, unordered
from tests.support.tools import Bench

METHODS = list(CATALOG["community_detection"].parallel_edges)


@pytest.fixture
def ask_about(tmp_path):
    return partial(Asker, tmp_path, "community_detection")


def from_networkx(oracle):
    sources, targets = np.array(nx.convert_node_labels_to_integers(oracle).edges).T
    return graph_of(len(oracle), sources, targets, kind="undirected")


def checked_groups(ask, method, oracle, **arguments):
    """The communities, once their numbering, count and modularity have been checked."""
    reply = ask(method, **arguments)
    groups = [set() for _ in range(reply["num_communities"])]
    for row in reply["rows"]:
        groups[row["community"]].add(row["node"])
    assert nx.community.is_partition(oracle, groups)
    assert groups == in_rank_order(groups)
    resolution = arguments.get("resolution", 1)
    expected = oracle.size("weight") and nx.community.modularity(oracle, groups, resolution=resolution)
    assert reply["modularity"] == pytest.approx(expected, abs=1e-12)
    return groups


@every_kind
def test_leiden_s_communities_are_connected(ask_about, kind, weights):
    for ask in map(ask_about, random_graphs(kind, weights)):
        oracle = ask.oracle("both", "sum")
        for resolution in (0.5, 2):
            groups = checked_groups(ask, "leiden", oracle, resolution=resolution)
            assert all(nx.is_connected(oracle.subgraph(group)) for group in groups)


@pytest.mark.parametrize(
    "oracle", [nx.karate_club_graph(), nx.grid_2d_graph(30, 30), nx.barabasi_albert_graph(600, 3, 1)]
)
def test_leiden_is_no_worse_than_networkx_s_louvain(ask_about, oracle):
    ask = ask_about(from_networkx(oracle))
    oracle = ask.oracle()
    theirs = [
        nx.community.modularity(oracle, nx.community.louvain_communities(oracle, seed=s)) for s in range(4)
    ]
    assert np.mean([ask("leiden", seed=seed)["modularity"] for seed in range(4)]) >= np.mean(theirs)


@every_kind
@pytest.mark.parametrize("method", ["label_propagation", "label_propagation_asyn"])
def test_no_label_outweighs_a_node_s_own(ask_about, kind, weights, method):
    for ask in map(ask_about, random_graphs(kind, weights)[::2]):
        oracle = ask.oracle("both", "sum")
        groups = checked_groups(ask, method, oracle)
        votes = nx.to_numpy_array(oracle) @ [[node in group for group in groups] for node in oracle]
        for number, group in enumerate(groups):
            assert all(votes[node, number] >= votes[node].max() * (1 - 1e-9) for node in group)


@pytest.mark.parametrize(
    "oracle",
    [
        *(nx.gnm_random_graph(200, 350, seed) for seed in range(4)),
        # Rows of every length, and a long tail of sweeps that change little.
        nx.random_geometric_graph(2000, 0.05, seed=1),
        nx.powerlaw_cluster_graph(2000, 2, 0.8, seed=1),
    ],
)
def test_label_propagation_is_networkx_s(ask_about, oracle):
    ask = ask_about(from_networkx(oracle))
    expected = nx.community.label_propagation_communities(ask.oracle())
    assert unordered(ask.groups("label_propagation", "community")) == unordered(expected)


@pytest.mark.parametrize(
    "method", ["leiden", "label_propagation", "label_propagation_asyn", "greedy_modularity"]
)
def test_planted_communities_are_found(ask_about, method):
    oracle = nx.planted_partition_graph(6, 40, 0.6, 0.002, seed=1)
    found = ask_about(from_networkx(oracle)).groups(method, "community")
    assert unordered(found) == unordered(oracle.graph["partition"])


@pytest.mark.parametrize("kind", STORAGE)
def test_networkx_s_methods(ask_about, kind):
    for ask in map(ask_about, random_graphs(kind, "zeros")[:8]):
        checked_groups(ask, "greedy_modularity", ask.oracle("both", "sum"), resolution=1.5)
        plain = ask.oracle("both")
        count = nx.number_connected_components(plain)
        assert len(checked_groups(ask, "girvan_newman", plain)) == min(count + 1, len(plain))
        if count > 1:
            assert ask.refusal("asyn_fluidc", num_communities=1).code == "UNSUPPORTED_GRAPH"
        else:
            checked_groups(ask, "asyn_fluidc", plain, num_communities=min(2, len(plain)))


@pytest.mark.parametrize("count", [1, 4, 150])
def test_fluids_settle_where_no_node_would_move(ask_about, count):
    graph = nx.connected_watts_strogatz_graph(150, 6, 0.2, seed=1)
    graph.add_edge(0, 0)
    ask = ask_about(from_networkx(graph))
    assert ask("asyn_fluidc", k=count)["evidence"]["convergence"]["converged"]
    labels = ask.scores("asyn_fluidc", "community", k=count)
    sizes = Counter(labels.values())
    assert len(sizes) == count
    for node in graph:
        around = Counter(labels[other] for other in {node, *graph[node]})
        densities = {fluid: Fraction(members, sizes[fluid]) for fluid, members in around.items()}
        assert densities[labels[node]] == max(densities.values())


def test_fluids_fill_a_long_graph_even_when_stopped(ask_about, monkeypatch):
    ask = ask_about(from_networkx(nx.path_graph(3000)))
    assert ask("asyn_fluidc", k=3)["num_communities"] == 3
    monkeypatch.setattr(communities, "_FLUID_PASSES", 1)
    reply = ask("asyn_fluidc", k=3)
    assert (reply["num_communities"], reply["evidence"]["convergence"]["converged"]) == (3, False)


def test_girvan_newman_splits_as_asked_or_refuses(ask_about):
    ask = ask_about(from_networkx(nx.ring_of_cliques(4, 5)))
    assert [len(group) for group in ask.groups("girvan_newman", "community", num_communities=4)] == [5] * 4
    assert ask.refusal("girvan_newman", num_communities=21).code == "INVALID_ARGUMENT"
    assert ask_about(random_graph(2000, 10_000)).refusal("girvan_newman").code == "TOO_EXPENSIVE"


@pytest.mark.parametrize("method", [method for method in METHODS if method != "asyn_fluidc"])
def test_the_empty_graph_has_no_communities(ask_about, method):
    assert ask_about(Graph.empty())(method)["num_communities"] == 0


@every_kind
def test_quality_of_a_property(tmp_path, kind, weights):
    graph = random_graph(60, 200, kind, weights)
    teams = np.random.default_rng(0).choice(["red", "green", "blue"], 60, p=[0.7, 0.2, 0.1])
    ask = Asker(tmp_path, "partition_quality", replace(graph, node_properties={"team": pa.array(teams)}))
    reply = ask.bench.call("partition_quality", property="team", resolution=2)
    oracle = ask.oracle("both", "sum")
    groups = {team: set(np.flatnonzero(teams == team).tolist()) for team in set(teams)}
    assert reply["modularity"] == pytest.approx(
        nx.community.modularity(oracle, groups.values(), resolution=2)
    )
    inside = sum(oracle.subgraph(group).size("weight") for group in groups.values())
    assert reply["coverage"] == pytest.approx(inside / oracle.size("weight"))
    for row in reply["rows"]:
        group = groups[row["community"]]
        assert row["size"] == len(group)
        assert row["conductance"] == pytest.approx(nx.conductance(oracle, group, weight="weight"))


def test_quality_of_a_stored_result(tmp_path):
    graph = random_graph(60, 200, weights="real")
    properties = {"rank": pa.array(range(60)), "patchy": pa.array([1, None] * 30)}
    bench = Bench(tmp_path, replace(graph, node_properties=properties))
    quality = partial(bench.call, "partition_quality")
    for part in ({}, {"node_where": "rank >= 20"}):
        found = bench.call("community_detection", method="leiden", **part)
        assert quality(result_id=found["result_id"], **part)["modularity"] == pytest.approx(
            found["modularity"]
        )
    edges = bench.call("edge_centrality")["result_id"]
    for arguments, reason in [
        ({"result_id": found["result_id"]}, "20 nodes have no group"),
        ({"result_id": edges}, "needs a column"),
        ({"property": "patchy"}, "30 nodes have no group"),
        ({"property": "absent"}, "absent"),
        ({}, "property or result_id"),
    ]:
        with pytest.raises(CodedError, match=reason):
            quality(**arguments)


@pytest.mark.parametrize("graph", [Graph.empty(), graph_of(3, [], [])])
def test_quality_without_edges(tmp_path, graph):
    bench = Bench(tmp_path, graph)
    reply = bench.call("partition_quality", result_id=bench.call("graph_connectivity")["result_id"])
    assert (reply["modularity"], reply["coverage"]) == (0, None)
    assert [row["conductance"] for row in reply["rows"]] == [None] * graph.num_nodes
