"""Changes to a graph, each giving a new one. The caller has `settled` check the direction at the end."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from graph_kernels.arrays import Floats, Indices
from graph_kernels.errors import CodedError, quoted
from graph_kernels.graph.container import Columns, Graph
from graph_kernels.graph.properties import find_property, property_type
from graph_kernels.graph.subgraph import without_unused_types
from graph_kernels.graph.transforms import WEIGHTS_FILLED, concatenate, stack, with_notes

Kind = Literal["node", "edge"]


def with_additions(graph: Graph, nodes: Sequence[str], edges: Sequence[tuple[str, str]]) -> Graph:
    """Bare nodes, unless they are there already, and bare edges, which come last."""
    names = [*(name for edge in edges for name in edge), *nodes]
    encoded = pa.array(names, pa.large_string()).dictionary_encode()
    sources, targets = encoded.indices.to_numpy()[: 2 * len(edges)].reshape(-1, 2).T
    weights = None if graph.weights is None else np.ones(len(edges))
    return concatenate(graph, Graph(encoded.dictionary, sources, targets, "directed", "asymmetric", weights))


def with_weights(graph: Graph, edges: Indices, weights: Floats) -> Graph:
    if graph.weights is None and len(np.unique(edges)) < graph.num_edges:
        graph = with_notes(graph, WEIGHTS_FILLED)
    changed = np.ones(graph.num_edges) if graph.weights is None else graph.weights.copy()
    changed[edges] = weights
    return replace(graph, weights=changed)


def with_types(graph: Graph, kind: Kind, positions: Indices, types: Sequence[str | None]) -> Graph:
    data: Columns = getattr(graph, f"{kind}_data")
    given = pa.array(types, data["type"].type.value_type if "type" in data else pa.large_string())
    column = _overwritten(data, "type", _count(graph, kind), positions, given.dictionary_encode())
    return _replaced(graph, f"{kind}_data", without_unused_types({**data, "type": column}))


def with_values(graph: Graph, kind: Kind, name: str, positions: Indices, values: pa.Array) -> Graph:
    """Sets a property at these positions, and keeps it elsewhere."""
    properties: Columns = getattr(graph, f"{kind}_properties")
    if name in properties:
        values = _conformed(name, values, properties[name].type)
    elif pa.types.is_null(values.type):
        return graph
    column = _overwritten(properties, name, _count(graph, kind), positions, values)
    return with_column(graph, kind, name, column)


def with_column(graph: Graph, kind: Kind, name: str, column: pa.Array) -> Graph:
    return _replaced(graph, f"{kind}_properties", {**getattr(graph, f"{kind}_properties"), name: column})


def without_property(graph: Graph, kind: Kind, name: str) -> Graph:
    properties = dict(getattr(graph, f"{kind}_properties"))
    find_property(properties, name, kind)
    del properties[name]
    return _replaced(graph, f"{kind}_properties", properties)


def property_values(name: str, values: Sequence[Any]) -> pa.Array:
    """From JSON values, which must be of one type."""
    scalars = [item for value in values for item in (value if isinstance(value, list) else [value])]
    # Arrow would take true for 1.0, and the letters of a text for a list.
    kinds = {float if type(item) is int else type(item) for item in scalars if item is not None}
    shapes = {isinstance(value, list) for value in values if value is not None}
    if len(kinds) > 1 or len(shapes) > 1:
        raise CodedError("INVALID_ARGUMENT", f"The values of {quoted(name)} must all be of one type.")
    element = pa.large_string() if kinds == {str} else None
    try:
        return pa.array(values, pa.large_list(element) if element and True in shapes else element)
    except (pa.ArrowException, OverflowError):
        message = f"{quoted(name)} has a whole number too large to keep exactly. Give it as text."
        raise CodedError("INVALID_ARGUMENT", message) from None


def _conformed(name: str, values: pa.Array, wanted: pa.DataType) -> pa.Array:
    """JSON has no dates or decimals, so text is read as one where the property is one."""
    have, need = property_type(values.type), property_type(wanted)
    message = f"The property {quoted(name)} is {need}, and a value given for it is not."
    if pa.types.is_null(values.type) or have == need or {have, need} == {"integer", "real"}:
        return values
    if need == "decimal" and have in ("integer", "real", "text"):
        values, have = values.cast(pa.large_string()), "text"
    if have != "text" or need not in ("decimal", "date", "timestamp"):
        raise CodedError("INVALID_ARGUMENT", f"{message} Remove the property to change its type.")
    try:
        return values.cast(wanted)
    except pa.ArrowException:
        form = {"date": "as 2024-05-31", "timestamp": "as 2024-05-31T12:00:00Z"}.get(need, f"to fit {wanted}")
        raise CodedError("INVALID_ARGUMENT", f"{message} Write it {form}.") from None


def _overwritten(columns: Columns, name: str, count: int, positions: Indices, values: pa.Array) -> pa.Array:
    old = {name: columns[name]} if name in columns else {}
    rows = np.arange(count)
    rows[positions] = count + np.arange(len(positions))
    try:
        return stack(old, count, {name: values}, len(values))[name].take(rows)
    except CodedError:
        message = f"{quoted(name)} holds {old[name].type}, which cannot be mixed with {values.type}."
        raise CodedError("INVALID_ARGUMENT", message) from None


def _count(graph: Graph, kind: Kind) -> int:
    return graph.num_nodes if kind == "node" else graph.num_edges


def _replaced(graph: Graph, group: str, columns: Any) -> Graph:
    return replace(graph, **{group: columns})
