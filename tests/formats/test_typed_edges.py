import re

import pytest

from graph_kernels.errors import CodedError
from graph_kernels.formats.load import read_edge_text
from tests.formats.edges import edges


@pytest.mark.parametrize(
    "text",
    [
        "a b 2.5\nb c",
        "  a, b, 2.5\r\n\r\nb\tc\t1\n",
        "#roads here\na b 2,5  # long\n// short\nb c 1",
        "```\nsource target weight\na b 2.5\nb c 1\n```",
        "- a -> b: 2.5\n- b->c",
        "('a', 'b', 2.5),\n('b', 'c', 1)",
        "a;b;2,5\nb;c;1;",
    ],
)
def test_lines_as_they_are_typed(text):
    assert edges(read_edge_text(text, None)[0]) == [("a", "b", 2.5), ("b", "c", 1)]


@pytest.mark.parametrize(
    ("text", "edge"),
    [
        ("New York, Pier 9", ("New York", "Pier 9")),
        ("Quay\tPier 9", ("Quay", "Pier 9")),
        ('"New York" "a, ""b"" # c" 2', ("New York", 'a, "b" # c', 2)),
        ("O'Neil D'Arcy", ("O'Neil", "D'Arcy")),
        ("#ai #ml", ("#ai", "#ml")),
        ("source target 5", ("source", "target", 5)),
        ("user product", ("user", "product")),
        ("a -> http://x:80", ("a", "http://x:80")),
        ("007 7 -1", ("007", "7", -1)),
    ],
)
def test_names_stay_as_written(text, edge):
    assert edges(read_edge_text(text, None)[0]) == [edge]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (" \n# nothing", "INVALID_FILE.*no edges"),
        ("a b\n\nc", "INVALID_FILE.*Line 3"),
        ("New York Boston 3", "INVALID_FILE.*quote"),
        ("a: b, c", "INVALID_FILE"),
        ("a b heavy", "INVALID_WEIGHT.*'heavy'"),
        ("a b nan", "INVALID_WEIGHT"),
        ("a b 1\nb c 1e999", "INVALID_WEIGHT.*Line 2"),
        ("a b 1,000", "AMBIGUOUS"),
        ("a b, 3", "AMBIGUOUS"),
        ("a, b 3\nb, c 4", "AMBIGUOUS"),
        ("a b, b c", "AMBIGUOUS"),
        ("a -> b\nb <-> c", "AMBIGUOUS"),
        ("a b\n" * 2**21, "LIMIT_EXCEEDED"),
    ],
    ids=lambda text: text[:20],
)
def test_refusals(text, message):
    with pytest.raises(CodedError) as caught:
        read_edge_text(text, None)
    assert re.match(message, f"{caught.value.code} {caught.value.message}")


@pytest.mark.parametrize(
    ("text", "direction"), [("a -- b", "undirected"), ("a -> b\nb -> a", "directed"), ("a b\nb a", "unknown")]
)
def test_arrows_declare_the_direction(text, direction):
    assert read_edge_text(text, None)[0].semantic_type == direction


def test_a_file_of_arrows_is_read_as_if_typed(load):
    graph, _ = load("New York -- Boston 2\nBoston -- Salem 3\n")
    assert (graph.names.to_pylist(), graph.semantic_type) == (["New York", "Boston", "Salem"], "undirected")
    assert graph.weights.tolist() == [2, 3]
    assert load("(1, 2)\n(2, 3)\n")[0].names.to_pylist() == ["1", "2", "3"]
    assert "is no edge" in load.refusal("a <- b\nb <- c\n")
    assert load("Ann - HR,Bo - IT\nBo - IT,Cy - IT\n")[0].num_nodes == 3


def test_lists_whose_ends_would_be_misread_are_refused(load):
    assert "Python" in load.refusal("[1, 2]\n[2, 3]\n")
    assert "source_column" in load.refusal("1,10,20\n2,20,30\n3,30,10\n4,10,40\n5,40,20\n")
