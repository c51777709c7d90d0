import datetime
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

from graph_kernels.errors import CodedError
from graph_kernels.graph.container import Graph
from tests.support.graphs import STORAGE, graph_of, path_graph
from tests.support.property_graphs import active_graph, edge_rows, node_rows, property_graph
from tests.support.tools import Bench


def changes(bench, **arguments):
    rows = bench.table(bench.call("diff_graph_versions", **arguments))
    return sorted((tuple(value for value in row.values() if value is not None) for row in rows), key=str)


@pytest.mark.parametrize("kind", STORAGE)
def test_an_edit_changes_only_what_it_names_and_the_diff_finds_it(tmp_path, kind):
    graph = property_graph(kind)
    bench = Bench(tmp_path, graph)
    kept = [row for row in edge_rows(graph) if "0" not in (row["source"], row["target"])]
    removed, updated, *rest = kept
    reply = bench.call(
        "edit_graph",
        remove_nodes=[0],
        remove_edges=[{"edge_id": removed["edge_id"]}],
        add_nodes=[{"node": "new", "type": "robot", "properties": {"age": 3}}],
        add_edges=[{"source": "new", "target": "newer", "weight": 2.5, "type": "built"}],
        update_edges=[{"edge_id": updated["edge_id"], "weight": 7, "properties": {"amount": None}}],
    )
    added = {"edge_id": graph.num_edges, "source": "new", "target": "newer", "weight": 2.5, "type": "built"}
    after = active_graph(bench)
    assert edge_rows(after) == [
        {**updated, "weight": 7, "amount": None},
        *rest,
        dict.fromkeys(updated) | added,
    ]
    assert node_rows(after) == [
        *node_rows(graph)[1:],
        {"node": "new", "type": "robot", "age": 3},
        {"node": "newer", "type": None, "age": None},
    ]
    counts = {
        "nodes_added": 2,
        "nodes_removed": 1,
        "edges_added": 1,
        "edges_removed": graph.num_edges - len(kept) + 1,
    }
    assert reply.items() >= {**counts, "graph_version": 2, "first_new_edge_id": graph.num_edges}.items()
    diff = bench.call("diff_graph_versions")
    assert diff.items() >= {**counts, "nodes_changed": 0, "edges_changed": 1, "identical": False}.items()
    assert {row["field"] for row in bench.table(diff)} == {None, "weight", "amount"}
    assert bench.call("diff_graph_versions", base_version=2)["identical"]


def test_a_removed_edges_id_is_not_given_again(tmp_path):
    bench = Bench(tmp_path, path_graph(4))
    bench.call("edit_graph", remove_edges=[{"source": 2, "target": 3}])
    assert bench.call("edit_graph", add_edges=[{"source": 2, "target": 3}])["first_new_edge_id"] == 3
    bench.call("subgraph_extraction", method="node_subset", nodes=[0])
    bench.call("load_graph", edge_text="a b", append=True)
    assert active_graph(bench).ids_of_edges().tolist() == [4]


def test_an_edit_that_breaks_the_mirrors_leaves_a_directed_graph(tmp_path):
    bench = Bench(tmp_path, graph_of(2, [0], [1], kind="symmetric"))
    assert bench.call("edit_graph", remove_edges=[{"source": 1, "target": 0}])["semantic_type"] == "directed"
    assert bench.call("graph_connectivity", method="strong")["value"] == 2


def test_a_graph_can_be_built_from_nothing(tmp_path):
    bench = Bench(tmp_path, Graph.empty())
    edges = [{"source": "a", "target": "b", "properties": {"tags": ["x"]}}, {"source": "a", "target": "b"}]
    bench.call("edit_graph", add_edges=edges)
    bench.call("edit_graph", update_edges=[{"edge_id": 1, "weight": 5, "properties": {"tags": ["x", None]}}])
    assert [(row["weight"], row["tags"]) for row in edge_rows(active_graph(bench))] == [
        (1, ["x"]),
        (5, ["x", None]),
    ]
    assert ("changed", "edge", 1, "a", "b", "tags", "x, null") in changes(bench)


def test_values_take_the_type_of_their_property(tmp_path):
    properties = {
        "born": pa.array([None, None], pa.date32()),
        "seen": pa.array([None, None], pa.timestamp("us", "UTC")),
        "owed": pa.array([None, None], pa.decimal128(38, 2)),
        "size": pa.array([1, 2]),
    }
    bench = Bench(tmp_path, replace(path_graph(2), node_properties=properties))
    given = {"born": "2024-05-31", "seen": "2024-05-31T02:00:00+02:00", "owed": 1.1, "size": 0.5}
    bench.call("edit_graph", add_nodes=[{"node": 0, "properties": given}])
    seen = datetime.datetime(2024, 5, 31, tzinfo=datetime.UTC)
    expected = {"node": "0", "born": seen.date(), "seen": seen, "owed": Decimal("1.10"), "size": 0.5}
    assert node_rows(active_graph(bench))[0] == expected
    assert bench.call("diff_graph_versions")["nodes_changed"] == 1


def test_results_become_properties(tmp_path):
    bench = Bench(tmp_path, property_graph())
    ranks = bench.call("node_centrality", node_types=["firm"])
    doubled = bench.call("query_graph", sql="SELECT edge_id, 2 * amount AS twice FROM edges")
    bench.call(
        "edit_graph", remove_nodes=[1], write_result={"result_id": ranks["result_id"], "property": "rank"}
    )
    scores = {row["node"]: row["value"] for row in bench.table(ranks)}
    assert all(row["rank"] == scores.get(row["node"]) for row in node_rows(active_graph(bench)))
    written = {"result_id": doubled["result_id"], "property": "twice"}
    bench.call("edit_graph", write_result=written, remove_edge_properties=["fee"])
    assert all(row["twice"] == 2 * row["amount"] for row in edge_rows(active_graph(bench)))
    diff = bench.call("diff_graph_versions", base_version=1)
    assert [diff["node_properties_added"], diff["edge_properties_removed"]] == [["rank"], ["fee"]]
    bench.call("load_graph", edge_text="a b")
    with pytest.raises(CodedError, match="unrelated"):
        bench.call("edit_graph", write_result=written)


def test_what_learning_needs_follows_the_nodes(tmp_path):
    features = pa.FixedSizeListArray.from_arrays(np.arange(6, dtype=np.float32), 2)
    splits = {"train_idx": pa.array([0, 2]), "test_edge": pa.FixedSizeListArray.from_arrays([0, 1], 2)}
    bench = Bench(tmp_path, replace(path_graph(3), node_data={"features": features}, splits=splits))
    reply = bench.call("edit_graph", remove_nodes=[0], add_nodes=[{"node": "new"}])
    graph = active_graph(bench)
    assert graph.node_data["features"].to_pylist() == [[2, 3], [4, 5], None]
    assert {name: split.to_pylist() for name, split in graph.splits.items()} == {"train_idx": [1]}
    assert "'test_edge'" in reply["evidence"]["notes"][0]
    assert bench.call("diff_graph_versions")["nodes_changed"] == 0


def test_separate_loads_are_compared_by_content(tmp_path):
    bench = Bench(tmp_path)
    bench.call("load_graph", edge_text="a b 1\na b 2\nb c 3\nc d 4", directed=True)
    bench.call("load_graph", edge_text="b c 3\na b 2\na b 9\ne c 4", directed=True)
    assert changes(bench) == [
        ("added", "edge", 3, "e", "c"),
        ("added", "node", "e"),
        ("changed", "edge", 2, "a", "b", "weight", "1", "9"),
        ("removed", "edge", 3, "c", "d"),
        ("removed", "node", "d"),
    ]
    bench.call("load_graph", edge_text="c b 3\nb a 2\na b 9\nc e 4", directed=False)
    diff = bench.call("diff_graph_versions")
    assert (diff["total"], diff["direction_changed"], diff["identical"]) == (0, True, False)
    bench.call("clear_graph")
    assert bench.call("diff_graph_versions")["edges_removed"] == 4
    assert bench.call("diff_graph_versions", base_version=4, graph_version=1)["edges_added"] == 4


def test_two_branches_may_give_one_id_to_different_edges(tmp_path):
    bench = Bench(tmp_path, path_graph(3))
    bench.call("edit_graph", add_edges=[{"source": 0, "target": 2}])
    bench.call("undo_graph")
    bench.call("edit_graph", add_edges=[{"source": 2, "target": 0}])
    assert changes(bench, base_version=2) == [
        ("added", "edge", 2, "2", "0"),
        ("removed", "edge", 2, "0", "2"),
    ]


def _nodes(name, *values):
    return {"add_nodes": [{"node": node, "properties": {name: value}} for node, value in enumerate(values)]}


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ({}, "INVALID_ARGUMENT"),
        ({"remove_nodes": ["nobody"]}, "NODE_NOT_FOUND"),
        ({"remove_edges": [{"edge_id": 999}]}, "EDGE_NOT_FOUND"),
        ({"remove_edges": [{"edge_id": 1}], "update_edges": [{"edge_id": 1}]}, "EDGE_NOT_FOUND"),
        ({"remove_node_properties": ["height"]}, "INVALID_ARGUMENT"),
        ({"add_nodes": [{"node": ""}]}, "INVALID_ARGUMENT"),
        ({"add_edges": [{"source": 0, "target": 1, "weight": True}]}, "INVALID_ARGUMENT"),
        (_nodes("age", "old"), "INVALID_ARGUMENT"),
        (_nodes("age", 2**62, 0.5), "INVALID_ARGUMENT"),
        (_nodes("age", True), "INVALID_ARGUMENT"),
        (_nodes("x", 1.5, True), "INVALID_ARGUMENT"),
        (_nodes("x", ["a"], "b"), "INVALID_ARGUMENT"),
        (_nodes("x", 10**30), "INVALID_ARGUMENT"),
        ({"write_result": {"result_id": "res_0", "property": "x"}}, "RESULT_NOT_FOUND"),
    ],
)
def test_a_bad_edit_is_refused(tmp_path, arguments, code):
    with pytest.raises(CodedError) as refused:
        Bench(tmp_path, property_graph()).call("edit_graph", **arguments)
    assert refused.value.code == code
