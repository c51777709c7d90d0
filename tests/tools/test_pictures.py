"""visualize_subgraph: what is drawn, where, and in which colours."""

import xml.etree.ElementTree as ET
from itertools import combinations

import networkx as nx
import numpy as np
import orjson
import pytest
from scipy.spatial.distance import pdist

from graph_kernels.drawing.markup import svg, text
from graph_kernels.drawing.picture import as_png
from graph_kernels.errors import CodedError
from tests.support.graphs import graph_of
from tests.support.tools import Bench

SVG = "{http://www.w3.org/2000/svg}"


def bench_of(folder, graph):
    graph = nx.convert_node_labels_to_integers(graph)
    edges = np.array(graph.edges(), int).reshape(-1, 2).T
    return Bench(folder, graph_of(len(graph), *edges, None, "undirected"))


def drawn(bench, **arguments):
    reply = bench.call("visualize_subgraph", format="json", **arguments)
    data = orjson.loads(bench.artifact_path(reply["artifact_id"]).read_bytes())
    return reply, {node["node"]: node for node in data["nodes"]}, data["edges"]


def places(nodes):
    return np.array([[nodes[str(node)][axis] for axis in "xy"] for node in range(len(nodes))])


@pytest.mark.parametrize(
    "graph",
    [nx.karate_club_graph(), nx.les_miserables_graph(), nx.grid_2d_graph(12, 12), nx.balanced_tree(3, 4)],
)
def test_distances_in_the_picture_follow_those_in_the_graph_and_no_nodes_overlap(tmp_path, graph):
    _, nodes, edges = drawn(bench_of(tmp_path, graph))
    assert (len(nodes), len(edges)) == (len(graph), graph.number_of_edges())
    hops = nx.floyd_warshall_numpy(graph, weight=None)[np.triu_indices(len(graph), 1)]
    distances = pdist(places(nodes))
    assert np.corrcoef(hops, distances)[0, 1] > 0.65
    sizes = [nodes[str(node)]["size"] for node in range(len(graph))]
    assert (distances > [first + second for first, second in combinations(sizes, 2)]).all()
    assert drawn(bench_of(tmp_path, graph))[1] == nodes


def test_components_lie_apart(tmp_path):
    pieces = [nx.cycle_graph(30), nx.star_graph(9), *map(nx.path_graph, [1, 1, 2, 2, 3, 4, 5])]
    graph = nx.disjoint_union_all(pieces)
    points = places(drawn(bench_of(tmp_path, graph))[1])
    boxes = [
        (points[list(part)].min(0), points[list(part)].max(0)) for part in nx.connected_components(graph)
    ]
    for (low, high), (other_low, other_high) in combinations(boxes, 2):
        assert (high < other_low).any() or (other_high < low).any()


@pytest.mark.parametrize(
    "graph", [nx.empty_graph(0), nx.empty_graph(1), nx.Graph([(0, 0)]), nx.complete_graph(20)]
)
def test_degenerate_graphs_draw(tmp_path, graph):
    bench = bench_of(tmp_path, graph)
    reply = bench.call("visualize_subgraph", color_by="degree")
    assert bench.artifact_path(reply["artifact_id"]).read_bytes().startswith(b"\x89PNG")
    assert len(reply["nodes"]) == len(graph)
    assert all(0 <= node["x"] <= 1200 and 0 <= node["y"] <= 900 for node in reply["nodes"])


def test_colours_sizes_and_the_legend_follow_the_results(tmp_path):
    bench = bench_of(tmp_path, nx.karate_club_graph())
    groups, scores = bench.call("community_detection"), bench.call("node_centrality", method="pagerank")
    reply, nodes, _ = drawn(bench, color_by=groups["result_id"], size_by=scores["result_id"])
    keys = {key["label"]: key for key in reply["legend"]["keys"]}
    assert len({key["color"] for key in keys.values()}) == groups["num_communities"]
    assert sum(key["count"] for key in keys.values()) == 34
    assert all(
        nodes[row["node"]]["color"] == keys[str(row["community"])]["color"] for row in bench.table(groups)
    )
    sizes = [nodes[row["node"]]["size"] for row in bench.table(scores)]
    assert sizes == sorted(sizes, reverse=True)
    assert sizes[0] > 2 * sizes[-1]

    bench.call("edit_graph", remove_nodes=["0"], add_nodes=[{"node": "new"}])
    reply, later, _ = drawn(bench, color_by=f"{scores['result_id']}.value")
    assert later["33"]["color"] == reply["legend"]["keys"][-1]["color"] != later["new"]["color"]
    assert "33 of 34 nodes had a row" in reply["evidence"]["notes"][-1]


def test_a_large_graph_shows_a_part_and_says_which(tmp_path):
    graph = nx.barabasi_albert_graph(2000, 4, seed=1)
    bench = bench_of(tmp_path, graph)
    reply, nodes, edges = drawn(bench, max_nodes=100, highlights=["1999"])
    assert reply["evidence"]["scope"] == "the 100 of 2,000 nodes with the most edges"
    assert nodes.pop("1999")["highlighted"]
    assert sorted(graph.degree[int(node)] for node in nodes) == sorted(dict(graph.degree).values())[-99:]
    assert len(edges) == graph.subgraph([1999, *map(int, nodes)]).number_of_edges()
    assert set(drawn(bench, nodes=["1999"], hops=2)[1]) == set(map(str, nx.ego_graph(graph, 1999, 2)))

    default = bench.call("visualize_subgraph")
    assert (default["num_nodes"], default["truncated"]) == (800, True)
    assert len(orjson.dumps(default)) < 8000
    assert len(bench.call("visualize_subgraph", max_nodes=300, format="svg")["nodes"]) == 300

    _, _, edges = drawn(bench_of(tmp_path, nx.grid_2d_graph(150, 150)), max_nodes=100)
    assert len(edges) > 150


def test_names_stay_text(tmp_path):
    bench, names = Bench(tmp_path), ["</text><script>", 'a"&amp;', "北京", "bell\x07"]
    triples = [{"source": names[0], "relation": "r", "target": name} for name in names[1:]]
    bench.call("load_graph_from_triples", triples=triples)
    root = ET.parse(bench.artifact_path(bench.call("visualize_subgraph", format="svg")["artifact_id"]))
    assert {element.tag for element in root.iter()} == {
        SVG + tag for tag in ("svg", "rect", "g", "path", "circle", "title", "text")
    }
    assert {*names[:3], "bell "} <= {element.text for element in root.iter(f"{SVG}text")}


@pytest.mark.parametrize("letters", ["北京", "서울", "あア", "жщ", "بس", "אש", "कम", "กม"])
def test_other_scripts_are_not_drawn_as_empty_boxes(letters):
    first, second = (as_png(svg(40, 40, "", [text(5, 30, letter, 24)])) for letter in letters)
    assert first != second


@pytest.mark.parametrize(
    ("arguments", "code", "hint"),
    [
        ({"color_by": "colour"}, "INVALID_ARGUMENT", "degree"),
        ({"size_by": "team"}, "INVALID_ARGUMENT", "needs numbers"),
        ({"color_by": "res_" + "0" * 24}, "RESULT_NOT_FOUND", "res_"),
        ({"highlights": ["00"]}, "NODE_NOT_FOUND", "'0'"),
    ],
)
def test_bad_arguments_are_explained(tmp_path, arguments, code, hint):
    bench = bench_of(tmp_path, nx.path_graph(3))
    bench.call("edit_graph", add_nodes=[{"node": "new", "properties": {"team": "red"}}])
    with pytest.raises(CodedError, match=hint) as refusal:
        bench.call("visualize_subgraph", **arguments)
    assert refusal.value.code == code
