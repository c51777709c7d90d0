import itertools
from dataclasses import replace

import networkx as nx
import numpy as np
import pyarrow as pa
import pytest

from graph_kernels.errors import CodedError
from graph_kernels.graph.container import Graph
from graph_kernels.graph.projection import NEIGHBORS, Projection
from runtime.tools.algorithms import pairs
from tests.support.graphs import STORAGE, graph_of, path_graph, projected, random_graph, random_graphs
from tests.support.tools import Bench

LINKS = {
    "jaccard": nx.jaccard_coefficient,
    "adamic_adar": nx.adamic_adar_index,
    "resource_allocation": nx.resource_allocation_index,
    "preferential_attachment": nx.preferential_attachment,
    "common_neighbors": lambda graph, ends: (
        (*pair, len(nx.common_neighbors(graph, *pair))) for pair in ends
    ),
}
SIMILARITIES = {
    "jaccard": lambda a, b: np.minimum(a, b).sum() / np.maximum(a, b).sum(),
    "overlap": lambda a, b: np.minimum(a, b).sum() / min(a.sum(), b.sum()),
    "cosine": lambda a, b: a @ b / np.sqrt((a @ a) * (b @ b)),
}


@pytest.fixture(autouse=True)
def _thin_as_on_a_large_graph(monkeypatch):
    monkeypatch.setattr("graph_kernels.algorithms.overlap._STEPS_PER_THINNED_ENTRY", 1.0)


def scores(bench, reply):
    rows = bench.table(reply)
    found = {tuple(sorted((int(row["source"]), int(row["target"])))): row["value"] for row in rows}
    assert len(found) == len(rows)
    return found


def check_every_mode(bench, tool, expected, candidates, **arguments):
    ranked = {pair: expected[pair] for pair in candidates if expected[pair] > 0}
    for top_k in (7, 5000):
        found = scores(bench, bench.call(tool, top_k=top_k, **arguments))
        assert list(found.values()) == pytest.approx(sorted(ranked.values(), reverse=True)[:top_k])
        assert found == pytest.approx({pair: ranked[pair] for pair in found})
    around = scores(bench, bench.call(tool, source=0, **arguments))
    assert around == pytest.approx({pair: value for pair, value in ranked.items() if 0 in pair})
    for source, target in list(expected)[:2]:
        value = bench.call(tool, source=source, target=target, **arguments)["value"]
        assert value == pytest.approx(expected[source, target])


@pytest.mark.parametrize("kind", STORAGE)
@pytest.mark.parametrize("method", LINKS)
def test_link_scores_agree_with_networkx(tmp_path, kind, method):
    for graph in random_graphs(kind, "real")[1::2]:
        whole = projected(graph, NEIGHBORS)
        scored = LINKS[method](whole, list(itertools.combinations(whole, 2)))
        expected = {(source, target): value for source, target, value in scored}
        unlinked = [pair for pair in expected if not whole.has_edge(*pair)]
        check_every_mode(Bench(tmp_path, graph), "link_prediction_score", expected, unlinked, method=method)


@pytest.mark.parametrize("method", SIMILARITIES)
@pytest.mark.parametrize(
    ("kind", "direction", "weights"),
    [
        ("directed", "out", "none"),
        ("directed", "in", "real"),
        ("directed", "both", "zeros"),
        ("undirected", "out", "wide"),
        ("symmetric", "in", "none"),
    ],
)
def test_similarities_follow_their_formulas(tmp_path, method, kind, direction, weights):
    weighted = weights != "none"
    for graph in random_graphs(kind, weights)[1::2]:
        rows = nx.to_numpy_array(
            projected(graph, Projection(direction, "sum" if weighted else "simple", True))
        )
        expected = {
            (a, b): SIMILARITIES[method](rows[a], rows[b]) if rows[a] @ rows[b] else 0
            for a, b in itertools.combinations(range(graph.num_nodes), 2)
        }
        arguments = {"method": method, "direction": direction, "use_weight": weighted}
        check_every_mode(Bench(tmp_path, graph), "node_similarity", expected, expected, **arguments)


def test_a_search_that_stops_early_says_so_unless_strict(tmp_path, monkeypatch):
    monkeypatch.setattr(pairs, "_MAX_STEPS", 10)
    bench = Bench(tmp_path, random_graph(90, 400))
    assert bench.call("link_prediction_score")["evidence"]["exactness"] == "bounded"
    assert bench.call("link_prediction_score", strict=True)["evidence"]["exactness"] == "exact"


@pytest.mark.parametrize("method", LINKS)
def test_a_hub_does_not_make_every_pair_be_scored(tmp_path, method):
    star = graph_of(100_001, np.zeros(100_000), np.arange(1, 100_001))
    reply = Bench(tmp_path, star).call("link_prediction_score", method=method)
    assert (reply["total"], reply["evidence"]["exactness"]) == (100, "exact")
    assert Bench(tmp_path, Graph.empty()).call("link_prediction_score", method=method)["total"] == 0


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
@pytest.mark.parametrize("properties", [None, ["x", "rest"]])
def test_knn_finds_each_nodes_nearest(tmp_path, metric, properties):
    points = np.random.default_rng(0).normal(size=(30, 3)).astype(np.float32).astype(float)
    missing = np.arange(30) == 29
    graph = replace(
        path_graph(30),
        node_data={"features": pa.array(points.tolist(), pa.list_(pa.float32(), 3), mask=missing)},
        node_properties={"x": pa.array(points[:, 0], mask=missing), "rest": pa.array(points[:, 1:].tolist())},
    )

    def score(a, b):
        if metric == "cosine":
            return SIMILARITIES["cosine"](points[a], points[b])
        return 1 / (1 + np.linalg.norm(points[a] - points[b]))

    expected = {
        (str(a), str(b)): score(a, b)
        for a in range(29)
        for b in sorted(set(range(29)) - {a}, key=lambda b: -score(a, b))[:4]
    }
    bench, knn = Bench(tmp_path, graph), {"method": "knn", "metric": metric, "properties": properties}
    rows = bench.table(bench.call("node_similarity", k=4, **knn))
    assert {(row["source"], row["target"]): row["value"] for row in rows} == pytest.approx(expected)
    assert bench.call("node_similarity", source=3, k=99, **knn)["total"] == 28
    assert bench.call("node_similarity", source=3, target=5, **knn)["value"] == pytest.approx(score(3, 5))
    assert bench.call("node_similarity", node_where="false", **knn)["total"] == 0
    with pytest.raises(CodedError, match="missing"):
        bench.call("node_similarity", source=29, **knn)


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ({"target": 1}, "INVALID_ARGUMENT"),
        ({"source": 1, "target": 1}, "INVALID_ARGUMENT"),
        ({"source": "nobody"}, "NODE_NOT_FOUND"),
        ({"use_weight": True}, "NEGATIVE_WEIGHT"),
        ({"method": "knn"}, "INVALID_ARGUMENT"),
        ({"method": "knn", "properties": ["name"]}, "INVALID_ARGUMENT"),
    ],
)
def test_bad_input_is_refused(tmp_path, arguments, code):
    graph = replace(path_graph(3, [1, -1]), node_properties={"name": pa.array(["a", "b", "c"])})
    with pytest.raises(CodedError) as refused:
        Bench(tmp_path, graph).call("node_similarity", **arguments)
    assert refused.value.code == code
