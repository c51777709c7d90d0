import math

import networkx as nx
import pytest

from runtime.tools.algorithms import extremes
from tests.support.graphs import STORAGE, every_kind, graph_of, path_graph, random_graph
from tests.support.methods import Asker, askers, from_networkx

TOOL = "distance_measures"


@every_kind
def test_distances_are_networkxs(tmp_path, kind, weights):
    for ask in [
        *askers(tmp_path, TOOL, kind, weights),
        Asker(tmp_path, TOOL, random_graph(25, 300, kind, weights)),
    ]:
        graph = ask.oracle(rule="min")
        if not graph or not nx.is_strongly_connected(graph.to_directed()):
            for method in ("center", "periphery", "eccentricity", "barycenter", "wiener_index"):
                assert ask.refusal(method).code == "UNSUPPORTED_GRAPH"
            continue
        for weight in (None, "weight"):
            given = {"use_weight": True} if weight else {}
            eccentricities = nx.eccentricity(graph, weight=weight)
            assert ask.scores("eccentricity", **given) == pytest.approx(eccentricities)
            assert ask.value("wiener_index", **given) == pytest.approx(nx.wiener_index(graph, weight))
            for method in ("center", "periphery", "barycenter"):
                found, expected = ask.nodes(method, **given), getattr(nx, method)(graph, weight=weight)
                # NetworkX lets rounding break ties.
                assert set(found) >= set(expected) if weight else found == sorted(expected)


@pytest.mark.parametrize("kind", STORAGE)
def test_undirected_measures_are_networkxs(tmp_path, kind):
    for ask in askers(tmp_path, TOOL, kind):
        graph, plain = ask.oracle("both", "sum"), ask.oracle("both", loops=False)
        assert ask.value("global_efficiency") == pytest.approx(nx.global_efficiency(plain))
        assert ask.value("local_efficiency") == pytest.approx(nx.local_efficiency(plain) if plain else 0)
        rich_club = dict(ask.tuples("rich_club_coefficient", "degree", "value"))
        assert rich_club == pytest.approx(nx.rich_club_coefficient(plain, normalized=False))
        expected = nx.estrada_index(graph) if graph else 0
        assert ask.value("estrada_index", parallel_edges="simple") == pytest.approx(expected)
        girth = (
            1
            if nx.number_of_selfloops(graph)
            else 2
            if graph.size("weight") > graph.size()
            else nx.girth(graph)
        )
        assert (ask.value("girth") or math.inf) == girth


@pytest.mark.parametrize("kind", ["undirected", "directed"])
def test_bounds_alone_find_the_center_and_periphery(tmp_path, monkeypatch, kind):
    monkeypatch.setattr(extremes, "_FEWEST_ROUNDS", 200)
    monkeypatch.delattr("graph_kernels.algorithms.eccentricity.distance_sums")
    for seed in range(6):
        graph = nx.connected_watts_strogatz_graph(120, 4, seed / 20, seed=seed)
        if kind == "directed":
            graph = nx.compose(nx.DiGraph(graph.edges), nx.cycle_graph(120, nx.DiGraph))
        ask = Asker(tmp_path, TOOL, from_networkx(graph))
        assert ask.nodes("center") == sorted(nx.center(ask.oracle()))
        assert ask.nodes("periphery") == sorted(nx.periphery(ask.oracle()))


def test_a_center_is_refused_only_if_bounds_cannot_settle_it(tmp_path, monkeypatch):
    monkeypatch.setattr(extremes, "_NODE_SEARCH_SECONDS", 0)
    line = Asker(tmp_path, TOOL, path_graph(100_001, kind="undirected"))
    assert (line.nodes("center"), line.nodes("periphery")) == ([50_000], [0, 100_000])
    ring = Asker(tmp_path, TOOL, graph_of(100_000, range(100_000), [*range(1, 100_000), 0]))
    assert ring.refusal("center").code == "TOO_EXPENSIVE"


def test_the_girth_of_simple_graphs(tmp_path):
    named = [
        nx.petersen_graph(),
        nx.heawood_graph(),
        nx.cycle_graph(31),
        nx.star_graph(5),
        nx.grid_graph((4, 5)),
    ]
    for graph in named + [nx.gnm_random_graph(60, 45 + seed, seed) for seed in range(30)]:
        assert (Asker(tmp_path, TOOL, from_networkx(graph)).value("girth") or math.inf) == nx.girth(graph)


@every_kind
def test_neighbours_degrees_are_networkxs(tmp_path, kind, weights):
    for ask in askers(tmp_path, TOOL, kind, weights)[::2]:
        graph, given = ask.oracle(rule="sum"), {"parallel_edges": "sum", "use_weight": True}
        expected = nx.average_neighbor_degree(graph, weight="weight")
        assert ask.scores("average_neighbor_degree", **given) == pytest.approx(expected)
        found = dict(ask.tuples("average_degree_connectivity", "degree", "value", **given))
        assert found == pytest.approx(nx.average_degree_connectivity(graph, weight="weight"))


@pytest.mark.parametrize("kind", ["directed", "symmetric"])
def test_directed_measures_are_networkxs(tmp_path, kind):
    for ask in askers(tmp_path, TOOL, kind, "real"):
        graph = ask.oracle(rule="sum")
        if not graph.size():
            assert (
                ask.refusal("reciprocity").code == ask.refusal("flow_hierarchy").code == "UNSUPPORTED_GRAPH"
            )
            continue
        assert ask.value("reciprocity", parallel_edges="simple") == pytest.approx(nx.reciprocity(graph))
        assert ask.value("flow_hierarchy", use_weight=True) == pytest.approx(
            nx.flow_hierarchy(graph, "weight")
        )


def test_negative_distances_are_refused(tmp_path):
    ask = Asker(tmp_path, TOOL, graph_of(2, [0, 1], [1, 0], [1, -1]))
    assert ask.refusal("center", use_weight=True).code == "NEGATIVE_WEIGHT"
    assert ask.value("center") == 1
