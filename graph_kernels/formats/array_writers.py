"""Writes NPZ and `graph_data.v1`, which keep all that a graph holds but its edge ids."""

from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from graph_kernels.errors import CodedError, quoted
from graph_kernels.formats.columns import as_property, refuse_characters, spelled_out
from graph_kernels.formats.graph_data import NAME
from graph_kernels.formats.limits import MAX_FILE_BYTES
from graph_kernels.formats.named_arrays import EDGE_KEYS, MISSING, NODE_KEYS, Array
from graph_kernels.graph.container import Graph
from graph_kernels.graph.properties import property_type


def write_npz(graph: Graph, path: Path) -> None:
    arrays = _named_arrays(graph)
    for kind, properties in _properties(graph).items():
        for name, column in properties.items():
            is_plain = pa.types.is_primitive(column.type)
            # Quoted, so that no name can lead out of the folder into which the archive is unpacked.
            arrays |= _filled(
                f"{kind}_property.{quote(name, safe='')}", column if is_plain else spelled_out(column)
            )
    arrays["property_types"] = np.array(orjson.dumps(_property_types(graph)).decode())
    with path.open("wb") as file:
        np.savez(file, allow_pickle=False, **{key: _fixed_width(key, array) for key, array in arrays.items()})


def write_graph_data(graph: Graph, path: Path) -> None:
    document: dict[str, Any] = {"format": NAME}
    for key, array in _named_arrays(graph).items():
        document[key] = array.tolist() if array.dtype.hasobject or not array.ndim or not array.size else array
    for kind, properties in _properties(graph).items():
        document[f"{kind}_properties"] = {
            name: (spelled_out(column) if pa.types.is_decimal(column.type) else column).to_pylist()
            for name, column in properties.items()
        }
    document["property_types"] = _property_types(graph)
    path.write_bytes(orjson.dumps(document, default=str, option=orjson.OPT_SERIALIZE_NUMPY))


def _properties(graph: Graph) -> dict[str, dict[str, pa.Array]]:
    groups = {"node": graph.node_properties, "edge": graph.edge_properties}
    return {
        kind: {name: as_property(column) for name, column in group.items()} for kind, group in groups.items()
    }


def _property_types(graph: Graph) -> dict[str, dict[str, str]]:
    return {
        kind: {name: property_type(column.type) for name, column in properties.items()}
        for kind, properties in _properties(graph).items()
    }


def _named_arrays(graph: Graph) -> dict[str, Array]:
    arrays = {"num_nodes": np.array(graph.num_nodes), **_filled("node_names", graph.names)}
    if graph.semantic_type != "unknown":
        arrays["directed"] = np.array(graph.is_directed)
    arrays["edge_index"] = np.stack([graph.sources, graph.targets], dtype=np.int64)
    if graph.weights is not None:
        arrays["edge_weight"] = graph.weights
    for keys, data in ((NODE_KEYS, graph.node_data), (EDGE_KEYS, graph.edge_data)):
        for key, (field, _) in keys.items():
            arrays |= _filled(key, data[field]) if field in data else {}
    for name, split in graph.splits.items():
        (indices,) = _filled(name, split).values()
        is_transposed = name.removesuffix("_neg").endswith("edge_index")
        arrays[f"split_{name}"] = np.ascontiguousarray(indices.T if is_transposed else indices)
    return arrays


def _filled(key: str, column: pa.Array) -> dict[str, Array]:
    """The values, with anything in place of a null, and a mask of the nulls if there are any."""
    mask = {MISSING + key: np.asarray(column.is_null())} if column.null_count else {}
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if pa.types.is_fixed_size_list(column.type):
        given = column.flatten().to_numpy().reshape(-1, column.type.list_size)
        rows = np.zeros((len(column), given.shape[1]), given.dtype)
        rows[np.asarray(column.is_valid())] = given
        return {key: rows, **mask}
    blank = pa.scalar("") if property_type(column.type) == "text" else pa.scalar(0, pa.int32())
    blank = blank.cast(pa.int64()) if pa.types.is_timestamp(column.type) else blank
    return {key: column.fill_null(blank.cast(column.type)).to_numpy(zero_copy_only=False), **mask}


def _fixed_width(key: str, array: Array) -> Array:
    if not array.dtype.hasobject:
        return array
    texts = pa.array(array, pa.large_string())
    refuse_characters(texts, r"\x00", "NPZ")
    if 4 * len(texts) * (pc.max(pc.utf8_length(texts)).as_py() or 0) > MAX_FILE_BYTES:
        message = (
            f"NPZ gives every text the room of the longest, which makes {quoted(key)} too large. Use json."
        )
        raise CodedError("LIMIT_EXCEEDED", message)
    return array.astype(str)
