from collections import Counter

import networkx as nx
import pytest

from tests.support.graphs import STORAGE, every_kind, graph_of, path_graph
from tests.support.methods import Asker, askers

TOOL = "matching_coloring_analysis"


@every_kind
def test_weighted_matchings_weigh_as_networkxs(tmp_path, kind, weights):
    for ask in askers(tmp_path, TOOL, kind, weights)[:-1]:
        for method, rule in (("max_weight_matching", "max"), ("min_weight_matching", "min")):
            graph, reply = ask.oracle("both", rule), ask(method)
            assert nx.is_matching(graph, {(row["source"], row["target"]) for row in reply["rows"]})
            best = sum(graph.edges[edge]["weight"] for edge in getattr(nx, method)(graph))
            assert reply["value"] == pytest.approx(best, abs=1e-2 if weights == "wide" else 1e-9)


def test_cardinality_can_come_before_weight(tmp_path):
    ask = Asker(tmp_path, TOOL, path_graph(4, [1, 5, -2]))
    assert ask.edges("max_weight_matching") == [(1, 2)]
    assert ask.edges("max_weight_matching", max_cardinality=True) == [(0, 1), (2, 3)]


@pytest.mark.parametrize("kind", STORAGE)
def test_matchings_and_covers(tmp_path, kind):
    for ask in askers(tmp_path, TOOL, kind):
        graph, matching = ask.oracle("both"), ask.edges("maximal_matching")
        assert nx.is_maximal_matching(graph, set(matching))
        for edges in (matching, list(graph.edges)[:2], [(0, len(graph) - 1)] if graph else []):
            assert ask.value("is_matching", edges=edges) is nx.is_matching(graph, set(edges))
        if nx.number_of_isolates(graph):
            assert ask.refusal("min_edge_cover").code == "UNSUPPORTED_GRAPH"
        else:
            cover = ask.edges("min_edge_cover")
            assert nx.is_edge_cover(graph, cover)
            assert len(cover) == len(graph) - len(nx.max_weight_matching(graph))


@pytest.mark.parametrize("kind", STORAGE)
def test_colourings(tmp_path, kind):
    for ask in askers(tmp_path, TOOL, kind):
        graph = ask.oracle("both", loops=False)
        assert ask.scores("greedy_color", "color") == nx.greedy_color(graph)
        colors = ask.scores("equitable_color", "color")
        assert all(colors[source] != colors[target] for source, target in graph.edges)
        sizes = Counter(colors.values()).values()
        assert max(sizes, default=0) - min(sizes, default=0) <= 1
        assert ask.value("equitable_color") == len(sizes)


def test_too_few_colours_are_refused(tmp_path):
    ask = Asker(tmp_path, TOOL, graph_of(3, [0, 0], [1, 2]))
    assert "at least 3" in ask.refusal("equitable_color", num_colors=2).message
    assert ask.value("equitable_color", num_colors=10**12) == 3
