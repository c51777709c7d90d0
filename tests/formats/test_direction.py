from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from graph_kernels.graph.transforms import MIRRORS_KEPT, MIRRORS_MERGED, to_undirected
from tests.formats.edges import edges

MIRRORED = "a b\nb a\nc c\nc b\nb c\n"


@pytest.mark.parametrize(
    ("content", "filename", "directed", "expected"),
    [
        ("a b\n", "x", None, ("directed", "asymmetric", 1)),
        (MIRRORED, "x", None, ("unknown", "symmetric", 5)),
        (MIRRORED, "x", True, ("directed", "symmetric", 5)),
        (MIRRORED, "x", False, ("undirected", "single", 3)),
        (MIRRORED, "Cora.txt", None, ("undirected", "single", 3)),
        (MIRRORED + "a c\n", "x", False, ("undirected", "single", 6)),
        ("# Directed graph: x\n" + MIRRORED, "cora.txt", None, ("directed", "symmetric", 5)),
        ("# Undirected graph: x\na b\n", "x", None, ("undirected", "single", 1)),
        ("# Undirected graph: x\na b\n", "x", True, ("directed", "asymmetric", 1)),
        ("% sym posweighted\n% 1 2 2\n1 2\t5\t99\n", "x", None, ("undirected", "single", 1)),
        ("Source,Target,Type\na,b,Undirected\n", "x", None, ("undirected", "single", 1)),
        ("a b 1\nb a 2\n", "x", None, ("directed", "asymmetric", 2)),
        ("a b 0\nb a -0\n", "x", None, ("unknown", "symmetric", 2)),
    ],
)
def test_direction(load, content, filename, directed, expected):
    graph, _ = load(content, filename, directed=directed)
    assert (graph.semantic_type, graph.storage_type, graph.num_edges) == expected


@given(
    st.lists(st.tuples(*map(st.sampled_from, ("ab", "ab", "12", "xy", "pq"))), min_size=1, max_size=3),
    st.data(),
)
def test_mirrors_are_compared_as_multisets(load, rows, data):
    mirrors = [(target, source, *rest) for source, target, *rest in rows]
    rows = rows + mirrors[data.draw(st.integers(0, 1)) :] + data.draw(st.sampled_from([[], rows[:1]]))

    def is_mirrored(width):
        return Counter(row[:width] for row in rows) == Counter(
            (row[1], row[0], *row[2:width]) for row in rows
        )

    graph, _ = load("from,to,weight,type,note\n" + "\n".join(map(",".join, rows)))
    assert (graph.storage_type == "symmetric") == is_mirrored(4)
    pairs = sum(row[0] != row[1] for row in rows) // 2
    assert to_undirected(graph).num_edges == len(rows) - pairs * is_mirrored(5)


def test_rows_that_differ_only_in_a_property_or_feature_are_kept(load):
    graph, _ = load("from,to,note\na,b,x\nb,a,y\n", directed=False)
    assert (graph.num_edges, graph.notes) == (2, (MIRRORS_KEPT,))
    both_ways = {"edge_index": [[0, 1], [1, 0]], "directed": False}
    assert load(both_ways | {"edge_feat": [[1, 2], [1, 3]]})[0].num_edges == 2
    assert load(both_ways | {"edge_feat": [[1, 2], [1, 2]]})[0].num_edges == 1


def test_edge_ids_and_properties_survive_folding_and_appending(load):
    folded = to_undirected(load("from,to,n\na,b,1\nb,a,1\nc,b,2\nb,c,2\n")[0])
    assert (folded.edge_ids.tolist(), folded.notes) == ([0, 3], (MIRRORS_MERGED,))
    graph, _ = load("from,to,weight,n\nz,a,5,0.5\n", onto=folded)
    assert edges(graph) == [("a", "b", 1), ("b", "c", 1), ("z", "a", 5)]
    assert graph.names.to_pylist() == ["a", "b", "c", "z"]
    assert graph.edge_ids.tolist() == [0, 3, 4]
    assert graph.edge_properties["n"].to_pylist() == [1, 2, 0.5]
    assert (graph.semantic_type, graph.storage_type) == ("undirected", "single")


def test_appending_settles_direction_and_storage_anew(load):
    one_way, _ = load("a b\n")
    both_ways, _ = load("b a\n", onto=one_way)
    assert (both_ways.semantic_type, both_ways.storage_type) == ("directed", "symmetric")
    assert load("a c\n", onto=load(MIRRORED)[0])[0].semantic_type == "directed"
    assert load("d d\n", onto=load(MIRRORED)[0])[0].semantic_type == "unknown"
    assert load.refusal("b a\n", onto=one_way, directed=False).startswith("INVALID_ARGUMENT")


def test_appending_merges_types_and_refuses_to_mix_property_types(load):
    first, _ = load("from,to,type,n\na,b,x,1\n")
    assert load("from,to,type\nb,a,y\n", onto=first)[0].edge_data["type"].to_pylist() == ["x", "y"]
    assert load("from,to,type\nb,a,x\n", onto=first)[0].storage_type == "symmetric"
    assert "'n'" in load.refusal("from,to,n\nb,a,text\n", onto=first)
