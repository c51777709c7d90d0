"""`graph_data.v1`: the arrays of an NPZ file, written as JSON."""

from contextlib import suppress
from typing import Any

import numpy as np

from graph_kernels.errors import CodedError, quoted
from graph_kernels.formats.columns import column_of
from graph_kernels.formats.limits import MAX_ARRAYS, check_limit
from graph_kernels.formats.named_arrays import Array, is_known, parts_from_arrays
from graph_kernels.formats.property_arrays import attach_properties
from graph_kernels.formats.source import Source
from graph_kernels.graph.assembly import Parts

NAME = "graph_data.v1"
# Some writers of JSON know only reals.
_COUNTS = ("edge_index", "num_nodes")
_NAMED_UNDER = ("format", "schema", "schema_version", "version")


def read_graph_data(document: dict[str, Any], source: Source) -> Parts:
    fields = {key: value for key, value in document.items() if value is not None}
    for name in (str(fields.pop(key, "")) for key in _NAMED_UNDER):
        if name.startswith("graph_data.") and name != NAME:
            raise CodedError(
                "UNSUPPORTED_FORMAT", f"The file is {quoted(name)}, and only {NAME} can be read."
            )
    if fields.get("semantic_type") in ("directed", "undirected"):
        fields.setdefault("directed", fields.pop("semantic_type") == "directed")
    _names_as_list(fields)
    properties = {
        kind: {
            name: column_of(_list(name, values))
            for name, values in _object(fields, f"{kind}_properties").items()
        }
        for kind in ("node", "edge")
    }
    types = fields.pop("property_types", None)
    for name, split in _object(fields, "splits").items():
        inner = (
            {f"{name}_{part}": held for part, held in split.items()} if type(split) is dict else {name: split}
        )
        fields |= {f"split_{key}": value for key, value in inner.items()}
    check_limit(len(fields), MAX_ARRAYS, "arrays")
    arrays = {key: _array(key, value) if is_known(key) else np.empty(0) for key, value in fields.items()}
    parts = parts_from_arrays(arrays, source.reading)
    attach_properties(parts, properties, types, source.options, source.reading)
    return parts


def _object(fields: dict[str, Any], key: str) -> dict[str, Any]:
    if not isinstance(value := fields.pop(key, {}), dict):
        raise CodedError(
            "INVALID_GRAPH", f"{quoted(key)} must be an object that holds a list under each name."
        )
    return value


def _list(name: str, values: Any) -> list[Any]:
    if not isinstance(values, list):
        raise CodedError("INVALID_GRAPH", f"The property {quoted(name)} must be a list.")
    return values


def _names_as_list(fields: dict[str, Any]) -> None:
    by_name = _object(fields, "node2id")
    inverse = {str(index): name for name, index in by_name.items()}
    by_index = fields.get("id2node", inverse or None)
    if isinstance(by_index, dict):
        if by_index.keys() != {*map(str, range(len(by_index)))}:
            raise CodedError("INVALID_GRAPH", "`id2node` must name each node from 0 on, without gaps.")
        fields["id2node"] = [by_index[str(index)] for index in range(len(by_index))]
    names = fields.get("node_names", fields.get("id2node"))
    if by_name and isinstance(names, list) and by_name != {str(name): at for at, name in enumerate(names)}:
        raise CodedError("INVALID_GRAPH", "`node2id` and the nodes' names do not agree.")


def _array(key: str, value: Any) -> Array:
    """NumPy alone would take true for 1, and give every text the room of the longest."""
    with suppress(ValueError, OverflowError):
        items = np.array(value, object)
        kinds = set(map(type, items.ravel()))
        if (
            key in _COUNTS
            and float in kinds
            and kinds <= {int, float}
            and (items == items.astype(np.int64)).all()
        ):
            return items.astype(np.int64)
        for allowed, dtype in (({int}, np.int64), ({bool}, np.bool_), ({int, float, type(None)}, np.float64)):
            if kinds <= allowed and not (key.endswith(("_type", "_text")) and dtype is np.float64):
                return items.astype(dtype)
        if kinds <= {str, int, type(None)}:
            return items
    message = f"The array {quoted(key)} must hold values of one kind, in rows of one length."
    raise CodedError("INVALID_WEIGHT" if key == "edge_weight" else "INVALID_GRAPH", message)
