import json
from pathlib import Path

import networkx as nx
import numpy as np
import pytest

from graph_kernels.errors import CodedError
from graph_kernels.graph.projection import Projection
from tests.support.graphs import WEIGHTS, every_kind, graph_of, projected, random_graph, random_graphs
from tests.support.tools import Bench

CASES = Path(__file__).parents[1] / "cases"
FLOW_CASES = [path for path in sorted(CASES.glob("*/expect.json")) if "max_flow" in path.read_text()]


def edges_of(bench, reply, column):
    return {(int(row["source"]), int(row["target"])): row[column] for row in bench.table(reply)}


def check_cut(bench, reply, network):
    """Returns the network without the cut."""
    cut = edges_of(bench, reply, "capacity")
    assert cut == pytest.approx({pair: network.edges[pair]["weight"] for pair in cut})
    assert reply["value"] == pytest.approx(sum(cut.values()))
    assert sum(reply["side_sizes"]) == len(network)
    return nx.restricted_view(network, [], cut)


@every_kind
@pytest.mark.parametrize("undirected", [False, True])
def test_a_flow_is_feasible_and_fills_a_cut(tmp_path, kind, weights, undirected):
    for graph in random_graphs(kind, weights):
        bench = Bench(tmp_path, graph)
        network = projected(graph, Projection("both" if undirected else "out", "sum", weighted=True))
        for source, target in [(0, 1), (2, 0), (5, 6)][: graph.num_nodes // 2]:
            arguments = {"source": source, "target": target, "treat_as_undirected": undirected}
            reply = bench.call("maximum_flow", **arguments)
            flows = edges_of(bench, reply, "flow")
            gains = np.zeros(graph.num_nodes)
            for (tail, head), flow in flows.items():
                assert 0 < flow <= network[tail][head]["weight"] * (1 + 1e-12)
                gains[[tail, head]] += -flow, flow
            gains[[source, target]] += reply["value"], -reply["value"]
            assert np.abs(gains).max() <= 1e-12 * reply["value"]
            cut = bench.call("minimum_cut", **arguments)
            assert cut["value"] == reply["value"]
            assert not nx.has_path(check_cut(bench, cut, network), source, target)


@pytest.mark.parametrize("case", FLOW_CASES, ids=lambda path: path.parent.name)
def test_known_flows_are_exact(tmp_path, case):
    expected = json.loads(case.read_text())
    bench = Bench(tmp_path)
    bench.call("upload_file", filename=expected["file"], content=(case.parent / expected["file"]).read_text())
    bench.call("load_graph_from_upload", filename=expected["file"], **expected.get("load", {}))
    for check in expected["checks"]:
        if check["kind"] == "max_flow":
            reply = bench.call("maximum_flow", source=check["source"], target=check["target"])
            assert reply["value"] == check["value"]


def test_parallel_edges_give_the_cheapest_path_and_the_summed_flow(tmp_path):
    bench = Bench(tmp_path, graph_of(2, [0, 0], [1, 1], [2, 5]))
    assert bench.call("shortest_path", source=0, target=1)["value"] == 2
    assert bench.call("maximum_flow", source=0, target=1)["value"] == 7
    assert bench.call("maximum_flow", source=0, target=1, parallel_edges="max")["value"] == 5
    assert bench.call("maximum_flow", source=0, target=1, use_weight=False)["value"] == 2
    assert bench.call("minimum_spanning_tree")["rows"] == [
        {"source": "0", "target": "1", "weight": 2, "edge_id": 0}
    ]


def two_clusters(weights, seed):
    """Its least cut is seldom round one node."""
    random = np.random.default_rng(seed)
    ends = np.hstack([*(random.integers(0, 12, (2, 70)) + shift for shift in (0, 12)), [[0, 3], [12, 20]]])
    return graph_of(24, *ends, WEIGHTS[weights](random, ends.shape[1]), "undirected")


@every_kind
def test_the_global_cut_is_stoer_and_wagners(tmp_path, kind, weights):
    ring = graph_of(9, range(9), [*range(1, 9), 0], WEIGHTS[weights](np.random.default_rng(0), 9), kind)
    for graph in [ring, *random_graphs(kind, weights), *(two_clusters(weights, seed) for seed in range(3))]:
        if graph.num_nodes > 1:
            bench = Bench(tmp_path, graph)
            network = projected(graph, Projection("both", "sum", weighted=True))
            reply = bench.call("global_minimum_cut")
            assert not nx.is_connected(check_cut(bench, reply, network))
            expected = nx.stoer_wagner(network)[0] if nx.is_connected(network) else 0
            assert reply["value"] == pytest.approx(expected, rel=1e-9, abs=0)


def test_the_global_cut_of_regular_graphs(tmp_path):
    halves = [nx.random_regular_graph(6, 5000, seed) for seed in range(2)]
    edges = [*nx.disjoint_union(*halves).edges, *((node, node + 5000) for node in range(5))]
    reply = Bench(tmp_path, graph_of(10_000, *np.array(edges).T, kind="undirected")).call(
        "global_minimum_cut"
    )
    assert (reply["value"], reply["side_sizes"]) == (5, [5000, 5000])


@every_kind
def test_the_spanning_forest_is_networkxs(tmp_path, kind, weights):
    negative = graph_of(3, [0, 1, 2], [1, 2, 0], [-1, -2, -3], kind)
    for graph in [graph_of(0, [], [], kind=kind), negative, *random_graphs(kind, weights)]:
        bench = Bench(tmp_path, graph)
        for rule, weighted in [("min", True), ("min", False), ("sum", True), ("sum", False), ("max", True)]:
            reply = bench.call("minimum_spanning_tree", parallel_edges=rule, use_weight=weighted)
            network = projected(graph, Projection("both", rule, weighted))
            expected = nx.minimum_spanning_tree(network)
            edges = edges_of(bench, reply, "weight")
            assert edges == pytest.approx({pair: network.edges[pair]["weight"] for pair in edges})
            assert reply["value"] == pytest.approx(expected.size("weight"), rel=1e-12)
            assert reply["num_trees"] == nx.number_connected_components(network)
            assert not edges or nx.is_forest(nx.Graph(list(edges)))


@pytest.mark.parametrize(
    ("graph", "tool", "arguments", "code"),
    [
        (random_graph(3, 3), "maximum_flow", {"source": 1, "target": 1}, "INVALID_ARGUMENT"),
        (random_graph(3, 3), "minimum_cut", {"source": 1, "target": 9}, "NODE_NOT_FOUND"),
        (graph_of(2, [0], [1], [-1]), "maximum_flow", {"source": 0, "target": 1}, "NEGATIVE_WEIGHT"),
        (graph_of(2, [0], [1], [-1]), "global_minimum_cut", {}, "NEGATIVE_WEIGHT"),
        (graph_of(1, [], []), "global_minimum_cut", {}, "UNSUPPORTED_GRAPH"),
        *(
            (graph_of(3, [0, 0, 1], [1, 2, 2], [1e308] * 3), tool, arguments, "LIMIT_EXCEEDED")
            for tool, arguments in [
                ("maximum_flow", {"source": 0, "target": 2}),
                ("global_minimum_cut", {}),
                ("minimum_spanning_tree", {}),
            ]
        ),
    ],
)
def test_refusals(tmp_path, graph, tool, arguments, code):
    with pytest.raises(CodedError) as caught:
        Bench(tmp_path, graph).call(tool, **arguments)
    assert caught.value.code == code
