import json
from pathlib import Path

import pytest

from tests.support.public_data import public_graph

CASES = sorted((Path(__file__).parents[1] / "cases").glob("*/expect.json"))


@pytest.mark.parametrize("case", CASES, ids=lambda path: path.parent.name)
def test_case(load, case):
    expected = json.loads(case.read_bytes())
    content = (case.parent / expected["file"]).read_bytes()
    graph, _ = load(content, expected["file"], **expected.get("load", {}))
    assert (graph.num_nodes, graph.num_edges) == (expected["nodes"], expected["edges"])
    assert set(expected["has_nodes"]) <= set(graph.names.to_pylist())


def test_wiki_vote(load):
    graph, reading = load(public_graph("wiki-Vote.txt").read_bytes())
    assert (graph.num_nodes, graph.num_edges, graph.semantic_type) == (7115, 103689, "directed")
    assert "declares" in reading.direction_reason


def test_umls_triples(load):
    graph, _ = load(public_graph("umls-train.txt").read_bytes())
    assert (graph.num_nodes, graph.num_edges, len(graph.edge_data["type"].dictionary)) == (135, 5216, 46)


def test_openflights_needs_its_columns_named(load):
    content = public_graph("openflights-routes.dat").read_bytes()
    assert "source_column" in load.refusal(content, "routes.dat")
    graph, _ = load(content, "routes.dat", source_column=3, target_column=5)
    assert (graph.num_nodes, graph.num_edges, graph.weights) == (3425, 67663, None)
    assert "NAN" in graph.names.to_pylist()


@pytest.mark.parametrize(
    ("name", "nodes", "edges", "direction", "first", "total_weight"),
    [
        ("karate.gml", 34, 78, "undirected", "1", None),
        ("celegansneural.gml", 297, 2359, "directed", "1", 8819),
        ("les-miserables.gexf", 77, 254, "undirected", "Myriel", 820),
        ("football.graphml", 115, 613, "undirected", "n0", None),
        ("chesapeake.mtx", 39, 170, "undirected", "1", None),
    ],
)
def test_other_formats_are_known_by_their_content(load, name, nodes, edges, direction, first, total_weight):
    graph, _ = load(public_graph(name).read_bytes(), "edges.csv")
    assert (graph.num_nodes, graph.num_edges, graph.semantic_type) == (nodes, edges, direction)
    assert (graph.names[0].as_py(), None if graph.weights is None else graph.weights.sum()) == (
        first,
        total_weight,
    )
