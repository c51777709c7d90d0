import datetime

import numpy as np
import pyarrow as pa
import pytest

from graph_kernels.errors import CodedError, NeedsWorker
from graph_kernels.graph import lookup
from graph_kernels.graph.bundle import read_bundle, write_bundle
from graph_kernels.graph.container import COLUMN_GROUPS, Graph
from graph_kernels.graph.derived import Derived
from graph_kernels.graph.snapshot import open_snapshot, write_snapshot


def full_graph(**changed):
    fields = {
        "names": pa.array(["a", "", "Ås\n"], pa.large_string()),
        "sources": np.array([0, 0, 2]),
        "targets": np.array([1, 1, 2]),
        "semantic_type": "directed",
        "storage_type": "asymmetric",
        "weights": np.array([3000000001.25, -1e-300, 0]),
        "edge_ids": np.array([2, 5, 9]),
        "node_data": {
            "type": pa.array(["x", None, "x"]).dictionary_encode(),
            "features": pa.FixedSizeListArray.from_arrays(pa.array(np.arange(6, dtype=np.float32)), 2),
            "train_mask": pa.array([True, False, True]),
        },
        "edge_data": {"label": pa.array([1, 2, 3])},
        "node_properties": {"born.on": pa.array([datetime.date(2020, 1, 2), None, None])},
        "edge_properties": {"names": pa.array([["p"], [], None])},
        "splits": {"test": pa.array([2])},
        "notes": ("a note",),
    }
    return Graph(**fields | changed)


@pytest.fixture
def paths(tmp_path):
    return tmp_path / "graph", tmp_path / "names"


@pytest.mark.parametrize("graph", [full_graph(), Graph.empty()])
def test_a_snapshot_gives_back_everything(graph, paths):
    write_snapshot(*paths, graph)
    opened = open_snapshot(*paths)
    for name in ("sources", "targets", "weights", "edge_ids"):
        np.testing.assert_array_equal(getattr(opened, name), getattr(graph, name), strict=True)
    for name in ("names", "semantic_type", "storage_type", "notes", *COLUMN_GROUPS):
        assert getattr(opened, name) == getattr(graph, name)


def test_a_snapshot_of_a_later_format_is_refused(paths):
    write_snapshot(*paths, full_graph())
    arrays, metadata = read_bundle(paths[0])
    write_bundle(later := paths[0].with_name("later"), arrays, metadata | {"format": 2})
    with pytest.raises(CodedError, match="newer graphray"):
        open_snapshot(later, paths[1])


def test_a_graph_cannot_be_changed():
    graph = full_graph()
    with pytest.raises(ValueError, match="read-only"):
        graph.weights[0] = 1
    with pytest.raises(TypeError):
        graph.node_properties["new"] = pa.array([1, 2, 3])


@pytest.mark.parametrize(
    "changed",
    [
        {"weights": np.ones(2)},
        {"targets": np.zeros(4)},
        {"node_data": {"label": pa.array([1])}},
        {"edge_properties": {"p": pa.array([1])}},
    ],
)
def test_arrays_must_be_aligned(changed):
    with pytest.raises(CodedError, match="items for 3"):
        full_graph(**changed)


def test_a_view_built_by_one_process_serves_another_that_may_not_build(paths, tmp_path):
    write_snapshot(*paths, full_graph())
    reader = open_snapshot(*paths, Derived(tmp_path / "views", may_build=False))
    with pytest.raises(NeedsWorker):
        lookup.degrees_of(reader, 0)
    lookup.build_indexes(open_snapshot(*paths, Derived(tmp_path / "views")))
    assert lookup.degrees_of(reader, 0) == (2, 0, 1)
