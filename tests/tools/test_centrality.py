import json
from dataclasses import replace
from functools import partial
from pathlib import Path

import networkx as nx
import numpy as np
import pyarrow as pa
import pytest

from graph_kernels.graph.container import Graph
from graph_kernels.graph.projection import Projection
from runtime.tools.algorithms import sampling, walk_scores
from runtime.tools.catalog import CATALOG
from tests.support.graphs import (
    STORAGE,
    every_kind,
    graph_of,
    multigraph,
    on_each_thread_count,
    path_graph,
    projected,
    random_graph,
    random_graphs,
)
from tests.support.methods import Asker, in_order
from tests.support.tools import Bench

METHODS = list(CATALOG["node_centrality"].parallel_edges)
every_storage = pytest.mark.parametrize("kind", STORAGE)


@pytest.fixture
def ask_about(tmp_path):
    return partial(Asker, tmp_path, "node_centrality")


def close(expected, error=1e-9):
    return pytest.approx(expected, rel=error, abs=error)


def some_graphs(kind, weights):
    return random_graphs(kind, weights)[::2]


def matrix_of(ask):
    return nx.to_numpy_array(ask.oracle(rule="sum"))


@every_storage
def test_cores_triangles_and_votes(ask_about, kind):
    for ask in map(ask_about, random_graphs(kind, "real")):
        plain = ask.oracle("both", loops=False)
        assert ask.scores("core_number") == nx.core_number(ask.oracle(loops=False))
        assert ask.scores("core_number", treat_as_undirected=True) == nx.core_number(plain)
        assert ask.scores("triangles") == nx.triangles(plain)
        assert ask.nodes("voterank", count=99, parallel_edges="simple") == nx.voterank(in_order(ask.oracle()))
        elected = ask.scores("voterank", count=99)
        assert list(elected) == nx.voterank(in_order(multigraph(ask.graph)))
        assert list(elected.values()) == sorted(elected.values(), reverse=True)


@every_kind
def test_clustering_and_constraint(ask_about, kind, weights):
    for ask in map(ask_about, some_graphs(kind, weights)):
        assert ask.scores("clustering") == close(nx.clustering(ask.oracle()))
        heaviest = ask.oracle(rule="max")
        if heaviest.size("weight"):
            assert ask.scores("clustering", use_weight=True) == close(
                nx.clustering(heaviest, weight="weight")
            )
        ties = ask.oracle("both", "sum", loops=False)
        ties.remove_edges_from([edge for *edge, weight in ties.edges(data="weight") if not weight])
        with np.errstate(all="ignore"):
            expected = nx.constraint(ties, weight="weight")
        expected = {node: None if np.isnan(value) else close(value) for node, value in expected.items()}
        assert ask.scores("constraint", use_weight=True) == expected


@every_kind
def test_closeness_and_harmonic(ask_about, kind, weights):
    for ask in map(ask_about, some_graphs(kind, weights)):
        costs = ask.oracle(rule="min")
        for arguments, distance in [({}, None), ({"use_weight": True}, "weight")]:
            assert ask.scores("closeness", **arguments) == close(
                nx.closeness_centrality(costs, distance=distance)
            )
            assert ask.scores("harmonic", **arguments) == close(
                nx.harmonic_centrality(costs, distance=distance)
            )


def test_katz_by_default_answers_on_a_long_heavy_path(ask_about):
    ask = ask_about(graph_of(500, np.arange(499), np.arange(1, 500), [100] * 499))
    assert "alpha was 0.0085" in ask("katz")["evidence"]["notes"][-1]
    assert ask.scores("katz") == close(
        nx.katz_centrality_numpy(ask.oracle(rule="sum"), 0.0085, weight="weight")
    )
    assert ask.refusal("katz", alpha=0.1).code == "NOT_CONVERGED"


def test_closeness_over_several_batches(ask_about):
    ask = ask_about(random_graph(700, 1200))
    assert ask.scores("closeness") == close(nx.closeness_centrality(ask.oracle()))


def test_a_sample_on_a_deep_graph(ask_about):
    ring = ask_about(graph_of(1000, np.arange(1000), np.roll(np.arange(1000), 1), kind="undirected"))
    assert ring.scores("closeness", samples=500) == pytest.approx(ring.scores("closeness"), rel=0.1)


@every_storage
@pytest.mark.parametrize("weights", ["none", "real", "tied"])
def test_betweenness_and_its_kin(ask_about, tmp_path, kind, weights):
    for graph in some_graphs(kind, "zeros" if weights == "tied" else weights):
        states = np.random.default_rng(0).random(graph.num_nodes)
        graph = replace(graph, node_properties={"state": pa.array(states)})
        ask = ask_about(replace(graph, weights=graph.weights + 1) if weights == "tied" else graph)
        costs, weight = ask.oracle(rule="min"), None if weights == "none" else "weight"
        scores = partial(ask.scores, use_weight=bool(weight))
        assert scores("betweenness") == close(nx.betweenness_centrality(costs, weight=weight))
        # Where a direct edge ties with a longer path, NetworkX's load drops the longer one.
        if weights != "tied":
            assert scores("load") == close(nx.load_centrality(costs, weight=weight))
        expected = nx.percolation_centrality(costs, states=dict(enumerate(states)), weight=weight)
        assert scores("percolation", state_property="state") == close(expected)

        rows = Asker(tmp_path, "edge_centrality", ask.graph)("betweenness", use_weight=bool(weight))["rows"]
        found = {(row["source"], row["target"]): row["value"] for row in rows}
        assert found == close(nx.edge_betweenness_centrality(costs, weight=weight))


def test_more_shortest_paths_than_a_float_holds(ask_about):
    def diamonds(count):
        joints = 3 * np.arange(count)
        return graph_of(
            3 * count + 1,
            np.concatenate([joints, joints, joints + 1, joints + 2]),
            np.concatenate([joints + 1, joints + 2, joints + 3, joints + 3]),
        )

    assert ask_about(diamonds(1200)).scores("betweenness")[1800] == close(1800 * 1800 / (3600 * 3599))
    assert ask_about(diamonds(2100)).refusal("betweenness").code == "LIMIT_EXCEEDED"


def test_a_cost_too_small_to_add_still_counts_paths(ask_about):
    ask = ask_about(path_graph(4, [1e20, 1e-20, 1], "undirected"))
    assert ask.scores("betweenness", use_weight=True) == close({0: 0, 1: 2 / 3, 2: 2 / 3, 3: 0})


@pytest.mark.parametrize("method", ["betweenness", "load", "percolation", "closeness", "harmonic"])
def test_a_sample_is_near_and_labelled(ask_about, method, monkeypatch):
    ask = ask_about(random_graph(600, 3000, "undirected"))
    exact = ask.scores(method)
    sampled = ask.scores(method, samples=300)
    assert sum(abs(sampled[node] - exact[node]) for node in exact) < 0.2 * sum(exact.values())
    assert ask(method, samples=300)["evidence"]["exactness"] == "approximate"
    assert ask(method, samples=600)["evidence"]["exactness"] == "exact"
    assert ask.refusal(method, samples=300, strict=True).code == "NOT_EXACT"
    monkeypatch.setattr(sampling, "_EXACT_SECONDS", 0)
    monkeypatch.setattr(sampling, "_SAMPLED_SECONDS", 0)
    assert "16 random nodes" in ask(method)["evidence"]["notes"][0]
    assert ask.scores(method, strict=True) == exact


def power_limit(matrix):
    """Where power iteration from equal scores ends, by repeated squaring."""
    power = matrix / (np.abs(np.linalg.eigvals(matrix)).max() or 1) + np.eye(len(matrix))
    for _ in range(20):
        power = power @ power
        power /= power.max()
    return power.sum(axis=1) / np.linalg.norm(power.sum(axis=1))


@every_storage
@pytest.mark.parametrize("weights", ["none", "real", "zeros"])
def test_eigenvector_and_hits(ask_about, kind, weights):
    for ask in map(ask_about, some_graphs(kind, weights)):
        matrix = matrix_of(ask)
        authorities = power_limit(matrix.T @ matrix)
        found = ask.scores("hits", use_weight=True)
        assert found == close(dict(enumerate(authorities / authorities.sum())), 1e-7)
        if (hubs := matrix @ authorities).any():
            assert ask.scores("hits", "hub", use_weight=True) == close(
                dict(enumerate(hubs / hubs.sum())), 1e-7
            )
        if np.abs(np.linalg.eigvals(matrix)).max() > 1e-3:
            assert ask.scores("eigenvector") == close(dict(enumerate(power_limit(matrix.T))), 1e-4)


def test_eigenvector_of_a_long_path_and_of_twins(ask_about):
    exact = np.sin(np.pi * np.arange(1, 1001) / 1001)
    reply = ask_about(path_graph(1000, kind="undirected"))("eigenvector")
    assert reply["evidence"]["convergence"]["converged"]
    assert {row["node"]: row["value"] for row in reply["rows"]} == close(
        dict(enumerate(exact / np.linalg.norm(exact))), 1e-7
    )
    twins = ask_about(graph_of(6, [0, 1, 3, 3], [1, 2, 4, 5], kind="undirected")).scores("eigenvector")
    assert twins[1] == close(twins[3]) == close(0.5)
    assert ask_about(path_graph(5)).refusal("eigenvector").code == "UNSUPPORTED_GRAPH"


def test_eigenvector_case_from_its_file(tmp_path):
    case = Path(__file__).parents[1] / "cases" / "eigenvector-disconnected"
    expected = json.loads((case / "expect.json").read_text())
    bench = Bench(tmp_path)
    bench.call("upload_file", filename="edges.csv", content=(case / expected["file"]).read_text())
    bench.call("load_graph_from_upload", filename="edges.csv", **expected["load"])
    rows = bench.call("node_centrality", method="eigenvector")["rows"]
    assert {row["node"]: row["value"] for row in rows} == close(expected["checks"][0]["scores"], 1e-8)


def test_high_damping_is_not_refused_where_walks_mix_fast(ask_about):
    reply = ask_about(random_graph(1000, 20_000))("pagerank", damping=0.999999)
    assert reply["evidence"]["convergence"]["iterations"] < 1000


def test_unsettled_scores_say_so(ask_about, monkeypatch):
    monkeypatch.setattr(walk_scores, "_MOST_WORK", 0)
    ask = ask_about(path_graph(2000, kind="undirected"))
    for method, arguments in [("eigenvector", {}), ("hits", {}), ("katz", {"alpha": 0.499})]:
        evidence = ask(method, **arguments)["evidence"]
        assert (evidence["exactness"], evidence["convergence"]["converged"]) == ("approximate", False)
    assert ask("eigenvector", strict=True)["evidence"]["exactness"] == "exact"


@every_kind
def test_katz_and_article_rank(ask_about, kind, weights):
    for ask in map(ask_about, some_graphs(kind, weights)):
        matrix = matrix_of(ask)
        identity, ones = np.eye(len(matrix)), np.ones(len(matrix))
        strengths = matrix.sum(axis=1)
        steps = matrix / (strengths + (strengths.mean() or 1))[:, None]
        ranks = np.linalg.solve(identity - 0.85 * steps.T, 0.15 * ones)
        assert ask.scores("article_rank", use_weight=True) == close(dict(enumerate(ranks)))

        reply = ask("katz")
        chosen = [note.split()[2][:-1] for note in reply["evidence"]["notes"] if note.startswith("alpha")]
        alpha = float(chosen[0]) if chosen else 0.1
        exact = np.linalg.solve(identity - alpha * matrix.T, ones)
        exact /= np.linalg.norm(exact)
        error = sum(abs(row["value"] - exact[row["node"]]) for row in reply["rows"])
        assert error <= reply["evidence"]["convergence"]["error_bound"] + 1e-12 < 1e-8


def test_katz_is_networkx_s_and_names_the_limit(ask_about):
    ask = ask_about(random_graph(40, 100, "undirected"))
    oracle = projected(ask.graph, Projection("both", "sum", False))
    assert ask.scores("katz", alpha=0.02) == close(nx.katz_centrality_numpy(oracle, 0.02, weight="weight"))
    assert (
        "below about 0.5"
        in ask_about(graph_of(3, [0, 1, 2], [1, 2, 0], kind="undirected")).refusal("katz", alpha=0.6).message
    )


@pytest.mark.parametrize("method", METHODS)
def test_awkward_graphs_get_an_answer_or_a_coded_refusal(ask_about, method):
    assert ask_about(Graph.empty())(method)["rows"] == []
    triangle = partial(graph_of, 4, [0, 1, 2, 2], [1, 2, 0, 3])
    if method not in ("degree", "core_number", "triangles", "voterank"):
        assert ask_about(triangle([1, -1, 1, 1])).refusal(method, use_weight=True).code == "NEGATIVE_WEIGHT"
    for weight in (0, 1e-200, 1e200):
        ask = ask_about(triangle([weight] * 4, "undirected"))
        if weight == 0 and method in ("betweenness", "load", "percolation"):
            assert ask.refusal(method, use_weight=True).code == "ZERO_WEIGHT"
        else:
            scores = ask.scores(method, use_weight=True).values()
            assert all(score is None or np.isfinite(score) for score in scores)


@pytest.mark.parametrize(
    ("method", "arguments"),
    [
        ("betweenness", {"samples": 40}),
        ("harmonic", {"samples": 1100}),
        ("clustering", {}),
        ("clustering", {"use_weight": True}),
        ("eigenvector", {}),
        ("katz", {}),
    ],
)
def test_any_number_of_threads_gives_the_same_bits(tmp_path, method, arguments):
    bench = Bench(tmp_path, random_graph(20_000, 300_000, weights="real"))
    first, *others = on_each_thread_count(
        lambda: bench.call("node_centrality", method=method, limit=2000, **arguments)["rows"]
    )
    assert all(other == first for other in others)
