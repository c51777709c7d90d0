from contextlib import suppress

import networkx as nx
import pytest

from graph_kernels.errors import CodedError
from graph_kernels.graph import filters
from graph_kernels.graph.container import Graph
from runtime.replies import parse
from runtime.sessions.graphs import OpenGraphs
from runtime.tools.analysis import AnalysisArguments
from runtime.tools.catalog import CATALOG
from tests.support.graphs import STORAGE, graph_of
from tests.support.property_graphs import edge_rows, node_rows, property_graph
from tests.support.tools import Bench

FILTERS = [
    ({"node_types": ["person"]}, lambda node: node["type"] == "person", bool),
    ({"edge_types": ["pays", "owns"]}, bool, lambda edge: edge["type"] != "knows"),
    ({"node_where": "age >= 20 -- adults"}, lambda node: (node["age"] or 0) >= 20, bool),
    ({"edge_where": "source < target"}, bool, lambda edge: edge["source"] < edge["target"]),
    ({"node_where": "false"}, lambda node: False, bool),
    (
        {"node_types": ["firm"], "node_where": "node <> '0'", "edge_where": "fee < 0.9 OR type = 'pays'"},
        lambda node: node["type"] == "firm" and node["node"] != "0",
        lambda edge: (edge["fee"] or 1) < 0.9 or edge["type"] == "pays",
    ),
]


def oracle(graph, keeps_node=bool, keeps_edge=bool):
    result = nx.MultiDiGraph() if graph.is_directed else nx.MultiGraph()
    result.add_nodes_from(row["node"] for row in node_rows(graph) if keeps_node(row))
    for row in filter(keeps_edge, edge_rows(graph)):
        if row["source"] in result and row["target"] in result:
            result.add_edge(row["source"], row["target"], **row)
    return result


def scores(bench, reply):
    return {row["node"]: row["value"] for row in bench.table(reply)}


@pytest.mark.parametrize("kind", STORAGE)
@pytest.mark.parametrize(("arguments", "keeps_node", "keeps_edge"), FILTERS)
def test_an_analysis_sees_only_what_passes(tmp_path, kind, arguments, keeps_node, keeps_edge):
    graph = property_graph(kind)
    bench, expected = Bench(tmp_path, graph), oracle(graph, keeps_node, keeps_edge)
    reply = bench.call("node_centrality", **arguments)
    assert scores(bench, reply) == pytest.approx(nx.pagerank(expected, tol=1e-12, max_iter=999), abs=1e-5)
    assert reply["rows"] == bench.table(reply)[:20]
    assert reply["evidence"]["scope"].startswith(f"{len(expected)} of 40 nodes and {expected.size()} of")
    assert all(name in reply["evidence"]["scope"] for name in arguments)
    for source in list(expected)[:1]:
        reply = bench.call("shortest_path", source=source, weight_property="amount", **arguments)
        assert scores(bench, reply) == nx.shortest_path_length(expected, source, weight="amount")


def test_a_filter_that_breaks_the_mirrors_leaves_a_directed_graph(tmp_path):
    bench = Bench(tmp_path, graph_of(3, [0, 1], [1, 2], kind="symmetric"))
    reply = bench.call("shortest_path", source="2", direction="in", edge_where="source < target")
    assert scores(bench, reply) == {"2": 0, "1": 1, "0": 2}


def test_naming_a_weight_property_turns_weights_on(tmp_path):
    graph = property_graph()
    bench = Bench(tmp_path, graph)
    reply = bench.call("node_centrality", method="degree", weight_property="amount")
    expected = {node: total / 39 for node, total in oracle(graph).degree(weight="amount")}
    assert scores(bench, reply) == pytest.approx(expected)
    assert "The property 'amount' gave the weights." in reply["evidence"]["notes"]
    assert bench.call("node_centrality", weight_property="fee", edge_where="isfinite(fee)")["total"] == 40


def test_a_condition_may_read_a_result(tmp_path):
    bench = Bench(tmp_path, property_graph())
    best = bench.call("node_centrality")
    condition = f"node IN (SELECT node FROM {best['result_id']} ORDER BY value DESC LIMIT 5)"
    reply = bench.call("node_centrality", node_where=condition)
    assert scores(bench, reply).keys() == {row["node"] for row in best["rows"][:5]}


def test_a_selection_is_made_once_and_few_are_kept(tmp_path, monkeypatch):
    bench = Bench(tmp_path, property_graph())
    for age in range(18):
        first = bench.call("node_centrality", node_where=f"age > {age}")
    assert len(list(tmp_path.glob("**/nested/*"))) == 16
    # As another worker would find it.
    bench.graphs = OpenGraphs(bench.graphs.blobs, may_build=True)
    monkeypatch.delattr(filters, "selection")
    assert bench.call("node_centrality", node_where="age > 17")["rows"] == first["rows"]


def test_an_empty_graph_can_be_filtered(tmp_path):
    assert Bench(tmp_path, Graph.empty()).call("node_centrality", edge_where="source = 'a'")["total"] == 0


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        ({"node_types": ["robot"]}, "INVALID_ARGUMENT", "'person'"),
        ({"edge_where": "amont > 1"}, "INVALID_SQL", "amount"),
        ({"edge_where": "true) OR (true"}, "INVALID_SQL", "syntax"),
        ({"edge_where": "true UNION SELECT 999"}, "INVALID_SQL", "syntax"),
        ({"edge_where": "random() < 0.5"}, "SQL_NOT_ALLOWED", "chance"),
        ({"edge_where": "year(current_date) > amount"}, "SQL_NOT_ALLOWED", "clock"),
        ({"edge_where": "EXISTS (FROM duckdb_settings())"}, "SQL_NOT_ALLOWED", "table functions"),
        ({"node_where": "node <> '0'"}, "NODE_NOT_FOUND", "leaves out '0'"),
        ({"weight_property": "fee"}, "INVALID_WEIGHT", "missing"),
        ({"weight_property": "flagged"}, "INVALID_WEIGHT", "boolean"),
        ({"weight_property": "price"}, "INVALID_ARGUMENT", "'amount'"),
    ],
)
def test_a_bad_filter_is_refused_with_its_cause(tmp_path, arguments, code, words):
    with pytest.raises(CodedError, match=words) as refused:
        Bench(tmp_path, property_graph()).call("shortest_path", source="0", **arguments)
    assert refused.value.code == code


def _outcome(bench, tool, arguments):
    try:
        reply = bench.call(tool.name, **arguments)
    except CodedError as error:
        return error.code
    return bench.table(reply), reply.get("value")


def _one_call_of_each_method(tool):
    """With the fewest of the usual arguments that it accepts. A method that needs others is left out."""
    usual = [{}, {"source": "1"}, {"node": "1"}, {"source": "1", "target": "3"}, {"k": 2}]
    for method in tool.input_schema["properties"].get("method", {}).get("enum", [None]):
        for arguments in usual:
            arguments = arguments | ({"method": method} if method else {})
            with suppress(CodedError):
                parse(tool.arguments, arguments)
                yield arguments
                break


@pytest.mark.parametrize("edge_where", ["amount > 30", "source < target"])
def test_every_method_answers_a_filter_as_it_does_the_extracted_graph(tmp_path, edge_where):
    graph = property_graph(num_nodes=10, num_edges=50)
    narrowing = {"node_where": "node NOT IN ('0', '2')", "edge_where": edge_where}
    whole, part = Bench(tmp_path, graph), Bench(tmp_path, graph)
    part.call("subgraph_extraction", method="filter", **narrowing)
    for tool in CATALOG.values():
        if issubclass(tool.arguments, AnalysisArguments) and not tool.writes:
            for arguments in _one_call_of_each_method(tool):
                expected = _outcome(part, tool, arguments)
                assert _outcome(whole, tool, arguments | narrowing) == expected, (tool.name, arguments)
