"""No default reply exceeds 8 KB, whatever the graph."""

from dataclasses import replace

import numpy as np
import orjson
import pyarrow as pa
import pytest

from graph_kernels.errors import CodedError
from tests.support.every_method import UNSUITABLE, every_method
from tests.support.graphs import graph_of
from tests.support.scale import SCALE
from tests.support.tools import Bench

# The first and the last few nodes get these names. JSON spells a control character in six bytes.
NAMES = {"short": "{}", "long": "{:é>110}", "huge": "{:\x01>20000}"}
NAMED = 60


def fan(num_leaves, spelling, shape):
    """A hub, whose leaves form a path. In the directed shape the last leads back to the hub."""
    leaves = np.arange(1, num_leaves + 1)
    edges = np.array([np.append(leaves * 0, leaves[:-1]), np.append(leaves, leaves[1:])])
    if shape == "directed":
        edges[:, num_leaves - 1] = num_leaves, 0
    random = np.random.default_rng(0)
    kind = "undirected" if shape == "undirected" else "directed"
    graph = graph_of(num_leaves + 1, *edges, random.uniform(1, 100, edges.shape[1]), kind)
    names = [spelling.format(n) if min(n, num_leaves - n) < NAMED else str(n) for n in range(num_leaves + 1)]
    words = pa.array([spelling.format(word) for word in range(NAMED)], pa.large_string())

    def described(count):
        column = pa.DictionaryArray.from_arrays(np.arange(count, dtype="i4") % NAMED, words)
        return {"type": column}, {word: pa.array(np.zeros(count, "i8")) for word in words[:30].to_pylist()}

    (node_data, node_properties), (edge_data, edge_properties) = map(described, (len(names), graph.num_edges))
    groups, scores = pa.array(np.arange(len(names)) % NAMED), pa.array(random.random(len(names)))
    return replace(
        graph,
        names=pa.array(names, pa.large_string()),
        node_data=node_data,
        edge_data=edge_data,
        node_properties={**node_properties, "group": groups, "score": scores},
        edge_properties=edge_properties,
    )


def other_calls(hub, middle, last):
    pair, ends = {"source": hub, "target": last}, {"source": middle, "target": last}
    return [
        ("shortest_path", pair),
        ("shortest_path", {**ends, "k": 20}),
        ("path_analysis", {"method": "all_simple_paths", **ends}),
        ("connectivity_analysis", {"method": "minimum_node_cut", **ends}),
        ("link_prediction_score", {"source": middle}),
        ("node_similarity", {"source": middle}),
        ("find_cycles", {"node_where": f"node <> '{last}'", "edge_where": f"source <> '{last}'"}),
        ("get_graph_info", {}),
        ("get_node_info", {"node": hub}),
        ("get_neighbors", {"node": hub}),
        ("get_edge_info", pair),
        ("check_edge_exists", pair),
        ("query_graph", {"sql": "FROM nodes LIMIT 1000"}),
        ("query_graph", {"sql": "SELECT list(target) FROM edges"}),
        ("subgraph_extraction", {"method": "ego_graph", "node": hub, "show": "edges"}),
        ("edit_graph", {"remove_nodes": [hub]}),
        ("diff_graph_versions", {}),
        ("undo_graph", {}),
        ("to_undirected", {}),
        ("list_graph_versions", {}),
        ("load_graph_version", {"graph_version": 1}),
    ]


def reply_to(benches, tool, arguments):
    """From the first shape that the method accepts."""
    for bench in benches:
        try:
            return bench, bench.call(tool, **arguments)
        except CodedError as error:
            if error.code not in UNSUITABLE:
                return bench, {"success": False, "code": error.code, "error": error.message}
    raise AssertionError(f"{tool} {arguments.get('method')} took no shape")


@pytest.mark.parametrize(
    ("num_leaves", "spelling"),
    [*((NAMED, spelling) for spelling in NAMES), *[(1_000_000, "long")] * (SCALE > 1)],
)
def test_every_default_reply_is_small(tmp_path, num_leaves, spelling):
    shapes = ("undirected", "directed", "acyclic")
    benches = [Bench(tmp_path, fan(num_leaves, NAMES[spelling], shape)) for shape in shapes]
    nodes = [NAMES[spelling].format(node) for node in (0, 1, num_leaves)]
    calls = [(tool, arguments) for tool, _, arguments in every_method(*nodes)] + other_calls(*nodes)
    sizes, refusals = {}, set()
    for tool, arguments in calls:
        bench, reply = reply_to(benches, tool, arguments)
        replies = [reply]
        if "result_id" in reply:
            replies.append(bench.call("get_result", result_id=reply["result_id"]))
        sizes[tool, *map(str, arguments.items())] = max(len(orjson.dumps(reply)) for reply in replies)
        refusals.add(reply.get("code"))
    assert {call[:2]: size for call, size in sizes.items() if size >= 8000} == {}
    assert refusals <= ({None} if num_leaves == NAMED else {None, "TOO_EXPENSIVE"})
    assert "NODE_NOT_FOUND" in str(missing := reply_to(benches, "get_node_info", {"node": nodes[0] + "?"})[1])
    assert len(orjson.dumps(missing)) < 8000
