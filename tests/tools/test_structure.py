import networkx as nx
import pytest

from tests.support.graphs import STORAGE, graph_of, path_graph, random_graph
from tests.support.methods import Asker, askers, from_networkx, in_order

TOOL = "graph_structure_analysis"


@pytest.mark.parametrize("kind", STORAGE)
def test_shapes_are_networkxs(tmp_path, kind):
    shapes = [
        nx.random_labeled_tree(30, seed=1),
        nx.cycle_graph(6),
        nx.petersen_graph(),
        nx.grid_graph((3, 4)),
    ]
    extra = [
        Asker(
            tmp_path,
            TOOL,
            graph_of(
                len(shape), *zip(*nx.convert_node_labels_to_integers(shape).edges, strict=True), kind=kind
            ),
        )
        for shape in shapes
    ]
    for ask in askers(tmp_path, TOOL, kind) + extra:
        both, simple = ask.oracle("both", "sum"), ask.oracle("both", loops=False)
        is_forest = not both or (nx.is_forest(both) and both.size("weight") == both.size())
        assert ask.value("is_forest") is is_forest
        assert ask.value("is_tree") is (is_forest and nx.number_connected_components(both) == 1)
        assert ask.value("is_directed_acyclic_graph") is nx.is_directed_acyclic_graph(ask.oracle())
        assert ask.value("check_planarity") is nx.is_planar(simple)
        assert ask.value("is_at_free") is nx.is_at_free(simple)
        assert ask.value("is_bipartite") is nx.is_bipartite(both)
        if nx.is_bipartite(both):
            sides = ask.scores("is_bipartite", "side")
            assert all(sides[source] + sides[target] == 1 for source, target in both.edges)


@pytest.mark.parametrize("kind", STORAGE)
@pytest.mark.parametrize("direction", ["out", "in", "both"])
def test_search_trees_are_networkxs(tmp_path, kind, direction):
    for ask in askers(tmp_path, TOOL, kind):
        graph = in_order(ask.oracle(direction).to_directed())
        assert ask.edges("dfs_tree", direction=direction) == list(nx.dfs_edges(graph))
        for depth in (None, 1, 2) if graph else ():
            given = {"source": "0", "max_depth": depth, "direction": direction}
            assert ask.edges("bfs_tree", **given) == list(nx.bfs_edges(graph, 0, depth_limit=depth))
            assert ask.edges("dfs_tree", **given) == list(nx.dfs_edges(graph, 0, depth_limit=depth))
            hops = nx.shortest_path_length(graph, 0)
            assert all(
                hops[node] == depth for node, depth in ask.tuples("bfs_tree", "target", "depth", **given)
            )


def test_a_deep_graph_is_searched_without_recursion(tmp_path):
    bench = Asker(tmp_path, TOOL, path_graph(100_000)).bench
    assert bench.call(TOOL, method="dfs_tree", source="0")["value"] == 99_999
    assert bench.call(TOOL, method="dfs_tree", source="0", max_depth=0)["value"] == 0


def test_topological_orders(tmp_path):
    dag = nx.gn_graph(12, seed=3)
    ask = Asker(tmp_path, TOOL, from_networkx(dag))
    assert ask.nodes("lexicographical_topological_sort") == list(
        nx.lexicographical_topological_sort(dag, str)
    )
    assert ask("all_topological_sorts", max_results=5)["evidence"]["exactness"] == "bounded"
    small = nx.gn_graph(6, seed=3)
    orders = Asker(tmp_path, TOOL, from_networkx(small)).groups("all_topological_sorts", "order")
    assert sorted(orders) == sorted(nx.all_topological_sorts(small))
    for method in ("lexicographical_topological_sort", "all_topological_sorts"):
        assert Asker(tmp_path, TOOL, random_graph(5, 30)).refusal(method).code == "NOT_A_DAG"
        assert ask.refusal(method, treat_as_undirected=True).code == "UNSUPPORTED_GRAPH"
        assert Asker(tmp_path, TOOL, graph_of(0, [], []))(method)["rows"] == []


def test_tournaments(tmp_path):
    tournament = nx.tournament.random_tournament(9, seed=1)
    ask = Asker(tmp_path, TOOL, from_networkx(tournament))
    assert ask.value("is_tournament") is True
    scores = list(ask.scores("score_sequence").values())
    assert scores == nx.tournament.score_sequence(tournament)
    for sources, targets in [([0, 1], [1, 2]), ([0, 1, 1], [1, 0, 2]), ([0, 1, 2], [1, 2, 2])]:
        assert Asker(tmp_path, TOOL, graph_of(3, sources, targets)).value("is_tournament") is False


@pytest.mark.filterwarnings("ignore:The hashes")
def test_a_method_without_a_rule_asks_for_one_on_a_multigraph(tmp_path):
    ask = Asker(tmp_path, TOOL, random_graph(7, 50))
    assert ask.refusal("weisfeiler_lehman_graph_hash").code == "UNSUPPORTED_MULTIGRAPH_OPERATION"
    expected = nx.weisfeiler_lehman_graph_hash(ask.oracle(), iterations=2)
    assert ask.value("weisfeiler_lehman_graph_hash", parallel_edges="simple", iterations=2) == expected


def test_long_work_is_refused_with_its_estimate(tmp_path):
    ask = Asker(tmp_path, TOOL, path_graph(50_000))
    refusal = ask.refusal("is_at_free")
    assert refusal.code == "TOO_EXPENSIVE"
    assert "days" in refusal.message
    assert ask.refusal("bfs_tree").message == "method=bfs_tree needs source."
