import json
from itertools import groupby, islice, pairwise

import networkx as nx
import numpy as np
import pytest

from graph_kernels.errors import CodedError
from graph_kernels.graph.projection import Projection
from tests.support.graphs import (
    STORAGE,
    every_kind,
    graph_of,
    multigraph,
    projected,
    random_graph,
    random_graphs,
)
from tests.support.methods import Asker
from tests.support.tools import Bench

COSTS = Projection("out", "min", weighted=True)
PAIRS = [(0, 0), (0, 2), (5, 1), (3, 6)]


def pairs_in(graph):
    return [pair for pair in PAIRS if max(pair) < graph.num_nodes]


def paths_of(bench, reply):
    groups = groupby(bench.table(reply), lambda row: row["path"])
    return [[int(row["node"]) for row in rows] for _, rows in groups]


def check_k_paths(bench, oracle, source, target, k, expected):
    reply = bench.call("shortest_path", source=source, target=target, k=k)
    paths = paths_of(bench, reply)
    assert len(set(map(tuple, paths))) == len(paths) == reply["num_paths"]
    assert all(nx.is_simple_path(oracle, path) and (path[0], path[-1]) == (source, target) for path in paths)
    costs = [nx.path_weight(oracle, path, "weight") for path in paths]
    assert costs == pytest.approx([nx.path_weight(oracle, path, "weight") for path in expected], rel=1e-9)
    assert reply["costs"] == pytest.approx(costs)
    assert reply["paths"] == [list(map(str, path)) for path in paths]


@every_kind
def test_the_k_cheapest_and_all_the_cheapest_are_networkxs(tmp_path, kind, weights):
    for graph in random_graphs(kind, weights):
        bench, oracle = Bench(tmp_path, graph), projected(graph, COSTS)
        for source, target in pairs_in(graph):
            joined = nx.has_path(oracle, source, target)
            ranked = nx.shortest_simple_paths(oracle, source, target, "weight") if joined else []
            check_k_paths(bench, oracle, source, target, 8, islice(ranked, 8))
            if weights == "wide" or (weights == "zeros" and graph.num_edges > 200):
                # Sums that round alike, or cycles of zeros, make too many ties to list.
                continue
            reply = bench.call("all_shortest_paths", source=source, target=target)
            tied = nx.all_shortest_paths(oracle, source, target, "weight") if joined else []
            assert sorted(map(tuple, paths_of(bench, reply))) == sorted(set(map(tuple, tied)))
            assert reply["value"] == (nx.dijkstra_path_length(oracle, source, target) if joined else None)


def test_negative_costs(tmp_path):
    random = np.random.default_rng(0)
    sources, targets = random.integers(0, 8, (2, 30))
    heights = random.integers(0, 9, 8)
    graph = graph_of(8, sources, targets, random.integers(0, 3, 30) + heights[sources] - heights[targets])
    bench, oracle = Bench(tmp_path, graph), projected(graph, COSTS)
    for source, target in PAIRS[1:]:
        costs = {
            tuple(p): nx.path_weight(oracle, p, "weight") for p in nx.all_simple_paths(oracle, source, target)
        }
        check_k_paths(bench, oracle, source, target, 12, sorted(costs, key=costs.get)[:12])
        tied = paths_of(bench, bench.call("all_shortest_paths", source=source, target=target))
        assert set(map(tuple, tied)) == {path for path in costs if costs[path] == min(costs.values())}


def test_replies_about_many_long_paths_are_small(tmp_path):
    grid = nx.convert_node_labels_to_integers(nx.grid_2d_graph(150, 150))
    bench = Bench(tmp_path, graph_of(len(grid), *np.array(grid.edges).T, kind="undirected"))
    ends = {"source": 0, "target": len(grid) - 1}
    several = bench.call("shortest_path", k=30, **ends)
    assert several["costs"] == [298] * 20
    tied = bench.call("all_shortest_paths", max_results=100, **ends)
    simple = bench.call("path_analysis", max_results=100, **ends)
    assert tied["total"] == simple["total"] == 100 * 299
    assert tied["evidence"]["exactness"] == simple["evidence"]["exactness"] == "bounded"
    assert all(len(json.dumps(reply, separators=",:")) < 8000 for reply in (several, tied, simple))
    with pytest.raises(CodedError, match="k needs a target"):
        bench.call("shortest_path", source=0, k=2)


@pytest.mark.parametrize("kind", STORAGE)
@pytest.mark.parametrize("direction", ["out", "in", "both"])
def test_simple_paths_are_networkxs(tmp_path, kind, direction):
    for seed, size in enumerate([(3, 0), (1, 2), (40, 36), (7, 30), (12, 22)]):
        ask = Asker(tmp_path, "path_analysis", random_graph(*size, kind, seed=seed))
        oracle = ask.oracle(direction)
        for source, target in pairs_in(ask.graph):
            ends = {"source": source, "target": target, "direction": direction}
            assert ask.value("has_path", **ends) is nx.has_path(oracle, source, target)
            for cutoff in (None, 0, 3):
                found = ask.groups("all_simple_paths", "path", max_length=cutoff, **ends)
                assert sorted(found) == sorted(nx.all_simple_paths(oracle, source, target, cutoff))


@every_kind
def test_average_length_and_steiner_trees(tmp_path, kind, weights):
    for graph in random_graphs(kind, weights):
        ask = Asker(tmp_path, "path_analysis", graph)
        oracle = ask.oracle(rule="min")
        if nx.is_strongly_connected(oracle.to_directed()):
            expected = nx.average_shortest_path_length(oracle, "weight")
            assert ask.value("average_shortest_path_length") == pytest.approx(expected)
        else:
            assert ask.refusal("average_shortest_path_length").code == "UNSUPPORTED_GRAPH"
        oracle = ask.oracle("both", "min")
        component = nx.node_connected_component(oracle, 0)
        terminals = sorted(component)[::3]
        tree = oracle.edge_subgraph(ask.edges("steiner_tree", terminals=terminals))
        assert len(terminals) == 1 or (nx.is_tree(tree) and set(terminals) <= set(tree))
        assert ask.value("steiner_tree", terminals=terminals) == pytest.approx(tree.size("weight"))
        # The bound of twice the best comes from being no heavier than this tree.
        costs = {terminal: nx.single_source_dijkstra_path_length(oracle, terminal) for terminal in terminals}
        closure = nx.Graph((a, b, {"weight": costs[a][b]}) for a in terminals for b in terminals)
        assert tree.size("weight") <= nx.minimum_spanning_tree(closure).size("weight") * (1 + 1e-12)
        if apart := set(oracle) - component:
            assert ask.refusal("steiner_tree", terminals=[0, min(apart)]).code == "UNSUPPORTED_GRAPH"


def test_a_random_walk_follows_strength_and_its_seed(tmp_path):
    graph = graph_of(5, [0, 0, 0, 0, 1, 2], [1, 2, 2, 3, 0, 0], [1, 1, 2, 0, 1, 1])
    ask = Asker(tmp_path, "path_analysis", graph)
    walk = ask.nodes("random_walk", source=0, length=4000)
    assert set(pairwise(walk)) == {(0, 1), (0, 2), (1, 0), (2, 0)}
    assert walk.count(2) == pytest.approx(1500, abs=80)
    assert walk == ask.nodes("random_walk", source=0, length=4000)
    assert walk != ask.nodes("random_walk", source=0, length=4000, seed=1)
    assert ask.nodes("random_walk", source=4) == [4]


@pytest.mark.parametrize("kind", STORAGE)
def test_an_eulerian_path_uses_each_parallel_edge(tmp_path, kind):
    walks = [np.random.default_rng(seed).integers(0, 6, 25) for seed in range(8)]
    trails = [graph_of(8, walk[:-1], walk[1:], kind=kind) for walk in walks]
    for graph in [*trails, *random_graphs(kind, "none")]:
        ask = Asker(tmp_path, "path_analysis", graph)
        oracle = multigraph(graph)
        oracle.remove_nodes_from(list(nx.isolates(oracle)))
        exists = not graph.num_edges or nx.has_eulerian_path(oracle)
        steps = ask.tuples("eulerian_path", "source", "target", "edge_id")
        assert ask.value("eulerian_path") is exists
        assert sorted(edge for *_, edge in steps) == list(range(graph.num_edges if exists else 0))
        assert all(step[1] == following[0] for step, following in pairwise(steps))
        assert all({tail, head} == {graph.sources[edge], graph.targets[edge]} for tail, head, edge in steps)
