"""Times each file format becoming a graph, beside NetworkX, and again at four times the size."""

import json
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
import pandas as pd
import scipy.io

from benchmarks.loading import read_with_graphray
from benchmarks.timing import best_of


class Format(NamedTuple):
    write: Callable[[nx.DiGraph, Path], Any]
    read: Callable[[Path], nx.DiGraph]


def by_pandas(write: Callable[..., Any], read: Callable[[Path], pd.DataFrame]) -> Format:
    """NetworkX reads tables through pandas."""
    return Format(
        lambda graph, path: write(nx.to_pandas_edgelist(graph), path),
        lambda path: nx.from_pandas_edgelist(read(path), edge_attr=True, create_using=nx.DiGraph),
    )


def write_arrays(graph: nx.DiGraph, path: Path) -> None:
    matrix = nx.to_scipy_sparse_array(graph, format="coo")
    arrays = {
        "edge_index": np.stack(matrix.coords),
        "edge_weight": matrix.data,
        "node_names": np.array(graph),
    }
    if path.suffix == ".npz":
        np.savez(path, **arrays)
    else:
        path.write_text(json.dumps({name: array.tolist() for name, array in arrays.items()}))


def read_arrays(path: Path) -> nx.DiGraph:
    arrays = np.load(path) if path.suffix == ".npz" else json.loads(path.read_bytes())
    sources, targets = np.asarray(arrays["node_names"])[np.asarray(arrays["edge_index"])].tolist()
    graph = nx.DiGraph()
    graph.add_weighted_edges_from(zip(sources, targets, arrays["edge_weight"], strict=True))
    return graph


FORMATS = {
    "edges.txt": Format(
        nx.write_weighted_edgelist, partial(nx.read_weighted_edgelist, create_using=nx.DiGraph)
    ),
    "edges.edgelist": Format(nx.write_edgelist, partial(nx.read_edgelist, create_using=nx.DiGraph)),
    "edges.csv.gz": by_pandas(partial(pd.DataFrame.to_csv, index=False), pd.read_csv),
    "edges.parquet": by_pandas(pd.DataFrame.to_parquet, pd.read_parquet),
    "edges.arrow": by_pandas(pd.DataFrame.to_feather, pd.read_feather),
    "edges.xlsx": by_pandas(
        partial(pd.DataFrame.to_excel, index=False), partial(pd.read_excel, engine="calamine")
    ),
    "edges.jsonl": by_pandas(
        lambda table, path: table.to_json(path, orient="records", lines=True),
        partial(pd.read_json, lines=True),
    ),
    "node-link.json": Format(
        lambda graph, path: path.write_text(json.dumps(nx.node_link_data(graph))),
        lambda path: nx.node_link_graph(json.loads(path.read_bytes())),
    ),
    "graph_data.json": Format(write_arrays, read_arrays),
    "graph.npz": Format(write_arrays, read_arrays),
    "graph.graphml": Format(nx.write_graphml, nx.read_graphml),
    "graph.gexf": Format(nx.write_gexf, nx.read_gexf),
    "graph.gml": Format(nx.write_gml, nx.read_gml),
    "graph.net": Format(nx.write_pajek, nx.read_pajek),
    "graph.mtx": Format(
        lambda graph, path: scipy.io.mmwrite(path, nx.to_scipy_sparse_array(graph)),
        lambda path: nx.from_scipy_sparse_array(scipy.io.mmread(path), create_using=nx.DiGraph),
    ),
}


def weighted_graph(edges: int) -> nx.DiGraph:
    graph = nx.DiGraph()
    graph.add_weighted_edges_from(
        (f"user_{source}", f"user_{target}", 1 + (source ^ target) % 1000 / 8)
        for source, target in nx.gnm_random_graph(edges // 10, edges, seed=1, directed=True).edges
    )
    return graph


def run(edges: int = 25_000) -> None:
    print(
        "| File | graphray, ms | NetworkX, ms | Ratio | Time for 4 times the edges |\n|---|--:|--:|--:|--:|"
    )
    small, large = weighted_graph(edges), weighted_graph(4 * edges)
    with tempfile.TemporaryDirectory() as folder:
        for filename, (write, read) in FORMATS.items():
            path, seconds = Path(folder) / filename, []
            for graph in (large, small):
                write(graph, path)
                ours = best_of(partial(read_with_graphray, path), budget=0.7)
                if ours.result != (len(graph), graph.number_of_edges()):
                    raise AssertionError(f"{filename} gave {ours.result} nodes and edges")
                seconds.append(ours.seconds)
            peer = best_of(partial(read, path), budget=0.7)
            if peer.result.number_of_edges() != edges:
                raise AssertionError(f"NetworkX misreads {filename}")
            times = f"{seconds[1] * 1000:,.1f} | {peer.seconds * 1000:,.0f} | {peer.seconds / seconds[1]:.1f}"
            print(f"| `{filename}` | {times} | {seconds[0] / seconds[1]:.1f} |", flush=True)
