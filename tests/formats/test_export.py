"""Export, then load: the same graph comes back, and other programs read the files too."""

import csv
import io
from dataclasses import replace
from datetime import UTC

import networkx as nx
import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graph_kernels.errors import CodedError
from graph_kernels.formats.export import export
from graph_kernels.graph.assembly import Parts, assemble
from tests.formats.edges import edges
from tests.formats.test_npz import FULL
from tests.support.scale import SCALE
from tests.support.tools import Bench

# A name that opens like a formula gains an apostrophe in CSV, which has a test of its own.
texts = st.builds(str.__add__, st.sampled_from("a7#é<'\" "), st.text("a0 ,;\t\r\n\"'<&>é😀=", max_size=4))
words = texts.map("x".__add__)
reals = st.floats(allow_nan=False, allow_infinity=False)
VALUES = {
    pa.large_string(): words,
    pa.int64(): st.integers(-(10**17), 10**17),
    pa.float64(): reals,
    pa.bool_(): st.booleans(),
    pa.date32(): st.dates(),
    pa.timestamp("us", "UTC"): st.datetimes(timezones=st.just(UTC)),
    pa.large_list(pa.large_string()): st.lists(texts, max_size=2),
    pa.large_list(pa.int64()): st.lists(st.integers(0, 9), max_size=2),
}
# CSV has no types, so only in the others can text look like something else.
EXACT_VALUES = VALUES | {
    pa.large_string(): texts | st.sampled_from(["", "007", "NA", "2024-01-02", "01/02/2024", "[1]"]),
    pa.decimal128(38, 8): st.decimals(-100, 100, places=8),
}
PROPERTY_NAMES = ["cost", "Cost", "from", "to", "relation", "node_type", "label", "name", "a/../b", 'é <"&']


@st.composite
def graphs(draw, values):
    def column(elements, count, kind):
        """Of which the first is not null."""
        return pa.array([draw(elements), *(draw(st.none() | elements) for _ in range(count - 1))], kind)

    def described(count):
        types = (
            {"type": column(words, count, pa.large_string()).dictionary_encode()}
            if draw(st.booleans())
            else {}
        )
        kinds = draw(st.dictionaries(st.sampled_from(PROPERTY_NAMES), st.sampled_from([*values]), max_size=3))
        return types, {name: column(values[kind], count, kind) for name, kind in kinds.items()}

    names = draw(
        st.lists(texts.filter(lambda name: name.strip()[:1] != "="), min_size=1, max_size=4, unique=True)
    )
    ends = st.integers(0, len(names) - 1)
    sources, targets = np.array(draw(st.lists(st.tuples(ends, ends), min_size=1, max_size=4))).T
    weights = np.array([draw(reals) for _ in sources]) if draw(st.booleans()) else None
    parts = Parts(pa.array(names), sources, targets, weights)
    parts.node_data, parts.node_properties = described(len(names))
    parts.edge_data, parts.edge_properties = described(len(sources))
    graph = assemble(parts, True)[0]
    # Undirected, with its mirror pairs kept as parallel edges.
    return graph if draw(st.booleans()) else replace(graph, semantic_type="undirected", storage_type="single")


def contents(graph):
    def rows(count, *groups):
        columns = {(at, name): c.to_pylist() for at, group in enumerate(groups) for name, c in group.items()}
        return [{key: values[row] for key, values in columns.items()} for row in range(count)]

    nodes = rows(graph.num_nodes, graph.node_data, graph.node_properties)
    ends = [edge if graph.is_directed else (*sorted(edge[:2]), *edge[2:]) for edge in edges(graph)]
    return (
        graph.semantic_type,
        dict(zip(graph.names.to_pylist(), nodes, strict=True)),
        list(zip(ends, rows(graph.num_edges, graph.edge_data, graph.edge_properties), strict=True)),
        {name: split.to_pylist() for name, split in graph.splits.items()},
    )


def reloaded(load, graph, name):
    written = []
    for file in export(graph, name)[0]:
        file.write(load.folder / "export")
        written.append((load.folder / "export").read_bytes())
    return load(written[0], nodes=written[1] if written[1:] else None)[0]


@pytest.mark.parametrize("name", ["csv", "parquet", "json", "npz", "graphml", "gexf"])
@settings(max_examples=12 * SCALE)
@given(st.data())
def test_export_and_reload_gives_the_same_graph(load, name, data):
    graph = data.draw(graphs(VALUES if name == "csv" else EXACT_VALUES))
    assert contents(reloaded(load, graph, name)) == contents(graph)


@pytest.mark.parametrize("name", ["json", "npz"])
def test_what_learning_needs_survives_even_with_gaps(load, name):
    graph, _ = load("d,e\ne,a\n", onto=load(FULL)[0])
    assert contents(reloaded(load, graph, name)) == contents(graph)


@pytest.mark.parametrize("name", ["json", "npz", "graphml", "gexf"])
@pytest.mark.parametrize("count", [0, 2])
def test_a_graph_without_edges_survives(load, name, count):
    graph, _ = load({"edge_index": np.empty((2, 0)), "num_nodes": count, "directed": False})
    assert contents(reloaded(load, graph, name)) == contents(graph)


@pytest.fixture
def bench(tmp_path):
    bench = Bench(tmp_path)
    text = 'from,to,weight,=on,at\n"=1+1",b,2.5,@x,2024-01-02\nb,c,1,-3,\n'
    bench.call("upload_file", filename="edges.csv", content=text)
    bench.call("load_graph_from_upload", filename="edges.csv")
    return bench


@pytest.mark.parametrize(("name", "read"), [("graphml", nx.read_graphml), ("gexf", nx.read_gexf)])
def test_networkx_reads_an_export_with_its_results(bench, name, read):
    ranks, ties = bench.call("node_centrality"), bench.call("edge_centrality")
    results = {"result_ids": [ranks["result_id"], ties["result_id"]], "property_names": ["rank", "load"]}
    graph = read(bench.artifact_path(bench.call("export_graph", format=name, **results)["artifact_id"]))
    assert dict(graph.nodes(data="rank")) == {row["node"]: row["value"] for row in ranks["rows"]}
    assert list(graph.edges(data="weight")) == [("=1+1", "b", 2.5), ("b", "c", 1)]
    assert graph.edges["b", "c"]["load"] == ties["rows"][0]["value"]


def test_text_in_a_csv_never_becomes_a_formula(bench):
    reply = bench.call(
        "export_graph", format="csv", result_ids=[bench.call("community_detection")["result_id"]]
    )
    edge_rows, node_rows = (
        list(csv.reader(io.StringIO(bench.artifact_path(reply[key]).read_text())))
        for key in ("artifact_id", "nodes_artifact_id")
    )
    assert edge_rows == [
        ["source", "target", "weight", "'=on", "at"],
        ["'=1+1", "b", "2.5", "'@x", "2024-01-02"],
        ["b", "c", "1", "-3", ""],
    ]
    assert (node_rows[0], node_rows[1][0]) == (["id", "community"], "'=1+1")
    assert "apostrophe" in reply["evidence"]["notes"][-1]


def test_text_that_xml_cannot_hold_is_refused(bench):
    bench.call("edit_graph", add_nodes=[{"node": "bell\x07"}])
    with pytest.raises(CodedError, match="XML cannot hold"):
        bench.call("export_graph", format="gexf")
