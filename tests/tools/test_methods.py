import gc
import json
from collections import OrderedDict

import pytest

from runtime.replies import parse
from runtime.tools import networkx_adapter
from runtime.tools.catalog import CATALOG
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
    ask("maximal_matching")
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
        ask("maximal_matching")
    assert len(cache) == 2
    assert Asker(tmp_path, TOOL, path_graph(200)).value("maximal_matching") == 100
    assert not cache


def test_the_estimate_follows_the_method_and_a_refusal_does_not_queue(tmp_path):
    manifest, tool = Bench(tmp_path, path_graph(50_000)).manifest, CATALOG[TOOL]

    def estimate(method, **arguments):
        return tool.estimate(parse(tool.arguments, {"method": method, **arguments}), manifest)

    quick = estimate("greedy_color")
    assert estimate("maximal_matching").memory_bytes > quick.memory_bytes
    assert estimate("max_weight_matching").work <= quick.work
    assert estimate("max_weight_matching", strict=True).work > 1000 * quick.work


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("clique_analysis", {"method": "find_cliques"}),
        ("connectivity_analysis", {"method": "biconnected_component_edges"}),
        ("graph_structure_analysis", {"method": "bfs_tree", "source": "0"}),
        ("matching_coloring_analysis", {"method": "greedy_color"}),
        ("tree_dag_analysis", {"method": "maximum_spanning_tree"}),
    ],
)
def test_a_reply_about_a_hub_is_small(tmp_path, tool, arguments):
    star = graph_of(50_001, [0] * 50_000, range(1, 50_001))
    assert len(json.dumps(Bench(tmp_path, star).call(tool, **arguments))) < 8000
