import itertools
import math

import networkx as nx
import pytest

from tests.support.graphs import STORAGE, graph_of, path_graph, random_graph
from tests.support.methods import Asker, askers, from_networkx, unordered

TOOL = "connectivity_analysis"


@pytest.mark.parametrize("kind", STORAGE)
def test_weak_points_are_networkxs(tmp_path, kind):
    for ask in askers(tmp_path, TOOL, kind):
        graph = ask.oracle("both", "sum", loops=False)
        assert ask.nodes("articulation_points") == sorted(nx.articulation_points(graph))
        bridges = [edge for edge in nx.bridges(graph) if graph.edges[edge]["weight"] == 1]
        assert unordered(ask.edges("bridges")) == unordered(bridges)
        assert unordered(ask.edges("bridges", parallel_edges="simple")) == unordered(nx.bridges(graph))
        pieces = nx.connected_components(nx.restricted_view(graph, [], bridges))
        assert unordered(ask.groups("bridge_components", "component")) == unordered(pieces)

        blocks = {}
        for block, *edge in ask.tuples("biconnected_component_edges", "component", "source", "target"):
            blocks.setdefault(block, []).append(edge)
        assert list(blocks) == list(range(ask.value("biconnected_component_edges")))
        assert unordered(blocks.values()) == sorted(map(unordered, nx.biconnected_component_edges(graph)))

        spans = ask.tuples("local_bridges", "source", "target", "span", with_span=True)
        assert {frozenset(edge): span or math.inf for *edge, span in spans} == {
            frozenset(edge): span
            for *edge, span in nx.local_bridges(graph)
            if graph.edges[edge]["weight"] == 1
        }


def test_condensation_joins_the_strong_components(tmp_path):
    for ask in askers(tmp_path, TOOL, "directed"):
        rows = ask.bench.table(ask.bench.call("graph_connectivity", method="strong"))
        component = {int(row["node"]): row["component"] for row in rows}
        expected = {(component[source], component[target]) for source, target in ask.oracle().edges}
        edges = ask.tuples("condensation", "source_component", "target_component")
        assert edges == sorted(edge for edge in expected if edge[0] != edge[1])
        assert ask.value("condensation") == nx.number_strongly_connected_components(ask.oracle())


def test_every_edge_of_a_long_path_is_a_bridge(tmp_path):
    assert Asker(tmp_path, TOOL, path_graph(100_000)).bench.call(TOOL, method="bridges")["value"] == 99_999


def dense_askers(folder, kind):
    graphs = [
        random_graph(8, num_edges, kind, "real", seed) for num_edges in (25, 60, 150) for seed in range(3)
    ]
    # Two cliques that share two nodes: the smallest cut is not around any one node.
    overlapping = nx.compose(nx.complete_graph(5), nx.complete_graph(range(3, 8)))
    shapes = [overlapping, nx.complete_graph(4), nx.path_graph(2), nx.empty_graph(1), nx.cycle_graph(6)]
    graphs += [from_networkx(shape if kind == "undirected" else shape.to_directed()) for shape in shapes]
    return [Asker(folder, TOOL, graph) for graph in graphs]


def splits(graph, nodes=(), edges=()):
    rest = nx.restricted_view(graph, nodes, edges).to_directed()
    return len(rest) < 2 or not nx.is_strongly_connected(rest)


@pytest.mark.parametrize("kind", STORAGE)
def test_the_smallest_cuts_split_the_graph(tmp_path, kind):
    for ask in dense_askers(tmp_path, kind):
        graph = ask.oracle(rule="sum", loops=False)
        subsets = (nodes for size in range(len(graph)) for nodes in itertools.combinations(graph, size))
        fewest = len(next(nodes for nodes in subsets if splits(graph, nodes)))
        assert ask.value("node_connectivity") == len(ask.nodes("minimum_node_cut")) == fewest
        assert splits(graph, ask.nodes("minimum_node_cut"))
        pairs = itertools.permutations(graph, 2)
        fewest = min((nx.edge_connectivity(graph, *pair) for pair in pairs if 0 in pair), default=0)
        assert ask.value("edge_connectivity", parallel_edges="simple") == fewest
        assert splits(graph, edges=ask.edges("minimum_edge_cut"))


@pytest.mark.parametrize("kind", STORAGE)
def test_cuts_between_two_nodes(tmp_path, kind):
    for ask in dense_askers(tmp_path, kind) + askers(tmp_path, TOOL, kind):
        graph = ask.oracle()
        for source, target in (
            [(len(graph) - 1, 0), (len(graph) // 2, len(graph) - 1)] if len(graph) > 2 else ()
        ):
            ends, fewest = {"source": source, "target": target}, nx.node_connectivity(graph, source, target)
            assert ask.value("node_connectivity", **ends) == fewest
            if graph.has_edge(source, target):
                assert ask.refusal("minimum_node_cut", **ends).code == "UNSUPPORTED_GRAPH"
            else:
                nodes = ask.nodes("minimum_node_cut", **ends)
                assert len(set(nodes)) == fewest
                assert not nx.has_path(nx.restricted_view(graph, nodes, []), source, target)
            fewest = nx.edge_connectivity(graph, source, target)
            assert ask.value("edge_connectivity", parallel_edges="simple", **ends) == fewest
            rest = nx.restricted_view(graph, [], ask.edges("minimum_edge_cut", **ends))
            assert not nx.has_path(rest, source, target)


def test_each_parallel_edge_must_be_cut(tmp_path):
    ask = Asker(tmp_path, TOOL, graph_of(2, [0, 0, 0], [1, 1, 1], [2, 5, -1], "undirected"))
    assert ask.tuples("minimum_edge_cut", "edges", source="0", target="1") == [(3,)]
    assert ask.value("edge_connectivity") == 3
    assert ask.refusal("edge_connectivity", source="0").code == "INVALID_ARGUMENT"
