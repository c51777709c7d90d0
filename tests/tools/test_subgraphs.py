import networkx as nx
import orjson
import pytest

from graph_kernels.errors import CodedError
from graph_kernels.graph.container import Graph
from graph_kernels.graph.projection import NEIGHBORS, SUCCESSORS, Projection
from runtime.replies import parse
from runtime.tools.catalog import CATALOG
from tests.support.graphs import STORAGE, in_rank_order, projected, random_graph, random_graphs
from tests.support.property_graphs import active_graph, edge_rows, node_rows, property_graph
from tests.support.tools import Bench


def extracted(bench, **arguments):
    reply = bench.call("subgraph_extraction", create_version=False, **arguments)
    return bench.table(reply)


def nodes_of(bench, **arguments):
    return {int(row["node"]) for row in extracted(bench, **arguments)}


def simple(graph, projection=NEIGHBORS):
    result = projected(graph, projection)
    result.remove_edges_from(list(nx.selfloop_edges(result)))
    return result


@pytest.mark.parametrize("kind", STORAGE)
def test_cores_and_components_agree_with_networkx(tmp_path, kind):
    for graph in random_graphs(kind, "none"):
        bench, expected = Bench(tmp_path, graph), simple(graph, SUCCESSORS)
        assert nodes_of(bench, method="k_core") == set(nx.k_core(expected))
        for k in (0, 2, 4):
            assert nodes_of(bench, method="k_core", k=k) == set(nx.k_core(expected, k))
            assert nodes_of(bench, method="k_corona", k=k) == set(nx.k_corona(expected, k))
        assert nodes_of(bench, method="k_core", treat_as_undirected=True) == set(nx.k_core(simple(graph)))
        weak, strong = (nodes_of(bench, method="largest_component", strong=strong) for strong in (0, 1))
        assert weak == max(nx.connected_components(simple(graph)), key=len)
        assert strong == in_rank_order(nx.strongly_connected_components(expected.to_directed()))[0]
        assert bench.manifest.active == 1


@pytest.mark.parametrize("kind", STORAGE)
def test_trusses_agree_with_networkx(tmp_path, monkeypatch, kind):
    if kind == "undirected":
        # Peeling alone must give the same.
        monkeypatch.setattr("graph_kernels.algorithms.truss._SHARE_WORTH_A_RECOUNT", 1)
    for graph in [
        *random_graphs(kind, "none"),
        *(random_graph(50, 900, kind, seed=seed) for seed in range(3)),
    ]:
        bench, whole = Bench(tmp_path, graph), simple(graph)
        for k in range(2, 13) if graph.num_nodes == 50 else (0, 3, 4):
            truss = nx.k_truss(whole, k)
            ends = zip(graph.sources.tolist(), graph.targets.tolist(), strict=True)
            expected = [edge for edge, pair in enumerate(ends) if truss.has_edge(*pair)]
            reply = bench.call(
                "subgraph_extraction", method="k_truss", k=k, show="edges", create_version=False
            )
            assert [row["edge_id"] for row in bench.table(reply)] == expected
            assert reply["num_nodes"] == len(truss)


@pytest.mark.parametrize("kind", STORAGE)
@pytest.mark.parametrize("direction", ["out", "in", "both"])
def test_ego_graphs_agree_with_networkx(tmp_path, kind, direction):
    for graph in random_graphs(kind, "zeros")[::2]:
        bench, whole = Bench(tmp_path, graph), projected(graph, Projection(direction, "min", weighted=True))
        ego = {"method": "ego_graph", "node": 0, "direction": direction}
        assert nodes_of(bench, **ego, radius=2) == set(nx.ego_graph(whole, 0, 2))
        assert nodes_of(bench, **ego, use_weight=True) == set(nx.ego_graph(whole, 0, distance="weight"))


@pytest.mark.parametrize("kind", STORAGE)
def test_a_version_keeps_ids_weights_and_properties(tmp_path, kind):
    graph = property_graph(kind)
    bench, names = Bench(tmp_path, graph), [str(node) for node in range(1, 30)]
    reply = bench.call(
        "subgraph_extraction",
        method="node_subset",
        nodes=names,
        edge_types=["pays"],
        node_where="node <> '0'",
        weight_property="amount",
    )
    edges = [row for row in edge_rows(graph) if row["type"] == "pays"]
    edges = [row for row in edges if row["source"] in names and row["target"] in names]
    assert edge_rows(active_graph(bench)) == edges
    assert node_rows(active_graph(bench)) == node_rows(graph)[1:30]
    assert (reply["graph_version"], reply["num_edges"], len(reply["rows"])) == (2, len(edges), 20)
    assert {row["node"] for row in bench.table(reply)} == set(names)
    assert bench.call("get_graph_info")["edge_types"] == {"pays": len(edges)}
    assert bench.call("undo_graph")["num_edges"] == graph.num_edges


@pytest.mark.parametrize("method", ["k_core", "k_truss", "k_corona", "largest_component", "filter"])
def test_an_empty_graph_has_empty_parts(tmp_path, method):
    k = {"k": 3} if method in ("k_truss", "k_corona") else {}
    assert Bench(tmp_path, Graph.empty()).call("subgraph_extraction", method=method, **k)["num_nodes"] == 0


def test_a_default_reply_is_small(tmp_path):
    bench = Bench(tmp_path, random_graph(2000, 9000))
    reply = bench.call("subgraph_extraction", method="node_subset", nodes=list(range(2000)), show="edges")
    assert len(orjson.dumps(reply)) < 8000


def test_without_a_version_it_is_a_read():
    tool = CATALOG["subgraph_extraction"]
    reading, writing = (
        tool.access(parse(tool.arguments, {"method": "k_core", "create_version": create}))
        for create in (False, True)
    )
    assert not reading.conflicts_with(reading)
    assert reading.conflicts_with(writing)


def test_a_missing_argument_is_named(tmp_path):
    with pytest.raises(CodedError, match="needs k"):
        Bench(tmp_path, property_graph()).call("subgraph_extraction", method="k_truss")
