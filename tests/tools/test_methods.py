import gc
from collections import OrderedDict
from functools import partial

import pytest

from graph_kernels.errors import CodedError
from graph_kernels.sql.engine import Limits
from runtime.replies import parse
from runtime.tools import networkx_adapter
from runtime.tools.catalog import CATALOG
from tests.support.every_method import every_method
from tests.support.graphs import graph_of, path_graph, random_graph
from tests.support.methods import Asker
from tests.support.tools import Bench

TOOL = "matching_coloring_analysis"


@pytest.fixture
def cache(monkeypatch):
    monkeypatch.setattr(networkx_adapter, "_cache", OrderedDict())
    return networkx_adapter._cache


def test_networkxs_graph_is_built_once_and_goes_with_its_snapshot(tmp_path, cache):
    ask = Asker(tmp_path, TOOL, random_graph(20, 40))
    ask("min_weight_matching")
    (first,) = cache.values()
    ask("max_weight_matching")
    assert list(cache.values()) == [first]
    del ask
    gc.collect()
    assert not cache


def test_the_cache_keeps_within_its_bytes(tmp_path, cache, monkeypatch):
    monkeypatch.setattr(networkx_adapter, "_CACHE_BYTES", 2 * networkx_adapter.networkx_bytes(20, 40))
    asks = [Asker(tmp_path, TOOL, random_graph(20, 40, seed=seed)) for seed in range(3)]
    for ask in asks:
        ask("max_weight_matching")
    assert len(cache) == 2
    assert Asker(tmp_path, TOOL, path_graph(200)).value("max_weight_matching") == 100
    assert not cache


def test_the_estimate_follows_the_method_and_a_refusal_does_not_queue(tmp_path):
    manifest, tool = Bench(tmp_path, path_graph(50_000)).manifest, CATALOG[TOOL]

    def estimate(method, **arguments):
        return tool.estimate(parse(tool.arguments, {"method": method, **arguments}), manifest)

    quick = estimate("greedy_color")
    assert estimate("equitable_color").memory_bytes > quick.memory_bytes
    assert estimate("max_weight_matching").work <= quick.work
    assert estimate("max_weight_matching", strict=True).work > 1000 * quick.work


def test_the_estimate_allows_for_a_conditions_database(tmp_path):
    manifest, tool = Bench(tmp_path, path_graph(100)).manifest, CATALOG["node_centrality"]
    for condition in ("node_where", "edge_where"):
        estimate = tool.estimate(parse(tool.arguments, {condition: "true"}), manifest)
        assert estimate.memory_bytes >= Limits.for_graph(100, 99).memory_bytes


@pytest.mark.parametrize(
    ("tool", "method", "own", "other", "value"),
    [
        ("reachability", "descendants", "node", "source", "0"),
        ("subgraph_extraction", "ego_graph", "node", "source", "0"),
        ("graph_structure_analysis", "bfs_tree", "source", "node", "0"),
        ("link_prediction_score", "jaccard", "source", "node", "0"),
        ("node_similarity", "cosine", "source", "node", "0"),
        ("path_analysis", "steiner_tree", "terminals", "nodes", ["3", "8", "9"]),
        ("community_detection", "asyn_fluidc", "num_communities", "k", 3),
    ],
)
def test_an_argument_is_taken_under_its_other_name(tmp_path, tool, method, own, other, value):
    ask = Asker(tmp_path, tool, random_graph(20, 100))
    assert ask(method, **{other: value})["rows"] == ask(method, **{own: value})["rows"] != []
    if other != "nodes":
        assert ask.refusal(method, **{own: value, other: value}).code == "INVALID_ARGUMENT"


def test_the_evidence_says_which_way_edges_were_followed(tmp_path):
    bench, steered = Bench(tmp_path, random_graph(20, 100)), 0
    for tool, method, arguments in every_method("0", "1", "2"):
        # For degrees, `direction` picks the edges that count.
        if "direction" not in CATALOG[tool].arguments.model_fields or "degree" in tool + method:
            continue
        try:
            both, back = (bench.call(tool, **arguments, direction=way)["evidence"] for way in ("both", "in"))
        except CodedError:
            # Only other methods of this tool take it.
            continue
        steered += 1
        assert (both["direction"], back["direction"]) == ("undirected", "directed")
        assert "Edges were followed backwards." in back["notes"]
    assert steered == 11
    assert bench.call("node_centrality", method="degree")["evidence"]["direction"] == "directed"


@pytest.mark.parametrize(
    ("tool", "method", "graph", "count"),
    [
        ("clique_analysis", "find_cliques", path_graph(10_002), 10_001),
        ("tree_dag_analysis", "antichains", graph_of(14, [], []), 2**14 - 1),
        ("tree_dag_analysis", "colliders", graph_of(151, range(150), [150] * 150), 150 * 149 // 2),
        ("graph_structure_analysis", "all_topological_sorts", graph_of(8, [0], [1]), 20_160),
        ("reachability", "transitive_closure", path_graph(150), 150 * 149 // 2),
    ],
)
def test_strict_lifts_an_enumerations_default_limit(tmp_path, tool, method, graph, count):
    call = partial(Bench(tmp_path, graph).call, tool, method=method)
    assert (call()["value"], call()["evidence"]["exactness"]) == (10_000, "bounded")
    assert call(strict=True)["value"] == call(strict=True, max_results=count)["value"] == count
    with pytest.raises(CodedError, match="strict=true refuses"):
        call(strict=True, max_results=count - 1)
