"""A graph as two immutable files: its node names, which tables of results share, and all the rest."""

from pathlib import Path
from typing import Any

import pyarrow as pa

from graph_kernels.errors import CodedError
from graph_kernels.graph.bundle import read_bundle, write_bundle
from graph_kernels.graph.container import COLUMN_GROUPS, Graph
from graph_kernels.graph.derived import Derived

FORMAT = 1
_EDGE_ARRAYS = ("sources", "targets", "weights", "edge_ids")


def write_snapshot(path: Path, names_path: Path, graph: Graph) -> None:
    write_bundle(names_path, {"names": graph.names}, {})
    arrays = {}
    for name in _EDGE_ARRAYS:
        if (array := getattr(graph, name)) is not None:
            arrays[name] = pa.array(array)
    for group in COLUMN_GROUPS:
        arrays |= {f"{group}.{name}": column for name, column in getattr(graph, group).items()}
    metadata = {
        "format": FORMAT,
        "semantic_type": graph.semantic_type,
        "storage_type": graph.storage_type,
        "notes": graph.notes,
        "edge_ids_issued": graph.edge_ids_issued,
        "lineage": graph.lineage or path.name,
        "is_constructed": graph.is_constructed,
        "partitions": graph.partitions,
    }
    write_bundle(path, arrays, metadata)


def open_names(names_path: Path) -> pa.LargeStringArray:
    return read_bundle(names_path)[0]["names"]


def open_snapshot(path: Path, names_path: Path, derived: Derived | None = None) -> Graph:
    """Maps the files, in time that does not depend on the graph's size."""
    arrays, metadata = read_bundle(path)
    if metadata["format"] != FORMAT:
        message = f"This graph is stored in format {metadata['format']}, which needs a newer graphray."
        raise CodedError("STORE_UNREADABLE", message)
    fields: dict[str, Any] = {name: arrays.pop(name).to_numpy() for name in _EDGE_ARRAYS if name in arrays}
    for key, column in arrays.items():
        group, _, name = key.partition(".")
        fields.setdefault(group, {})[name] = column
    graph = Graph(
        open_names(names_path),
        semantic_type=metadata["semantic_type"],
        storage_type=metadata["storage_type"],
        notes=tuple(metadata["notes"]),
        edge_ids_issued=metadata["edge_ids_issued"],
        lineage=metadata["lineage"],
        is_constructed=metadata.get("is_constructed", False),
        partitions=metadata.get("partitions", 1),
        **fields,
    )
    if derived is not None:
        object.__setattr__(graph, "derived", derived)
    return graph
