"""The part of a graph that a caller's types and conditions select, weighted as they ask."""

import hashlib
from dataclasses import astuple, dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_kernels.arrays import Floats, Indices, Mask
from graph_kernels.errors import CodedError, listed, quoted
from graph_kernels.graph.container import Graph
from graph_kernels.graph.derived import Derived
from graph_kernels.graph.properties import find_property, property_type
from graph_kernels.graph.subgraph import selection, settled, subgraph
from graph_kernels.sql.engine import Limits, Tables, rows_where


@dataclass(frozen=True)
class Filter:
    """An edge stays if it passes, and both of its ends do."""

    node_types: list[str] | None = None
    edge_types: list[str] | None = None
    node_where: str | None = None
    edge_where: str | None = None
    weight_property: str | None = None


class Filtered(NamedTuple):
    graph: Graph
    # The index in the whole graph of each node.
    nodes: Indices


class _Selection(NamedTuple):
    nodes: Indices
    edges: Indices


def filtered(graph: Graph, wanted: Filter, tables: Tables) -> Filtered:
    """The selection, and the views built on it, are shared through `graph.derived`."""

    def select() -> _Selection:
        nodes = _passing(graph, "node", wanted.node_types, wanted.node_where, tables)
        edges = _passing(graph, "edge", wanted.edge_types, wanted.edge_where, tables)
        return _Selection(*selection(graph, nodes, edges))

    def build(derived: Derived) -> Filtered:
        nodes, edges = derived.get("selection", _Selection, select)
        part = subgraph(graph, nodes, edges)
        if wanted.weight_property is not None:
            part = replace(part, weights=_weights(part, wanted.weight_property))
        part = settled(part)
        object.__setattr__(part, "derived", derived)
        return Filtered(part, nodes)

    return graph.derived.nested(hashlib.sha256(repr(astuple(wanted)).encode()).hexdigest(), build)


def _passing(
    graph: Graph, kind: str, types: list[str] | None, condition: str | None, tables: Tables
) -> Mask | None:
    limits = Limits.for_graph(graph.num_nodes, graph.num_edges)
    passing = None if condition is None else rows_where(f"{kind}s", condition, tables, limits)
    if types is None:
        return passing
    column = (graph.node_data if kind == "node" else graph.edge_data).get("type")
    if column is None:
        message = f"The graph's {kind}s have no types. Filter by a property with {kind}_where."
        raise CodedError("INVALID_ARGUMENT", message)
    codes = pc.index_in(pa.array(types, column.dictionary.type), column.dictionary)
    if codes.null_count:
        unknown = types[codes.to_pylist().index(None)]
        known = listed(column.dictionary[:21].to_pylist())
        raise CodedError("INVALID_ARGUMENT", f"No {kind} has the type {quoted(unknown)}. Types: {known}.")
    of_type: Mask = pc.is_in(column.indices, codes).to_numpy(zero_copy_only=False)
    return of_type if passing is None else of_type & passing


def _weights(graph: Graph, name: str) -> Floats:
    if name == "weight" and name not in graph.edge_properties and graph.weights is not None:
        return graph.weights
    column = find_property(graph.edge_properties, name, "edge")
    if (kind := property_type(column.type)) not in ("integer", "real", "decimal"):
        raise CodedError("INVALID_WEIGHT", f"Weights must be numbers, and {quoted(name)} is {kind}.")
    weights: Floats = column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    if len(unfit := np.flatnonzero(~np.isfinite(weights))):
        message = (
            f"{quoted(name)} is missing or not finite on {len(unfit):,} edges, such as edge "
            f"{graph.ids_of_edges(unfit[:1])[0]}. Leave them out with edge_where: isfinite of the property."
        )
        raise CodedError("INVALID_WEIGHT", message)
    return weights
