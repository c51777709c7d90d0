"""The formats that list nodes and edges, against files that NetworkX and SciPy write, and odd ones."""

import gzip
import io
import json
import re
from datetime import date

import networkx as nx
import numpy as np
import pytest
import scipy.io
import scipy.sparse

from tests.formats.edges import edges


def written_by(write):
    def content(graph):
        buffer = io.BytesIO()
        write(graph, buffer)
        return buffer.getvalue()

    return content


WRITERS = {
    "graphml": written_by(nx.write_graphml_xml),
    "gexf": written_by(nx.write_gexf),
    "gml": written_by(nx.write_gml),
    "pajek": written_by(nx.write_pajek),
    "node-link": lambda graph: json.dumps(nx.node_link_data(graph)).encode(),
}


@pytest.mark.parametrize("kind", [nx.MultiDiGraph, nx.Graph])
@pytest.mark.parametrize("name", WRITERS)
def test_what_networkx_writes_is_read_whatever_it_is_called(load, name, kind):
    written = kind()
    written.add_node("alone", city="Köln")
    written.add_weighted_edges_from(
        [("Zoë & <co>", "007", 2), ("007", "NA", 0.1), ("007", "NA", 1e-9)], by="rail"
    )
    written.add_edge("NA", "NA", weight=-3)
    graph, reading = load(gzip.compress(WRITERS[name](written)), "edges.csv")
    assert (reading.format, graph.is_directed) == (name, written.is_directed())
    assert graph.names.to_pylist() == list(written)
    assert edges(graph) == list(written.edges(data="weight"))
    assert graph.node_properties["city"].to_pylist() == ["Köln", None, None, None]
    assert {name: column.to_pylist() for name, column in graph.edge_properties.items()} == {
        "by": [by for _, _, by in written.edges(data="by")]
    }


def graphml(keys, body, default="directed"):
    return f'<graphml>{keys}<graph edgedefault="{default}">{body}</graph></graphml>'


def gexf(body, attributes=""):
    return f'<gexf version="1.3"><graph>{attributes}{body}</graph></gexf>'


WEIGHT_KEY = '<key id="w" for="edge" attr.name="weight" attr.type="double"><default>7</default></key>'
AB = '<edge source="a" target="b"/>'
WEIGHED = '<edge source="b" target="c"><data key="w"> {} </data></edge>'


@pytest.mark.parametrize(
    ("content", "direction", "expected"),
    [
        (graphml(WEIGHT_KEY, AB + WEIGHED.format(2)), "directed", "a>b>7 b>c>2"),
        (graphml("", AB + '<edge source="b" target="c" directed="false"/>'), "directed", "a>b b>c c>b"),
        (graphml("", '<edge source="a" target="b" directed="false"/>'), "undirected", "a>b"),
        (graphml("", f'<node id="a"><graph><node id="b"/>{AB}</graph></node>'), "directed", "a>b"),
        (("\n<?xml version='1.0'?>" + graphml("", AB, "undirected")).encode("utf-16"), "undirected", "a>b"),
        (
            ("<?xml version='1.0' encoding='koi8-r'?>" + graphml("", AB.replace('"a"', '"я"'))).encode(
                "koi8-r"
            ),
            "directed",
            "я>b",
        ),
        (
            graphml(
                '<key id="n" for="node" attr.name="name"/><key id="g" yfiles.type="nodegraphics"/>',
                '<node id="n0"><data key="n">ann</data></node><node id="n1"><data key="n">bo</data>'
                '<data key="g"><Shape/></data></node><edge source="n1" target="n0"/>',
            ),
            "directed",
            "bo>ann",
        ),
        (gexf(AB + '<edge source="b" target="c" weight="2"/>'), "undirected", "a>b>1 b>c>2"),
        (gexf('<edge source="a" target="b" type="directed"/>'), "directed", "a>b"),
        (
            gexf('<node id="1" label="x"/><node id="2" label="x"/><edge source="1" target="2"/>'),
            "undirected",
            "1>2",
        ),
        (
            '# note\nCreator "me"\ngraph[node[id 01]node[id 1]edge[source 01 target 1 value 2]]',
            "undirected",
            "01>1>2",
        ),
        ('*Vertices 3\n1 "a b"\n2 c\n3 d\n*Arcs\n1 2 2\n*Edges\n2 3', "directed", "a b>c>2|c>d>1|d>c>1"),
        ("% note\n*vertices 3\n*edgeslist\n1 2 3\n", "undirected", "1>2 1>3"),
        ("*Vertices 2\n*Matrix\n0 4\n0 0\n", "directed", "1>2>4"),
        ("*Vertices 3 1\n*Matrix\n1 0\n", "undirected", "1>2>1"),
        ("%%MatrixMarket matrix coordinate real general\n1 2 1\n1 2 5\n", "directed", "row:1>column:2>5"),
        (
            "%%MatrixMarket matrix coordinate real skew-symmetric\n%x\n2 2 1\n2 1 5\n",
            "directed",
            "2>1>5 1>2>-5",
        ),
        (
            '{"nodes": [{"name": "a"}, {"name": "b"}], "links": [{"source": 1, "target": 0}]}',
            "directed",
            "b>a",
        ),
        (
            '{"nodes": [{"id": 1}, {"id": 0}], "edges": [{"from": 1, "to": 0, "value": 2}]}',
            "directed",
            "1>0>2",
        ),
        ('{"elements": {"edges": [{"data": {"source": "a", "target": "b"}}]}}', "directed", "a>b"),
        (
            '{"directed": false, "nodes": ["a"], "edges": [["a", "b", 2], ["b", "c"]]}',
            "undirected",
            "a>b>2 b>c>1",
        ),
        (
            '{"edge_index": [[0], [1]], "id2node": {"1": "b", "0": "a"}, "directed": false}',
            "undirected",
            "a>b",
        ),
        (f"[[{2**70}, {2**70 + 1}]]", "directed", f"{2**70}>{2**70 + 1}"),
        ("Source,Target,Type\na,b,Directed\nb,c,Undirected\n", "directed", "a>b b>c c>b"),
    ],
)
def test_declarations_and_defaults_are_honoured(load, content, direction, expected):
    graph, _ = load(content)
    wanted = [edge.split(">") for edge in expected.split("|" if "|" in expected else None)]
    assert edges(graph) == [(source, target, *map(float, weight)) for source, target, *weight in wanted]
    assert graph.semantic_type == direction


@pytest.mark.parametrize("symmetry", ["general", "symmetric", "skew-symmetric"])
@pytest.mark.parametrize("layout", [np.asarray, scipy.sparse.coo_array])
def test_matrices_as_scipy_writes_them(load, layout, symmetry):
    matrix = np.random.default_rng(1).integers(-2, 3, (6, 6)) / 2
    matrix += {"general": 0, "symmetric": 1, "skew-symmetric": -1}[symmetry] * matrix.T
    buffer = io.BytesIO()
    scipy.io.mmwrite(buffer, layout(matrix), symmetry=symmetry)
    graph, _ = load(buffer.getvalue(), directed=True)
    assert (scipy.sparse.coo_array((graph.weights, (graph.sources, graph.targets)), (6, 6)) == matrix).all()


def test_attributes_become_typed_properties(load):
    declared = (
        '<attributes class="node"><attribute id="0" title="tags" type="liststring"/>'
        '<attribute id="1" title="ok" type="boolean"><default>true</default></attribute>'
        '<attribute id="2" title="born" type="string"/><attribute id="3" title="zip" type="string"/>'
        "</attributes>"
    )
    values = "".join(
        f'<attvalue for="{at}" value="{v}"/>' for at, v in enumerate(["a|b", 0, "2001-02-03", 123])
    )
    graph, _ = load(gexf(f'<node id="70" label="x">{values}</node><node id="90" label="y"/>', declared))
    assert {name: column.to_pylist() for name, column in graph.node_properties.items()} == {
        "id": ["70", "90"],
        "tags": [["a", "b"], None],
        "ok": [False, True],
        "born": [date(2001, 2, 3), None],
        "zip": ["123", None],
    }
    assert load(gexf('<node id="7" label="x"/>'), name_column="id")[0].names.to_pylist() == ["7"]


def test_graph_data_carries_what_learning_needs(load):
    document = {
        "format": "graph_data.v1",
        "edge_index": [[0], [1]],
        "node_feat": [[1, 0.5], [0, 2]],
        "node_label": [[0.5, 1], [2, 3]],
        "node_type": ["x", None],
        "val_mask": [True, False],
        "splits": {"train": [0], "test": {"edge": [[0, 1]], "edge_neg": [[1, 0]]}},
    }
    graph, _ = load(json.dumps(document))
    assert {name: column.to_pylist() for name, column in (graph.node_data | graph.splits).items()} == {
        "features": [[1, 0.5], [0, 2]],
        "label": [[0.5, 1], [2, 3]],
        "type": ["x", None],
        "val_mask": [True, False],
        "train": [0],
        "test_edge": [[0, 1]],
        "test_edge_neg": [[1, 0]],
    }


MATRIX = "%%MatrixMarket matrix coordinate real general\n2 2 2\n1 2 1\n"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('<!DOCTYPE graphml [<!ENTITY a "b">]>' + graphml("", '<node id="&a;"/>'), "INVALID_FILE.*entities"),
        ('<!DOCTYPE gexf SYSTEM "absent.dtd">' + gexf('<node id="x&a;"/>'), "INVALID_FILE.*entities"),
        (graphml("", "<a>" * 300), "LIMIT_EXCEEDED.*nesting"),
        ("graph [" + " a [" * 300, "LIMIT_EXCEEDED.*nesting"),
        ('{"a":' * 300, "LIMIT_EXCEEDED.*nesting"),
        (graphml("", AB)[:-5], "INVALID_FILE.*cut short"),
        (graphml("", "</graph><graph>"), "INVALID_FILE.*several graphs"),
        (graphml("", "<hyperedge/>"), "UNSUPPORTED.*hyperedges"),
        (graphml("", '<node id="a"/><node id="a"/>'), "INVALID_FILE.*id 'a'"),
        (graphml("", '<edge source="a"/>'), "INVALID_FILE.*no target"),
        (graphml(WEIGHT_KEY, WEIGHED.format("NaN")), "INVALID_WEIGHT.*Edge 1"),
        (graphml(WEIGHT_KEY, WEIGHED.format("x")), "INVALID_FILE.*'weight'"),
        ("graph [ node [ id 1 ]", "INVALID_FILE.*cut short"),
        ('graph [\nnode [ id 1 label "a ]\n]', "INVALID_FILE: Line 2"),
        ('graph [ node [ id 1 label "a" ] edge [ source 1 target 2 ] ]', "INVALID_FILE.*'2'"),
        ("*Vertices 2\n*Arcs\n1 3\n", "INVALID_FILE: Line 3"),
        ("*Vertices 99999999999\n", "LIMIT_EXCEEDED"),
        (MATRIX, "INVALID_FILE.*promises 2"),
        (MATRIX + "0 1 1", "INVALID_FILE: Line 4.*'0'"),
        (MATRIX + "2 1 nan", "INVALID_WEIGHT: Line 4"),
        (MATRIX.replace("real", "complex"), "INVALID_FILE.*complex"),
        ('{"from": "a", "to": "b"}\n{"from": "b",\n', "INVALID_FILE.*line 2"),
        ('{"from": "a", "to": "b", "on": "01/02/2024"}', "AMBIGUOUS.*`day_first`"),
        ('{"links": [{"source": "a", "target": "b", "weight": true}]}', "INVALID_WEIGHT"),
        ('{"a": ["b"], "b": ["a"]}', "INVALID_FILE.*`links`"),
        ('{"edge_index": [[0, 1], [1, 0]], "edge_weight": [true, 1.5]}', "INVALID_WEIGHT"),
        ('{"edge_index": [[0, 1], [1]]}', "INVALID_GRAPH.*one length"),
        (
            '{"edge_index": [[0], [1]], "id2node": ["a", "b"], "node2id": {"a": 1, "b": 0}}',
            "INVALID_GRAPH.*agree",
        ),
    ],
)
def test_refusals(load, content, message):
    assert re.match(message, load.refusal(content))
