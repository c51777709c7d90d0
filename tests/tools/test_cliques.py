import networkx as nx
import pytest

from runtime.tools.algorithms import cliques
from tests.support.graphs import STORAGE, random_graph
from tests.support.methods import Asker, askers, from_networkx, unordered


@pytest.mark.parametrize("kind", STORAGE)
def test_cliques_are_networkxs(tmp_path, kind):
    for ask in askers(tmp_path, "clique_analysis", kind, "real"):
        expected = unordered(nx.find_cliques(ask.oracle("both")))
        assert unordered(ask.groups("find_cliques", "clique")) == expected
        assert ask.value("clique_number") == max(map(len, expected), default=0)
        assert ask.nodes("clique_number") in (expected or [[]])
        assert ask.value("number_of_cliques") == len(expected)
        assert ask.scores("number_of_cliques") == nx.number_of_cliques(ask.oracle("both"))
        if ask.graph.num_nodes:
            holding = [clique for clique in expected if 0 in clique]
            assert unordered(ask.groups("find_cliques", "clique", node="0")) == holding


def test_more_candidates_than_a_word_holds(tmp_path):
    graph = nx.complete_graph(150)
    graph.remove_edges_from([(0, 70), (1, 140), (65, 66), (66, 130), (3, 149)])
    ask = Asker(tmp_path, "clique_analysis", from_networkx(graph))
    assert unordered(ask.groups("find_cliques", "clique")) == unordered(nx.find_cliques(graph))
    assert ask.value("clique_number") == 146


def test_the_largest_clique_of_dense_graphs(tmp_path):
    for seed in range(10):
        graph = nx.gnp_random_graph(40 + 10 * seed, 0.7 - 0.04 * seed, seed)
        expected = nx.max_weight_clique(graph, weight=None)[1]
        assert Asker(tmp_path, "clique_analysis", from_networkx(graph)).value("clique_number") == expected


def test_a_search_that_stops_early_says_so(tmp_path, monkeypatch):
    ask = Asker(tmp_path, "clique_analysis", random_graph(60, 300))
    count = ask.value("number_of_cliques")
    assert ask("find_cliques", max_results=count)["evidence"]["exactness"] == "exact"
    assert ask("find_cliques", max_results=count - 1)["evidence"]["exactness"] == "bounded"
    assert ask.refusal("find_cliques", max_results=3, strict=True).code == "NOT_EXACT"
    monkeypatch.setattr(cliques, "_MOST_STEPS", 20)
    assert ask("clique_number")["evidence"]["exactness"] == "bounded"
    assert ask.value("number_of_cliques") < count
    assert ask.value("number_of_cliques", strict=True) == count


def test_another_methods_argument_is_refused(tmp_path):
    refusal = Asker(tmp_path, "clique_analysis", random_graph(5, 5)).refusal("clique_number", max_results=3)
    assert (refusal.code, refusal.message) == (
        "INVALID_ARGUMENT",
        "max_results applies only to method=find_cliques.",
    )
