"""Sets of labelled graphs: TU archives (Morris et al., 2020), and torch's files of plain tensors."""

import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from graph_kernels.errors import CodedError, listed, quoted
from graph_kernels.formats.limits import MAX_UNNAMED_NODES, MAX_UNPACKED_BYTES, check_limit
from graph_kernels.formats.tensors import is_torch_archive, read_tensors, renamed
from graph_kernels.graph.assembly import Parts, assemble, check_indices
from graph_kernels.graph.graph_set import GraphSet, numbered

# Each of a TU archive's files, and the array that it gives.
_TU_FILES = {
    "A": "edge_index",
    "graph_indicator": "batch",
    "graph_labels": "node_label",
    "graph_attributes": "graph_attributes",
    "node_labels": "node_type",
    "node_attributes": "node_feat",
    "edge_labels": "edge_type",
    "edge_attributes": "edge_feat",
}


def read_graph_set(path: Path) -> GraphSet:
    if not zipfile.is_zipfile(path):
        message = "A set of graphs is a TU archive (.zip), or a .pt file that torch.save wrote."
        raise CodedError("UNSUPPORTED_FORMAT", message)
    return _assembled(_from_tensors(read_tensors(path)) if is_torch_archive(path) else _from_tu(path))


def _invalid(problem: str) -> CodedError:
    return CodedError("INVALID_FILE", f"This is not a set of graphs: {problem}.")


def _from_tu(path: Path) -> dict[str, np.ndarray]:
    try:
        with zipfile.ZipFile(path) as archive:
            # macOS adds a hidden twin of each file.
            members = {m.filename: m for m in archive.infolist() if not Path(m.filename).name.startswith(".")}
            stems = [name.removesuffix("A.txt") for name in members if name.endswith("_A.txt")]
            if len(stems) != 1:
                raise _invalid(
                    f"it must hold one file called NAME_A.txt, and holds {listed(stems or members, 5)}"
                )
            wanted = {key: members.get(f"{stems[0]}{name}.txt") for name, key in _TU_FILES.items()}
            found = {key: member for key, member in wanted.items() if member}
            check_limit(
                sum(member.file_size for member in found.values()), MAX_UNPACKED_BYTES, "unpacked bytes"
            )
            arrays = {key: _table(member.filename, archive.read(member)) for key, member in found.items()}
    except (CodedError, MemoryError):
        raise
    # zipfile and the decompressors each fail in many ways of their own.
    except Exception as error:
        raise CodedError("INVALID_FILE", f"This is not a whole archive ({quoted(str(error))}).") from None
    if "batch" not in arrays:
        raise _invalid("NAME_graph_indicator.txt is missing")
    if "graph_attributes" in arrays:
        arrays.setdefault("node_label", arrays["graph_attributes"])
    return arrays | {"edge_index": arrays["edge_index"].T - 1, "batch": arrays["batch"] - 1}


def _table(name: str, text: bytes) -> np.ndarray:
    try:
        options = pyarrow.csv.ReadOptions(autogenerate_column_names=True, block_size=max(2**20, len(text)))
        table = pyarrow.csv.read_csv(pa.py_buffer(text), options)
    except pa.ArrowInvalid as error:
        raise _invalid(f"{quoted(name)} cannot be read ({quoted(str(error), 200)})") from None
    numbers = np.stack([column.to_numpy() for column in table.columns], axis=1)
    if numbers.dtype.kind not in "iuf":
        raise _invalid(f"{quoted(name)} must hold only numbers, separated by commas")
    return numbers


def _from_tensors(content: Any) -> dict[str, np.ndarray]:
    """A list of graphs, or one batch of them as PyG lays it out."""
    if isinstance(content, Mapping) and "graphs" not in content:
        return renamed(content)
    graphs = content["graphs"] if isinstance(content, Mapping) else content
    if not isinstance(graphs, list | tuple) or not graphs or not all(isinstance(g, Mapping) for g in graphs):
        raise _invalid("it must hold a list of dicts, each with edge_index, y and, if it has features, x")
    graphs = [renamed(graph) for graph in graphs]
    try:
        sizes = [_num_nodes(graph) for graph in graphs]
        check_limit(sum(sizes), MAX_UNNAMED_NODES, "nodes")
        for index, (graph, size, start) in enumerate(
            zip(graphs, sizes, np.cumsum([0, *sizes]), strict=False)
        ):
            check_indices(graph["edge_index"], size, f"An edge of graph {index}")
            graph["edge_index"] = graph["edge_index"].astype(np.int64).T + start
            graph["node_label"] = graph["node_label"].reshape(1, -1)
        keys = graphs[0].keys() & _TU_FILES.values()
        arrays = {key: np.concatenate([graph[key] for graph in graphs]) for key in keys}
        return arrays | {
            "edge_index": arrays["edge_index"].T,
            "batch": np.repeat(np.arange(len(sizes)), sizes),
        }
    except (KeyError, ValueError, TypeError):
        raise _invalid(
            "every graph needs edge_index (2 by E), y, and the same features as the others"
        ) from None


def _num_nodes(graph: Mapping[str, np.ndarray]) -> int:
    if "num_nodes" in graph:
        return int(graph["num_nodes"].item())
    lengths = [len(graph[key]) for key in ("node_feat", "node_type") if key in graph]
    return lengths[0] if lengths else int(graph["edge_index"].max(initial=0)) + 1


def _assembled(arrays: Mapping[str, np.ndarray]) -> GraphSet:
    if not {"edge_index", "batch", "node_label"} <= arrays.keys():
        raise _invalid("it needs edges (edge_index), each node's graph (batch) and each graph's label (y)")
    edges, graph_of, labels = (
        arrays["edge_index"],
        arrays["batch"].ravel(),
        np.atleast_1d(arrays["node_label"]),
    )
    if edges.ndim != 2 or len(edges) != 2:
        raise _invalid("each edge must be two nodes")
    if graph_of.dtype.kind not in "iu" or not np.array_equal(np.unique(graph_of), np.arange(len(labels))):
        raise _invalid(f"it has {len(labels):,} labels, and its nodes do not belong to just as many graphs")
    if not len(labels) or (graph_of[1:] < graph_of[:-1]).any():
        raise _invalid("its nodes must be listed graph by graph")
    check_indices(edges, len(graph_of), "An edge")
    edges = edges.astype(np.int64)
    if (graph_of[edges[0]] != graph_of[edges[1]]).any():
        raise _invalid("an edge joins two graphs")
    parts = Parts(numbered(len(graph_of)), edges[0], edges[1], names_are_distinct=True)
    parts.node_properties, parts.edge_properties = _properties(arrays, "node"), _properties(arrays, "edge")
    union, _ = assemble(parts, directed=False)
    return GraphSet(union, np.searchsorted(graph_of, np.arange(len(labels) + 1)), _column(labels))


def _properties(arrays: Mapping[str, np.ndarray], unit: str) -> dict[str, pa.Array]:
    categories, attributes = arrays.get(f"{unit}_type"), arrays.get(f"{unit}_feat")
    if categories is None and attributes is not None and attributes.dtype.kind in "iu":
        # One whole number for each item is its category.
        categories, attributes = (
            (attributes, None) if attributes.shape[1:] in ((), (1,)) else (None, attributes)
        )
    properties = {}
    if categories is not None:
        columns = np.atleast_1d(categories).reshape(len(np.atleast_1d(categories)), -1).T
        for index, column in enumerate(columns):
            properties[f"category_{index + 1}" if index else "category"] = pa.array(column).cast(
                pa.large_string()
            )
    if attributes is not None:
        properties["attributes"] = _column(np.atleast_1d(attributes).astype(np.float64))
    return properties


def _column(values: np.ndarray) -> pa.Array:
    flat = pa.array(values.ravel().astype(np.float64 if values.dtype.kind == "f" else np.int64))
    return (
        flat
        if len(flat) == len(values)
        else pa.FixedSizeListArray.from_arrays(flat, len(flat) // len(values))
    )
