import itertools
from collections import Counter

import networkx as nx
import numpy as np
import pytest

from graph_kernels.algorithms.random_tree import random_forest
from graph_kernels.graph.adjacency import adjacency
from graph_kernels.graph.projection import Projection
from runtime.tools.algorithms import trees
from tests.support.graphs import STORAGE, WEIGHTS, every_kind, graph_of, random_graph, random_graphs
from tests.support.methods import Asker, askers, from_networkx, unordered

TOOL = "tree_dag_analysis"


def dags(folder, weights="none", shift=0):
    for graph in [graph_of(0, [], []), *random_graphs("directed", weights)]:
        forward = graph.sources < graph.targets
        kept = None if graph.weights is None else graph.weights[forward] + shift
        yield Asker(
            folder, TOOL, graph_of(graph.num_nodes, graph.sources[forward], graph.targets[forward], kept)
        )


@every_kind
def test_the_maximum_tree_weighs_as_networkxs(tmp_path, kind, weights):
    for ask in askers(tmp_path, TOOL, kind, weights):
        expected = nx.maximum_spanning_tree(ask.oracle("both", "max"))
        reply = ask("maximum_spanning_tree")
        assert (reply["total"], reply["value"]) == (expected.size(), pytest.approx(expected.size("weight")))


@pytest.mark.parametrize("kind", STORAGE)
def test_a_random_tree_spans_each_component(tmp_path, kind):
    for ask in askers(tmp_path, TOOL, kind, "real"):
        graph = ask.oracle("both")
        for use_weight in (False, True):
            edges = ask.edges("random_spanning_tree", use_weight=use_weight)
            assert edges == ask.edges("random_spanning_tree", use_weight=use_weight)
            assert len(edges) == len(graph) - nx.number_connected_components(graph)
            assert all(graph.has_edge(*edge) for edge in edges)
            assert not nx.cycle_basis(nx.Graph(edges))


def test_a_random_tree_is_as_likely_as_the_product_of_its_weights():
    triangle = graph_of(3, [0, 1, 0], [1, 2, 2], [1, 2, 3], "undirected")
    rows, root = adjacency(triangle, Projection("both", "sum", True)), np.zeros(1, np.uint32)
    drawn = Counter(tuple(random_forest(rows, root, seed, 10_000).tolist()) for seed in range(11_000))
    assert drawn == pytest.approx({(0, 0, 1): 2000, (0, 0, 0): 3000, (0, 2, 0): 6000}, rel=0.07)


def test_walks_that_cannot_finish_are_refused(tmp_path, monkeypatch):
    ask = Asker(tmp_path, TOOL, random_graph(30, 90, weights="zeros"))
    assert ask.refusal("random_spanning_tree", use_weight=True).code == "UNSUPPORTED_GRAPH"
    monkeypatch.setattr(trees, "_MOST_STEPS", 3)
    assert ask.refusal("random_spanning_tree").code == "TOO_EXPENSIVE"
    assert ask.value("random_spanning_tree", strict=True)


@pytest.mark.parametrize(("weights", "shift"), [*((name, 0) for name in WEIGHTS), ("real", -5)])
def test_the_longest_path_is_as_long_as_networkxs(tmp_path, weights, shift):
    for ask in dags(tmp_path, weights, shift):
        graph = ask.oracle(rule="max")
        length = pytest.approx(nx.dag_longest_path_length(graph))
        assert ask.value("dag_longest_path_length") == length
        assert not graph or nx.path_weight(graph, ask.nodes("dag_longest_path"), "weight") == length


def test_the_common_ancestor_is_a_lowest_one(tmp_path):
    for ask in dags(tmp_path):
        graph = ask.oracle()
        for pair in itertools.combinations_with_replacement(list(graph)[2:40:9], 2):
            common = set.intersection(*(nx.ancestors(graph, node) | {node} for node in pair))
            lowest = [str(node) for node in common if not common & nx.descendants(graph, node)]
            assert ask.value("lowest_common_ancestor", source=pair[0], target=pair[1]) in (lowest or [None])


def test_dominators_and_colliders_are_networkxs(tmp_path):
    sparse = (nx.gnm_random_graph(40, 60, seed, directed=True) for seed in range(25))
    deep = [nx.compose(graph, nx.path_graph(range(0, 40, 2), nx.DiGraph)) for graph in sparse]
    for ask in askers(tmp_path, TOOL, "directed")[1:] + [
        Asker(tmp_path, TOOL, from_networkx(g)) for g in deep
    ]:
        graph = ask.oracle()
        assert ask.scores("immediate_dominators", "dominator", source="0") == nx.immediate_dominators(
            graph, 0
        )
        frontiers = {
            (node, other) for node, some in nx.dominance_frontiers(graph, 0).items() for other in some
        }
        assert set(ask.tuples("dominance_frontiers", "node", "frontier", source="0")) == frontiers
        for method in ("colliders", "v_structures"):
            expected = getattr(nx.dag, method)(ask.oracle(loops=False))
            found = ask.tuples(method, "parent", "node", "other_parent")
            assert {(node, frozenset(ends)) for ends, node in ((row[::2], row[1]) for row in found)} == {
                (node, frozenset((first, second))) for first, node, second in expected
            }


def test_a_search_for_v_structures_that_stops_early_says_so(tmp_path, monkeypatch):
    ask = Asker(tmp_path, TOOL, graph_of(30, *np.triu_indices(30, 1)))
    assert (ask.value("v_structures"), ask("v_structures")["evidence"]["exactness"]) == (0, "exact")
    monkeypatch.setattr(trees, "effort", lambda *_: 100.0)
    assert "proves nothing" in ask("v_structures")["evidence"]["notes"][-1]


def test_periods_are_networkxs(tmp_path):
    for length, chord in itertools.combinations(range(9, -1, -1), 2):
        ring = nx.cycle_graph(length, nx.DiGraph)
        ring.add_edge(0, chord)
        assert Asker(tmp_path, TOOL, from_networkx(ring)).value("is_aperiodic") is nx.is_aperiodic(ring)


def test_antichains_and_periods(tmp_path):
    dag = nx.gn_graph(9, seed=2)
    ask = Asker(tmp_path, TOOL, from_networkx(dag))
    assert unordered(ask.groups("antichains", "antichain")) == unordered(nx.antichains(dag))[1:]
    assert "strongly connected" in ask.refusal("is_aperiodic").message
    ring = Asker(tmp_path, TOOL, graph_of(3, [0, 1, 2], [1, 2, 0]))
    assert ring.value("is_aperiodic") is False
    assert Asker(tmp_path, TOOL, graph_of(3, [0, 1, 2, 1], [1, 2, 0, 0])).value("is_aperiodic") is True
    for method in ("antichains", "dag_longest_path"):
        assert ring.refusal(method).code == "NOT_A_DAG"
