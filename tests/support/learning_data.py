"""Graphs to learn on, for tests and benchmarks."""

import io
import shutil
import tempfile
import warnings
import zipfile

import networkx as nx
import numpy as np

from graph_kernels.formats.named_arrays import parts_from_arrays
from graph_kernels.formats.options import Reading
from graph_kernels.graph.assembly import assemble
from tests.support.public_data import public_file


def graph_of(arrays):
    return assemble(
        parts_from_arrays({key: np.asarray(a) for key, a in arrays.items()}, Reading(format="npz"))
    )[0]


def npz_of(arrays):
    file = io.BytesIO()
    np.savez(file, **arrays)
    return file.getvalue()


def planted(nodes=300, edges=1500, classes=3, width=8, signal=1.0, seed=0):
    """Nine edges in ten stay within a class. A node's own features tell its class only roughly."""
    random = np.random.default_rng(seed)
    labels = np.arange(nodes) % classes
    sources = random.integers(nodes, size=edges)
    shifts = np.where(random.random(edges) < 0.9, 0, random.integers(classes, size=edges))
    targets = random.integers(nodes // classes, size=edges) * classes + (sources + shifts) % classes
    features = random.standard_normal((nodes, width), np.float32)
    features[np.arange(nodes), labels % width] += signal
    return {
        "edge_index": np.stack([sources, targets]),
        "node_feat": features,
        "node_label": labels,
        "directed": False,
    }


def planetoid(name="Cora"):
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        from torch_geometric.datasets import Planetoid

        shutil.copytree(public_file(name) / "raw", f"{folder}/{name}/raw")
        data = Planetoid(folder, name)[0]
    arrays = {key: value.numpy() for key, value in data.items()}
    return {"node_feat": arrays.pop("x"), "node_label": arrays.pop("y"), "directed": False, **arrays}


def zip_of(files):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def tu_archive(name="MUTAG"):
    return zip_of(
        {f"{name}/{path.name}": path.read_bytes() for path in (public_file(name) / "raw").iterdir()}
    )


def tu_files(graphs, labels):
    """From NetworkX graphs whose nodes are counted from 0. A node's category is its number's parity."""
    starts = np.cumsum([1] + [len(graph) for graph in graphs])
    lines = {
        "A": [
            f"{a + s}, {b + s}"
            for g, s in zip(graphs, starts, strict=False)
            for a, b in g.to_directed().edges
        ],
        "graph_indicator": [index + 1 for index, graph in enumerate(graphs) for _ in graph],
        "graph_labels": labels,
        "node_labels": [node % 2 for graph in graphs for node in graph],
    }
    return {f"SET/SET_{name}.txt": "".join(f"{line}\n" for line in text) for name, text in lines.items()}


def rings_and_stars(count=80):
    graphs = [(nx.star_graph if index % 2 else nx.cycle_graph)(6 + index % 7) for index in range(count)]
    return zip_of(tu_files(graphs, [1 if index % 2 else -1 for index in range(count)]))
