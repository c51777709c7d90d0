"""The six edits, previewed and committed."""

import pytest

from tests.support.tables import construct, edges, refusal, select

FILES = {
    "users.csv": "id,city,likes\n1,Oslo,2\n2,Oslo,9\n3,,",
    "items.csv": "id,city\n1,Rome\n2,Oslo",
    "sales.csv": "id,user_id,item_id,price\n1,1,2,5\n2,1,2,7\n3,2,,9",
}
BUYERS = [(0, "sales:1", "users:1"), (1, "sales:2", "users:1"), (2, "sales:3", "users:2")]
GOODS = [(3, "sales:1", "items:2"), (4, "sales:2", "items:2")]


@pytest.fixture
def dataset(bench):
    return {"dataset_id": construct(bench, FILES, foreign_keys={"users.likes": None})["dataset_id"]}


def commit(bench, dataset, *operations, base=1):
    arguments = {"base_revision": base, "operations": list(operations), **dataset}
    preview = bench.call("preview_graph_optimization", **arguments)
    committed = bench.call("commit_graph_optimization", **arguments)
    assert committed == preview | {"revision": base + 1}
    assert bench.call("load_constructed_graph", **dataset)["num_edges"] == preview["num_edges"]
    return committed


@pytest.mark.parametrize(
    ("operation", "expected"),
    [
        (
            {"op": "collapse_node", "node_type": "sales"},
            [(5, "users:1", "items:2"), (6, "users:1", "items:2")],
        ),
        (
            {
                "op": "collapse_node",
                "node_type": "sales",
                "source_edge_type": "sales.item_id",
                "target_edge_type": "sales.user_id",
            },
            [(5, "items:2", "users:1"), (6, "items:2", "users:1")],
        ),
        (
            {
                "op": "node_property_to_edge",
                "node_type": "users",
                "property": "likes",
                "target_type": "items",
            },
            [*BUYERS, *GOODS, (5, "users:1", "items:2")],
        ),
        (
            {
                "op": "node_property_to_edge",
                "node_type": "users",
                "property": "city",
                "target_type": "items",
                "target_property": "city",
            },
            [*BUYERS, *GOODS, (5, "users:1", "items:2"), (6, "users:2", "items:2")],
        ),
        (
            {"op": "extract_property_node", "node_type": "users", "property": "city"},
            [*BUYERS, *GOODS, (5, "users:1", "city:Oslo"), (6, "users:2", "city:Oslo")],
        ),
        ({"op": "delete", "node_type": "users"}, GOODS),
        ({"op": "delete", "edge_type": "sales.user_id"}, GOODS),
        ({"op": "delete", "nodes": ["sales:2"]}, [BUYERS[0], BUYERS[2], GOODS[0]]),
        ({"op": "delete", "edge_ids": [0, 1, 4]}, [BUYERS[2], GOODS[0]]),
        (
            {"op": "reverse_edges", "edge_type": "sales.item_id"},
            [*BUYERS, (3, "items:2", "sales:1"), (4, "items:2", "sales:2")],
        ),
    ],
)
def test_edges_that_stay_keep_their_ids(bench, dataset, operation, expected):
    commit(bench, dataset, operation)
    assert edges(bench, "edge_id, source, target") == expected


def test_properties_and_types_follow_the_edits(bench, dataset):
    committed = commit(
        bench,
        dataset,
        *(
            {
                "op": "extract_property_node",
                "node_type": kind,
                "property": "city",
                "target_type": "City",
                "new_type": "in",
            }
            for kind in ("users", "items")
        ),
        {"op": "collapse_node", "node_type": "sales", "new_type": "bought"},
        {"op": "node_property_to_edge", "node_type": "users", "property": "likes", "edge_type": "bought"},
        {"op": "delete", "node_type": "users", "property": "city"},
        {"op": "rename_type", "node_type": "items", "new_type": "Product"},
        {"op": "rename_type", "edge_type": "bought", "new_type": "paid"},
    )
    assert committed["steps"][2]["note"].startswith("Dropped: 1 nodes that lack an end, and 1 other edges")
    assert committed["node_types"] == {"users": 3, "Product": 2, "City": 2}
    assert select(bench, "SELECT node FROM nodes WHERE city = 'Oslo'") == [("items:2",), ("City:Oslo",)]
    assert edges(bench, "type, price, likes")[3:] == [("in", None, None), ("paid", 5, 2), ("paid", 7, 2)]
    shown = bench.call("get_constructed_graph", node="users:1", edge_type="paid", **dataset)["rows"]
    assert [(row["edge_id"], row["properties"]["price"]) for row in shown] == [(9, 5), (10, 7)]


def test_a_commit_is_all_or_nothing_and_every_revision_is_kept(bench, dataset):
    first = {"op": "delete", "edge_ids": [4]}
    failing = {"base_revision": 1, "operations": [first, first], **dataset}
    assert refusal(bench.call, "commit_graph_optimization", **failing).message.startswith("Operation 2")
    commit(bench, dataset, first)
    for name in ("preview_graph_optimization", "commit_graph_optimization"):
        assert refusal(bench.call, name, **failing).code == "REVISION_CONFLICT"
    commit(bench, dataset, {"op": "extract_property_node", "node_type": "items", "property": "city"}, base=2)
    assert [edge_id for (edge_id,) in edges(bench, "edge_id")] == [0, 1, 2, 3, 5, 6]
    later = bench.another_session()
    assert [
        row["num_edges"] for row in later.call("get_graph_construction_status", **dataset)["revisions"]
    ] == [6, 4, 5]
    later.call("load_constructed_graph", revision=1, **dataset)
    assert edges(later, "edge_id, source, target") == BUYERS + GOODS


@pytest.mark.parametrize(
    ("operation", "cause"),
    [
        ({"op": "delete"}, "delete takes node_type"),
        ({"op": "delete", "node_type": "users", "edge_type": "sales.user_id"}, "delete takes"),
        ({"op": "delete", "node_type": "nobody"}, "'users', 'items', 'sales'"),
        ({"op": "collapse_node", "node_type": "users"}, "Give source_edge_type"),
        (
            {
                "op": "collapse_node",
                "node_type": "users",
                "source_edge_type": "sales.user_id",
                "target_edge_type": "sales.item_id",
            },
            "several edges",
        ),
        ({"op": "extract_property_node", "node_type": "users", "property": "price"}, "No node of type"),
        (
            {
                "op": "node_property_to_edge",
                "node_type": "items",
                "property": "city",
                "target_type": "users",
                "target_property": "city",
            },
            "several nodes",
        ),
    ],
)
def test_an_edit_that_makes_no_sense_is_refused(bench, dataset, operation, cause):
    assert cause in refusal(commit, bench, dataset, operation).message


def test_a_graph_can_be_emptied(bench, dataset):
    deletions = [{"op": "delete", "node_type": kind} for kind in ("users", "items", "sales")]
    assert commit(bench, dataset, *deletions)["num_nodes"] == 0
