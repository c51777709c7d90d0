import networkx as nx
import numpy as np
import pytest

from graph_kernels.errors import CodedError
from tests.support.graphs import STORAGE, graph_of, path_graph, random_graphs
from tests.support.methods import Asker
from tests.support.tools import Bench


def random_dag(num_nodes, num_edges):
    random = np.random.default_rng(num_edges)
    ends = np.sort(random.integers(0, max(1, num_nodes), (2, num_edges)), axis=0)
    return graph_of(num_nodes, *random.permutation(num_nodes)[ends[:, ends[0] < ends[1]]])


@pytest.mark.parametrize("kind", STORAGE)
def test_what_reaches_what_is_networkxs(tmp_path, kind):
    for graph in random_graphs(kind, "real"):
        ask = Asker(tmp_path, "reachability", graph)
        oracle = ask.oracle()
        for node in {0, graph.num_nodes // 2}:
            hops = nx.single_source_shortest_path_length(oracle, node)
            assert {node: 0, **ask.scores("descendants", "hops", node=node)} == hops
            assert set(ask.nodes("ancestors", node=node)) == nx.ancestors(oracle, node)
        closure = nx.transitive_closure(oracle, reflexive=False).edges
        if not graph.is_directed:
            closure = [(min(pair), max(pair)) for pair in closure if pair[0] != pair[1]]
        assert sorted(ask.edges("transitive_closure")) == sorted(closure)


def test_a_closure_that_stops_early_says_so(tmp_path):
    ask = Asker(tmp_path, "reachability", path_graph(150))
    reply = ask("transitive_closure")
    assert (reply["value"], reply["evidence"]["exactness"]) == (10_000, "bounded")
    assert ask.value("transitive_closure", strict=True) == 150 * 149 // 2


@pytest.mark.parametrize("size", [(0, 0), (3, 0), (7, 50), (60, 45), (1300, 5000)])
def test_order_and_reduction_are_networkxs(tmp_path, size):
    ask = Asker(tmp_path, "reachability", random_dag(*size))
    oracle = ask.oracle()
    assert sorted(ask.edges("transitive_reduction")) == sorted(nx.transitive_reduction(oracle).edges)
    reply = ask.bench.call("topological_sort")
    rows = ask.bench.table(reply)
    generations = list(nx.topological_generations(oracle))
    assert reply["num_generations"] == len(generations)
    assert [row["generation"] for row in rows] == sorted(row["generation"] for row in rows)
    assert {int(row["node"]): row["generation"] for row in rows} == {
        node: number for number, nodes in enumerate(generations) for node in nodes
    }


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (graph_of(4, [0, 1, 2, 2], [1, 2, 1, 3]), "'1' lies on one"),
        (graph_of(2, [0, 1], [1, 1]), "'1' lies on one"),
        (path_graph(3, kind="undirected"), "directed graph"),
    ],
)
def test_a_graph_with_no_order_is_refused(tmp_path, graph, message):
    bench = Bench(tmp_path, graph)
    for tool, arguments in [("topological_sort", {}), ("reachability", {"method": "transitive_reduction"})]:
        with pytest.raises(CodedError, match=message):
            bench.call(tool, **arguments)
