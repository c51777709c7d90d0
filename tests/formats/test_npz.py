import io
import re
import zipfile

import numpy as np
import pytest

from graph_kernels.formats import npz
from graph_kernels.graph.snapshot import open_snapshot, write_snapshot
from tests.formats.edges import edges

PATH = {"edge_index": [[0, 1], [1, 2]]}
FULL = PATH | {
    "num_nodes": 4,
    "directed": False,
    "node_names": ["a", "é", "c", "d"],
    "edge_weight": np.array([2, 3], ">i4"),
    "node_feat": np.arange(8).reshape(2, 4).T,
    "edge_feat": [0.5, 1],
    "node_label": [[0], [1], [0], [1]],
    "node_type": ["x", "y", "x", "x"],
    "edge_type": [7, 7],
    "node_text": [b"p", b"q", b"r", b"s"],
    "train_mask": [1, 0, 0, 1],
    "split_train": [0, 3],
    "test_edge_neg": [[0, 3]],
    "val_edge_index": [[0, 1], [2, 3]],
    "stray": [1],
}


def test_every_key_is_read_and_can_be_stored(load, tmp_path):
    graph, reading = load(FULL)
    write_snapshot(tmp_path / "graph", tmp_path / "names", graph)
    graph = open_snapshot(tmp_path / "graph", tmp_path / "names")
    assert (edges(graph), graph.num_nodes, graph.semantic_type) == (
        [("a", "é", 2), ("é", "c", 3)],
        4,
        "undirected",
    )
    assert {name: column.to_pylist() for name, column in graph.node_data.items()} == {
        "features": [[0, 4], [1, 5], [2, 6], [3, 7]],
        "label": [0, 1, 0, 1],
        "type": ["x", "y", "x", "x"],
        "text": ["p", "q", "r", "s"],
        "train_mask": [True, False, False, True],
    }
    assert {name: column.to_pylist() for name, column in graph.splits.items()} == {
        "train": [0, 3],
        "test_edge_neg": [[0, 3]],
        "val_edge_index": [[0, 2], [1, 3]],
    }
    assert graph.edge_data["features"].to_pylist() == [[0.5], [1]]
    assert "stray" in reading.notes[0]


def test_nodes_without_names_are_numbered(load):
    assert load(PATH | {"node_label": [1, 2, 3, 4]})[0].names.to_pylist() == ["0", "1", "2", "3"]
    assert load({"edge_index": np.empty((2, 0)), "num_nodes": 2})[0].num_nodes == 2


def test_appending_keeps_what_is_known_of_each_node(load):
    graph, _ = load("d,e\ne,a\n", onto=load(FULL)[0])
    assert graph.node_data["features"].to_pylist()[3:] == [[3, 7], None]
    assert graph.node_data["train_mask"].to_pylist() == [True, False, False, True, False]
    assert graph.edge_data["type"].to_pylist() == ["7", "7", None, None]


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"edges": [[0], [1]]}, "INVALID_GRAPH.*edge_index.*'edges'"),
        ({"edge_index": [[0, 1], [1, 2], [2, 0]]}, "INVALID_GRAPH.*2 by E"),
        ({"edge_index": [[0.5], [1]]}, "INVALID_GRAPH.*whole"),
        ({"edge_index": [[-1], [1]]}, "INVALID_GRAPH.*node -1"),
        ({"edge_index": [[0], [2**32]], "num_nodes": 2}, "INVALID_GRAPH.*4294967296"),
        ({"edge_index": [[0], [2**40]]}, "LIMIT_EXCEEDED"),
        (PATH | {"node_names": ["a", "b", "a"]}, "INVALID_GRAPH.*named 'a'"),
        (PATH | {"node_names": ["a", "", "c"]}, "INVALID_GRAPH.*empty"),
        (PATH | {"id2node": np.array({0: "a"})}, "INVALID_FILE.*pickled"),
        (PATH | {"edge_weight": [True, False]}, "INVALID_WEIGHT"),
        (PATH | {"edge_weight": [1, np.nan]}, "INVALID_WEIGHT.*Edge 1"),
        (PATH | {"edge_weight": [1]}, "INVALID_GRAPH.*edge_weight"),
        (PATH | {"train_mask": [0, 1, 2]}, "INVALID_GRAPH.*booleans"),
        (PATH | {"split_test": [3]}, "INVALID_GRAPH.*node 3"),
    ],
)
def test_refusals(load, arrays, message):
    assert re.match(message, load.refusal(arrays))


def archive_of(name, content):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(name, content)
    return buffer.getvalue()


def test_a_header_that_claims_more_than_is_there_is_refused(load):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": "<i8", "fortran_order": False, "shape": (2, 2**40)}
    )
    assert "cut short" in load.refusal(archive_of("edge_index.npy", header.getvalue()))


def test_other_archives_are_not_taken_for_npz(load):
    assert load.refusal(archive_of("edges.csv", "<a/>")).startswith("UNSUPPORTED_FORMAT")


def test_the_unpacked_size_is_limited(load, monkeypatch):
    monkeypatch.setattr(npz, "MAX_UNPACKED_BYTES", 1000)
    assert load.refusal({"edge_index": np.zeros((2, 1000), int)}).startswith("LIMIT_EXCEEDED")
