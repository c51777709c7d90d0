"""Python objects through the server's own readers and writers, and back."""

import datetime
import warnings
from decimal import Decimal

import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from graph_kernels.errors import CodedError
from graph_kernels.formats.export import export
from graph_kernels.formats.load import read_graph
from graph_kernels.formats.options import ReadOptions
from graphray.client import networkx_graphs, sources, transfers

with warnings.catch_warnings(action="ignore"):
    import torch
    from torch_geometric.data import Data, HeteroData

    from graphray.client import pyg_data


@pytest.fixture
def load(tmp_path):
    def load(source, nodes=None, **options):
        edges, nodes, options = sources.as_files(source, nodes, options)
        for name, given in (("edges", edges), ("nodes", nodes or b"")):
            with transfers.opened(given) as upload:
                (tmp_path / name).write_bytes(upload.file.read())
        nodes_file = nodes and (tmp_path / "nodes", "nodes")
        return read_graph(tmp_path / "edges", "edges", ReadOptions(**options), nodes_file=nodes_file)[0]

    return load


@pytest.fixture
def exported(tmp_path):
    def exported(graph, name):
        for file in export(graph, name)[0]:
            file.write(tmp_path / "out")
            yield (tmp_path / "out").read_bytes()

    return exported


def awkward(kind):
    graph = kind()
    graph.add_node("alone", born=datetime.date(1999, 12, 31), code="007", type="Person", big=2**62 + 1)
    graph.add_node("NA", code="2024-01-02", tags=["x", "y"], price=Decimal("1.50"), ok=False, empty="")
    graph.add_edge(
        " <b>\n", "NA", weight=0.1, type="knows", at=datetime.datetime(2020, 1, 2, tzinfo=datetime.UTC)
    )
    graph.add_edge("NA", " <b>\n", weight=0.1, source="web", cost=3)
    graph.add_edge("NA", "NA", weight=-2.5, label="é")
    graph.add_edge("007", "7", weight=1e300)
    return graph


def contents(graph):
    edges = [
        ([u, v] if graph.is_directed() else sorted([u, v]), sorted(held.items()))
        for u, v, held in graph.edges.data()
    ]
    return type(graph), list(graph.nodes.data()), sorted(edges, key=str)


@pytest.mark.parametrize(
    "graph",
    [
        *map(awkward, (nx.Graph, nx.DiGraph, nx.MultiGraph)),
        nx.MultiDiGraph([("a", "b"), ("a", "b"), ("b", "a")]),
        nx.MultiGraph([("a", "b"), ("b", "a")]),
        nx.DiGraph([("a", "b"), ("b", "a")]),
        nx.empty_graph(["a", "b"]),
        nx.Graph(),
    ],
)
def test_a_networkx_graph_comes_back_as_it_was(load, exported, graph):
    assert contents(networkx_graphs.read(*exported(load(graph), "json"), str)) == contents(graph)


def test_networkx_names_and_weights(load, exported):
    club = nx.karate_club_graph()
    assert contents(networkx_graphs.read(*exported(load(club), "json"), int)) == contents(club)
    roads = nx.Graph([((0, 0), (0, 1), {"km": np.float32(2.5), "weight": 9}), ((0, 1), (1, 1), {})])
    assert load(roads, weight_column="km").weights.tolist() == [2.5, 1]
    for graph, options, cause in [
        (nx.Graph([(1, "1")]), {}, "Several nodes"),
        (roads, {"weight_column": "miles"}, "miles"),
        (nx.Graph([(1, 2, {"weight": "heavy"})]), {}, "eight"),
    ]:
        with pytest.raises(CodedError, match=cause):
            load(graph, **options)


@pytest.mark.parametrize("num_edges", [0, 6, 9])
def test_a_pyg_data_comes_back_as_it_was(load, exported, num_edges):
    torch.manual_seed(num_edges)
    data = Data(
        edge_index=torch.randint(4, (2, num_edges)),
        x=torch.rand(6, 3),
        y=torch.randint(3, (6,)),
        pos=torch.rand(6, 2),
        year=torch.arange(2000, 2006),
        train_mask=torch.rand(6) < 0.5,
        val_mask=torch.rand(6, 4) < 0.5,
        node_type=torch.tensor([3, 0, 3, 11, 2, 2]),
        node_names=list("abcdef"),
        title=["2024-01-02"] * 6,
        train_idx=torch.tensor([5, 1]),
        edge_label_index=torch.tensor([[0, 1, 2], [5, 4, 3]]),
        test_pos_edge_index=torch.tensor([[0, 1], [2, 3]]),
    )
    if num_edges:
        data.edge_attr, data.edge_weight = (
            torch.rand(num_edges, 2),
            torch.rand(num_edges, dtype=torch.float64),
        )
        data.edge_type, data.edge_time = torch.randint(3, (num_edges,)), torch.arange(num_edges)
    graph = load(data)
    assert {"features", "label", "train_mask", "type"} <= graph.node_data.keys()
    back = pyg_data.read(*exported(graph, "npz"))
    assert {*back.keys()} == {*data.keys(), "num_nodes"}
    for key, value in data.items():
        is_tensor = isinstance(value, torch.Tensor)
        assert (
            (back[key].dtype, back[key].tolist()) == (value.dtype, value.tolist())
            if is_tensor
            else back[key] == value
        )


def test_pyg_gets_an_undirected_graph_both_ways_and_gives_it_back(load, exported):
    graph = nx.Graph([("a", "b", {"weight": 2, "type": "likes"}), ("b", "b", {"weight": 3})])
    graph.add_node("c", age=4)
    data = pyg_data.read(*exported(load(graph), "npz"))
    assert (data.edge_index.tolist(), data.edge_weight.tolist()) == ([[0, 1, 1], [1, 1, 0]], [2, 3, 2])
    assert (data.edge_type.tolist(), data.edge_type_names, data.age) == (
        [0, -1, 0],
        ["likes"],
        [None, None, 4],
    )
    again = networkx_graphs.read(*exported(load(data, directed=False), "json"), str)
    assert nx.utils.graphs_equal(again, graph)


def test_what_pyg_holds_beside_the_graph_is_named(load):
    with pytest.warns(UserWarning, match="y, note"):
        load(Data(edge_index=torch.tensor([[0, 1], [1, 2]]), num_nodes=3, y=torch.tensor([1]), note={}))
    with pytest.raises(CodedError, match="to_homogeneous"):
        load(HeteroData())


@pytest.mark.parametrize("directed", [True, False])
def test_frames_come_back_as_they_were(load, exported, directed):
    edges = pd.DataFrame(
        {
            "source": ["007", "NA", "007"],
            "target": ["NA", "007", "7"],
            "weight": [0.1, 0.1, 3.0],
            "big": pd.array([2**62 + 1, None, 1], "Int64"),
            "at": pd.to_datetime(["2020-01-02", None, "2021-03-04"], utc=True).as_unit("us"),
        }
    )
    nodes = pd.DataFrame({"id": ["007", "NA", "7", "alone"], "note": ["=1+1", None, "1.0", "é"]})
    graph = load(edges, nodes.set_index("id"), directed=directed)
    tables = sources.read_frames(*exported(graph, "parquet"))
    pd.testing.assert_frame_equal(tables.edges.drop(columns="direction", errors="ignore"), edges)
    pd.testing.assert_frame_equal(tables.nodes, nodes)
    again = load(tables)
    assert (again.is_directed, again.num_nodes, again.num_edges) == (directed, 4, 3)


FRAME = pd.DataFrame({"source": [1, 2], "target": [2, 3]})


@pytest.mark.parametrize(
    "source",
    [
        FRAME,
        FRAME.set_axis([7, 3]),
        FRAME.set_index(["source", "target"]),
        FRAME.set_index("source", drop=False),
        FRAME.astype("category"),
        FRAME.astype(float),
        FRAME.astype({"target": str}),
        pd.DataFrame([[1, "2"], ["2", 3]]),
        pa.table(FRAME),
        pa.table(FRAME).to_reader(),
        [(1, 2), (2, 3)],
        [{"from": 1, "to": 2}, {"from": "2", "to": 3}],
    ],
)
def test_each_form_of_a_table_gives_the_same_graph(load, source):
    graph = load(source)
    assert (graph.names.to_pylist(), graph.sources.tolist(), graph.targets.tolist()) == (
        ["1", "2", "3"],
        [0, 1],
        [1, 2],
    )
    assert not graph.edge_properties


@pytest.mark.parametrize(
    "source", [7, {"a": ["b"]}, [], [(1, 2), (1, 2, 3)], [(1, 2, 3, 4)], np.eye(2), FRAME.source]
)
def test_what_is_no_graph_is_refused(load, source):
    with pytest.raises(CodedError):
        load(source)
